"""Renders a fleet as one HTML file that loads nothing."""

import datetime
from typing import NamedTuple

from markupsafe import Markup

from saltext.reconcile.model.fleet import STALE, Fleet, FleetDetails
from saltext.reconcile.model.status import PASSING, STATUSES
from saltext.reconcile.views import fleet_wording, html, sanitize

_MAX_PROBLEMS = 60
_SYMBOLS = {
    **{status: html.SYMBOLS[status] for status in reversed(STATUSES)},
    STALE: html.SYMBOLS["offline"],
}


class Day(NamedTuple):
    date: str
    runs: int
    failed: int

    @property
    def share(self) -> float:
        """This is the percentage of the runs that did not pass."""
        return 100 * self.failed / self.runs if self.runs else 0


def render_error(error: str) -> str:
    """This stands in for a live page while there is no answer."""
    head = '<!DOCTYPE html><html lang="en"><meta http-equiv="refresh" content="30"><title>Fleet not known</title>'
    text = Markup(head + "<h1>The fleet is not known</h1><p>{}</p></html>\n").format(sanitize.line(error))
    return text.encode("ascii", "xmlcharrefreplace").decode()


def render(fleet: Fleet, live: bool = False) -> str:
    """A `live` page loads itself again, and says so if the engine has stopped writing it."""
    details = fleet.details or FleetDetails()
    days = [
        Day(date, sum(runs.values()), sum(number for status, number in runs.items() if status not in PASSING))
        for date, runs in details.days.items()
    ]
    highest = max((day.share for day in days), default=0)
    problems = [each for each in details.problems if each.kind != "silent"]
    return html.page(
        "fleet.html",
        ("report.css", "fleet.css"),
        "fleet.js",
        fleet=fleet,
        live=live,
        days=days,
        top=next(top for top in (1, 2, 5, 10, 20, 50, 100) if top >= highest),
        problems=problems[:_MAX_PROBLEMS],
        open_problems=len(problems),
        urgent=sum(each.needs_attention for each in problems),
        silent=[minion for each in details.problems if each.kind == "silent" for minion in each.minions],
        data=_hosts(fleet, details),
        symbols=_SYMBOLS,
        words=fleet_wording,
    )


def _hosts(fleet: Fleet, details: FleetDetails) -> dict[str, object]:
    """The page's script draws the list from this. Times are minutes before the report, and texts are numbered."""
    now, order = _seconds(fleet.at), [*_SYMBOLS]
    order.insert(order.index("warning"), order.pop())
    reasons: dict[str | None, int] = {None: 0}
    rows = []
    for minion, row in sorted(fleet.minions.items(), key=lambda each: order.index(each[1].counted_as)):
        flags = [word for word, on in ((STALE, row.stale), ("drift", row.drift), ("reboot", row.reboot)) if on]
        rows.append(
            [
                sanitize.name(minion, 200),
                order.index(row.counted_as),
                row.last_run and int(now // 60 - _seconds(row.last_run) // 60),
                reasons.setdefault(row.reason, len(reasons)),
                " ".join(word for word in flags if word != row.counted_as),
                " ".join(row.problems),
                sanitize.name(row.jid or ""),
                [
                    n
                    for at, status in details.recent.get(minion, ())
                    for n in (int(now // 60 - at // 60), order.index(status))
                ],
            ]
        )
    return {
        "now": now // 60,
        "statuses": order,
        "symbols": _SYMBOLS,
        "reasons": [sanitize.line(reason or "", 300) for reason in reasons],
        "rows": rows,
    }


def _seconds(timestamp: str) -> float:
    return datetime.datetime.fromisoformat(timestamp).timestamp()
