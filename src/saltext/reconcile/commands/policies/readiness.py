"""`readiness`: says, rule by rule, what enforcing the audited rules would have changed."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, Judged, timestamp
from saltext.reconcile.model.readiness import Readiness, RuleReadiness, TurnedJob, TurnedStep
from saltext.reconcile.storage.recorder import ledger_reader
from saltext.reconcile.views import wording

_KINDS = ("turn_red", "turn_green", "steps_skipped", "steps_set_off")
_MAX_MINIONS = 20


@dataclass
class _Changes:
    """What one rule would have changed. The lists are by the names in `_KINDS`."""

    jobs: dict[str, list[TurnedJob]] = field(default_factory=lambda: defaultdict(list))
    steps: dict[str, list[TurnedStep]] = field(default_factory=lambda: defaultdict(list))
    unchanged: int = 0

    def answer(self, rule: str, limit: int) -> RuleReadiness:
        red, green = (sorted(self.jobs[kind], key=lambda job: job.started, reverse=True) for kind in _KINDS[:2])
        skipped, set_off = (sorted(self.steps[kind], key=lambda step: step.jid, reverse=True) for kind in _KINDS[2:])
        counts = dict(zip(_KINDS, (len(red), len(green), len(skipped), len(set_off)), strict=True))
        counts["unchanged"] = self.unchanged
        return RuleReadiness(rule, counts, red[:limit], green[:limit], skipped[:limit], set_off[:limit])


def readiness(config: MasterConfig, since: float, limit: int) -> Readiness:
    changes: dict[str, _Changes] = defaultdict(_Changes)
    totals: Counter[str] = Counter()
    with ledger_reader(config) as reader:
        listed = reader.jobs_since(since)
        gaps = dict(reader.gaps)
        for jid in {jid for jid, may_differ in listed if may_differ}:
            if recorded := reader.job(jid):
                totals.update(_add(recorded, build_job(recorded, time.time()), changes))
            gaps |= reader.gaps
    if gaps:
        raise CommandError(f"A part of the ledger cannot be read, so there is no answer. {' '.join(gaps.values())}", 1)

    jobs = len({jid for jid, _ in listed})
    notes = []
    if not jobs:
        notes.append("The ledger has no job from that time, so this shows nothing. Run your usual jobs first.")
    if not changes and MasterJudge.of(config).rulebooks(None)[1] is None:
        notes.append("Nothing on this master is being audited. Set mode: audit for the engine, or for one rule.")
    if totals["unsettled"]:
        notes.append(f"Left out, since they are still running: {wording.count(totals['unsettled'], 'job')}.")
    rules = [each.answer(rule, limit) for rule, each in changes.items()]
    rules.sort(key=lambda each: ([-each.counts[kind] for kind in _KINDS], each.rule))
    summary = {"jobs": jobs, **{kind: totals[kind] for kind in _KINDS}}
    ready = not totals["turn_red"]
    return Readiness(ready, config.options.mode, timestamp(since), summary, rules, notes, int(not ready))


def _add(recorded: RecordedJob, job: Job, changes: dict[str, _Changes]) -> Iterator[str]:
    """File the job under each rule that would have changed it. Yields what to count it as."""
    audit = job.audit
    if audit is None and not job.audit_steps:
        return
    if not job.settled:
        yield "unsettled"
        return
    title, decisive = wording.title(job), set()
    if audit is not None and audit.passed != job.passed:
        yield (kind := "turn_green" if audit.passed else "turn_red")
        for rule, minions in _turning(recorded, job, audit).items():
            own = next((each.audit for m in minions if (each := job.minions[m]).audit), None)
            reason = own.reason if own and own.policy == rule else audit.reason
            names = [] if recorded.ran_on_master else minions[:_MAX_MINIONS]
            turned = TurnedJob(job.jid, job.function, title, job.started, job.status, audit.status, reason, names)
            changes[rule].jobs[kind].append(turned)
            decisive.add(rule)
    for step in job.audit_steps or ():
        yield (kind := "steps_skipped" if step.effect == "skipped" else "steps_set_off")
        for rule in step.rules:
            changes[rule].steps[kind].append(TurnedStep(job.jid, title, step.id, step.rollback))
            decisive.add(rule)
    applied = {each.audit.policy for each in job.minions.values() if each.audit and each.audit.policy != each.policy}
    for rule in filter(None, applied - decisive):
        changes[rule].unchanged += 1


def _turning(recorded: RecordedJob, job: Job, audit: Judged) -> dict[str, list[str]]:
    """Give the rules that turn the job, each with the minions whose results it turns."""
    found: dict[str, list[str]] = defaultdict(list)
    rows = recorded.verdicts()
    for minion, result in job.minions.items():
        if result.audit and result.audit.passed == audit.passed != result.passed:
            for rule in rows[minion].details().turning_rules or filter(None, [result.audit.policy]):
                found[rule].append(minion)
    if not found or (audit.policy or "").startswith("budget:"):
        found.setdefault(audit.policy or "(no rule)", [])
    return found
