"""Each built-in rule on a real minion, beside stock Salt, with no policy written."""

import pytest

from lab import free_port
from lab.masterless import Masterless
from saltext.reconcile.policy.shipped import builtin_names

CLOSED = f"http://127.0.0.1:{free_port()}/"
MODULE_RUN = {"wrapped": {"module.run": [{"cmd.retcode": [{"cmd": "false"}]}]}}
CHECK_CMD = {"checked": {"cmd.run": [{"name": "false"}, {"check_cmd": ["true"]}]}}
HANDLED = {
    "primary": {"cmd.run": [{"name": "false"}]},
    "fallback": {"cmd.run": [{"name": "true"}, {"onfail": [{"cmd": "primary"}]}, {"onfail_stop": False}]},
}

# The rule, the job, and whether it should pass. Stock Salt says the opposite.
CORRECTED = [
    ("missing-script", ["cmd.script", "salt://rules/nosuch.sh"], False),
    ("missing-script", ["cmd.script_retcode", "salt://rules/nosuch.sh"], False),
    ("timed-out", ["cmd.run", "sleep 60", {"timeout": 0.1}], False),
    ("timed-out", ["cmd.run_all", "sleep 60", {"timeout": 0.1}], False),
    ("file-transfer", ["cp.get_file", "salt://rules/nosuch", "/nonexistent/file"], False),
    ("file-transfer", ["cp.cache_file", "salt://rules/nosuch"], False),
    ("error-value", ["file.find", "/nonexistent", {"nme": "x"}], False),
    ("error-value", ["file.get_sum", "/nonexistent/file"], False),
    ("contract", ["http.query", CLOSED], False),
    ("lookup-retcode", ["cp.get_template", "salt://rules/probes.sls", "{root}/probed"], True),
    ("module-run", ["state.apply", "rules.wrapped"], False),
    ("empty-sls", ["state.apply", "rules.empty"], True),
]
# Data that only looks like an error.
LEFT_ALONE = [
    ["cmd.run", "echo 'sleep 5 : Timed out after 1 seconds'"],
    ["test.echo", "File not found"],
    ["file.file_exists", "/nonexistent/file"],
    ["state.apply", "rules.checked"],
]
# The tests further down try these, and test_real_tools.py tries puppet-run.
OTHERS = {
    "dropped-states",
    "negative-retcode",
    "pillar-errors",
    "reported-failure",
    "puppet-run",
    "refresh-pillar",
    "step-result",
}
# test_relays.py, test_commands.py and test_minion_side.py try these.
OTHERS |= {"relay", "failed-fetch", "command-exit", "slot", "parallel-check"}
# test_state_comments.py tries this.
OTHERS |= {"state-comment"}
# test_observed_errors.py and tests/states try these.
OTHERS |= {"swallowed-error", "ext-pillar-error", "ignored-argument", "guard-error", "work-not-done", "dry-run-pending"}


@pytest.fixture(scope="module", autouse=True)
def _files(session_lab, session_stock):
    for each in (session_lab, session_stock):
        each.write_sls("rules.wrapped", MODULE_RUN)
        each.write_sls("rules.probes", "tuned: {{ salt['cmd.retcode']('false') == 0 }}")
        each.write_sls("rules.checked", CHECK_CMD)
        each.write_sls("rules.handled", HANDLED)
        each.write_sls("rules.empty", "{% if false %}\nnever: {test.nop: []}\n{% endif %}\n")


def on_both(stock, lab, fun, *args):
    """Stock Salt's return event, and ours."""
    keywords = args[-1] if args and isinstance(args[-1], dict) else None
    jobs = []
    for each in (stock, lab):
        positional = [arg.replace("{root}", str(each.root)) for arg in args[: -1 if keywords else None]]
        jobs.append((each, each.publish("web1", fun, *positional, kwarg=keywords)))
    return [each.wait_return(job.jid, "web1") for each, job in jobs]


def test_every_rule_is_tried_here():
    assert {rule for rule, _, _ in CORRECTED} | OTHERS >= set(builtin_names())


@pytest.mark.parametrize(("rule", "job", "passes"), CORRECTED, ids=[f"{rule}-{job[0]}" for rule, job, _ in CORRECTED])
def test_a_false_result_is_corrected(stock, lab, rule, job, passes):
    wrong, right = on_both(stock, lab, *job)
    assert (wrong["retcode"] == 0) is not passes
    assert (right["retcode"] == 0, right["success"]) == (passes, passes)
    assert (right["reconcile"]["policy"], right["reconcile"]["raw_retcode"]) == (f"builtin:{rule}", wrong["retcode"])


@pytest.mark.once
def test_an_sls_whose_renderer_is_missing_is_not_taken_for_an_empty_one(lab):
    lab.write_sls("rules.typo", "#!jinja|yamll\nbroken: test.fail_without_changes")
    lab.write_sls("rules.plain", "#!jinja | yaml\n{# nothing #}")
    typo, plain = (lab.job("web1", "state.apply", name) for name in ("rules.typo", "rules.plain"))
    assert [(job.only["return"], job.only["retcode"]) for job in (typo, plain)] == [({}, 2), ({}, 0)]
    assert "line 1 names the renderer yamll" in lab.lookup(typo.jid)["reason"]


@pytest.mark.once
def test_a_run_that_left_out_an_included_sls_fails(stock, lab):
    for each in (stock, lab):
        each.write_sls("rules.typo", "#!jinja|yamll\nbroken: test.fail_without_changes")
        each.write_sls("rules.partly", "include: [rules.typo]\nfine: test.nop")
    wrong, right = on_both(stock, lab, "state.apply", "rules.partly")
    assert (wrong["retcode"], right["retcode"] != 0) == (0, True)
    assert right["reconcile"]["policy"] == "builtin:dropped-states"


