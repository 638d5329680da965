"""A minion's latest run of one scope, and what led up to it."""

from collections.abc import Callable, Collection

import msgspec

from saltext.reconcile.history.runs import MinionRun, RunSource, functions_of, is_later
from saltext.reconcile.ledger.records import STAND_IN, Row, statuses_under
from saltext.reconcile.model.status import PASSING

_RECENT = 12
# A search of the ledger looks this much further back than each minion's last pass, for a job that returned late.
_LATE_SECONDS = 3600
# After this many pages of jobs, it looks up the minions that are left one by one, if there are no more than that.
_PAGES, _FEW_MINIONS = 20, 200


class LatestRun(msgspec.Struct, array_like=True):
    jid: str | None = None
    at: float = 0
    started: float = 0
    # Of two verdicts on one job, the one with the higher rank stands.
    rank: int = 0
    status: str | None = None
    flags: int = 0
    reason: str | None = None
    last_pass: float | None = None
    failing_since: float | None = None
    # A dry run came at this time, and it found drift or it did not.
    dry_at: float = 0
    dry_drift: bool = False
    # These are the times and the statuses of the last few runs, oldest first.
    recent: list[tuple[int, str]] = []
    # These are the ids of the minion's failures that the run did not put to the test.
    untested: list[str] = []

    @property
    def drift(self) -> bool:
        return self.dry_drift and self.dry_at > self.at

    def statuses(self) -> set[str]:
        """Give the status of every result of the run, and `drift` if a later dry run found some."""
        under = statuses_under(Row("", "", 0, 0, "", self.flags))
        return {*under, *filter(None, [self.status]), *["drift"] * self.drift}

    def is_stale(self, now: float, max_age: float) -> bool:
        """A run that is dated far ahead, by a clock that has since been corrected, is no recent run either."""
        return self.status is None or abs(now - self.at) > max_age

    def add(self, run: MinionRun, now: float) -> bool:
        """Take in a run, which may be an old one or one that was seen before. Returns whether it is a new latest."""
        row = run.row
        if not run.happened:
            return False
        if run.dry:
            if run.returned and is_later(row.at, self.dry_at, now):
                self.dry_at, self.dry_drift = row.at, "drift" in (row.status, *statuses_under(row))
            return False
        rank, same_job = 2 * row.phase + (not row.flags & STAND_IN), row.jid == self.jid
        if same_job:
            newer = rank > self.rank
        elif run.returned and self.status != "lost" and not self.flags & STAND_IN:
            newer = is_later(row.at, self.at, now)
        else:  # The engine gives such a verdict some time after the run, so its time says little.
            newer = is_later(run.started, self.started, now) or (run.returned and is_later(row.at, self.at, now))
        if not newer:
            if not same_job and run.returned:
                self._add_earlier(row)
            return False
        self.jid, self.at, self.started, self.rank = row.jid, row.at, run.started, rank
        self.status, self.flags, self.reason, self.untested = row.status, row.flags, row.reason, []
        if row.status in PASSING:
            self.last_pass, self.failing_since = row.at, None
        else:
            self.failing_since = min(self.failing_since or row.at, row.at)
        self.recent = [*(self.recent[:-1] if same_job else self.recent[1 - _RECENT :]), (int(row.at), row.status)]
        return not same_job

    def failed_after_all(self, reason: str, *, since_last_failure: bool = False) -> "LatestRun":
        """The run passed, but the minion failed the check of its rollout, or has a failure that it left untested."""
        earlier = self.recent[:-1]
        while since_last_failure and earlier and earlier[-1][1] in PASSING:
            earlier.pop()
        last_pass = max((at for at, status in earlier if status in PASSING), default=None)
        recent = [*earlier, *((at, "failed") for at, _ in self.recent[len(earlier) :])]
        since = next((at for at, _ in recent if at > (last_pass or 0)), self.at)
        return msgspec.structs.replace(
            self, status="failed", reason=reason, last_pass=last_pass, failing_since=since, recent=recent
        )

    def _add_earlier(self, row: Row) -> None:
        if self.failing_since is None or row.at <= (self.last_pass or 0):
            return
        if row.status not in PASSING:
            self.failing_since = min(self.failing_since, row.at)
            return
        self.last_pass = row.at
        if self.failing_since < row.at:
            self.failing_since = next((at for at, _ in self.recent if at > row.at), self.at)


def search(
    source: RunSource, scope: str, minions: Collection[str], wanted_run: Callable[[MinionRun], bool]
) -> list[MinionRun]:
    """Find each minion's runs back to its last pass in the ledger itself, where the table of latest runs cannot say."""
    found: list[MinionRun] = []
    passed: dict[str, float] = {}
    known = source.with_verdicts(minions)
    for fun in functions_of(scope):
        wanted = set(known)
        for page, (oldest, runs) in enumerate(source.newest_first(fun, scope, wanted)):
            for run in filter(wanted_run, reversed(runs)):
                row = run.row
                if row.at > passed.get(row.minion, 0):
                    found.append(run)
                    if run.returned and not run.dry and row.status in PASSING:
                        passed[row.minion] = row.at
            wanted -= {minion for minion in wanted if oldest < passed.get(minion, 0) - _LATE_SECONDS}
            if not wanted or (page >= _PAGES and len(wanted) <= _FEW_MINIONS):
                found += [run for minion in wanted for run in source.of_minion(fun, scope, minion) if wanted_run(run)]
                break
    return sorted({run.row[:3]: run for run in found}.values(), key=lambda run: run.row.at)
