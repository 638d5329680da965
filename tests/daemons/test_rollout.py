"""`rollout` and `cancel` on real minions. Each run of the work leaves a line in a file, so that none can go unseen."""

import contextlib
import fcntl
import os
import signal
import time

import pytest

from lab import wait_until
from lab.daemons import USER
from lab.fake import new_jid
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.rollout import Fact, Kind
from saltext.reconcile.sending.file import RolloutFile
from tests.daemons.records import statuses
from tests.daemons.work import WORK, calls, with_fresh_work

MINIONS = ("web1", "web2", "web3")


@pytest.fixture(scope="module")
def session(make_module_lab):
    minions = {name: {"grains": {"role": "front"}} for name in MINIONS}
    made = make_module_lab(minions=minions, master={"timeout": 3, "gather_job_timeout": 7}, start=False)
    made.write_module("work", WORK)
    return made


@pytest.fixture
def fleet(session):
    yield from with_fresh_work(session)
    assert not list(session.master.state_folder.glob("rollouts/*"))


def work(fleet, *args, tgt="web*"):
    return ("reconcile.rollout", tgt, "work.do", fleet.root / "work", *args)


def check(fleet):
    return ("check=work.healthy", f"check_arg={fleet.root}/work")


def attempts(doc, minion):
    return [each["status"] for each in doc["minions"][minion]["attempts"]]


def ended(fleet, jid):
    wait_until(lambda: not (fleet.master.state_folder / "rollouts" / jid).exists(), "the rollout to end")
    return fleet.lookup(jid, "wait=100")


def test_a_broken_canary_halts_the_rollout(fleet):
    fleet.write("work/web1.codes", "1")
    ran = fleet.salt_run(*work(fleet, "waves=1,50%,100%"))
    assert (ran.code, ran.json["tgt"], calls(fleet)) == (1, "web*", ["web1"]), ran
    assert statuses(ran.json) == {"web1": "failed", "web2": "busy", "web3": "busy"}
    assert [(wave["status"], wave["minions"]) for wave in ran.json["waves"]] == [
        ("failed", ["web1"]),
        ("busy", ["web2", "web3"]),
    ]
    done = fleet.events.wait(f"reconcile/job/{ran.json['jid']}/done").data
    assert (done["rollout"]["state"], statuses(done)) == ("halted", statuses(ran.json))
    halted = fleet.events.wait(f"reconcile/rollout/{ran.json['jid']}/halted").data
    assert (halted["not_reached"], halted["next"]) == (2, f"salt-run reconcile.resume {ran.json['jid']}")


@pytest.mark.once
def test_a_failed_check_halts_it_too_and_brings_no_second_run(fleet):
    fleet.write("work/web2.sick", "")
    ran = fleet.salt_run(*work(fleet, "waves=1,2", "retry=failed", "retry_wait=0", *check(fleet)))
    assert (ran.code, calls(fleet)) == (1, ["web1", "web2"]), ran
    assert statuses(ran.json) == {"web1": "ok", "web2": "failed", "web3": "busy"}
    assert ran.json["minions"]["web2"]["reason"] == "The check work.healthy returned False."
    jid = ran.json["jid"]
    refused = fleet.salt_run("reconcile.rerun", jid)
    assert (refused.code, f"reconcile.resume {jid}" in refused.json["error"]) == (64, True)
    assert fleet.salt_run("reconcile.resume", jid, "test=True").json["notes"] == [
        "A resume would check web2.",
        "A resume would send the job to web3.",
    ]
    again = fleet.salt_run("reconcile.resume", jid)
    assert (again.code, again.json["not_reached"], calls(fleet)) == (1, 1, ["web1", "web2"]), again

    (fleet.root / "work/web2.sick").unlink()
    mended = fleet.salt_run("reconcile.resume", jid)
    assert (mended.code, mended.json["summary"], calls(fleet)) == (0, {"ok": 3}, ["web1", "web2", "web3"]), mended
    assert (mended.json["resumed_from"], mended.json["minions"]["web2"]["reused"]) == (again.json["jid"], True)
    assert (fleet.salt_run("reconcile.resume", jid).code, fleet.lookup(jid)["retcode"]) == (2, 1)
    gate = {"tgt": "web*", "fun": "work.do", "args": [str(fleet.root / "work")]}
    fleet.write_sls("gated", {"gate": {"reconcile.gate": [{key: gate[key]} for key in gate]}})
    assert fleet.salt_run("state.orchestrate", "gated").code == 0


