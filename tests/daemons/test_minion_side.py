"""The minion side of the installed package, with a master and without one."""

import sys

import pytest

from lab.masterless import Masterless

SIDE = {"reconcile_minion_side": True}
THREE = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Three is fine."}
POLICIES = {"policies": {"three": THREE}}
CHAIN = """
    first: {cmd.run: [name: exit 3]}
    second: {test.succeed_with_changes: [require: [first]]}
    handler: {test.succeed_with_changes: [onchanges: [first]]}
    alarm: {test.succeed_with_changes: [onfail: [first]]}
"""
MODULE = """
    def opaque():
        return {"kept": 1, "deep": [{"handle": object()}]}

    def pairs():
        return {1: 2, (1, 2): 3}

    def leaks():
        return __salt__["cmd.run"]("false")

    def applies_then_raises():
        __salt__["state.apply"]("changes")
        return {}["runas"]

    def counted(path):
        with open(path, "a") as file:
            file.write("x")
"""


def by_id(states):
    return {state["__id__"]: state for state in states.values()}


def ran(states):
    return {name for name, state in by_id(states).items() if state["changes"]}


def write_files(lab):
    lab.write_sls("chain", CHAIN)
    lab.write_sls("changes", "applied: test.succeed_with_changes")
    lab.write_module("custom", MODULE)


@pytest.fixture(scope="module")
def module_mixed(make_module_lab):
    lab = make_module_lab(minions={"ours": SIDE, "plain": {}}, start=False)
    write_files(lab)
    return lab.start()


@pytest.fixture
def mixed(module_mixed):
    module_mixed.clear_pillars()
    return module_mixed


@pytest.mark.needs("rsync")
def test_a_state_that_requires_a_forgiven_one_runs_only_with_our_side(mixed):
    # rsync lists its files first. This remote shell runs the other side here, and removes a file as the list passes.
    mixed.write_tool(
        "vanishing",
        f"""
        #!{sys.executable}
        import os, subprocess, sys, threading
        doomed, _, *server = sys.argv[1:]
        other = subprocess.Popen(server, stdin=subprocess.PIPE, bufsize=0)

        def pass_on(seen=b""):
            while data := os.read(0, 65536):
                if b"doomed" in (seen := seen + data) and os.path.exists(doomed):
                    os.remove(doomed)
                other.stdin.write(data)

        threading.Thread(target=pass_on, daemon=True).start()
        os._exit(other.wait())
        """,
    )
    folder = f"{mixed.root}/{{{{ grains.id }}}}"
    mixed.write_sls(
        "copy",
        f"""
        prepare: {{cmd.run: [name: 'mkdir -p {folder}/from && echo x > {folder}/from/doomed']}}
        copy: {{cmd.run: [name: 'rsync -a -e "vanishing {folder}/from/doomed" {folder}/from/ 127.0.0.1:{folder}/to/']}}
        second: {{test.succeed_with_changes: [require: [copy]]}}
        """,
    )
    mixed.set_policies({"presets": ["rsync"]})
    job = mixed.job("*", "state.apply", "copy")
    ours, plain = (job.returns[name] for name in ("ours", "plain"))
    assert [by_id(each["return"])["copy"]["changes"]["retcode"] for each in (ours, plain)] == [24, 24]
    assert (ours["retcode"], "second" in ran(ours["return"])) == (0, True)
    assert (plain["retcode"], "second" in ran(plain["return"])) == (2, False)
    assert "The minion side would have carried on" in plain["reconcile"]["reason"]

    entry = mixed.lookup(job.jid, "raw=True")["minions"]["ours"]
    first = by_id(entry["return"])["copy"]
    assert (entry["status"], entry["policy"], entry["raw_retcode"]) == ("warning", "preset:rsync", 2)
    assert (first["result"], "Reconciled" in first["comment"]) == (False, False)
    assert by_id(ours["return"])["copy"]["comment"].count("Reconciled") == 1


