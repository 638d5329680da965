"""Judges the calls that a state made, in `module.run` or in a slot, by the verdict that each would get as a job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from saltext.reconcile.judge.calls.by_contract import BY_LOOKUP, contract_of
from saltext.reconcile.judge.calls.functions import COMMANDS, reports_no_success
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.returns import Judgement, judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.model.returns import Observed, Return
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook


class ModuleCall(NamedTuple):
    fun: str
    # As the state declares them, with a mapping for each keyword.
    args: Sequence[object]
    value: object
    # The exit code that it left in Salt's context. A job would take it as its retcode, but `module.run` ignores it.
    code: int
    # The source file that provides the function, if that is known.
    provider: str | None = None
    # What the minion side saw of the call.
    observed: Observed | None = None


class _Judged(NamedTuple):
    ret: Return
    judgement: Judgement
    # Whether `module.run` took its return for a failure.
    rejected: bool

    @property
    def counts_against(self) -> bool:
        return not self.judgement.verdict.passed or (self.rejected and not self.ruled)

    @property
    def ruled(self) -> bool:
        """A lookup that worked has only answered. `module.run` ignores its exit code, and still fails on False."""
        return self.judgement.ruled and self.judgement.verdict.policy != BY_LOOKUP


def judge_module_run(
    result: Result,
    low: Mapping[str, object],
    calls: Sequence[ModuleCall],
    last_code: int,
    provider: str | None,
    book: Rulebook,
    run_context: RunContext,
    job: Return,
) -> tuple[Verdict, dict[str, object] | None] | None:
    """The state's verdict, and its changes if they are to be replaced. None if some of its calls were not seen."""
    changes = result.value.get("changes")
    changes = changes if isinstance(changes, dict) else {}
    if old_syntax := not calls and "ret" in changes:
        calls = [ModuleCall(str(low.get("name")), _old_arguments(low), changes["ret"], last_code, provider)]
    elif not calls or len(calls) < sum("." in str(key) for key in low):
        return None  # A function that refused its arguments was never called.
    judged = []
    for call in calls:
        ret = _as_job(call, job, book)
        kept = not old_syntax and any(call.value is each for each in changes.values())
        judged.append(_Judged(ret, judge(ret, book, run_context), not result.salt_verdict.passed and not kept))
    verdict = _verdict_by_calls(result, judged, book, run_context.today)
    return verdict, _with_rejected_returns(changes, judged, old_syntax) if verdict.passed else None


def _verdict_by_calls(result: Result, judged: list[_Judged], book: Rulebook, today: str) -> Verdict:
    against = [each for each in judged if each.counts_against]
    ruled = [each for each in judged if each.ruled]
    result = _with_evidence_of(result, against or ruled or judged[-1:])
    decision = book.decide(_with_inner_failure(result, against, book), today)
    verdict = decision.verdict
    if failed_by_policy := [each for each in against if _by_policy(each.judgement.verdict)]:
        verdict = failed_by_policy[0].judgement.verdict
    elif ruled and not against and not _by_policy(verdict):
        verdict = together(each.judgement.verdict for each in ruled)
    return verdict._replace(changed=verdict.changed or (decision.rule is None and result.salt_verdict.changed))


def _with_inner_failure(result: Result, against: list[_Judged], book: Rulebook) -> Result:
    failed = next((each for each in against if not book.leaves_alone(each.ret.fun)), None)
    if failed is None or not result.salt_verdict.passed:
        return result
    return replace(result, known_fault="inner-failure", detail=f"{failed.ret.fun}: {failed.judgement.verdict.reason}")


def _with_rejected_returns(
    changes: dict[str, object], judged: list[_Judged], old_syntax: bool
) -> dict[str, object] | None:
    """`module.run` leaves out the returns that it rejected, and `onchanges` goes by what is there."""
    rejected = {"ret" if old_syntax else each.ret.fun: each for each in judged if each.rejected}
    restored = {key: rewrite(each.ret, each.judgement).value for key, each in rejected.items()}
    return {**changes, **restored} if restored else None


def slot_failure(calls: Sequence[ModuleCall], job: Return, book: Rulebook, run_context: RunContext) -> str | None:
    """Why the first of a state's slots that failed did so."""
    for call in calls:
        # A slot that gives a number or a truth value asks a question, as `cmd.retcode` does.
        asked = call._replace(code=0) if isinstance(call.value, int) else call
        verdict = judge(_as_job(asked, job, book), book, run_context).verdict
        if not verdict.passed and (verdict.policy or not book.leaves_alone(call.fun)):
            return f"{call.fun}: {verdict.reason}"
    return None


def _old_arguments(low: Mapping[str, object]) -> list[object]:
    """The old syntax puts `m_` before a name that the state uses itself, and nests further keywords."""
    own = ("name", "fun", "state", "kwargs")
    named = {key[2:] if key[:2] == "m_" else key: each for key, each in low.items() if key not in own}
    more = low.get("kwargs")
    return [{**named, **(more if isinstance(more, Mapping) else {})}]


def _as_job(call: ModuleCall, job: Return, book: Rulebook) -> Return:
    keywords = {key: each for arg in call.args if isinstance(arg, Mapping) for key, each in arg.items()}
    args = [*(arg for arg in call.args if not isinstance(arg, Mapping)), keywords]
    said = call.value if isinstance(call.value, dict) else {}
    code = call.code
    if said.get("result") is False or reports_no_success(contract_of(Return(job.minion, call.fun), book), said):
        code = code or 1
    elif call.fun not in COMMANDS and (call.value is True or said.get("retcode") == 0 or said.get("result") is True):
        code = 0  # The function says explicitly that it worked.
    seen = call.observed or (job.observed._replace(provider=call.provider) if job.observed else None)
    return Return(
        job.minion, call.fun, args, call.value, code, daemonless=job.daemonless, observed=seen, called_by_state=True
    )


def _with_evidence_of(result: Result, calls: list[_Judged]) -> Result:
    """`result` with the output of these calls, and with the command and exit code if there is only one."""
    inner = [part.result for each in calls for part in each.judgement.parts]
    alone = len(calls) == len(inner) == 1
    return replace(
        result,
        texts=(*(text for each in inner for text in each.texts), *result.texts),
        hidden=any(each.hidden or each.state for each in inner) or not inner,
        removed=next(filter(None, (each.removed for each in inner)), None),
        command=inner[0].command if alone else None,
        retcode=inner[0].retcode if alone else None,
    )


def _by_policy(verdict: Verdict) -> bool:
    return verdict.policy is not None and not verdict.policy.startswith(("builtin:", "preset:"))
