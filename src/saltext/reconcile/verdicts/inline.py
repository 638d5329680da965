"""Judges one state as it finishes, while the run can still act on the verdict."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.status import Verdict
from saltext.reconcile.text import as_text
from saltext.reconcile.verdicts.functions import COMMANDS, OK, read_function
from saltext.reconcile.verdicts.judge import read_any_state
from saltext.reconcile.verdicts.marks import marked
from saltext.reconcile.verdicts.returns import Return, Scene, read_arguments, turns_on
from saltext.reconcile.verdicts.states import SEPARATOR


class Finished(NamedTuple):
    """A state that has just run."""

    # Its declaration: Salt's low chunk.
    low: Mapping[str, Any]
    result: dict[str, Any]
    dry_run: bool
    # The exit code that its last command left in Salt's context.
    last_code: int = 0


def tag_of(low: Mapping[str, Any]) -> str:
    return SEPARATOR.join(str(low.get(key)) for key in ("state", "__id__", "name", "fun"))


def judge_finished(state: Finished, job: Return, book: Rulebook, scene: Scene) -> dict[str, Any]:
    """The state's result, rewritten if a rule applies. `job` says which minion and job it belongs to."""
    low = state.low
    if "check_cmd" in low:  # It has the last word, and speaks after us.
        return state.result
    context = Result(job.minion, as_text(job.fun), read_arguments(job.args).texts(), None, OK)
    declared = repr({key: value for key, value in low.items() if not key.startswith("__") and value is not None})

    def may_have(option: str) -> bool:
        return turns_on(declared, option)

    value = {**state.result, "__sls__": low.get("__sls__"), "__id__": low.get("__id__")}
    result = read_any_state(job, context, tag_of(low), value, book, scene, may_have, state.dry_run)
    if low.get("state") == "module" and result.said.passed:
        _see_swallowed_code(state, job, result)
    verdict = book.decide(result, scene.today).verdict
    if verdict.policy is None or (low.get("no_log") and verdict.policy.startswith("builtin:") and verdict.passed):
        return state.result
    if low.get("no_log") and verdict.policy.startswith("builtin:"):
        verdict = verdict._replace(reason="The details are hidden by no_log.")
    return _marked(state.result, result, verdict)


def _marked(raw: dict[str, Any], result: Result, verdict: Verdict) -> dict[str, Any]:
    if result.sign == "no-daemon" and verdict.passed:
        return marked(raw, verdict, changes={"ret" if raw.get("changes") else "saltutil.refresh_pillar": True})
    return marked(raw, verdict)


def _see_swallowed_code(state: Finished, job: Return, result: Result) -> None:
    """`module.run` ignores the retcode that would have failed the same function as a job."""
    changes = state.result.get("changes")
    if not isinstance(changes, dict) or not changes:
        return
    if "ret" in changes:
        fun, value, args = str(state.low.get("name")), changes["ret"], [dict(state.low)]
    else:
        names = [name for name in changes if str(name).startswith("cmd.")] or list(changes)
        fun, value = str(names[-1]).partition(":")[0], changes[names[-1]]
        given = list(state.low.get(names[-1]) or ())
        keywords = {key: each for arg in given if isinstance(arg, Mapping) for key, each in arg.items()}
        args = [*(arg for arg in given if not isinstance(arg, Mapping)), keywords]
    # A function that says in so many words that it worked is believed.
    claims = value is True or (isinstance(value, dict) and (value.get("retcode") == 0 or value.get("result") is True))
    code = 0 if claims and fun not in COMMANDS else state.last_code
    inner = read_function(
        replace(job, fun=fun, args=args, value=value, retcode=code, success=None), read_arguments(args)
    )
    result.command, result.hidden = inner.command, inner.hidden
    result.texts = (*inner.texts, *result.texts)
    if inner.retcode is not None:
        result.retcode = inner.retcode
    if code or inner.sign == "timed-out":
        result.sign, result.detail = "inner-failure", inner.said.reason or f"{fun} timed out."
