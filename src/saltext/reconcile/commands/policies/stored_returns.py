"""Loads a recorded job's returns, with the rules and the date that they were judged by."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from saltext.reconcile.commands.policies.reevaluate import Reevaluation, reevaluate
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.judge.marks import MARK, read_mark, unmarked
from saltext.reconcile.judge.state_runs.states import find_states, identify, with_states
from saltext.reconcile.judge.step_returns import DeclaredStep
from saltext.reconcile.ledger.entries import kept_id
from saltext.reconcile.ledger.records import RETURNED, RecordedJob, Row
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, MinionResult, Step, all_steps
from saltext.reconcile.model.returns import STATE_FAILURE, Observed, Return
from saltext.reconcile.model.status import EXIT_NOT_FOUND, Verdict
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.occasion import Occasion
from saltext.reconcile.policy.rulebook import Policies, Rulebook
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.storage.recovery import start_of
from saltext.reconcile.text import brief, listing


@dataclass(slots=True)
class Case:
    """One minion's part in a job or a step."""

    job: RecordedJob
    row: Row
    # This is the verdict in the ledger.
    verdict: Verdict
    # Audited rules would have given this verdict. It is None if they would have changed nothing.
    audit: Verdict | None
    # This is the return as Salt first gave it. It is None for a silent minion, or if it is no longer kept.
    raw: Return | None
    # This is the same return, with the verdicts that its states were given as they ran.
    arrived: Return | None
    # It was judged by these rules. They are None if this master no longer has them.
    book: Rulebook | None
    run_context: RunContext
    occasion: Occasion
    step: DeclaredStep | None = None
    # Audited rules would have changed the step, or the job that the step started.
    audited: bool = False

    @property
    def minion(self) -> str:
        return self.row.minion

    @property
    def silent(self) -> bool:
        return self.row.phase < RETURNED

    @property
    def owner(self) -> str | None:
        """Name the minion whose pillar adds to the master's policies for this return."""
        return MASTER if self.job.ran_on_master else self.minion


class Proposal:
    """A set of policies in place of the master's, beside the policies that minions have of their own today."""

    def __init__(self, config: MasterConfig, policies: PolicySet, *, with_audit: bool = False) -> None:
        self._store, self._compiled, self._with_audit = policy_store(config), Policies(policies), with_audit
        self._books: dict[str | None, Rulebook] = {}

    def book(self, owner: str | None, occasion: Occasion) -> Rulebook:
        revision = self._store.revision(owner)
        # A minion whose policies are the master's has them from the same files, and they would change with it.
        own = None if revision == self._store.revision(MASTER) else revision
        if own not in self._books:
            policies = self._store.policy_set(own) if own else None
            self._books[own] = Rulebook(self._compiled, policies, with_audit=self._with_audit)
        return self._books[own].on(occasion)


def job_cases(
    lookup: Lookup, recorded: RecordedJob, job: Job, minions: Collection[str] | None = None
) -> Iterator[Case]:
    """Yield a case for each minion of the job that has a verdict, or for those among `minions`."""
    rows = {minion: row for minion, row in recorded.verdicts().items() if minions is None or minion in minions}
    master = MasterJudge.of(lookup.config)
    raws = lookup.returns(recorded, rows, raw=True)
    early = {minion: {each.id for each in job.minions[minion].results or () if each.judged_earlier} for minion in raws}
    final = lookup.returns(recorded, [minion for minion, ids in early.items() if ids])
    for minion, row in rows.items():
        raw, audited = raws.get(minion), job.minions[minion].audit
        if raw and (seen := row.details().observed):
            raw = replace(raw, observed=Observed.from_report(seen))
        arrived = _as_it_arrived(raw, final[minion], early[minion]) if raw and minion in final else raw
        book = policy_store(lookup.config).book_at(row.revision) if row.revision else None
        run_context = master.run_context(row.at, row.jid)
        occasion = master.occasion(start_of(recorded, raw), may_wait=True)
        book = book and book.on(occasion)
        audit = audited.verdict if audited else None
        yield Case(recorded, row, row.verdict, audit, raw, arrived, book, run_context, occasion)


def with_what_the_minion_saw(raw: Return, arrived: Return) -> Return:
    """Add the minion side's built-in verdicts to `raw`, since they drew on exit codes that no return holds."""
    states = find_states(arrived.value) or {}
    verdicts = {kept_id(identify(tag, state)["id"]): read_mark(state) for tag, state in states.items()}
    seen = {name for name, verdict in verdicts.items() if verdict and (verdict.policy or "").startswith("builtin:")}
    return _as_it_arrived(raw, arrived, seen) if seen else raw


def _as_it_arrived(raw: Return, final: Return, early: set[str]) -> Return:
    states = {
        tag: state if MARK in state and kept_id(identify(tag, state)["id"]) in early else unmarked(state)
        for tag, state in (find_states(final.value) or {}).items()
    }
    if not states:
        return raw
    passed = all(state["result"] is not False for state in states.values())
    code = 0 if passed else raw.code or STATE_FAILURE
    return replace(raw, value=with_states(final.value, states, passed), retcode=code, success=None)


def step_cases(lookup: Lookup, step: Step, minions: Collection[str] | None = None) -> list[Case]:
    """List a case for each minion that the step's jobs reached. Of several tries, the last counts."""
    cases = {}
    for recorded in filter(None, map(lookup.job, step.jids)):
        for case in job_cases(lookup, recorded, lookup.build_job(recorded), minions):
            if judged := step.minions.get(case.minion) if step.minions else step:
                case.audited = bool(case.audit or step.audit)
                case.verdict, case.audit, case.step = judged.verdict, None, as_declared(step)
                cases[case.minion] = case
    return list(cases.values())


def step_minions(step: Step, master: str) -> dict[str, MinionResult]:
    """Give the step's minions. A step that has none ran on the master, which then has the step's verdict."""
    return step.minions or {master: MinionResult(*step.verdict, raw_retcode=None)}


def as_declared(step: Step) -> DeclaredStep:
    allowed = frozenset(step.fail_minions or ()), step.allow_fail or 0, step.expect_minions is not False
    return DeclaredStep(step.state, step.id, step.name, step.sls, *allowed)


def reevaluate_own_state(ret: Return, step: Step, book: Rulebook, run_context: RunContext) -> Reevaluation | None:
    """Judge a step that started no job, such as `cmd.run` on the master, as one state of the orchestration `ret`."""
    wanted = step.state, step.id, step.name
    for finding in reevaluate(ret, book, run_context).findings:
        if (finding.result.state, finding.result.id, finding.result.name) == wanted:
            return Reevaluation(finding.verdict, [finding])
    return None


def read_minion(minion: object, job: Job) -> set[str] | None:
    """Read the argument `minion`, which must name a minion of the job if it is given."""
    if minion is None:
        return None
    known = {*job.minions, *(name for step in all_steps(job.steps) for name in step.minions)}
    if str(minion) not in known:
        has = f"It has {listing(known)}." if known else "It matched none."
        raise CommandError(f"minion: {brief(minion, 100)!r} has no part in job {job.jid}. {has}", EXIT_NOT_FOUND)
    return {str(minion)}
