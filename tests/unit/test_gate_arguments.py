"""The gate and `fleet` find a job by arguments whose values the ledger does not keep."""

import pytest

from saltext.reconcile.ledger import entries
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.storage.recorder import Recorder
from tests.unit.fleets import Site
from tests.unit.verdict_builders import job

pytestmark = pytest.mark.once


@pytest.fixture
def site(tmp_path, monkeypatch):
    made = Site(tmp_path, monkeypatch, keys=["web1"])
    made.tick()
    yield made
    made.close()


@pytest.mark.parametrize(
    ("ran", "same", "other"),
    [
        (["deploy --token one"], ["deploy --token one"], ["deploy --token two"]),
        (["deploy", {"env": {"V": 1}}], ["deploy", {"env": {"V": 1}}], ["deploy", {"env": {"V": 2}}]),
        (["deploy", "env={V: 1}", "timeout=5"], ["deploy", {"timeout": 5, "env": {"V": 1}}], ["deploy", "env={V: 2}"]),
        (["deploy", {"stdin": "v1"}], ["deploy", "stdin=v1"], ["deploy", "stdin=v2"]),
        (["x" * entries.MAX_ARGS], ["x" * entries.MAX_ARGS], ["y" * entries.MAX_ARGS]),
    ],
    ids=["token", "env", "salt-call", "stdin", "huge"],
)
def test_the_gate_opens_only_for_the_values_that_ran(site, ran, same, other):
    site.record("web1", job("cmd.run", "done", args=ran))
    assert (site.gate("cmd.run", same).passed, site.gate("cmd.run", other).passed) == (True, False)
    site.record("web1", job("cmd.run", "no", 1, args=same))
    assert not site.gate("cmd.run", same).passed


def test_a_later_job_with_another_value_shuts_the_gate(site):
    for version in (2, 1):
        jid = site.record("web1", job("cmd.run", "done", args=["deploy", {"env": {"V": version}}]))
    answer = site.gate("cmd.run", ["deploy", {"env": {"V": 2}}])
    assert (answer.passed, f"{jid}, had other values" in answer.comment) == (False, True)


def test_the_gate_finds_a_job_that_release_0_2_0_stored_under_a_hash_of_its_secret(site):
    args = ["deploy --token one"]
    released = entries.job_record("1", "cmd.run", args, schedule="hourly")._replace(args_key=entries.args_key(args))
    returned = MasterJudge.of(site.config).judge_return("1", job("cmd.run", "done", args=args))
    Recorder.of(site.config).record(released, returned.record)
    assert (site.gate("cmd.run", args).passed, site.gate("cmd.run", ["deploy --token two"]).passed) == (True, False)


def test_fleet_finds_a_job_whose_arguments_hold_a_secret(site):
    jid = site.record("web1", job("cmd.run", "done", args=["deploy --token one"]))
    assert site.fleet(fun="cmd.run", args=("deploy --token one",)).minions["web1"].jid == jid
