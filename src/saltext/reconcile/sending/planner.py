"""Decides what a job that is sent in turns does next. It is pure: `sender.py` gathers the facts, and acts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.judge.budgets import Budgets
from saltext.reconcile.judge.rollup import roll_up
from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.model.gaps import Gap
from saltext.reconcile.model.rollout import Due, Fact, Kind, Order, Progress
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.targets import is_by_id
from saltext.reconcile.sending import rules
from saltext.reconcile.sending.rules import Delivery, Heard, Holds, LastSend, NewerWork
from saltext.reconcile.text import listing

_RUNNING = Verdict("running")
# Once a canary has proved silent, this many of the next in line are probed together.
_STAND_INS = 50


class MinionTurn(NamedTuple):
    """Where a minion stands whose turn has come."""

    # This is the verdict on its last attempt and its check, which it got at the time `at`.
    verdict: Verdict
    at: float
    last_send: LastSend | None
    delivery: Delivery = Delivery.PUBLISHED
    # Some of its states have these other statuses.
    statuses: Collection[str] = ()


class Situation(NamedTuple):
    """All that is known at one moment."""

    now: float
    # A send that needs a jid of its own gets this one.
    new_jid: str
    turns: Mapping[str, MinionTurn]
    budgets: Budgets
    # These are the answers to the probes that the planner has asked for.
    heard: Mapping[str, Heard] = {}
    holds: Mapping[str, Holds] = {}
    # This says why each minion that is through with its check failed it, and is empty for one that passed.
    checks: Mapping[str, str] = {}
    # The master never published the checks with these jids.
    unpublished_checks: Collection[str] = ()
    newer: Mapping[str, NewerWork] = {}
    new_keys: Collection[str] = ()
    gap: Gap | None = None
    # Newer work could not be seen just now.
    blind: bool = False
    # The master has started again since the job began, so a minion may not have connected yet.
    restarted: bool = False
    has_minion_side: bool = False
    # Something outside the job ends it: a fact of the kind HALTED or CANCELLED.
    stop: Fact | None = None


@dataclass(slots=True)
class NextMove:
    """Record these facts, and publish those that are sends. If there are none, probe these minions."""

    facts: list[Fact] = field(default_factory=list)
    ask_match: list[str] = field(default_factory=list)
    ask_holds: list[str] = field(default_factory=list)
    # A minion is working, or awaits a retry or its check.
    working: bool = True


@dataclass(slots=True)
class _Sorting:
    """What becomes of the minions whose turn it is. Each of the last two holds the reason."""

    ready: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)
    dropped: dict[str, str] = field(default_factory=dict)


def decide(order: Order, progress: Progress, seen: Situation) -> NextMove:
    return _Planner(order, progress, seen).decide()


class _Planner:
    def __init__(self, order: Order, progress: Progress, seen: Situation) -> None:
        self._order, self._progress, self._seen, self._pace = order, progress, seen, order.plan.pace
        self._number, self._by_id = len(progress.wave_starts), is_by_id(order.work.tgt, order.work.tgt_type)
        self._is_last_wave = self._number >= len(progress.waves)
        self._so_far = [minion for wave in progress.waves[: self._number] for minion in wave]
        self._turns = {minion: seen.turns[minion] for minion in self._so_far if minion in seen.turns}
        self._due = {m: due for m, turn in self._turns.items() if (due := progress.due(m, turn.verdict.status))}
        self._unsent = [minion for minion in self._so_far if minion not in self._turns]
        self._running = [minion for minion, turn in self._turns.items() if turn.verdict.status == "running"]
        # Every minion so far has had its last attempt, catch-up aside.
        self._is_through = not (self._running or self._unsent or Due.RETRY in self._due.values())
        # A resume sends no work until the minions that have it already have passed the check.
        self._rechecking = [m for m, due in self._due.items() if due is Due.CHECK and progress.is_inherited(m)]
        self._decision = NextMove(working=not self._is_through or Due.CHECK in self._due.values())

    def decide(self) -> NextMove:
        steps = (self._confirm, self._take_checks, self._stop, self._drop_late, self._send, self._check, self._move_on)
        for step in () if self._progress.ended else steps:
            step()
            if self._decision.facts:
                break
        return self._decision

    def _note(self, kind: Kind, minions: Iterable[str] = (), jid: str = "", reason: str = "") -> None:
        self._decision.facts.append(Fact(kind, self._seen.now, tuple(minions), jid, reason))

    def _note_each(self, kind: Kind, reasons: Mapping[str, str]) -> None:
        """Note a fact about each minion's last attempt. Minions with the same reason share one."""
        groups, tries = defaultdict(list), self._progress.tries
        for minion, reason in reasons.items():
            groups[tries[minion][-1].jid if minion in tries else self._order.jid, reason].append(minion)
        for (jid, reason), minions in groups.items():
            self._note(kind, minions, jid, reason)

    def _waiting_for(self, due: Due) -> list[str]:
        return [minion for minion, each in self._due.items() if each is due]

    def _confirm(self) -> None:
        """Settle the sends that were recorded, and that the master is not known to have published."""
        turns, gap = self._turns, self._seen.gap
        made = {
            m: rules.not_unsaid(turns[m].delivery, gap)
            for m in self._running
            if turns[m].delivery is not Delivery.PUBLISHED
        }
        self._note_each(Kind.LOST, {m: Silence.SEND_UNKNOWN.reason for m, sent in made.items() if sent})
        self._note_each(Kind.UNPUBLISHED, {minion: "" for minion, sent in made.items() if sent is False})

    def _take_checks(self) -> None:
        results = {m: self._seen.checks[m] for m in self._waiting_for(Due.CHECK) if m in self._seen.checks}
        self._note_each(Kind.CHECK_FAILED, {minion: why for minion, why in results.items() if why})
        self._note_each(Kind.CHECK_PASSED, {minion: why for minion, why in results.items() if not why})

    def _stop(self) -> None:
        if self._seen.stop:
            self._decision.facts.append(self._seen.stop)
        elif reason := self._why_failed() or self._why_late():
            self._note(Kind.HALTED, reason=reason)

    def _why_failed(self) -> str | None:
        pace, budgets = self._pace, self._seen.budgets
        stops_batches = pace.failhard and self._unsent
        final = self._final_turns() if pace.halts or stops_batches else {}
        if pace.halts and (unwanted := self._named_by_fail_on(final)):
            return f"A result on {listing(unwanted)} has a status that fail_on names."
        failing = [turn for turn in final.values() if not turn.verdict.passed]
        if not failing:
            return None
        # A budget's share is of the waves so far. A minion that awaits its check may yet fail it.
        verdicts = dict.fromkeys(self._so_far, _RUNNING)
        verdicts |= {minion: turn.verdict for minion, turn in final.items() if self._due.get(minion) is not Due.CHECK}
        if pace.halts and (why := rules.not_unchecked(verdicts, budgets, is_last_wave=self._is_last_wave)):
            return why
        if stops_batches and any(turn.last_send for turn in failing):
            verdict = roll_up(verdicts, budgets, hopeful=True).verdict
            return None if verdict.passed else f"batch_failhard is set, and the job has failed. {verdict.reason}"
        return None

    def _final_turns(self) -> dict[str, MinionTurn]:
        turns, due = self._turns.items(), self._due
        return {m: turn for m, turn in turns if turn.verdict.status != "running" and due.get(m) is not Due.RETRY}

    def _named_by_fail_on(self, turns: Mapping[str, MinionTurn]) -> list[str]:
        named = set(self._pace.fail_on)
        return [minion for minion, turn in turns.items() if named and named & {turn.verdict.status, *turn.statuses}]

    def _why_late(self) -> str | None:
        """The present wave counts too while another follows, since newer work on it spoils it as a test."""
        seen, progress = self._seen, self._progress
        if not seen.newer and not seen.gap:
            return None
        tested = [] if self._is_last_wave else [m for m in progress.wave if not progress.is_inherited(m)]
        pending = [*progress.never_tried(), *self._waiting_for(Due.RETRY), *self._waiting_for(Due.CHECK), *tested]
        objections = (rules.not_late(seen.newer.get(minion), seen.gap) for minion in pending)
        return next((each.reason for each in objections if each), None)

    def _drop_late(self) -> None:
        seen, dropped = self._seen, {}
        for minion in self._waiting_for(Due.CATCH_UP):
            if objection := rules.not_late(seen.newer.get(minion), seen.gap, catch_up=True):
                dropped[minion] = f"Its catch-up was dropped. {objection.reason}"
            elif seen.now >= self._order.plan.catch_up_until:
                dropped[minion] = "It did not come back before catch_up ran out."
        self._note_each(Kind.DROPPED, dropped)

    def _send(self) -> None:
        if self._rechecking or (self._seen.blind and (self._turns or self._order.plan.earlier)):
            return
        sorting = _Sorting()
        for minion, due in self._due.items():
            if self._is_time(minion, due) and self._may_repeat(minion, due, sorting):
                self._sort(minion, sorting, patient=due is Due.CATCH_UP)
        room = self._room()
        # A minion that missed the first ping takes no place in a batch.
        skipped = set(self._order.plan.skipped) if self._number == 1 else ()
        sorting.held_back |= {m: Silence.NO_PING.reason for m in self._unsent if m in skipped}
        first = [minion for minion in self._unsent if minion not in skipped]
        for minion in first[: None if room is None else max(room - len(sorting.ready), 0)]:
            self._sort(minion, sorting, patient=False)
        self._defer_canaries(sorting)
        self._note_each(Kind.NOT_SENT, sorting.held_back)
        self._note_each(Kind.DROPPED, sorting.dropped)
        if not self._decision.facts:  # What was just noted may halt the job.
            self._note_sends(sorting.ready[:room])

    def _is_time(self, minion: str, due: Due) -> bool:
        if due is Due.RETRY:
            return self._seen.now >= self._turns[minion].at + self._progress.backoff(minion)
        return due is Due.CATCH_UP and self._progress.settled

    def _may_repeat(self, minion: str, due: Due, sorting: _Sorting) -> bool:
        """`retry=offline` asks for no second run: it is for the minions that never got the job."""
        last, holds = self._turns[minion].last_send, self._seen.holds.get(minion)
        asked = () if last and last.killed else [status for status in self._pace.retry if status != "offline"]
        objection = rules.not_twice(last, asked, holds, has_record=self._seen.has_minion_side)
        if last and not last.returned:
            self._decision.ask_holds.append(minion)
        if objection is None:
            return True
        # To hold a lost minion back would call it offline, and so open it to catch-up.
        if objection.final or (holds is Holds.SILENT and self._turns[minion].verdict.status == "lost"):
            sorting.dropped[minion] = f"{objection.reason} It was not sent the job again."
        elif holds is Holds.SILENT and due is Due.RETRY:
            sorting.held_back[minion] = objection.reason
        return False

    def _sort(self, minion: str, sorting: _Sorting, *, patient: bool) -> None:
        """Find whether the minion can be sent the job now. A silent one loses its turn, unless `patient`."""
        seen, heard = self._seen, self._seen.heard.get(minion)
        objection = rules.not_elsewhere(heard, new_key=minion in seen.new_keys, by_id=self._by_id)
        if objection and objection.final:
            if minion in self._turns:
                sorting.dropped[minion] = objection.reason
            else:
                sorting.held_back[minion], sorting.dropped[minion] = objection.reason, ""
        elif not objection and (heard not in (None, Heard.SILENT) or not self._must_answer(minion)):
            sorting.ready.append(minion)
        elif heard is Heard.SILENT and not patient:
            sorting.held_back[minion] = Silence.NO_PROBE_ANSWER.reason
        if minion not in sorting.dropped and self._must_answer(minion):
            self._decision.ask_match.append(minion)

    def _must_answer(self, minion: str) -> bool:
        """A minion that has not answered is not published to, and so is known never to have had the job."""
        order = self._order
        is_later = self._seen.restarted or minion in self._turns or minion in self._progress.deferred
        return order.probes_first or is_later or self._is_canary_wave or minion in order.plan.skipped

    @property
    def _is_canary_wave(self) -> bool:
        return self._number == 1 and not self._is_last_wave

    def _defer_canaries(self, sorting: _Sorting) -> None:
        """A minion that can't be sent the job tests nothing. The next in line takes its place, if there is one."""
        if not self._is_canary_wave:
            return
        progress = self._progress
        unfit = [m for m in sorting.held_back if m not in self._turns and m not in self._order.plan.sent_before]
        in_line = [
            m for wave in progress.waves for m in wave if m not in progress.deferred and m not in sorting.held_back
        ]
        if progress.deferred and self._unsent:
            self._decision.ask_match += [minion for minion in in_line if minion not in progress.tries][:_STAND_INS]
        if unfit and in_line:
            self._note(Kind.DEFERRED, unfit)
            for minion in unfit:
                del sorting.held_back[minion]
                sorting.dropped.pop(minion, None)

    def _room(self) -> int | None:
        """Count the places that are free in a batch."""
        places, wait = self._order.plan.places, self._pace.batch_wait
        if places is None:
            return None
        resting = (turn for turn in self._turns.values() if wait and turn.at > self._seen.now - wait)
        taken = len(self._running) + sum(bool(turn.last_send) and turn.verdict.status != "running" for turn in resting)
        return max(places - taken, 0)

    def _note_sends(self, minions: list[str]) -> None:
        """A minion's first turn has the job's own jid. Any later one is a Salt job of its own."""
        groups = defaultdict(list)
        for minion in minions:
            kind = Kind.CAUGHT_UP if self._due.get(minion) is Due.CATCH_UP else Kind.SENT
            groups[kind, self._seen.new_jid if minion in self._turns else self._order.jid].append(minion)
        for (kind, jid), some in groups.items():
            self._note(kind, some, jid)

    def _has_soaked(self, minions: Iterable[str]) -> bool:
        wait = self._pace.wave_wait
        return not wait or all(self._seen.now >= self._turns[minion].at + wait for minion in minions)

    def _check(self) -> None:
        seen, jids, waiting = self._seen, self._progress.check_jids, self._rechecking or self._waiting_for(Due.CHECK)
        unchecked = [minion for minion in waiting if minion not in jids or jids[minion] in seen.unpublished_checks]
        if not unchecked or not (self._is_through or self._rechecking) or not self._has_soaked(waiting):
            return
        reason = f"The check {self._pace.check} was not sent, since its key has been deleted or replaced."
        self._note_each(Kind.CHECK_FAILED, {minion: reason for minion in unchecked if minion in seen.new_keys})
        if seen.restarted:  # A check that is published before a minion has connected again never reaches it.
            self._decision.ask_match += unchecked
        ready = [minion for minion in unchecked if minion in seen.heard or not seen.restarted]
        if ready and not self._decision.facts:
            self._note(Kind.CHECK_SENT, ready, seen.new_jid)

    def _move_on(self) -> None:
        if self._decision.working:
            return
        if not self._is_last_wave:
            if not self._number or self._has_soaked(self._progress.wave):
                self._note(Kind.WAVE)
        elif not self._due:
            self._note(Kind.ENDED)
        elif not self._progress.settled:
            self._note(Kind.SETTLED)
