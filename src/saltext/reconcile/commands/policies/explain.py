"""`explain`: says which rule decided each result of a job, and why each near miss did not."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from saltext.reconcile.commands.arguments import read_jid
from saltext.reconcile.commands.policies.near_misses import near_misses, why_no_exit_code, window_miss
from saltext.reconcile.commands.policies.reevaluate import Finding, Reevaluation, policies_of, reevaluate
from saltext.reconcile.commands.policies.stored_returns import (
    Case,
    as_declared,
    job_cases,
    read_minion,
    reevaluate_own_state,
    step_cases,
    step_minions,
)
from saltext.reconcile.contracts import contract_for
from saltext.reconcile.judge.budgets import Budget, allow, with_members
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.ledger.rollouts import CHECK, PRETENDED
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, job_result, policy_store
from saltext.reconcile.model.answers import (
    ExplainedBudget,
    ExplainedMinion,
    ExplainedResult,
    ExplainedStep,
    Explanation,
    NearMiss,
)
from saltext.reconcile.model.job import Job, MinionResult, Step
from saltext.reconcile.model.status import PASSING, RANK, SILENT, Verdict
from saltext.reconcile.policy.occasion import Occasion
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import NO_RULES, Rulebook
from saltext.reconcile.policy.rules import match_misses
from saltext.reconcile.storage.lookup import Lookup

MAX_MINIONS = 20
MAX_RESULTS = 50
MAX_NEAR_MISSES = 10
_SILENT_NOTE = "It sent no return. Only a budget allows for that, or in a step a policy with restarted_within."


def explain(config: MasterConfig, jid: object, minion: object = None) -> Explanation:
    """It exits 0 whatever the job's status is."""
    with Lookup(config) as lookup:
        recorded = lookup.require(read_jid(jid))
        job = lookup.build_job(recorded)
        wanted, notes = read_minion(minion, job), list(job.notes)
        minions, budgets = {}, []
        if not job.steps:
            groups = _alike(job.minions, wanted, notes)
            minions = _minions(config, job.minions, groups, job_cases(lookup, recorded, job, groups))
            budgets = _budgets(config, recorded, job_result(recorded.fun, job.args), job.minions, recorded.started)
        steps = _steps(lookup, recorded, job, wanted)
        return Explanation(*job.verdict[:3], minions, steps, budgets, notes, job.jid, recorded.fun, retcode=0)


def _alike(
    entries: Mapping[str, MinionResult], wanted: Collection[str] | None, notes: list[str]
) -> dict[str, list[str]]:
    """Pick one minion for each distinct verdict, the worst first, and list the others that share it."""
    groups: dict[tuple[object, ...], list[str]] = {}
    for minion, entry in entries.items():
        if wanted is None or minion in wanted:
            key = (entry.verdict[:3], entry.revision, repr(entry.results), entry.audit is None)
            groups.setdefault(key, []).append(minion)
    ordered = sorted(groups.values(), key=lambda group: -RANK[entries[group[0]].status])
    if left := sum(map(len, ordered[MAX_MINIONS:])):
        notes.append(f"{left} more minions have other verdicts. Name one after the jid to have it explained.")
    return {group[0]: group[1:] for group in ordered[:MAX_MINIONS]}


def _minions(
    config: MasterConfig, entries: Mapping[str, MinionResult], groups: dict[str, list[str]], cases: Iterable[Case]
) -> dict[str, ExplainedMinion]:
    by_minion = {case.minion: case for case in cases}
    explained = {}
    for minion, alike in groups.items():
        entry, case = entries[minion], by_minion.get(minion)
        if entry.not_reached:
            results, notes = list[ExplainedResult](), ["It was not reached, so there is nothing to judge."]
        elif entry.restarted_after is not None and entry.passed:
            results, notes = [], ["It sent no return, and the step waited until it had started again."]
        elif entry.status in SILENT:
            results, notes = [], [_SILENT_NOTE]
        elif case is None or case.arrived is None:
            results = [
                ExplainedResult(each.status, each.policy, each.reason, each.id, None, None, [], [])
                for each in entry.results or ()
            ]
            notes = ["Its return is no longer kept, so the policies that nearly matched cannot be shown."]
        else:
            book, notes = _book(config, case)
            reevaluation = reevaluate(case.arrived, book, case.run_context, case.step)
            results = _results(reevaluation, book, case.run_context.today, notes)
            notes += [*_differences(case, reevaluation.verdict), *_overruled(config, book)]
        revision = case.row.revision if case else None
        explained[minion] = ExplainedMinion(*entry.verdict[:3], alike, revision, results, notes)
    return explained


