"""`upgrade`: moves a ledger that masters share to this release's format. An engine upgrades its own file."""

import contextlib

from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.formats import FORMAT
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.answers import Upgrade
from saltext.reconcile.model.errors import CommandError

# Building an index on a large ledger takes minutes.
_PATIENCE_SECONDS = 6 * 3600
_IN_THE_BACKGROUND = (
    "The engines convert what is stored in the background. reconcile.status says when they have finished."
)


def upgrade(config: MasterConfig) -> Upgrade:
    try:
        if config.options.postgres:
            with contextlib.closing(PostgresLedger(config.options.postgres, _PATIENCE_SECONDS)) as shared:
                shared.upgrade()
    except (LedgerError, OSError) as error:
        raise CommandError(f"{error} Nothing is lost, and it can be run again.", 1) from None
    return Upgrade(True, FORMAT, [_IN_THE_BACKGROUND])
