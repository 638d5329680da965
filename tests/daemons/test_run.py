"""`run`, `rerun`, `lookup_jid wait=` and `list_jobs`, from a shell."""

import json
import os
import pty
import signal
import subprocess

import pytest

from lab import wait_until
from tests.daemons.records import statuses
from tests.daemons.work import WORK, calls, with_fresh_work

# However slow the machine is, a minion that is up answers a probe within this many seconds.
PATIENT = 120


@pytest.fixture(scope="module")
def session(make_module_lab):
    made = make_module_lab(
        minions={"web1": {"grains": {"role": "front"}}, "web2": {}},
        master={"timeout": 2, "gather_job_timeout": 8, "nodegroups": {"first": "L@web1"}},
        start=False,
    )
    made.write_module("work", WORK)
    made.set_pillar({"tier": "gold"}, "web1")
    return made


@pytest.fixture
def fleet(session):
    yield from with_fresh_work(session)


def work_lab(make_lab, minions, probe_seconds):
    made = make_lab(minions=minions, master={"timeout": 2, "gather_job_timeout": probe_seconds}, start=False)
    made.write_module("work", WORK)
    made.write("work/calls", "")
    return made.start()


def work(fleet, *args, tgt="web*"):
    return ("--out=json", "reconcile.run", tgt, "work.do", fleet.root / "work", *args)


@pytest.mark.once
def test_run_passes_arguments_and_prints_nothing_but_the_document(fleet):
    words = ("arg=[2, x]", "a=1", "b={c: [d]}", "kwarg={timeout: 9}", "timeout=100")
    ran = fleet.salt_run("reconcile.run", "web*", "test.arg_clean", "one", *words)
    doc = json.loads(ran.stdout)
    assert (ran.code, doc["status"], doc["summary"], doc["settled"]) == (0, "ok", {"ok": 2}, True)
    assert "\r" not in ran.stderr
    assert doc["minions"]["web2"]["return"] == {
        "args": ["one", 2, "x"],
        "kwargs": {"a": 1, "b": {"c": ["d"]}, "timeout": 9},
    }
    assert fleet.lookup(doc["jid"]) == doc


@pytest.mark.once
@pytest.mark.parametrize(
    ("kind", "tgt"),
    [
        ("list", "web1"),
        ("compound", "web* and G@role:front"),
        ("nodegroup", "first"),
        pytest.param("pcre", "w.b1", marks=pytest.mark.once),
        pytest.param("grain", "role:front", marks=pytest.mark.once),
        pytest.param("grain_pcre", "role:fr.*", marks=pytest.mark.once),
        pytest.param("pillar", "tier:gold", marks=pytest.mark.once),
        pytest.param("pillar_pcre", "tier:go.*", marks=pytest.mark.once),
        pytest.param("ipcidr", "127.0.0.0/8", marks=pytest.mark.once),
    ],
)
def test_each_target_type(fleet, kind, tgt):
    doc = fleet.salt_run("reconcile.run", tgt, "test.ping", f"tgt_type={kind}").json
    assert statuses(doc) == {"web1": "ok", **({"web2": "ok"} if kind == "ipcidr" else {})}


@pytest.mark.once
@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["nobody", "test.ping"], 2, "No minion matched"),
        (["nobody", "test.ping", "batch=1"], 2, "No minion matched"),
        (["nobody,else", "test.ping", "tgt_type=list"], 2, "No minion matched"),
        (["nogroup", "test.ping", "tgt_type=nodegroup"], 2, "nogroup"),
        pytest.param(["*", "test.ping", "tgt_type=grian"], 64, "Did you mean 'grain'?", marks=pytest.mark.once),
        pytest.param(["*", "test.ping", "batch=0"], 64, "batch: '0' is not valid", marks=pytest.mark.once),
        (["*", "state.apply", "batch_size=1"], 64, "Did you mean batch=?"),
        pytest.param(["*", "7"], 64, "not the name of a function", marks=pytest.mark.once),
    ],
)
def test_bad_input_sends_nothing(fleet, words, code, said):
    since = fleet.events.mark()
    ran = fleet.salt_run("reconcile.run", *words)
    assert (ran.code, said in ran.json.get("error", "")) == (code, True), ran
    assert not fleet.events.matching("salt/job/*/new", lambda data: data["minions"], since=since)


