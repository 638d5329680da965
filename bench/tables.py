"""Medians with their spread, and Markdown tables."""

import statistics
from collections.abc import Iterable, Sequence


def spread(values: Sequence[float], digits: int = 2, unit: str = "") -> str:
    """The median, and in brackets the quartiles."""
    middle = f"{statistics.median(values):,.{digits}f}{unit and ' '}{unit}"
    if len(values) < 2:
        return middle
    low, _, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Each round's own ratio, so that a slow spell of the machine weighs on both sides."""
    return [a / b for a, b in zip(ours, theirs, strict=True)]


def line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*names: str) -> str:
    return f"{line(names)}\n|{'---|' * len(names)}"