@pytest.mark.once
def test_a_forgiven_failure_goes_on_and_a_budget_counts_the_minions_sent_so_far(fleet):
    rule = {"match": {"fun": "work.do"}, "when": {"retcode": 2}, "outcome": "changed", "reason": "Two is done."}
    budget = {"match": {"fun": "work.do"}, "failed": "40%", "reason": "Some may fail."}
    fleet.set_policies({"policies": {"two": rule}, "budgets": {"some": budget}})
    fleet.write("work/web3.codes", "2")
    fleet.write("work/web1.codes", "0 1")
    ran = fleet.salt_run(*work(fleet, "waves=1,2,100%", "wave_wait=1", "tgt_type=list", tgt="web3,web1,web2"))
    assert (ran.code, ran.json["rollout"]["state"], calls(fleet)) == (0, "finished", ["web3", "web1", "web2"]), ran
    returned = [ran.json["minions"][minion]["returned"] for minion in calls(fleet)]
    assert min(returned[1] - returned[0], returned[2] - returned[1]) >= 1

    # One of three would be within the budget, and one of two is not.
    ran = fleet.salt_run(*work(fleet, "waves=2,100%"))
    fleet.clear_pillars()
    assert (ran.code, statuses(ran.json)) == (1, {"web1": "failed", "web2": "ok", "web3": "busy"}), ran


def test_a_minion_that_holds_the_state_lock_gets_the_job_once_it_is_free_and_a_failed_one_is_left(fleet):
    folder = fleet.root / "work"
    hold = fleet.write("work/lock", "")
    wait = f"touch {folder}/locked; while test -e {hold}; do sleep 0.1; done"
    fleet.write_sls("lock", {"wait": {"cmd.run": [{"name": wait}]}})
    deploy = f"echo {{{{ opts.id }}}} >> {folder}/calls; test {{{{ opts.id }}}} = web1"
    fleet.write_sls("deploy", f"deploy:\n  cmd.run:\n    - name: {deploy}\n")
    fleet.publish("web1", "state.apply", "lock")
    wait_until((folder / "locked").exists, "the lock")
    since = fleet.events.mark()
    words = ("reconcile.rollout", "web[12]", "state.apply", "deploy", "retry=busy", "retry_wait=1", "attempts=9")
    running = fleet.begin("salt-run", "--out=json", *words)
    first = fleet.events.wait("salt/job/*/ret/web1", lambda data: data["fun_args"] == ["deploy"], since=since).data
    assert fleet.lookup(first["jid"])["minions"]["web1"]["status"] == "running"
    hold.unlink()
    doc = running.finish().json
    assert (statuses(doc), sorted(calls(fleet))) == ({"web1": "changed", "web2": "failed"}, ["web1", "web2"])
    assert (set(attempts(doc, "web1")[:-1]), attempts(doc, "web2")) == ({"busy"}, ["failed"])
    assert len({each["jid"] for each in doc["minions"]["web1"]["attempts"]}) == len(attempts(doc, "web1"))
    assert [state["result"] for state in doc["minions"]["web1"]["return"].values()] == [True]
    fleet.events.wait(f"reconcile/job/{doc['jid']}/done")
    assert [statuses(each.data) for each in fleet.events.matching(f"reconcile/job/{doc['jid']}/done")] == [
        statuses(doc)
    ]


