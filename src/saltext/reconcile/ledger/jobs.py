"""Builds a `Job` from the ledger's records."""

import functools
import operator
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from saltext.reconcile.judge.budgets import Budgets
from saltext.reconcile.judge.rollup import Rollup, roll_up
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import (
    CHANGED,
    MINION_SIDE,
    REBOOT,
    RETURNED,
    JobInfo,
    RecordedJob,
    Row,
    statuses_under,
)
from saltext.reconcile.ledger.step_notes import LoadJob, audited_steps, build_steps, noted_jid, root_causes
from saltext.reconcile.model.job import (
    Job,
    Judged,
    JudgedWithFlags,
    MinionResult,
    PastVerdict,
    StateResult,
    Step,
    Uncounted,
    all_steps,
    timestamp,
)
from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_FOUND, RANK, STATUSES, Verdict
from saltext.reconcile.model.step_records import CLAIM, RESUMES
from saltext.reconcile.text import listing

# A minion with one of these statuses sent no return that says which states ran.
_CUT_OFF = ("crashed", "lost", "offline")
_OK = Verdict("ok")


def build_job(recorded: RecordedJob, now: float, load: LoadJob | None = None, fail_on: Collection[str] = ()) -> Job:
    """Build the job without its returns. `load` finds the jobs of nested orchestrations."""
    info, rows = recorded.info, recorded.verdicts()
    minions = _minions(recorded, rows)
    counts = Counter([result.status for result in minions.values()])
    if counts.keys() & _CUT_OFF:
        minions |= _with_applied_states(recorded, minions)
    # More minions may turn up until the job's publication is recorded and syndics have named theirs.
    complete = bool(info) and now >= info.open_until and not recorded.awaits_targets
    rollup = _judge_whole(recorded, minions, complete)
    verdict = rollup.verdict
    minions |= {minion: replace(minions[minion], within_budget=True) for minion in rollup.within_budget}
    steps = build_steps(recorded, load)
    seen = _all_statuses(counts, rows, steps) if fail_on or verdict.status == "busy" else set()
    retcode, notes = _exit_code(verdict.status, seen, fail_on, matched=bool(minions) or not complete)
    uncounted = _uncounted(recorded)
    flags = functools.reduce(operator.or_, {row.flags for row in rows.values()}, 0)
    job = Job(
        *verdict[:3],
        changed=bool(flags & CHANGED),
        reboot=bool(flags & REBOOT),
        jid=recorded.jid,
        fun=info.functions or recorded.fun,
        retcode=retcode,
        root_cause=root_causes(steps),
        settled=complete and "running" not in counts,
        summary={status: counts[status] for status in STATUSES if status in counts},
        outstanding=_running(minions),
        args=info.args,
        tgt=info.tgt,
        tgt_type=info.tgt_type,
        user=info.user,
        schedule=info.schedule,
        ssh=info.ssh,
        started=timestamp(recorded.started),
        notes=[*notes, *_uncounted_notes(uncounted)],
        uncounted=uncounted or None,
        minions=minions,
        steps=steps,
        not_reached=sum(result.not_reached for result in minions.values()) if "busy" in counts else 0,
        resumed_from=noted_jid(recorded, RESUMES),
        resumed_as=noted_jid(recorded, CLAIM),
        audit=_audit(info, minions, complete),
        audit_steps=audited_steps(recorded) or None,
        overspent=list(rollup.allowance.overspent) or None,
        part_of=rollouts.part_of(recorded),
    )
    return rollouts.describe(job, recorded, recorded.rollout, now) if recorded.rollout else job


def _judge_whole(recorded: RecordedJob, minions: dict[str, MinionResult], complete: bool) -> Rollup:
    if recorded.rollout:
        return rollouts.overrule(_roll_up(minions, recorded.info.budgets, complete), minions, recorded.rollout)
    # No budget excuses the minions that a cancelled batch run never reached.
    cut_short = recorded.noted(rollouts.CANCEL) and None in recorded.targets().values()
    return _roll_up(minions, {} if cut_short else recorded.info.budgets, complete)


def _audit(info: JobInfo, minions: dict[str, MinionResult], complete: bool) -> Judged | None:
    if not info.audit_budgets and not any(result.audit for result in minions.values()):
        return None
    audited = {minion: result.audit or result for minion, result in minions.items()}
    return Judged(*_roll_up(audited, info.audit_budgets or info.budgets, complete).verdict[:3])


def _all_statuses(of_minions: Collection[str], rows: dict[str, Row], steps: list[Step]) -> set[str]:
    """Give the status of every minion, state and step."""
    of_states = (status for row in rows.values() for status in statuses_under(row))
    of_steps = (status for step in all_steps(steps) for status in (step.status, *(step.statuses or ())))
    return {*of_minions, *of_states, *of_steps}


