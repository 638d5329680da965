"""Salt's other job caches, no job cache at all, and event returners, on a real master."""

import pytest

from lab import wait_until
from saltext.reconcile.ledger.postgres import PostgresLedger

pytestmark = pytest.mark.once

POLICIES = {
    "policies": {
        "three": {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
    }
}
PGJSONB_TABLES = """
    CREATE TABLE jids (jid text PRIMARY KEY, load jsonb);
    CREATE TABLE salt_returns (
        fun text, jid text, return jsonb, id text, success text, full_ret jsonb, alter_time timestamptz);
    CREATE TABLE salt_events (id serial, tag text, data jsonb, alter_time timestamptz, master_id text)
"""
QUICK = {"timeout": 2, "gather_job_timeout": 8}


@pytest.fixture(scope="module")
def pgjsonb(make_module_lab, session_postgres):
    """A master whose job cache, event returner and ledger are one database, and a connection to it."""
    server = session_postgres
    if not server.running:
        server.start()
    url = server.new_database()
    database = PostgresLedger(url)
    for sql in PGJSONB_TABLES.split(";"):
        database.run(sql)
    login = {"host": "127.0.0.1", "port": server.port, "user": server.user, "pass": server.password}
    config = {f"returner.pgjsonb.{key}": value for key, value in {**login, "db": url.rpartition("/")[2]}.items()}
    config |= {"master_job_cache": "pgjsonb", "event_return": "pgjsonb", **QUICK}
    lab = make_module_lab(engine={"ledger": url}, master=config, start=False)
    lab.set_policies(POLICIES)
    lab.master.accept("dead")
    yield lab.start(), database
    lab.close()
    database.close()


def test_pgjsonb_caches_the_reconciled_return_and_the_raw_one_can_be_had(pgjsonb):
    lab, database = pgjsonb
    jid = lab.job("web1", "cmd.run_all", "exit 3").jid
    sql = "SELECT success, full_ret FROM salt_returns WHERE jid = ?"
    ((success, cached),) = wait_until(lambda: database.run(sql, [jid]))
    assert (success, cached["retcode"], cached["reconcile"]["policy"]) == ("true", 0, "three")
    entry = lab.lookup(jid, "raw=True")["minions"]["web1"]
    assert (entry["status"], entry["retcode"], entry["return"]["retcode"]) == ("warning", 3, 3)


def test_a_return_that_the_ledger_does_not_keep_is_read_from_pgjsonb(pgjsonb):
    lab, database = pgjsonb
    jid = lab.publish("*", "test.echo", "hi").jid
    doc = lab.lookup(jid, "wait=100")
    assert {minion: (entry["status"], entry["return"]) for minion, entry in doc["minions"].items()} == {
        "dead": ("offline", None),
        "web1": ("ok", "hi"),
    }
    assert (database.bodies(jid), doc["notes"]) == ({}, [])
    assert database.run("SELECT id FROM salt_returns WHERE jid = ?", [jid]) == [("web1",)]


def test_a_job_that_only_pgjsonb_knows_is_judged_from_there(pgjsonb):
    lab, database = pgjsonb
    real, old = lab.job("web1", "cmd.run_all", "exit 4").jid, "20200101000000000000"
    wait_until(lambda: database.run("SELECT 1 FROM salt_returns WHERE jid = ?", [real]))
    for table in ("jids", "salt_returns"):
        database.run(f"UPDATE {table} SET jid = ? WHERE jid = ?", [old, real])
    doc = lab.lookup(old)
    assert (doc["status"], doc["fun"], doc["minions"]["web1"]["retcode"]) == ("failed", "cmd.run_all", 4)


def test_an_event_returner_gets_the_reconciled_return_and_one_done(pgjsonb):
    lab, database = pgjsonb
    jid = lab.job("web1", "cmd.run_all", "exit 3").jid

    def stored(tag):
        return wait_until(lambda: database.run("SELECT data FROM salt_events WHERE tag = ?", [tag]), tag)

    ((done,),), ((event,),) = stored(f"reconcile/job/{jid}/done"), stored(f"salt/job/{jid}/ret/web1")
    assert (event["retcode"], event["success"], event["reconcile"]["raw_retcode"]) == (0, True, 3)
    assert (done["status"], done["effective_retcode"]) == ("warning", 0)
    assert lab.salt_run("reconcile.status").json["problems"] == []


def test_without_a_job_cache_the_ledger_has_every_verdict_and_the_notable_returns(make_lab):
    lab = make_lab(master={"job_cache": False, **QUICK}, start=False)
    lab.set_policies(POLICIES)
    lab.master.accept("dead")
    lab.start()
    forgiven, plain = lab.job("web1", "cmd.run_all", "exit 3"), lab.publish("*", "test.echo", "hi")
    assert forgiven.only["retcode"] == 0
    assert lab.salt_run("jobs.lookup_jid", forgiven.jid).json == {}
    entry = lab.lookup(forgiven.jid, "raw=True")["minions"]["web1"]
    assert (entry["status"], entry["return"]["retcode"]) == ("warning", 3)
    doc = lab.lookup(plain.jid, "wait=100")
    assert (doc["summary"], doc["minions"]["web1"]["return"]) == ({"ok": 1, "offline": 1}, None)
    assert [note for note in doc["notes"] if note.startswith("The returns of web1")]
