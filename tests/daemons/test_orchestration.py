"""Each step is corrected as it finishes, so that the steps after it act on the verdict."""

import contextlib
import inspect
import itertools
import json

import pytest
import salt.states.saltmod
import yaml

from lab import wait_until
from lab.api import SaltApi, api_config
from saltext.reconcile.patches.batches import MASTER_SENDS_TOO
from tests.daemons.records import kept_bodies
from tests.daemons.work import queue_keeps_the_jid

WEB = ["web1", "web2"]
# `gone` has an accepted key and no daemon.
STORIES = {
    "state": ("salt.state", {"tgt": "web[12]", "sls": "fails_on_web2"}, "web2", "failed", "broken"),
    # After an exception, a minion on Salt 3006.0 may send its return 10 seconds late, when a batch has stopped waiting.
    "raises": (
        "salt.function",
        {"tgt": "web1", "name": "test.exception", "timeout": 30},
        *("web1", "crashed", "Test Exception"),
    ),
    "refuses": (
        "salt.function",
        {"tgt": "web1", "name": "file.touch", "arg": ["/nosuch/dir/f"]},
        *("web1", "failed", "No such file"),
    ),
    "offline": (
        "salt.function",
        {"tgt": "web1 or gone", "tgt_type": "compound", "name": "test.ping"},
        "gone",
        "offline",
        "",
    ),
    "retries": (
        "salt.function",
        {"tgt": "web1", "name": "file.file_exists", "arg": ["/nosuch"], "retry": {"attempts": 2, "interval": 0}},
        *("web1", "failed", "returned False"),
    ),
}
EXIT_3 = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "changed", "reason": "Three is fine."}
RUNS_PARALLEL_RUNNERS = "copy_context" in inspect.getsource(salt.states.saltmod)
_names = (f"orch{number}" for number in itertools.count())


def step(function, **options):
    return {function: [{key: value} for key, value in options.items()]}


def command(line, tgt="web1", **options):
    return step("salt.function", name="cmd.run", tgt=tgt, arg=[line], **options)


def after(name, requisite="require"):
    return step("test.succeed_with_changes", **{requisite: [name]})


class Run:
    """An orchestration that has been run with salt-run."""

    def __init__(self, lab, steps, *args, **how):
        self.lab, since = lab, lab.events.mark()
        self.name = lab.write_sls(next(_names), steps)
        self.finished = lab.salt_run("state.orchestrate", self.name, *args, **how)
        self.code = self.finished.code
        self.event = lab.events.wait("salt/run/*/ret", lambda data: self.name in data["fun_args"], since=since).data
        (self.states,) = self.event["return"]["data"].values()
        self.jobs = [event.data for event in lab.events.matching("salt/job/*/new", since=since)]

    def __getitem__(self, name):
        return next(state for state in self.states.values() if state["__id__"] == name)

    def ran(self, name):
        return bool(self[name]["changes"])

    def document(self):
        doc = self.lab.lookup(self.event["jid"])
        return doc, {each["id"]: each for each in doc["steps"]}


def write_files(lab):
    lab.write_sls("good", "fine: test.succeed_without_changes")
    lab.write_sls("bad", "broken: test.fail_without_changes")
    lab.write_sls("three", "three: {cmd.run: [name: exit 3]}")
    lab.write_sls("fails_on_web2", "broken: test.{{ 'fail' if grains.id == 'web2' else 'succeed' }}_without_changes")
    lab.write_runner(
        "custom",
        """
        def soft(): return {"result": False, "comment": "no luck"}
        def no(): return False
        def fine(): return {"done": 1}
        def flagged():
            __context__["retcode"] = 1
            return {"data": {"rows": 3}}
        def rollout():
            import salt.client
            client = salt.client.get_local_client(__opts__["conf_file"])
            returns = client.cmd_batch("web[12]", "test.ping", batch="1", failhard=True)
            return sorted(name for each in returns for name in each)
        """,
    )


@pytest.fixture(scope="module")
def module_fleet(make_module_lab):
    lab = make_module_lab(
        minions=[*WEB, "web3", "web4"], master={**api_config(), "nodegroups": {"typo": "L@web1,typo"}}, start=False
    )
    write_files(lab)
    react = lab.write_sls("react", "go: {runner.state.orchestrate: [args: [mods: '{{ data.sls }}']]}")
    lab.master.configure(reactor=[{"custom/go": [str(lab.root / f"salt/{react}.sls")]}])
    lab.master.accept("gone")
    return lab.start()