@pytest.mark.once
def test_requisites_follow_the_verdict_in_jobs_schedules_and_salt_call(mixed):
    mixed.set_policies(POLICIES)
    assert ran(mixed.job("ours", "state.apply", "chain").only["return"]) == {"first", "second", "handler"}

    since = mixed.events.mark()
    mixed.run_scheduled("ours", "nightly", "state.apply", "chain")
    event = mixed.events.wait("salt/job/*/ret/ours", lambda data: data.get("schedule") == "nightly", since=since).data
    assert (event["retcode"], ran(event["return"])) == (0, {"first", "second", "handler"})

    assert [mixed.salt_call("state.apply", "chain", minion=name).code for name in ("ours", "plain")] == [0, 1]
    since = mixed.events.mark()
    assert [mixed.salt_call("cmd.run", f"exit {code}", minion="ours").code for code in (3, 4)] == [0, 1]
    event = mixed.events.wait("salt/job/*/ret/ours", lambda data: data["fun"] == "cmd.run", since=since).data
    assert (event["retcode"], event["reconcile"]["raw_retcode"]) == (0, 3)


@pytest.mark.once
def test_the_masters_failed_policy_holds_and_the_command_line_supplies_none(mixed):
    mixed.set_policies(POLICIES, minion="ours")
    assert mixed.job("ours", "state.apply", "chain").only["retcode"] == 0
    mixed.set_policies({"policies": {"never": {"match": {"id": "first"}, "when": {"retcode": 3}, "outcome": "failed"}}})
    event = mixed.job("ours", "state.apply", "chain").only
    assert (event["reconcile"]["policy"], ran(event["return"])) == ("never", {"first", "alarm"})

    mixed.clear_pillars()
    assert mixed.job("ours", "state.apply", "chain", kwarg={"pillar": {"reconcile": POLICIES}}).only["retcode"] == 2


def test_each_call_in_module_run_gets_the_verdict_that_it_would_as_a_job(mixed):
    leak = {"match": {"fun": "custom.leaks"}, "when": {"retcode": 1}, "outcome": "ok", "reason": "It only looks."}
    loud = {"match": {"fun": "test.echo"}, "when": {"output": "ALARM"}, "outcome": "failed"}
    lenient = {"match": {"id": "lenient*"}, "when": {"retcode": 4}, "outcome": "warning", "reason": "Fine here."}
    mixed.set_policies({"policies": {"three": THREE, "leak": leak, "loud": loud, "lenient": lenient}})
    mixed.write_sls("empty", "{# nothing #}")
    mixed.write_sls("three", "three: {cmd.run: [name: exit 3]}")
    three, four = ([f"exit {code}", {"python_shell": True}] for code in (3, 4))
    passing = {
        "all": [{"cmd.run_all": three}],
        "old": [{"name": "cmd.run_all"}, {"cmd": "exit 3"}, {"python_shell": True}],
        "run": [{"state.apply": [{"mods": "three"}]}],
        "empty": [{"state.apply": [{"mods": "empty"}]}],
        "leak": [{"custom.leaks": []}],
        "lenient": [{"cmd.run:1": three}, {"cmd.run:2": four}],
        "checked": [{"cmd.retcode": ["false"]}, {"check_cmd": ["true"]}],
    }
    failing = {
        "first": [{"cmd.run:1": ["false"]}, {"cmd.run:2": ["true"]}],
        "transfer": [{"cp.get_file": ["salt://nosuch", "/nonexistent/file"]}, {"cmd.run": three}],
        "false": [{"file.file_exists": ["/nonexistent"]}, {"cmd.run_all": three}],
        "arguments": [{"test.echo": []}, {"cmd.run_all": three}],
        "lenient-twice": [{"cmd.run:1": ["false"]}, {"cmd.run:2": four}],
        "loud": [{"test.echo": ["ALARM"]}],
    }
    declared = {name: {"module.run": calls} for name, calls in {**passing, **failing}.items()}
    declared["stateful"] = {"cmd.run": [{"name": "exit 3"}, {"stateful": True}]}
    declared["handler"] = {"test.succeed_with_changes": [{"onchanges": ["all"]}]}
    job = mixed.job("ours", "state.apply", mixed.write_sls("calls", declared))
    states = by_id(job.only["return"])
    assert {name for name, state in states.items() if not state["result"]} == set(failing)
    assert "handler" in ran(job.only["return"])
    raw = by_id(mixed.lookup(job.jid, "raw=True")["minions"]["ours"]["return"])
    assert (raw["all"]["result"], raw["all"]["changes"]) == (False, {})


