"""Policies that follow a role, a window of time or a restart, with real minions."""

import pytest

from lab import wait_until
from lab.masterless import Masterless
from tests.daemons.test_minion_side import CHAIN, SIDE, by_id
from tests.daemons.test_orchestration import after, command
from tests.daemons.test_synced_side import sync
from tests.unit.test_occasions import window_around

THREE = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "changed", "reason": "Fine."}
BACK = {"match": {"id": "reboot"}, "outcome": "changed", "reason": "A host that boots cannot answer."}
MINIONS = {"web1": {"grains": {"role": "laptop"}}, "web2": {"grains": {"role": "db"}}}
QUICK = {"timeout": 1, "gather_job_timeout": 1}


@pytest.fixture(scope="module")
def fleet(make_module_lab):
    return make_module_lab(minions=MINIONS, engine={"minion_side": "*"})


def three(target, during):
    return {"policies": {"three": {**THREE, "match": {**THREE["match"], "target": target}, "during": during}}}


def test_a_policy_follows_grains_and_pillar_on_the_master_and_on_the_minion_side(fleet):
    def forgiven():
        return [minion for minion, ret in fleet.job("*", "cmd.run", "exit 3").returns.items() if not ret["retcode"]]

    def carried_on():
        returns = fleet.job("*", "state.apply", "chain").returns
        return [minion for minion, ret in returns.items() if all(s["result"] for s in by_id(ret["return"]).values())]

    fleet.write_sls("chain", CHAIN)
    fleet.set_pillar({"tier": "gold"}, "web2")
    fleet.set_policies(three("G@role:laptop and not I@tier:gold", window_around(0)))
    sync(fleet)
    assert (forgiven(), carried_on()) == (["web1"], ["web1"])
    fleet.set_policies(three("I@tier:gold", window_around(0)))
    assert forgiven() == ["web2"]
    fleet.set_policies(three("G@role:*", window_around(3)))
    assert (forgiven(), carried_on()) == ([], [])


def test_a_budget_follows_a_role_in_a_job_and_in_a_step(fleet):
    fleet.set_policies({"budgets": {"b": {"match": {"target": "G@role:*"}, "failed": 1, "reason": "Spare."}}})
    fleet.write_sls("one", "x: test.{{ 'fail' if grains.id == 'web2' else 'succeed' }}_without_changes")
    assert fleet.lookup(fleet.job("*", "state.apply", "one").jid)["policy"] == "budget:b"
    orchestration = fleet.write_sls("both", {"s": {"salt.state": [{"tgt": "*"}, {"sls": "one"}]}})
    assert fleet.salt_run("state.orchestrate", orchestration).code == 0


@pytest.mark.once
def test_a_masterless_host_goes_by_its_own_grains(make_lab):
    lab = make_lab(minions=[], start=False)
    lab.write_sls("chain", CHAIN)
    lab.set_policies(three("G@role:laptop", window_around(0)), minion="solo", refresh=False)
    hosts = (Masterless(lab, {**SIDE, "grains": {"role": role}}) for role in ("laptop", "db"))
    assert [host.call("state.apply", "chain").code for host in hosts] == [0, 1]


def reboot(lab, within, comes_back):
    """Gives the finished orchestration, in which web2 dies during the first step, and its document."""
    began, since = lab.root / "began", lab.events.mark()
    began.unlink(missing_ok=True)
    policy = {**BACK, "when": {"restarted_within": within}}
    lab.set_policies({"policies": {"back": policy} if within else {}})
    steps = {"reboot": command(f"touch {began}; sleep 60", "web2", timeout=1), "next": after("reboot")}
    running = lab.begin("salt-run", "state.orchestrate", lab.write_sls("boot", steps), "--out=json")
    wait_until(began.exists, "the step to reach the minion")
    lab.minions["web2"].kill()
    if comes_back:
        lab.minions["web2"].start()
    finished = running.finish()
    jid = lab.events.wait("salt/run/*/ret", lambda data: "boot" in data["fun_args"], since=since).data["jid"]
    return finished, lab.lookup(jid)


@pytest.mark.once
def test_a_reboot_step_passes_if_its_minion_comes_back_and_fails_if_it_stays_down(make_lab):
    lab = make_lab(minions=["web2"], master=QUICK)
    finished, doc = reboot(lab, "2m", comes_back=True)
    first, second = doc["steps"]
    assert (finished.code, first["status"], first["policy"], second["status"]) == (0, "changed", "back", "changed")
    assert 0 < first["minions"]["web2"]["restarted_after"] < 120
    assert "waited until it had started again" in lab.salt_run("reconcile.explain", doc["jid"]).stdout
    lab.set_policies({})
    assert [each["was_policy"] for each in lab.salt_run("reconcile.replay").json["green_to_red"]] == ["back"]

    lab.minions["web2"].wait_ready()
    finished, doc = reboot(lab, "3s", comes_back=False)
    first, second = doc["steps"]
    assert (finished.code, first["status"], second["skipped"]) == (1, "offline", True)
    assert "did not start again within the 3 seconds that back allows" in first["reason"]


@pytest.mark.slow
def test_the_next_batch_waits_for_the_restart_and_without_the_policy_the_step_fails(make_lab):
    lab = make_lab(minions=["web1", "web2"], master=QUICK)
    lab.set_policies({"policies": {"back": {**BACK, "when": {"restarted_within": "2m"}}}})
    steps = {"reboot": command("sleep 60", "web*", timeout=1, batch=1, failhard=True)}
    since = lab.events.mark()
    running = lab.begin("salt-run", "state.orchestrate", lab.write_sls("rolling", steps))

    def sent():
        jobs = lab.events.matching("salt/job/*/new", since=since)
        return [job.data["minions"][0] for job in jobs if job.data["fun"] == "cmd.run"]

    for count in (1, 2):
        minion = lab.minions[wait_until(lambda count=count: sent()[count - 1 :], "a batch")[0]]
        minion.kill()
        jid = lab.events.matching("salt/job/*/new", where=lambda data: data["fun"] == "cmd.run", since=since)[-1].data[
            "jid"
        ]
        wait_until(
            lambda jid=jid, name=minion.id: lab.lookup(jid)["minions"][name]["status"] == "offline", "its silence"
        )
        assert len(sent()) == count
        minion.start()
    assert running.finish().code == 0
    lab.minions["web2"].wait_ready()
    assert reboot(lab, None, comes_back=True)[0].code == 1