@pytest.mark.once
def test_a_wait_that_runs_out_exits_5_and_a_longer_one_sees_the_end(fleet):
    hold = fleet.write("work/web2.hold", "")
    ran = fleet.salt_run(*work(fleet, "timeout=1", tgt="web2"))
    assert (ran.code, ran.json["status"], ran.json["outstanding"]) == (5, "running", ["web2"])
    assert "ran out with web2 outstanding" in ran.json["notes"][0]
    jid = ran.json["jid"]
    assert [job["jid"] for job in fleet.salt_run("reconcile.list_jobs", "status=running").json["jobs"]] == [jid]
    assert fleet.salt_run("reconcile.rerun", jid).code == 2
    assert fleet.salt_run("reconcile.rerun", jid, "only=running").code == 64

    waiting = fleet.begin("salt-run", "--out=json", "reconcile.lookup_jid", jid, "wait=100")
    hold.unlink()
    assert (waiting.finish().code, waiting.finish().json["status"], calls(fleet)) == (0, "ok", ["web2"])


@pytest.mark.once
def test_on_a_terminal_there_is_a_progress_line_and_ctrl_c_says_how_to_go_on(fleet):
    fleet.write("work/web2.hold", "")
    ours, theirs = pty.openpty()
    command = [fleet.venv / "bin/salt-run", *work(fleet, "timeout=100")]
    with (
        subprocess.Popen(command, env=fleet.env, stdout=subprocess.PIPE, stderr=theirs) as process,
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        while b"1 ok, 1 running" not in shown:
            shown += screen.read(4096)
        process.send_signal(signal.SIGINT)
        doc = json.loads(process.stdout.read())
        while b"wait=600" not in shown:
            shown += screen.read(4096)
    assert (process.returncode, doc["outstanding"]) == (5, ["web2"])
    assert f"\r\x1b[K{doc['jid']}" in shown.decode()
    assert f"salt-run reconcile.lookup_jid {doc['jid']}" in shown.decode()


def test_batches_take_turns_under_one_jid_and_name_the_dead(fleet):
    fleet.master.accept("dead")
    hold = fleet.write("work/web1.hold", "")
    since = fleet.events.mark()
    running = fleet.begin("salt-run", *work(fleet, "batch=50%", "tgt_type=list", tgt="web1,web2,dead,stranger"))
    jid = fleet.events.wait("salt/job/*/new", lambda data: data["fun"] == "work.do", since=since).data["jid"]
    assert fleet.lookup(jid)["minions"]["web2"]["reason"] == "Awaits its batch."
    hold.unlink()
    ran = running.finish()
    (fleet.master.pki_dir / "minions/dead").unlink()
    assert (ran.code, ran.json["jid"], calls(fleet)) == (3, jid, ["web1", "web2"])
    assert statuses(ran.json) == {"web1": "ok", "web2": "ok", "dead": "offline", "stranger": "offline"}
    assert statuses(fleet.events.wait(f"reconcile/job/{jid}/done").data) == statuses(ran.json)


@pytest.mark.once
def test_batch_failhard_stops_and_rerun_finishes_the_job(fleet):
    fleet.write("work/web1.codes", "1")
    ran = fleet.salt_run(*work(fleet, "batch=1", "batch_failhard=True", "password=hush"))
    assert (ran.code, statuses(ran.json), calls(fleet)) == (1, {"web1": "failed", "web2": "busy"}, ["web1"])
    again = fleet.salt_run("reconcile.rerun", ran.json["jid"])
    assert (again.code, again.json["summary"]) == (0, {"ok": 2})
    assert again.json["minions"]["web2"]["return"] == {"password": "hush"}
    assert (fleet.salt_run("reconcile.rerun", ran.json["jid"]).code, calls(fleet)) == (2, ["web1", "web1", "web2"])


@pytest.mark.once
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_an_interrupted_run_sends_no_further_batch(fleet, number):
    hold = fleet.write("work/web1.hold", "")
    running = fleet.begin("salt-run", *work(fleet, "batch=1"))
    wait_until(lambda: calls(fleet), "the first batch")
    running.signal(number)
    hold.unlink()
    doc = running.finish().json
    assert "never sent to web2" in doc["notes"][-1]
    settled = fleet.events.wait(f"reconcile/job/{doc['jid']}/done").data
    assert (statuses(settled), calls(fleet)) == ({"web1": "ok", "web2": "busy"}, ["web1"])


@pytest.mark.once
def test_rerun_takes_a_lost_minion_only_when_it_is_named(make_lab):
    fleet = work_lab(make_lab, ["web1", "web2"], PATIENT)
    fleet.write("work/web1.codes", "die")
    ran = fleet.salt_run(*work(fleet))
    assert (ran.code, statuses(ran.json)) == (3, {"web1": "lost", "web2": "ok"})
    assert fleet.salt_run("reconcile.rerun", ran.json["jid"]).code == 2
    assert statuses(fleet.salt_run("reconcile.rerun", ran.json["jid"], "only=lost").json) == {"web1": "ok"}
    assert sorted(calls(fleet)) == ["web1", "web1", "web2"]


@pytest.mark.once
def test_rerun_leaves_out_an_offline_minion_that_is_back_and_working(fleet):
    fleet.write("work/web1.hold", "")
    fleet.minions["web1"].freeze()
    ran = fleet.salt_run(*work(fleet, tgt="web1"))
    assert (ran.code, ran.json["status"]) == (3, "offline")
    fleet.minions["web1"].thaw()
    wait_until(lambda: calls(fleet), "the job to start")
    again = fleet.salt_run("reconcile.rerun", ran.json["jid"], "only=offline")
    assert (again.code, "still working" in again.json["error"], calls(fleet)) == (2, True, ["web1"])


@pytest.mark.once
def test_rerun_sends_to_an_offline_minion_that_was_sent_the_job_only_when_asked(make_lab):
    fleet = work_lab(make_lab, ["frozen", "down"], 2)
    fleet.minions["frozen"].freeze()
    fleet.minions["down"].stop()
    first = fleet.salt_run(*work(fleet, "password=hush", tgt="*")).json
    second = fleet.salt_run("reconcile.rerun", first["jid"])
    assert (second.code, second.json["summary"]) == (3, {"offline": 2})
    assert "may be frozen" in second.json["minions"]["frozen"]["reason"]

    fleet.minions["frozen"].thaw()
    fleet.minions["down"].start()
    fleet.minions["down"].wait_ready()
    fleet.wait_return(first["jid"], "frozen")
    fleet.master.configure(gather_job_timeout=PATIENT)  # The commands go by this, and the engine does not.
    third = fleet.salt_run("reconcile.rerun", second.json["jid"])
    assert (third.code, statuses(third.json), calls(fleet)) == (3, {"down": "offline"}, ["frozen"])
    assert "only=offline" in third.json["notes"][-1]
    asked = fleet.salt_run("reconcile.rerun", first["jid"], "only=offline").json["jid"]
    assert fleet.wait_return(asked, "down")["return"] == {"password": "hush"}
    assert (statuses(fleet.lookup(asked)), calls(fleet)) == ({"down": "ok"}, ["frozen", "down"])


@pytest.mark.once
def test_list_jobs_filters(fleet):
    rule = {"match": {"fun": "test.retcode"}, "when": {"status": "failed"}, "outcome": "drift", "reason": "Fine."}
    fleet.set_policies({"policies": {"listed": rule}})
    jobs = [
        fleet.job("web1", "test.version"),
        fleet.job("web2", "test.retcode"),
        fleet.job("web2", "cmd.run", "exit 1"),
    ]
    first, drift, red = (job.jid for job in jobs)
    started = [fleet.events.wait(f"reconcile/job/{job.jid}/done").data["started"] for job in jobs]
    for words, want in [
        ([], [red, drift, first]),
        (["limit=1"], [red]),
        (["fun=test.ver*"], [first]),
        (["minion=web2"], [red, drift]),
        (["status=ok,drift", "minion=web*"], [drift, first]),
        (["policy=listed"], [drift]),
        ([f"until={started[1]}"], [first]),
    ]:
        listed = fleet.salt_run("reconcile.list_jobs", f"since={started[0]}", *words)
        assert [job["jid"] for job in listed.json["jobs"]] == want, listed
