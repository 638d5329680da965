"""Real masters to measure, and a worker of one that runs in this process."""

import contextlib
import functools
import logging
import os
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import salt.config
import salt.minion
import salt.utils.event
import salt.utils.jid
import salt.utils.job

from bench import samples
from lab import Lab, wait_until
from lab.daemons import UNTUNED
from lab.fake import new_jid
from lab.ports import listening
from saltext.reconcile.engine.job_tracker import JobTracker
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.publications import published
from saltext.reconcile.patches.install import install
from saltext.reconcile.patches.speed_ups import event_socket, job_cache
from saltext.reconcile.patches.table import FEATURES
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.ledger_writer import LedgerWriter
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

# The engine wakes five times a second, so this stands for 250 returns a second.
_RETURNS_PER_TICK = 50
_RETURNS_PER_TURN = 5


@contextlib.contextmanager
def master(*, engine: bool, **config: Any) -> Iterator[Lab]:
    """A running master with 100 policies. Nothing of the lab's listens to its bus, which would cost CPU."""
    # No minion is silent for as long as `timeout`, so none is probed.
    lab = Lab(engine=engine, minions=(), master={**UNTUNED, "timeout": 600, **config})
    try:
        lab.set_policies(samples.policies(100))
        for path, text in samples.sls_files().items():
            lab.write(f"salt/{path}", text)
        lab.master.launch()
        lab.master.wait_for(lambda: listening(lab.master.ret_port) and lab.master.worker_pids(), "the master")
        yield lab
    finally:
        lab.close()


def config_of(lab: Lab) -> MasterConfig:
    return MasterConfig.of(salt.config.master_config(str(lab.master.conf_file)))


def caught_up(config: MasterConfig) -> bool:
    """Whether every record is in the database, and every job announced."""
    with ledger_reader(config) as reader:
        offsets = reader.local(SqliteLedger.offsets)
        return (
            offsets is not None
            and not Recorder.of(config).journal.backlog(offsets)
            and not reader.local(SqliteLedger.open_jobs)
        )


class Cost(NamedTuple):
    """Microseconds of CPU for each return."""

    total: float
    # The part that was spent outside Salt's `store_job`.
    ours: float


# It pauses wherever another worker may have a turn.
Work = Generator[None, None, Cost]
_in_salt = [0.0]


@functools.cache
def _store_jobs() -> tuple[Any, Any]:
    """Salt's `store_job` with a stopwatch on it, and the same behind our patches."""
    logging.disable(logging.INFO)  # A master's default. Until logging is set up, Salt formats every trace.
    original = salt.utils.job.store_job

    @functools.wraps(original)
    def timed(*args: Any) -> Any:
        started = time.process_time()
        original(*args)
        _in_salt[0] += time.process_time() - started

    salt.utils.job.store_job = timed
    for feature in FEATURES:
        if feature.name in ("jobs", "runners"):
            assert install(feature)
    return timed, salt.utils.job.store_job


@functools.lru_cache(maxsize=1)
def _master_minion(config: Path) -> Any:
    _store_jobs()  # Before any loader, which would patch the stock side too.
    return salt.minion.MasterMinion(salt.config.master_config(str(config)), states=False, rend=False)