@pytest.fixture
def fleet(module_fleet):
    module_fleet.clear_pillars()
    return module_fleet


@pytest.mark.parametrize("batch", [{}, {"batch": 1}], ids=["at-once", "batched"])
def test_each_story_is_red_names_host_and_cause_and_stops_what_requires_it(fleet, batch):
    steps = {}
    for name, (function, options, *_) in STORIES.items():
        steps |= {name: step(function, **options, **batch), f"after-{name}": after(name)}
    run = Run(fleet, steps)
    doc, by_id = run.document()

    assert (run.code, run.event["success"], run.event["retcode"], run.event["return"]["retcode"]) == (1, False, 1, 1)
    assert [each["id"] for each in doc["steps"]] == list(steps)
    assert [cause["step"] for cause in doc["root_cause"]] == list(STORIES)
    for name, (*_, host, status, cause) in STORIES.items():
        assert run[name]["result"] is False
        assert not run.ran(f"after-{name}")
        assert by_id[f"after-{name}"]["skipped"]
        assert by_id[name]["status"] == by_id[name]["minions"][host]["status"] == status
        for text in (by_id[name]["reason"], run[name]["comment"]):
            assert f"{host}: " in text
            assert cause in text
    assert by_id["state"]["minions"]["web1"]["status"] == "ok"
    assert len(by_id["retries"]["jids"]) == by_id["retries"]["attempts"] == 2
    assert (doc["status"], doc["retcode"]) == ("crashed", 1)
    assert "__reconcile_step__" not in run.finished.stdout


@pytest.mark.once
def test_stock_salt_is_green_for_batched_failures_soft_runners_and_an_offline_host(stock):
    write_files(stock)
    stock.minions["web2"].stop()
    steps = {
        "batched": command("exit 3", batch=1),
        "offline": step("salt.function", name="test.ping", tgt="*"),
        "runner": step("salt.runner", name="custom.soft"),
        "wheel": step("salt.wheel", name="key.finger"),
        "deploy": after("batched"),
    }
    run = Run(stock, steps)
    assert run.code == 0
    assert run.ran("deploy")


def test_runner_wheel_and_nested_steps(fleet):
    inner = fleet.write_sls("inner", {"deep": step("salt.state", tgt="web1", sls="bad"), "then": after("deep")})
    run = Run(
        fleet,
        {
            "soft": step("salt.runner", name="custom.soft"),
            "no": step("salt.runner", name="custom.no"),
            "fine": step("salt.runner", name="custom.fine"),
            "rollout": step("salt.runner", name="custom.rollout"),
            "wheel": step("salt.wheel", name="key.finger"),
            "keys": step("salt.wheel", name="key.list_all"),
            "nested": step("salt.runner", name="state.orchestrate", mods=inner),
        },
    )
    doc, by_id = run.document()
    assert {name for name in by_id if run[name]["result"]} == {"fine", "rollout", "keys"}
    assert run["rollout"]["changes"]["return"] == WEB
    assert "no luck" in by_id["soft"]["reason"]
    assert [(each["id"], each["skipped"]) for each in by_id["nested"]["steps"]] == [("deep", False), ("then", True)]
    assert (doc["root_cause"][-1]["path"], doc["root_cause"][-1]["minions"]) == (["nested", "deep"], ["web1"])


@pytest.mark.once
def test_the_other_runners_that_run_states_or_set_a_retcode(fleet):
    high = json.dumps({"a": {"salt": ["function", *command("exit 4", batch=1)["salt.function"]]}})
    assert fleet.salt_run("state.orchestrate_high", high).code == 1
    event = fleet.events.wait("salt/run/*/ret", lambda data: data["fun"] == "runner.state.orchestrate_high").data
    ((state,),) = (states.values() for states in event["return"].values())
    assert (event["success"], state["result"], "__reconcile_step__" in state) == (False, False, False)
    codes = [
        fleet.salt_run("state.orchestrate_single", f"test.{how}_without_changes", "x").code
        for how in ("fail", "succeed")
    ]
    assert codes == [1, 0]
    assert fleet.salt_run("custom.flagged").code == 1


