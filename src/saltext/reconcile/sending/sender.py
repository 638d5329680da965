"""Carries out what the planner decides. Every send is recorded before it is made.

The runner that starts a job calls `advance` for as long as it waits. The engine does so for a detached rollout, and
for catch-up. Each step is decided on a fresh reading of the ledger.
"""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Iterable

import salt.exceptions
import salt.utils.jid
from msgspec.structs import replace

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import PHASES, RecordedJob, statuses_under
from saltext.reconcile.ledger.rollouts import Standing
from saltext.reconcile.master.publications import SEND_SECONDS
from saltext.reconcile.model.rollout import Due, Fact, Kind, Order, Progress
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.sending import checks, planner, publishing
from saltext.reconcile.sending.earlier_sends import last_send
from saltext.reconcile.sending.file import RolloutFile
from saltext.reconcile.sending.interviews import Interviews
from saltext.reconcile.sending.planner import MinionTurn, NextMove, Situation
from saltext.reconcile.sending.rules import Delivery
from saltext.reconcile.sending.surroundings import Surroundings, read_surroundings
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief

log = logging.getLogger(__name__)

_SENDS = (Kind.SENT, Kind.CAUGHT_UP, Kind.CHECK_SENT)
_QUIET_SECONDS_A_MINION = 0.003
# While nothing is to be sent, the surroundings are read this often, or less often if that takes long.
_LOOK_SECONDS, _LOOK_REST = 2, 200


