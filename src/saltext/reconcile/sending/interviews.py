"""Asks minions what the rules need to know: whether the target matches, and whether they hold a job."""

import itertools
import json
from collections.abc import Collection, Iterator, Mapping

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.targets import as_compound, is_by_id
from saltext.reconcile.probes import probes
from saltext.reconcile.probes.prober import Prober
from saltext.reconcile.probes.probes import Question
from saltext.reconcile.probes.probing import RECONNECT_SECONDS, Asking, Probing
from saltext.reconcile.sending.publishing import expanded_target
from saltext.reconcile.sending.rules import Heard, Holds, LastSend

_HEARD = {probes.YES: Heard.MATCHES, probes.NO: Heard.NO_MATCH}


class Interviews:
    def __init__(self, config: MasterConfig, reader: Reader, jid: str, work: Work, since: float) -> None:
        """If the master has started again `since` the job began, minions get time to connect."""
        self._since = since
        self._health, self._prober, self._fun = HealthFile.of(config), Prober(config, reader), str(work.fun)
        self.window = self._prober.window
        tgt, tgt_type = expanded_target(config, work)
        words = ["*"] if is_by_id(tgt, tgt_type) else as_compound(tgt, tgt_type, work.delimiter)
        self._match = Question.yes_or_no(probes.MATCH, tuple(words), jid)
        self._matching: dict[str, Asking] = {}
        self._holding: dict[str, Probing] = {}
        self._records: dict[str, Asking] = {}

    def _all(self) -> Iterator[tuple[str, Asking]]:
        return itertools.chain(self._matching.items(), self._holding.items(), self._records.items())

    @property
    def is_answered(self) -> bool:
        """Tell whether any minion that is being asked is not known to be silent."""
        return any(not asking.silent for _, asking in self._all())

    def heard(self, now: float) -> dict[str, Heard]:
        """An answer counts only while it is fresh, since the minion may go down or change its grains."""
        self._matching = {m: each for m, each in self._matching.items() if not each.is_stale(now, self.window)}
        return {
            minion: Heard.SILENT if each.answer is None else _HEARD.get(each.answer, Heard.WONT_SAY)
            for minion, each in self._matching.items()
            if each.answer or each.silent
        }

    def holds(self) -> dict[str, Holds]:
        return {minion: holds for minion, each in self._holding.items() if (holds := self._holds(minion, each))}

    def _holds(self, minion: str, probing: Probing) -> Holds | None:
        record = self._records.get(minion)
        if probing.silent or (record and record.silent):
            return Holds.SILENT
        if probing.shown is Silence.REFUSES_PROBE:
            return Holds.GONE
        if probing.shown is not Silence.JOB_GONE:
            return probing.shown and Holds.WORKING
        if record is None or record.answer is None:
            return None
        return Holds.NEVER_STARTED if record.answer == probes.YES else Holds.GONE

    def forget(self, minions: Collection[str]) -> None:
        for minion in minions:
            self._matching.pop(minion, None)
            self._holding.pop(minion, None)
            self._records.pop(minion, None)

    def ask(self, matching: Collection[str], holding: Mapping[str, LastSend], now: float) -> None:
        """Ask these minions and no others. `holding` gives the send to ask each about. Raises SaltException."""
        if not (matching or holding or self._matching or self._holding):
            return
        started = self._health.read().get("master_started", 0)
        patient_until = started + RECONNECT_SECONDS if started > self._since else 0
        may_queue = self._fun.startswith("state.")
        self._matching = {m: self._matching.get(m) or Asking(self._match, 0, patient_until) for m in matching}
        self._holding = {
            minion: self._holding.get(minion) or Probing(jid=last.jid, patient_until=patient_until, may_queue=may_queue)
            for minion, last in holding.items()
        }
        self._notice_starts(now)
        self._prober.listen(self._all(), now)
        # Only once the job is out of the minion's queues does its record show whether it was started.
        self._records = {
            minion: self._records.get(minion) or Asking(_record_question(holding[minion]))
            for minion, each in self._holding.items()
            if each.shown is Silence.JOB_GONE
        }
        self._prober.probe(self._all(), now)

    def _notice_starts(self, now: float) -> None:
        """A minion that has just started is asked at once."""
        if unanswered := [(minion, asking) for minion, asking in self._all() if asking.probe]:
            starts = self._prober.answers(probes.STARTED, min(asking.asked for _, asking in unanswered))
            for minion, asking in unanswered:
                if minion in starts and starts[minion].at > asking.asked_again:
                    asking.ask_anew(now)


def _record_question(last: LastSend) -> Question:
    return Question.yes_or_no(probes.NEVER_STARTED, f"sent={json.dumps({last.jid: last.since})}", last.jid)
