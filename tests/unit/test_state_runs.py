"""State runs: each state's verdict, skipped work, rescues and marks."""

from dataclasses import replace

import pytest

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, marked
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import first_said, restore, rewrite
from saltext.reconcile.judge.state_runs.states import REQUISITE_FAILED
from saltext.reconcile.judge.step_returns import DeclaredStep, judge_member
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.shipped import preset_names
from tests.unit.verdict_builders import (
    ONCHANGES_SKIPPED,
    RUN_CONTEXT,
    TODAY,
    TRACEBACK,
    book,
    command_state,
    only,
    policy,
    run,
    state,
    verdict,
    with_option,
)

REPORT = command_state()
BLOCKED = state("next", False, comment=f"{REQUISITE_FAILED}site.other, site.report")
HANDLER = state("restart", comment=ONCHANGES_SKIPPED)
PRIMARY = state("primary", False, comment="Down.")
FALLBACK = state("fallback", changes={"new": "file"})
UNREAD = RunContext(TODAY)
STEP = DeclaredStep("salt.state", "rollout", "rollout", "orch")
RESCUE = policy({"id": "primary"}, {"rescued_by": "fallback"})


@pytest.mark.parametrize(
    ("states", "status", "changed"),
    [
        ([state("a")], "ok", False),
        ([state("a"), FALLBACK], "changed", True),
        ([state("a", None, {"diff": "x"})], "drift", False),
        ([FALLBACK, REPORT], "warning", True),
        ([REPORT, PRIMARY], "failed", True),
        ([state("a", False, comment=f"An exception occurred in this state: {TRACEBACK}"), PRIMARY], "crashed", False),
        ([command_state(retcode=1, result=True, comment="check_cmd determined the state succeeded")], "changed", True),
        ([command_state(comment="check_cmd determined the state failed")], "failed", True),
    ],
)
def test_a_run_is_the_worst_of_its_states(states, status, changed):
    found = verdict(run(*states), only())
    assert (found.status, found.changed) == (status, changed)


@pytest.mark.parametrize(
    ("states", "run_context", "passes"),
    [
        (command_state(retcode=1, stdout="", name="diff a b"), RUN_CONTEXT, True),
        (command_state(retcode=1, stdout="", name="diff a b"), with_option("timeout"), True),
        (command_state(retcode=1, stdout="", name="diff a b"), UNREAD, False),
        (command_state(retcode=1, stdout="diff a b : Timed out after 1 seconds", name="diff a b"), RUN_CONTEXT, False),
        (command_state(retcode=1, name="diff", function="cmd.script"), RUN_CONTEXT, False),
        (command_state(retcode=1, name="robocopy a b"), RUN_CONTEXT, True),
        (command_state(retcode=1, name="diff.exe a b"), with_option("shell", "powershell"), False),
        (command_state(retcode=1, name="robocopy a b"), with_option("shell", "powershell"), False),
    ],
)
def test_exit_1_is_forgiven_only_where_it_is_the_tools(states, run_context, passes):
    assert verdict(run(states), book(presets=["diff", "robocopy"]), run_context).passed is passes


@pytest.mark.parametrize(
    ("ret", "run_context", "why"),
    [
        (run(REPORT, BLOCKED), RUN_CONTEXT, "next did not run"),
        (run(REPORT, HANDLER), UNREAD, "the onchanges state restart was skipped"),
        (replace(run(REPORT, HANDLER), retcode=0, success=True), UNREAD, "the onchanges state restart was skipped"),
        (run(REPORT, state("deploy", None)), RUN_CONTEXT, "deploy had only a dry run"),
        (run(REPORT), UNREAD, "may be terse"),
        (run(state("a"), REPORT), UNREAD, "failhard"),
        (run(state("a"), REPORT, state("listener_web", True, {"a": 1}, function="cmd.mod_watch")), UNREAD, "failhard"),
    ],
)
def test_skipped_work_is_never_green(ret, run_context, why):
    found = verdict(ret, only(), run_context)
    assert found.status == "failed"
    assert why in found.reason
    assert "The minion side would have carried on." in found.reason
    assert not judge_member(STEP, ret, only({"id": "rollout"}), run_context).verdict.passed or ret.salt_passed