@pytest.mark.once
def test_secrets_in_steps_stay_out_of_the_ledger_and_of_reasons(fleet):
    fleet.write_tool("leaks", "echo hidden-output; exit 1")
    run = Run(fleet, {"key": step("salt.wheel", name="key.gen", id_="new"), "quiet": command("leaks", no_log=True)})
    assert "PRIVATE KEY" in run.finished.stdout
    assert "hidden-output" not in run.finished.stdout + str(run.document()[0])
    files = [path for path in fleet.master.state_folder.rglob("*") if path.is_file()]
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in files if path.exists())
    for jid in (run.event["jid"], *run.document()[1]["key"]["jids"]):
        assert "PRIVATE KEY" not in kept_bodies(fleet, jid)


@pytest.mark.once
@pytest.mark.skipif(RUNS_PARALLEL_RUNNERS, reason="This Salt can run it.")
def test_parallel_runners_stays_red_since_salt_cannot_run_it(fleet):
    run = Run(fleet, {"both": step("salt.parallel_runners", runners={"one": [{"name": "custom.fine"}]})})
    (cause,) = run.document()[0]["root_cause"]
    assert (run.code, cause["status"]) == (1, "crashed")
    assert "TypeError" in cause["reason"]


@pytest.mark.skipif(not RUNS_PARALLEL_RUNNERS, reason="In this Salt it raises TypeError.")
def test_parallel_runners_fails_if_one_of_them_does(fleet, stock):
    def both(lab, other):
        lab.write_runner("side", "def fine(): return 1\ndef soft(): return {'result': False, 'comment': 'no luck'}")
        lab.write_sls("side_fails", "broken: test.fail_without_changes")
        runners = {"one": [{"name": "side.fine"}], "two": [{key: value} for key, value in other.items()]}
        sls = lab.write_sls("side_by_side", {"both": step("salt.parallel_runners", runners=runners)})
        return lab.salt_run("state.orchestrate", sls)

    nested = {"name": "state.orchestrate", "kwarg": {"mods": "side_fails"}}
    soft = both(fleet, {"name": "side.soft"})
    assert (soft.code, "no luck" in soft.stdout, "builtin:relay" in soft.stdout) == (1, True, True)
    assert [both(fleet, nested).code, both(fleet, {"name": "side.fine"}).code] == [1, 0]
    assert [both(stock, other).code for other in ({"name": "side.soft"}, nested)] == [0, 0]


@pytest.mark.once
def test_what_the_author_allowed_is_respected(fleet):
    both = {"tgt": "web1 or gone", "tgt_type": "compound"}
    run = Run(
        fleet,
        {
            "named": command("exit 3", fail_minions=["web1"]),
            "counted": step("salt.state", tgt="web[12]", sls="fails_on_web2", allow_fail=1),
            "optional": step("salt.function", name="test.ping", expect_minions=False, **both),
            "others": command("exit 3", "web[12]", fail_minions=["web1"]),
            "tested": command("echo x", fail_function="file.file_exists"),
            "no-key": step("salt.function", name="test.ping", tgt=["web1", "typo"], tgt_type="list"),
            "no-key-batched": step("salt.function", name="test.ping", tgt="typo", tgt_type="nodegroup", batch=1),
            "nobody": step("salt.function", name="test.ping", tgt="nobody"),
        },
    )
    doc, by_id = run.document()
    assert {name: each["status"] for name, each in by_id.items()} == {
        **dict.fromkeys(["named", "counted", "optional"], "warning"),
        **dict.fromkeys(["others", "tested", "nobody"], "failed"),
        **dict.fromkeys(["no-key", "no-key-batched"], "offline"),
    }
    assert all(run[name]["result"] == (each["status"] == "warning") for name, each in by_id.items())
    allowed = [(name, m) for name, each in by_id.items() for m, entry in each["minions"].items() if "allowed" in entry]
    assert allowed == [("named", "web1"), ("counted", "web2"), ("optional", "gone"), ("others", "web1")]
    assert (doc["root_cause"][0]["step"], doc["root_cause"][0]["minions"]) == ("others", ["web2"])

    on_web2 = {"match": {"id": "others", "minion": "web2"}, "when": {"retcode": 3}, "outcome": "ok", "reason": "Fine."}
    file = fleet.write("others.sls", {"reconcile": {"policies": {"web2": on_web2}}})
    replayed = fleet.salt_run("reconcile.replay", f"file={file}", f"since={doc['started']}").json
    assert [(each["what"], each["becomes"]) for each in replayed["red_to_green"]] == [
        ("others (salt.function)", "warning")
    ]


