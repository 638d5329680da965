"""Follows the eventful states of one minion from run to run, and says which problems the minion has."""

import itertools
import statistics
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import msgspec

from saltext.reconcile.history.causes import problem_id
from saltext.reconcile.history.environments import picks_the_same_states, runs_the_same_files
from saltext.reconcile.history.runs import MinionRun
from saltext.reconcile.history.tables import HIGHSTATE
from saltext.reconcile.ledger.run_summary import RunSummary, StateSummary, unpack_keys
from saltext.reconcile.model.status import PASSING

WINDOW, FLIPS, STREAK = 10, 3, 5
# A state is slower if its last two runs took this many times its usual time, and this many milliseconds more.
SLOWER_TIMES, SLOWER_BY = 3, 2000
_USUAL_RUNS = 3
_DIGESTS = 8
# Beyond this many, the oldest states that have no problem are forgotten. An id can be new in every run.
_MAX_TRACKS = 2000
# A run that has no timing bounds its states' times by this many milliseconds.
_UNKNOWN = 1 << 40
# A minion whose error is worded differently each time has at most this many problems for one state.
_MAX_CAUSES = 5
# These are the outcomes of a state.
_FAILED, _CHANGED, _PASSED, _IDLE = "fcpi"
# Where no top file matches, Salt reports a state with this function that failed.
_NO_TOP_FILE = "no.None"


class Sighting(NamedTuple):
    """A run showed that the minion has this problem."""

    id: str
    kind: str
    sls: str | None
    state_id: str | None
    reason: str | None


class StateHistory(msgspec.Struct, array_like=True):
    """The last runs of one state."""

    sls: str | None
    id: str
    function: str
    outcomes: str = ""
    # These are in milliseconds, one for each outcome. A negative one says only that it took no longer than that.
    durations: list[int] = []
    # These describe the last run that surely had the state.
    digest: int = 0
    scope: str = ""
    in_highstate: bool = False
    # It last failed at this place in the run that arrived at this time.
    failed_at: float = 0
    position: int = -1
    # This is how long it took before it became slower.
    usual: int | None = None
    # This holds the kind of each open problem, by id.
    problems: dict[str, str] = {}
    # It is failing in these environments. Release 0.2.0 noted none.
    failing_in: list[str] = []

    def failures(self) -> list[str]:
        return [each for each, kind in self.problems.items() if kind == "failing"]

    def still_fails_after(self, run: MinionRun, speaks_for: Callable[[str, str], bool]) -> bool:
        """The run shows no failure. That ends those in the environments that it speaks for."""
        if self.function == _NO_TOP_FILE and not run.environment:
            self.failing_in = []
        self.failing_in = [each for each in self.failing_in if not speaks_for(run.environment, each)]
        return bool(self.failing_in)

    def note(self, outcome: str, duration: int) -> None:
        self.outcomes = (self.outcomes + outcome)[-WINDOW:]
        self.durations = [*self.durations, duration][-WINDOW:]

    def end(self, kind: str) -> None:
        if self.problems:
            self.problems = {each: its for each, its in self.problems.items() if its != kind}

    def flips(self) -> int:
        if _FAILED not in self.outcomes:
            return 0
        failed = [outcome == _FAILED for outcome in self.outcomes if outcome != _IDLE]
        return sum(one != other for one, other in itertools.pairwise(failed))

    def is_eventful(self) -> bool:
        return bool(self.problems) or _FAILED in self.outcomes or self.durations[-1] >= 0


