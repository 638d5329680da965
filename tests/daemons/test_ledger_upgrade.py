"""A master on PostgreSQL is stopped, upgraded and started, from release 0.1.0 itself."""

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


def test_what_the_release_stored_is_read_before_and_after_the_upgrade(make_lab, postgres):
    url = postgres.new_database()
    lab = make_lab(engine={"ledger": url}, minions=(), start=False)
    lab.env["PYTHONPATH"] = release_path()
    before = failed_run(lab.start(), FakeMinion(lab, "web1"))
    with contextlib.closing(PostgresLedger(url)) as shared:

        def first_bytes():
            return sorted(body[:1] for (body,) in shared.run("SELECT body FROM reconcile_bodies"))

        wait_until(lambda: first_bytes() == [b"x"], "the return in format 1")
        lab.master.kill()
        del lab.env["PYTHONPATH"]
        lab.master.start()
        during = failed_run(lab, FakeMinion(lab, "web1"))
        assert ([raw(lab, jid) for jid, _ in (before, during)], shared.read_format()) == ([before[1], during[1]], 1)
        assert "UPGRADED" in lab.run("salt-run", "reconcile.upgrade").stdout
        wait_until(lambda: first_bytes() == [b"\xc1"] * 2, "both returns in format 2")
    assert [raw(lab, jid) for jid, _ in (before, during)] == [before[1], during[1]]
