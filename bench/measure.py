"""A row of the benchmarks' table, and the interleaved rounds that it comes from."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from bench import tables

T = TypeVar("T")
HEADING = tables.heading("measure", "compared with", "ours", "result", "target", "met")


class Measure(NamedTuple):
    title: str
    base: str
    ours: str
    result: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        return tables.line([*self[:5], {True: "yes", False: "**no**", None: ""}[self.met]])


def interleave(sides: Mapping[str, Callable[[], T]], rounds: int, *, warm_up: bool = True) -> dict[str, list[T]]:
    """What each side gave in each round. They take turns at going first."""
    found: dict[str, list[T]] = {name: [] for name in sides}
    names = list(sides)
    for number in range(rounds + warm_up):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            found[name].append(sides[name]())
    return {name: values[warm_up:] for name, values in found.items()}


def compare(
    title: str,
    base: Sequence[float],
    ours: Sequence[float],
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    digits: int = 0,
) -> Measure:
    """A row whose result is the median of the rounds' ratios."""
    ratios = tables.ratios(ours, base)
    middle = statistics.median(ratios)
    row = Measure(title, tables.spread(base, digits, unit), tables.spread(ours, digits, unit), tables.spread(ratios))
    if at_most is not None:
        return row._replace(target=f"at most {at_most:.2f}", met=middle <= at_most)
    if at_least is not None:
        return row._replace(target=f"at least {at_least:.2f}", met=middle >= at_least)
    return row
