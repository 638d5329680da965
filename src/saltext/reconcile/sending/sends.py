"""Makes a rollout's sends and records its facts. Every send is recorded before it is made."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import salt.exceptions
import salt.utils.jid

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.rollouts import Standing
from saltext.reconcile.master.publications import PLAN
from saltext.reconcile.model.rollout import Fact, Kind, Progress, Work
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.probes.asking import RECONNECT_SECONDS, RollCall
from saltext.reconcile.probes.sending import send_probe
from saltext.reconcile.sending import publishing
from saltext.reconcile.sending.file import Order, RolloutFile
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief

# A job that takes its minion down at once, as a reboot does, leaves the same silence as one that never arrived. So a
# probe goes just ahead of a job that may be sent again. It asks about this jid, which keeps its answers apart.
_BEFORE_SEND = "{}+sent"


class Sends:
    def __init__(self, lookup: Lookup, order: Order, file: RolloutFile | None, facts: Iterable[Fact]) -> None:
        self.config, self.order, self.file = lookup.config, order, file
        self.fun = entries.function_name(order.work.fun)
        self.progress = Progress(order.plan, facts)
        # This process has not seen the master take these minions' last attempt.
        self.unconfirmed = set(self.progress.tries)
        self._recorder, self._reader = Recorder.of(lookup.config), lookup.reader
        self._roll_call = RollCall(lookup.config, lookup.reader)

    def note(self, kind: Kind, minions: Collection[str] = (), jid: str = "", reason: str | None = None) -> None:
        self.add(Fact(kind, time.time(), tuple(minions), jid, reason or ""))

    def add(self, fact: Fact) -> None:
        if self.file:
            self.file.add(fact)
        self._record(fact)

    def note_each(self, kind: Kind, reasons: Mapping[str, str | None]) -> None:
        """Record a fact about each minion's last attempt. Minions with the same reason share one."""
        groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for minion, reason in reasons.items():
            groups[self.last_jid(minion), reason].append(minion)
        for (jid, reason), minions in groups.items():
            self.note(kind, minions, jid, reason)

    def _record(self, fact: Fact) -> None:
        if self.file:
            self._recorder.record(rollouts.fact_note(self.order.jid, len(self.progress.facts), fact))
        self.progress.add(fact)

    def record_silence(self, minions: Collection[str], verdict: Verdict) -> None:
        rows = [
            row for each in minions for row in entries.silent_records(self.last_jid(each), self.fun, [each], verdict)
        ]
        if rows:
            self._recorder.record(*rows)

    def last_jid(self, minion: str) -> str:
        tries = self.progress.tries.get(minion)
        return tries[-1].jid if tries else self.order.jid

    def new_jid(self) -> str:
        return str(salt.utils.jid.gen_jid(dict(self.config.opts)))

    def never_tried(self) -> list[str]:
        return [minion for wave in self.order.plan.waves for minion in wave if minion not in self.progress.tries]

    def end(self, kind: Kind, reason: str = "") -> None:
        """Send no more, and remove the arguments. Minions whose turn never came become `busy`."""
        if self.progress.ended:
            return
        fact = Fact(kind, time.time(), reason=reason)
        if self.file:
            with contextlib.suppress(OSError):  # A rollout can be stopped on a full disk.
                self.file.add(fact)
        self._record(fact)
        self.record_silence(
            self.never_tried(), (Silence.ROLLOUT_STOPPED if self.file else Silence.BATCH_STOPPED).verdict()
        )
        if self.file:
            self.file.remove()

    def hold_back(self, minions: Collection[str], silence: Silence) -> None:
        """Count a turn on which these minions could not be sent the job."""
        first_turn = [minion for minion in minions if minion not in self.progress.tries]
        self.note_each(Kind.NOT_SENT, dict.fromkeys(minions, silence.verdict().reason))
        self.record_silence(first_turn, silence.verdict())

    def conclude(self, verdicts: Mapping[str, Verdict]) -> None:
        """End these minions' last attempts, for which no return has come."""
        for kind in (Kind.OFFLINE, Kind.LOST):
            self.note_each(kind, {m: each.reason for m, each in verdicts.items() if each.status == kind.value})
        for minion, verdict in verdicts.items():
            self.record_silence([minion], verdict)
        self.unconfirmed -= verdicts.keys()

    def note_who_was_connected(self, standing: Standing) -> bool:
        """Count an offline minion as having begun the job if it answered just before the send. Says if any has."""
        unheard = defaultdict(list)
        for minion in standing.due:
            if standing.rows[minion].status == "offline" and not standing.has_begun(minion):
                unheard[self.last_jid(minion)].append(minion)
        connected = []
        for jid, minions in unheard.items():
            answers = self._reader.probe_answers(_BEFORE_SEND.format(jid), 0)
            # One that was frozen answers when it wakes, after it was called offline, and then takes the job.
            connected += [m for m in minions if m in answers and answers[m].at <= standing.rows[m].at]
        self.record_silence(connected, Silence.WORKING.verdict())
        return bool(connected)

    def may_send(self, minions: Collection[str] = ()) -> bool:
        """Just after a restart of the master, a send waits for its minions to connect."""
        work, now = self.order.work, time.time()
        restarted = any(0 <= now - at < RECONNECT_SECONDS for at in self.progress.restarts)
        if restarted and not self._roll_call.are_back(minions, now):
            return False
        if not self.progress.ended and not publishing.is_still_allowed(self.config, work):
            self.end(Kind.HALTED, f"{brief(work.user, 60)}, who started it, is no longer among the api_users.")
        return not self.progress.ended

    def same_hosts(self, minions: list[str]) -> list[str]:
        """Leave out the minions whose key is not the one that they had at the start."""
        stamps = publishing.key_stamps(self.config.opts, minions)
        return [minion for minion in minions if stamps.get(minion) == self.order.keys.get(minion)]

    def send(self, kind: Kind | None, jid: str, minions: list[str]) -> None:
        """Record an attempt of this `kind`, and make it. With None, the attempt has been recorded already."""
        if not minions or not self.may_send(minions):
            return
        same = self.same_hosts(minions)
        if strangers := sorted(set(minions).difference(same)):
            verdict, tried = Silence.NEW_KEY.verdict(), self.progress.tries.keys() & strangers
            self.note_each(
                Kind.DROPPED, {each: verdict.reason if kind and each in tried else None for each in strangers}
            )
            self.hold_back([minion for minion in strangers if minion not in tried], Silence.NEW_KEY)
            self.conclude({} if kind else dict.fromkeys(strangers, verdict))
        if same and kind:
            self.note(kind, same, jid)
        self.unconfirmed.update(same)
        pace = self.order.plan.pace
        if same and (pace.catch_up or "offline" in pace.retry):
            send_probe(self.config, set(same), _BEFORE_SEND.format(jid), relay=False)
        # The master's cache may be wrong about whether the target matches a minion that did not answer the ping.
        unproven = set(self.order.plan.skipped).intersection(same)
        for some, must_match in (([minion for minion in same if minion not in unproven], False), (unproven, True)):
            if refused := set(some) - self.publish(self.order.work, jid, some, must_match):
                self.note(Kind.DROPPED, sorted(refused))
                self.conclude(dict.fromkeys(refused, Silence.NO_MATCH.verdict()))
            self.unconfirmed.difference_update(some)

    def publish(self, work: Work, jid: str, minions: Collection[str], must_match: bool = False) -> set[str]:
        if not minions:
            return set()
        if jid != self.order.jid:
            self._recorder.record(entries.note(jid, rollouts.PART_OF, "", self.order.jid))
        plan = {PLAN: {"wait": self.order.plan.pace.batch_wait, "recorded": jid == self.order.jid}}
        try:
            return publishing.publish(self.config, work, jid, minions, must_match, plan)
        except salt.exceptions.AuthorizationError as error:
            self.end(Kind.HALTED, f"The master refused to publish {entries.function_name(work.fun)}: {brief(error)}")
            raise
