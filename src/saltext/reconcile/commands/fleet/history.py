"""`history`: the states that changed or did not pass."""

import time

from saltext.reconcile.commands.fleet.targets import limits
from saltext.reconcile.history import tables, upkeep
from saltext.reconcile.history.results import ResultFilter
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.fleet import History, Rebuild
from saltext.reconcile.storage import history as stored


def rebuild(config: MasterConfig) -> Rebuild:
    with stored.writing(config) as database:
        upkeep.carry_acks_over(database, time.time())
        tables.start_over(database, time.time())
    return Rebuild()


def history(config: MasterConfig, wanted: ResultFilter) -> History:
    with stored.reading(config) as view:
        found = view.fold.results.find(wanted._replace(limit=wanted.limit + 1))
        notes = limits(config, view)
    return History(found[: wanted.limit], len(found) > wanted.limit, notes)
