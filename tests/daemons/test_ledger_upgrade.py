"""Masters that share PostgreSQL are upgraded one at a time, with release 0.1.0 itself as the one that is behind."""

import contextlib
import random
import time

import pytest

from bench import hourly
from lab import wait_until
from lab.fake import FakeMinion
from lab.release import release_path
from saltext.reconcile.ledger.postgres import PostgresLedger

pytestmark = pytest.mark.once


def failed_run(lab, fake):
    """Give the jid of a failed highstate, and its return."""
    value = hourly.highstate(fake.id, time.time(), random.Random(fake.id), clean=False)
    jid = fake.new_job("state.apply")
    fake.send([{"jid": jid, "fun": "state.apply", "fun_args": [], "return": value, "retcode": 2, "out": "highstate"}])
    lab.events.wait(f"reconcile/job/{jid}/done")
    return jid, value


def raw(lab, jid):
    doc = lab.lookup(jid, "raw=True")
    (minion,) = doc["minions"].values()
    assert (doc["status"], doc["partial"]) == ("failed", False)
    return minion["return"]


def test_the_release_reads_all_until_the_command_finishes_the_upgrade(make_lab, postgres):
    url = postgres.new_database()
    old, new = (make_lab(engine={"ledger": url}, minions=(), start=False) for _ in range(2))
    old.env["PYTHONPATH"] = release_path()
    old.start()
    before = failed_run(old, FakeMinion(old, "web1"))
    fake = FakeMinion(new.start(), "web2")
    during = failed_run(new, fake)
    with contextlib.closing(PostgresLedger(url)) as shared:

        def first_bytes():
            return sorted(body[:1] for (body,) in shared.run("SELECT body FROM reconcile_bodies"))

        wait_until(lambda: first_bytes() == [b"x", b"x"], "both returns in format 1")
        assert (raw(old, during[0]), raw(new, before[0])) == (during[1], before[1])
        refused = new.salt_run("reconcile.upgrade")
        assert (refused.code, shared.read_format()) == (1, 1)
        assert [f":{lab.master.ret_port}" in refused.json["error"] for lab in (old, new)] == [True, False]

        old.master.kill()
        del old.env["PYTHONPATH"]
        old.master.start()
        wait_until(lambda: not shared.older_masters(120), "the upgraded master to check in")
        assert "UPGRADED" in new.run("salt-run", "reconcile.upgrade").stdout
        after = failed_run(new, fake)
        wait_until(lambda: first_bytes() == [b"\xc1"] * 3, "all returns in format 2")
    assert [raw(old, jid) for jid, _ in (before, during, after)] == [before[1], during[1], after[1]]