def _book(config: MasterConfig, case: Case) -> tuple[Rulebook, list[str]]:
    now = policy_store(config).book(case.owner).on(case.occasion)
    if case.book is None:
        then = f" (revision {case.row.revision})" if case.row.revision else ""
        return now, [f"This master does not have the policies that it was judged by{then}. Today's are used below."]
    if case.book.revision != now.revision:
        return case.book, [f"The policies have changed since. Those of {case.run_context.today} are used below."]
    return case.book, []


def _differences(case: Case, again: Verdict) -> Iterator[str]:
    """Explain any difference between the recorded verdict and the one that its rules give now."""
    if case.audit:
        yield f"With audited rules in force it would have been {_by(case.audit)}."
    if again[:2] == case.verdict[:2] or case.book is None or case.raw is None:
        return
    if case.verdict.policy == CHECK:
        yield "The job itself passed, as shown below. The rollout's check is a job of its own, under check_jid."
    elif case.verdict.policy == PRETENDED:
        yield "The job was a dry run on this minion, as shown below, which no rollout takes for the real one."
    elif (case.audit or case.audited) and reevaluate(case.raw, NO_RULES, case.run_context, case.step).verdict[
        :2
    ] == case.verdict[:2]:
        yield "The engine was in audit mode, so Salt's result stood. Below is what the rules would have said."
    else:
        why = "Some of the job's arguments are not kept." if case.job.info.redacted else _ELSEWHERE
        yield f"Judged again it is {_by(again)}. {why} The recorded verdict stands."


_ELSEWHERE = "The first verdict depended on what the ledger lacks, such as an SLS or a grain that has changed since."


def _by(verdict: Verdict) -> str:
    return f"{verdict.status} by {verdict.policy}" if verdict.policy else verdict.status


def _overruled(config: MasterConfig, book: Rulebook) -> Iterator[str]:
    """Name the minion's own policies that were ignored."""
    master, _, own = book.revision.partition("+")
    with contextlib.suppress(OSError):
        taken = {rule.name for rule in policies_of(book) if rule.origin == "minion"}
        theirs = policy_store(config).policy_set(master)["policies"] if own else {}
        for name, policy in (policy_store(config).policy_set(own)["policies"] if own else {}).items():
            if name not in taken and policy != theirs.get(name):
                yield f"Its own policy {name} is ignored: it cannot replace a failing policy of the master's."


def _results(reevaluation: Reevaluation, book: Rulebook, today: str, notes: list[str]) -> list[ExplainedResult]:
    """Explain the results that were rewritten or did not pass, and any other that a rule nearly matched."""
    results: list[ExplainedResult] = []
    findings = sorted(
        reevaluation.findings, key=lambda f: (f.verdict.passed, f.result.skipped, f.verdict.policy is None)
    )
    for position, finding in enumerate(findings):
        notable = finding.verdict.policy or not finding.verdict.passed
        if len(results) == MAX_RESULTS:
            notes.append(f"{len(findings) - position} more results are not shown.")
            break
        near = near_misses(finding, book, today)
        if near or (notable and not finding.whole_run) or len(findings) == 1 or _decided_for_the_step(finding):
            closest = [
                NearMiss(rule.name, rule.origin, rule.outcome, misses) for rule, misses in near[:MAX_NEAR_MISSES]
            ]
            salt_said, code = finding.result.salt_verdict.status, finding.result.retcode
            remarks = list(_remarks(finding, book, len(near)))
            results.append(ExplainedResult(*finding.verdict[:3], finding.label, salt_said, code, remarks, closest))
    return results


def _decided_for_the_step(finding: Finding) -> bool:
    return finding.whole_run and finding.decision.rule is not None


def _remarks(finding: Finding, book: Rulebook, near: int) -> Iterator[str]:
    result, rule = finding.result, finding.decision.rule
    if rule and rule.origin == "minion":
        yield f"{rule.name} is from the minion's own pillar."
    if finding.earlier:
        yield "It was judged as it ran, before the master saw it."
    if result.command and result.retcode is None and not finding.verdict.passed:
        yield f"It has no exit code: {why_no_exit_code(result)}."
    # A state has no contract, and that of a command only names the rules that judge it.
    contract = None if result.id or result.command else book.contracts.get(result.fun) or contract_for(result.fun)
    if contract:
        yield f"Contract: {contract.describe()}"
    if near > MAX_NEAR_MISSES:
        yield f"{near - MAX_NEAR_MISSES} more rules came close, and are not shown."


def _steps(lookup: Lookup, recorded: RecordedJob, job: Job, wanted: Collection[str] | None) -> list[ExplainedStep]:
    whole = next(job_cases(lookup, recorded, job), None) if job.steps else None
    return [_step(lookup, recorded, step, whole, wanted) for step in job.steps]


