"""Renders `fleet`, `problems`, `ack`, `history` and `policies` for a terminal. No failing problem is left out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from saltext.reconcile.history.causes import gist, problem_id
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.fleet import (
    EXPIRY_NOTICE_DAYS,
    STALE,
    Acknowledged,
    Fleet,
    FleetProblem,
    History,
    PastResult,
    Problems,
    Waiver,
    Waivers,
)
from saltext.reconcile.model.status import RANK
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.fleet_wording import (
    acknowledgement,
    by_phase,
    course,
    headline,
    minute,
    span,
    state_name,
    verdict,
    who,
)
from saltext.reconcile.views.terminal_job import Line, heading, plain
from saltext.reconcile.views.wording import and_more, count

T = TypeVar("T")
_MAX_CAUSES, _MAX_DAYS, _MAX_PROBLEMS, _MAX_RESULTS, _MAX_WAIVERS = 7, 4, 9, 12, 25
_REASON = 200
_TONES = {"failing": "failed", "silent": "offline"}


def fleet_lines(doc: Mapping[str, object]) -> Iterator[Line] | None:
    """Returns None for a document of any other runner."""
    match doc.get("kind"):
        case "fleet":
            return _fleet(read_document(doc, Fleet))
        case "problems":
            return _problems(read_document(doc, Problems))
        case "ack":
            return _acknowledged(read_document(doc, Acknowledged))
        case "history":
            return _history(read_document(doc, History))
        case "policies":
            return _waivers(read_document(doc, Waivers))
    return None


def _grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups: dict[object, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _more(left: int, noun: str) -> Iterator[Line]:
    if left > 0:
        yield plain(f"  {and_more(left, noun)}")


def _notes(notes: Sequence[str]) -> Iterator[Line]:
    for note in notes[:5]:
        yield [("warning", "Note: "), ("plain", sanitize.line(note, 500))]


def _next(command: str) -> list[Line]:
    return [plain(), [("title", "Next: "), ("plain", f"salt-run reconcile.{command}")]]


def _fleet(fleet: Fleet) -> Iterator[Line]:
    word, tone = verdict(fleet)
    yield [(tone, word.upper()), ("title", f"  {headline(fleet)}"), ("plain", f"  (exit {fleet.retcode})")]
    yield plain(", ".join(f"{number:,} {sanitize.name(status)}" for status, number in fleet.summary.items()) + ".")
    if fleet.reason and ("budget" in fleet.reason or "fail_on" in fleet.reason):
        yield plain(sanitize.line(fleet.reason, 500))
    yield from _notes(fleet.notes)
    if failing := [minion for minion, row in fleet.minions.items() if row.failing]:
        yield from (*heading("Failing"), *_by_cause(fleet, failing, "reconcile.problems"))
    yield from _stale(fleet)
    yield from _passing(fleet)
    if not fleet.minions:
        yield plain("No minion has that status.")
    yield from (plain(f"Wrote {sanitize.name(path, 500)}") for path in fleet.reports)
    if fleet.retcode or any(row.problems for row in fleet.minions.values()):
        yield from _next("problems")


def _passing(fleet: Fleet) -> Iterator[Line]:
    rows = fleet.minions
    passing = [minion for minion, row in rows.items() if not row.failing and not row.stale]
    yield from heading("Passing") if passing else ()
    yield from _by_cause(fleet, [minion for minion in passing if rows[minion].status == "warning"], "--out=json")
    others = _grouped((minion for minion in passing if rows[minion].status != "warning"), lambda m: rows[m].status)
    for group in sorted(others, key=lambda group: -RANK[rows[group[0]].counted_as]):
        yield [(status := rows[group[0]].counted_as, f"  {status}"), ("plain", f" on {who(group)}")]
    flagged = {
        "A later dry run found drift on": [minion for minion, row in rows.items() if row.drift],
        "A reboot is needed on": [minion for minion, row in rows.items() if row.reboot],
    }
    yield from heading("Worth a look") if any(flagged.values()) else ()
    yield from (plain(f"  {text} {who(minions)}") for text, minions in flagged.items() if minions)


def _by_cause(fleet: Fleet, minions: list[str], where: str) -> Iterator[Line]:
    """Give the reasons of the largest groups, and then name the minions of the others. `where` has all the reasons."""
    rows = fleet.minions
    groups = _grouped(minions, lambda minion: (rows[minion].status, gist(rows[minion].reason or "", minion)))
    groups.sort(key=len, reverse=True)
    for group in groups[:_MAX_CAUSES]:
        first, since = rows[group[0]], min(rows[minion].failing_since or "~" for minion in group)
        when = f" since {minute(since)}" if first.failing else ""
        yield [(first.counted_as, f"  {first.counted_as}"), ("plain", f"{when} on {who(group)}")]
        yield plain(f"    {sanitize.line(first.reason or '', _REASON)}")
    for group in _grouped((minion for rest in groups[_MAX_CAUSES:] for minion in rest), lambda m: rows[m].status):
        status = rows[group[0]].counted_as
        yield [(status, f"  {status}"), ("plain", f" for other reasons on {who(group)}. See {where}.")]


def _stale(fleet: Fleet) -> Iterator[Line]:
    """The minions are grouped by the day of their last run."""
    rows = fleet.minions
    # No run counts for these, and the reason says why.
    explained = {minion: row.reason for minion, row in rows.items() if row.status is None and row.reason}
    last = {minion: row.last_run or "" for minion, row in rows.items() if row.stale and minion not in explained}
    groups = sorted(_grouped(last, lambda minion: last[minion][:10]), key=lambda group: last[group[0]] or "~")[::-1]
    if len(groups) > _MAX_DAYS:
        groups[_MAX_DAYS - 1 :] = [[minion for group in groups[_MAX_DAYS - 1 :] for minion in group]]
    yield from heading(f"Stale: no run within {span(fleet.max_age)}") if groups or explained else ()
    for group in _grouped(explained, explained.get):
        yield [("offline", f"  {STALE}"), ("plain", f": {who(group)}. {sanitize.line(explained[group[0]], _REASON)}")]
    for group in groups:
        newest = max(last[minion] for minion in group)
        when = f"last ran {minute(newest)}{' or before' * (len(group) > 1)}" if newest else "never ran"
        yield [("offline", f"  {STALE}"), ("plain", f", {when}: {who(group)}")]


def _problems(answer: Problems) -> Iterator[Line]:
    problems = answer.problems
    urgent = sum(each.needs_attention for each in problems)
    if urgent and answer.retcode == 1:
        word = ("failed", f"{count(urgent, 'problem').upper()} {'NEEDS' if urgent == 1 else 'NEED'} ATTENTION")
    else:
        word = ("running", "NOT KNOWN YET") if answer.retcode else ("ok", "NOTHING NEEDS ATTENTION")
    yield [word, ("plain", f"  (exit {answer.retcode})")]
    yield plain(f"{by_phase(problems) or 'No problem fits'}. New and fixed count from {minute(answer.since)} UTC.")
    yield from _notes(answer.notes)
    yield from _sections(problems)
    if first := next((each for each in problems if each.needs_attention and each.last_jid), None):
        yield from _next(f"lookup_jid {sanitize.name(first.last_jid)}")


def _sections(problems: list[FleetProblem]) -> Iterator[Line]:
    sections = _grouped(problems, lambda each: each.kind if each.is_open else each.phase)
    # Every section shows one problem in full, and the first sections get the room that is left.
    room = _MAX_PROBLEMS - len(sections)
    for section in sections:
        title = section[0].kind if section[0].is_open else section[0].phase
        yield from heading(title.replace("_", " ").capitalize())
        alike = _grouped(section, lambda each: (each.phase, each.acknowledged) if each.kind == "silent" else each.id)
        shown = alike if title == "silent" else alike[: 1 + max(room, 0)]
        room -= len(shown) - 1
        for group in shown:
            yield from _problem(group[0]) if len(group) == 1 else _silent(group)
        left = [each for group in alike[len(shown) :] for each in group]
        yield from map(_in_brief, left) if title == "failing" else _more(len(left), "problem")


def _tone(problem: FleetProblem) -> str:
    if not problem.is_open:
        return "ok" if problem.fixed else "warning"
    return "plain" if problem.acknowledged else _TONES.get(problem.kind, "warning")


def _headline(problem: FleetProblem) -> Line:
    what = f"{state_name(problem.sls, problem.state_id)}, on {who(problem.minions)}"
    if problem.kind == "silent":
        state = "It has run a highstate again." if problem.fixed else sanitize.line(problem.reason or "", _REASON)
        what = f"{who(problem.minions)}: {state}"
    phase = _tone(problem), f"{sanitize.name(problem.phase):9}"
    return [("plain", f"  {sanitize.name(problem.id)}  "), phase, ("plain", f"  {what}")]


def _in_brief(problem: FleetProblem) -> Line:
    why = (problem.detail or problem.reason or "").partition(") failed: ")
    return [
        *_headline(problem),
        ("plain", " (acknowledged)" * problem.acknowledged + f": {sanitize.line(why[2] or why[0], 100)}"),
    ]


def _problem(problem: FleetProblem) -> Iterator[Line]:
    yield _headline(problem)
    if problem.kind != "silent":
        yield plain(f"    {sanitize.line(problem.reason or '', _REASON)}")
        if problem.detail:
            yield plain(f"    | {sanitize.line(problem.detail, _REASON)}")
        yield plain(f"    {course(problem)}")
    if text := acknowledgement(problem):
        yield plain(f"    {text}")


def _silent(group: list[FleetProblem]) -> Iterator[Line]:
    first, minions = group[0], sorted(minion for each in group for minion in each.minions)
    state = "No longer silent" if first.fixed else "Acknowledged" if first.acknowledged else "No recent highstate"
    yield [
        ("plain", f"  {'(several)':10}  "),
        (_tone(first), f"{sanitize.name(first.phase):9}"),
        ("plain", f"  {state} on {who(minions)}"),
    ]


def _acknowledged(answer: Acknowledged) -> Iterator[Line]:
    if answer.problem.fixed:
        yield [("ok", "FIXED"), ("plain", "  It comes back if it fails again. No verdict changes.")]
    elif answer.problem.ack:
        yield [("ok", "ACKNOWLEDGED"), ("plain", "  Its events and alerts are silenced. No verdict changes.")]
    else:
        yield [("warning", "NOT ACKNOWLEDGED"), ("plain", "  Its events and alerts are on again.")]
    yield from _problem(answer.problem)
    yield from _notes(answer.notes)


def _history(history: History) -> Iterator[Line]:
    results = history.results
    if not results:
        yield plain("Nothing matches. Only states that changed or did not pass are listed.")
        yield from _notes(history.notes)
        return
    statuses = sorted(_grouped(results, lambda each: each.status), key=lambda group: -RANK[group[0].status])
    counts = ", ".join(f"{len(group):,} {group[0].status}" for group in statuses)
    minions = sorted({each.minion for each in results})
    yield [("title", f"{counts} on {who(minions)}")]
    cut = " Older results match too. Raise limit=, or give until=." * history.truncated
    yield plain(f"From {minute(results[-1].at)} to {minute(results[0].at)} UTC, newest first.{cut}")
    yield from _notes(history.notes)
    yield plain()
    groups = _grouped(results, _cause)
    for group in groups[:_MAX_RESULTS]:
        last, first = group[0], group[-1]
        where = f", on {who(sorted({each.minion for each in group}))}" if len(minions) > 1 else ""
        place = f"  {state_name(last.sls, last.id)}{where}"
        yield [("plain", f"  {minute(last.at)}  "), (last.status, f"{last.status:7}"), ("plain", place)]
        if last.reason:
            yield plain(f"    {sanitize.line(last.reason, _REASON)}")
        if len(group) > 1:
            host = f" on {sanitize.name(first.minion, 60)}" if where else ""
            yield plain(f"    {len(group):,} times{' here' * history.truncated}, first at {minute(first.at)}{host}.")
    yield from _more(sum(map(len, groups[_MAX_RESULTS:])), "result")
    yield from _next(f"lookup_jid {sanitize.name(results[0].jid)}")


def _cause(result: PastResult) -> object:
    return result.status, problem_id("", result.minion, result.sls, result.id, result.reason or "")


def _waivers(answer: Waivers) -> Iterator[Line]:
    waivers = answer.policies
    days = [each.days_left for each in waivers if each.days_left is not None]
    expired, soon = sum(left < 0 for left in days), sum(0 <= left <= EXPIRY_NOTICE_DAYS for left in days)
    yield [
        ("title", f"{len(waivers) - expired:,} in force"),
        ("warning" if soon else "plain", f", {soon:,} expiring within a week"),
        ("plain", f", {expired:,} expired. Revision {sanitize.name(answer.revision)}."),
    ]
    yield from _notes(answer.notes)
    if not waivers:
        return
    shown = sorted(waivers, key=lambda each: (each.days_left or 0) < 0)[:_MAX_WAIVERS]
    table = [("Name", "Gives", "From", "Owner", "Ticket", "Hits", "Last hit", "Expires"), *map(_cells, shown)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    tones = ["warning" if each.days_left in range(EXPIRY_NOTICE_DAYS + 1) else "plain" for each in shown]
    yield plain()
    for tone, row in zip(["title", *tones], table, strict=True):
        yield [(tone, "  ".join(map(str.ljust, row, widths)).rstrip())]
    yield from _more(len(waivers) - len(shown), "rule")


def _cells(waiver: Waiver) -> tuple[str, ...]:
    left, source = waiver.days_left, waiver.source
    if waiver.minions:
        source = waiver.minions[0] if len(waiver.minions) == 1 else count(len(waiver.minions), "minion")
    note = "expired" if (left or 0) < 0 else f"{count(left, 'day')} left" if left else "last day"
    cells = (
        waiver.name,
        (waiver.outcome or f"({waiver.kind})") + " (audit)" * (waiver.mode == "audit"),
        source,
        waiver.owner or "-",
        waiver.ticket or "-",
        f"{waiver.hits:,}",
        minute(waiver.last_hit),
        f"{waiver.expires}, {note}" if waiver.expires else "never",
    )
    return tuple(sanitize.name(cell, 32) for cell in cells)
