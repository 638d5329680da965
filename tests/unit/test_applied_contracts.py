"""Contracts give the same verdicts wherever a function runs, and `builtins` can audit them or turn them off."""

from dataclasses import replace

import pytest

from saltext.reconcile.judge.marks import MARK, with_audit
from saltext.reconcile.judge.module_run import ModuleCall
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.judge.running_states import Finished, judge_finished
from saltext.reconcile.judge.step_returns import DeclaredStep, judge_member
from saltext.reconcile.model.returns import TRIMMED, Observed, Return
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy import language, shipped
from saltext.reconcile.policy.fields import InvalidError
from tests.unit.verdict_builders import RUN_CONTEXT, book, job, only, run, state, verdict

REFUSED = {"error": "Connection refused"}
QUERY = job("http.query", REFUSED)
UNSET = job("git.config_get", None, 1)
STEP = DeclaredStep("salt.function", "step", "step", None)


def outcome(found):
    return found.status, found.policy


def on_the_minion(low, result, rules=None, **seen):
    """The result of a state, as the minion side gives it."""
    finished = Finished({"__id__": "s", "name": "s", **low}, {"comment": "", "changes": {}, **result}, False, **seen)
    return judge_finished(finished, job("state.apply", None), rules or book(), RUN_CONTEXT)


def module_run(fun, value, code=0, *, old=False, result=True, rules=None, **keywords):
    if old:
        low = {"state": "module", "fun": "run", "name": fun, **keywords}
        return on_the_minion(low, {"result": result, "changes": {"ret": value}}, rules, last_code=code)
    low, changes = {"state": "module", "fun": "run", fun: []}, {fun: value} if result else {}
    calls = [ModuleCall(fun, [keywords], value, code)]
    return on_the_minion(low, {"result": result, "changes": changes}, rules, calls=calls)


def test_a_failure_is_found_wherever_the_function_runs():
    both = ["test.ping", "http.query"]
    compound = Return("web1", both, [[], []], dict(zip(both, [True, REFUSED], strict=True)), dict.fromkeys(both, 0))
    for ret in (QUERY, replace(QUERY, scheduled=True), replace(QUERY, daemonless=True, success=None), compound):
        assert outcome(verdict(ret)) == ("failed", "builtin:contract")
    assert outcome(judge_member(STEP, QUERY, book(), RUN_CONTEXT).verdict) == ("failed", "builtin:contract")
    for name, changes in (("s", {"http.query": REFUSED}), ("http.query", {"ret": REFUSED})):
        found = verdict(run(state("s", changes=changes, function="module.run", name=name)))
        assert (*outcome(found), "Connection refused" in found.reason) == ("failed", "builtin:module-run", True)
    assert [module_run("http.query", REFUSED, old=old)["result"] for old in (False, True)] == [False, False]


def test_a_failure_that_depends_on_arguments_needs_them():
    assert not verdict(job("wheel.key.accept", {}, args=["web1"])).passed
    assert verdict(job("wheel.key.accept", {}, args=[TRIMMED])).passed


def test_salts_own_error_is_not_read_as_the_functions_value():
    crash = "The minion function caused an exception: Traceback (most recent call last):\nKeyError: 1"
    assert outcome(verdict(job("cp.recv_chunked", crash, 1))) == ("crashed", None)
    assert verdict(job("cp.recv_chunked", TRIMMED)).passed


@pytest.mark.parametrize("ret", [UNSET, replace(UNSET, scheduled=True, success=True)])
def test_a_lookups_exit_code_does_not_fail_the_job(ret):
    judgement = judge(ret, book(), RUN_CONTEXT)
    new = rewrite(ret, judgement)
    assert (judgement.verdict.policy, new.retcode, new.success) == ("builtin:lookup-retcode", 0, True)
    assert not verdict(ret, book(builtins={"lookup-retcode": False})).passed
    assert not verdict(ret, only(when={"retcode": 1}, outcome="failed")).passed


@pytest.mark.parametrize("old", [False, True])
def test_a_lookup_leaves_module_run_as_salt_has_it(old):
    assert MARK not in module_run("git.config_get", None, 1, old=old)
    assert module_run("git.config_get", None, 128, old=old)["result"] is False


def test_an_answer_of_false_still_fails_a_step_and_a_module_run():
    answer = job("service.enabled", False, 1)
    assert verdict(answer).policy == "builtin:lookup-retcode"
    assert not judge_member(STEP, answer, book(), RUN_CONTEXT).verdict.passed
    for old in (False, True):
        assert module_run(answer.fun, False, 1, old=old, result=False)["result"] is False


def test_the_old_syntax_of_module_run_gives_a_relay_its_arguments():
    assert module_run("saltutil.runner", {"Error": "No hosts"}, old=True, m_name="deploy.go")["result"] is False
    assert module_run("saltutil.runner", {"Error": "a value"}, old=True, m_name="config.get")["result"] is True