@pytest.mark.once
def test_a_failure_is_retried_if_it_is_named_and_the_views_say_so(fleet):
    fleet.write("work/web1.codes", "1 1 0")
    fleet.write("work/web2.codes", "1 1 1 1")
    ran = fleet.salt_run(*work(fleet, "retry=failed", "retry_wait=0", "tgt_type=grain", tgt="role:front"))
    assert [attempts(ran.json, minion) for minion in MINIONS] == [["failed", "failed", "ok"], ["failed"] * 3, ["ok"]]
    assert (ran.code, sorted(calls(fleet))) == (1, ["web1"] * 3 + ["web2"] * 3 + ["web3"])
    shown = fleet.run("salt-run", "reconcile.lookup_jid", ran.json["jid"]).stdout
    assert "web1: ok on attempt 3, after failed, failed" in shown


def test_after_a_restart_the_engine_sends_what_is_due_once_and_nothing_else(fleet):
    """Four rollouts miss two minions. Only the first is to be caught up, and only on the host that kept its key.

    A fifth has recorded a retry, and the master stops before it is published.
    """
    for name in ("web2", "web3"):
        fleet.minions[name].stop()

    def start(case, *words):
        return fleet.salt_run(*work(fleet, f"case={case}", "password=hush", "detach=True", *words, tgt="web[23]"))

    lengths = {"due": "1h", "expired": "1s", "overtaken": "1h", "cancelled": "1h"}
    started = {case: start(case, f"catch_up={length}", *check(fleet)) for case, length in lengths.items()}
    jids = {case: ran.json["jid"] for case, ran in started.items()}
    assert {ran.code for ran in started.values()} == {5}
    for jid in jids.values():
        assert fleet.events.wait(f"reconcile/job/{jid}/done").data["summary"] == {"offline": 2}
    waiting = {each["jid"]: each["catch_up"] for each in fleet.salt_run("reconcile.status").json["rollouts"]}
    assert waiting == {jid: ["web2", "web3"] for case, jid in jids.items() if case != "expired"}
    assert fleet.salt_run("reconcile.list_jobs", "limit=1").json["jobs"][0]["rollout"]["state"] == "catching up"
    assert fleet.salt_run("reconcile.cancel", jids["cancelled"]).code == 0
    assert "reconcile.cancel" in fleet.salt_run("reconcile.resume", jids["due"]).json["error"]
    holders = {}
    for path in fleet.master.state_folder.glob("**/*"):
        with contextlib.suppress(FileNotFoundError):  # The engine deletes old journal files meanwhile.
            if path.is_file() and b"hush" in path.read_bytes():
                holders[path.name] = path.stat().st_mode & 0o777
    assert holders == {jids["due"]: 0o600, jids["overtaken"]: 0o600}

    fleet.write("work/web1.codes", "1")
    cut_off = fleet.salt_run(*work(fleet, "retry=failed", "retry_wait=20", "detach=True", tgt="web1")).json["jid"]
    fleet.wait_return(cut_off, "web1")
    fleet.master.kill()
    config = MasterConfig.read(fleet.master.config)
    file = wait_until(lambda: RolloutFile.take(config, cut_off), "the killed engine to give up its lock")
    file.add(Fact(Kind.SENT, time.time(), ("web1",), new_jid()))
    file.release()
    (fleet.master.pki_dir / "minions/web3").unlink()
    fleet.master.accept("web3")
    # Without its file locked, the rollout could reach the minion before the newer job does.
    with open(fleet.master.state_folder / "rollouts" / jids["overtaken"]) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        fleet.master.start()
        fleet.start()
        fleet.job("web2", "work.do", str(fleet.root / "work"), kwarg={"case": "overtaken", "password": "hush"})
    docs = {case: ended(fleet, jid) for case, jid in jids.items()}
    assert attempts(ended(fleet, cut_off), "web1") == ["failed", "ok"]
    assert sorted(calls(fleet)) == ["web1", "web1", "web2", "web2"]
    due = docs.pop("due")
    assert (statuses(due), attempts(due, "web2")) == ({"web2": "ok", "web3": "offline"}, ["offline", "ok"])
    assert due["minions"]["web2"]["return"] == {"case": "due", "password": "hush"}
    assert "key has been deleted or replaced" in due["minions"]["web3"]["reason"]
    assert [doc["summary"] for doc in docs.values()] == [{"offline": 2}] * 3
    assert "newer job" in docs["overtaken"]["minions"]["web2"]["reason"]
    fleet.events.wait(f"reconcile/job/{jids['due']}/done", lambda data: data["summary"] == due["summary"])


