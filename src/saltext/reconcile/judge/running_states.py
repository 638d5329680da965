"""Judges one state as it finishes, while the run can still act on the verdict."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from saltext.reconcile.declarations.options import Option
from saltext.reconcile.judge.calls.commands import ran_to_its_end
from saltext.reconcile.judge.calls.functions import OK
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.findings import by_findings
from saltext.reconcile.judge.marks import HIDDEN_BY_NO_LOG, MARK, marked, read_mark, unmarked
from saltext.reconcile.judge.module_run import ModuleCall, judge_module_run, slot_failure
from saltext.reconcile.judge.state_runs.module_states import read_module_run
from saltext.reconcile.judge.state_runs.states import SEPARATOR, read_state
from saltext.reconcile.model.returns import MASKED, Return, read_arguments
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import as_text

_BY_CHECK = "builtin:parallel-check"


class Finished(NamedTuple):
    """A state that has just run."""

    # Its declaration: Salt's low chunk.
    low: Mapping[str, Any]
    result: dict[str, Any]
    dry_run: bool
    # The exit code that its last command left in Salt's context.
    last_code: int = 0
    # What a `module.run` state called, in the syntax that allows several functions.
    calls: Sequence[ModuleCall] = ()
    # In the old syntax, the source file that provides the one function.
    provider: str | None = None
    # The calls that filled its slots.
    slots: Sequence[ModuleCall] = ()
    # Its `check_cmd` has `decided` the result, or has `passed` or `failed` after a `parallel` state.
    check: str | None = None
    # Why each runner failed that a `salt.parallel_runners` step ran.
    failed_runners: Sequence[str] = ()


def tag_of(low: Mapping[str, object]) -> str:
    return SEPARATOR.join(str(low.get(key)) for key in ("state", "__id__", "name", "fun"))


def judge_finished(state: Finished, job: Return, book: Rulebook, run_context: RunContext) -> dict[str, Any]:
    """The state's result, rewritten if a rule applies. `job` says which minion and job it belongs to."""
    if "check_cmd" in state.low:  # Salt runs check_cmd after this, and takes its answer.
        return state.result
    if job.observed and job.observed.findings:
        return _with_findings(state, job.observed.findings, job, book, run_context)
    result = _read(state, job)
    verdict, changes = _own_verdict(result, state, job, book, run_context)
    if verdict.policy is None and state.low.get("no_log") and _fails_once_masked(result, book, run_context):
        return marked(state.result, verdict._replace(reason="It was judged on the minion, before no_log masked it."))
    if verdict.passed and (fault := _fault_around(result, state, job, book, run_context)):
        decision = book.decide(fault, run_context.today)
        if decision.rule and not decision.verdict.passed:
            verdict, changes = decision.verdict, None
    return _rewritten(state, verdict, changes)


def _with_findings(
    state: Finished, findings: Sequence[tuple[str, str]], job: Return, book: Rulebook, run_context: RunContext
) -> dict[str, Any]:
    """Findings come in a question of their own, so the state may have a verdict already."""
    earlier = read_mark(state.result) if MARK in state.result else None
    raw = unmarked(state.result)
    # What a rule has failed or forgiven stays so.
    is_decided = earlier is not None and (not earlier.passed or raw["result"] is False)
    verdict = None if is_decided else by_findings(_read(state, job), findings, book, run_context.today)
    if verdict is None:
        return state.result
    if verdict.passed and state.dry_run and raw["result"] is False:
        return marked(raw, verdict, result=None)  # The states that require this one must see it as pending too.
    return _rewritten(state._replace(result=raw), verdict, None)


def _read(state: Finished, job: Return) -> Result:
    low = state.low
    context = Result(job.minion, as_text(job.fun), read_arguments(job.args).texts(), None, OK)
    value = {**state.result, "__sls__": low.get("__sls__"), "__id__": low.get("__id__")}
    has_option = functools.partial(Option.in_chunk, low=low)
    # A `watch` runs `mod_watch`, but Salt files the result under the function that was written.
    tag = tag_of({**low, "fun": low.get("sfun")} if "__reqs__" in low else low)
    result = read_state(context, tag, unmarked(value), has_option, state.dry_run)
    if low.get("stateful") and not state.result.get("changes"):
        return _with_code_of_stateful(result, state.last_code)
    return result


def _own_verdict(
    result: Result, state: Finished, job: Return, book: Rulebook, run_context: RunContext
) -> tuple[Verdict, dict[str, Any] | None]:
    """The verdict on what the state's function did, and its changes if they are to be replaced."""
    low, by_calls = state.low, None
    if low.get("state") == "module" and state.check != "decided":
        by_calls = judge_module_run(result, low, state.calls, state.last_code, state.provider, book, run_context, job)
    has_option = functools.partial(Option.in_chunk, low=low)
    verdict, changes = by_calls or (
        book.decide(read_module_run(result, job, book, run_context, has_option), run_context.today).verdict,
        None,
    )
    if state.check == "passed" and not verdict.passed and not _by_policy(verdict):
        status = "changed" if verdict.changed else "ok"
        return Verdict(status, _BY_CHECK, "Its check_cmd passed, and decides the result.", verdict.changed), None
    return verdict, changes


def _rewritten(state: Finished, verdict: Verdict, changes: dict[str, object] | None) -> dict[str, Any]:
    if verdict.policy is None:
        return state.result
    if not state.low.get("no_log"):
        return marked(state.result, verdict, **({"changes": changes} if changes else {}))
    # `no_log` would not mask the mark, which keeps the changes that it replaces, nor a reason that quotes the output.
    if verdict.policy.startswith("builtin:") and verdict.policy != _BY_CHECK:
        return state.result if verdict.passed else marked(state.result, verdict._replace(reason=HIDDEN_BY_NO_LOG))
    return marked(state.result, verdict)


def _by_policy(verdict: Verdict) -> bool:
    return not (verdict.policy or "builtin:").startswith(("builtin:", "preset:"))


def _fails_once_masked(result: Result, book: Rulebook, run_context: RunContext) -> bool:
    """Whether the master would fail this state only because `no_log` keeps it from checking a rule."""
    changes = dict.fromkeys(result.value.get("changes") or (), MASKED)
    value = {**result.value, "name": MASKED, "comment": MASKED, "changes": changes}
    rule = book.decide(replace(result, value=value, texts=(MASKED,), whole_stderr=False), run_context.today).rule
    return rule is not None and rule.unconfirmed


def _fault_around(
    result: Result, state: Finished, job: Return, book: Rulebook, run_context: RunContext
) -> Result | None:
    """`result` with a failure of what ran around the state's function or under it: a slot, `check_cmd` or a runner.

    The state's own exit code is taken out, so that a preset or a policy for that code does not forgive this.
    """
    if state.check == "failed":
        return replace(result, known_fault="failed-check", detail=None, command=None, retcode=None)
    if state.failed_runners:
        return replace(result, known_fault="relay", detail=" ".join(sorted(state.failed_runners)))
    if detail := slot_failure(state.slots, job, book, run_context):
        return replace(result, known_fault="failed-slot", detail=detail, command=None, retcode=None)
    return None


def _with_code_of_stateful(result: Result, code: int) -> Result:
    """`stateful` drops the exit code from the changes of a command that printed nothing."""
    if result.command and result.retcode is None and code and ran_to_its_end(result.command, code, (), hidden=True):
        return replace(result, retcode=code)
    return result