@pytest.mark.once
def test_a_minion_within_a_budget_is_no_cause_of_a_step_that_another_fails(fleet):
    fleet.set_policies({"budgets": {"pool": {"match": {"minion": "web[23]"}, "failed": 1, "reason": "Spare."}}})
    fleet.write_sls("fails_on_two", "broken: test.{{ 'succeed' if grains.id == 'web3' else 'fail' }}_without_changes")
    run = Run(fleet, {"rollout": step("salt.state", tgt="web[123]", sls="fails_on_two")})
    doc, by_id = run.document()
    assert [minion for minion, entry in by_id["rollout"]["minions"].items() if "within_budget" in entry] == ["web2"]
    assert doc["root_cause"][0]["minions"] == ["web1"]
    text = fleet.run("salt-run", "reconcile.lookup_jid", run.event["jid"]).stdout
    assert "Root cause\n  failed on web1 in" in text
    assert "Allowed to fail\n  failed on web2 in" in text


@pytest.mark.once
def test_requisites_retry_and_parallel_act_on_a_forgiven_step(fleet):
    policies = {
        "three": EXIT_3,
        "data": {
            "match": {"id": "look"},
            "when": {"query": "@ == `false`"},
            "outcome": "ok",
            "reason": "False is data.",
        },
        "flaky": {"match": {"id": "idle"}, "when": {"status": "failed"}, "outcome": "warning", "reason": "Known."},
        "seven": {"match": {"id": "tested"}, "when": {"retcode": 7}, "outcome": "ok", "reason": "Fine here."},
        "strict": {"match": {"id": "noisy"}, "when": {"output": "WARN"}, "outcome": "failed"},
    }
    fleet.set_policies({"policies": policies})
    run = Run(
        fleet,
        {
            "function": command("exit 3", retry={"attempts": 3, "interval": 0}),
            "state": step("salt.state", tgt="web1", sls="three", queue=True),
            "subset": command("exit 3", "web[12]", subset=1),
            "look": step("salt.function", name="file.file_exists", tgt="web1", arg=["/nosuch"]),
            "idle": step("salt.state", tgt="web1", sls="bad"),
            "local": step("cmd.run", name="exit 3"),
            "slot": step("salt.function", name="__slot__:salt:test.echo(cmd.run)", tgt="web1", arg=["exit 3"], batch=1),
            "tested": command("echo hi; exit 7", fail_function="test.echo"),
            "noisy": command("echo WARN"),
            "side": command("exit 3", batch=1, parallel=True),
            "side-fails": command("exit 4", batch=1, parallel=True),
            **{f"after-{name}": after(name) for name in ("function", "look", "local", "side", "side-fails", "noisy")},
            "handler": after("state", "onchanges"),
            "idle-handler": after("idle", "onchanges"),
            "alarm": after("function", "onfail"),
            "noisy-alarm": after("noisy", "onfail"),
        },
    )
    doc, by_id = run.document()
    dependents = {name for name in by_id if by_id[name]["state"].startswith("test.") and run.ran(name)}
    assert dependents == {"after-function", "after-look", "after-local", "after-side", "handler", "noisy-alarm"}
    assert [cause["step"] for cause in doc["root_cause"]] == ["noisy", "side-fails"]
    assert (by_id["function"]["attempts"], by_id["function"]["policy"]) == (1, "three")
    assert (len(by_id["subset"]["minions"]), len(by_id["subset"]["jids"])) == (1, 1)
    assert (by_id["look"]["policy"], by_id["idle"]["status"], by_id["local"]["status"]) == (
        "data",
        "warning",
        "changed",
    )
    child = fleet.lookup(by_id["side"]["jids"][0])["minions"]["web1"]
    assert (child["raw_retcode"], child["retcode"]) == (3, 0)

    (raw,) = fleet.lookup(run.event["jid"], "raw=True")["minions"].values()
    (states,) = raw["return"]["data"].values()
    first = {state["__id__"]: state for state in states.values()}
    assert (first["look"]["result"], first["noisy"]["result"]) == (False, True)
    assert "web1" in first["idle"]["changes"]["ret"]


