"""The metrics of the fleet and its problems. What is acknowledged is left out of those that alerts go by."""

import functools
import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric

from saltext.reconcile.commands.fleet.fleet import FleetQuestion, fleet
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import KINDS, STALE, Fleet, FleetDetails
from saltext.reconcile.model.status import STATUSES

_PREFIX = "salt_reconcile_"
# The figures are kept for this many times the CPU that they cost, and for this many seconds at most.
_REST, _LONGEST_REST = 1000, 60


class FleetMetrics:
    def __init__(self, config: MasterConfig) -> None:
        self._config, self._until = config, 0.0
        self._metrics: list[Metric] = []

    @staticmethod
    @functools.cache
    def of(config: MasterConfig) -> "FleetMetrics":
        return FleetMetrics(config)

    def collect(self) -> list[Metric]:
        """There are none while the history cannot be read, or the master has no minions."""
        if time.monotonic() >= self._until:
            started = time.thread_time()
            try:
                self._metrics = list(_metrics(fleet(self._config, FleetQuestion(), details=True)))
            except CommandError:
                self._metrics = []
            rest = min((time.thread_time() - started) * _REST, _LONGEST_REST, self._config.options.refresh_seconds)
            self._until = time.monotonic() + rest
        return self._metrics


def _metrics(answer: Fleet) -> Iterator[Metric]:
    minions = GaugeMetricFamily(f"{_PREFIX}fleet_minions", "Minions by their last highstate.", labels=["status"])
    for status in (*STATUSES, STALE):
        minions.add_metric([status], answer.summary.get(status, 0))
    yield minions

    problems = (answer.details or FleetDetails()).problems
    # For each kind and minion: whether all its problems of that kind are acknowledged.
    silenced: dict[tuple[str, str], bool] = {}
    for each in problems:
        covered = set(each.minions).difference(each.ack.uncovered) if each.ack else ()
        for minion in each.minions:
            silenced[each.kind, minion] = silenced.get((each.kind, minion), True) and minion in covered
    rows = answer.minions.items()
    failing = sum(row.failing and (row.status == "lost" or not silenced.get(("failing", m))) for m, row in rows)
    stale = sum(row.stale and not silenced.get(("silent", minion)) for minion, row in rows)
    yield GaugeMetricFamily(f"{_PREFIX}failing_minions", "Minions that fail, and are not acknowledged.", failing)
    yield GaugeMetricFamily(f"{_PREFIX}stale_minions", "Minions that are stale, and not acknowledged.", stale)

    kinds = Counter(each.kind for each in problems if not each.acknowledged)
    still_open = GaugeMetricFamily(f"{_PREFIX}open_problems", "Problems that are not acknowledged.", labels=["kind"])
    for kind in KINDS:
        still_open.add_metric([kind], kinds[kind])
    yield still_open
