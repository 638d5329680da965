"""Sends a rollout's job again, as a retry or as catch-up, to minions that are shown not to hold it."""

import time
from collections import defaultdict

import psutil

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.records import RETURNED, RecordedJob
from saltext.reconcile.ledger.rollouts import Standing
from saltext.reconcile.master import other_masters
from saltext.reconcile.model.rollout import Due, Kind
from saltext.reconcile.probes.asking import RECONNECT_SECONDS, Answer, Asking, Questions
from saltext.reconcile.sending.newer_runs import newer_runs
from saltext.reconcile.sending.sends import Sends
from saltext.reconcile.storage.lookup import Lookup


class Resends:
    """`ask` comes last in each round, so the others act only on answers that are older than the job's records.

    A return that a minion sent before its answer is then never missed.
    """

    def __init__(self, lookup: Lookup, sends: Sends) -> None:
        self._lookup, self._sends, self._progress = lookup, sends, sends.progress
        self._questions = Questions(lookup.config, lookup.reader)
        self._patient_until = time.time() + RECONNECT_SECONDS * bool(sends.progress.tries)

    @property
    def is_answered(self) -> bool:
        """Tell whether a minion that is being asked has answered its latest probe."""
        return any(each.last and not each.probe for each in self._questions.asking.values())

    def ask(self, standing: Standing) -> None:
        self._questions.asking = {
            minion: each
            for minion, each in self._questions.asking.items()
            if standing.rows[minion].status == "running" or standing.due.get(minion) in (Due.RETRY, Due.CATCH_UP)
        }
        self._questions.listen(time.time())
        self._questions.probe(time.time(), relay=False)

    def _asking(self, standing: Standing, minion: str, due: float) -> Asking:
        if minion not in self._questions.asking:
            jids = {each.jid for each in self._progress.tries[minion]}
            self._questions.asking[minion] = Asking(jids, self._sends.fun.startswith("state."), due, time.time())
        asking = self._questions.asking[minion]
        if asking.last is Answer.WORKING and not standing.has_begun(minion):
            self._sends.record_silence([minion], Silence.WORKING.verdict())
        return asking

    def _forget(self, minions: list[str]) -> None:
        for minion in minions:
            self._questions.asking.pop(minion, None)

    def _is_silent(self, asking: Asking) -> bool:
        now = time.time()
        return asking.silent_for(now) > self._questions.window and now > self._patient_until

    def _sees_every_return(self) -> bool:
        gaps = self._lookup.reader.gaps
        return not gaps and not other_masters.may_hold_returns(self._lookup.config, gaps)

    def follow(self, job: RecordedJob, standing: Standing) -> None:
        """Follow the attempts that the job tracker does not: a jid that was sent again, or that may not have gone."""
        sends, verdicts, never_sent = self._sends, {}, defaultdict(list)
        working = {minion for minion, row in standing.rows.items() if row.status == "running"}
        sends.unconfirmed = {minion for minion in sends.unconfirmed & working if not standing.was_published(minion)}
        for minion in working:
            tries, unconfirmed = self._progress.tries[minion], minion in sends.unconfirmed
            if not unconfirmed and (len(tries) == 1 or tries[-2].jid != tries[-1].jid):
                continue
            asking = self._asking(standing, minion, tries[-1].at + max(float(sends.config.opts["timeout"]), 1))
            silent, begun = self._is_silent(asking), standing.has_begun(minion)
            if not silent and asking.last not in (Answer.REFUSED, Answer.ABSENT_TWICE):
                continue
            if unconfirmed and not begun and self._may_have_lost_records(tries[-1].at):
                verdicts[minion] = Silence.SEND_UNKNOWN.verdict()
            elif silent:
                verdicts[minion] = Silence.NO_ANSWER.verdict(f"{self._questions.window:g}", seen_working=begun)
            elif asking.last is Answer.REFUSED:
                verdicts[minion] = Silence.REFUSES_PROBE.verdict()
            elif unconfirmed and not begun:
                never_sent[tries[-1].jid].append(minion)
            else:
                verdicts[minion] = Silence.JOB_GONE.verdict(seen_working=begun)
        if (verdicts or never_sent) and self._sees_every_return():
            self._forget([*verdicts, *(minion for some in never_sent.values() for minion in some)])
            sends.conclude(verdicts)
            for jid, minions in never_sent.items():
                sends.send(None, jid, sorted(minions))

    def _may_have_lost_records(self, since: float) -> bool:
        """A worker records a publication before it makes it. So unless records were lost, none means that none went."""
        health = self._lookup.health.read()
        lost = max(health.get("ledger_lost", {}).get("at", 0), psutil.boot_time())
        unrecorded = health["unrecorded"] or health["faults"].keys() & {"journal", "publications"}
        return lost > since or bool(unrecorded or health.get("refused_patches"))

    def send(self, job: RecordedJob, standing: Standing, room: int | None) -> None:
        if self._sends.note_who_was_connected(standing):
            return  # The next round reads that from the ledger.
        progress, now, dropped = self._progress, time.time(), {}
        ready, unanswered, in_doubt = list[str](), list[str](), list[str]()
        for minion, due in standing.due.items():
            row = standing.rows[minion]
            is_time = progress.settled if due is Due.CATCH_UP else now >= row.at + progress.backoff(minion)
            if row.status == "offline" and self._was_unheard(standing, minion):
                in_doubt.append(minion)
            elif due is Due.CATCH_UP and now >= progress.plan.catch_up_until:
                dropped[minion] = "It did not come back before catch_up ran out."
            elif due is Due.CATCH_UP and (rollouts.RERUN, "") in job.notes:
                dropped[minion] = "Its catch-up was dropped, since the job was rerun."
            elif due is Due.CHECK or not is_time:
                continue
            elif row.phase >= RETURNED:
                ready.append(minion)
            elif ("killed", minion) in standing.last_job(minion).notes:
                dropped[minion] = "A job that was killed is not sent again."
            else:
                asking = self._asking(standing, minion, now)
                absent, silent = asking.last is Answer.ABSENT_TWICE, self._is_silent(asking)
                if row.status == "offline" and standing.has_begun(minion):
                    if absent or silent:
                        dropped[minion] = "It was connected and may have run the job, so the job was not sent again."
                elif absent:
                    ready.append(minion)
                elif due is Due.RETRY and (silent or asking.last in (Answer.REFUSED, Answer.BEHIND_STATE_RUN)):
                    if row.status == "lost":  # Calling it offline would open it to catch-up.
                        dropped[minion] = Silence.MAY_HOLD.verdict().reason or ""
                    else:
                        unanswered.append(minion)
        self._sends.conclude(dict.fromkeys(in_doubt, Silence.SEND_UNKNOWN.verdict()))
        self._sends.note_each(Kind.DROPPED, dropped)
        self._sends.hold_back(unanswered, Silence.MAY_HOLD)
        self._forget(unanswered)
        if ready and room != 0 and self._sees_every_return():
            self._resend(standing, self._not_overtaken(job, standing, sorted(ready))[:room])

    def _was_unheard(self, standing: Standing, minion: str) -> bool:
        """Tell whether the master was down while the minion might have run the job, and tried to return."""
        sent, given_up = self._progress.tries[minion][-1].at, standing.rows[minion].at
        return any(sent < at <= given_up for at in self._progress.restarts) and standing.was_published(minion)

    def _not_overtaken(self, job: RecordedJob, standing: Standing, ready: list[str]) -> list[str]:
        late = [minion for minion in ready if standing.due[minion] is Due.CATCH_UP]
        if not late:
            return ready
        newer = newer_runs(self._lookup.reader, job, entries.args_key(self._sends.order.work.args), late)
        reason = "Its catch-up was dropped, since the newer job {} has reached it."
        self._sends.note_each(Kind.DROPPED, {minion: reason.format(jid) for minion, jid in newer.reached.items()})
        self._forget(list(newer.pending))  # They are asked anew, since they may be gone again by the time it is over.
        left = [minion for minion in ready if minion not in newer.reached and minion not in newer.pending]
        return left if self._sees_every_return() else []

    def _resend(self, standing: Standing, minions: list[str]) -> None:
        """After silence the jid stays the same, so that a minion which has seen it drops it."""
        fresh, groups = self._sends.new_jid(), defaultdict(list)
        for minion in minions:
            jid = self._sends.last_jid(minion) if standing.rows[minion].status == "offline" else fresh
            groups[Kind.CAUGHT_UP if standing.due[minion] is Due.CATCH_UP else Kind.SENT, jid].append(minion)
        self._forget(minions)
        for (kind, jid), some in groups.items():
            self._sends.send(kind, jid, some)
