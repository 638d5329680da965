"""`readiness`: says, rule by rule, what enforcing would have changed in the audited jobs, or in Salt's job cache."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from saltext.reconcile.commands.policies.preset_hints import PresetHints
from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import FROM_JOB_CACHE, RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, Judged, timestamp
from saltext.reconcile.model.readiness import TRIAL, FittingPreset, Readiness, RuleReadiness, TurnedJob, TurnedStep
from saltext.reconcile.policy.rules import UNCHECKED
from saltext.reconcile.policy.shipped import builtin_names, preset_names
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.recorder import ledger_reader
from saltext.reconcile.storage.trial import Trial
from saltext.reconcile.text import brief, closest
from saltext.reconcile.views import wording

_KINDS = ("turn_red", "turn_green", "steps_skipped", "steps_set_off")
_MAX_MINIONS = 20
_NO_RULE = "(no rule)"


@dataclass
class _Changes:
    """What one rule would have changed. Each list has the newest of a kind in `_KINDS`, and `counts` has them all."""

    jobs: dict[str, list[TurnedJob]] = field(default_factory=lambda: defaultdict(list))
    steps: dict[str, list[TurnedStep]] = field(default_factory=lambda: defaultdict(list))
    counts: Counter[str] = field(default_factory=Counter)

    def trim(self, limit: int) -> None:
        """Surprises come first, so that the limit never hides them."""
        for jobs in self.jobs.values():
            jobs[:] = sorted(jobs, key=lambda job: (not job.asked_for, job.started), reverse=True)[:limit]
        for steps in self.steps.values():
            steps[:] = sorted(steps, key=lambda step: step.jid, reverse=True)[:limit]

    def answer(self, rule: str, limit: int) -> RuleReadiness:
        self.trim(limit)
        counts = {kind: self.counts[kind] for kind in (*_KINDS, "unchanged")}
        counts |= {"asked_for": self.counts["asked_for"]} if self.counts["asked_for"] else {}
        jobs, steps = self.jobs, self.steps
        return RuleReadiness(
            rule, counts, jobs["turn_red"], jobs["turn_green"], steps["steps_skipped"], steps["steps_set_off"]
        )


@dataclass
class _Turn:
    """How one rule turns one job."""

    reason: str | None
    minions: list[str] = field(default_factory=list)
    # It fails some result only because the evidence that could rule it out is missing.
    unchecked: bool = False


class _Tally:
    def __init__(self, limit: int, accepted: Collection[str]) -> None:
        self._limit, self._accepted = limit, accepted
        self.changes: dict[str, _Changes] = defaultdict(_Changes)
        self.totals: Counter[str] = Counter()

    def add(self, recorded: RecordedJob, job: Job) -> None:
        """File the job under each rule that would have changed it."""
        if job.audit is None and not job.audit_steps:
            return
        if not job.settled:
            self.totals["unsettled"] += 1
            return
        decisive = {*self._add_job(recorded, job), *self._add_steps(job)}
        audits = (each.audit for each in job.minions.values() if each.audit and each.audit.policy != each.policy)
        for rule in filter(None, {audit.policy for audit in audits} - decisive):
            self.changes[rule].counts["unchanged"] += 1

    def _add_job(self, recorded: RecordedJob, job: Job) -> Collection[str]:
        audit = job.audit
        if audit is None or audit.passed == job.passed:
            return ()
        kind, turns = "turn_green" if audit.passed else "turn_red", _turns(recorded, job, audit)
        asked = {rule: not audit.passed and self._is_asked_for(rule, turn) for rule, turn in turns.items()}
        self.totals.update({kind: 1, "asked_for": int(all(asked.values()))})
        about = job.jid, job.function, wording.title(job), job.started, job.status, audit.status
        for rule, turn in turns.items():
            changes, minions = self.changes[rule], [] if recorded.ran_on_master else turn.minions[:_MAX_MINIONS]
            changes.counts.update({kind: 1, "asked_for": int(asked[rule])})
            changes.jobs[kind].append(TurnedJob(*about, turn.reason, minions, asked[rule]))
            if len(changes.jobs[kind]) > 2 * self._limit:
                changes.trim(self._limit)
        return turns.keys()

    def _is_asked_for(self, rule: str, turn: _Turn) -> bool:
        """A policy turns a result red only if its outcome is `failed`. Only the names of other rules have a colon."""
        return rule in self._accepted or (":" not in rule and rule != _NO_RULE and not turn.unchecked)

    def _add_steps(self, job: Job) -> Iterator[str]:
        for step in job.audit_steps or ():
            kind = "steps_skipped" if step.effect == "skipped" else "steps_set_off"
            self.totals[kind] += 1
            for rule in step.rules:
                self.changes[rule].counts[kind] += 1
                self.changes[rule].steps[kind].append(TurnedStep(job.jid, wording.title(job), step.id, step.rollback))
                yield rule

    def answer(self, mode: str, since: float, notes: list[str], presets: list[FittingPreset]) -> Readiness:
        totals = self.totals
        rules = [each.answer(rule, self._limit) for rule, each in self.changes.items()]
        rules.sort(key=_worst_first)
        surprises = totals["turn_red"] - totals["asked_for"]
        keys = ("jobs", *(["returns"] if mode == TRIAL else []), *_KINDS, "asked_for")
        summary = {**{key: totals[key] for key in keys}, "surprises": surprises}
        return Readiness(not surprises, mode, timestamp(since), summary, rules, notes, int(bool(surprises)), presets)


def _worst_first(rule: RuleReadiness) -> tuple[list[int], str]:
    counts = rule.counts
    return [counts.get("asked_for", 0) - counts["turn_red"], *(-counts[kind] for kind in _KINDS)], rule.rule


def readiness(config: MasterConfig, since: float, limit: int, accept: object = None) -> Readiness:
    tally = _Tally(limit, _read_accepted(accept))
    if not config.configured:
        hints = PresetHints()
        notes = list(_try_job_cache(config, since, tally, hints))
        return tally.answer(TRIAL, since, notes, hints.answer())
    return tally.answer(config.options.mode, since, list(_read_ledger(config, since, tally)), [])


def _read_accepted(accept: object) -> set[str]:
    """A policy may be one of a minion's own, so only the names of our own rules can be checked."""
    given = accept if isinstance(accept, (list, tuple)) else [] if accept is None else str(accept).split(",")
    names = {str(name).strip() for name in given}
    known = [*(f"builtin:{name}" for name in builtin_names()), *(f"preset:{name}" for name in preset_names())]
    for name in sorted(names.difference(known)):
        if name.startswith(("builtin:", "preset:")):
            near = closest(name, known, 0.7)
            hint = f"Did you mean '{near}'?" if near else "Name it as readiness does."
            raise CommandError(f"accept: there is no rule {brief(name, 60)!r}. {hint}")
    return names | {name for name in known if name.partition(":")[2] in names}