@pytest.mark.once
def test_a_handler_that_watch_any_passed_over_keeps_the_run_red(mixed):
    mixed.set_policies(POLICIES)
    mixed.write_sls(
        "any",
        """
        first: {cmd.run: [name: exit 3]}
        fine: test.succeed_without_changes
        handler: {cmd.wait: [name: 'true', watch_any: [first, fine]]}
        """,
    )
    returns = mixed.job("*", "state.apply", "any").returns
    seen = {name: (event["retcode"], "handler" in ran(event["return"])) for name, event in returns.items()}
    assert seen == {"ours": (0, True), "plain": (2, False)}


@pytest.mark.once
def test_a_key_that_cannot_be_unpacked_and_salt_call_are_crashed_too(mixed):
    event = mixed.job("ours", "custom.pairs").only
    assert (event["retcode"], event["return"]["partial"]) == (1, {1: 2, "(1, 2)": 3})
    assert mixed.salt_call("custom.opaque", minion="ours").code == 1


def test_it_sees_the_exit_code_that_module_run_swallows(mixed):
    mixed.set_policies(POLICIES)
    mixed.write_sls(
        "swallow",
        """
        fails: {module.run: [cmd.run: [cmd: 'false']]}
        legacy: {module.run: [name: cmd.run, cmd: 'false']}
        fine: {module.run: [test.echo: [text: hi]]}
        ignored: {module.run: [cmd.run: [cmd: 'false', ignore_retcode: true]]}
        forgiven: {module.run: [cmd.run: [cmd: exit 3, python_shell: true]]}
        """,
    )
    returns = mixed.job("*", "state.apply", "swallow").returns
    failed = {
        name: {i for i, s in by_id(event["return"]).items() if not s["result"]} for name, event in returns.items()
    }
    assert failed == {"ours": {"fails", "legacy"}, "plain": set()}
    assert "Three is fine" in by_id(returns["ours"]["return"])["forgiven"]["comment"]


def test_an_unserialisable_return_arrives_with_the_rest_of_its_data(mixed):
    job = mixed.publish("*", "custom.opaque")
    minions = mixed.lookup(job.jid, "wait=120")["minions"]
    assert (minions["ours"]["status"], minions["plain"]["status"]) == ("crashed", "lost")
    assert "return['deep'][0]['handle'] (of type object)" in minions["ours"]["reason"]
    assert minions["ours"]["return"]["partial"] == {"kept": 1, "deep": [{"handle": "<object>"}]}


def test_a_job_that_raises_lists_the_states_that_it_applied(mixed):
    job = mixed.job("*", "custom.applies_then_raises")
    minions = mixed.lookup(job.jid)["minions"]
    assert {entry["status"] for entry in minions.values()} == {"crashed"}
    assert "KeyError: 'runas'" in minions["ours"]["reason"]
    assert ran(minions["ours"]["return"]) == {"applied"}
    assert "Traceback" in by_id(minions["ours"]["return"])["crashed"]["comment"]
    assert isinstance(minions["plain"]["return"], str)


@pytest.mark.parametrize(
    "executors", ["direct_call", "reconcile direct_call", "direct_call reconcile", "reconcile", "reconcile reconcile"]
)
def test_a_function_that_returns_none_runs_once_wherever_our_executor_stands(mixed, executors):
    path = mixed.root / f"count {executors}"
    mixed.job("plain", "custom.counted", str(path), module_executors=executors.split())
    assert path.read_text() == "x"


@pytest.mark.once
def test_the_executor_turns_the_minion_side_on_too(mixed):
    mixed.set_policies(POLICIES)
    event = mixed.job("plain", "state.apply", "chain", module_executors=["reconcile", "direct_call"]).only
    assert (event["retcode"], "second" in ran(event["return"])) == (0, True)


