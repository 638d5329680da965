"""Finds out who owes a return for a job whose target is not by id.

Minions match such a target themselves. The master's list comes from its cache of their grains and pillar, which may
lack a minion or be out of date.
"""

from collections.abc import Iterator

import salt.cache

from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import EXPECTED, NOT_MATCHED, Record, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.job_cache import JobCache
from saltext.reconcile.master.minions import accepted_minions
from saltext.reconcile.model.targets import as_compound, rules_out
from saltext.reconcile.probes import probes
from saltext.reconcile.probes.prober import Prober, send_probe
from saltext.reconcile.probes.probes import Question
from saltext.reconcile.probes.probing import Asking
from saltext.reconcile.redaction import REDACTED

# Up to this many unlisted minions are asked by name too, so that the job need not wait once all of them have answered.
_FEW = 500


def _first_target(config: MasterConfig, job: RecordedJob) -> tuple[object, str] | None:
    """Give the job's target and its type. One that held a secret or was too long is only in Salt's job cache."""
    tgt = job.info.tgt
    if tgt is None or REDACTED in str(tgt):
        tgt = JobCache(config).load(job.jid).get("tgt")
    return None if tgt is None else (tgt, str(job.info.tgt_type))


class Expecting:
    """Probes with the job's own target. Whoever answers is expected, and so is whoever the cache cannot rule out."""

    def __init__(self, config: MasterConfig, prober: Prober, job: RecordedJob) -> None:
        self._config, self._prober, self._jid = config, prober, job.jid
        self._target = target = _first_target(config, job)
        self._words = as_compound(*target, job.info.delimiter) if target else None
        self._match = Question.yes_or_no(probes.MATCH, tuple(self._words or ()), job.jid)
        self._probe: tuple[str, float] | None = None
        self._others: list[str] = []
        # These silent minions are asked whether the target matches them at all.
        self.matching: dict[str, Asking] = {}

    def follow(self, job: RecordedJob, now: float) -> Iterator[Record]:
        """Yield what has been learnt. The last record says that no more minions are expected. Raises SaltException."""
        listed = job.targets().keys()
        if self._probe is None:
            others = [each for each in accepted_minions(self._config) if each not in listed and self._may_match(each)]
            if not others and not self._config.opts.get("order_masters"):
                yield entries.note(job.jid, EXPECTED, "", None)
                return
            # Without its target, every minion is asked, and those that have the job are expected.
            question, target = Question(probes.ONE_JOB, job.jid, job.jid), self._target or ("*", "glob")
            jid = send_probe(self._config, question, *target, job.info.delimiter)
            if self._words and 0 < len(others) <= _FEW:
                send_probe(self._config, self._match, others)
            self._probe, self._others = (jid, now), others
            yield from self._expect(self._uncached(others))
            return
        probe, asked = self._probe
        answers = self._prober.answers(job.jid, asked, thorough=True)
        answered = {m for m, each in answers.items() if each.probe >= probe and (self._words or job.jid in each.jids)}
        said = self._prober.answers(self._match.subject, asked, thorough=True)
        answered |= {minion for minion, each in said.items() if each.jids == probes.YES}
        yield from self._expect(sorted(answered - listed))
        # A syndic may have minions that nobody here can name.
        all_heard = said.keys() | answers.keys() >= set(self._others) and not self._config.opts.get("order_masters")
        if all_heard or now > asked + self._prober.window:
            yield entries.note(job.jid, EXPECTED, "", None)

    def _may_match(self, minion: str) -> bool:
        return not (self._words and rules_out(self._words, minion))

    def _uncached(self, minions: list[str]) -> list[str]:
        opts = dict(self._config.opts)
        if not self._words:  # They could not be asked whether they match.
            return []
        if not opts.get("minion_data_cache"):
            return minions
        cache = salt.cache.factory(opts)
        # Salt 3008 has a bank for each kind of data, and earlier releases one for each minion.
        banks = {"grains", *("pillar" for word in self._words if word[0] in "IJ" and "@" in word[1:3])}
        cached = set.intersection(*(set(cache.list(bank)) for bank in banks))
        return [
            m for m in minions if m not in cached and not (cache.fetch(f"minions/{m}", "data") or {}).keys() >= banks
        ]

    def _expect(self, minions: list[str]) -> Iterator[Record]:
        if minions:
            body = {"minions": minions, "master": self._config.name}
            yield entries.note(self._jid, "targets", f"{self._config.name} probed {minions[0]}", body)

    def matches(self, minion: str) -> bool | None:
        """Ask a minion that does not have the job whether the target matches it. None says that no answer is in yet."""
        if self._words is None:
            return True
        asking = self.matching.setdefault(minion, Asking(self._match))
        return None if asking.answer is None and not asking.silent else asking.answer != probes.NO

    def not_matched(self, minions: list[str]) -> Record:
        return entries.note(self._jid, NOT_MATCHED, minions[0], minions)
