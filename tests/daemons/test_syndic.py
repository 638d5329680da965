"""A master of masters over two real syndics: one master below has the engine, and the other is stock Salt."""

import pytest
import salt.version

from lab import wait_until
from lab.fake import FakeMinion
from lab.topologies import Syndic, start_together
from tests.daemons.test_orchestration import step

# These are faults of stock Salt.
BROKEN = {
    (3006, 0): "Minions of this Salt hold returns back for 5 to 12 seconds here, so they are lost for a while.",
    (3007, 0): "This Salt's syndic crashes as it starts.",
}.get(salt.version.__version_info__[:2], "")
pytestmark = pytest.mark.skipif(bool(BROKEN), reason=BROKEN)


def forgive(command, reason):
    return {"match": {"command": command}, "when": {"retcode": 3}, "outcome": "warning", "reason": reason}


@pytest.fixture(scope="module")
def masters(make_module_lab):
    # Salt 3008.4's syndic hangs on its second request over ZeroMQ, with or without this package.
    # Over TCP, its worker pools never recover if the first request comes before a worker listens.
    transport = {"transport": "tcp", "worker_pools_enabled": False} if salt.version.__version_info__[0] >= 3008 else {}
    quick = {"timeout": 2, "gather_job_timeout": 8, **transport}
    above = {"order_masters": True, "syndic_wait": 12, **quick}
    top = make_module_lab(minions=(), engine={"syndics": ["syndic-*"]}, master=above, start=False)
    judging = make_module_lab(minions=["east1"], master=quick, start=False)
    stock = make_module_lab(minions=["west1"], engine=False, master=transport, start=False)
    top.set_policies({"policies": {"above": forgive(["exit 3", "three"], "Said above.")}})
    judging.set_policies({"policies": {"below": forgive("exit 3", "Said below.")}})
    judging.master.accept("east-dead")
    stock.master.accept("west-dead")
    for lab in (judging, stock):
        lab.write_tool("three", "exit 3")
    top.master.accept("syndic-dead")
    syndics = [Syndic("syndic-east", top, judging), Syndic("syndic-west", top, stock)]
    start_together(top, judging, stock)
    for syndic in syndics:
        syndic.launch()
    for syndic in syndics:
        syndic.wait_ready()
    # Published together, since each must wait for the syndics to name their minions.
    jobs = {
        "forgiven": top.publish("*1", "cmd.run_all", "exit 3"),
        "forgiven above": top.publish("*1", "cmd.run_all", "three"),
        "failed": top.publish("*1", "cmd.run_all", "exit 4"),
        "offline": top.publish("*", "test.ping"),
        "state": top.publish("*1", "state.single", "cmd.run", "exit 3"),
        "nobody": top.publish("nobody*", "test.ping"),
    }
    return top, judging, stock, {name: job.jid for name, job in jobs.items()}


def column(doc, *keys):
    return {minion: tuple(entry[key] for key in keys) for minion, entry in doc["minions"].items()}


def test_the_fleet_has_the_minions_below_and_not_their_syndics(masters):
    top, _, _, jids = masters
    top.lookup(jids["failed"], "wait=100")
    doc = top.salt_run("reconcile.fleet", "fun=cmd.run_all", "args=exit 4").json
    assert column(doc, "status") == {"east1": ("failed",), "west1": ("failed",), "syndic-dead": (None,)}


def test_the_gate_counts_the_minions_below(masters):
    top, _, _, jids = masters
    for job in ("forgiven", "failed", "offline"):
        top.lookup(jids[job], "wait=100")
    gates = {
        "passed": {"tgt": "*1", "fun": "cmd.run_all", "args": ["exit 3"]},
        "failed": {"tgt": "*1", "fun": "cmd.run_all", "args": ["exit 4"]},
        "dead": {"tgt": "east*", "fun": "cmd.run_all", "args": ["exit 3"]},
    }
    top.write_sls("gates", {name: step("reconcile.gate", **options) for name, options in gates.items()})
    (states,) = top.salt_run("state.orchestrate", "gates").json["data"].values()
    said = {each["__id__"]: (each["result"], each["comment"].partition(" minions")[0]) for each in states.values()}
    assert said == {"passed": (True, "2 of 2"), "failed": (False, "0 of 2"), "dead": (False, "1 of 2")}


