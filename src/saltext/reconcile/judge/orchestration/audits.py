"""Works out which steps of an orchestration would have run under the audited rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from saltext.reconcile.declarations.dormant import ONFAIL
from saltext.reconcile.judge.orchestration.requisites import Low, Requisites, read_requisites
from saltext.reconcile.judge.returns import Judgement
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.judge.state_runs.skipped_work import Part
from saltext.reconcile.judge.state_runs.states import REQUISITE_FAILED, States, comment_of, run_order
from saltext.reconcile.model.job import AuditedStep
from saltext.reconcile.model.returns import HELD_BACK
from saltext.reconcile.model.status import Verdict, together
from saltext.reconcile.model.step_records import StepResult
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import brief, listing


class _Course(NamedTuple):
    """What became of a step, as its requisites see it."""

    called: bool
    passed: bool
    changes: bool = False


_NOT_REACHED = _Course(False, True)
_SKIPPED = _Course(False, False)
# A step that never ran is taken to work, and to change something.
_ASSUMED = _Course(True, True, True)


def follow_requisites(
    audit: Judgement, states: States, details: Mapping[str, StepResult], chunks: Sequence[Low], failhard: bool
) -> tuple[Judgement, list[AuditedStep]]:
    """Go through the run again with each step's audited verdict, as Salt's requisites and `failhard` would have.

    Gives the audit's verdict on that run, and the steps that it would have skipped or set off.
    """
    lows = {tag_of(low): low for low in chunks}
    parts = {part.tag: part for part in audit.parts}
    real = {tag: _course(states.get(tag)) for tag in (*sorted(states, key=lambda t: run_order(states[t])), *lows)}
    own = {
        tag: _own_verdict(parts[tag], details.get(tag))
        for tag, course in real.items()
        if course.called and tag in parts and "check_cmd" not in lows.get(tag, ())
    }
    if all(verdict.passed == real[tag].passed for tag, verdict in own.items()):
        return audit, []

    replay = _AuditedRun(real, own, details, read_requisites(chunks))
    for tag in real:
        if (low := lows.get(tag, {})) or "_|-listener_" not in tag:  # `listen` handlers run even after failhard.
            replay.take(tag, low, tag in states, bool(low.get("failhard", failhard)))
    judged = [part._replace(verdict=own[part.tag]) if part.tag in own else part for part in audit.parts]
    return replace(audit, verdict=replay.verdict(parts), parts=judged), replay.steps


class _AuditedRun:
    """The course that each step would have taken. Steps are given to it in the order in which they ran."""

    def __init__(
        self,
        real: Mapping[str, _Course],
        own: Mapping[str, Verdict],
        details: Mapping[str, StepResult],
        requisites: Mapping[str, Requisites],
    ) -> None:
        self._real, self._own, self._details, self._requisites = real, own, details, requisites
        self._would = dict(real)
        # For each step that would have gone another way, these are the rules behind that.
        self._rules: dict[str, set[str]] = {}
        self._stopped_by: str | None = None
        # These rules would have carried the run past the step at which `failhard` ended it.
        self._past_the_end: set[str] = set()
        # The steps that would have been skipped or set off.
        self.steps: list[AuditedStep] = []

    def take(self, tag: str, low: Low, was_reached: bool, failhard: bool) -> None:
        course = self._real[tag]
        new, causes = self._whether_called(tag, was_reached)
        if new.called and course.called:
            new, causes = self._by_own_verdict(tag, causes)
        elif new.called != course.called:
            effect = "set off" if new.called else "skipped"
            self.steps.append(
                AuditedStep(str(low.get("__id__", tag)), effect, any(map(low.get, ONFAIL)), sorted(causes))
            )
        self._would[tag] = new
        if new != course:
            self._rules[tag] = causes
        if failhard and not new.passed:
            self._stopped_by = self._stopped_by or tag
        elif failhard and not course.passed:
            self._past_the_end |= causes

    def _whether_called(self, tag: str, was_reached: bool) -> tuple[_Course, set[str]]:
        """The step's course by the steps before it, and the rules that have changed those."""
        if self._stopped_by is not None:
            return _NOT_REACHED, self._rules.get(self._stopped_by, set())
        named = self._requisites.get(tag, {})
        causes = {rule for tags in named.values() for each in tags for rule in self._rules.get(each, ())}
        causes |= set() if was_reached else self._past_the_end
        return _by_requisites(named, self._would) if causes else self._real[tag], causes

    def _by_own_verdict(self, tag: str, causes: set[str]) -> tuple[_Course, set[str]]:
        course, own = self._real[tag], self._own.get(tag)
        if own is None or own.passed == course.passed:
            return course, causes
        # Salt lists a minion that failed among the changes, which a forgiven step then loses.
        changes = own.changed if tag.endswith("_|-state") and own.passed else course.changes
        return _Course(True, own.passed, changes), _rules_of(own, self._details.get(tag))

    def verdict(self, parts: Mapping[str | None, Part]) -> Verdict:
        set_off = [step.id for step in self.steps if step.effect == "set off"]
        verdict = together(
            _final_verdict(parts[tag], self._own.get(tag), self._details.get(tag), set_off)
            for tag, course in self._would.items()
            if course.called and self._real[tag].called and tag in parts
        )
        if verdict.passed and _SKIPPED in self._would.values():  # A rescue never affects requisites.
            return verdict._replace(status="failed", reason="A step would have been skipped.")
        if verdict.passed and set_off:
            unknown = f"That is if the steps that never ran pass too: {brief(listing(set_off))}."
            return verdict._replace(reason=f"{verdict.reason or ''} {unknown}".strip())
        return verdict


