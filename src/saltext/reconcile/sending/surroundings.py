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
from saltext.reconcile.sending.rules import NewerWork


class Surroundings(NamedTuple):
    """These are fields of the planner's `Situation`."""

    newer: dict[str, NewerWork]
    new_keys: set[str]
    gap: Gap | None
    blind: bool
    restarted: bool


def read_surroundings(
    config: MasterConfig, reader: Reader, order: Order, job: RecordedJob, minions: Collection[str]
) -> Surroundings:
    """Only the keys of these `minions` are read."""
    plan, now = order.plan, time.time()
    newer = newer_work(reader, job.fun, kind_of(job), plan.asked_at, {order.jid, *plan.earlier})
    stamps = publishing.key_stamps(config.opts, minions)
    new_keys = {minion for minion in minions if stamps.get(minion) != order.keys.get(minion)}
    gap = first_since(gaps.read(config), plan.started, plan.known_gaps)
    if now < plan.started:
        gap = Gap.of_clock(plan.started, now)
    blind = bool(reader.gaps.keys() - {"shared"}) or other_masters.may_hold_returns(config, reader.gaps)
    restarted = HealthFile.of(config).read().get("master_started", 0) > plan.started
    return Surroundings(newer, new_keys, gap, blind, restarted)