def test_a_batched_step_with_failhard_sends_nothing_after_a_failed_command(fleet):
    run = Run(fleet, {"real": command("exit 4", tgt="web[12]", batch=1, failhard=True)})
    assert len({minion for job in run.jobs if job["fun"] == "cmd.run" for minion in job["minions"]}) == 1
    assert run.code == 1


@pytest.mark.skipif(MASTER_SENDS_TOO, reason="In this Salt, failhard goes by the job's retcodes alone.")
def test_a_batched_step_with_failhard_stops_only_at_a_real_failure(fleet):
    for_step = {"match": {"id": "for-step"}, "when": {"retcode": 5}, "outcome": "ok", "reason": "Fine here."}
    fleet.set_policies({"policies": {"three": EXIT_3, "five": for_step}})
    options = {"tgt": "web[12]", "batch": 1, "failhard": True}
    steps = {
        "forgiven": command("exit 3", **options),
        "for-step": command("exit 5", **options),
        "real": step("salt.function", name="file.file_exists", arg=["/nosuch"], **options),
        "never": step("test.succeed_with_changes"),
    }
    run = Run(fleet, steps)
    _, by_id = run.document()
    statuses = {name: sorted(entry["status"] for entry in each["minions"].values()) for name, each in by_id.items()}
    assert statuses == {"forgiven": ["changed"] * 2, "for-step": ["ok"] * 2, "real": ["busy", "failed"]}
    assert len({minion for job in run.jobs if job["fun"] == "file.file_exists" for minion in job["minions"]}) == 1
    assert run.code == 1


@pytest.mark.once
@pytest.mark.parametrize(("fallback", "code"), [("web1", 0), ("web2", 1)], ids=["same-minion", "other-minion"])
def test_a_step_is_rescued_only_on_the_minions_that_it_failed_on(fleet, fallback, code):
    policy = {"match": {"id": "primary"}, "when": {"rescued_by": "fallback"}, "outcome": "warning", "reason": "Served."}
    fleet.set_policies({"policies": {"rescue": policy}})
    steps = {
        "primary": step("salt.state", tgt="web1", sls="bad"),
        "fallback": step("salt.state", tgt=fallback, sls="good", onfail=["primary"]),
    }
    run = Run(fleet, steps)
    doc, by_id = run.document()
    assert (run.code, doc["retcode"], run.event["success"], run["primary"]["result"]) == (
        code,
        code,
        not code,
        not code,
    )
    assert by_id["primary"]["status"] == doc["status"] == ("failed" if code else "warning")
    assert not doc["changed"]
    explained = fleet.run("salt-run", "reconcile.explain", run.event["jid"]).stdout
    assert ("It needs 'fallback'" in explained, "rescued this one" in explained) == (bool(code), not code)


@pytest.mark.once
def test_a_dry_run_rescues_nothing_and_passes_no_gate(fleet):
    rescue = {"when": {"rescued_by": "fallback"}, "outcome": "warning", "reason": "Served."}
    fleet.set_policies({"policies": {"rescue": {"match": {"id": "primary"}, **rescue}}})
    fallback = step("salt.function", name="state.test", arg=["good"], tgt="web1", onfail=["primary"])
    assert Run(fleet, {"primary": step("salt.state", tgt="web1", sls="bad"), "fallback": fallback}).code == 1

    previewed = Run(fleet, {"look": step("salt.state", tgt="web1", sls="three", test=True), "do": command("true")})
    mocked = fleet.job("web1", "state.apply", "bad", kwarg={"mock": True})
    fleet.write_sls("flip", "flip: test.succeed_without_changes")
    fleet.job("web1", "state.apply", "flip")
    fleet.write_sls("flip", "flip: test.fail_without_changes")
    fleet.job("web1", "state.apply", kwarg={"mods": "flip"})
    pinged = {"fun": fleet.job("web1", "test.true").only["fun"], "tgt_type": "list"}
    gates = {
        "previewed": {"jid": previewed.event["jid"]},
        "mocked": {"jid": mocked.jid},
        "by-keyword": {"tgt": "web1", "fun": "state.apply", "args": ["flip"]},
        "keyed": {"tgt": ["web1"], **pinged},
        "keyless": {"tgt": ["web1", "typo"], **pinged},
    }
    run = Run(fleet, {name: step("reconcile.gate", **options) for name, options in gates.items()})
    assert {name for name in gates if run[name]["result"]} == {"previewed", "keyed"}


