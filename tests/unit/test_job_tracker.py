"""When the job tracker reads a job again, and fires its `done` event."""

import sys
import time
from contextlib import closing

import pytest

from saltext.reconcile.engine import job_tracker
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.returns import Return
from saltext.reconcile.probes import prober
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

pytestmark = pytest.mark.once
JID = "20270101120000000001"


def test_a_job_is_read_again_only_for_a_note_or_for_its_last_return(tmp_path, monkeypatch):
    times = {"timeout": 3600, "gather_job_timeout": 10}
    config = MasterConfig.read({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path), **times})
    reads, announced = [], []
    follow = job_tracker.JobTracker._follow
    monkeypatch.setattr(job_tracker, "_REST", 0)
    monkeypatch.setattr(job_tracker.JobTracker, "_follow", lambda *args: reads.append(1) or follow(*args))
    monkeypatch.setattr(
        job_tracker.DoneEvents, "announce", lambda _, job, ledger: announced.append(len(job.rows)) or True
    )
    tracker = job_tracker.JobTracker(config)

    def reads_after(*records):
        Recorder.of(config).record(*records)
        with closing(LedgerWriter(config)) as writer:
            writer.tick()
        tracker.tick()
        return len(reads)

    def returned(minion):
        return MasterJudge.of(config).judge_return(JID, Return(minion, "test.ping", [], True)).record

    job = {"jid": JID, "fun": "test.ping", "arg": [], "tgt": "*", "minions": ["a", "b", "c"]}
    assert reads_after(*published(config, job, {})) == 1
    assert reads_after(returned("a")) == 1
    assert reads_after(entries.note(JID, "progress", "b 0", ["b", "first"])) == 2
    assert (reads_after(returned("b")), announced) == (2, [])
    assert (reads_after(returned("c")), announced) == (3, [3])


@pytest.mark.parametrize("shared", [False, True])
def test_done_is_fired_by_the_next_engine_if_one_died_before_it_could(tmp_path, monkeypatch, request, shared):
    options = {"ledger": request.getfixturevalue("postgres").new_database()} if shared else {}
    opts = {"timeout": 5, "gather_job_timeout": 10, "max_event_size": 1 << 20, "cachedir": str(tmp_path)}
    config = MasterConfig.read({"__role": "master", "engines": [{"reconcile": options}], **opts})
    job = {"jid": JID, "fun": "test.ping", "arg": [], "tgt": "*", "minions": ["a"]}
    returned = MasterJudge.of(config).judge_return(JID, Return("a", "test.ping", [], True)).record
    Recorder.of(config).record(*published(config, job, {}), returned)
    with closing(LedgerWriter(config)) as writer:
        writer.tick()

    monkeypatch.setattr(job_tracker.Bus, "fire", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        job_tracker.JobTracker(config).tick()
    fired = []
    monkeypatch.setattr(job_tracker.Bus, "fire", lambda _, tag, data: fired.append(tag))
    for _ in range(2):
        job_tracker.JobTracker(config).tick()
    assert fired == [f"reconcile/job/{JID}/done"]


@pytest.mark.parametrize("jump", [-3600, 60 * 86_400])
def test_probes_go_on_after_the_clock_jumps_and_no_minion_is_given_up_for_it(tmp_path, monkeypatch, jump):
    times = {"timeout": 5, "gather_job_timeout": 10, "master_job_cache": "local_cache"}
    config = MasterConfig.read({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path), **times})
    start, passed, offset, probes = time.time(), 0, 0, []
    monkeypatch.setattr(time, "time", lambda: start + passed + offset)
    monkeypatch.setattr(time, "monotonic", lambda: 1000 + passed)
    monkeypatch.setattr(job_tracker, "_REST", 0)
    monkeypatch.setattr(prober, "send_probe", lambda *_, **__: probes.append(f"{time.time():.0f}") or probes[-1])
    monkeypatch.setattr(job_tracker.JobTracker, "_record", lambda *args: pytest.fail(f"It gave up: {args}"))
    Recorder.of(config).record(
        *published(config, {"jid": JID, "fun": "a.b", "arg": [], "tgt": "a", "minions": ["a"]}, {})
    )
    tracker = job_tracker.JobTracker(config)
    with closing(LedgerWriter(config)) as writer:
        while len(probes) < 5 and passed < 100:
            asked = len(probes)
            writer.tick()
            tracker.tick()
            if len(probes) == 2 and not offset:  # The clock jumps while this probe awaits its answer.
                offset = jump
            elif len(probes) > asked:
                Recorder.of(config).record(ProbeAnswer("a", "", probes[-1], time.time(), JID))
            passed += 1
    assert len(probes) == 5


@pytest.mark.parametrize(("answers", "status"), [(True, "running"), (False, "offline")])
def test_an_answer_that_waits_in_the_journal_counts(tmp_path, monkeypatch, answers, status):
    times = {"timeout": 5, "gather_job_timeout": 10, "master_job_cache": "local_cache"}
    config = MasterConfig.read({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path), **times})
    start, passed = time.time(), 0
    monkeypatch.setattr(time, "time", lambda: start + passed)
    monkeypatch.setattr(time, "monotonic", lambda: 1000 + passed)
    monkeypatch.setattr(job_tracker, "_REST", 0)

    def probe(*_, **__):
        if answers:
            Recorder.of(config).record(ProbeAnswer("a", "", f"{passed:05}", time.time(), JID))
        return f"{passed:05}"

    monkeypatch.setattr(prober, "send_probe", probe)
    tracker = job_tracker.JobTracker(config)
    Recorder.of(config).record(
        *published(config, {"jid": JID, "fun": "a.b", "arg": [], "tgt": "a", "minions": ["a"]}, {})
    )
    with closing(LedgerWriter(config)) as writer:
        writer.tick()
    while passed < 20:  # The ledger writer is stalled all this time.
        tracker.tick()
        passed += 1
    with ledger_reader(config) as reader:
        assert reader.job(JID).current()["a"].status == status


def test_done_is_fired_once_though_the_ledger_cannot_be_written_for_a_while(tmp_path, monkeypatch):
    opts = {"timeout": 5, "gather_job_timeout": 10, "max_event_size": 1 << 20, "cachedir": str(tmp_path)}
    config, fired = MasterConfig.read({"__role": "master", "engines": ["reconcile"], **opts}), []
    job = {"jid": JID, "fun": "test.ping", "arg": [], "tgt": "*", "minions": ["a"]}
    returned = MasterJudge.of(config).judge_return(JID, Return("a", "test.ping", [], True)).record
    Recorder.of(config).record(*published(config, job, {}), returned)
    with closing(LedgerWriter(config)) as writer:
        writer.tick()
    monkeypatch.setattr(job_tracker, "_REST", 0)
    monkeypatch.setattr(job_tracker.Bus, "fire", lambda _, tag, data: fired.append(tag))
    tracker = job_tracker.JobTracker(config)
    with closing(SqliteLedger(config.ledger_path, write=True)) as ledger:
        ledger.run("CREATE TRIGGER broken BEFORE UPDATE ON reconcile_jobs BEGIN DELETE FROM missing; END")
        tracker.tick()
        tracker._open.clear()
        tracker.tick()
        ledger.run("DROP TRIGGER broken")
        tracker.tick()
        assert (len(fired), ledger.open_jobs(), ledger.run("SELECT status FROM reconcile_jobs")) == (1, {}, [("ok",)])
