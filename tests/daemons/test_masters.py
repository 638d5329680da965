"""Two real masters with one PostgreSQL. `web1` is attached to both, and `only-b` to the second alone."""

import contextlib

import psutil
import pytest

from lab import wait_until
from lab.fake import FakeMinion
from lab.postgres import Postgres
from lab.topologies import share_minion, start_together, wait_answering
from saltext.reconcile.ledger.postgres import PostgresLedger

pytestmark = pytest.mark.once

POLICIES = {
    "policies": {
        "three": {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
    }
}


@pytest.fixture(scope="module")
def server():
    with Postgres() as own:
        yield own


@pytest.fixture(scope="module")
def pair(make_module_lab, server):
    engine, quick = {"ledger": server.url, "keep_returns": "all"}, {"timeout": 2, "gather_job_timeout": 8}
    a, b = (make_module_lab(engine=engine, master=quick, minions=[m], start=False) for m in ("web1", "only-b"))
    share_minion("web1", a, b)
    a.master.accept("only-b")
    for lab in (a, b):
        lab.set_policies(POLICIES)
    start_together(a, b)
    wait_answering(b, "web1")
    for lab in (a, b):
        wait_until(lambda lab=lab: len(status(lab)["masters"]) == 2, "both masters to check in")
    return a, b


def status(lab):
    return lab.salt_run("reconcile.status").json


def query(server, sql, *values):
    with contextlib.closing(PostgresLedger(server.url)) as shared:
        return shared.run(sql, values)


def done_events(jid, *labs):
    return [event.data for lab in labs for event in lab.events.matching(f"reconcile/job/{jid}/done")]


def returned(jid, minion, retcode=0):
    result = {"retcode": retcode, "stdout": "", "stderr": "", "pid": 1}
    load = {"jid": jid, "id": minion, "fun": "cmd.run_all", "fun_args": ["exit 3"], "return": result}
    return {**load, "retcode": retcode, "success": not retcode}


def test_a_job_published_on_either_master_gives_the_same_document_on_both(pair, server):
    a, b = pair
    # A minion whose masters have one address returns to both, so each has its own verdict on `web1`.
    cases = [
        (a.job("web1", "cmd.run_all", "exit 3").jid, "warning", 0),
        (b.job("web1", "cmd.run_all", "exit 4").jid, "failed", 1),
        (b.job("only-b", "cmd.run_all", "echo hi").jid, "ok", 0),
    ]
    for jid, verdict, code in cases:
        wait_until(lambda jid=jid: query(server, "SELECT 1 FROM reconcile_verdicts WHERE jid = ?", jid))
        on_a, on_b = (lab.salt_run("reconcile.lookup_jid", jid, "wait=100") for lab in pair)
        assert [(each.json["status"], each.code) for each in (on_a, on_b)] == [(verdict, code)] * 2
        assert on_a.json == on_b.json
    assert on_a.json["minions"]["only-b"]["return"]["stdout"] == "hi"
    assert a.salt_run("jobs.lookup_jid", jid).json == {}, "Salt's own job cache knows only its master's jobs"


def test_one_master_catches_up_a_minion_that_comes_back_to_both(pair):
    a, b = pair
    runs = a.write("runs", "")
    a.minions["web1"].stop()
    jid = a.salt_run("reconcile.rollout", "web1", "cmd.run", f"echo ran >> {runs}", "catch_up=1h").json["jid"]
    assert wait_until(lambda: (doc := b.lookup(jid)).get("settled") and doc)["rollout"]["catch_up"] == ["web1"]
    marks = [lab.events.mark() for lab in pair]
    a.minions["web1"].start()
    wait_until(lambda: done_events(jid, a, b)[1:], "the job to be done again")
    wait_until(lambda: b.lookup(jid)["rollout"]["state"] == "finished", "the other master to see the end")
    published = [lab.events.matching("salt/job/*/new", since=mark) for lab, mark in zip(pair, marks, strict=True)]
    sends = [sum(event.data["fun"] == "cmd.run" for event in events) for events in published]
    assert (sends, runs.read_text()) == ([1, 0], "ran\n")
    assert [done["status"] for done in done_events(jid, a, b)] == ["offline", "ok"]
    wait_answering(b, "web1")


def test_a_return_to_the_other_master_settles_the_job_with_one_done(pair, server):
    a, b = pair
    to_a, to_b = FakeMinion(a), FakeMinion(b)
    to_a.send([returned(to_a.new_job("cmd.run_all", "exit 3", names=["stays"]), "stays")])
    to_b.send([returned(to_b.new_job("cmd.run_all", "exit 3", names=["moves"]), "moves")])  # Signs in ahead.
    jid = to_a.new_job("cmd.run_all", "exit 3", names=["stays", "moves"])
    to_b.send([returned(jid, "moves", 3)])
    to_a.send([returned(jid, "stays")])
    assert a.events.wait(f"reconcile/job/{jid}/done").data["summary"] == {"ok": 1, "warning": 1}
    # The second master is through with the job once its own list has the status.
    listed = ("reconcile.list_jobs", "status=running")
    wait_until(lambda: jid not in b.salt_run(*listed).stdout, "the second master to see the job settled")
    wait_until(lambda: b.lookup(jid)["settled"], "the first master to have shared its verdict")
    assert len(done_events(jid, a, b)) == 1
    assert a.lookup(jid) == b.lookup(jid)
    rows = query(server, "SELECT minion, status FROM reconcile_verdicts WHERE jid = ? ORDER BY minion", jid)
    assert rows == [("moves", "warning"), ("stays", "ok")]


def test_a_minion_that_works_on_under_the_other_master_is_running_and_one_without_the_job_is_offline(pair):
    a, b = pair
    gate = b.root / "gate"
    command = f"touch {gate}.held; until [ -e {gate} ]; do sleep 0.2; done"
    # As after a failover: the first master has published the job, and the minion has it and talks to the second.
    engine = psutil.Process(a.master.engine_pid())
    engine.suspend()  # It must not ask before the minion has the job.
    try:
        jid, unsent = (a.publish(["only-b"], "cmd.run", command).jid for _ in range(2))
        b.publish(["only-b"], "cmd.run", command, jid=jid)
        wait_until(gate.with_suffix(".held").exists, "the job to start")
    finally:
        engine.resume()
    assert a.events.wait(f"reconcile/job/{unsent}/done").data["summary"] == {"offline": 1}
    assert a.lookup(jid)["minions"]["only-b"]["reason"] == "It answers, and is still working on the job."
    gate.touch()
    entry = a.lookup(jid, "wait=100")["minions"]["only-b"]
    assert (entry["status"], entry.get("history")) == ("ok", None)


def test_status_shows_masters_whose_policies_differ(pair):
    a, b = pair
    b.set_policies({"presets": ["puppet"]})
    for lab in pair:
        (problem,) = wait_until(lambda lab=lab: status(lab)["problems"])
        assert problem.startswith("The masters' policy revisions differ")
        assert all(each["revision"] in problem for each in status(lab)["masters"].values())
    b.set_policies(POLICIES)
    wait_until(lambda: status(a)["healthy"])


def test_an_outage_makes_no_minion_offline_that_answered_the_other_master(pair, server):
    a, b = pair
    to_a, to_b = FakeMinion(a), FakeMinion(b)
    server.kill()
    split = to_a.new_job("cmd.run_all", "exit 3", names=["moves", "dead"])
    to_b.send([returned(split, "moves", 3)])
    # A master still announces a job whose returns all came to it.
    own = a.job("web1", "cmd.run_all", "exit 3").jid
    assert a.events.wait(f"reconcile/job/{own}/done").data["status"] == "warning"
    # A third probe goes out only after the time for an answer has run out.
    wait_until(lambda: len(a.events.matching("salt/job/*_0/new", lambda event: "dead" in event["minions"])) > 2)
    doc = a.lookup(split)
    assert (doc["summary"], doc["partial"]) == ({"running": 2}, True)

    server.start()
    assert a.events.wait(f"reconcile/job/{split}/done").data["summary"] == {"warning": 1, "offline": 1}
    rows = query(server, "SELECT status FROM reconcile_verdicts WHERE jid = ? AND minion = 'moves'", split)
    assert rows == [("warning",)]
    assert b.lookup(own, "wait=100")["status"] == "warning"
    assert [len(done_events(jid, a, b)) for jid in (own, split)] == [1, 1]
