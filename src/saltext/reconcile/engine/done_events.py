"""Fires the `done` event: once for a settled job, and again for each late return, whichever master sees it first."""

import time
from typing import Any

from saltext.reconcile.ledger.document import Document, document, version
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Done, RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.packing import pack

# How long another master leaves the event to the one that published the job, where its listeners are.
_COURTESY_SECONDS = 20


class DoneEvents:
    def __init__(self, config: MasterConfig, bus: Bus, reader: Reader) -> None:
        self._config, self._bus, self._reader = config, bus, reader
        self._names = HealthFile.of(config).names(config.name)
        # Claimed, but the bus was away.
        self._owed: set[str] = set()
        # When each job of another master was first seen settled.
        self._settled: dict[str, float] = {}

    def announce(self, job: RecordedJob, ledger: SqliteLedger) -> bool:
        """Returns False if it must be tried again."""
        news = version(job) > job.version
        if not news and job.jid not in self._owed and not self._config.options.postgres:
            return True
        if news and self._gives_way(job):
            return False
        doc = document(job, time.time(), self._reader.job)
        done = Done(job.jid, job.fun, job.started, doc["status"], version(job))
        first = False
        if news and self._config.options.postgres:
            claimed = self._reader.shared(lambda shared: shared.claim(done))
            if claimed is None and not self._owns(job):
                return False  # While PostgreSQL is away, each master speaks for its own jobs alone.
            first = claimed is not False
        elif news:
            # Salt repeats the event on every peer of a cluster.
            first = not self._config.opts.get("cluster_id") or self._owns(job)
        if first:
            self._owed.add(job.jid)
        # Also when another master has announced it, so that this one's list of jobs has its status.
        ledger.claim(done)
        # A reactor on `done` mostly starts a runner, whose own `done` would start it again.
        plain_runner = job.fun.startswith(("runner.", "wheel.")) and not job.fun.startswith("runner.state.")
        if job.jid in self._owed and not plain_runner:
            self._bus.fire(f"reconcile/job/{job.jid}/done", _event(doc, self._config.opts["max_event_size"]))
        self._owed.discard(job.jid)
        self._settled.pop(job.jid, None)
        return True

    def _owns(self, job: RecordedJob) -> bool:
        """Whether the job started on this master, and not on another or on the master of masters."""
        relayed = any(body.get("relayed") and body.get("master") in self._names for _, body in job.noted("targets"))
        return job.info.get("master") in self._names and not relayed

    def _gives_way(self, job: RecordedJob) -> bool:
        if not self._config.options.postgres or self._owns(job) or job.version:
            return False
        wait = _COURTESY_SECONDS + (
            self._config.opts["syndic_wait"] if other_masters.is_under_syndic(self._config.opts) else 0
        )
        return bool(time.monotonic() < self._settled.setdefault(job.jid, time.monotonic()) + wait)


def _event(doc: Document, limit: int) -> dict[str, Any]:
    """The document, made to fit an event. Salt would cut one that is too large at random."""
    # A syndic drops events that have a top-level `retcode`.
    event = {"effective_retcode" if key == "retcode" else key: value for key, value in doc.items()}
    red = {minion: entry for minion, entry in doc["minions"].items() if entry["status"] not in PASSING}
    bare = {minion: {"status": entry["status"]} for minion, entry in red.items()}
    smaller: list[dict[str, Any]] = [
        {"minions": red},
        {"minions": bare, "steps": []},
        {"minions": {}, "root_cause": []},
    ]
    while smaller and len(pack(event)) > limit * 0.9:
        event |= {**smaller.pop(0), "truncated": True}
    return event
