"""When the job tracker reads a job again, and fires its `done` event."""

import sys
from contextlib import closing

import pytest

from saltext.reconcile.engine import job_tracker
from saltext.reconcile.ledger import entries
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.ledger_writer import LedgerWriter
from saltext.reconcile.master.publications import published
from saltext.reconcile.master.recorder import Recorder
from saltext.reconcile.model.returns import Return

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
