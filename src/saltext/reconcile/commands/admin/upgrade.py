"""`upgrade`: moves a ledger that masters share to this release's format, once all of them can read that."""

import contextlib

from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.other_masters import GONE_SECONDS
from saltext.reconcile.model.answers import Upgrade
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.storage.upkeep import allow_upgrade
from saltext.reconcile.text import listing

# Building an index on a large ledger takes minutes.
_PATIENCE_SECONDS = 6 * 3600
_IN_THE_BACKGROUND = (
    "The engines convert what is stored in the background. reconcile.status says when they have finished."
)


def upgrade(config: MasterConfig) -> Upgrade:
    try:
        if config.options.postgres:
            with contextlib.closing(PostgresLedger(config.options.postgres, _PATIENCE_SECONDS)) as shared:
                _upgrade_shared(shared)
        allow_upgrade(config)
    except (LedgerError, OSError) as error:
        raise CommandError(f"{error} Nothing is lost, and it can be run again.", 1) from None
    return Upgrade(True, FORMAT, [_IN_THE_BACKGROUND])


def _upgrade_shared(shared: PostgresLedger) -> None:
    if shared.format < FORMAT and (older := shared.older_masters(GONE_SECONDS)):
        raise CommandError(
            f"These masters run a release that cannot read format {FORMAT}: {listing(older)}. "
            f"Upgrade and restart them first. One that has been stopped for {GONE_SECONDS} seconds is not counted.",
            1,
        )
    shared.upgrade()