@pytest.mark.once
@pytest.mark.parametrize("job", LEFT_ALONE, ids=lambda job: job[0])
def test_what_only_looks_like_an_error_is_left_alone(lab, job):
    event = lab.job("web1", *job).only
    assert (event["retcode"], event.get("reconcile")) == (0, None)


def test_onfail_stop_has_the_effect_that_it_has_in_stock_salt(stock, lab):
    theirs, ours = on_both(stock, lab, "state.apply", "rules.handled")
    refused = "needs to be formed as a list" in str(theirs["return"])  # Salt 3008.4 cannot compile it.
    assert ours["retcode"] == theirs["retcode"] == int(refused), theirs


def test_a_forgiven_prereq_state_does_not_hide_that_its_target_never_ran(lab):
    drain = {"match": {"id": "drain"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
    lab.set_policies({"policies": {"drain": drain}})
    deployed = lab.root / "deployed"
    states = {
        "drain": {"cmd.run": [{"name": "exit 3"}, {"prereq": [{"cmd": "deploy"}]}]},
        "deploy": {"cmd.run": [{"name": f"touch {deployed}"}]},
    }
    event = lab.job("web1", "state.apply", lab.write_sls("rules.prereq", states)).only
    assert (deployed.exists(), event["retcode"], event["reconcile"]["status"]) == (False, 2, "failed")


@pytest.mark.once
def test_a_command_killed_by_a_signal_fails_the_salt_command(stock, lab):
    job = ["web1", "cmd.run_all", "sh -c 'kill -9 $$'", "python_shell=False"]
    wrong = stock.salt(*job)
    assert (wrong.code, wrong.json["web1"]["retcode"]) == (0, -9)
    since = lab.events.mark()
    assert lab.salt(*job).code == 1
    event = lab.events.wait("salt/job/*/ret/web1", lambda data: data["fun"] == "cmd.run_all", since=since).data
    assert (event["retcode"], event["reconcile"]["policy"]) == (137, "builtin:negative-retcode")


@pytest.mark.once
def test_a_pillar_that_does_not_render_fails_pillar_items(stock, lab):
    for each in (stock, lab):
        each.set_pillar("{{ undefined.name }}", minion="web1")
    wrong, right = on_both(stock, lab, "pillar.items")
    assert (wrong["retcode"], "_errors" in wrong["return"]) == (0, True)
    assert (right["retcode"], right["reconcile"]["policy"]) == (1, "builtin:pillar-errors")


@pytest.mark.salt_since(3006, 3)
def test_a_runner_that_reports_a_failure_fails(stock, lab):
    for each in (stock, lab):
        each.write_runner("rules", "def deploy():\n    return {'result': False, 'comment': 'No hosts.'}\n")
    assert stock.salt_run("rules.deploy").code == 0
    since = lab.events.mark()
    assert lab.salt_run("rules.deploy").code == 1
    event = lab.events.wait("salt/run/*/ret", lambda data: data["fun"] == "runner.rules.deploy", since=since).data
    assert (event["success"], event["reconcile"]["policy"]) == (False, "builtin:reported-failure")


@pytest.mark.once
def test_a_step_passes_where_fail_minions_allows_the_failure(stock, lab):
    step = [{"name": "test.retcode"}, {"tgt": "web1"}, {"arg": [3]}, {"fail_minions": ["web1"]}]
    for each in (stock, lab):
        each.write_sls("rules.step", {"allowed": {"salt.function": step}})
    assert stock.salt_run("state.orchestrate", "rules.step").code == 1
    right = lab.salt_run("state.orchestrate", "rules.step")
    assert (right.code, "warning by builtin:step-result" in right.stdout) == (0, True), right


@pytest.mark.once
def test_a_rule_can_be_turned_off(lab):
    lab.set_policies({"builtins": {"error-value": False}})
    assert lab.job("web1", "file.get_sum", "/nonexistent/file").only["retcode"] == 0


@pytest.mark.once
def test_an_audited_rule_is_recorded_and_explained_and_changes_nothing(lab):
    lab.set_policies({"builtins": {"contract": "audit"}})
    job = lab.job("web1", "http.query", CLOSED)
    entry = lab.lookup(job.jid)["minions"]["web1"]
    assert (job.only["retcode"], entry["status"], entry["audit"]["policy"]) == (0, "ok", "builtin:contract")
    (result,) = lab.salt_run("reconcile.explain", job.jid).json["minions"]["web1"]["results"]
    assert result["notes"][0].startswith("Contract: http.query has failed when it returns")
    assert "only audited. Remove contract from builtins." in result["near_misses"][0]["misses"][0]["text"]
    assert lab.job("web1", "file.get_sum", "/nonexistent/file").only["retcode"] == 1


@pytest.mark.once
def test_refresh_pillar_works_without_a_daemon(make_lab):
    def state(config):
        idle = make_lab(engine=False, minions=(), start=False)
        idle.write_sls("refresh", {"refresh": {"module.run": [{"saltutil.refresh_pillar": []}]}})
        (result,) = Masterless(idle, config).call("state.apply", "refresh").json["local"].values()
        return result

    assert state({})["result"] is False
    right = state({"module_executors": ["reconcile", "direct_call"]})
    assert right["result"] is True
    assert "builtin:refresh-pillar" in right["comment"]
