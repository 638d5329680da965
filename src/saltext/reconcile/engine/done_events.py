"""Fires the `done` event: once for a settled job, and again for each late return, whichever master sees it first."""

import functools
import time

from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.postgres import PostgresLedger
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import RETURNED, STAND_IN, Done, RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import syndics
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.document import Document, write_document
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.rollout import Kind, Progress
from saltext.reconcile.packing import pack

# Other masters wait this long for the one that published a job to fire its event, since the listeners are there.
_OWNER_SECONDS = 20


class DoneEvents:
    def __init__(self, config: MasterConfig, bus: Bus, reader: Reader) -> None:
        self._config, self._bus, self._reader = config, bus, reader
        self._names = config.control.names(config.name)
        # This holds the time when each job of another master was first seen settled.
        self._settled: dict[str, float] = {}

    def announce(self, job: RecordedJob, ledger: SqliteLedger) -> bool:
        """Fire the event if it is due. Return False if this must be tried again.

        The event is fired before it is marked as fired, so a crash between the two repeats it and never loses it.
        """
        if rollout := rollouts.part_of(job):
            ledger.reopen([rollout])
        version = _version(job)
        news = version > job.version
        if not news and not self._config.options.postgres:
            return True
        if news and self._waits_for_owner(job):
            return False
        built = build_job(job, time.time(), self._reader.job)
        done = Done(job.jid, job.fun, job.started, built.status, version)
        # A reactor on `done` mostly starts a runner, whose own `done` would start it again.
        plain_runner = job.ran_on_master and not job.fun.startswith("runner.state.")

        @functools.cache
        def fire() -> None:
            if not plain_runner:
                self._bus.fire(f"reconcile/job/{job.jid}/done", _event(built, self._config.opts["max_event_size"]))

        def claim_and_fire(shared: PostgresLedger) -> bool:
            with shared.transaction():  # Another master's claim waits until this one is committed.
                if shared.claim(done):
                    fire()
            return True

        if news and self._config.options.postgres:
            if not self._reader.shared(claim_and_fire):
                if not self._owns(job):
                    return False  # While PostgreSQL is away, each master fires events only for its own jobs.
                fire()
        elif news and (not self._config.opts.get("cluster_id") or self._owns(job)):
            fire()  # Salt repeats the event on every peer of a cluster.
        # The status is stored even if another master fired the event, so that `list_jobs` shows it here.
        ledger.settled.append(done)
        if not job.version and self._owns(job):
            # A budget applies to a whole job or step, so no verdict counts as its hit.
            rules = {each.policy or "" for each in (built, *built.steps)}
            ledger.count({("budget", rule): [job.started] for rule in rules if rule.startswith("budget:")})
        self._settled.pop(job.jid, None)
        return True

    def announce_halt(self, job: RecordedJob, progress: Progress) -> None:
        """Fire the event of a rollout that has halted. Whoever cancels one knows of that."""
        if progress.stop and progress.stop.kind is Kind.HALTED:
            event = {
                "jid": job.jid,
                "function": job.fun,
                "target": job.info.tgt,
                "reason": progress.stop.reason,
                "wave": len(progress.wave_starts),
                "waves": len(progress.waves),
                "not_reached": len(progress.never_tried()),
                "next": f"salt-run reconcile.resume {job.jid}",
            }
            self._bus.fire(f"reconcile/rollout/{job.jid}/halted", event)

    def _owns(self, job: RecordedJob) -> bool:
        """Tell whether the job started on this master, and not on another or on the master of masters."""
        relayed = any(each.relayed and each.master in self._names for each in job.publications())
        return job.info.master in self._names and not relayed

    def _waits_for_owner(self, job: RecordedJob) -> bool:
        if not self._config.options.postgres or self._owns(job) or job.version:
            return False
        wait = _OWNER_SECONDS + (self._config.opts["syndic_wait"] if syndics.is_under_syndic(self._config.opts) else 0)
        return bool(time.monotonic() < self._settled.setdefault(job.jid, time.monotonic()) + wait)


def _version(job: RecordedJob) -> int:
    """Give a number that grows whenever a settled job gets a new verdict."""
    own = 1 + sum(1 if row.phase < RETURNED else 2 if row.flags & STAND_IN else 3 for row in job.current().values())
    if not job.rollout:
        return own
    silences = sum(bool(each.silence) for tries in job.rollout.tries.values() for each in tries)
    return own + silences + bool(job.rollout.stop) + sum(map(_version, job.retries.values()))


def _event(job: Job, limit: int) -> Document:
    """Make the job's document fit an event. Salt would cut one that is too large at random."""
    event = write_document(job)
    event["effective_retcode"] = event.pop("retcode")  # A syndic drops events that have a top-level `retcode`.
    failing = {minion: result.status for minion, result in job.minions.items() if not result.passed}
    smaller: list[Document] = [
        {"minions": {minion: event["minions"][minion] for minion in failing}},
        {"minions": {minion: {"status": status} for minion, status in failing.items()}, "steps": []},
        {"minions": {}, "root_cause": [], **({"waves": []} if job.waves else {})},
    ]
    while smaller and len(pack(event)) > limit * 0.9:
        event |= {**smaller.pop(0), "truncated": True}
    return event