class Worker:
    """Takes returns as a master's worker does: into Salt's job cache, and onto the bus of the lab's master.

    With a `name` it has a ledger of its own and, given `policies`, does the engine's work there as well.
    Without `sparing` it lacks the shortcut for the local job cache, and without `direct` the one to the event bus.
    """

    def __init__(
        self, lab: Lab, name: str = "", policies: int = 0, *, sparing: bool = True, direct: bool = True
    ) -> None:
        self.opts = salt.config.master_config(str(lab.master.conf_file))
        self._mminion = _master_minion(lab.master.conf_file)
        if name:
            # Salt's loaders share a returner's options, so all workers of a process share one job cache.
            (lab.master.cachedir / "jobs").mkdir(exist_ok=True)
            (lab.root / name).mkdir()
            (lab.root / name / "jobs").symlink_to(lab.master.cachedir / "jobs")
            # The speed-ups are put on this worker alone, since as patches they would reach the stock side too.
            engines = [{"reconcile": {"speed_ups": False}}] if policies else []
            self.opts.update(cachedir=str(lab.root / name), engines=engines)
        self.config = MasterConfig.of(self.opts)
        assert self.config.configured == (bool(policies) or not name), self.opts["engines"]
        self._store_job = _store_jobs()[self.config.configured]
        self._bus = salt.utils.event.get_master_event(self.opts, self.opts["sock_dir"], listen=False)
        lab.cleanup.callback(self._bus.destroy)
        if self.config.configured and sparing:
            self._store_job = functools.partial(job_cache.store_job, self._store_job)
        if self.config.configured and direct:
            assert event_socket.connect_pull(type(self._bus).connect_pull, self._bus)
        self._duties = []
        if policies:
            assert policy_store(self.config).offer(MASTER, {"reconcile": samples.policies(policies)}), policy_store(
                self.config
            ).refusals()
            self._duties = [LedgerWriter(self.config).tick, JobTracker(self.config).tick]

    def enrol(self, names: list[str]) -> None:
        """As after each minion has asked for its pillar."""
        for name in names if self.config.configured else ():
            policy_store(self.config).offer(name, {})

    def publish(self, kind: samples.Kind, names: list[str]) -> dict[str, Any]:
        """Salt's part of a publication."""
        job = {"jid": new_jid(), "fun": kind.fun, "arg": kind.args, "tgt": "*", "tgt_type": "glob", "user": "root"}
        self._mminion.returners["local_cache.prep_jid"](passed_jid=job["jid"])
        self._mminion.returners["local_cache.save_load"](job["jid"], job, minions=names)
        return {**job, "minions": names}

    def take(self, job: dict[str, Any], loads: list[dict[str, Any]]) -> Cost:
        """The cost of these returns, with all our work on their job: its record, the ledger and its `done` event."""
        return in_turns([self._taking(job, loads)])[0]

    def _taking(self, job: dict[str, Any], loads: list[dict[str, Any]]) -> Work:
        total = in_salt = 0.0

        def timed(work: Callable[..., object], *args: Any) -> None:
            nonlocal total, in_salt
            _in_salt[0], started = 0, time.process_time()
            work(*args)
            total, in_salt = total + time.process_time() - started, in_salt + _in_salt[0]

        if self.config.configured:
            timed(lambda: Recorder.of(self.config).record(*published(self.config, job, {})))
        for number, load in enumerate(loads, 1):
            timed(self._store_job, self.opts, load, self._bus, self._mminion)
            if number % _RETURNS_PER_TICK == 0:
                timed(self._tick)
            if number % _RETURNS_PER_TURN == 0:
                yield
        while self._duties and not caught_up(self.config):
            time.sleep(0.2)
            timed(self._tick)
        return Cost(total / len(loads) * 1e6, (total - in_salt) / len(loads) * 1e6)

    def _tick(self) -> None:
        for duty in self._duties:
            duty()

    def job(self, kind: samples.Kind, names: list[str], returning: int | None = None) -> Cost:
        """Publish a job to `names`, and take the returns of all or of the first few."""
        return in_turns([self.running(kind, names, returning)])[0]

    def running(self, kind: samples.Kind, names: list[str], returning: int | None = None) -> Work:
        job = self.publish(kind, names)
        cost = yield from self._taking(job, samples.loads(kind, job["jid"], names[:returning]))
        folder = salt.utils.jid.jid_dir(job["jid"], f"{self.opts['cachedir']}/jobs", self.opts["hash_type"])
        assert os.path.exists(f"{folder}/{names[0]}/return.p")
        if self.config.configured:
            with ledger_reader(self.config) as reader:
                rows = wait_until(lambda: reader.job(job["jid"]), "the job's record").rows.values()
            assert [row.status for row in rows] == [kind.status] * len(names), next(iter(rows))
            assert not HealthFile.of(self.config).faults(), HealthFile.of(self.config).faults()
        return cost


def in_turns(works: list[Work]) -> list[Cost]:
    """Short turns, so that a change in the machine's speed hits all alike."""
    costs: dict[Work, Cost] = {}
    while unfinished := [work for work in works if work not in costs]:
        for work in unfinished:
            try:
                next(work)
            except StopIteration as end:
                costs[work] = end.value
    return [costs[work] for work in works]