def _course(state: dict[str, object] | None) -> _Course:
    if state is None:
        return _NOT_REACHED
    called = not comment_of(state).startswith((REQUISITE_FAILED, HELD_BACK))
    return _Course(called, state["result"] is not False, bool(state.get("changes")))


def _own_verdict(part: Part, detail: StepResult | None) -> Verdict:
    """Give the verdict that requisites would have acted on, which is before any rescue."""
    if detail is not None:
        return (detail.audit or detail).verdict
    rule = part.decision.rule
    return part.result.salt_verdict if rule and "rescued_by" in rule.when else part.decision.verdict


def _final_verdict(part: Part, own: Verdict | None, detail: StepResult | None, set_off: list[str]) -> Verdict:
    if own is None or (part.verdict.passed and not own.passed):  # The latter was rescued.
        return part.verdict
    if detail is not None:
        options = list((detail.audit or detail).rescues.values())
    else:
        options = [tuple((rule.when["rescued_by"], rule.verdict(part.result)) for rule in part.decision.rescues)]
    rescues = [next((verdict for rescuer, verdict in each if rescuer in set_off), None) for each in options]
    if not own.passed and rescues and all(rescues):
        return together(filter(None, rescues))
    return own._replace(reason=f"Step {quote(part.result.id, 100)}: {own.reason}") if detail and own.reason else own


def _rules_of(verdict: Verdict, detail: StepResult | None) -> set[str]:
    """Name the rules that turn a step: its own, and those that turn one of its minions the same way."""
    names = [verdict.policy]
    if detail is not None and detail.audit is not None:
        names += [
            result.policy
            for minion, result in detail.audit.minions.items()
            if result.passed == verdict.passed != detail.minions.get(minion, result).passed
        ]
    return set(filter(None, names))


def _by_requisites(named: Requisites, courses: Mapping[str, _Course]) -> _Course:
    def of(*kinds: str) -> list[_Course]:
        return [courses[tag] for kind in kinds for tag in named.get(kind, ())]

    if not all(each.passed for each in of("require", "watch")):
        return _SKIPPED
    if any(of(kind) and not any(each.passed for each in of(kind)) for kind in ("require_any", "watch_any")):
        return _SKIPPED
    if changers := of("onchanges", "onchanges_any"):
        return _ASSUMED if any(each.passed and each.changes for each in changers) else _NOT_REACHED
    for kind in ONFAIL:
        failed = [each for each in of(kind) if not each.passed]
        # Among others that passed, a step that was only skipped does not set off a handler.
        if len(failed) < len(of(kind)) and (kind == "onfail_all" or not any(each.called for each in failed)):
            return _NOT_REACHED
    return _ASSUMED