@pytest.mark.once
def test_a_broken_policy_pillar_stops_no_job(mixed):
    mixed.set_policies({"policies": {"typo": {"mtach": {}}}}, minion="ours", refresh=False)
    event = mixed.job("ours", "state.apply", "changes").only
    assert (event["retcode"], ran(event["return"])) == (0, {"applied"})
    assert "Did you mean 'match'?" in str(mixed.salt_run("reconcile.status").json["problems"])


@pytest.mark.once
def test_audit_mode_on_the_master_holds_for_the_minion_side(make_lab):
    lab = make_lab(engine={"mode": "audit"}, minions={"ours": SIDE}, start=False)
    write_files(lab)
    lab.set_policies(POLICIES, minion="*")
    job = lab.start().job("ours", "state.apply", "chain")
    assert (job.only["retcode"], ran(job.only["return"]), "reconcile" in job.only) == (2, {"first", "alarm"}, False)


class TestMasterless:
    @pytest.fixture
    def solo(self, make_lab):
        lab = make_lab(minions=[], start=False)
        write_files(lab)
        lab.set_policies(POLICIES, minion="solo", refresh=False)
        return lab

    def test_states_and_orchestrations(self, solo):
        ours, plain = Masterless(solo, SIDE), Masterless(solo)
        done = ours.call("state.apply", "chain")
        assert (done.code, ran(done.json["local"])) == (0, {"first", "second", "handler"})
        assert plain.call("state.apply", "chain").code == 1

        solo.write_sls("bad", "broken: test.fail_without_changes")
        for name in ("chain", "bad"):
            solo.write_sls(f"orch_{name}", f"step: {{salt.state: [tgt: solo, sls: {name}]}}")
        assert [ours.call("state.orchestrate", name).code for name in ("orch_chain", "orch_bad", "nosuch")] == [0, 1, 1]

    def test_refresh_pillar_is_true_with_no_daemon_to_signal(self, solo):
        solo.write_sls(
            "refresh",
            """
            refresh: {module.run: [saltutil.refresh_pillar: []]}
            among others: {module.run: [saltutil.refresh_pillar: [], test.ping: []]}
            next: {test.nop: [require: [refresh]]}
            """,
        )
        ours, plain = Masterless(solo, SIDE), Masterless(solo)
        assert [each.call("saltutil.refresh_pillar").json["local"] for each in (ours, plain)] == [True, False]
        done = ours.call("state.apply", "refresh")
        assert (done.code, by_id(done.json["local"])["refresh"]["changes"]) == (0, {"saltutil.refresh_pillar": True})
        assert "no daemon to signal" in done.stdout

    def test_a_nested_run_that_ends_in_a_traceback_lists_what_it_applied(self, solo):
        done = Masterless(solo, SIDE).call("custom.applies_then_raises")
        assert (done.code, ran(done.json["local"])) == (1, {"applied"})
        assert "KeyError: 'runas'" in done.stdout
        assert "applied" not in Masterless(solo).call("custom.applies_then_raises").stdout

    def test_loading_the_policies_is_no_part_of_the_first_state_s_duration(self, solo):
        # A broken policy is logged when it is loaded, and Salt logs a state when it starts to time it.
        solo.set_policies({"policies": {"typo": {"mtach": {}}}}, minion="solo", refresh=False)
        log = Masterless(solo, SIDE).call("-l", "info", "state.apply", "changes", fresh=True).stderr
        assert log.index("Did you mean 'match'?") < log.index("Running state [applied]")

    @pytest.mark.once
    def test_jobs_run_when_the_extension_fails_to_load(self, solo):
        solo.write("broken/sitecustomize.py", "import sys; sys.modules['saltext.reconcile.patches'] = None")
        done = Masterless(solo, SIDE).call(
            "state.apply", "changes", env={"PYTHONPATH": str(solo.root / "broken")}, fresh=True
        )
        assert (done.code, ran(done.json["local"])) == (0, {"applied"})
        assert "the extension failed to load" in done.stderr