def _exit_code(status: str, seen: set[str], fail_on: Collection[str], *, matched: bool) -> tuple[int, list[str]]:
    """Give the code, and a note if `fail_on` decided it."""
    if found := sorted({status, *seen}.intersection(fail_on), key=RANK.__getitem__):
        return 1, [f"fail_on: at least one result is {' or '.join(found)}."]
    if status == "busy" and seen - {"busy"}:
        return EXIT_CODES["offline"], []  # Work was done somewhere, so a blind retry is not safe.
    return EXIT_CODES[status] if matched else EXIT_NOT_FOUND, []


def _running(minions: Mapping[str, Judged]) -> list[str]:
    return [minion for minion, each in minions.items() if each.status == "running"]


def _uncounted(recorded: RecordedJob) -> list[Uncounted]:
    strays = [Uncounted(minion, row.status, None) for minion, row in sorted(recorded.strays().items())]
    return strays + [Uncounted(minion, status, sender) for minion, sender, status in recorded.from_untrusted_syndics()]


def _uncounted_notes(uncounted: list[Uncounted]) -> Iterator[str]:
    for sender in dict.fromkeys(each.relayed_by for each in uncounted):
        returns = listing(f"{each.minion} ({each.status})" for each in uncounted if each.relayed_by == sender)
        if sender is None:
            yield f"These minions returned though the job did not target them, and are not counted: {returns}."
        else:
            yield (
                f"{sender} relayed returns for {returns}, which are not counted. "
                "If it is a syndic, set order_masters and add it to the engine option syndics."
            )


def _minions(recorded: RecordedJob, rows: dict[str, Row]) -> dict[str, MinionResult]:
    minions = {minion: _minion(row) for minion, row in rows.items()}
    unsent = "Awaits its turn." if recorded.rollout else "Awaits its batch."
    waiting = {
        minion: _minion(Row("", minion, 0, 0, "running", reason="No return yet." if sent else unsent))
        for minion, sent in recorded.targets().items()
        if minion not in rows
    }
    if waiting:
        minions = dict(sorted((minions | waiting).items()))
    if len(recorded.rows) > len(rows):
        minions |= _with_history(recorded, minions)
    return minions


def _minion(row: Row) -> MinionResult:
    _, _, phase, at, status, flags, retcode, raw_retcode, policy, reason, revision, extra = row
    changed, reboot, returned = bool(flags & CHANGED), bool(flags & REBOOT), round(at, 3) if phase >= RETURNED else None
    side = bool(flags & MINION_SIDE)
    result = MinionResult(
        status, policy, reason, changed, reboot, raw_retcode, retcode, revision, returned, minion_side=side
    )
    if not extra:
        return replace(result, not_reached=True) if status == "busy" and returned is None else result
    details = row.details()
    results = [
        StateResult(status, policy, reason, id, skipped, earlier)
        for id, status, policy, reason, skipped, earlier in details.results or ()
    ]
    audit = JudgedWithFlags(*details.audit) if details.audit else None
    return replace(
        result,
        retcode=details.retcode,
        raw_retcode=details.raw_retcode,
        results=results or None,
        audit=audit,
        retried=details.retried,
    )


def _with_history(recorded: RecordedJob, minions: dict[str, MinionResult]) -> dict[str, MinionResult]:
    """List every verdict of each minion that was given up on and then returned."""
    histories: dict[str, list[Row]] = {}
    for (minion, _), row in sorted(recorded.rows.items()):
        if row.status != "running":
            histories.setdefault(minion, []).append(row)
    return {
        minion: replace(
            minions[minion], history=[PastVerdict(row.status, row.reason, timestamp(row.at)) for row in rows]
        )
        for minion, rows in histories.items()
        if minion in minions and len({row.status for row in rows}) > 1
    }


def _with_applied_states(recorded: RecordedJob, minions: dict[str, MinionResult]) -> dict[str, MinionResult]:
    """With `state_events` on, the master has had an event for each state that ran."""
    found = {}
    for minion, states in recorded.applied_states().items():
        if (result := minions.get(minion)) and result.status in _CUT_OFF:
            reason = f"{result.reason or ''} These states are known to have run: {listing(states, 10)}.".strip()
            found[minion] = replace(result, applied=states, reason=reason)
    return found


def _roll_up(minions: Mapping[str, Judged], budgets: Budgets, complete: bool) -> Rollup:
    """A job fails as soon as a minion does. It passes only when no minion is left to wait for."""
    verdicts = {
        minion: Verdict(each.status, each.policy, each.reason) if each.status != "ok" or each.policy else _OK
        for minion, each in minions.items()
    }
    rollup = roll_up(verdicts, budgets, hopeful=True)
    if not rollup.verdict.passed:
        return rollup
    if running := _running(minions):
        return rollup._replace(verdict=Verdict("running", reason=f"Waiting for {listing(running)}."))
    if not complete:
        return rollup._replace(verdict=Verdict("running", reason="Not every targeted minion is known yet."))
    return rollup if minions else Rollup(Verdict("failed", reason="No minion matched the target."))
