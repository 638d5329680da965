"""What readers and the engine conclude while a job's records are on their way, or after they are lost."""

import os
import time
from contextlib import closing

import pytest

from saltext.reconcile.commands import gate
from saltext.reconcile.commands.sending import rerun
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.rollout import Pace
from saltext.reconcile.policy.store import PolicyStore
from saltext.reconcile.sending import review
from saltext.reconcile.sending.rules import Holds
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from tests.unit.verdict_builders import policy

pytestmark = pytest.mark.once

OLD, NEW = "20270101120000000001", "20270101120000000002"


@pytest.fixture
def config(tmp_path):
    opts = {"__role": "master", "engines": ["reconcile"], "master_job_cache": "local_cache", "hash_type": "sha256"}
    made = MasterConfig.read({**opts, "cachedir": str(tmp_path)})
    HealthFile.of(made).save({"pid": os.getpid(), "heartbeat": time.time() + 3600})
    return made


def publication(config, jid, minions=("web1",)):
    return published(config, {"jid": jid, "fun": "cmd.run", "arg": ["deploy"], "tgt": "*", "minions": minions}, {})


def returned(config, jid, code):
    return (
        MasterJudge.of(config).judge_return(jid, Return("web1", "cmd.run", ["deploy"], "said", code, not code)).record
    )


def drain(config):
    with closing(LedgerWriter(config)) as keeper:
        keeper.tick()


def test_the_gate_goes_by_the_newest_job_while_its_verdict_is_in_the_journal(config):
    def passes():
        with Lookup(config) as lookup:
            return gate.on_fleet(lookup, ["web1"], "cmd.run", ["deploy"], gate.GateTerms((), {}, 0)).passed

    Recorder.of(config).record(*publication(config, OLD), returned(config, OLD, 0))
    drain(config)
    assert passes()
    Recorder.of(config).record(*publication(config, NEW))
    drain(config)
    Recorder.of(config).record(returned(config, NEW, 1))
    assert not passes()


def test_no_first_part_of_a_publication_looks_settled(config):
    records = [returned(config, NEW, 0), *publication(config, NEW, ["web1", "web2"])]
    with closing(SqliteLedger(None)) as ledger:
        for record in records:
            ledger.apply([record])
            ledger.read_job(job := RecordedJob(NEW))
            assert not build_job(job, time.time()).settled


@pytest.mark.parametrize(("enforced_since", "status"), [(0, "failed"), (2**40, "warning")])
def test_only_a_job_from_before_the_engine_is_judged_from_the_job_cache(config, monkeypatch, enforced_since, status):
    """Later, the cached retcode 1 may be what a policy made of an exit 0."""
    config.control.save({"enforced_since": enforced_since})
    policy_store(config).offer(None, {"reconcile": {"policies": {"one": policy(when={"retcode": 1})}}})
    with Lookup(config) as lookup:
        monkeypatch.setattr(lookup.cache, "load", lambda _: {"fun": "cmd.run", "arg": ["deploy"], "tgt": "*"})
        monkeypatch.setattr(lookup.cache, "returns", lambda _: {"web1": {"return": "said", "retcode": 1}})
        assert lookup.build_job(lookup.require(NEW)).status == status


def test_a_slow_pillar_does_not_undo_one_that_was_read_after_it(config):
    began = time.time() - 1
    policy_store(config).offer("web1", {})
    policy_store(config).offer_from_request(
        "web1", {"reconcile": {"policies": {"one": policy()}}}, None, began, refresh=True
    )
    assert returned(config, NEW, 3).row.status == "failed"


@pytest.mark.parametrize("kept", [0, 20])
def test_policies_that_a_power_cut_left_cut_short_are_written_anew(tmp_path, kept):
    pillar = {"reconcile": {"policies": {"one": policy()}}}
    PolicyStore(tmp_path).offer(None, pillar)
    (stored,) = (tmp_path / "sets").iterdir()
    os.truncate(stored, kept)
    restarted = PolicyStore(tmp_path)
    assert restarted.offer(None, pillar)
    assert list(restarted.policy_set(restarted.revision(None))["policies"]) == ["one"]


def test_rerun_leaves_out_an_offline_minion_that_is_known_to_have_applied_states(config, monkeypatch):
    monkeypatch.setattr(review, "interview", lambda *_: ({}, {"web1": Holds.NEVER_STARTED}))
    monkeypatch.setattr(review, "is_blind", lambda *_: None)
    monkeypatch.setattr(review, "_replaced_keys", lambda *_: set())
    Recorder.of(config).record(
        *publication(config, NEW, ()),
        entries.note(NEW, "progress", "web1 0", ["web1", "migrate"]),
        *entries.silent_records(NEW, "cmd.run", ["web1"], Silence.NO_ANSWER.verdict(10)),
    )
    with Lookup(config) as lookup, pytest.raises(CommandError, match="It had begun job"):
        rerun.request_again(lookup, NEW, (), Pace())


def test_a_master_knows_its_former_names(config):
    config.control.note_start(config.name, config.enforcing)
    moved = MasterConfig.read({**config.opts, "id": "another"})
    moved.control.note_start(moved.name, moved.enforcing)
    assert moved.control.names(moved.name) == {config.name, moved.name}


def test_a_return_that_salt_has_not_cached_yet_is_waited_for(config, monkeypatch):
    config.opts["job_cache"] = True
    Recorder.of(config).record(*publication(config, NEW), returned(config, NEW, 0))
    answers = iter([{}, {"web1": {"return": "said"}}])
    with Lookup(config) as lookup:
        monkeypatch.setattr(lookup.cache, "returns", lambda *_: next(answers))
        monkeypatch.setattr("saltext.reconcile.storage.lookup._CACHING_SECONDS", 3600)
        assert lookup.returns(lookup.require(NEW))["web1"].value == "said"


def test_the_first_record_stands_while_a_later_one_is_in_the_journal(config):
    def read():
        with Lookup(config) as lookup:
            job = lookup.reader.job(OLD)
            return job.started, job.info, job.notes, job.rows, lookup.reader.bodies(OLD)

    def record(code):
        ret = Return("web1", "cmd.run", ["deploy"], f"said {code}", code, not code)
        Recorder.of(config).record(
            entries.job_record(OLD, "cmd.run", ["deploy"], pid=code),
            entries.note(OLD, "targets", "a master", {"minions": ["web1"]}),
            MasterJudge.of(config).judge_return(OLD, ret).record,
        )

    record(1)
    drain(config)
    first = read()
    record(0)
    assert read() == first
    drain(config)
    assert read() == first
