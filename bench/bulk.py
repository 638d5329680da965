"""Fills a ledger with passing verdicts by SQL, far faster than returns could."""

import datetime
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RETURNED
from saltext.reconcile.packing import pack

MINIONS = [f"web{number:05}.example.net" for number in range(1000)]
FUNCTIONS = ("test.ping", "cmd.run_all", "state.apply", "pkg.upgrade")
_BYTES_PER_VERDICT = 400  # With the write-ahead log, and room to spare.


def fill(path: Path, verdicts: int, first: float, last: float) -> list[str]:
    """Add settled jobs of 1,000 minions, started evenly between two times. Returns their jids, oldest first.

    Every tenth job has one failed minion, and every seventh is noted under the policy `seventh`.
    """
    if (free := shutil.disk_usage(path.parent).free) < verdicts * _BYTES_PER_VERDICT:
        raise OSError(f"{path.parent} has {free >> 20} MB free, too little for {verdicts:,} verdicts. Set TMPDIR.")
    count = verdicts // len(MINIONS)
    times = [first + (last - first) * number / count for number in range(count)]
    jids = [f"{datetime.datetime.fromtimestamp(at, datetime.timezone.utc):%Y%m%d%H%M%S%f}" for at in times]
    targets = pack({"minions": MINIONS, "master": "bench"})
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA cache_size = -500000")
        db.execute("CREATE TEMP TABLE fleet (minion TEXT PRIMARY KEY) WITHOUT ROWID")
        db.executemany("INSERT INTO fleet VALUES (?)", [(name,) for name in MINIONS])
        db.execute("BEGIN IMMEDIATE")
        for number, (jid, at) in enumerate(zip(jids, times, strict=True)):
            job = entries.job_record(jid, FUNCTIONS[number % len(FUNCTIONS)], [], master="bench", tgt="*")
            status = "ok" if number % 10 else "failed"
            db.execute(
                "INSERT INTO reconcile_jobs (jid, fun, started, args_key, info, status, version) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (jid, job.fun, at, job.args_key, job.info, status, 1 + 2 * len(MINIONS)),
            )
            db.execute("INSERT INTO reconcile_notes VALUES (?, 'targets', 'bench', ?, ?)", (jid, at, targets))
            db.execute(
                "INSERT INTO reconcile_verdicts (jid, minion, phase, at, status, flags, retcode, raw_retcode, revision)"
                " SELECT ?, minion, ?, ?, 'ok', 0, 0, 0, '0123456789ab' FROM fleet",
                (jid, RETURNED, at),
            )
            if status == "failed":
                db.execute(
                    "UPDATE reconcile_verdicts SET status = 'failed', retcode = 1, raw_retcode = 1, "
                    "reason = 'The command exited 1.' WHERE jid = ? AND minion = ?",
                    (jid, MINIONS[0]),
                )
            if number % 7 == 0:
                db.execute("INSERT INTO reconcile_hits VALUES ('seventh', ?)", (jid,))
            # Short transactions leave the engine its turn.
            if number % 500 == 499:
                db.execute("COMMIT")
                db.execute("BEGIN IMMEDIATE")
        db.execute("COMMIT")
    return jids
