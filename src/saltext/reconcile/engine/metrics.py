"""Writes `metrics_file`, for node_exporter's textfile collector. docs/monitoring.md lists the metrics."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from saltext.reconcile import files
from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.engine.fleet_metrics import FleetMetrics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.answers import Status
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.storage.recorder import ledger_reader
from saltext.reconcile.views import sanitize

_PREFIX = "salt_reconcile_"
# Minions bring policies of their own, so their names are not under the master's control.
MAX_POLICIES = 500


def write_metrics(config: MasterConfig) -> None:
    """Replace the file in one step. One that cannot be written is a problem in `reconcile.status`."""
    path = Path(str(config.options.metrics_file))
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_MasterMetrics(config))
    text = generate_latest(registry)
    try:
        # The collector reads every *.prom, which a draft is not.
        with files.draft_of(path) as draft, open(draft, "xb") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(text)
    except OSError as error:
        HealthFile.of(config).fault(
            "metrics",
            f"metrics_file: {path} cannot be written: {error.strerror}. "
            "Its folder must exist, and the master's user must be able to write there.",
            lasting=True,
        )
    else:
        if "metrics" in HealthFile.of(config).faults():
            HealthFile.of(config).clear("metrics")


class _MasterMetrics(Collector):
    def __init__(self, config: MasterConfig) -> None:
        self._config = config

    def collect(self) -> Iterator[Metric]:
        current = status(self._config)
        yield from self._from_tallies(current)
        yield from FleetMetrics.of(self._config).collect()
        ledger = current.ledger
        for name, about, value in (
            ("problems", "Problems that reconcile.status lists.", len(current.problems)),
            ("enforcing", "1 in enforce mode, 0 in audit mode.", current.mode == "enforce"),
            ("policy_errors", "Pillars whose policies are refused.", len(current.policies.refused)),
            ("ledger_size_bytes", "Size of the local ledger.", ledger.bytes),
            ("ledger_backlog_bytes", "Journal that the engine has yet to move to the ledger.", ledger.journal_bytes),
            ("ledger_unshipped_records", "Records that wait to be sent to PostgreSQL.", ledger.unshipped),
            ("written_timestamp_seconds", "When the engine wrote this file.", time.time()),
        ):
            yield GaugeMetricFamily(_PREFIX + name, about, value)
        yield CounterMetricFamily(
            f"{_PREFIX}unrecorded_verdicts", "Verdicts that could not be written down.", ledger.unrecorded
        )

    def _from_tallies(self, current: Status) -> Iterator[Metric]:
        with ledger_reader(self._config) as reader:
            found = reader.local(lambda local: [local.tallies(kind) for kind in ("status", "rule", "return")])
            if reader.gaps:
                return  # Zeros would read as a reset, and the true counts afterwards as a burst of failures.
        statuses, rules, returns = found or ({}, {}, {})

        verdicts = CounterMetricFamily(f"{_PREFIX}verdicts", "Verdicts on minions and runners.", labels=["status"])
        for name in STATUSES:
            verdicts.add_metric([name], statuses.get(name, (0, 0))[0])
        yield verdicts

        hits: Counter[str] = Counter()
        for policy in current.policies.hits:
            hits[sanitize.name(policy)] += rules.get(policy, (0, 0))[0]
        rewrites = CounterMetricFamily(f"{_PREFIX}rewrites", "Returns that a rule decided.", labels=["policy"])
        # The master's own policies come first.
        for policy, count in list(hits.items())[:MAX_POLICIES]:
            rewrites.add_metric([policy], count)
        yield rewrites

        if "" in returns:
            yield GaugeMetricFamily(
                f"{_PREFIX}last_return_timestamp_seconds", "When the last return was handled.", returns[""][1]
            )
