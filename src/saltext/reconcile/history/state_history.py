"""Follows one state of one minion from run to run, and says which problems it has."""

import itertools
import statistics
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from saltext.reconcile.history.causes import problem_id
from saltext.reconcile.history.runs import MinionRun
from saltext.reconcile.history.tables import HIGHSTATE
from saltext.reconcile.judge.state_runs.states import SEPARATOR
from saltext.reconcile.ledger.run_summary import RunSummary, StateSummary, state_key

WINDOW, FLIPS, STREAK = 10, 3, 5
# A state is slower if its last two runs took this many times its usual time, and this many milliseconds more.
SLOWER_TIMES, SLOWER_BY = 3, 2000
_USUAL_RUNS = 3
# A minion whose error is worded differently each time has at most this many problems for one state.
MAX_CAUSES = 5
# These are the outcomes of a state.
FAILED, FORGIVEN, CHANGED, PASSED, IDLE = "fwcpi"
# Where no top file matches, Salt reports a state with this function that failed.
NO_TOP_FILE = "no.None"
# A failing problem has one of these in place of its kind while a rule forgives it, and once another id has replaced it.
WAIVED, REGROUPED = "waived", "regrouped"
_LISTENER = "listener_"


class Sighting(NamedTuple):
    """A run showed that the minion has this problem."""

    id: str
    kind: str
    sls: str | None
    state_id: str | None
    reason: str | None
    # This is the line of the output that best says why it failed, if the reason lacks it.
    detail: str | None = None
    # This is the id that the reason alone gives, which is all that release 0.2.0 went by.
    id_by_reason: str | None = None

    @classmethod
    def failing(
        cls, minion: str, sls: str | None, state_id: str | None, reason: str | None, said: str = ""
    ) -> "Sighting":
        ids = [problem_id("failing", minion, sls, state_id, reason or "", each) for each in (said, "")]
        line = said.partition("\n")[0]
        return cls(ids[0], "failing", sls, state_id, reason, None if line in (reason or "") else line, ids[1])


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
    # It failed when a `watch` set it off, so passing without changes does not show that it is mended.
    set_off: bool = False
    # Its failures were told apart by their reasons alone, as in release 0.2.0.
    by_reason_alone: bool = True
    # It has been seen to pass without changes, so something keeps it from running every time.
    can_rest: bool = False

    def failures(self) -> list[str]:
        return [each for each, kind in self.problems.items() if kind == "failing"]

    def listens_for(self) -> int | None:
        """For `listen`, Salt runs a copy of a state, and only if that is set off. Give the key of the state itself."""
        module, _, function = self.function.partition(".")
        if function != "mod_watch" or not self.id.startswith(_LISTENER):
            return None
        return state_key(self.sls, f"{module}{SEPARATOR}{self.id.removeprefix(_LISTENER)}")

    def is_eventful(self) -> bool:
        return bool(self.problems) or FAILED in self.outcomes or self.durations[-1] >= 0

    def still_fails_after(self, run: MinionRun, speaks_for: Callable[[str, str], bool]) -> bool:
        """The run shows no failure. That ends those in the environments that it speaks for."""
        if self.function == NO_TOP_FILE and not run.environment:
            self.failing_in = []
        self.failing_in = [each for each in self.failing_in if not speaks_for(run.environment, each)]
        return bool(self.failing_in)

    def add_failures(self, run: MinionRun, failed: list[StateSummary]) -> Iterator[Sighting]:
        """`failed` has more than one entry if the state has `names`."""
        self.failing_in = sorted({*self.failing_in, run.environment})
        self.set_off = (self.set_off and bool(self.failures())) or any(each.set_off for each in failed)
        if self.by_reason_alone and failed[0].said is not None:
            self.by_reason_alone = False
            self._turn("failing", REGROUPED)
        for result in failed:
            self.failed_at, self.position = run.row.at, result.position
            sighting = Sighting.failing(run.row.minion, result.sls, result.id, result.reason, result.said or "")
            if sighting.id in self.problems or len(self.failures()) < MAX_CAUSES:
                self.problems[sighting.id] = "failing"
                yield sighting

    def add(self, run: MinionRun, summary: RunSummary, outcome: str, duration: int) -> Iterator[Sighting]:
        self.digest, self.scope = summary.digest, run.scope
        self.in_highstate |= run.scope == HIGHSTATE
        self.outcomes = (self.outcomes + outcome)[-WINDOW:]
        self.durations = [*self.durations, duration][-WINDOW:]
        self.can_rest = self.can_rest or PASSED in self.outcomes or IDLE in self.outcomes
        if outcome == FORGIVEN:
            self._turn("failing", WAIVED)
        elif outcome in (PASSED, CHANGED):
            self._end(WAIVED)
        for kind, what in self._findings(outcome, duration):
            found = problem_id(kind, run.row.minion, self.sls, self.id, self.function)
            self.problems[found] = kind
            yield Sighting(found, kind, self.sls, self.id, f"State {self.id} ({self.function}) {what}.")

    def _findings(self, outcome: str, duration: int) -> Iterator[tuple[str, str]]:
        """Give the kind of each problem that the last outcome shows, with a clause. End those that it disproves."""
        if (flips := self._flips()) >= FLIPS:
            yield "flaky", f"went between passing and failing {flips} times in {len(self.outcomes)} runs"
        if outcome == FAILED:
            return
        # A command with no guard is meant to run every time.
        worth_telling = self.can_rest or not self.function.startswith(("cmd.", "module."))
        if worth_telling and self.outcomes.endswith(CHANGED * STREAK):
            yield "always_changing", f"reported changes in each of its last {STREAK} runs"
        elif outcome != CHANGED or not worth_telling:
            self._end("always_changing")
        if outcome == IDLE:
            return
        self._end("failing")
        self.set_off = False
        if flips < FLIPS:
            self._end("flaky")
        if self.usual is None and duration >= SLOWER_BY:
            self.usual = self._usual_if_slower()
        if self.usual is None:
            return
        # It must come well down again, or a state near the limit would open and fix its problem by turns.
        if abs(duration) < max(2 * self.usual, self.usual + SLOWER_BY // 2):
            self.usual = None
            self._end("slower")
        elif duration > 0:
            yield (
                "slower",
                f"takes {duration / 1000:.1f} s, and used to take {max(self.usual, 100) / 1000:.1f} s or less",
            )

    def _end(self, kind: str) -> None:
        if self.problems:
            self.problems = {each: its for each, its in self.problems.items() if its != kind}

    def _turn(self, kind: str, into: str) -> None:
        self.problems = {each: into if its == kind else its for each, its in self.problems.items()}

    def _flips(self) -> int:
        if FAILED not in self.outcomes:
            return 0
        failed = [outcome == FAILED for outcome in self.outcomes if outcome not in (IDLE, FORGIVEN)]
        return sum(one != other for one, other in itertools.pairwise(failed))

    def _usual_if_slower(self) -> int | None:
        """Runs that changed something are compared with each other, and so are those that did not."""
        runs = zip(self.outcomes, self.durations, strict=True)
        alike = [took for outcome, took in runs if outcome == self.outcomes[-1]]
        earlier, last = alike[:-2], alike[-2:]
        if len(earlier) < _USUAL_RUNS:
            return None
        usual = statistics.median_high(map(abs, earlier))
        return usual if min(last) >= max(SLOWER_TIMES * usual, usual + SLOWER_BY) else None
