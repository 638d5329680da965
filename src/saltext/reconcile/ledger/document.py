"""A job's document: what `lookup_jid` returns, made from the ledger's records. docs/runners.md lists its fields."""

import datetime
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

from saltext.reconcile.judge.budgets import Allowance, allow
from saltext.reconcile.judge.steps import name_causes
from saltext.reconcile.ledger.records import (
    CHANGED,
    PHASES,
    REBOOT,
    RETURNED,
    STAND_IN,
    RecordedJob,
    Row,
    statuses_under,
)
from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_FOUND, PASSING, RANK, STATUSES, Verdict, together, worst
from saltext.reconcile.packing import unpack
from saltext.reconcile.text import listing

Document = dict[str, Any]
_MAX_NESTING = 8
# Where no return says which states ran.
_CUT_OFF = ("crashed", "lost", "offline")
_RESULT_FIELDS = ("id", "status", "policy", "reason", "skipped", "judged_earlier")


def timestamp(at: float) -> str:
    return datetime.datetime.fromtimestamp(at, datetime.timezone.utc).isoformat(timespec="milliseconds")


def targets(job: RecordedJob) -> dict[str, float | None]:
    """Each minion that is expected to return, and when the job was sent to it. None if it awaits its batch."""
    sent: dict[str, float | None] = {}
    syndics = set()
    for note, body in job.noted("targets"):
        sent.update((minion, None) for minion in body.get("planned", ()) if minion not in sent)
        sent.update((minion, note.at) for minion in body["minions"] if sent.get(minion) is None)
        syndics.add(body.get("passed_on"))
    # A syndic that has passed the job on owes no return of its own.
    return {minion: at for minion, at in sent.items() if minion not in syndics}


def current_rows(job: RecordedJob) -> dict[str, Row]:
    """Each minion's verdict, without those on the silence of a syndic that has passed the job on."""
    rows = job.current()
    for _, body in job.noted("targets"):
        if (syndic := body.get("passed_on")) in rows and rows[syndic].phase < RETURNED:
            del rows[syndic]
    return rows


def seen_working(job: RecordedJob, minion: str) -> bool:
    """Whether the minion has ever answered a probe with this job among its own."""
    return (minion, PHASES["running"]) in job.rows


def document(
    job: RecordedJob, now: float, load: Callable[[str], RecordedJob | None], fail_on: Collection[str] = ()
) -> Document:
    """The document, without returns. `load` finds the jobs of nested orchestrations."""
    rows = current_rows(job)
    minions = {minion: _entry(row) for minion, row in rows.items()}
    waiting = {
        minion: _entry(Row(job.jid, minion, 0, 0, "running", reason="No return yet." if sent else "Awaits its batch."))
        for minion, sent in targets(job).items()
        if minion not in rows
    }
    if waiting:
        minions = dict(sorted({**minions, **waiting}.items()))
    if len(job.rows) > len(rows):
        _add_history(job, minions)

    statuses = {minion: entry["status"] for minion, entry in minions.items()}
    counts = Counter(statuses.values())
    if counts.keys() & _CUT_OFF:
        _add_applied(job, minions)
    # Until its publication is known, and syndics have named their minions, a job may have more to hear from.
    complete = bool(job.info) and now >= job.info.get("open_until", 0)
    allowance = _allowance(job.info.get("budgets"), statuses)
    verdict = _job_verdict(allowance, minions, complete)
    for minion in allowance.excused:
        minions[minion]["within_budget"] = True
    steps = _steps(job, load, 0)
    doc: Document = {
        "jid": job.jid,
        "fun": job.info.get("functions", job.fun),
        "status": verdict.status,
        "retcode": EXIT_CODES[verdict.status] if minions or not complete else EXIT_NOT_FOUND,
        "root_cause": _root_causes(steps, []),
        "policy": verdict.policy,
        "reason": verdict.reason,
        "changed": any(row.flags & CHANGED for row in rows.values()),
        "reboot": any(row.flags & REBOOT for row in rows.values()),
        "settled": complete and "running" not in counts,
        "summary": {status: counts[status] for status in STATUSES if status in counts},
        "outstanding": [minion for minion, status in statuses.items() if status == "running"],
        "args": job.info.get("args", []),
        **{key: job.info.get(key) for key in ("tgt", "tgt_type", "user", "schedule")},
        "ssh": "ssh" in job.info,
        "started": timestamp(job.started),
        "notes": [],
        "minions": minions,
        "steps": steps,
    }
    if fail_on or verdict.status == "busy":
        seen = {verdict.status, *counts, *(status for row in rows.values() for status in statuses_under(row))}
        seen |= _step_statuses(steps)
        if verdict.status == "busy" and len(seen) > 1:
            doc["retcode"] = EXIT_CODES["offline"]  # Work was done somewhere, so a blind retry is not safe.
        if found := seen & set(fail_on):
            doc["retcode"] = 1
            doc["notes"].append(f"fail_on: at least one result is {' or '.join(sorted(found, key=RANK.__getitem__))}.")
    if job.info.get("audit_budgets") or any("audit" in entry for entry in minions.values()):
        would = {minion: {**entry, **entry.get("audit", {})} for minion, entry in minions.items()}
        budgets = job.info.get("audit_budgets") or job.info.get("budgets")
        audit = _job_verdict(_allowance(budgets, {m: entry["status"] for m, entry in would.items()}), would, complete)
        doc["audit"] = dict(zip(("status", "policy", "reason"), audit, strict=False))
    return doc


def version(job: RecordedJob) -> int:
    """A number that grows whenever a settled job learns something new."""
    return 1 + sum(1 if row.phase < RETURNED else 2 if row.flags & STAND_IN else 3 for row in job.current().values())