def _step(
    lookup: Lookup, recorded: RecordedJob, step: Step, whole: Case | None, wanted: Collection[str] | None
) -> ExplainedStep:
    """`whole` is the case of the orchestration's own return."""
    notes = [f"With audited rules in force it would have been {_by(step.audit.verdict)}."] if step.audit else []
    minions, steps, budgets, results = {}, [], [], []
    if step.steps and (inner := lookup.job(step.jids[-1])):
        steps = _steps(lookup, inner, lookup.build_job(inner), wanted)
    elif step.minions or step.jids:
        entries = step_minions(step, lookup.config.id)
        groups = _alike(entries, wanted, notes)
        minions = _minions(lookup.config, entries, groups, step_cases(lookup, step, groups))
        if step.passed and step.policy and (rescued := _without_rescuer(minions, step.policy)) != minions:
            minions = rescued
            notes.append(f"The step that {step.policy} names ran and passed later, which rescued this one.")
        if step.minions and (sent := lookup.job(step.jids[-1]) if step.jids else recorded):
            subject = as_declared(step).around(job_result(sent.fun, sent.info.args))
            budgets = _budgets(lookup.config, recorded, subject, entries, sent.started)
    elif whole and whole.arrived:
        book, book_notes = _book(lookup.config, whole)
        notes += book_notes
        if reevaluation := reevaluate_own_state(whole.arrived, step, book, whole.run_context):
            results = _results(reevaluation, book, whole.run_context.today, notes)
    return ExplainedStep(*step.verdict[:3], minions, steps, budgets, notes, step.id, step.state, step.jids, results)


def _without_rescuer(minions: dict[str, ExplainedMinion], policy: str) -> dict[str, ExplainedMinion]:
    """A step is evaluated again on its own, so the policy that rescued it would wrongly show as a near miss."""

    def corrected(result: ExplainedResult) -> ExplainedResult:
        if not any(miss.key == "when.rescued_by" for near in result.near_misses for miss in near.misses):
            return result
        return replace(result, near_misses=[near for near in result.near_misses if near.rule != policy])

    return {name: replace(minion, results=list(map(corrected, minion.results))) for name, minion in minions.items()}


def _budgets(
    config: MasterConfig, job: RecordedJob, subject: Result, minions: Mapping[str, MinionResult], started: float
) -> list[ExplainedBudget]:
    """Say what each budget made of a job or step in which some minion did not pass."""
    statuses = {minion: result.status for minion, result in minions.items()}
    if PASSING.issuperset(statuses.values()):
        return []
    revisions = (row.revision.partition("+")[0] for row in job.current().values() if row.revision)
    store = policy_store(config)
    book = store.book_at(next(revisions, store.revision(None))) or store.book(None)
    # A job keeps the budgets that it started with.
    kept = {**job.info.audit_budgets, **job.info.budgets}
    today, occasion = utc_date(job.started), MasterJudge.of(config).occasion(started, may_wait=True)
    # The others did not apply when it started, or its steps chose theirs as they ran.
    others = {name: with_members(each, occasion, statuses) for name, each in (book.trial or book).budgets.items()}
    explained = []
    for name, budget in sorted({**others, **kept}.items()):
        missed = [key for key in match_misses(budget["match"], subject, True) if key != "minion"]
        if len(missed) > 1:
            continue
        if why := _not_for_the_job(budget, missed, subject, today, None if name in kept else occasion):
            explained.append(ExplainedBudget(name, False, why))
        else:
            explained.append(_drawn_on(name, budget, statuses))
    return explained


def _not_for_the_job(
    budget: Budget, missed: list[str], subject: Result, today: str, occasion: Occasion | None
) -> str | None:
    """`occasion` is None for a budget that was in its window when the job started."""
    if missed:
        actual = getattr(subject, missed[0])
        wanted = " or ".join(map(repr, budget["match"][missed[0]]))
        return f"match.{missed[0]}: Wanted {wanted}, got {getattr(actual, 'text', actual)!r}."
    if occasion and "during" in budget and not occasion.in_window(budget["during"]).seen:
        return window_miss(budget["during"], occasion).text
    if budget.get("expires", today) < today:
        return f"Its last day was {budget['expires']}, and the job is from {today}."
    return None


def _drawn_on(name: str, budget: Budget, statuses: Mapping[str, str]) -> ExplainedBudget:
    allowance = allow({name: budget}, statuses, True)
    if allowance.reason is None:
        counts = " and ".join(kind for kind in ("failed", "missing") if kind in budget)
        why = f"It allows for {counts} minions, and there are none among those that it matches."
        return ExplainedBudget(name, False, why)
    if budget.get("mode") == "audit":
        return ExplainedBudget(name, False, f"It is in audit mode. {allowance.reason}")
    return ExplainedBudget(name, allowance.policy is not None, allowance.reason)