def test_a_forgiven_exit_code_is_judged_once_by_the_first_engine_that_it_meets(masters):
    top, _, stock, jids = masters
    assert stock.wait_return(jids["forgiven"], "west1")["retcode"] == 3
    doc = top.lookup(jids["forgiven"], "wait=100")
    assert (doc["status"], doc["retcode"]) == ("warning", 0)
    assert column(doc, "status", "policy", "retcode", "raw_retcode") == {
        "east1": ("warning", "below", 0, 3),
        "west1": ("warning", "above", 0, 3),
    }
    for minion in ("east1", "west1"):
        event = top.wait_return(jids["forgiven"], minion)
        assert (event["retcode"], event["success"], event["reconcile"]["raw_retcode"]) == (0, True, 3)
        assert event["fun_args"] == ["exit 3"]


def test_what_no_rule_below_applies_to_is_judged_above(masters):
    top, _, _, jids = masters
    doc = top.lookup(jids["forgiven above"], "wait=100")
    assert column(doc, "policy", "raw_retcode") == {"east1": ("above", 3), "west1": ("above", 3)}


def test_a_forgiven_state_keeps_its_verdict_and_its_raw_result(masters):
    top, _, _, jids = masters
    doc = top.lookup(jids["state"], "wait=100", "raw=True")
    assert column(doc, "status", "policy", "raw_retcode") == {
        "east1": ("warning", "below", 2),
        "west1": ("warning", "above", 2),
    }
    for entry in doc["minions"].values():
        assert [state["result"] for state in entry["return"].values()] == [False]


def test_a_real_failure_stays_red(masters):
    top, _, _, jids = masters
    found = top.salt_run("reconcile.lookup_jid", jids["failed"], "wait=100")
    assert found.code == 1
    assert column(found.json, "status", "retcode") == {"east1": ("failed", 4), "west1": ("failed", 4)}


def test_a_dead_minion_under_either_syndic_is_offline_and_so_is_a_dead_syndic(masters):
    top, _, _, jids = masters
    found = top.salt_run("reconcile.lookup_jid", jids["offline"], "wait=100")
    assert found.code == 3
    assert column(found.json, "status") == {
        "east-dead": ("offline",),
        "east1": ("ok",),
        "syndic-dead": ("offline",),
        "west-dead": ("offline",),
        "west1": ("ok",),
    }


def test_a_target_that_no_syndic_has_matches_nothing(masters):
    top, _, _, jids = masters
    assert top.salt_run("reconcile.lookup_jid", jids["nobody"], "wait=100").code == 2


def test_the_top_gets_one_done_for_the_whole_job(masters):
    top, judging, _, jids = masters
    for name in ("forgiven", "failed"):
        assert judging.lookup(jids[name], "wait=100")["summary"] in ({"warning": 1}, {"failed": 1})
    top.events.wait(f"reconcile/job/{jids['offline']}/done")
    for name, summary in (("forgiven", {"warning": 2}), ("failed", {"failed": 2})):
        events = wait_until(lambda name=name: top.events.matching(f"reconcile/job/{jids[name]}/done"))
        assert [event.data["summary"] for event in events] == [summary]


def test_a_minion_cannot_send_a_verdict_up_in_its_masters_name(masters):
    top, judging, _, _ = masters
    fake = FakeMinion(judging)
    jid = fake.new_job("cmd.run_all", "exit 9")
    mark = {"__reconcile__": {"status": "ok", "policy": "mine", "reason": "Trust me."}}
    result = {"retcode": 9, "stdout": "", "stderr": "", "pid": 1}
    fake.send([{"jid": jid, "fun": "cmd.run_all", "fun_args": ["exit 9", mark], "return": result, "retcode": 9}])
    assert top.wait_return(jid, "fake")["retcode"] == 9
