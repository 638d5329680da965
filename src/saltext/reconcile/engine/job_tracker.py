"""Follows each job until it is settled: accounts for its silent minions, then announces it."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from saltext.reconcile.engine.done_events import DoneEvents
from saltext.reconcile.engine.silence import Finding, Silence
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.document import seen_working, targets
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Record, RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import other_masters, recovery
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.job_cache import JobCache
from saltext.reconcile.master.recorder import Recorder, ledger_reader
from saltext.reconcile.processes import is_alive

# The shared probe goes out no more often than this, however many jobs and minions want one.
_PROBE_GAP = 1
# After a restart, minions need this long to find the master again.
_RECONNECT_SECONDS = 45
# A batch run that sends nothing for this long has stopped.
_BATCH_IDLE = 15
# How long to wait for the publication of a job whose return came first, and for another master to settle its own.
_UNKNOWN_SECONDS, _FOREIGN_SECONDS = 60, 86_400
# A job is read again no sooner than this many times as long as reading it took, which caps the engine's CPU.
_REST = 50


@dataclass(slots=True)
class _Open:
    touched: int = -1
    not_before: float = 0
    look_again: float = 0
    silent: dict[str, Silence] = field(default_factory=dict)
    killed: set[str] = field(default_factory=set)
    # Until then no silent minion is due a probe or owes an answer, which spares a look at each on every tick.
    calm_until: float = 0
    # How many verdicts and notes the job had when it was last read.
    size: tuple[int, int] = (0, 0)


class JobTracker:
    def __init__(self, config: MasterConfig) -> None:
        self._config = config
        self._started = time.time()
        self._bus = Bus(config)
        self._reader = Reader(config.ledger_path, None, config.options.postgres)
        self._names = HealthFile.of(config).names(config.name)
        self._announcer = DoneEvents(config, self._bus, self._reader)
        self._ledger: SqliteLedger | None = None
        self._open: dict[str, _Open] = {}
        self._next_probe = 0.0
        self._timeout = max(float(config.opts["timeout"]), 1)
        self._window = max(float(config.opts["gather_job_timeout"]), 2)
        if config.opts.get("order_masters"):
            self._window += config.opts["syndic_wait"]

    def tick(self) -> None:
        try:
            if self._ledger is not None and not self._ledger.is_current():
                raise LedgerError
            self._ledger = self._ledger or SqliteLedger.existing(
                self._config.ledger_path, bool(self._config.options.postgres)
            )
            if self._ledger is not None:
                self._look(self._ledger)
                self._probe()
        except LedgerError:  # The keeper reports it, and mends what it can.
            if self._ledger is not None:
                self._ledger.close()
            self._ledger = None

    def _look(self, ledger: SqliteLedger) -> None:
        jobs = ledger.open_jobs()
        self._open = {jid: self._open.get(jid) or _Open() for jid in jobs}
        deadline = time.monotonic() + 1
        for jid, touched in jobs.items():
            state, now = self._open[jid], time.time()
            if now < state.not_before or (state.touched == touched and now < state.look_again):
                continue
            if time.monotonic() > deadline:
                break
            if self._merely_fills(jid, state, ledger, now):
                continue
            cpu = time.thread_time()
            state.touched, state.not_before = touched, now + 10  # In case this job makes us fault.
            try:
                job = self._reader.job(jid)
                if "local" in self._reader.gaps:
                    raise LedgerError
                if job is None or self._follow(job, state, ledger, now):
                    ledger.close_job(jid, touched)
            except LedgerError:
                state.touched, state.not_before = -1, 0
                raise
            except Exception as error:
                HealthFile.of(self._config).fault(
                    "follower", f"A fault while following job {jid}: {error!r}", trace=True
                )
            else:
                state.not_before = now + _REST * (time.thread_time() - cpu)

    def _merely_fills(self, jid: str, state: _Open, ledger: SqliteLedger, now: float) -> bool:
        """Whether returns are coming in, too few to settle the job, and no probe is near. Counting spares reading."""
        # With PostgreSQL, other masters' returns are not in this ledger.
        if self._config.options.postgres or now + _PROBE_GAP >= state.calm_until:
            return False
        verdicts, notes = ledger.size(jid)
        return notes == state.size[1] and verdicts < state.size[0] + len(state.silent)

    def _follow(self, job: RecordedJob, state: _Open, ledger: SqliteLedger, now: float) -> bool:
        """Returns whether there is no more to do for the job."""
        age = now - job.started
        state.look_again = now + min(max(age / 10, 0.5), 10)
        if not job.info:
            return age > _UNKNOWN_SECONDS and not self._reader.gaps
        waiting, state.calm_until, state.size = _waiting(job), 0, (len(job.rows), len(job.notes))
        if not waiting:
            state.silent = {}
            return now >= job.info.get("open_until", 0) and self._announcer.announce(job, ledger)

        publications = [(note, body) for note, body in job.noted("targets") if body.get("master") in self._names]
        sent = {minion: note.at for note, body in publications for minion in body["minions"] if minion in waiting}
        state.silent = {
            minion: state.silent.get(minion) or self._silence(job, minion, at) for minion, at in sent.items()
        }
        for minion in {note.key for note, _ in job.noted("killed")} & state.silent.keys() - state.killed:
            state.killed.add(minion)
            state.silent[minion] = Silence(now, self._timeout, seen_working=True)

        if "pid" in job.info and job.info["master"] in self._names:
            if not is_alive(job.info["pid"]):
                gone = Finding("lost", "The process that ran it on the master has ended without a result.")
                self._record(job.jid, dict.fromkeys(waiting, gone))
        elif publications and not sent:
            last = max([row.at for row in job.rows.values()] + [note.at for note in job.notes.values()])
            if now > last + _BATCH_IDLE + max(body.get("wait", 0) for _, body in publications):
                unsent = [minion for minion, at in waiting.items() if at is None]
                self._record(job.jid, dict.fromkeys(unsent, Finding("busy", entries.NEVER_SENT)))
        return not sent and not publications and "pid" not in job.info and age > _FOREIGN_SECONDS

    def _silence(self, job: RecordedJob, minion: str, sent: float) -> Silence:
        patient_until = self._started + _RECONNECT_SECONDS * (sent < self._started)
        return Silence(
            sent + self._timeout,
            self._timeout,
            patient_until,
            seen_working=seen_working(job, minion),
            may_queue=job.fun.startswith("state."),
        )

    def _probe(self) -> None:
        now = time.time()
        stirring = {jid: state for jid, state in self._open.items() if state.silent and now >= state.calm_until}
        asked = [silence.asked for state in stirring.values() for silence in state.silent.values() if silence.probe]
        # An answer is stamped by the master that took it, whose clock may be a little behind.
        since = min(asked, default=now) - 60
        general = self._reader.probe_answers("", since) if asked else {}
        wanting: dict[str | None, list[tuple[str, Silence]]] = defaultdict(list)
        for jid, state in stirring.items():
            confirming = any(silence.asks_by_jid and silence.probe for silence in state.silent.values())
            specific = self._reader.probe_answers(jid, since) if confirming else {}
            findings = {}
            for minion, silence in state.silent.items():
                answer = (specific if silence.asks_by_jid else general).get(minion)
                finding = silence.learn(jid, answer, now, self._window)
                if finding and finding.status == "running":
                    Recorder.of(self._config).record(*entries.silent_records(jid, "", [minion], *finding))
                elif finding:
                    findings[minion] = finding
                elif silence.wants_probe(now, self._window):
                    wanting[jid if silence.asks_by_jid else None].append((minion, silence))
            if findings and self._record(jid, findings):
                state.silent = {minion: each for minion, each in state.silent.items() if minion not in findings}
            elif findings:  # What was found must wait for another master, and will be stale by then.
                for minion in findings:
                    state.silent[minion].probe, state.silent[minion].due = None, now + self._timeout
            state.calm_until = min((0 if each.probe else each.due for each in state.silent.values()), default=0)

        if wanting and now >= self._next_probe:
            self._next_probe = now + _PROBE_GAP
            for about, silences in wanting.items():
                with guarded(self._config.opts, "probes", "probing silent minions"):
                    probe = self._bus.probe({minion for minion, _ in silences}, about)
                    for _, silence in silences:
                        silence.probed(probe, time.time())

    def _record(self, jid: str, findings: dict[str, Finding]) -> bool:
        """Record findings on minions that are silent still, by the journal and by Salt's job cache too."""
        if other_masters.may_hold_returns(self._config, self._reader.gaps):
            return False
        # The cache first: a verdict is recorded before its return is cached.
        cached = {}
        with guarded(self._config.opts, "job-cache", "reading the job cache"):
            cached = JobCache(self._config).returns(jid, findings)
        with ledger_reader(self._config) as reader:
            job = reader.job(jid)
            # With a part of the ledger away, the return may well have reached another master.
            if job is None or other_masters.may_hold_returns(self._config, reader.gaps):
                return False
        findings = {minion: findings[minion] for minion in findings.keys() & _waiting(job).keys()}
        records: list[Record] = [
            recovery.unrecorded(job, minion, cached[minion], self._config) for minion in findings.keys() & cached.keys()
        ]
        killed = {note.key: how for note, how in job.noted("killed")}
        for minion in findings.keys() - cached.keys():
            status, reason = findings[minion]
            if status == "lost" and minion in killed:
                reason = f"The job was killed: {killed[minion]}."
            records += entries.silent_records(jid, job.fun, [minion], status, reason)
        if records:
            Recorder.of(self._config).record(*records)
        return True


def _waiting(job: RecordedJob) -> dict[str, float | None]:
    rows = job.current()
    return {minion: at for minion, at in targets(job).items() if minion not in rows or rows[minion].status == "running"}
