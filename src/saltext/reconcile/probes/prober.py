"""Sends probes and reads their answers, for the job tracker and for everything that sends work."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterable

import salt.client
import salt.utils.jid

from saltext.reconcile.ledger.reader import Reader
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.resources import managers_of
from saltext.reconcile.probes import probes
from saltext.reconcile.probes.probes import Question
from saltext.reconcile.probes.probing import Asking
from saltext.reconcile.storage.recorder import ledger_reader

# An answer is stamped by the master that took it, whose clock may be this far off.
_SKEW_SECONDS = 60


def answer_window(config: MasterConfig) -> float:
    """Give the seconds that a minion has to answer a probe."""
    opts = config.opts
    return max(float(opts["gather_job_timeout"]), 2) + float(opts["syndic_wait"] if opts.get("order_masters") else 0)


def send_probe(
    config: MasterConfig, question: Question, tgt: object, tgt_type: str = "list", delimiter: str = ":"
) -> str:
    """Give the probe's jid. Raises SaltException if the master does not take it."""
    opts = dict(config.opts)
    jid: str = salt.utils.jid.gen_jid(opts)[:20] + question.suffix
    args = [] if question.arg is None else [question.arg]
    # Each probe gets a new client, since the key that a client signs with changes whenever the master starts.
    with salt.client.LocalClient(mopts=opts) as client:
        keywords = {"nocache": True, "metadata": probes.METADATA, "delimiter": delimiter}
        client.pub(tgt, question.fun, args, tgt_type=tgt_type, jid=jid, **keywords)
    return jid


class Prober:
    def __init__(self, config: MasterConfig, reader: Reader) -> None:
        self._config, self._reader = config, reader
        self.window = answer_window(config)
        self._skew = _SKEW_SECONDS if config.options.postgres or config.opts.get("cluster_id") else 1

    def listen(self, askings: Iterable[tuple[str, Asking]], now: float) -> None:
        """Give each minion's latest answer to the question that it is being asked."""
        by_subject = defaultdict(list)
        for minion, asking in askings:
            if asking.probe:
                by_subject[asking.question.subject].append((minion, asking))
        for subject, asked in by_subject.items():
            since = min(asking.asked for _, asking in asked)
            # Before a minion is called silent, the journal is read too, since the ledger writer may be behind.
            overdue = any(not asking.silent and asking.is_overdue(now, self.window) for _, asking in asked)
            answers = self.answers(subject, since, thorough=overdue)
            for minion, asking in asked:
                asking.learn(answers.get(asking.via or minion), now, self.window)

    def answers(self, subject: str, since: float, *, thorough: bool = False) -> dict[str, ProbeAnswer]:
        with ledger_reader(self._config) if thorough else contextlib.nullcontext(self._reader) as reader:
            answers = reader.probe_answers(subject, since - _SKEW_SECONDS)
        # An answer from before the clock was set back would pass for one to the latest probe.
        return {minion: each for minion, each in answers.items() if each.at <= time.time() + self._skew}

    def probe(self, askings: Iterable[tuple[str, Asking]], now: float) -> bool:
        """Send the probes that are due, and say whether any was. Raises SaltException."""
        due = defaultdict(list)
        for minion, asking in askings:
            if asking.wants_probe(now, self.window):
                if asking.probe and asking.repeated is None and not asking.via:
                    asking.via = min(managers_of(self._config, minion), default=None)
                due[asking.next_question()].append((asking.via or minion, asking))
        for question, asked in due.items():
            jid = send_probe(self._config, question, sorted({minion for minion, _ in asked}))
            for _, asking in asked:
                asking.probed(jid, time.time())
        return bool(due)
