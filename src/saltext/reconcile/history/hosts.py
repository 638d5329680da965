"""Follows the eventful states of one minion from run to run, and says which problems the minion has."""

from collections.abc import Iterator

import msgspec

from saltext.reconcile.history.environments import picks_the_same_states, runs_the_same_files
from saltext.reconcile.history.runs import MinionRun
from saltext.reconcile.history.state_history import (
    CHANGED,
    FAILED,
    FORGIVEN,
    IDLE,
    MAX_CAUSES,
    NO_TOP_FILE,
    PASSED,
    WINDOW,
    Sighting,
    StateHistory,
)
from saltext.reconcile.history.tables import HIGHSTATE
from saltext.reconcile.ledger.run_summary import RunSummary, StateSummary, unpack_keys
from saltext.reconcile.model.status import PASSING

_DIGESTS = 8
# Beyond this many, the oldest states that have no problem are forgotten. An id can be new in every run.
_MAX_STATES = 2000
# A run that has no timing bounds its states' times by this many milliseconds.
_UNKNOWN = 1 << 40


class HostHistory(msgspec.Struct, array_like=True):
    at: float = 0
    jid: str = ""
    states: dict[int, StateHistory] = {}
    # For each set of states that it ran lately: how many runs had it, and the last one's `floor`.
    digests: dict[int, tuple[int, int]] = {}
    # These problems are of a whole run, such as a render error. Each has the scopes that it was seen in, one to a line.
    # A highstate's environment counts as a part of its scope here.
    errors: dict[str, str] = {}

    def problems(self) -> dict[str, str]:
        """Give the kind of each problem by its id."""
        kinds = {each: kind for state in self.states.values() for each, kind in state.problems.items()}
        return kinds | dict.fromkeys(self.errors, "failing")

    def drop(self, problem: str) -> None:
        self.errors.pop(problem, None)
        for state in self.states.values():
            if state.problems.pop(problem, None) and not state.failures():
                state.failing_in, state.set_off = [], False

    def untested(self, run: MinionRun) -> list[str]:
        """List the failures that this run, the last one added, should have had a say on, and did not try again."""
        elsewhere = run.scope == HIGHSTATE and bool(run.environment)
        found = [each for each, scopes in self.errors.items() if HIGHSTATE in scopes] if elsewhere else []
        for state in self.states.values():
            if state.problems and (state.in_highstate if run.scope == HIGHSTATE else state.scope == run.scope):
                skipped = state.outcomes.endswith(IDLE) or state.set_off or state.listens_for() is not None
                found += state.failures() if skipped or (elsewhere and {*state.failing_in} - {run.environment}) else ()
        return found

    def add(self, run: MinionRun, summary: RunSummary) -> list[Sighting]:
        """Take in the minion's next real run. A problem that this ends is no longer in `problems`."""
        self.at, self.jid = run.row.at, run.row.jid
        listed: dict[int, list[StateSummary]] = {}
        for result in summary.results:
            listed.setdefault(result.key, []).append(result)
        sightings = list(self._judge_whole_run(run, summary))
        if not summary.cut and (unlisted := [key for key in self.states if key not in listed]):
            sightings += self._judge_unlisted(run, summary, unlisted)
        for key, results in listed.items():
            if not all(result.skipped for result in results):
                sightings += self._judge_listed(run, summary, key, results)
        earlier, _ = self.digests.pop(summary.digest, (0, 0))
        if summary.states:
            self.digests[summary.digest] = min(earlier + 1, WINDOW), summary.floor
            self.digests = dict(list(self.digests.items())[-_DIGESTS:])
        self.states = {key: state for key, state in self.states.items() if state.is_eventful()}
        if (excess := len(self.states) - _MAX_STATES) > 0:
            for key in [key for key, state in self.states.items() if not state.problems][:excess]:
                del self.states[key]
        return sightings

    def add_lost(self, run: MinionRun) -> list[Sighting]:
        """Take in a run whose return never came. It says nothing of any state, and its return may still arrive."""
        self.at = run.started
        return list(self._judge_whole_run(run, RunSummary(run.scope == HIGHSTATE)))

    def _judge_whole_run(self, run: MinionRun, summary: RunSummary) -> Iterator[Sighting]:
        row, scope = run.row, f"{run.scope} {run.environment}".strip() if run.scope == HIGHSTATE else run.scope
        errors = {each: set(scopes.splitlines()) for each, scopes in self.errors.items()}
        if row.status not in PASSING and not any(result.failed_by_itself for result in summary.results):
            sighting = Sighting.failing(row.minion, None, None, row.reason)
            if sighting.id in errors or sum(scope in each for each in errors.values()) < MAX_CAUSES:
                errors.setdefault(sighting.id, set()).add(scope)
                yield sighting
        elif errors and all(result.function != NO_TOP_FILE for result in summary.results):
            complete = _is_complete_highstate(run, summary) and summary.ended_on is None
            for scopes in errors.values():
                scopes -= {scope, *(each for each in scopes if (scope == HIGHSTATE if HIGHSTATE in each else complete))}
        self.errors = {each: "\n".join(sorted(scopes)) for each, scopes in errors.items() if scopes}

    def _judge_listed(
        self, run: MinionRun, summary: RunSummary, key: int, results: list[StateSummary]
    ) -> Iterator[Sighting]:
        if key not in self.states:  # If it was in earlier runs, it passed there and was not slow.
            (earlier, floor), first = self.digests.get(summary.digest, (0, 0)), results[0]
            self.states[key] = StateHistory(first.sls, first.id, first.function, PASSED * earlier, [-floor] * earlier)
        state = self.states[key]
        if failed := [result for result in results if result.failed_by_itself]:
            yield from state.add_failures(run, failed)
        outcome = FAILED if failed else CHANGED if any(result.changed for result in results) else PASSED
        if outcome == PASSED and state.set_off and key not in unpack_keys(summary.guarded):
            outcome = IDLE
        if outcome in (FAILED, IDLE) or not state.still_fails_after(run, runs_the_same_files):
            duration, waived = max(each.duration or 0 for each in results), any(each.waived_by for each in results)
            yield from state.add(run, summary, FORGIVEN if waived and not failed else outcome, duration)

    def _judge_unlisted(self, run: MinionRun, summary: RunSummary, unlisted: list[int]) -> Iterator[Sighting]:
        """A state that the summary does not list has passed quietly, was idle, or was not in the run."""
        idle, guarded = unpack_keys(summary.idle), unpack_keys(summary.guarded)
        keys = None if summary.keys is None else unpack_keys(summary.keys)
        last, at_most = self.states.get(summary.ended_on or -1), -(summary.floor or _UNKNOWN)
        for key in unlisted:
            state = self.states[key]
            present = key in guarded or (_has_the_states_of(run, summary, state) if keys is None else key in keys)
            if key in idle or (present and state.set_off and key not in guarded):
                yield from state.add(run, summary, IDLE, at_most)
            elif present:
                if not state.still_fails_after(run, runs_the_same_files):
                    yield from state.add(run, summary, PASSED, at_most)
            elif not _may_be_an_idle_handler(state, keys) and _would_list_a_failure(run, summary, state, last):
                if keys is None and state.in_highstate:
                    yield from state.add(run, summary, PASSED, at_most)
                else:
                    del self.states[key]