@contextlib.contextmanager
def queued_step(lab):
    """A running orchestration, whose step is queued behind another state run until the block ends."""
    gate = lab.root / "open"
    lab.write_sls(
        "holds", {"holds": step("cmd.run", name=f"touch {gate}.held; until [ -e {gate} ]; do sleep 0.2; done")}
    )
    lab.write_sls("queued", {"queued": step("salt.state", tgt="web1", sls="good", queue=True, timeout=3)})
    holding = lab.publish("web1", "state.apply", "holds")
    try:
        wait_until(gate.with_suffix(".held").exists, "the first run")
        yield lab.begin("salt-run", "state.orchestrate", "queued")
    finally:
        gate.touch()
        lab.wait_return(holding.jid, "web1")


@queue_keeps_the_jid
def test_a_step_waits_for_a_queued_state_run(fleet):
    since = fleet.events.mark()

    def probes():
        return sum(each.data["fun"] == "saltutil.find_job" for each in fleet.events.matching("*/ret/web1", since=since))

    with queued_step(fleet) as running:
        wait_until(lambda: probes() >= 2, "a second probe")
    assert running.finish().code == 0


@pytest.mark.once
def test_stock_salt_gives_up_on_a_queued_state_run(stock):
    write_files(stock)
    with queued_step(stock) as running:
        assert running.finish().code == 1
    stock.events.wait("salt/job/*/ret/web1", lambda data: data["fun"] == "state.sls" and "good" in data["fun_args"])


@pytest.mark.once
def test_an_orchestration_that_has_ended_is_settled_and_keeps_what_it_did_not_wait_for(fleet):
    gate = fleet.root / "side-ended"
    steps = {
        "side": command("exit 4", parallel=True),
        "stop": step("cmd.run", name=f"until [ -e {gate} ]; do sleep 0.2; done; exit 1", failhard=True),
    }
    since = fleet.events.mark()
    running = fleet.begin("salt-run", "state.orchestrate", fleet.write_sls("unawaited", steps))
    jid = fleet.events.wait("salt/run/*/new", lambda data: "unawaited" in data["fun_args"], since=since).data["jid"]
    try:
        wait_until(lambda: fleet.lookup(jid).get("steps"), "the parallel step")
    finally:
        gate.touch()
    running.finish()
    doc = fleet.lookup(jid)
    assert (doc["settled"], [cause["step"] for cause in doc["root_cause"]]) == (True, ["side", "stop"])


@pytest.mark.once
def test_run_in_batches_names_a_nodegroups_keyless_minion_and_replay_does_not_pass_it(fleet):
    asked = step("salt.runner", name="reconcile.run", arg=["typo", "test.ping"], tgt_type="nodegroup", batch=1)
    run = Run(fleet, {"asked": asked})
    assert run["asked"]["changes"]["return"]["summary"] == {"ok": 1, "offline": 1}
    assert fleet.salt_run("reconcile.replay", f"since={run.document()[0]['started']}").json["red_to_green"] == []


@pytest.mark.once
def test_the_correction_of_steps_can_be_turned_off(fleet):
    fleet.set_policies({"builtins": {"step-result": False}})
    run = Run(fleet, {"batched": command("exit 4", batch=1)})
    assert (run.code, run.document()[0]["status"]) == (0, "warning")


@pytest.mark.once
def test_no_policy_forgives_a_step_its_silent_minion(fleet):
    policy = {"match": {"id": "ping"}, "when": {"status": "failed"}, "outcome": "ok", "reason": "Too broad."}
    fleet.set_policies({"policies": {"broad": policy}})
    assert (
        Run(fleet, {"ping": step("salt.function", name="test.ping", tgt=["web1", "typo"], tgt_type="list")}).code == 1
    )


@pytest.mark.once
@pytest.mark.parametrize(("share", "status"), [("25%", "warning"), ("24%", "failed")])
def test_a_budget_decides_whether_the_rollout_goes_on(fleet, share, status):
    fleet.set_policies({"budgets": {"pool": {"match": {"minion": "web*"}, "failed": share, "reason": "Spare."}}})
    run = Run(fleet, {"rollout": step("salt.state", tgt="web*", sls="fails_on_web2"), "next": after("rollout")})
    doc, by_id = run.document()
    assert (by_id["rollout"]["status"], doc["status"]) == (status, status)
    assert (run.ran("next"), run.code == 0) == (status == "warning",) * 2
    assert "1 of 4 minions failed" in by_id["rollout"]["reason"]
    assert by_id["rollout"]["minions"]["web2"]["status"] == "failed"


