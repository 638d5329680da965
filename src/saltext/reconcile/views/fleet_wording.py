"""Writes the sentences about a fleet that the terminal and the HTML page share. All of them are sanitized."""

from collections import Counter
from collections.abc import Iterable, Sequence

from saltext.reconcile.model.fleet import PHASES, STALE, Fleet, FleetProblem
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.groups import name_minions
from saltext.reconcile.views.wording import count

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def minute(timestamp: str | None) -> str:
    return sanitize.name(timestamp)[:16].replace("T", " ") if timestamp else "never"


def span(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds and not seconds % each[1]), ("second", 1))
    return count(round(seconds / size), unit)


def who(minions: Sequence[str]) -> str:
    return name_minions(minions, 60)


def state_name(sls: str | None, state_id: str | None) -> str:
    return (
        "the whole run" if state_id is None else ": ".join(sanitize.name(each, 60) for each in (sls, state_id) if each)
    )


def verdict(fleet: Fleet) -> tuple[str, str]:
    """Give a word for the whole fleet, and the status that has its colour."""
    words = {0: ("passing", "ok"), 1: ("failing", "failed"), 5: ("not known yet", "running")}
    return words.get(fleet.retcode, (STALE, "offline"))


def headline(fleet: Fleet) -> str:
    total, stale = sum(fleet.summary.values()), fleet.summary.get(STALE, 0)
    failing = sum(number for status, number in fleet.summary.items() if status not in (*PASSING, STALE))
    of_all, last = f"of {count(total, 'minion')}", f"the last {sanitize.name(fleet.runs, 60)}"
    if failing:
        more = f", and {stale:,} more {'is' if stale == 1 else 'are'} stale" if stale else ""
        return f"{failing:,} {of_all} did not pass {last}{more}"
    if stale:
        return f"{stale:,} {of_all} ran no {sanitize.name(fleet.runs, 60)} within {span(fleet.max_age)}"
    return f"{total:,} {of_all} passed {last}"


def by_phase(problems: Iterable[FleetProblem]) -> str:
    phases = Counter(each.phase for each in problems)
    return ", ".join(f"{phases[phase]:,} {phase}" for phase in PHASES if phase in phases)


def course(problem: FleetProblem) -> str:
    """Say when and where a problem began, and what has become of it."""
    text = f"First seen {minute(problem.first_seen)} on {sanitize.name(problem.first_minion, 60)}"
    if problem.fixed:
        return f"{text}, fixed {minute(problem.fixed)}."
    back = f", back since {minute(problem.regressed)}" if problem.regressed else ""
    return f"{text}{back}, last seen {minute(problem.last_seen)}."


def acknowledgement(problem: FleetProblem) -> str | None:
    if (ack := problem.ack) is None or problem.fixed:
        return None
    but = f", but not for {who(ack.uncovered)}" if ack.uncovered else ""
    by, reason = sanitize.name(ack.by, 60), sanitize.line(ack.reason, 160)
    return f"Acknowledged by {by} until {minute(ack.expires)}{but}: {reason}"