def _may_be_an_idle_handler(state: StateHistory, keys: set[int] | None) -> bool:
    """The state has failed, and is not known to be in the run. `keys` has all the run's states, if it has few."""
    if (listens_for := state.listens_for()) is None:
        return state.set_off and keys is None
    return bool(state.failures()) and (keys is None or listens_for in keys)


def _is_complete_highstate(run: MinionRun, summary: RunSummary) -> bool:
    return run.scope == HIGHSTATE and summary.whole and not summary.cut


def _has_the_states_of(run: MinionRun, summary: RunSummary, state: StateHistory) -> bool:
    """Tell whether the run has the same states as the last one that had this state."""
    if run.inferred and not summary.states:
        return summary.whole and state.scope == run.scope
    return summary.states > 0 and state.digest == summary.digest


def _would_list_a_failure(run: MinionRun, summary: RunSummary, state: StateHistory, last: StateHistory | None) -> bool:
    """Tell whether the state has passed or is gone from the highstate. The run ended on `last`, if that failed."""
    # Where `failhard` may have ended the run, it reached only the states that used to come before the last one.
    came_before = last is not None and last.failed_at == state.failed_at and state.position < last.position
    reached = _is_complete_highstate(run, summary) and (summary.ended_on is None or came_before)
    return reached and not state.still_fails_after(run, picks_the_same_states)
