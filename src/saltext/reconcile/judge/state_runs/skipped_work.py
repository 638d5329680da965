"""Applies what is known only once a run has ended: which states were rescued, and what work a failure cut off."""

import functools
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from saltext.reconcile.declarations.dormant import ONCHANGES, waits_for_a_failure, would_have_run
from saltext.reconcile.declarations.job import State
from saltext.reconcile.declarations.names import shown
from saltext.reconcile.declarations.options import Option
from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import StateResult
from saltext.reconcile.judge.state_runs.declared import as_declared, may_be_terse, ran_after, runs_at_the_end
from saltext.reconcile.judge.state_runs.states import (
    REQUISITE_FAILED,
    States,
    comment_of,
    executed,
    identify,
    label,
    run_order,
)
from saltext.reconcile.judge.state_runs.watchers import may_await_a_watch, may_react
from saltext.reconcile.model.evidence import Evidence, unknown
from saltext.reconcile.model.returns import HELD_BACK, MASKED, TRIMMED, WAIT_TAGS
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Decision
from saltext.reconcile.redaction import quote
from saltext.reconcile.text import listing

# A state that has `onfail` as well as `onchanges` says that it was skipped for the first.
_SKIPS = (HELD_BACK, MASKED, TRIMMED)
_SKIP_LETTERS = frozenset(each[0] for each in _SKIPS)
# Other functions take `failhard` from the master's config, whatever the minion's says.
_OWN_CONFIG = ("state.high", "state.template_str")
_BLOCKING = ("require", "require_any", "watch", "watch_any")
_WATCH_ANY = ("watch_any",)
_LISTEN = ("listen",)


class Part(NamedTuple):
    """One result within a return."""

    # The state's key in the run; None for a function.
    tag: str | None
    result: Result
    decision: Decision
    # The decision's verdict, unless the rest of the run says otherwise.
    verdict: Verdict
    # The verdict that the state arrived with.
    earlier: Verdict | None = None
    # For a `module.run` state that passes by the run that it made, the parts of that run.
    inner: "Sequence[Part]" = ()

    @property
    def forgiven_here(self) -> bool:
        """Whether it passes now, though it was a failure when the run acted on it."""
        if self.earlier is None and self.result.known_fault in ("reported-failure", "reported-crash"):
            return self.verdict.passed and self.verdict.policy is not None
        return self.verdict.passed and not (self.earlier or self.result.salt_verdict).passed


def _did_work(tag: str, state: StateResult) -> bool:
    # A `wait` state that nothing triggered passes without a word.
    return executed(state) and (bool(state.get("changes")) or not tag.endswith(WAIT_TAGS))


def rescue(parts: list[Part], states: States) -> list[Part]:
    """Apply each `rescued_by` policy whose rescue took place. The last part comes first, for chains of fallbacks."""
    judged = {part.tag: part for part in parts}
    tags: dict[str | None, list[str]] = {}
    for tag, state in states.items():
        tags.setdefault(identify(tag, state)["id"], []).append(tag)
    starts = {state_id: min(run_order(states[tag]) for tag in group) for state_id, group in tags.items()}

    @functools.cache
    def did_rescue(state_id: str) -> bool:
        group = tags[state_id]
        passed = all(
            states[tag]["result"] is not None and (tag not in judged or judged[tag].verdict.passed) for tag in group
        )
        return passed and any(_did_work(tag, states[tag]) for tag in group)

    for part in reversed(parts):
        for rule in part.decision.rescues:
            rescuer = rule.when["rescued_by"]
            if rescuer in starts and starts[rescuer] > run_order(part.result.value) and did_rescue(rescuer):
                verdict = rule.verdict(part.result)
                judged[part.tag] = part._replace(decision=Decision(verdict, rule), verdict=verdict)
                break
    return list(judged.values())


