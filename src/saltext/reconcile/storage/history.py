"""Opens the history of this master's ledger: in PostgreSQL if that is configured, and else in its own database."""

import contextlib
import time
from collections.abc import Iterator, Mapping

from saltext.reconcile.history import tables
from saltext.reconcile.history.minion_keys import NewKey, newer_than
from saltext.reconcile.history.view import HistoryView, open_view
from saltext.reconcile.ledger.database import Database, LedgerError
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Record
from saltext.reconcile.ledger.sqlite import SqliteLedger, readable
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError, permission_denied
from saltext.reconcile.storage.recorder import Recorder


@contextlib.contextmanager
def writing(config: MasterConfig) -> Iterator[Database]:
    """This is for a runner. Raises CommandError."""
    with _as_command_error():
        url, path = config.options.postgres, config.ledger_path
        if not url and not path.exists():
            raise LedgerError(f"The engine has not set up the ledger {path} yet. Start the master.")
        with contextlib.closing(PostgresLedger(url) if url else SqliteLedger(path, write=True)) as database:
            tables.create(database, time.time())
            yield database


@contextlib.contextmanager
def reading(config: MasterConfig) -> Iterator[HistoryView]:
    """Raises CommandError if a part of the ledger cannot be read, since that part may hold a failure."""
    if not config.configured and not config.ledger_path.exists():
        raise CommandError(
            "Only the engine keeps a history. Add 'engines: [reconcile]' to the master's config, and restart it.", 1
        )
    with _as_command_error(), contextlib.ExitStack() as stack:
        local = None
        if config.ledger_path.exists():
            local = stack.enter_context(contextlib.closing(SqliteLedger(config.ledger_path)))
        journal = Recorder.of(config).journal.read(local.offsets() if local else {})
        pending: list[Record] = list(readable(entry for _, _, entry in journal))
        ledger: Database | None = local
        if config.options.postgres:
            pending += readable(each for (each,) in local.run("SELECT record FROM outbox")) if local else ()
            ledger = stack.enter_context(contextlib.closing(PostgresLedger(config.options.postgres)))
        yield stack.enter_context(open_view(ledger, pending, time.time()))


@contextlib.contextmanager
def _as_command_error() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise permission_denied(error) from None
    except (LedgerError, OSError) as error:
        raise CommandError(f"The history cannot be used. {error}", 1) from None


def pki_dir(config: MasterConfig) -> str:
    """Give the folder that holds the minions' keys."""
    return str((config.opts.get("cluster_id") and config.opts.get("cluster_pki_dir")) or config.opts.get("pki_dir"))


def new_keys(config: MasterConfig, reader: Reader, last_runs: Mapping[str, float]) -> dict[str, NewKey]:
    """Find the minions whose last run was under an older key."""

    def read(database: Database | None) -> dict[str, NewKey]:
        return newer_than(pki_dir(config), database if database and tables.exist(database) else None, last_runs)

    found = reader.shared(read) if config.options.postgres else reader.local(read)
    return read(None) if found is None else found
