"""Builds a `Job` from the ledger's records."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from saltext.reconcile.judge.budgets import Budgets
from saltext.reconcile.judge.rollup import Rollup, roll_up
from saltext.reconcile.ledger import rollouts
from saltext.reconcile.ledger.records import CHANGED, MINION_SIDE, REBOOT, RETURNED, RecordedJob, Row, statuses_under
from saltext.reconcile.ledger.step_notes import LoadJob, audited_steps, build_steps, noted_jid, root_causes
from saltext.reconcile.model.job import (
    Job,
    Judged,
    JudgedWithFlags,
    MinionResult,
    PastVerdict,
    StateResult,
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
    complete = bool(info) and now >= info.open_until
    # No budget excuses the minions that a cancelled batch run never reached.
    cut_short = recorded.noted(rollouts.CANCEL) and not recorded.rollout and None in recorded.targets().values()
    rollup = _roll_up(minions, {} if cut_short else info.budgets, complete)
    if recorded.rollout:
        rollup = rollouts.overrule(rollup, minions, recorded.rollout)
    verdict = rollup.verdict
    minions |= {minion: replace(minions[minion], within_budget=True) for minion in rollup.within_budget}
    steps = build_steps(recorded, load)

    retcode, notes = EXIT_CODES[verdict.status] if minions or not complete else EXIT_NOT_FOUND, []
    if fail_on or verdict.status == "busy":
        seen = {verdict.status, *counts, *(status for row in rows.values() for status in statuses_under(row))}
        seen.update(status for step in all_steps(steps) for status in (step.status, *(step.statuses or ())))
        if verdict.status == "busy" and len(seen) > 1:
            retcode = EXIT_CODES["offline"]  # Work was done somewhere, so a blind retry is not safe.
        if found := sorted(seen & set(fail_on), key=RANK.__getitem__):
            retcode, notes = 1, [f"fail_on: at least one result is {' or '.join(found)}."]
    audit = None
    if info.audit_budgets or any(result.audit for result in minions.values()):
        audited = {minion: result.audit or result for minion, result in minions.items()}
        audit = Judged(*_roll_up(audited, info.audit_budgets or info.budgets, complete).verdict[:3])
    uncounted = [Uncounted(minion, row.status, None) for minion, row in sorted(recorded.strays().items())]
    uncounted += [Uncounted(minion, status, sender) for minion, sender, status in recorded.unbelieved()]
    flags = {row.flags for row in rows.values()}
    job = Job(
        *verdict[:3],
        changed=any(each & CHANGED for each in flags),
        reboot=any(each & REBOOT for each in flags),
        jid=recorded.jid,
        fun=info.functions or recorded.fun,
        retcode=retcode,
        root_cause=root_causes(steps),
        settled=complete and "running" not in counts,
        summary={status: counts[status] for status in STATUSES if status in counts},
        outstanding=[minion for minion, result in minions.items() if result.status == "running"],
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
        resumed_from=noted_jid(recorded, RESUMES),
        resumed_as=noted_jid(recorded, CLAIM),
        audit=audit,
        audit_steps=audited_steps(recorded) or None,
        overspent=list(rollup.allowance.overspent) or None,
        part_of=rollouts.part_of(recorded),
    )
    return rollouts.describe(job, recorded, recorded.rollout, now) if recorded.rollout else job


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
        return result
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
    if running := [minion for minion, each in minions.items() if each.status == "running"]:
        return rollup._replace(verdict=Verdict("running", reason=f"Waiting for {listing(running)}."))
    if not complete:
        return rollup._replace(verdict=Verdict("running", reason="Not every targeted minion is known yet."))
    return rollup if minions else Rollup(Verdict("failed", reason="No minion matched the target."))