def hold_skipped_work(
    parts: list[Part], states: States, run: DeclaredRun, run_context: RunContext, dry_run: bool
) -> list[Part]:
    """`parts`, with each forgiven state failed again if its failure may have kept other work from running.

    States that were blocked by forgiven ones pass too, if none of them would have run anyway.
    """
    failhard = run_context.failhard or run.job.arguments.flag("failhard")
    failures = [part for part in parts if part.result.value["result"] is not True]
    blocked, forgiven = list(filter(_is_blocked, failures)), list(filter(_would_pass_requisites, failures))
    all_pass = len(forgiven) + len(blocked) == len(failures)
    finder = functools.partial(SkippedWorkFinder, states, run, failhard, dry_run)
    spared = dict.fromkeys(part.tag or "" for part in blocked)
    if blocked and forgiven and all_pass and finder(True, spared).finds_no_loss(parts):
        return [_excused(part, forgiven[0]) if part.tag in spared else part for part in parts]
    return _held(parts, finder(all_pass and not blocked), run_context.remedy)


def _held(parts: list[Part], finder: "SkippedWorkFinder", minion_side: str) -> list[Part]:
    def held(part: Part) -> Part:
        if (why := next(finder.losses(part.tag or "", part.result), None)) is None:
            return part
        remedy = "rescued_by does not change what requisites do." if _is_rescued(part) else minion_side
        reason = f"{label(part.result)} would be {part.verdict.status} by {part.verdict.policy}, but {why}. {remedy}"
        return part._replace(verdict=part.verdict._replace(status="failed", reason=reason))

    return [held(part) if part.forgiven_here else part for part in parts]


def _excused(blocked: Part, forgiven: Part) -> Part:
    reason = (
        f"{label(blocked.result)} was skipped after a failure that the policy passes. "
        "Its onfail or onchanges would have skipped it too."
    )
    return blocked._replace(verdict=Verdict("ok", forgiven.verdict.policy, reason))


def _is_blocked(part: Part) -> bool:
    return part.result.skipped and not (part.decision.rule or part.earlier)


def _would_pass_requisites(part: Part) -> bool:
    """A rescued state stays a failure to requisites, and so does one that no rule forgave."""
    return part.forgiven_here and not (part.result.skipped or _is_rescued(part))


def _is_rescued(part: Part) -> bool:
    return part.decision.rule is not None and "rescued_by" in part.decision.rule.when


def _not_plainly_passed(states: States) -> list[tuple[str, StateResult]]:
    """Rules out most states of a highstate by the first letter of their comment, which is the cheapest test."""
    return [
        (tag, state)
        for tag, state in states.items()
        if state["result"] is not True
        or type(said := state.get("comment")) is not str
        or (said and said[0] in _SKIP_LETTERS and said.startswith(_SKIPS))
    ]


class _Waiting:
    """States that may have been waiting for another's changes, each with its number in the run."""

    def __init__(
        self, run: DeclaredRun, states: Sequence[tuple[State, int]], kinds: tuple[str, ...], all_pass: bool
    ) -> None:
        self._run, self._states, self._kinds, self._all_pass = run, states, kinds, all_pass
        self._last = max((order for _, order in states), default=-1)

    @functools.cached_property
    def _candidates(self) -> Callable[[State], Sequence[int]]:
        return self._run.index([state for state, _ in self._states], self._kinds)

    def on(self, failed: State, order: int) -> Iterator[tuple[str, Evidence]]:
        """The id of each that came after `failed` and may have a requisite on it."""
        for position in self._candidates(failed) if self._last > order else ():
            state, its_order = self._states[position]
            is_later = its_order > order and state != failed
            if not is_later or (link := self._run.requisite(state, self._kinds, failed)).absent:
                continue
            if not (self._all_pass and waits_for_a_failure(self._run.tree, state)):
                yield quote(shown(state.id), 100), link