@pytest.mark.parametrize(
    ("fun", "value", "passes"),
    [
        ("runner.deploy.go", False, False),
        ("runner.cache.flush", False, True),
        ("runner.reactor.set_leader", False, True),
        ("runner.jobs.last_run", False, True),
        ("runner.sdb.get", {"result": False}, True),
        ("runner.config.get", {"Error": "x"}, True),
        ("runner.pillar.show_pillar_cache", {"success": False}, True),
    ],
)
def test_a_runners_contract_says_whether_its_answer_is_data(fun, value, passes):
    assert verdict(job(fun, value)).passed is passes


def execute(value, fun="cmd.run", **seen):
    return job("runner.salt.execute", value, args=["*", fun], observed=Observed(**seen))


def publish(fun, value):
    return job("publish.publish", {"web2": value}, args=["web2", fun])


@pytest.mark.parametrize(
    ("ret", "policy", "words"),
    [
        (execute({"a": "", "b": ""}, retcodes={"a": 0, "b": 3}), "relay", "cmd.run on b:"),
        (execute({"a": "", "b": False}, retcodes={"a": 0}, silent=("b",)), "relay", "did not return"),
        (execute({"a": ["No matching sls"]}, "state.apply"), "reported-failure", "did not compile"),
        (publish("http.query", REFUSED), "relay", "Connection refused"),
        (publish("cmd.run_all", {"pid": 7, "retcode": 3, "stdout": "", "stderr": "no"}), "relay", "on web2"),
        (publish("cmd.retcode", 3), "relay", "cmd.retcode on web2"),
        (publish("a.b", "'a.b' is not available."), "relay", "is not available"),
        (publish("a.b", {"result": False}), "relay", "a.b on web2"),
        (publish("state.apply", run(state("s", False)).value), "relay", "State s"),
        (job("saltutil.wheel", {"fun": "x", "jid": "1", "return": {}}, args=["key.accept", "a"]), "relay", "No key"),
    ],
)
def test_a_relay_fails_with_the_call_that_it_passed_on(ret, policy, words):
    found = verdict(ret)
    assert (*outcome(found), words in found.reason) == ("failed", f"builtin:{policy}", True), found


@pytest.mark.parametrize(
    "ret",
    [
        execute({"a": False}, "file.file_exists", retcodes={"a": 0}),
        # The master has passed it already, by a policy in that minion's own pillar.
        execute({"a": {"pid": 7, "retcode": 3}}, "cmd.run_all", retcodes={"a": 0}),
        publish("cmd.run", "ERROR: a line of the log"),
        publish("cmd.run", 3),
        publish("pillar.get", {"result": False}),
        job("saltutil.runner", {}, args=["jobs.active"]),
    ],
)
def test_a_relay_passes_with_the_call_that_it_passed_on(ret):
    assert outcome(verdict(ret)) == ("ok", None)


def test_a_relay_that_shares_its_retcode_takes_the_inner_verdict():
    def cmd(*args, value=None, code=1):
        return job("runner.salt.cmd", value, args=args, success=False, observed=Observed(retcodes={None: code}))

    assert outcome(verdict(cmd("git.config_get", "a.b"))) == ("ok", "builtin:lookup-retcode")
    assert not verdict(cmd("git.config_get", "a.b", code=128)).passed
    three = cmd("cmd.run", "/opt/report", value="", code=3)
    assert (verdict(three).status, verdict(three, only({"command": "/opt/report"})).status) == ("failed", "warning")


def test_a_relay_fails_for_what_only_the_master_saw():
    knowing = RUN_CONTEXT._replace(inner_failure=lambda relay, inner: f"{inner.fun} set a retcode.")
    found = verdict(job("saltutil.runner", "text", args=["deploy.go"]), run_context=knowing)
    assert (found.status, found.reason.endswith("runner.deploy.go set a retcode.")) == ("failed", True)


@pytest.mark.parametrize(
    ("builtins", "enforced", "audited"),
    [
        ({"contract": False}, False, False),
        ({"contract": "audit"}, False, True),
        ({"http": False}, False, False),
        ({"http.*": "Audit"}, False, True),
        ({"http.query": False}, False, False),
        ({"ssh": False, "http.wait_for_successful_query": "audit"}, True, True),
        ({"contract": "audit", "http": True}, True, True),
        ({"http": False, "http.query": "audit"}, False, True),
        ({"contract": False, "http.query": True}, False, False),
    ],
)
def test_a_rule_a_module_or_a_function_can_be_audited_or_turned_off(builtins, enforced, audited):
    rules = book(builtins=builtins)
    assert (not verdict(QUERY, rules).passed, not verdict(QUERY, rules.trial or rules).passed) == (enforced, audited)


