"""A real cluster of two peers, each with a minion, on one PostgreSQL."""

import psutil
import pytest

from lab import wait_until
from lab.topologies import form_cluster, start_together, wait_answering
from tests.daemons.records import statuses

pytestmark = [
    pytest.mark.once,
    pytest.mark.salt_since(3007, 0),
]

POLICIES = {
    "policies": {
        "three": {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
    }
}


@pytest.fixture(scope="module")
def peers(make_module_lab, session_postgres):
    engine = {"ledger": session_postgres.new_database()}
    labs = [make_module_lab(engine=engine, minions=(), start=False) for _ in range(2)]
    form_cluster(labs, ["web1", "web2"], timeout=2, gather_job_timeout=8)
    for lab in labs:
        lab.set_policies(POLICIES, minion="127.*", refresh=False)
    labs[0].master.accept("dead")
    start_together(*labs)
    wait_answering(labs[0], "web2")
    wait_answering(labs[1], "web1")
    for lab in labs:
        wait_until(lambda lab=lab: len(status(lab)["masters"]) == 2, "the peers to list each other")
    yield labs
    for lab in labs:
        lab.close()


def status(lab):
    return lab.salt_run("reconcile.status").json


@pytest.mark.once
def test_forgiven_failed_and_offline_are_right_on_both_peers_with_one_done(peers):
    one, two = peers
    cases = [
        (one.publish("web*", "cmd.run_all", "exit 3").jid, 0, {"web1": "warning", "web2": "warning"}),
        (two.publish("web*", "cmd.run_all", "exit 4").jid, 1, {"web1": "failed", "web2": "failed"}),
        (two.publish("*", "test.ping").jid, 3, {"dead": "offline", "web1": "ok", "web2": "ok"}),
    ]
    for jid, code, expected in cases:
        for lab in peers:
            assert statuses(lab.events.wait(f"reconcile/job/{jid}/done").data) == expected
        found = [lab.salt_run("reconcile.lookup_jid", jid, "wait=100") for lab in peers]
        assert [(each.code, statuses(each.json)) for each in found] == [(code, expected)] * 2
        assert found[0].json == found[1].json
    for lab in peers:
        assert [len(lab.events.matching(f"reconcile/job/{jid}/done")) for jid, _, _ in cases] == [1, 1, 1]
        # The salt command on either peer gets the other's return as that one rewrote it.
        assert lab.salt("web*", "cmd.run_all", "exit 3", "-t", "60").code == 0


def test_a_problem_s_event_is_fired_by_one_peer(peers):
    for function, name in (("fail", "opened"), ("succeed", "fixed")):
        peers[1].job("web*", "state.single", f"test.{function}_without_changes", "nginx")
        for lab in peers:
            lab.events.wait(f"reconcile/problem/*/{name}")
    assert [len(lab.events.matching("reconcile/problem/*/opened")) for lab in peers] == [1, 1]


@pytest.mark.once
def test_a_return_is_judged_by_the_peer_that_took_it_alone(peers):
    one, two = peers
    # This forgets the faults that are over, such as a key that was missing for a moment while a peer joined.
    one.refresh()
    two.set_policies({}, minion="127.*", refresh=False)
    two.refresh()
    differ = "The masters' policy revisions differ"
    for lab in peers:
        problems = wait_until(lambda lab=lab: differ in str(found := status(lab)["problems"]) and found)
        assert [problem.partition(":")[0] for problem in problems] == [differ], problems
    jid = one.publish("web*", "cmd.run_all", "exit 3").jid
    one.events.wait(f"reconcile/job/{jid}/done")
    for lab in peers:
        assert statuses(lab.lookup(jid, "wait=100")) == {"web1": "warning", "web2": "failed"}


@pytest.mark.once
def test_a_minion_that_answers_probes_through_the_other_peer_is_not_offline(peers):
    one, _ = peers
    gate = one.root / "gate"
    jid = one.publish(["web2", "dead"], "cmd.run", f"until [ -e {gate} ]; do sleep 0.2; done").jid
    wait_until(lambda: "offline" in one.lookup(jid)["summary"], every=1)
    assert statuses(one.lookup(jid)) == {"dead": "offline", "web2": "running"}
    gate.touch()
    assert statuses(one.events.wait(f"reconcile/job/{jid}/done").data) == {"dead": "offline", "web2": "ok"}


@pytest.mark.once
def test_a_peer_whose_engine_was_away_catches_up(peers):
    one, two = peers
    engine = psutil.Process(two.master.engine_pid())
    engine.suspend()
    jid = one.job("web1", "cmd.run_all", "exit 3").jid
    one.events.wait(f"reconcile/job/{jid}/done")
    engine.kill()  # What it had not read yet goes with it, and Salt starts another.
    wait_until(lambda: jid in two.salt_run("reconcile.list_jobs", "policy=three").stdout, every=1)
    assert two.lookup(jid)["minions"] == one.lookup(jid)["minions"]
    assert len(one.events.matching(f"reconcile/job/{jid}/done")) == 1