def excused(entry: dict[str, Any]) -> bool:
    """Whether a minion's entry says that its failure does not count against its job or step."""
    return "within_budget" in entry or "allowed" in entry


def _entry(row: Row) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "status": row.status,
        "retcode": row.retcode,
        "raw_retcode": row.raw_retcode,
        "policy": row.policy,
        "reason": row.reason,
        "changed": bool(row.flags & CHANGED),
        "reboot": bool(row.flags & REBOOT),
        "revision": row.revision,
        "returned": round(row.at, 3) if row.phase >= RETURNED else None,
    }
    if row.extra:
        extra = unpack(row.extra)
        entry.update((key, extra[key]) for key in ("retcode", "raw_retcode") if key in extra)
        if "results" in extra:
            entry["results"] = [dict(zip(_RESULT_FIELDS, result, strict=False)) for result in extra["results"]]
        if "audit" in extra:
            entry["audit"] = Verdict(*extra["audit"])._asdict()
    return entry


def _add_history(job: RecordedJob, minions: dict[str, dict[str, Any]]) -> None:
    """List every verdict of each minion that was given up on and then returned."""
    histories: dict[str, list[Row]] = {}
    for (minion, _), row in sorted(job.rows.items()):
        if row.status != "running":
            histories.setdefault(minion, []).append(row)
    for minion, rows in histories.items():
        if minion in minions and len({row.status for row in rows}) > 1:
            minions[minion]["history"] = [
                {"status": row.status, "reason": row.reason, "at": timestamp(row.at)} for row in rows
            ]


def _add_applied(job: RecordedJob, minions: dict[str, dict[str, Any]]) -> None:
    """With `state_events` on, the master has heard of each state that ran."""
    applied: dict[str, list[str]] = {}
    for _, (minion, state) in job.noted("progress"):
        if minion in minions and minions[minion]["status"] in _CUT_OFF:
            applied.setdefault(minion, []).append(state)
    for minion, states in applied.items():
        entry = minions[minion]
        entry["applied"] = states
        entry["reason"] = f"{entry['reason'] or ''} These states are known to have run: {listing(states, 10)}.".strip()


def _allowance(budgets: dict[str, Any] | None, statuses: dict[str, str]) -> Allowance:
    needed = not PASSING.issuperset(statuses.values())
    return allow(budgets, statuses, hopeful=True) if budgets and needed else Allowance()


def _job_verdict(allowance: Allowance, minions: dict[str, dict[str, Any]], complete: bool) -> Verdict:
    def verdict_of(minion: str) -> Verdict:
        return Verdict(minions[minion]["status"], minions[minion]["policy"], minions[minion]["reason"])

    red = {
        minion: verdict_of(minion)
        for minion, entry in minions.items()
        if entry["status"] not in PASSING and minion not in allowance.excused
    }
    status = worst(verdict.status for verdict in red.values())
    if status == "running":
        return Verdict(status, reason=f"Waiting for {listing(red)}.")
    if red:
        settled = {minion: verdict for minion, verdict in red.items() if verdict.status != "running"}
        reason = name_causes(settled) + (f" {allowance.reason}" if allowance.reason else "")
        return Verdict(status, together(settled.values()).policy, reason)
    if not complete:
        return Verdict("running", reason="Not every targeted minion is known yet.")
    if not minions:
        return Verdict("failed", reason="No minion matched the target.")
    if allowance.excused:
        return Verdict("warning", allowance.policy, allowance.reason)
    return together(
        verdict_of(minion) for minion, entry in minions.items() if entry["status"] != "ok" or entry["policy"]
    )


def _steps(job: RecordedJob, load: Callable[[str], RecordedJob | None], depth: int) -> list[dict[str, Any]]:
    """A step is noted each time it is tried, and the whole list once more when the run has ended."""
    tried: dict[str, dict[str, Any]] = {}
    for _, step in job.noted("step"):
        earlier = tried.get(step["tag"], {})
        attempts = earlier.get("attempts", 0) + 1
        tried[step["tag"]] = {**earlier, **step, "jids": earlier.get("jids", []) + step["jids"], "attempts": attempts}
    final = next((body for _, body in job.noted("steps")), None)
    steps = []
    for known in tried.values() if final is None else final:
        step = {"jids": [], "minions": {}, "skipped": False, **tried.get(known["tag"], {}), **known}
        if step.pop("unawaited", False):
            step |= tried.get(known["tag"], {})
        del step["tag"]
        nested = (
            load(step["jids"][-1]) if step["state"] == "salt.runner" and step["jids"] and depth < _MAX_NESTING else None
        )
        step["steps"] = _steps(nested, load, depth + 1) if nested else []
        steps.append(step)
    return steps


def _root_causes(steps: list[dict[str, Any]], path: list[str]) -> list[dict[str, Any]]:
    """The steps that failed by themselves, innermost for nested ones, with the minions at fault."""
    causes = []
    for step in steps:
        if step["status"] in PASSING or step["skipped"]:
            continue
        cause = {
            "step": step["id"],
            "path": [*path, step["id"]],
            "status": step["status"],
            "minions": sorted(
                m for m, entry in step["minions"].items() if not (entry["status"] in PASSING or excused(entry))
            ),
            "reason": step["reason"],
        }
        causes += _root_causes(step["steps"], [*path, step["id"]]) or [cause]
    return causes


def _step_statuses(steps: list[dict[str, Any]]) -> set[str]:
    found: set[str] = set()
    for step in steps:
        found |= {step["status"], *step.get("statuses", ()), *_step_statuses(step["steps"])}
    return found