class HostHistory(msgspec.Struct, array_like=True):
    at: float = 0
    jid: str = ""
    tracks: dict[int, StateHistory] = {}
    # For each set of states that it ran lately: how many runs had it, and the last one's `floor`.
    digests: dict[int, tuple[int, int]] = {}
    # These problems are of a whole run, such as a render error. Each has the scopes that it was seen in, one to a line.
    # A highstate's environment counts as a part of its scope here.
    errors: dict[str, str] = {}

    def problems(self) -> set[str]:
        return {*self.errors, *(each for track in self.tracks.values() for each in track.problems)}

    def drop(self, problem: str) -> None:
        self.errors.pop(problem, None)
        for track in self.tracks.values():
            if track.problems.pop(problem, None) and not track.failures():
                track.failing_in = []

    def untested(self, run: MinionRun) -> list[str]:
        """List the failures of highstates that this run, the last one added, was in no position to mend."""
        if run.scope != HIGHSTATE or not run.environment:
            return []
        errors = [each for each, scopes in self.errors.items() if HIGHSTATE in scopes]
        tracks = [each for each in self.tracks.values() if each.in_highstate and {*each.failing_in} - {run.environment}]
        return [*errors, *(each for track in tracks for each in track.failures())]

    def add(self, run: MinionRun, summary: RunSummary) -> list[Sighting]:
        """Take in the minion's next real run. A problem that this ends is no longer in `problems`."""
        self.at, self.jid = run.row.at, run.row.jid
        listed: dict[int, list[StateSummary]] = {}
        for result in summary.results:
            listed.setdefault(result.key, []).append(result)
        sightings = list(self._judge_whole_run(run, summary))
        if self.tracks.keys() - listed.keys():
            sightings += self._judge_unlisted(run, summary, listed.keys())
        earlier, floor = self.digests.pop(summary.digest, (0, 0))
        for key, results in listed.items():
            if any(not result.skipped for result in results):
                if key not in self.tracks:  # If it was in earlier runs, it passed there and was not slow.
                    first = results[0]
                    self.tracks[key] = StateHistory(
                        first.sls, first.id, first.function, _PASSED * earlier, [-floor] * earlier
                    )
                sightings += _judge_listed(self.tracks[key], run, summary, results)
        if summary.states:
            self.digests[summary.digest] = min(earlier + 1, WINDOW), summary.floor
            self.digests = dict(list(self.digests.items())[-_DIGESTS:])
        self.tracks = {key: track for key, track in self.tracks.items() if track.is_eventful()}
        if (excess := len(self.tracks) - _MAX_TRACKS) > 0:
            for key in [key for key, track in self.tracks.items() if not track.problems][:excess]:
                del self.tracks[key]
        return sightings

    def _judge_whole_run(self, run: MinionRun, summary: RunSummary) -> Iterator[Sighting]:
        row, scope = run.row, f"{run.scope} {run.environment}".strip() if run.scope == HIGHSTATE else run.scope
        errors = {each: set(scopes.splitlines()) for each, scopes in self.errors.items()}
        if row.status not in PASSING and not any(result.failed_by_itself for result in summary.results):
            sighting = _failing(row.minion, None, None, row.reason)
            if sighting.id in errors or sum(scope in each for each in errors.values()) < _MAX_CAUSES:
                errors.setdefault(sighting.id, set()).add(scope)
                yield sighting
        elif errors and not _has_no_top_file(summary):
            complete = _is_complete_highstate(run, summary) and summary.ended_on is None
            for scopes in errors.values():
                scopes -= {scope}
                scopes -= {each for each in scopes if (scope == HIGHSTATE if HIGHSTATE in each else complete)}
        self.errors = {each: "\n".join(sorted(scopes)) for each, scopes in errors.items() if scopes}

    def _judge_unlisted(self, run: MinionRun, summary: RunSummary, listed: Collection[int]) -> Iterator[Sighting]:
        """A state that the summary does not list has passed quietly, was idle, or was not in the run."""
        if summary.cut:
            return
        idle, keys = unpack_keys(summary.idle), None if summary.keys is None else unpack_keys(summary.keys)
        last = self.tracks.get(summary.ended_on or -1)
        for key, track in list(self.tracks.items()):
            if key in listed:
                continue
            if keys is not None:
                present = key in keys
            elif run.inferred and not summary.states:
                present = summary.whole and track.scope == run.scope
            else:
                present = key in idle or (summary.states > 0 and track.digest == summary.digest)
            # Where `failhard` may have ended the run, a state is gone only if it used to come before the last one.
            reached = summary.ended_on is None or bool(
                last and last.failed_at == track.failed_at and track.position < last.position
            )
            if not present and not (reached and _is_complete_highstate(run, summary)):
                continue
            if key not in idle and track.still_fails_after(
                run, runs_the_same_files if present else picks_the_same_states
            ):
                continue
            if present or (keys is None and track.in_highstate):
                _seen_in(track, run, summary)
                yield from _judge_outcome(track, run, _IDLE if key in idle else _PASSED, -(summary.floor or _UNKNOWN))
            else:
                del self.tracks[key]