@pytest.mark.once
def test_a_frozen_minion_is_sent_the_job_only_once_it_wakes(fleet):
    fleet.minions["web1"].freeze()
    ran = fleet.salt_run(*work(fleet, "catch_up=1h", tgt="web1"))
    assert (ran.code, [each["sent"] for each in ran.json["minions"]["web1"]["attempts"]]) == (3, [False]), ran
    fleet.minions["web1"].thaw()
    assert (attempts(ended(fleet, ran.json["jid"]), "web1"), calls(fleet)) == (["offline", "ok"], ["web1"])


@pytest.mark.once
def test_a_minion_that_goes_down_on_the_job_is_not_caught_up(fleet):
    fleet.write("work/web1.hold", "")
    running = fleet.begin("salt-run", "--out=json", *work(fleet, "catch_up=1h", tgt="web1"))
    wait_until(lambda: calls(fleet), "the work to begin")
    fleet.minions["web1"].kill()
    assert "may have run the job" in ended(fleet, running.finish().json["jid"])["minions"]["web1"]["reason"]


@pytest.mark.once
def test_a_detached_rollout_outlives_the_engine_and_can_be_cancelled(fleet):
    first, second = (fleet.write(f"work/{minion}.hold", "") for minion in ("web1", "web2"))
    words = work(fleet, "waves=1,2,3", "detach=True", "jid=20270101120000000001")
    ran = fleet.salt_run(*words)
    assert (ran.code, ran.json["jid"], ran.json["user"]) == (5, "20270101120000000001", USER), ran
    assert "started already" in fleet.salt_run(*words).json["notes"][-1]
    os.kill(fleet.master.engine_pid(), signal.SIGKILL)
    first.unlink()
    wait_until(lambda: "web2" in calls(fleet), "the second wave")
    cancelled = fleet.salt_run("reconcile.cancel", ran.json["jid"])
    assert (cancelled.code, cancelled.json["never_sent"], cancelled.json["still_working"]) == (0, ["web3"], ["web2"])
    second.unlink()
    doc = ended(fleet, ran.json["jid"])
    assert (doc["retcode"], doc["rollout"]["state"], calls(fleet)) == (3, "cancelled", ["web1", "web2"])


@pytest.mark.once
def test_a_rollout_that_is_not_detached_ends_with_its_runner(fleet):
    hold = fleet.write("work/web1.hold", "")
    since = fleet.events.mark()
    running = fleet.begin("salt-run", *work(fleet, "waves=1"))
    jid = fleet.events.wait("salt/job/*/new", lambda data: data["fun"] == "work.do", since=since).data["jid"]
    running.signal(signal.SIGKILL)
    hold.unlink()
    doc = ended(fleet, jid)
    assert (doc["rollout"]["state"], doc["summary"], calls(fleet)) == ("halted", {"ok": 1, "busy": 2}, ["web1"])


