"""Reads what may have changed around a job since it began: newer work, its minions' keys, and gaps in the records."""

import time
from collections.abc import Collection
from typing import NamedTuple

from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master import gaps, other_masters
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.gaps import Gap, first_since
from saltext.reconcile.model.rollout import Order
from saltext.reconcile.sending import publishing
from saltext.reconcile.sending.newer_work import kind_of, newer_work
from saltext.reconcile.sending.planner import Situation
from saltext.reconcile.sending.rules import NewerWork

# By this long after its start, a job and its targets are in the ledger.
_SETTLING_SECONDS = 300


class Surroundings(NamedTuple):
    newer: dict[str, NewerWork]
    new_keys: set[str]
    gap: Gap | None
    blind: bool
    restarted: bool
    # All the work that began before this time has been looked at.
    read_until: float

    def around(self, seen: Situation) -> Situation:
        return seen._replace(
            newer=self.newer, new_keys=self.new_keys, gap=self.gap, blind=self.blind, restarted=self.restarted
        )


def is_blind(config: MasterConfig, reader: Reader) -> str | None:
    """Say why newer work could not be seen just now."""
    if not HealthFile.of(config).workers_record_jobs():
        return "The master is not running with the engine. salt-run reconcile.status says more."
    if reader.gaps.keys() - {"shared"} or other_masters.may_hold_returns(config, reader.gaps):
        return " ".join(reader.gaps.values()) or "Another master has not shared its records yet. Try again."
    return None


def read_surroundings(
    config: MasterConfig,
    reader: Reader,
    order: Order,
    job: RecordedJob,
    minions: Collection[str],
    before: Surroundings | None,
) -> Surroundings:
    """Only the keys of these `minions` are read, and only the work that had not been looked at `before`."""
    plan, now = order.plan, time.time()
    since, known = (before.read_until, before.newer) if before else (plan.asked_at, {})
    newer = known | newer_work(reader, job.fun, kind_of(job), since, {order.jid, *plan.earlier})
    newer |= {minion: work for minion, work in known.items() if not work.identical}
    stamps = publishing.key_stamps(config.opts, minions)
    new_keys = {minion for minion in minions if stamps.get(minion) != order.keys.get(minion)}
    gap = first_since(gaps.read(config), plan.started, plan.known_gaps)
    if now < plan.started:
        gap = Gap.of_clock(plan.started, now)
    blind = bool(is_blind(config, reader))
    restarted = HealthFile.of(config).read().get("master_started", 0) > plan.started
    return Surroundings(newer, new_keys, gap, blind, restarted, since if blind else max(since, now - _SETTLING_SECONDS))
