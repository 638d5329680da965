"""Of several resumes at once, one gets the claim: on one master, and on masters that share PostgreSQL."""

import contextlib
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from saltext.reconcile.commands.sending.resume_checks import inspect_runs
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.records import JobInfo, RecordedJob
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.step_records import Claim
from saltext.reconcile.orchestration.earlier_runs import EarlierRuns
from saltext.reconcile.sending.claims import claim
from saltext.reconcile.sending.earlier_sends import claims_on
from saltext.reconcile.storage.recorder import ledger_reader

pytestmark = pytest.mark.once
RIVALS = 4


def master(folder, **options):
    return MasterConfig.read({"__role": "master", "engines": [{"reconcile": options}], "cachedir": str(folder)})


def try_claim(config, new, *jids, ready=None):
    with ledger_reader(config) as reader:
        reader.job(jids[0])
        if ready:
            ready.wait()
        return claim(config, reader, {(jid, 0): Claim(new, config.name, 1, 0.0) for jid in jids})


@pytest.fixture(params=["one master", "several masters"])
def masters(request, tmp_path):
    if request.param == "one master":
        return [master(tmp_path)] * RIVALS
    url = request.getfixturevalue("postgres").new_database()
    with contextlib.closing(PostgresLedger(url)):
        return [master(tmp_path / str(number), ledger=url) for number in range(RIVALS)]


def test_one_wins_and_the_others_learn_its_jid(masters):
    for jid in "12345":
        ready = threading.Barrier(RIVALS)
        with ThreadPoolExecutor(RIVALS) as pool:
            tries = [pool.submit(try_claim, each, f"new{n}", jid, ready=ready) for n, each in enumerate(masters)]
        answers = [each.result() for each in tries]
        winner = f"new{answers.index(None)}"
        assert answers.count(winner) == RIVALS - 1
        with ledger_reader(masters[-1]) as reader:
            assert [each.jid for each in claims_on(reader.job(jid))] == [winner]


def test_a_nested_orchestration_that_is_taken_leaves_the_outer_one_unclaimed(masters):
    assert try_claim(masters[0], "first", "inner") is None
    assert try_claim(masters[1], "second", "a-outer", "inner") == "first"
    assert try_claim(masters[2], "third", "a-outer") is None


def test_nothing_is_resumed_while_the_shared_ledger_is_away(tmp_path):
    with pytest.raises(CommandError, match="cannot be recorded"):
        try_claim(master(tmp_path, ledger=f"postgresql:///reconcile?host={tmp_path}"), "new", "1")


@pytest.mark.parametrize(("age", "heard_from"), [(1, False), (600, True), (600, False)])
def test_force_resumes_a_run_of_another_master_only_once_that_master_is_gone(tmp_path, age, heard_from):
    config, now = master(tmp_path, ledger="postgresql://127.0.0.1/unused"), time.time()
    seen = {config.name: now, "other": now - 600 * (not heard_from)}
    other_masters.save(config, {name: other_masters.OtherMaster("", at) for name, at in seen.items()}, in_step=True)
    run = RecordedJob("1", "runner.state.orchestrate", now - age, JobInfo(True, master="other", pid=1))
    reader = types.SimpleNamespace(job={"1": run}.get, gaps={}, everywhere=lambda _: [])
    lookup = types.SimpleNamespace(config=config, reader=reader)
    if heard_from or age == 1:
        with pytest.raises(CommandError, match="still running"):
            inspect_runs(lookup, EarlierRuns("1"))
    else:
        assert "no longer heard from" in inspect_runs(lookup, EarlierRuns("1")).refusals[0]
