"""`python -m bench.upgrade [JOBS]`: a ledger of format 1 is converted under load, with `kill -9` in the middle."""

import contextlib
import hashlib
import os
import random
import signal
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from bench import hourly, samples
from bench.masters import caught_up, config_of
from lab import Lab, wait_until
from lab.fake import new_jid
from lab.old_ledgers import sqlite_of_format_1
from lab.sender import Sender
from saltext.reconcile.commands.jobs.show import Shown, show
from saltext.reconcile.ledger.formats import COMPACTED
from saltext.reconcile.ledger.records import inflate
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.document import write_document
from saltext.reconcile.packing import pack
from saltext.reconcile.storage.lookup import Lookup

MINIONS, FAILING, LOOKUPS = 2000, 0.02, 1000
_RETURNS_PER_SECOND = 5


def digests(path: Path, last: str) -> dict[str, tuple[int, str]]:
    """Count and hash every row that a lookup reads of the jobs up to `last`, with returns uncompressed."""
    found = {}
    with contextlib.closing(SqliteLedger(path)) as ledger:
        jids = [jid for (jid,) in ledger.run("SELECT jid FROM reconcile_jobs WHERE jid <= ? ORDER BY jid", [last])]
        for table in ("jobs", "verdicts", "bodies", "hits", "notes"):
            count, digest = 0, hashlib.sha256()
            for low, high in zip(["", *jids[::MINIONS]], [*jids[::MINIONS], last], strict=True):
                rows = ledger.run(
                    f"SELECT * FROM reconcile_{table} WHERE jid > ? AND jid <= ? ORDER BY jid", [low, high]
                )
                if table in ("verdicts", "bodies"):
                    values = ledger.expand([row[-1] for row in rows])
                    rows = [(*row[:-1], value and inflate(value)) for row, value in zip(rows, values, strict=True)]
                count += len(rows)
                digest.update(pack(rows))
            found[table] = count, digest.hexdigest()
    return found


def documents(config: MasterConfig, jids: list[str]) -> str:
    """Hash what `lookup_jid` answers for these jobs, with and without `raw`."""
    digest = hashlib.sha256()
    with Lookup(config) as lookup:
        for jid in jids:
            recorded = lookup.require(jid)
            job = lookup.build_job(recorded)
            for raw in (False, True):
                digest.update(pack(write_document(show(lookup, recorded, job, Shown(raw=raw)))))
    return digest.hexdigest()


class Load:
    """Sends failed highstates, and keeps each jid with the seconds until the master acknowledged it."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self._sender = lab, Sender(lab, ["busy"])
        self.sent: dict[str, float] = {}
        self.megabytes: list[float] = []

    def until(self, done: Callable[[], object]) -> list[float]:
        known = len(self.sent)
        while not done():
            (load,) = samples.loads(samples.KINDS["highstate, one forgiven"], new_jid(), ["busy"])
            seconds = self._sender.send({**load, "schedule": "hourly"})
            assert seconds is not None, "The master did not acknowledge a return."
            self.sent[load["jid"]] = seconds
            if len(self.sent) % 50 == 0:
                # An engine that Salt has restarted lacks its title.
                with contextlib.suppress(psutil.NoSuchProcess):
                    pid = HealthFile.of(config_of(self._lab)).read().get("pid")
                    self.megabytes += [psutil.Process(pid).memory_info().rss / 1e6] if pid else []
            time.sleep(1 / _RETURNS_PER_SECOND)
        return list(self.sent.values())[known:]

    def reconnect(self) -> None:
        self._sender = Sender(self._lab, ["busy"])


def main(jobs: int = 1_000_000) -> None:
    with contextlib.closing(Lab(engine={"keep_days": 1000}, minions=())) as lab:
        config = config_of(lab)
        path = sqlite_of_format_1(config.ledger_path)
        hourly.fill(path, MINIONS, jobs // MINIONS, time.time() - 60, failing=FAILING)

        def ask(sql: str) -> list[object]:
            with contextlib.closing(SqliteLedger(path)) as ledger:
                return [row[0] for row in ledger.run(sql)]

        def converted_to() -> str:
            """Give the jid that the conversion has reached, which is `~` at its end."""
            with contextlib.closing(SqliteLedger(path)) as ledger:
                return "" if ledger.format == 1 else str((ledger.marks()[COMPACTED] or "~")[0])

        every, failed = ([*map(str, ask(f"SELECT jid FROM reconcile_{t} ORDER BY jid"))] for t in ("jobs", "bodies"))
        sample = [jid for jids in (every, failed) for jid in random.Random(1).sample(jids, min(LOOKUPS, len(jids)))]
        before, size = (digests(path, every[-1]), documents(config, sample)), _used(path)
        print(f"Format 1: {len(every):,} jobs, {len(failed):,} returns, {size:,.0f} MB.", flush=True)

        started, wal = time.monotonic(), Path(f"{path}-wal")
        lab.master.launch()
        while not (wal.exists() and wal.stat().st_size > jobs * 5):
            time.sleep(0.01)
        os.kill(lab.master.engine_pid(), signal.SIGKILL)
        print(f"Killed the engine while it built an index. The format is {ask('PRAGMA user_version')[0]}.", flush=True)
        lab.master.wait_ready()
        load = Load(lab)
        during = load.until(lambda: converted_to() > failed[len(failed) // 2])
        lab.master.kill()
        print(f"Killed the master with {sum(jid <= converted_to() for jid in failed[::100]) * 100:,} returns done.")
        assert documents(config, sample) == before[1]
        lab.master.start()
        load.reconnect()
        during += load.until(lambda: converted_to() == "~")
        print(f"Format 2 after {time.monotonic() - started:.0f} seconds: {_used(path):,.0f} MB in use.", flush=True)
        end = len(load.sent) + 50
        after = load.until(lambda: len(load.sent) >= end)
        wait_until(lambda: caught_up(config), "the engine")

        assert ask("SELECT DISTINCT substr(body, 1, 1) FROM reconcile_bodies") == [b"\xc1"]
        assert ask("SELECT jid FROM reconcile_verdicts WHERE minion = 'busy' ORDER BY at") == list(load.sent)
        assert (digests(path, every[-1]), documents(config, sample)) == before
        print(f"The same: every row, { ({table: count for table, (count, _) in before[0].items()}) }.")
        print(f"The same, also half-way: the documents of {len(sample):,} jobs, with and without raw.")
        for name, seconds in (("meanwhile", during), ("afterwards", after)):
            median, longest = statistics.median(seconds) * 1000, max(seconds) * 1000
            print(f"{len(seconds)} returns {name}, all recorded: {median:.0f} ms each, {longest:.0f} ms at most.")
        print(f"Problems in status: {lab.salt_run('reconcile.status').json['problems']}")
        print(f"The engine took {min(load.megabytes):.0f} to {max(load.megabytes):.0f} MB.")


def _used(path: Path) -> float:
    with contextlib.closing(SqliteLedger(path)) as ledger:
        return ledger.used_bytes() / 1e6


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
