"""Takes a rollout from wave to wave, and halts it.

The runner that starts a job calls `advance` for as long as it waits. The engine does so for a detached rollout, and
for catch-up. Each step is decided on a fresh reading of the ledger.
"""

import dataclasses
import time
from collections.abc import Iterable

from saltext.reconcile.judge.rollup import roll_up
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import PHASES, RecordedJob, Row, statuses_under
from saltext.reconcile.ledger.rollouts import Standing
from saltext.reconcile.model.rollout import Due, Fact, Kind
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.sending.checks import Checks
from saltext.reconcile.sending.file import Order, RolloutFile
from saltext.reconcile.sending.resends import Resends
from saltext.reconcile.sending.sends import Sends
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import listing

_RUNNING = Verdict("running")
_QUIET_SECONDS_A_MINION = 0.003


class Driver:
    def __init__(self, lookup: Lookup, order: Order, file: RolloutFile | None, facts: Iterable[Fact] = ()) -> None:
        """Without a `file` it is a batch run, which lives only in this process and leaves no facts in the ledger."""
        self._lookup, self._file = lookup, file
        self.sends = Sends(lookup, order, file, facts)
        self.jid, self.progress, self._plan, self._pace = order.jid, self.sends.progress, order.plan, order.plan.pace
        self._resends, self._checks = Resends(lookup, self.sends), Checks(lookup, self.sends)
        self._working = True
        # Nothing can happen until the job has this many verdicts, or another number of notes, or until this time.
        self._quiet = (0, 0, 0.0)

    @classmethod
    def take_over(cls, lookup: Lookup, jid: str) -> "Driver | None":
        """Carry on a rollout that no process has. Raises ValueError, and removes the file, if that is damaged."""
        file = RolloutFile.take(lookup.config, jid)
        if file is None:
            return None
        try:
            order, facts = file.read()
        except ValueError:
            file.remove()
            raise
        driver = cls(lookup, order, file, facts)
        # The ledger lacks the last fact if the process died just after it had written it to the file.
        Recorder.of(lookup.config).record(*(rollouts.fact_note(jid, number, fact) for number, fact in enumerate(facts)))
        if driver.progress.ended:
            file.remove()
        elif not (order.plan.pace.detach or driver.progress.settled):
            driver.abandon("The runner that started it has ended.")
        return driver

    @property
    def is_under_way(self) -> bool:
        """Tell whether it has more to do soon. It has not while it only waits for minions to come back."""
        return not self.progress.settled or self._working or self._resends.is_answered

    def is_only_filling(self) -> bool:
        """Tell whether too few returns have come to end the wave. A large job is then not worth reading."""
        verdicts, notes, until = self._quiet
        size = self._lookup.reader.local(lambda local: local.size(self.jid)) if time.monotonic() < until else None
        return size is not None and size[0] < verdicts and size[1] == notes

    def close(self) -> None:
        """Leave the rest to the engine."""
        if self._file:
            self._file.release()

    def abandon(self, why: str) -> None:
        """Halt a job that nobody waits for any more, unless all that was left was to wait for its returns."""
        pace = self._pace
        if self.sends.never_tried() or pace.check or pace.retry or pace.catch_up:
            self.sends.end(Kind.HALTED, f"{why} Only with detach=True does a rollout go on without its caller.")
        else:
            self.sends.end(Kind.ENDED)

    def advance(self, recorded: RecordedJob) -> bool:
        """Take the next step, on records that have just been read. Returns whether it took one.

        Raises SaltException if the master does not take a job, and OSError if the file cannot be written.
        Either way it can be called again.
        """
        progress, facts = self.progress, len(self.progress.facts)
        if progress.ended or (self._file and self._lookup.reader.gaps.keys() - {"shared"}):
            return False
        job, self._quiet = dataclasses.replace(recorded, rollout=progress), (0, 0, 0.0)
        standing = Standing(job, progress)
        self._working = not self._is_through(standing) or Due.CHECK in standing.due.values()
        steps = (self._halt, self._resends.follow, self._send_again, self._send_first, self._check, self._move_on)
        for step in steps:
            step(job, standing)
            if len(progress.facts) > facts:
                self._working = True
                return True
        self._resends.ask(standing)
        # With PostgreSQL, other masters' returns are not in this ledger.
        if not (self._pace.retry or self._lookup.config.options.postgres or progress.settled or self.sends.unconfirmed):
            working = 0 if self._unsent() else sum(row.status == "running" for row in standing.rows.values())
            until = time.monotonic() + _QUIET_SECONDS_A_MINION * len(standing.rows) * bool(working)
            self._quiet = len(job.rows) + working, len(job.notes), until
        return False

    def _unsent(self) -> list[str]:
        """List the minions of the present wave whose turn has not come."""
        wave = self._plan.waves[max(len(self.progress.wave_starts), 1) - 1]
        return [minion for minion in wave if minion not in self.progress.tries]

    def _halt(self, job: RecordedJob, standing: Standing) -> None:
        if cancelled := job.noted(rollouts.CANCEL):
            self.sends.end(Kind.CANCELLED, f"{cancelled[0][1]} ran reconcile.cancel.")
        elif reason := self._reason_to_halt(job, standing):
            self.sends.end(Kind.HALTED, reason)

    def _reason_to_halt(self, job: RecordedJob, standing: Standing) -> str | None:
        pace, number, unsent = self._pace, len(self.progress.wave_starts), self._unsent()
        # While a batch run was suspended, the engine may have declared the rest unsent and safe to rerun.
        if any((minion, PHASES["busy"]) in job.rows for minion in unsent):
            return "The batch run sent nothing for too long. Use reconcile.rerun for the minions that it did not reach."
        if not pace.halts and not (pace.failhard and unsent):
            return None
        due = standing.due
        final = {m: row for m, row in standing.rows.items() if row.status != "running" and due.get(m) is not Due.RETRY}
        if pace.halts and pace.fail_on and (unwanted := [m for m, row in final.items() if _has(row, pace.fail_on)]):
            return f"A result on {listing(unwanted)} has a status that fail_on names."
        failing = [minion for minion, row in final.items() if row.status not in PASSING]
        if not failing:
            return None
        # A budget's share is of the waves so far. A minion that awaits its check may yet fail it.
        verdicts = {minion: _RUNNING for wave in self._plan.waves[:number] for minion in wave}
        verdicts |= {minion: row.verdict for minion, row in final.items() if due.get(minion) is not Due.CHECK}
        if not pace.halts:
            verdicts |= {minion: row.verdict for minion, row in job.current().items() if minion not in verdicts}
        verdict = roll_up(verdicts, job.info.budgets, hopeful=True).verdict
        if verdict.passed:
            return None
        # In the last wave, a minion that is away or busy is no reason to drop the retries and catch-up of the others.
        if pace.halts and (number < len(self._plan.waves) or verdict.status in ("failed", "crashed")):
            return f"The wave did not pass. {verdict.reason}"
        if pace.failhard and unsent and any(self.progress.tries[minion][-1].sent for minion in failing):
            return f"batch_failhard is set, and the job has failed. {verdict.reason}"
        return None

    def _room(self, standing: Standing) -> int | None:
        """Count the places that are free in a batch."""
        if self._plan.places is None:
            return None
        rested, tries = time.time() - self._pace.batch_wait, self.progress.tries
        rows = (row for minion, row in standing.rows.items() if tries[minion][-1].sent)
        taken = sum(row.status == "running" or (self._pace.batch_wait > 0 and row.at > rested) for row in rows)
        return max(self._plan.places - taken, 0)

    def _send_again(self, job: RecordedJob, standing: Standing) -> None:
        self._resends.send(job, standing, self._room(standing))

    def _send_first(self, job: RecordedJob, standing: Standing) -> None:
        if not self.progress.wave_starts:
            self.sends.note(Kind.WAVE)
        room = self._room(standing)
        self.sends.hold_back(sorted(set(self._plan.skipped).intersection(self._unsent())), Silence.NO_PING)
        self.sends.send(Kind.SENT, self.jid, self._unsent()[:room])

    def _is_through(self, standing: Standing) -> bool:
        """Tell whether every minion so far has had its last attempt, catch-up aside."""
        working = any(row.status == "running" for row in standing.rows.values())
        return not (working or Due.RETRY in standing.due.values() or self._unsent())

    def _has_soaked(self, standing: Standing, minions: Iterable[str]) -> bool:
        wait, now = self._pace.wave_wait, time.time()
        return not wait or all(now >= standing.rows[minion].at + wait for minion in minions)

    def _check(self, job: RecordedJob, standing: Standing) -> None:
        waiting = standing.waiting_for(Due.CHECK)
        ready = waiting and not self._checks.collect(waiting) and self._is_through(standing)
        if ready and self._has_soaked(standing, waiting):
            self._checks.send(waiting)

    def _move_on(self, job: RecordedJob, standing: Standing) -> None:
        number = len(self.progress.wave_starts)
        if self._working:
            return
        if number < len(self._plan.waves):
            if self._has_soaked(standing, self._plan.waves[number - 1]) and self.sends.may_send():
                self.sends.note(Kind.WAVE)
                self._send_first(job, standing)
        elif not standing.due:
            self.sends.end(Kind.ENDED)
        elif not self.progress.settled:
            self.sends.note(Kind.SETTLED)


def _has(row: Row, statuses: Iterable[str]) -> bool:
    return not {row.status, *statuses_under(row)}.isdisjoint(statuses)
