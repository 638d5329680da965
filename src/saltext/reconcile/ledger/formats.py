"""The ledger's formats. Format 2 has the tables of format 1, with other indexes and with compact values."""

from collections.abc import Mapping

from saltext.reconcile.ledger.sql import LedgerError

FORMAT = 2

# These name the marks. The first is the last body of format 1 that has been made compact, until all are.
COMPACTED = "compacted"
# Each of these is the time before which something was removed.
PRUNED, SHED_BODIES, SHED_JOBS = "pruned", "shed bodies", "shed jobs"

# This is the `args_key` of a job without arguments. Most jobs are such, so an index leaves them out.
NO_ARGUMENTS = "9e076ceaf246b600"

# These statements bring a ledger to each format from the one before. What a released entry makes never changes.
_MIGRATIONS = {
    1: [
        """CREATE TABLE reconcile_jobs (
            jid TEXT PRIMARY KEY, fun TEXT NOT NULL, started DOUBLE PRECISION NOT NULL,
            args_key TEXT, info {blob}, status TEXT, version INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX reconcile_jobs_started ON reconcile_jobs (started)",
        "CREATE INDEX reconcile_jobs_fun ON reconcile_jobs (fun, started)",
        "CREATE INDEX reconcile_jobs_status ON reconcile_jobs (status, started)",
        """CREATE TABLE reconcile_verdicts (
            jid TEXT NOT NULL, minion TEXT NOT NULL, phase SMALLINT NOT NULL, at DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL, flags INTEGER NOT NULL, retcode BIGINT, raw_retcode BIGINT,
            policy TEXT, reason TEXT, revision TEXT, extra {blob}, PRIMARY KEY (jid, minion, phase)) {clustered}""",
        "CREATE INDEX reconcile_verdicts_minion ON reconcile_verdicts (minion, jid)",
        "CREATE TABLE reconcile_bodies "
        "(jid TEXT NOT NULL, minion TEXT NOT NULL, body {blob}, PRIMARY KEY (jid, minion))",
        "CREATE TABLE reconcile_hits (policy TEXT NOT NULL, jid TEXT NOT NULL, PRIMARY KEY (policy, jid)) {clustered}",
        "CREATE INDEX reconcile_hits_jid ON reconcile_hits (jid)",
        """CREATE TABLE reconcile_notes (
            jid TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, body {blob},
            PRIMARY KEY (jid, kind, key))""",
        """CREATE TABLE reconcile_sightings (
            minion TEXT NOT NULL, subject TEXT NOT NULL, probe TEXT NOT NULL, at DOUBLE PRECISION NOT NULL,
            jids TEXT NOT NULL, PRIMARY KEY (subject, minion)) {clustered}""",
    ],
    2: [
        "DROP INDEX reconcile_verdicts_minion",
        # An upgrade by release 0.2.0 that was interrupted may have left these half built.
        "DROP INDEX IF EXISTS reconcile_verdicts_at",
        "DROP INDEX IF EXISTS reconcile_jobs_args",
        "CREATE INDEX reconcile_verdicts_at ON reconcile_verdicts (minion, at)",
        f"CREATE INDEX reconcile_jobs_args ON reconcile_jobs (args_key, started) WHERE args_key <> '{NO_ARGUMENTS}'",
        """CREATE TABLE reconcile_dictionaries (
            id BIGINT PRIMARY KEY, kind TEXT NOT NULL, made DOUBLE PRECISION NOT NULL, uses BIGINT NOT NULL,
            body {blob} NOT NULL)""",
        "CREATE INDEX reconcile_dictionaries_kind ON reconcile_dictionaries (kind, made)",
        "CREATE TABLE reconcile_marks (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        f"""INSERT INTO reconcile_marks SELECT '{COMPACTED}', '["", ""]' FROM reconcile_bodies LIMIT 1""",
    ],
}


def check_format(found: int, where: str) -> int:
    if found > FORMAT:
        raise LedgerError(
            f"The ledger {where} has format {found}, and this release reads up to {FORMAT}. "
            "It is left untouched. Upgrade saltext-reconcile, or set another ledger."
        )
    return found


def migration(found: int, dialect: Mapping[str, str], wanted: int = FORMAT) -> list[str]:
    """List the statements that bring a ledger from one format to another."""
    return [sql.format(**dialect) for version in range(found + 1, wanted + 1) for sql in _MIGRATIONS[version]]
