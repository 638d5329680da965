"""`history`: the states that changed or did not pass."""

import time

from saltext.reconcile.commands.fleet.targets import limits
from saltext.reconcile.history import tables
from saltext.reconcile.history.results import ResultFilter
from saltext.reconcile.master import history as stored
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.fleet import History, PastResult, Rebuild
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import PASSING

_SKIPPED = "It was skipped, because a requisite failed."


def rebuild(config: MasterConfig) -> Rebuild:
    with stored.writing(config) as database:
        tables.start_over(database, time.time())
    return Rebuild()


def history(config: MasterConfig, wanted: ResultFilter) -> History:
    with stored.reading(config) as present:
        found = present.fold.results.find(wanted._replace(limit=wanted.limit + 1))
        notes = limits(config, present)
    results = [
        PastResult(
            timestamp(each.at),
            each.jid,
            each.minion,
            name.sls,
            name.id,
            name.function or None,
            each.status,
            each.reason or (None if each.status in PASSING or name.id is None else _SKIPPED),
            each.duration,
        )
        for each, name in found[: wanted.limit]
    ]
    return History(results, len(found) > wanted.limit, notes)