def _is_complete_highstate(run: MinionRun, summary: RunSummary) -> bool:
    return run.scope == HIGHSTATE and summary.whole and not summary.cut


def _has_no_top_file(summary: RunSummary) -> bool:
    """Salt reports this as a state that failed."""
    return summary.states == 1 and any(result.function == _NO_TOP_FILE for result in summary.results)


def _failing(minion: str, sls: str | None, state_id: str | None, reason: str | None) -> Sighting:
    return Sighting(problem_id("failing", minion, sls, state_id, reason or ""), "failing", sls, state_id, reason)


def _seen_in(track: StateHistory, run: MinionRun, summary: RunSummary) -> None:
    track.digest, track.scope = summary.digest, run.scope
    track.in_highstate |= run.scope == HIGHSTATE


def _judge_listed(
    track: StateHistory, run: MinionRun, summary: RunSummary, results: list[StateSummary]
) -> Iterator[Sighting]:
    """`results` has more than one entry if the state has `names`."""
    failed = [result for result in results if result.failed_by_itself]
    if failed:
        track.failing_in = sorted({*track.failing_in, run.environment})
    elif track.still_fails_after(run, runs_the_same_files):
        return
    _seen_in(track, run, summary)
    for result in failed:
        track.failed_at, track.position = run.row.at, result.position
        sighting = _failing(run.row.minion, result.sls, result.id, result.reason)
        if sighting.id in track.problems or list(track.problems.values()).count("failing") < _MAX_CAUSES:
            track.problems[sighting.id] = "failing"
            yield sighting
    outcome = _FAILED if failed else _CHANGED if any(result.changed for result in results) else _PASSED
    yield from _judge_outcome(track, run, outcome, max(result.duration or 0 for result in results))


def _judge_outcome(track: StateHistory, run: MinionRun, outcome: str, duration: int) -> Iterator[Sighting]:
    def seen(kind: str, what: str) -> Sighting:
        found = problem_id(kind, run.row.minion, track.sls, track.id, track.function)
        track.problems[found] = kind
        return Sighting(found, kind, track.sls, track.id, f"State {track.id} ({track.function}) {what}.")

    track.note(outcome, duration)
    if (flips := track.flips()) >= FLIPS:
        yield seen("flaky", f"went between passing and failing {flips} times in {len(track.outcomes)} runs")
    if outcome == _FAILED:
        return
    if track.outcomes.endswith(_CHANGED * STREAK):
        yield seen("always_changing", f"reported changes in each of its last {STREAK} runs")
    elif outcome != _CHANGED:
        track.end("always_changing")
    if outcome == _IDLE:
        return
    track.end("failing")
    if flips < FLIPS:
        track.end("flaky")
    if track.usual is None and duration >= SLOWER_BY:
        track.usual = _usual_if_slower(track)
    if track.usual is None:
        return
    # It must come well down again, or a state near the limit would open and fix its problem by turns.
    if abs(duration) < max(2 * track.usual, track.usual + SLOWER_BY // 2):
        track.usual = None
        track.end("slower")
    elif duration > 0:
        usual = max(track.usual, 100)
        yield seen("slower", f"takes {duration / 1000:.1f} s, and used to take {usual / 1000:.1f} s or less")


def _usual_if_slower(track: StateHistory) -> int | None:
    """Runs that changed something are compared with each other, and so are those that did not."""
    runs = zip(track.outcomes, track.durations, strict=True)
    alike = [took for outcome, took in runs if outcome == track.outcomes[-1]]
    earlier, last = alike[:-2], alike[-2:]
    if len(earlier) < _USUAL_RUNS:
        return None
    usual = statistics.median_high(map(abs, earlier))
    return usual if min(last) >= max(SLOWER_TIMES * usual, usual + SLOWER_BY) else None
