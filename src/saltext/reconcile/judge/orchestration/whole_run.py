"""Judges an orchestration that has ended. Its steps have their verdicts by then, and only rescues are open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import StateResult
from saltext.reconcile.judge.orchestration.audits import follow_requisites
from saltext.reconcile.judge.orchestration.requisites import Low
from saltext.reconcile.judge.returns import Judgement, judge
from saltext.reconcile.judge.rewrite import rewrite
from saltext.reconcile.judge.state_runs.skipped_work import Part
from saltext.reconcile.judge.state_runs.states import (
    States,
    comment_of,
    executed,
    find_states,
    identify,
    run_order,
    with_states,
)
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.job import AuditedStep
from saltext.reconcile.model.returns import PARALLEL_STARTED, Return
from saltext.reconcile.model.status import RANK, Verdict, together
from saltext.reconcile.model.step_records import DETAIL, REUSED, EndedStep, StepResult
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision, Rulebook
from saltext.reconcile.policy.rules import Rule
from saltext.reconcile.redaction import quote


class Ending(NamedTuple):
    new: Return
    judgement: Judgement
    # This holds every step's verdict, in run order.
    steps: list[EndedStep]


class _AfterSteps(Rulebook):
    """The same rules, except that a step that has been judged minion by minion is not judged again as a whole."""

    def __init__(self, book: Rulebook, judged: dict[tuple[str | None, ...], tuple[Rule, ...]]) -> None:
        self.__dict__.update(book.__dict__)
        self._judged = judged

    def decide(self, result: Result, today: str) -> Decision:
        rescues = self._judged.get((result.state, result.id, result.name, result.sls))
        return super().decide(result, today) if rescues is None else Decision(result.salt_verdict, rescues=rescues)


def without_details(value: Any) -> Any:
    states = {tag: {k: v for k, v in state.items() if k != DETAIL} for tag, state in (find_states(value) or {}).items()}
    return with_states(value, states, not value.get("retcode"))


def functions_called(value: object) -> Iterator[str]:
    """Yield the functions whose returns an orchestration's steps hold, including nested ones."""
    for tag, state in (find_states(value) or {}).items():
        step, changes = identify(tag, state), state.get("changes")
        prefix = {"salt.runner": "runner.", "salt.wheel": "wheel."}.get(step["state"] or "", "")
        yield f"{prefix}{step['name']}"
        if isinstance(changes, dict):
            yield from map(str, changes)  # module.run keys them by function.
            yield from functions_called(changes.get("return"))


def audit_orchestration(
    ret: Return, trial: Rulebook, run_context: RunContext, chunks: Sequence[Low]
) -> tuple[Judgement, list[AuditedStep]]:
    """Judge the run that the audited rules would have led to. `chunks` holds the declarations of its steps."""
    states = find_states(ret.value) or {}
    judgement = judge_orchestration(ret, trial, run_context, audit=True).judgement
    return follow_requisites(judgement, states, _details(states), chunks, run_context.failhard)


def _details(states: States) -> dict[str, StepResult]:
    return {tag: read_document(state[DETAIL], StepResult) for tag, state in states.items() if DETAIL in state}


def judge_orchestration(ret: Return, book: Rulebook, run_context: RunContext, audit: bool = False) -> Ending:
    """`ret` holds steps with their details. With `audit`, the steps' audited verdicts count."""
    states = find_states(ret.value) or {}
    details = _details(states)
    if audit:
        details = {tag: detail.audit or detail for tag, detail in details.items()}
    judged = {
        tuple(identify(tag, states[tag]).values()): _rescues(tag, states, details) if detail.rescues else ()
        for tag, detail in details.items()
    }
    plain = replace(ret, value=without_details(ret.value))
    judgement = judge(plain, _AfterSteps(book, judged), run_context, thorough=True)
    new = rewrite(plain, judgement)

    parts = [_as_step(part, details.get(part.tag or ""), audit) for part in judgement.parts]
    steps = [_ended(part, states[part.tag or ""]) for part in parts]
    causes = [part for part in parts if not part.result.skipped]
    verdict = together(_naming_the_step(part) if part.tag in details else part.verdict for part in causes)
    if verdict.passed and (len(causes) < len(parts) or not (audit or judgement.verdict.passed)):
        verdict = judgement.verdict
    return Ending(new, replace(judgement, verdict=verdict, parts=parts), steps)


def _as_step(part: Part, detail: StepResult | None, audit: bool) -> Part:
    """`part` with the verdict that the step was given minion by minion."""
    if _is_unawaited(part.result.value):
        return part._replace(verdict=Verdict("warning", reason="The run ended without waiting for this parallel step."))
    if detail is None:
        return part
    if part.verdict == (part.earlier or part.result.salt_verdict):
        # `check_cmd` may have overruled it since.
        return part._replace(verdict=detail.verdict) if audit or detail.verdict.passed == part.verdict.passed else part
    # The step was rescued. Salt lists the minions that failed among its changes.
    return part._replace(
        verdict=part.verdict._replace(changed=part.verdict.status == "changed" or detail.verdict.changed)
    )


def _is_unawaited(state: StateResult) -> bool:
    """Salt never collects the result of a `parallel` step after `failhard`."""
    return state["result"] is None and comment_of(state) == PARALLEL_STARTED


def _ended(part: Part, state: StateResult) -> EndedStep:
    tag, unawaited = part.tag or "", _is_unawaited(state)
    function, step_id, name, sls = identify(tag, state).values()
    about, ran = (tag, function, step_id, name, sls), unawaited or executed(state)
    return EndedStep(*part.verdict, *about, part.result.skipped, ran, unawaited, reused=REUSED in state)


def _naming_the_step(part: Part) -> Verdict:
    verdict = part.verdict
    return (
        verdict._replace(reason=f"Step {quote(part.result.id, 100)}: {verdict.reason}") if verdict.reason else verdict
    )


def _rescues(tag: str, states: States, details: dict[str, StepResult]) -> tuple[Rule, ...]:
    """Give the policy that rescues this step, if each minion that failed it passed the rescuing step."""
    later: dict[str | None, list[StepResult | None]] = {}
    for each, state in states.items():
        detail = details.get(each)
        if run_order(state) > run_order(states[tag]) and executed(state) and not (detail and detail.dry_run):
            later.setdefault(identify(each, state)["id"], []).append(detail)

    def passed(rescuer: str, minion: str) -> bool:
        results = [detail and detail.minions.get(minion) for detail in later.get(rescuer, ())]
        # A step on the master has no minions to compare.
        return any(not details[tag].minions or (result and result.passed) for result in results)

    rescues = details[tag].rescues.items()
    found = [next((each for each in options if passed(each[0], minion)), None) for minion, options in rescues]
    if not found or None in found:
        return ()
    rescuer, verdict = max(filter(None, found), key=lambda each: RANK[each[1].status])
    when = {"rescued_by": rescuer}
    return (Rule(verdict.policy or "", "master", verdict.status, {}, when, verdict.reason, verdict.reboot),)