class SkippedWorkFinder:
    """The states of a run that did nothing, and what their declarations say about why."""

    def __init__(
        self,
        states: States,
        run: DeclaredRun,
        failhard: bool,
        dry_run: bool,
        all_pass: bool,
        spared: Collection[str] = (),
    ) -> None:
        """`all_pass` says that no state would have failed, had the forgiven ones passed.

        `spared` has the tags of states that a failed requisite blocked, and that are taken to have had nothing to do.
        """
        self._states, self._run, self._failhard, self._dry_run = states, run, failhard, dry_run
        self._all_pass, self._spared = all_pass, spared
        self._blocked: dict[str, list[str]] = {}
        # The tags of the states that were not called.
        self._skipped: list[str] = []
        self._last_untried = -1, ""
        for tag, state in _not_plainly_passed(states):
            if tag in spared:
                continue
            comment = "" if state.get("changes") else comment_of(state)
            if comment.startswith(REQUISITE_FAILED):
                for culprit in comment.removeprefix(REQUISITE_FAILED).partition("\n")[0].split(", "):
                    self._blocked.setdefault(culprit, []).append(identify(tag, state)["id"] or "")
            elif comment.startswith(_SKIPS):
                self._skipped.append(tag)
            elif state["result"] is None and not state.get("changes") and not dry_run:
                self._last_untried = max(self._last_untried, (run_order(state), as_declared(tag, state).id))
        self._victims = functools.cache(lambda culprit: listing(self._blocked.get(culprit, ())))

    def losses(self, tag: str, result: Result) -> Iterator[str]:
        """Each way in which the failure of this state may have cost work."""
        failed, order = as_declared(tag, result.value), run_order(result.value)
        # Salt joins the culprits with commas, so an id that holds one is known by its first piece.
        if names := self._victims(f"{result.sls}.{result.id}".partition(", ")[0]):
            yield f"{names} did not run because of it"
        # A command or a function that works has changes, even if its failure has none.
        changes = result.value.get("changes") or (failed.module in ("cmd", "module") and tag not in self._spared)
        if changes and not runs_at_the_end(tag):
            yield from self._handlers_not_set_off(failed, order, bool(result.value.get("changes")))
        # When a `prereq` state fails, the state that it prepares for keeps the result of its dry run.
        if self._last_untried[0] > order:
            yield f"{quote(self._last_untried[1], 100)} had only a dry run after it, as when a prereq fails"
        for name, link in () if self._dry_run else self._perhaps_untried.on(failed, order):
            yield f"{name} may have had only the dry run for a prereq{_because(link)}"
        if not self._dry_run and not ran_after(order, self._states, runs_at_the_end(tag)):
            yield from self._cut_off(failed, runs_at_the_end(tag))

    def _handlers_not_set_off(self, failed: State, order: int, has_changes: bool) -> Iterator[str]:
        for name, link in self._skipped_handlers.on(failed, order):
            yield f"the onchanges state {name} was skipped after it{_because(link)}"
        for name, link in self._idle_watchers.on(failed, order):
            yield f"{name} did nothing after it, and may have been waiting for its changes{_because(link)}"
        if self._may_be_terse:
            yield from self._missing_handlers(failed)
        # Salt calls the listeners of a state that has changes, whether it failed or not.
        for name, link in () if has_changes else self._idle_listeners.on(failed, order):
            yield f"{name} was not called, and may have been listening for its changes{_because(link)}"

    def _waiting(self, tags: Iterable[str], kinds: tuple[str, ...]) -> _Waiting:
        states = [(as_declared(tag, self._states[tag]), run_order(self._states[tag])) for tag in tags]
        return _Waiting(self._run, states, kinds, self._all_pass)

    @functools.cached_property
    def _skipped_handlers(self) -> _Waiting:
        """`watch_any` can set off a state that was skipped for its `onfail`."""
        return self._waiting(self._skipped, ONCHANGES + _WATCH_ANY)

    @functools.cached_property
    def _idle_watchers(self) -> _Waiting:
        """`watch_any` passes over a state that failed, and leaves no trace of the handler that it did not call."""
        # The first test spares most small runs the reading of their files.
        possible = any(self._idle()) and self._run.tree.may_use("watch_any")
        return self._waiting(self._idle() if possible else (), _WATCH_ANY)

    @functools.cached_property
    def _idle_listeners(self) -> _Waiting:
        """Listeners are called when the run has ended, wherever they stand in it and whatever else they wait for."""
        states: list[State] = []
        if self._run.tree.may_use("listen"):
            called = {as_declared(tag, state) for tag, state in self._states.items() if runs_at_the_end(tag)}
            states = [as_declared(tag, state) for tag, state in self._states.items() if may_react(tag)]
            states = [each for each in (*states, *self._run.missing * self._may_be_terse) if each not in called]
        return _Waiting(self._run, [(state, sys.maxsize) for state in states], _LISTEN, False)

    @functools.cached_property
    def _perhaps_untried(self) -> _Waiting:
        """Where a failure blocks the state that a `prereq` prepares for, its dry run may stand, and may have passed."""
        results = self._states.items() if self._run.tree.suggests_prereq else ()
        passed = (tag for tag, state in results if state["result"] is True and not state.get("changes"))
        prepared = (tag for tag in passed if self._run.tree.may_be_prepared_for(as_declared(tag, self._states[tag])))
        return self._waiting(prepared, _BLOCKING)

    @functools.cached_property
    def _missing(self) -> _Waiting:
        states = () if self._run.tree.gap else self._run.missing
        return _Waiting(self._run, [(state, sys.maxsize) for state in states], ONCHANGES + _WATCH_ANY, self._all_pass)

    def _idle(self) -> Iterator[str]:
        states = self._states.items()
        return (tag for tag, state in states if may_await_a_watch(tag, state) and not runs_at_the_end(tag))

    @functools.cached_property
    def _may_be_terse(self) -> bool:
        return may_be_terse(self._run.job.fun, self._run.job.arguments, self._states)

    def _missing_handlers(self, failed: State) -> Iterator[str]:
        for name, link in self._missing.on(failed, 0):
            yield f"the handler {name} is missing from the return{_because(link)}"
        if (known := self._run.tree.blind_spot(failed)).unknown:
            yield f"the return may be terse, and lack a handler that was skipped{_because(known)}"

    def _cut_off(self, failed: State, is_listener: bool) -> Iterator[str]:
        failhard = self._run.tree.option(failed, Option("failhard", default=self._failhard))
        if failhard.absent and self._run.job.fun in _OWN_CONFIG:
            failhard = unknown("the minion's config may set failhard")
        if failhard.absent:
            return
        why = "it was the last state to run, and failhard may have ended the run there"
        if is_listener or self._run.tree.blind_spot(failed).unknown:
            yield f"{why}{_because(failhard)}"
        elif lost := next(self._never_reached(), None):
            yield f"{why}, before {quote(shown(lost.id), 100)}{_because(failhard)}"

    def _never_reached(self) -> Iterator[State]:
        missing = self._run.missing
        return would_have_run(self._run, missing, self._changing) if self._all_pass else iter(missing)

    def finds_no_loss(self, parts: list[Part]) -> bool:
        """Whether the spared states would not have run anyway, and neither they nor the forgiven ones cost any work."""
        spared = [as_declared(tag, self._states[tag]) for tag in self._spared]
        if any(map(runs_at_the_end, self._spared)) or any(would_have_run(self._run, spared, self._changing)):
            return False
        failures = (part for part in parts if part.forgiven_here or part.tag in self._spared)
        return not any(any(self.losses(part.tag or "", part.result)) for part in failures)

    @functools.cached_property
    def _changing(self) -> list[State]:
        """The states that may have had changes, had the forgiven ones passed."""
        return [
            as_declared(tag, state)
            for tag, state in self._states.items()
            if (state.get("changes") or not state["result"]) and tag not in self._spared
        ]


def _because(evidence: Evidence) -> str:
    return f" ({evidence.why})"
