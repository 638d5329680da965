"""Running masters: returns a second, memory, and the ledger's size."""

import contextlib
import sqlite3
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil

from bench import samples, tables
from bench.masters import caught_up, config_of, master
from bench.measure import Measure, compare, interleave
from bench.whole_master import cpu_of
from lab import Lab, wait_until
from lab.fake import new_jid
from lab.sender import Sender
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.master.publications import published
from saltext.reconcile.model.returns import Return
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

_WORKERS = 5
_MB = 1e6


class Rate(NamedTuple):
    per_second: float
    per_cpu_second: float


class _Flooded:
    """A master that is suspended except while it is being measured."""

    def __init__(self, lab: Lab, ours: bool) -> None:
        self.lab, self._names = lab, samples.minions(100)
        self._config = config_of(lab) if ours else None
        self._engine = lab.master.engine_pid() if ours else None
        self._senders = [Sender(lab, self._names[number::_WORKERS]) for number in range(_WORKERS)]
        self.sent = 0

    def round(self) -> Rate:
        """A job of each kind, with a sender for each worker."""
        self.lab.master.thaw()
        jobs = [(new_jid(), kind) for kind in samples.KINDS.values()]
        loads = [
            [load for jid, kind in jobs for load in samples.loads(kind, jid, sender.names)] for sender in self._senders
        ]
        cpu, started = cpu_of(self.lab.master.pid), time.perf_counter()
        for jid, kind in jobs:
            assert self._senders[0].publish(jid, kind.fun, kind.args, self._names)
        with ThreadPoolExecutor(_WORKERS) as threads:
            count = sum(threads.map(Sender.flood, self._senders, loads))
        seconds = time.perf_counter() - started
        assert count == len(jobs) * len(self._names)
        self.sent += count
        if self._config and self._engine:
            before = cpu_of(self._engine)
            wait_until(lambda: self._config and caught_up(self._config), "the engine")
            seconds += cpu_of(self._engine) - before
        else:
            time.sleep(0.3)  # The same time to finish with the last returns.
        cpu = cpu_of(self.lab.master.pid) - cpu
        self.lab.master.freeze()
        return Rate(count / seconds, count / cpu)

    def worker_sizes(self) -> list[float]:
        """Of the busiest workers: 3008 keeps one more for signing in."""
        return sorted(psutil.Process(pid).memory_info().rss / _MB for pid in self.lab.master.worker_pids())[-_WORKERS:]


def throughput(rounds: int = 7) -> Iterator[Measure]:
    with master(engine=False, worker_threads=_WORKERS) as one, master(engine=True, worker_threads=_WORKERS) as other:
        stock, ours = _Flooded(one, False), _Flooded(other, True)
        theirs, own = interleave({"stock": stock.round, "ours": ours.round}, rounds).values()
        with ledger_reader(config_of(other)) as reader:
            assert reader.local(lambda ledger: ledger.tallies("return")[""][0]) == ours.sent
        sizes = stock.worker_sizes(), ours.worker_sizes()
    for part, title in enumerate(("Returns a second, five workers", "the same for each second of the master's CPU")):
        yield compare(title, [rate[part] for rate in theirs], [rate[part] for rate in own], "", at_least=0.9)
    more = statistics.median(sizes[1]) - statistics.median(sizes[0])
    shown = [tables.spread(each, 1, "MB") for each in sizes]
    yield Measure("Memory of a worker", shown[0], shown[1], f"{more:+.1f} MB", "at most +20 MB", more <= 20)


def engine(returns: int = 1_000_000) -> Iterator[Measure]:
    """This process stands in for the workers: it writes the journal, and a real engine does the rest."""
    names, kind = samples.minions(1000), samples.COMMAND
    with master(engine=True) as lab:
        config, process = config_of(lab), psutil.Process(lab.master.engine_pid())
        record = MasterJudge.of(config).judge_return("", Return.from_load(samples.loads(kind, "", names[:1])[0])).record
        assert (record.row.status, record.body) == ("ok", None)
        sizes = []
        for number in range(1, returns // len(names) + 1):
            job = {"jid": new_jid(), "fun": kind.fun, "arg": kind.args, "tgt": "*", "minions": names}
            rows = (record.row._replace(jid=job["jid"], minion=name, at=time.time()) for name in names)
            Recorder.of(config).record(*published(config, job, {}), *(record._replace(row=row) for row in rows))
            if number % 20 == 0:
                wait_until(lambda: caught_up(config), "the engine")
                sizes.append(process.memory_info().rss / _MB)
        assert process.is_running()
        with contextlib.closing(SqliteLedger(config.ledger_path)) as ledger:
            assert ledger.tallies("return")[""][0] == returns
        with contextlib.closing(sqlite3.connect(config.ledger_path)) as db:
            each = (
                db.execute("PRAGMA page_count").fetchone()[0] * db.execute("PRAGMA page_size").fetchone()[0] / returns
            )
    fifth = len(sizes) // 5
    # In the first fifth, SQLite's page caches fill up.
    early, late = sizes[fifth : 2 * fifth], sizes[-fifth:]
    title = f"Memory of the engine over {returns:,} returns: the last fifth against the second"
    yield compare(title, early, late, "MB", at_most=1.05, digits=1)
    yield Measure("Ledger size for a passing return", "", f"{each:.0f} bytes", "", "at most 200 bytes", each <= 200)
