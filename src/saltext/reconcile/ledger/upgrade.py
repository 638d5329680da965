"""Makes compact the bodies that format 1 stored, a few at a time. Either kind can be read, so it may stop anywhere."""

import zlib

from saltext.reconcile.ledger.compaction import compact, dictionaries
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.ledger.formats import COMPACTED
from saltext.reconcile.ledger.records import inflate

_STEP_BODIES, _STEP_BYTES = 100, 16 << 20


def is_compacting(database: Database) -> bool:
    return database.marks().get(COMPACTED) is not None


def compact_old_bodies(database: Database) -> bool:
    """Do one step. Returns whether there is more to do."""
    if (last := database.marks().get(COMPACTED)) is None:
        return False
    keys, size = [], 0
    for jid, minion, length in database.run(
        "SELECT jid, minion, length(body) FROM reconcile_bodies WHERE (jid, minion) > (?, ?) "
        f"ORDER BY jid, minion LIMIT {_STEP_BODIES}",
        last,
    ):
        if size < _STEP_BYTES:
            keys.append((jid, minion))
            size += length or 0
    with database.transaction():
        database.lock_jobs({jid for jid, _ in keys})
        if keys:
            _compact(database, keys)
        database.set_mark(COMPACTED, keys[-1] if keys else None)
    return bool(keys)


def _compact(database: Database, keys: list[tuple[str, str]]) -> None:
    old, new = [], []
    database.dictionaries.discard()
    for jid, minion, body, fun, started in database.run(
        f"SELECT b.jid, b.minion, b.body, j.fun, j.started FROM (VALUES {', '.join(['(?, ?)'] * len(keys))}) k "
        f"{database.then} reconcile_bodies b ON b.jid = k.column1 AND b.minion = k.column2 "
        f"{database.then} reconcile_jobs j ON j.jid = b.jid",
        [part for key in keys for part in key],
    ):
        if body and compact.dictionary_of(body) is None:
            try:
                old.append(inflate(body))
            except zlib.error:  # It was damaged before, and stays as it is.
                continue
            new.append((database.dictionaries.compact(old[-1], fun, minion, started, body=True), jid, minion))
    database.dictionaries.save()
    read_back = database.expand([body for body, _, _ in new])
    # A body is replaced only by what has been read back the same.
    same = [row for row, before, after in zip(new, old, read_back, strict=True) if before == after]
    database.run_many("UPDATE reconcile_bodies SET body = ? WHERE jid = ? AND minion = ?", same)
    dictionaries.release(database, [row[0] for row in new if row not in same])
