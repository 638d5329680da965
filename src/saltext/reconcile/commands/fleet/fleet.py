"""`fleet`: each minion's last real run."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from saltext.reconcile import redaction
from saltext.reconcile.commands.fleet.problems import find_problems
from saltext.reconcile.commands.fleet.targets import NO_KEY, FleetTarget, Targeted, limits
from saltext.reconcile.history import minion_keys
from saltext.reconcile.history.fold import SYNDIC
from saltext.reconcile.history.latest import LatestRun
from saltext.reconcile.history.runs import scope_of
from saltext.reconcile.history.tables import HIGHSTATE
from saltext.reconcile.history.view import HistoryView
from saltext.reconcile.judge.budgets import allow
from saltext.reconcile.ledger.records import CHANGED, MINION_SIDE, REBOOT
from saltext.reconcile.ledger.run_summary import environment_of
from saltext.reconcile.master import gaps
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import STALE, Fleet, FleetDetails, FleetMinion, FleetProblem, timestamp_or_none
from saltext.reconcile.model.gaps import first_since
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.returns import Arguments, read_arguments
from saltext.reconcile.model.status import EXIT_CODES, PASSING, STATUSES
from saltext.reconcile.storage import history
from saltext.reconcile.text import DAY, listing

_TREND_DAYS = 30
_NEVER = LatestRun()
_UNTESTED = "An earlier failure has not been tried again."
_HOW_TO_CLOSE = (
    "A failure that later runs did not try again stays open. Run it, or if it was mended by hand, "
    "close it with salt-run reconcile.ack ID fixed=True reason=WHY."
)


class FleetQuestion(NamedTuple):
    target: FleetTarget = FleetTarget()
    fun: str = "state.highstate"
    args: tuple[object, ...] = ()
    # This is in seconds. None leaves it to the option `stale_after`.
    max_age: float | None = None
    # Only minions with one of these are listed.
    statuses: tuple[str, ...] = ()
    fail_on: tuple[str, ...] = ()
    # This holds `failed` and `missing`, where they are given.
    budget: Mapping[str, object] = {}

    def redacted_args(self) -> object:
        return redaction.in_force().arguments(self.args, self.fun)

    def scope(self) -> str:
        if self.fun == "state.highstate" and read_arguments(self.args).positional:
            raise CommandError("args: a highstate takes no SLS. Name the function too: fun=state.apply args=app.")
        return scope_of(self.fun, self.redacted_args())

    def unwanted(self, latest: Mapping[str, LatestRun]) -> list[str]:
        return [minion for minion, each in latest.items() if self.fail_on and each.statuses() & {*self.fail_on}]


def fleet(config: MasterConfig, question: FleetQuestion, *, details: bool = False) -> Fleet:
    scope = question.scope()
    max_age = config.options.stale_after if question.max_age is None else question.max_age
    with history.reading(config) as view:
        sources = view.fold.minions()
        targeted = question.target.find(config, sources)
        if not targeted.known:
            raise question.target.no_match()
        problems = _open_problems(config, view, targeted)
        latest = _last_runs(config, view, targeted, scope, read_arguments(question.args))
        notes = [*question.target.notes(targeted, sources[SYNDIC]), *limits(config, view)]
        trend = details and scope == HIGHSTATE and view.complete
        days, now = _days(view) if trend else {}, view.now

    theirs = _by_minion(problems)
    latest = {minion: _with_untested(each, theirs[minion]) for minion, each in latest.items()}
    minions = {minion: _row(each, each.is_stale(now, max_age), theirs[minion]) for minion, each in latest.items()}
    counts = Counter(row.counted_as for row in minions.values())
    retcode, reason = _judge(minions, question.unwanted(latest), question)
    if not retcode and not view.complete:
        retcode, reason = EXIT_CODES["running"], "It is not known yet whether an earlier failure is still unmended."
    words = read_arguments(question.redacted_args()).texts()
    listed = {minion: row for minion, row in minions.items() if _fits(row, question.statuses)}
    return Fleet(
        retcode=retcode,
        reason=reason,
        at=timestamp(now),
        tgt=str(question.target),
        runs=HIGHSTATE if scope == HIGHSTATE else " ".join([question.fun, *words]),
        max_age=max_age,
        summary={status: counts[status] for status in (*STATUSES, STALE) if status in counts},
        minions=listed,
        notes=[*notes, *_unseen(config, latest), *_how_to_close(minions)],
        details=FleetDetails(problems, days, {minion: latest[minion].recent for minion in listed}) if details else None,
    )


def _open_problems(config: MasterConfig, view: HistoryView, targeted: Targeted) -> list[FleetProblem]:
    return [each for each in find_problems(config, view, targeted, None) if each.is_open] if view.complete else []


def _unseen(config: MasterConfig, latest: Mapping[str, LatestRun]) -> Iterator[str]:
    known = gaps.without_the_clocks(config)
    before = {m: gap for m, each in latest.items() if each.jid and (gap := first_since(known, each.at))}
    if before:
        yield f"{listing(before)} may have run again unseen, since {max(before.values()).why} after the run shown."


def _how_to_close(minions: Mapping[str, FleetMinion]) -> list[str]:
    return [_HOW_TO_CLOSE] * any((row.reason or "").startswith(_UNTESTED) for row in minions.values())


def _last_runs(
    config: MasterConfig, view: HistoryView, targeted: Targeted, scope: str, arguments: Arguments
) -> dict[str, LatestRun]:
    """A run counts only if the minion still has the key that it had then."""
    environment = environment_of(arguments, highstate=True) if scope == HIGHSTATE else ""
    found = view.latest(scope, targeted.known, environment)
    last_runs = {minion: each.at for minion, each in found.items() if each.jid}
    new_keys = minion_keys.newer_than(history.pki_dir(config), view.fold.database, last_runs)
    found |= {minion: LatestRun(reason=key.reason) for minion, key in new_keys.items()}
    found |= dict.fromkeys(targeted.unknown, LatestRun(reason=NO_KEY))
    return {minion: found.get(minion, _NEVER) for minion in sorted(targeted.known | targeted.unknown)}


def _by_minion(problems: list[FleetProblem]) -> dict[str, list[FleetProblem]]:
    theirs = defaultdict(list)
    for problem in problems:
        for minion in problem.minions:
            theirs[minion].append(problem)
    return theirs


def _with_untested(latest: LatestRun, problems: list[FleetProblem]) -> LatestRun:
    """A run that passed does not make up for a failure that it did not put to the test."""
    if latest.untested and latest.status in PASSING:
        for each in problems:
            if each.id in latest.untested:
                return latest.failed_after_all(f"{_UNTESTED} {each.reason}", since_last_failure=True)
    return latest


def _row(latest: LatestRun, stale: bool, problems: list[FleetProblem]) -> FleetMinion:
    last_run = timestamp_or_none(latest.at)
    return FleetMinion(
        latest.status,
        stale,
        latest.jid,
        last_run,
        last_run if latest.last_pass == latest.at else timestamp_or_none(latest.last_pass),
        timestamp_or_none(latest.failing_since),
        latest.reason,
        bool(latest.flags & CHANGED),
        bool(latest.flags & REBOOT),
        latest.drift,
        [each.id for each in problems],
        bool(latest.flags & MINION_SIDE),
    )


def _fits(row: FleetMinion, statuses: Collection[str]) -> bool:
    flagged = (row.stale and STALE in statuses) or (row.drift and "drift" in statuses)
    return not statuses or flagged or row.counted_as in statuses


def _judge(
    minions: Mapping[str, FleetMinion], unwanted: Collection[str], question: FleetQuestion
) -> tuple[int, str | None]:
    """A stale minion counts as missing in a budget."""
    statuses = {minion: "offline" if row.counted_as == STALE else row.counted_as for minion, row in minions.items()}
    allowance = allow({"of this command": {"match": {}, "reason": "", **question.budget}}, statuses)
    red = [minion for minion, status in statuses.items() if status not in PASSING and minion not in allowance.excused]
    failing = [minion for minion in red if minions[minion].failing]
    causes = (
        (failing, "The last run did not pass on {}."),
        (unwanted, "The last run has a result that fail_on names on {}."),
        (set(red).difference(failing), "There is no recent run on {}."),
    )
    sentences = [sentence.format(listing(names)) for names, sentence in causes if names]
    retcode = 1 if failing or unwanted else EXIT_CODES["offline"] if red else 0
    return retcode, " ".join([*sentences, allowance.reason or ""]).strip() or None


def _days(view: HistoryView) -> dict[str, dict[str, int]]:
    days = range(int(view.now // DAY) - _TREND_DAYS + 1, int(view.now // DAY) + 1)
    runs = view.fold.days(days[0])
    return {
        str(datetime.date(1970, 1, 1) + datetime.timedelta(day)): {
            status: runs[day, status] for status in STATUSES if (day, status) in runs
        }
        for day in days
    }