def _read_ledger(config: MasterConfig, since: float, tally: _Tally) -> Iterator[str]:
    """Add the jobs to `tally`, and yield notes."""
    with ledger_reader(config) as reader:
        listed = reader.jobs_since(since)
        gaps = dict(reader.gaps)
        for jid in {jid for jid, may_differ in listed if may_differ}:
            if recorded := reader.job(jid):
                tally.add(recorded, build_job(recorded, time.time()))
            gaps |= reader.gaps
    if gaps:
        raise CommandError(f"A part of the ledger cannot be read, so there is no answer. {' '.join(gaps.values())}", 1)
    tally.totals["jobs"] = len({jid for jid, _ in listed})
    if not listed:
        yield "The ledger has no job from that time, so this shows nothing. Run your usual jobs first."
    if not tally.changes and MasterJudge.of(config).rulebooks(None)[1] is None:
        yield "Nothing on this master is being audited. Set mode: audit for the engine, or for one rule."
    if tally.totals["unsettled"]:
        yield f"Left out, since they are still running: {wording.count(tally.totals['unsettled'], 'job')}."


def _try_job_cache(config: MasterConfig, since: float, tally: _Tally, hints: PresetHints) -> Iterator[str]:
    """Add the jobs to `tally`, and yield notes."""
    book = policy_store(config).book
    trial = Trial(config, audits=True, watch=lambda outcome: hints.see(outcome, book(MASTER)))
    incomplete = 0
    for recorded, _ in trial.jobs(Filter(since=since)):
        tally.totals["jobs"] += 1
        silent = recorded.targets().keys() - recorded.current().keys()
        incomplete += bool(silent)
        # No engine has asked about the silent minions, so the job is judged by those that returned.
        notes = {key: note for key, note in recorded.notes.items() if key != ("targets", FROM_JOB_CACHE)}
        job = build_job(replace(recorded, notes=notes), time.time())
        if job.passed or not silent:
            tally.add(recorded, job)
    tally.totals["returns"] = trial.returns
    yield from trial.notes()
    if not tally.totals["jobs"]:
        yield "Salt's job cache has no job from that time, so this shows nothing. Run your usual jobs first."
    if incomplete:
        yield f"Some minions sent no return for {wording.count(incomplete, 'job')}. Only the returns are judged."


def _turns(recorded: RecordedJob, job: Job, audit: Judged) -> dict[str, _Turn]:
    """Give the rules that turn the job. Each has a reason that it gave itself, or none."""
    found: dict[str, _Turn] = {}
    rows = recorded.verdicts()
    for minion, result in job.minions.items():
        if (own := result.audit) and own.passed == audit.passed != result.passed:
            details = rows[minion].details()
            reasons = {own.policy or "": own.reason, **(details.turning_reasons or {})}
            for rule in details.turning_rules or filter(None, [own.policy]):
                turn = found.setdefault(rule, _Turn(reasons.get(rule)))
                turn.minions.append(minion)
                if f"{rule} {UNCHECKED}" in (reasons.get(rule) or ""):
                    turn.reason, turn.unchecked = reasons[rule], True
    if not found or (audit.policy or "").startswith("budget:"):
        found.setdefault(audit.policy or _NO_RULE, _Turn(audit.reason))
    return found