@pytest.mark.parametrize("name", shipped.builtin_names())
def test_any_built_in_rule_can_be_audited_alone(name):
    rules = book(builtins={name: "audit"})
    assert [each for each in shipped.builtin_names() if not rules.has_builtin(each)] == [name]
    assert all(map(rules.trial.has_builtin, shipped.builtin_names()))


@pytest.mark.parametrize(
    ("builtins", "words"),
    [
        ({"contract": "watch"}, "expected true, false or audit"),
        ({"http.q*": False}, "A function is MODULE.FUNCTION."),
        ({"empty_sls": False}, "Did you mean 'empty-sls'? For a module of this name, write empty_sls.*."),
        ({"contracts": "audit"}, "Did you mean 'contract'?"),
    ],
)
def test_a_wrong_switch_is_refused_with_the_fix(builtins, words):
    with pytest.raises(InvalidError) as refused:
        language.validate({"builtins": builtins})
    assert words in " ".join(refused.value.lines())


def test_what_the_minion_side_audits_counts_only_in_the_masters_audit():
    tag, body = state("s")
    ret = run((tag, with_audit(body, Verdict("failed", "builtin:module-run", "It failed."))))
    rules = book(builtins={"module-run": "audit"})
    assert rewrite(ret, judge(ret, rules, RUN_CONTEXT)) is ret
    assert outcome(verdict(ret, rules.trial)) == ("failed", "builtin:module-run")


@pytest.mark.parametrize(
    ("fun", "value", "passes"),
    [
        ("vault.read_secret", {"success": False, "colour": "green"}, True),
        ("vault.read_secret", {"success": False}, True),
        ("pillar.get", {"success": False, "tries": 3}, True),
        ("deploy.go", {"success": False, "error": "No disk."}, False),
    ],
)
def test_success_false_is_a_failure_only_where_it_reports_one(fun, value, passes):
    assert verdict(run(state("s", changes={fun: value}, function="module.run"))).passed is passes
    assert verdict(job(fun, value, scheduled=True)).passed is passes
    assert verdict(job("runner.salt.cmd", value, args=[fun])).passed is passes


@pytest.mark.parametrize(
    ("fun", "value", "passes"),
    [
        ("deploy.go", {"result": False, "step": 3}, False),
        ("deploy.go", {"success": False, "error": "No disk."}, False),
        ("grains.get", {"result": False, "colour": "green"}, True),
        ("shop.settings", {"success": False, "colour": "green"}, True),
        ("shop.query", {"result": [], "resultType": "vector"}, True),
        ("shop.count", {"result": 0}, True),
        ("deploy.pretend", {"result": None, "comment": "It would be deployed."}, True),
    ],
)
def test_data_with_a_false_result_passes_in_schedules_and_relays(fun, value, passes):
    assert verdict(job(fun, value, scheduled=True)).passed is passes
    assert verdict(job("runner.salt.cmd", value, args=[fun])).passed is passes
    sent = job("runner.salt.execute", {"web1": value}, args=["web1", fun], observed=Observed(retcodes={"web1": 1}))
    assert verdict(sent).passed is passes
    assert not verdict(replace(sent, observed=Observed(retcodes={"web1": 2}))).passed


def test_a_policy_applies_inside_module_run_though_it_also_names_the_state_run():
    rules = only({"fun": ["shop.ship", "state.apply"]}, {"query": "res == `false`"}, "failed")
    for shipped_it in (True, False):
        called = state("s", changes={"shop.ship": {"res": shipped_it}}, function="module.run")
        assert verdict(run(called), rules).passed is shipped_it


@pytest.mark.parametrize("key", ["deploy.go", "Deploy.Go", "deploy", "deploy.*"])
@pytest.mark.parametrize("switch", [False, "audit"])
def test_a_function_without_a_contract_can_be_switched_wherever_it_runs(key, switch):
    value, rules = {"success": False, "error": "No disk."}, book(builtins={key: switch})
    for ret in (
        run(state("s", changes={"deploy.go": value}, function="module.run")),
        job("deploy.go", value, scheduled=True),
        job("runner.salt.cmd", value, args=["deploy.go"]),
        job("runner.salt.execute", {"web1": value}, args=["web1", "deploy.go"]),
    ):
        assert verdict(ret, rules).passed
        assert verdict(ret, rules.trial or rules).passed is (switch is False)
        assert not verdict(ret, book(builtins={"deploy.other": switch})).passed


def test_a_states_function_can_be_switched():
    ret = run(state("web", comment="Failed to mask service web", function="service.masked"))
    assert [verdict(ret, book(builtins=each)).passed for each in ({}, {"service.masked": False})] == [False, True]
