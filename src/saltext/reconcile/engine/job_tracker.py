"""Follows each job until it is settled. It probes the minions that are silent, and then fires `done`."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from saltext.reconcile.engine.done_events import DoneEvents
from saltext.reconcile.engine.rollouts import goes_on
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.database import LedgerError
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import Done, Record, RecordedJob
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import gaps, other_masters
from saltext.reconcile.master.bus import Bus
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.job_cache import JobCache
from saltext.reconcile.master.publications import is_active_batch
from saltext.reconcile.model.gaps import Gap
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.probes.expected import Expecting
from saltext.reconcile.probes.prober import Prober
from saltext.reconcile.probes.probing import RECONNECT_SECONDS, Asking, Probing
from saltext.reconcile.processes import is_alive
from saltext.reconcile.storage import recovery
from saltext.reconcile.storage.recorder import Recorder, ledger_reader

# Probes go out in rounds, at least this far apart. Each round has one probe for each distinct question.
_PROBE_GAP = 1
# A batch run that sends nothing for this long has stopped.
_BATCH_IDLE = 15
# The tracker waits this long for the publication of a job whose return came first, and for another master's job.
_UNKNOWN_SECONDS, _FOREIGN_SECONDS = 60, 86_400
# A job is read again no sooner than this many times as long as reading it took, which caps the engine's CPU.
_REST = 50
# A smaller step of the clock does no harm.
_JUMP_SECONDS = 1
# A note of this kind says that the event of a halted rollout has been fired.
_HALT_FIRED = "halt fired"


@dataclass(slots=True)
class _OpenJob:
    touched: int = -1
    not_before: float = 0
    look_again: float = 0
    silent: dict[str, Probing] = field(default_factory=dict)
    seen_running: set[str] = field(default_factory=set)
    killed: set[str] = field(default_factory=set)
    # Until this time no silent minion is due a probe or owes an answer, so the tracker need not look at each.
    quiet_until: float = 0
    # The job had this many verdicts and notes when it was last read.
    size: tuple[int, int] = (0, 0)
    # Only a job whose target is not by id has this.
    expecting: Expecting | None = None
    is_asking_who: bool = False


class JobTracker:
    def __init__(self, config: MasterConfig) -> None:
        self._health = HealthFile.of(config)
        self._recorder = Recorder.of(config)
        self._config = config
        self._started = time.time()
        self._bus = Bus(config)
        self._reader = Reader(config.ledger_path, None, config.options.postgres)
        self._names = config.control.names(config.name)
        self._done_events = DoneEvents(config, self._bus, self._reader)
        self._ledger: SqliteLedger | None = None
        self._open: dict[str, _OpenJob] = {}
        self._settled: list[Done] = []
        self._next_probe = 0.0
        self._clock_offset = time.time() - time.monotonic()
        self._timeout = max(float(config.opts["timeout"]), 1)
        self._prober = Prober(config, self._reader)

    def tick(self) -> bool:
        """Return True while there are jobs to follow."""
        self._notice_clock_jump()
        try:
            if self._ledger is not None and not self._ledger.is_current():
                raise LedgerError
            self._ledger = self._ledger or SqliteLedger.existing(
                self._config.ledger_path, bool(self._config.options.postgres)
            )
            if self._ledger is not None:
                # A job whose event was fired before the ledger failed must not be announced again.
                self._ledger.settled = self._settled
                self._ledger.flush()
                self._check_open_jobs(self._ledger)
                self._ledger.flush()
                self._probe()
        except LedgerError:  # The ledger writer reports it, and mends what it can.
            if self._ledger is not None:
                self._ledger.close()
            self._ledger = None
        return bool(self._open) or self._ledger is None

    def _notice_clock_jump(self) -> None:
        """Every deadline is wrong after a jump, so the jobs are followed anew, as after a restart."""
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if abs(self._clock_offset - before) > _JUMP_SECONDS:
            self._open, self._next_probe, self._started = {}, 0, time.time()
        if (set_back := before - self._clock_offset) > _JUMP_SECONDS:
            gaps.add(self._config, Gap.of_clock(time.time() + set_back, time.time()))

    def _check_open_jobs(self, ledger: SqliteLedger) -> None:
        jobs = ledger.open_jobs()
        self._open = {jid: self._open.get(jid) or _OpenJob() for jid in jobs}
        deadline = time.monotonic() + 1
        for jid, touched in jobs.items():
            state, now = self._open[jid], time.time()
            if now < state.not_before or (state.touched == touched and now < state.look_again):
                continue
            if time.monotonic() > deadline:
                break
            if self._still_awaits_returns(jid, state, ledger, now):
                continue
            cpu = time.thread_time()
            # If this job makes us fault, it is left alone for that long.
            state.touched, state.not_before = touched, now + 10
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
                self._health.fault(
                    "job tracker",
                    f"A fault while following job {jid}: {error!r}. The master's log has the traceback.",
                    trace=True,
                )
            else:
                state.not_before = now + _REST * (time.thread_time() - cpu)

    def _still_awaits_returns(self, jid: str, state: _OpenJob, ledger: SqliteLedger, now: float) -> bool:
        """A job need not be read if too few returns have come to settle it, and no probe is due soon."""
        # With PostgreSQL, other masters' returns are not in this ledger.
        if self._config.options.postgres or now + _PROBE_GAP >= state.quiet_until or state.is_asking_who:
            return False
        verdicts, notes = ledger.size(jid)
        return notes == state.size[1] and verdicts < state.size[0] + len(state.silent)

    def _follow(self, job: RecordedJob, state: _OpenJob, ledger: SqliteLedger, now: float) -> bool:
        """Return True if there is no more to do for the job."""
        age = now - job.started
        state.look_again = now + min(max(age / 10, 0.5), 10)
        if not job.info:
            return age > _UNKNOWN_SECONDS and not self._reader.gaps
        waiting, state.quiet_until, state.size = _waiting(job), 0, (len(job.rows), len(job.notes))
        is_ours = job.info.master in self._names
        rolling_out = is_ours and goes_on(self._config, job)
        if is_ours:
            self._announce_halt(job)
            self._ask_who(job, state, now)
        if waiting:
            return self._await_returns(job, state, waiting, now) and age > _FOREIGN_SECONDS
        state.silent = {}
        if job.awaits_targets:
            return not is_ours and age > _FOREIGN_SECONDS
        if not rollouts.is_settled(job):
            return not rolling_out  # Its next fact, or the end of a retry, opens it again.
        return now >= job.info.open_until and self._done_events.announce(job, ledger)

    def _announce_halt(self, job: RecordedJob) -> None:
        if job.rollout and job.rollout.stop and (_HALT_FIRED, "") not in job.notes:
            self._done_events.announce_halt(job, job.rollout)
            self._recorder.record(entries.note(job.jid, _HALT_FIRED, "", None))

    def _await_returns(self, job: RecordedJob, state: _OpenJob, waiting: dict[str, float | None], now: float) -> bool:
        """Probe the minions that this master sent the job to. Returns True if only another master can follow it."""
        publications = [each for each in job.publications() if each.master in self._names]
        sent = {minion: each.at for each in publications for minion in each.minions if minion in waiting}
        state.silent = {
            minion: state.silent.get(minion) or self._start_probing(job, minion, at) for minion, at in sent.items()
        }
        for minion in {note.key for note, _ in job.noted("killed")} & state.silent.keys() - state.killed:
            state.killed.add(minion)
            state.silent[minion] = Probing(due=now, jid=job.jid, interval=self._timeout, seen_working=True)
        if job.info.pid and job.info.master in self._names:
            if not is_alive(job.info.pid):
                self._record(job.jid, dict.fromkeys(waiting, Silence.RUNNER_GONE.verdict()))
        elif publications and not sent:
            self._notice_stopped_batches(job, waiting, now - max(each.wait for each in publications))
        return not publications and not job.info.pid

    def _notice_stopped_batches(self, job: RecordedJob, waiting: dict[str, float | None], pause_began: float) -> None:
        if job.rollout and not job.rollout.ended:
            return
        last = max([row.at for row in job.rows.values()] + [note.at for note in job.notes.values()])
        if pause_began > last + _BATCH_IDLE and not is_active_batch(self._config, job.jid):
            unsent = [minion for minion, at in waiting.items() if at is None]
            self._record(job.jid, dict.fromkeys(unsent, Silence.BATCH_STOPPED.verdict()))

    def _ask_who(self, job: RecordedJob, state: _OpenJob, now: float) -> None:
        if not job.info.asks_who:
            return
        expecting = state.expecting = state.expecting or Expecting(self._config, self._prober, job)
        state.is_asking_who = job.awaits_targets
        if job.awaits_targets:
            state.look_again = now
            with guarded(self._config.opts, "probes", "asking who is expected"):
                if records := list(expecting.follow(job, now)):
                    self._recorder.record(*records)

    def _start_probing(self, job: RecordedJob, minion: str, sent: float) -> Probing:
        patient_until = self._started + RECONNECT_SECONDS * (sent < self._started)
        return Probing(
            due=min(sent, time.time()) + self._timeout,
            patient_until=patient_until,
            jid=job.jid,
            interval=self._timeout,
            seen_working=job.seen_working(minion),
            may_queue=job.fun.startswith("state."),
        )

    def _probe(self) -> None:
        now = time.time()
        due = {jid: state for jid, state in self._open.items() if state.silent and now >= state.quiet_until}
        self._prober.listen(_askings(due.values()), now)
        for jid, state in due.items():
            self._conclude(jid, state, now)
            state.quiet_until = min((each.idle_until for each in state.silent.values()), default=0)
        if now >= self._next_probe:
            with guarded(self._config.opts, "probes", "probing silent minions"):
                self._next_probe = now + _PROBE_GAP  # This stands if the master does not take the probe.
                self._next_probe = now + _PROBE_GAP * self._prober.probe(_askings(due.values()), now)

    def _conclude(self, jid: str, state: _OpenJob, now: float) -> None:
        """Record what the probes have shown of a job's silent minions."""
        verdicts, strangers = {}, []
        for minion, probing in state.silent.items():
            if probing.finding is None:
                continue
            verdict = probing.finding.verdict(f"{self._prober.window:g}", seen_working=probing.seen_working)
            if verdict.status == "running":
                if minion not in state.seen_running:
                    state.seen_running.add(minion)
                    self._recorder.record(*entries.silent_records(jid, "", [minion], verdict))
            elif probing.finding is not Silence.JOB_GONE or probing.seen_working or not state.expecting:
                verdicts[minion] = verdict
            elif (matches := state.expecting.matches(minion)) is False:
                strangers.append(minion)
            elif matches:
                verdicts[minion] = verdict
        if strangers and state.expecting:
            self._recorder.record(state.expecting.not_matched(strangers))
        if verdicts and not self._record(jid, verdicts):  # Another master may have their returns.
            for minion in verdicts:
                state.silent[minion].ask_anew(now + self._timeout)
            verdicts = {}
        for minion in (*verdicts, *strangers):
            del state.silent[minion]

    def _record(self, jid: str, verdicts: dict[str, Verdict]) -> bool:
        """Record the verdicts of those minions that have no return in the journal or in Salt's job cache either."""
        if other_masters.may_hold_returns(self._config, self._reader.gaps):
            return False
        # The cache is read first, since a worker records a verdict before Salt caches its return.
        cached = {}
        with guarded(self._config.opts, "job-cache", "reading the job cache"):
            cached = JobCache(self._config).returns(jid, verdicts)
        with ledger_reader(self._config) as reader:
            job = reader.job(jid)
            # While a part of the ledger cannot be read, the return may well have reached another master.
            if job is None or other_masters.may_hold_returns(self._config, reader.gaps):
                return False
        cached = job.without_untrusted(cached)
        verdicts = {minion: verdicts[minion] for minion in verdicts.keys() & _waiting(job).keys()}
        records: list[Record] = [
            recovery.unrecorded(job, minion, cached[minion], self._config) for minion in verdicts.keys() & cached.keys()
        ]
        killed = {note.key: how for note, how in job.noted("killed")}
        for minion in verdicts.keys() - cached.keys():
            verdict = verdicts[minion]
            if verdict.status == "lost" and minion in killed:
                verdict = Silence.KILLED.verdict(killed[minion])
            records += entries.silent_records(jid, job.fun, [minion], verdict)
        if records:
            self._recorder.record(*records)
        return True


def _askings(jobs: Iterable[_OpenJob]) -> Iterator[tuple[str, Asking]]:
    for state in jobs:
        yield from state.silent.items()
        yield from state.expecting.matching.items() if state.expecting else ()


def _waiting(job: RecordedJob) -> dict[str, float | None]:
    rows = job.current()
    return {
        minion: at for minion, at in job.targets().items() if minion not in rows or rows[minion].status == "running"
    }
