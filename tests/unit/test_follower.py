"""When the follower reads a job again."""

from contextlib import closing

import pytest

from saltext.reconcile.daemon import follower
from saltext.reconcile.daemon.keeper import Keeper
from saltext.reconcile.ledger import entries
from saltext.reconcile.master import intake
from saltext.reconcile.master.site import Site
from saltext.reconcile.seams.publications import published
from saltext.reconcile.verdicts.returns import Return

pytestmark = pytest.mark.once
JID = "20270101120000000001"


def test_a_job_is_read_again_only_for_a_note_or_for_its_last_return(tmp_path, monkeypatch):
    times = {"timeout": 3600, "gather_job_timeout": 10}
    site = Site({"__role": "master", "engines": ["reconcile"], "cachedir": str(tmp_path), **times})
    reads, announced = [], []
    follow = follower.Follower._follow
    monkeypatch.setattr(follower, "_REST", 0)
    monkeypatch.setattr(follower.Follower, "_follow", lambda *args: reads.append(1) or follow(*args))
    monkeypatch.setattr(follower.Announcer, "announce", lambda _, job, ledger: announced.append(len(job.rows)) or True)
    following = follower.Follower(site)

    def reads_after(*records):
        site.record(*records)
        with closing(Keeper(site)) as keeper:
            keeper.tick()
        following.tick()
        return len(reads)

    def returned(minion):
        return intake.take(site, JID, Return(minion, "test.ping", [], True)).record

    job = {"jid": JID, "fun": "test.ping", "arg": [], "tgt": "*", "minions": ["a", "b", "c"]}
    assert reads_after(*published(site, job, {})) == 1
    assert reads_after(returned("a")) == 1
    assert reads_after(entries.note(JID, "progress", "b 0", ["b", "first"])) == 2
    assert (reads_after(returned("b")), announced) == (2, [])
    assert (reads_after(returned("c")), announced) == (3, [3])
