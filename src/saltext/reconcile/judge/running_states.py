"""Judges one state as it finishes, while the run can still act on the verdict."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.judge.commands import ran_to_its_end
from saltext.reconcile.judge.context import RunContext, turns_on
from saltext.reconcile.judge.functions import OK
from saltext.reconcile.judge.marks import marked
from saltext.reconcile.judge.module_run import ModuleCall, judge_module_run
from saltext.reconcile.judge.returns import read_any_state
from saltext.reconcile.judge.states import SEPARATOR
from saltext.reconcile.model.returns import Return, read_arguments
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.text import as_text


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


def tag_of(low: Mapping[str, Any]) -> str:
    return SEPARATOR.join(str(low.get(key)) for key in ("state", "__id__", "name", "fun"))


def judge_finished(state: Finished, job: Return, book: Rulebook, run_context: RunContext) -> dict[str, Any]:
    """The state's result, rewritten if a rule applies. `job` says which minion and job it belongs to."""
    low = state.low
    if "check_cmd" in low:  # It has the last word, and speaks after us.
        return state.result
    context = Result(job.minion, as_text(job.fun), read_arguments(job.args).texts(), None, OK)
    declared = repr({key: value for key, value in low.items() if not key.startswith("__") and value is not None})

    def may_have(option: str) -> bool:
        return turns_on(declared, option)

    value = {**state.result, "__sls__": low.get("__sls__"), "__id__": low.get("__id__")}
    result = read_any_state(job, context, tag_of(low), value, book, run_context, may_have, state.dry_run)
    if low.get("stateful") and not state.result.get("changes"):
        _see_code_of_stateful(state, result)
    if low.get("state") == "module":
        verdict, changes = judge_module_run(
            result, low, state.calls, state.last_code, book, run_context, job.daemonless
        )
    else:
        verdict, changes = book.decide(result, run_context.today).verdict, None
    if verdict.policy is None or (low.get("no_log") and verdict.policy.startswith("builtin:") and verdict.passed):
        return state.result
    if low.get("no_log") and verdict.policy.startswith("builtin:"):
        verdict = verdict._replace(reason="The details are hidden by no_log.")
    # The mark keeps the changes that it replaces, where `no_log` would not mask them.
    return marked(state.result, verdict, **({"changes": changes} if changes and not low.get("no_log") else {}))


def _see_code_of_stateful(state: Finished, result: Result) -> None:
    """`stateful` drops the exit code from the changes of a command that printed nothing."""
    code = state.last_code
    if result.command and result.retcode is None and code and ran_to_its_end(result.command, code, (), hidden=True):
        result.retcode = code
