"""Builds the HTML report's timeline, which shows when each step ran and when the returns came."""

from typing import NamedTuple

from saltext.reconcile.model.job import Job
from saltext.reconcile.model.status import RANK
from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.groups import steps_to_show
from saltext.reconcile.views.table import Cell, Column, ShownResult

# A job on more minions has a lane for each status instead.
_MAX_MINIONS = 16
_MAX_STEPS = 100
_TICKS = 200


class Lane(NamedTuple):
    label: str
    outcome: ShownResult
    # This is None if it did not run, or did not return.
    span: tuple[float, float] | None
    returns: list[float]
    note: str
    nested: bool = False


class Timeline(NamedTuple):
    """Its times are percentages of the whole."""

    lanes: list[Lane]
    # There is a label at each quarter.
    axis: list[str]


def timeline(job: Job, table: list[Column]) -> Timeline:
    started = job.start_time
    steps = [column for column in table if column.path]
    lanes = _step_lanes(steps, started) if steps else _minion_lanes(table[0].cells, started)
    start = min([started, *(lane.span[0] for lane in lanes if lane.span)])
    length = max([start + 0.001, *(lane.span[1] for lane in lanes if lane.span)]) - start

    def scaled(at: float) -> float:
        return round(min(max((at - start) / length, 0), 1) * _TICKS) * 100 / _TICKS

    lanes = [
        lane._replace(
            span=lane.span and (min(scaled(lane.span[0]), 99.5), scaled(lane.span[1])),
            returns=sorted({*map(scaled, lane.returns)}),
        )
        for lane in lanes
    ]
    return Timeline(lanes, ["0", *(wording.seconds(length * quarter / 4) for quarter in range(1, 5))])


def _step_lanes(steps: list[Column], started: float) -> list[Lane]:
    spans = {}
    ended = started
    for step in steps:
        if not (step.own.whole.skipped or step.reused) and (step.started or step.duration is not None):
            # Only steps that start jobs are timed by the clock. Each other step follows the one before it.
            begin = step.started or ended
            spans[id(step)] = (begin, begin + (step.duration or 0))
            ended = max(ended, spans[id(step)][1])
    return [
        Lane(
            sanitize.name(step.path[-1], 80),
            step.own.whole,
            spans.get(id(step)),
            [cell.returned for cell in step.cells.values() if cell.returned],
            wording.took(step) or ("did not run" if step.own.whole.skipped else ""),
            len(step.path) > 1,
        )
        for step in steps_to_show(steps, _MAX_STEPS)
    ]


def _minion_lanes(cells: dict[str, Cell], started: float) -> list[Lane]:
    alike: dict[tuple[int, str, str], list[Cell]] = {}
    for minion, cell in cells.items():
        name = minion if len(cells) <= _MAX_MINIONS else ""
        alike.setdefault((-RANK[cell.whole.status], name, cell.whole.raw), []).append(cell)
    lanes = []
    for (_, name, _), members in sorted(alike.items()):
        times = [cell.returned for cell in members if cell.returned]
        label = sanitize.name(name, 80) or wording.count(len(members), "minion")
        note = wording.seconds(max(max(times) - started, 0)) if times else "no return"
        lanes.append(Lane(label, members[0].whole, (started, max(started, *times)) if times else None, times, note))
    return lanes