@pytest.mark.once
@pytest.mark.slow
def test_a_proxy_minion_is_judged_and_can_have_the_minion_side(make_lab):
    # Salt 3008.4's proxy hangs as it starts over ZeroMQ, with or without this package.
    tcp = {"transport": "tcp", "worker_pools_enabled": False}
    proxy = {"switch": {"proxy": {"proxytype": "dummy"}}}
    lab = make_lab(engine={"minion_side": "G@ready:yes"}, minions=proxy, master=tcp, start=False)
    lab.env["TMPDIR"] = str(lab.root)  # Salt's dummy proxy keeps its state there.
    lab.write_sls("chain", CHAIN)
    lab.set_policies(POLICIES)
    lab.start()
    assert lab.job("switch", "cmd.run", "exit 3").only["retcode"] == 0
    assert lab.job("switch", "cmd.run", "exit 4").only["retcode"] != 0
    alone = lab.job("switch", "state.apply", "chain").only
    assert (alone["retcode"], "second" in ran(alone["return"])) == (2, False)
    ours = lab.job("switch", "state.apply", "chain", module_executors=["reconcile", "direct_call"]).only
    assert (ours["retcode"], "second" in ran(ours["return"])) == (0, True)

    lab.minions["switch"].configure(grains={"ready": "yes"})
    lab.minions["switch"].restart()
    lab.job("switch", "saltutil.sync_all")
    assert lab.job("switch", "state.apply", "chain").only["retcode"] == 0


def results(job):
    return {
        name: {id_: each["result"] for id_, each in by_id(ret["return"]).items()} for name, ret in job.returns.items()
    }


def test_a_lookups_exit_code_does_not_fail_module_run(mixed):
    mixed.write("salt/probe.j2", "{{ salt['cmd.retcode']('false') }}")
    call = {"cp.get_template": [{"path": "salt://probe.j2"}, {"dest": f"{mixed.root}/probed"}]}
    job = mixed.job("*", "state.apply", mixed.write_sls("probes", {"render": {"module.run": [call]}}))
    assert results(job) == {"ours": {"render": True}, "plain": {"render": True}}


def test_a_failed_slot_fails_its_state_unless_it_asks_for_the_exit_code(mixed):
    sls = """
        failed: {test.succeed_without_changes: [comment: '__slot__:salt:cmd.run("false")']}
        asked: {test.succeed_without_changes: [extra: '__slot__:salt:cmd.retcode("false")']}
        after: {test.nop: [require: [failed]]}
    """
    assert results(mixed.job("*", "state.apply", mixed.write_sls("slots", sls))) == {
        "ours": {"failed": False, "asked": True, "after": False},
        "plain": {"failed": True, "asked": True, "after": True},
    }


def test_the_check_cmd_of_a_parallel_state_runs_once_after_it_and_counts(mixed):
    done = f"{mixed.root}/{{{{ grains.id }}}}"
    sls = f"""
        wrong: {{cmd.run: [name: 'true', parallel: true, check_cmd: ['false']]}}
        mended: {{cmd.run: [name: 'false', parallel: true, check_cmd: ['true']]}}
        right: {{cmd.run: [name: 'echo ran >> {done}.log', parallel: true, check_cmd: ['echo checked >> {done}.log']]}}
    """
    assert results(mixed.job("*", "state.apply", mixed.write_sls("checks", sls))) == {
        "ours": {"wrong": False, "mended": True, "right": True},
        "plain": {"wrong": True, "mended": False, "right": True},
    }
    assert (mixed.root / "ours.log").read_text().split() == ["ran", "checked"]


def test_a_state_that_its_check_cmd_failed_is_forgiven_before_the_next_one(mixed):
    shaky = {"match": {"id": "first"}, "when": {"status": "failed"}, "outcome": "warning", "reason": "It is shaky."}
    mixed.set_policies({"policies": {"shaky": shaky}})
    sls = "first: {cmd.run: [name: 'true', check_cmd: ['false']]}\nsecond: {test.nop: [require: [first]]}"
    assert results(mixed.job("*", "state.apply", mixed.write_sls("checked", sls))) == {
        "ours": {"first": True, "second": True},
        "plain": {"first": False, "second": False},
    }