@pytest.mark.parametrize(
    ("ret", "run_context"),
    [
        (run(HANDLER, REPORT, state("after")), UNREAD),
        (run(REPORT, args=["failhard=False"]), RUN_CONTEXT),
        (run(REPORT, state("after")), with_option("failhard")),
    ],
)
def test_a_run_that_skipped_nothing_passes(ret, run_context):
    assert judge_member(STEP, ret, only({"id": "rollout"}), run_context).verdict.passed
    assert verdict(ret, only(), run_context).status == "warning"


def test_no_policy_passes_a_skipped_state():
    assert verdict(run(BLOCKED), only(when={"status": "failed"})).status == "failed"


@pytest.mark.parametrize(
    ("states", "passes"),
    [
        ([PRIMARY, FALLBACK], True),
        ([PRIMARY, state("fallback")], True),
        ([PRIMARY, state("fallback", False), state("last")], True),
        ([PRIMARY], False),
        ([FALLBACK, PRIMARY], False),
        ([PRIMARY, state("fallback", False)], False),
        ([PRIMARY, state("fallback", None)], False),
        ([PRIMARY, FALLBACK, state("fallback", False, name="second")], False),
        ([PRIMARY, state("fallback", comment="State was not run because onfail req did not change")], False),
        ([PRIMARY, state("fallback", comment="unless condition is true", skip_watch=True)], False),
        ([PRIMARY, state("fallback", function="cmd.wait")], False),
        ([PRIMARY, FALLBACK, state("next", False, comment=f"{REQUISITE_FAILED}site.primary")], False),
    ],
)
def test_rescued_by(states, passes):
    rules = book(policies={"p": RESCUE, "q": policy({"id": "fallback"}, {"rescued_by": "last"})})
    primary = next(part for part in judge(run(*states), rules, RUN_CONTEXT).parts if part.result.id == "primary")
    assert primary.verdict.passed is passes


def test_a_policy_sees_a_state_that_passed_quietly():
    rules = only({"sls": "site"}, {"output": "deprecated"}, "failed")
    assert verdict(run(state("a", comment="This is deprecated.")), rules).status == "failed"
    assert verdict(run(state("a")), rules).status == "ok"


def test_a_failed_state_in_a_job_that_salt_passed_needs_onfail_stop():
    ret = replace(run(PRIMARY, FALLBACK), retcode=0, success=True)
    assert verdict(ret)[:2] == ("failed", "builtin:reported-failure")


def test_a_rewritten_state_says_why_and_can_be_restored():
    ret = run(state("a"), REPORT)
    new = rewrite(ret, judge(ret, only(), RUN_CONTEXT))
    body = new.value[REPORT[0]]
    assert (new.retcode, new.success, body["result"]) == (0, True, True)
    assert body["comment"].endswith("run\nReconciled as warning by p: Why.")
    assert first_said(new) == ret


def test_a_verdict_from_the_minion_stands_unless_a_master_policy_says_failed():
    ret = run((REPORT[0], marked(REPORT[1], Verdict("warning", "own", "Fine."))))
    assert verdict(ret)[:2] == ("warning", "own")
    assert verdict(ret, only(outcome="failed"))[:2] == ("failed", "p")


def test_a_verdict_from_the_minion_does_not_explain_a_failed_job():
    ret = run((REPORT[0], marked(REPORT[1], Verdict("warning", "own", "Fine."))))
    assert verdict(replace(ret, retcode=1, success=False)).status == "failed"


@pytest.mark.parametrize("status", ["ok", "running", "offline"])
def test_a_forged_mark_leaves_a_failed_state_failed(status):
    assert verdict(run(state("a", False, **{MARK: {"status": status, "reason": "", "raw": {}}}))).status == "failed"


def test_a_forged_mark_is_given_back_with_the_rest():
    ret = run(command_state(**{MARK: "forged"}))
    assert restore(rewrite(ret, judge(ret, only(), RUN_CONTEXT)).value) == ret.value


@pytest.mark.parametrize(("run_context", "status"), [(RUN_CONTEXT, "failed"), (with_option("include_pat"), "changed")])
def test_no_files_under_module_run_are_a_failure_unless_they_were_filtered(run_context, status):
    assert (
        verdict(run(state("get", changes={"cp.cache_dir": []}, function="module.run")), run_context=run_context).status
        == status
    )


@pytest.mark.parametrize("fun", ["state.apply", "state.highstate", "state.sls"])
def test_no_shipped_rule_needs_a_look_at_a_state_that_quietly_passed(fun):
    """Such a rule would multiply what each highstate costs the master."""
    assert judge(run(state("a"), FALLBACK, fun=fun), book(presets=list(preset_names())), RUN_CONTEXT).parts == []