@pytest.mark.once
@pytest.mark.needs("puppet")
@pytest.mark.slow
def test_puppet_exiting_2_lets_the_next_step_run_and_6_does_not(fleet, stock):
    def steps(lab):
        change = "file {'%s': content => 'x'}\n"
        manifests = {
            "two": lab.write("two.pp", change % (lab.root / "two")),
            "six": lab.write("six.pp", change % (lab.root / "six") + "exec {'/bin/false':}"),
        }
        runs = {name: command(f"puppet apply --detailed-exitcodes {path}") for name, path in manifests.items()}
        return {**runs, "after-two": after("two"), "after-six": after("six")}

    fleet.set_policies({"presets": ["puppet"]})
    run = Run(fleet, steps(fleet))
    assert (run.ran("after-two"), run.ran("after-six")) == (True, False)
    assert "exited 6" in run["six"]["comment"]
    assert not Run(stock, {key: value for key, value in steps(stock).items() if "two" in key}).ran("after-two")


@pytest.mark.once
def test_a_dry_run_and_an_orchestration_that_does_not_render(fleet):
    steps = {"state": step("salt.state", tgt="web1", sls="three"), "function": command("exit 4")}
    run = Run(fleet, steps, "test=True")
    assert (run.code, run["state"]["result"], run["function"]["result"]) == (0, None, None)
    assert run.document()[0]["status"] == "drift"

    broken = Run(fleet, "x{{ nope }}: test.nop")
    doc, _ = broken.document()
    assert (broken.code, broken.event["success"], doc["status"]) == (1, False, "failed")
    assert "'nope' is undefined" in broken.finished.stdout
    assert "'nope' is undefined" in doc["reason"]


def test_it_is_the_same_wherever_it_starts_and_runs_at_once_keep_their_own_jobs(fleet):
    fleet.set_policies({"policies": {"three": EXIT_3}})
    api, since = SaltApi(fleet), fleet.events.mark()

    def story(name):
        fine, fails = command("exit 3", timeout=120), command(f"echo {name}; exit 4", batch=1, timeout=120)
        steps = {"fine": fine, "fails": fails, "next": after("fails")}
        return fleet.write_sls(name, steps)

    direct = fleet.begin("salt-run", "state.orchestrate", story("direct"))
    fleet.fire("custom/go", {"sls": story("reactor")})
    fleet.salt_run("state.orchestrate", story("detached"), "--async")
    _, answer = api.post({"client": "runner", "fun": "state.orchestrate", "mods": story("api"), "full_return": True})
    assert (answer["data"]["success"], answer["data"]["retcode"], direct.finish().code) == (False, 1, 1)

    for name in ("direct", "reactor", "detached", "api"):
        event = fleet.events.wait("salt/run/*/ret", lambda data, n=name: n in str(data["fun_args"]), since=since).data
        steps = fleet.lookup(event["jid"])["steps"]
        assert (event["success"], event["retcode"]) == (False, 1)
        assert [(each["status"], each["skipped"]) for each in steps] == [("changed", 0), ("failed", 0), ("failed", 1)]
        assert [fleet.wait_return(jid, "web1", since=since)["return"] for jid in steps[1]["jids"]] == [name]
    cached = fleet.salt_run("jobs.lookup_jid", event["jid"]).json
    assert [(each["success"], each["retcode"]) for each in cached.values()] == [(False, 1)]


@pytest.mark.once
def test_the_masters_schedule_and_audit_mode(make_lab):
    lab = make_lab(start=False)
    steps = {"fails": command("exit 4", batch=1), "next": after("fails")}
    job = {"function": "state.orchestrate", "args": [lab.write_sls("nightly", steps)], "seconds": 2, "maxrunning": 1}
    lab.master.configure(schedule={"nightly": job}, loop_interval=1)
    lab.start()

    def reached_the_minion(data):
        return data["schedule"] == "nightly" and data["steps"][0]["minions"].get("web1", {}).get("status") == "failed"

    done = lab.events.wait("reconcile/job/*/done", reached_the_minion).data
    assert (done["effective_retcode"], done["steps"][1]["skipped"]) == (1, True)
    assert not any(event.data["success"] for event in lab.events.matching("__schedule_return"))

    lab.master.configure(schedule={}, engines=[{"reconcile": {"mode": "audit"}}])
    lab.restart_master()
    run = Run(lab, steps)
    doc, by_id = run.document()
    assert (run.code, run.event["success"], run.ran("next")) == (0, True, True)
    assert "reconcile" not in yaml.safe_dump(run.event).lower()
    assert (doc["retcode"], doc["audit"]["status"], by_id["fails"]["audit"]["status"]) == (0, "failed", "failed")


