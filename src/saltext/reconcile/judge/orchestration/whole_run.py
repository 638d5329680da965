"""Judges an orchestration that has ended. Its steps have their verdicts by then, and only rescues are open."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.orchestration.audits import follow_requisites
from saltext.reconcile.judge.orchestration.requisites import Low, key_of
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

    steps, parts = [], []
    for part in judgement.parts:
        tag = part.tag or ""
        state = states[tag]
        if tag in details and part.verdict == (part.earlier or part.result.salt_verdict):
            own = details[tag].verdict
            # `check_cmd` may have overruled it since.
            part = part._replace(verdict=own) if audit or own.passed == part.verdict.passed else part
        elif tag in details:  # The step was rescued. Salt lists the minions that failed among its changes.
            changed = part.verdict.status == "changed" or details[tag].verdict.changed
            part = part._replace(verdict=part.verdict._replace(changed=changed))
        # Salt never collects the result of a `parallel` step after `failhard`.
        unawaited = state["result"] is None and comment_of(state) == PARALLEL_STARTED
        if unawaited:
            reason = "The run ended without waiting for this parallel step."
            part = part._replace(verdict=Verdict("warning", reason=reason))
        function, step_id, name, sls = identify(tag, state).values()
        ran = unawaited or executed(state)
        about = tag, function, step_id, name, sls
        steps.append(
            EndedStep(*part.verdict, *about, part.result.skipped, ran, unawaited, key_of(tag), REUSED in state)
        )
        parts.append(part)

    def named(part: Part) -> Verdict:
        verdict = part.verdict
        if part.tag not in details or not verdict.reason:
            return verdict
        return verdict._replace(reason=f"Step {quote(part.result.id, 100)}: {verdict.reason}")

    causes = [part for part in parts if not part.result.skipped]
    verdict = together(map(named, causes))
    if verdict.passed and (len(causes) < len(judgement.parts) or not (audit or judgement.verdict.passed)):
        verdict = judgement.verdict
    return Ending(new, replace(judgement, verdict=verdict, parts=parts), steps)


def _rescues(tag: str, states: States, details: dict[str, StepResult]) -> tuple[Rule, ...]:
    """Give the policy that rescues this step, if each minion that failed it passed the rescuing step."""
    found = []
    later = [each for each, state in states.items() if run_order(state) > run_order(states[tag]) and executed(state)]
    later = [each for each in later if not (each in details and details[each].dry_run)]
    for minion, options in details[tag].rescues.items():
        for rescuer, verdict in options:
            rescuers = [each for each in later if identify(each, states[each])["id"] == rescuer]
            results = [details[each].minions.get(minion) if each in details else None for each in rescuers]
            # A step on the master has no minions to compare.
            if any(not details[tag].minions or (result and result.passed) for result in results):
                found.append((rescuer, verdict))
                break
        else:
            return ()
    if not found:
        return ()
    rescuer, verdict = max(found, key=lambda each: RANK[each[1].status])
    return (
        Rule(
            verdict.policy or "", "master", verdict.status, {}, {"rescued_by": rescuer}, verdict.reason, verdict.reboot
        ),
    )