class Sender:
    def __init__(self, lookup: Lookup, order: Order, file: RolloutFile | None, facts: Iterable[Fact] = ()) -> None:
        """Without a `file` it is a batch run or a rerun, which lives only in this process and leaves no facts."""
        self._lookup, self._config, self._order, self._file = lookup, lookup.config, order, file
        self.jid, self.progress = order.jid, Progress(order.plan, facts)
        self._recorder, self._fun = Recorder.of(lookup.config), entries.function_name(order.work.fun)
        self._interviews = Interviews(lookup.config, lookup.reader, order.jid, order.work, order.plan.asked_at)
        self._surroundings: Surroundings | None = None
        self._next_look = 0.0
        # This holds when each send was first found unconfirmed, by a clock that does not jump.
        self._unconfirmed: dict[tuple[str, float], float] = {}
        # The records that `advance` gets next are read after this time.
        self._before_reading = 0.0
        self._working = True
        # Nothing can happen until the job has this many verdicts, or another number of notes, or until this time.
        self._quiet = (0, 0, 0.0)

    @classmethod
    def take_over(cls, lookup: Lookup, jid: str) -> "Sender | None":
        """Carry on a rollout that no process has. Raises ValueError, and removes the file, if that is damaged."""
        file = RolloutFile.take(lookup.config, jid)
        if file is None:
            return None
        try:
            order, facts = file.read()
        except ValueError:
            file.remove()
            raise
        sender = cls(lookup, order, file, facts)
        # The ledger lacks the last fact if the process died just after it had written it to the file.
        sender._recorder.record(*(rollouts.fact_note(jid, number, fact) for number, fact in enumerate(facts)))
        if sender.progress.ended:
            file.remove()
        elif not (order.plan.pace.detach or sender.progress.settled):
            sender.abandon("The runner that started it has ended.")
        return sender

    @property
    def is_under_way(self) -> bool:
        """Tell whether it has more to do soon. It has not while it only waits for minions to come back."""
        return not self.progress.settled or self._working or self._interviews.is_answered

    def still_awaits_returns(self) -> bool:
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
        pace = self._order.plan.pace
        if self.progress.never_tried() or pace.check or pace.retry or pace.catch_up:
            self.end(Kind.HALTED, f"{why} Only with detach=True does a rollout go on without its caller.")
        else:
            self.end(Kind.ENDED)

    def end(self, kind: Kind, reason: str = "") -> None:
        if not self.progress.ended:
            self.add(Fact(kind, time.time(), reason=reason))

    def advance(self, recorded: RecordedJob) -> bool:
        """Take the next step, on records that have just been read. Returns whether it took one.

        Raises OSError if the rollout's file cannot be written. It can then be called again.
        """
        if self.progress.ended or self._lookup.reader.gaps.keys() - {"shared"}:
            return False
        job, self._quiet = dataclasses.replace(recorded, rollout=self.progress), (0, 0, 0.0)
        seen = self._situation(job)
        decision = self._decide(job, seen)
        if any(fact.kind in _SENDS for fact in decision.facts):
            return self._send(job, seen, decision)
        self._take(decision, seen)
        if not decision.facts:
            self._rest(job, seen, decision)
        return bool(decision.facts)

    def _decide(self, job: RecordedJob, seen: Situation, keys_of: Iterable[str] | None = None) -> NextMove:
        """With `keys_of`, the surroundings are read anew, and with them the keys of these minions."""
        if self._surroundings is None or keys_of is not None or time.monotonic() >= self._next_look:
            cpu, known = time.thread_time(), self._surroundings.new_keys if self._surroundings else ()
            minions = {*known, *(keys_of or ())}
            self._surroundings = read_surroundings(
                self._config, self._lookup.reader, self._order, job, minions, self._surroundings
            )
            self._next_look = time.monotonic() + max(_LOOK_SECONDS, _LOOK_REST * (time.thread_time() - cpu))
        decision = planner.decide(self._order, self.progress, self._surroundings.around(seen))
        self._working = decision.working or bool(decision.facts)
        return decision

    def _send(self, job: RecordedJob, seen: Situation, meant: NextMove) -> bool:
        """Decide once more, on surroundings that no other send of this kind can change before ours is made."""
        minions = {minion for fact in meant.facts for minion in fact.minions}
        with publishing.alone(self._config, self._fun) as is_alone:
            if not is_alone:
                return False
            if not publishing.is_still_allowed(self._config, self._order.work):
                user = brief(self._order.work.user, 60)
                self.end(Kind.HALTED, f"{user}, who started it, is no longer among the api_users.")
                return True
            decision = self._decide(job, seen, minions)
            self._take(decision, seen)
        return bool(decision.facts)

    def _take(self, decision: NextMove, seen: Situation) -> None:
        for fact in decision.facts:
            if not self.progress.ended:
                self.add(fact)
        if not decision.facts:
            holding = {minion: last for minion in decision.ask_holds if (last := seen.turns[minion].last_send)}
            with contextlib.suppress(salt.exceptions.SaltException):  # The master may not be serving yet.
                self._interviews.ask(decision.ask_match, holding, time.time())

    def _rest(self, job: RecordedJob, seen: Situation, decision: NextMove) -> None:
        progress, pace = self.progress, self._order.plan.pace
        # With PostgreSQL, other masters' returns are not in this ledger.
        if pace.retry or self._config.options.postgres or progress.settled or self._unconfirmed or decision.ask_match:
            return
        if all(minion in progress.tries for minion in progress.wave):
            working = sum(turn.verdict.status == "running" for turn in seen.turns.values())
            until = time.monotonic() + _QUIET_SECONDS_A_MINION * len(seen.turns) * bool(working)
            self._quiet = len(job.rows) + working, len(job.notes), until

    def _situation(self, job: RecordedJob) -> Situation:
        """The answers to probes are older than the job's records, so no return that came before an answer is missed."""
        progress, now, before = self.progress, time.time(), self._unconfirmed
        standing, self._unconfirmed = Standing(job, progress), {}

        @functools.cache
        def delivery(jid: str, at: float) -> Delivery:
            found = self._unconfirmed[jid, at] = before.get((jid, at), time.monotonic())
            has_expired = self._before_reading > found + SEND_SECONDS and self._lookup.health.workers_record_jobs()
            return Delivery.EXPIRED if has_expired else Delivery.UNCONFIRMED

        turns = {}
        for minion, row in standing.rows.items():
            under = statuses_under(row) if self._order.plan.pace.fail_on else ()
            turn = turns[minion] = MinionTurn(row.verdict, row.at, last_send(standing, minion), statuses=under)
            if row.status == "running" and not standing.was_published(minion):
                turns[minion] = turn._replace(delivery=delivery(*progress.tries[minion][-1][:2]))
        results, unknown = checks.collect(self._lookup, progress, standing.waiting_for(Due.CHECK))
        seen = Situation(
            now,
            str(salt.utils.jid.gen_jid(dict(self._config.opts))),
            turns,
            job.info.budgets,
            self._interviews.heard(now),
            self._interviews.holds(),
            results,
            [jid for jid in unknown if delivery(jid, 0) is Delivery.EXPIRED],
            has_minion_side=bool(self._config.options.minion_side),
            stop=self._outside_stop(job, now),
        )
        self._before_reading = time.monotonic()
        return seen

    def _outside_stop(self, job: RecordedJob, now: float) -> Fact | None:
        if cancelled := job.noted(rollouts.CANCEL):
            return Fact(Kind.CANCELLED, now, reason=f"{cancelled[0][1]} ran reconcile.cancel.")
        # While a batch run was suspended, the engine may have declared the rest unsent and safe to rerun.
        if not self._file and any((minion, PHASES["busy"]) in job.rows for minion in self.progress.never_tried()):
            reason = (
                "The batch run sent nothing for too long. Use reconcile.rerun for the minions that it did not reach."
            )
            return Fact(Kind.HALTED, now, reason=reason)
        return None

    def add(self, fact: Fact) -> None:
        """Record a fact, and then act on it. Raises OSError."""
        progress, is_end = self.progress, fact.kind in (Kind.HALTED, Kind.CANCELLED, Kind.ENDED)
        first_turn = [minion for minion in fact.minions if minion not in progress.tries]
        if self._file:
            with contextlib.suppress(*[OSError] * is_end):  # A rollout can be stopped on a full disk.
                self._file.add(fact)
            self._recorder.record(rollouts.fact_note(self.jid, len(progress.facts), fact))
        progress.add(fact)
        if fact.kind is not Kind.DEFERRED:
            self._interviews.forget(fact.minions)
        if fact.kind in _SENDS:
            self._publish(fact)
        elif fact.kind is Kind.NOT_SENT:
            self._record_silence(self.jid, first_turn, Verdict("offline", reason=fact.reason))
        elif fact.kind is Kind.LOST:
            self._record_silence(fact.jid, fact.minions, Verdict("lost", reason=fact.reason))
        elif is_end:
            stopped = Silence.ROLLOUT_STOPPED if self._file else Silence.BATCH_STOPPED
            self._record_silence(self.jid, progress.never_tried(), stopped.verdict())
            if self._file:
                self._file.remove()

    def _record_silence(self, jid: str, minions: Iterable[str], verdict: Verdict) -> None:
        if records := entries.silent_records(jid, self._fun, minions, verdict):
            self._recorder.record(*records)

    def _publish(self, fact: Fact) -> None:
        """The ledger says whether the master took the job, since a request that times out may still be served."""
        work, pace = self._order.work, self._order.plan.pace
        if fact.kind is Kind.CHECK_SENT:
            work = replace(work, fun=pace.check, args=work.check_args, extra={})
        if fact.jid != self.jid:
            self._recorder.record(entries.note(fact.jid, rollouts.PART_OF, "", self.jid))
        pause = self._order.longest_pause(self._interviews.window)
        try:
            publishing.publish(self._config, work, fact.jid, fact.minions, pause, recorded=fact.jid == self.jid)
        except salt.exceptions.AuthorizationError as error:
            if fact.kind is not Kind.CHECK_SENT:
                self.add(Fact(Kind.UNPUBLISHED, time.time(), fact.minions, fact.jid))
            self.end(Kind.HALTED, f"The master refused to publish {entries.function_name(work.fun)}: {brief(error)}")
        except salt.exceptions.SaltException as error:
            log.warning("reconcile: the master has not confirmed a send of job %s: %s", self.jid, brief(error))