@pytest.mark.once
def test_a_fault_of_ours_leaves_the_step_as_salt_had_it(fleet):
    fleet.set_policies({"policies": {"three": EXIT_3}})
    stored = fleet.master.state_folder / "policies/sets" / fleet.refresh().json["revision"]
    content = stored.read_bytes()

    def blocked():
        """A folder in its place, since the engine would write a missing or damaged file anew."""
        stored.unlink()
        with contextlib.suppress(FileExistsError):
            stored.mkdir()
        return stored.is_dir()

    wait_until(blocked)
    try:
        run = Run(fleet, {"fails": command("exit 4"), "fine": command("true")})
    finally:
        stored.rmdir()
        stored.write_bytes(content)
    assert (run["fails"]["result"], run["fine"]["result"], run.code) == (False, True, 1)
    assert "judging the step" in run.finished.stderr
    assert any("judging the step" in problem for problem in fleet.salt_run("reconcile.status").json["problems"])


def test_the_gate(fleet):
    fleet.set_policies({"policies": {"three": {**EXIT_3, "outcome": "warning"}}})
    for name in ("release", "flaky"):
        fleet.write_sls(name, "{% include 'fails_on_web2.sls' %}")
    mixed = fleet.job("web[12]", "state.apply", "release").jid
    dry = fleet.job("web[12]", "state.apply", "release", kwarg={"test": True}).jid
    warned = fleet.job("web1", "state.apply", "three").jid
    fleet.job("web2", "state.apply", "flaky")
    fleet.write_sls("flaky", "mended: test.succeed_without_changes")
    fleet.job("web2", "state.apply", "flaky")
    flag = fleet.root / "go-on"
    slow = fleet.publish("web3", "cmd.run", f"until [ -e {flag} ]; do sleep 0.1; done").jid
    wait_until(lambda: fleet.job("web3", "saltutil.find_job", slow).only["return"], "the slow job")
    latest = {"fun": "state.apply", "args": ["release"]}
    gates = {
        "job-failed": (False, {"jid": mixed}),
        "job-in-budget": (True, {"jid": mixed, "failed": "50%"}),
        "job-warned": (True, {"jid": warned}),
        "job-fail-on": (False, {"jid": warned, "fail_on": "warning"}),
        "job-dry": (False, {"jid": dry, "failed": 1}),
        "job-unknown": (False, {"jid": "20200101000000000000"}),
        "one": (True, {"tgt": "web1", **latest}),
        "both": (False, {"tgt": "web[12]", **latest}),
        "never-ran": (False, {"tgt": "web[13]", **latest}),
        "may-miss": (True, {"tgt": "web[13]", "missing": 1, **latest}),
        "all-missing": (False, {"tgt": "web3", "missing": "100%", **latest}),
        "too-old": (False, {"tgt": "web1", "max_age": 0, **latest}),
        "other-args": (False, {"tgt": "web1", "fun": "state.apply"}),
        "newest-counts": (True, {"tgt": "web2", "fun": "state.apply", "args": ["flaky"]}),
        "running": (False, {"jid": slow}),
        "bad-share": (False, {"jid": warned, "failed": "lots"}),
    }
    steps = {name: step("reconcile.gate", **options) for name, (_, options) in gates.items()}
    dry_run = Run(fleet, {name: steps[name] for name in ("job-failed", "one")}, "test=True")
    assert (dry_run["job-failed"]["result"], dry_run["one"]["result"], dry_run.code) == (None, True, 0)

    steps |= {"release": step("file.touch", name=str(flag)), "waits": step("reconcile.gate", jid=slow, wait=120)}
    run = Run(fleet, steps)
    assert {name: run[name]["result"] for name in gates} == {name: passes for name, (passes, _) in gates.items()}
    assert run["waits"]["result"] is True
    assert "web2: " in run["both"]["comment"]
    assert "failed: expected a count" in run["bad-share"]["comment"]