def test_an_orchestration_has_a_rollout_as_a_step_and_resumes_it_on_the_minions_that_are_left(fleet):
    step = {"tgt": "web*", "fun": "work.do", "arg": [str(fleet.root / "work")], "waves": "1,2", "retry": "failed"}
    step |= {"attempts": 2, "retry_wait": 0}
    after = {"test.succeed_with_changes": [{"onchanges": ["deploy"]}, {"require": ["deploy"]}]}
    fleet.write_sls("roll", {"deploy": {"reconcile.rollout": [{key: step[key]} for key in step]}, "after": after})
    dry = fleet.salt_run("state.orchestrate", "roll", "test=True")
    assert ("sent to web1; then web2; then web3." in dry.stdout, calls(fleet)) == (True, []), dry

    fleet.write("work/web2.codes", "1 1")
    jid = new_jid()
    assert fleet.salt_run("state.orchestrate", "roll", f"--jid={jid}").code == 1
    (cause,) = fleet.lookup(jid)["root_cause"]
    assert (cause["step"], cause["minions"], calls(fleet)) == ("deploy", ["web2", "web3"], ["web1", "web2", "web2"])
    resumed = fleet.salt_run("reconcile.resume", jid)
    assert (resumed.code, calls(fleet)[3:]) == (0, ["web2", "web3"]), resumed
    assert [(each["ran"], len(each["minions"])) for each in resumed.json["steps"]] == [(True, 3), (True, 0)]


@pytest.mark.once
def test_a_resume_runs_the_check_that_a_halted_rollout_never_sent(fleet):
    folder = str(fleet.root / "work")
    step = {"tgt": "web*", "fun": "work.do", "arg": [folder], "check": "work.healthy", "check_arg": folder}
    fleet.write_sls("checked", {"deploy": {"reconcile.rollout": [{key: step[key]} for key in step]}})
    fleet.write("work/web3.codes", "1")
    fleet.write("work/web2.sick", "")
    jid = new_jid()
    assert fleet.salt_run("state.orchestrate", "checked", f"--jid={jid}").code == 1
    for minion in MINIONS:
        fleet.wait_return(fleet.lookup(jid)["steps"][0]["jids"][0], minion)
    resumed = fleet.salt_run("reconcile.resume", jid)
    assert (resumed.code, statuses(resumed.json["steps"][0])["web2"]) == (1, "failed"), resumed
    assert "web2" not in calls(fleet)[3:]
    (fleet.root / "work/web2.sick").unlink()
    assert (fleet.salt_run("reconcile.resume", resumed.json["jid"]).code, calls(fleet)[3:]) == (0, ["web3"])


@pytest.mark.parametrize("parallel", [False, True])
def test_the_attempts_of_a_states_own_retry_show(fleet, parallel):
    count = fleet.root / "work/calls"
    third = f"echo web1 >> {count}; test $(wc -l < {count}) = 3"
    options = [{"name": third}, {"retry": {"attempts": 5, "interval": 0}}, *[{"parallel": True}] * parallel]
    jid = fleet.job("web1", "state.apply", fleet.write_sls("flaky", {"fetch": {"cmd.run": options}})).jid
    assert fleet.lookup(jid, "returns=none")["minions"]["web1"]["retried"] == {"fetch": len(calls(fleet))}
    assert "web1: the state fetch took 3 attempts" in fleet.run("salt-run", "reconcile.lookup_jid", jid).stdout


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["web*", "test.ping", "waves=50%,10%"], 64, "10% comes after 50%"),
        (["web*", "test.ping", "check=work.helthy"], 64, "Did you mean work.healthy?"),
        (["web*", "test.ping", "missing=some"], 64, "missing"),
        (["nobody*", "test.ping", "waves=1"], 2, "No minion matched"),
    ],
)
def test_bad_input_sends_nothing(fleet, words, code, said):
    since = fleet.events.mark()
    ran = fleet.salt_run("reconcile.rollout", *words)
    assert (ran.code, said in ran.json.get("error", "")) == (code, True), ran
    assert not fleet.events.matching("salt/job/*/new", lambda data: data["fun"] == "test.ping", since=since)
