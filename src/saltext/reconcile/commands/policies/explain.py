"""`explain`: which rule decided each result of a job, and why each near miss did not."""

import contextlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from saltext.reconcile.commands.arguments import read_jid
from saltext.reconcile.commands.policies.near_misses import near_misses, why_no_exit_code
from saltext.reconcile.commands.policies.reevaluate import Finding, Reevaluation, policies_of, reevaluate
from saltext.reconcile.commands.policies.stored_returns import (
    Case,
    job_cases,
    read_minion,
    reevaluate_own_state,
    step_cases,
)
from saltext.reconcile.judge.budgets import allow, relevant
from saltext.reconcile.judge.context import utc_date
from saltext.reconcile.judge.steps import DeclaredStep
from saltext.reconcile.ledger.document import Document
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import job_result, policy_store
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.status import PASSING, RANK, SILENT, Verdict
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import NO_RULES, Rulebook
from saltext.reconcile.policy.rules import match_misses

MAX_MINIONS = 20
MAX_RESULTS = 50
MAX_NEAR_MISSES = 10
_VERDICT = ("status", "policy", "reason")
_SILENT_NOTE = "It sent no return. No policy matches a silent minion: only a budget can allow for one."


def explain(config: MasterConfig, jid: Any, minion: Any = None) -> dict[str, Any]:
    """Exits 0 whatever the job's status is."""
    with Lookup(config) as lookup:
        job = lookup.require(read_jid(jid))
        doc = lookup.document(job)
        wanted = read_minion(minion, doc)
        notes = doc["notes"]
        minions: dict[str, Any] = {}
        if not doc["steps"]:
            groups = _alike(doc["minions"], wanted, notes)
            cases = {case.minion: case for case in job_cases(lookup, job, doc, groups)}
            minions = _minions(config, doc["minions"], groups, cases)
        statuses = {name: entry["status"] for name, entry in doc["minions"].items()}
        subject = job_result(job.fun, job.info.get("args", ()))
        return {
            "kind": "explain",
            "retcode": 0,
            "jid": job.jid,
            "fun": job.fun,
            **{key: doc[key] for key in _VERDICT},
            "minions": minions,
            "steps": _steps(lookup, job, doc, wanted),
            "budgets": [] if doc["steps"] else _budgets(config, job, subject, statuses),
            "notes": notes,
        }


def _alike(entries: Mapping[str, Any], wanted: Collection[str] | None, notes: list[str]) -> dict[str, list[str]]:
    """One minion for each distinct verdict, the worst first, with the others that share it."""
    groups: dict[tuple[Any, ...], list[str]] = {}
    for minion, entry in entries.items():
        if wanted is None or minion in wanted:
            key = (*(entry.get(key) for key in (*_VERDICT, "revision")), repr(entry.get("results")), "audit" in entry)
            groups.setdefault(key, []).append(minion)
    ordered = sorted(groups.values(), key=lambda group: -RANK[entries[group[0]]["status"]])
    if left := sum(map(len, ordered[MAX_MINIONS:])):
        notes.append(f"{left} more minions have other verdicts. Name one after the jid to have it explained.")
    return {group[0]: group[1:] for group in ordered[:MAX_MINIONS]}


def _minions(
    config: MasterConfig, entries: Mapping[str, Any], groups: dict[str, list[str]], cases: Mapping[str, Case]
) -> dict[str, Any]:
    explained = {}
    for minion, alike in groups.items():
        entry, case = entries[minion], cases.get(minion)
        about = {**{key: entry[key] for key in _VERDICT}, "alike": alike, "revision": case and case.row.revision}
        if entry["status"] in SILENT:
            about.update(results=[], notes=[_SILENT_NOTE])
        elif case is None or case.arrived is None:
            kept = [{**each, "result": each["id"]} for each in entry.get("results", ())]
            about["results"] = [{key: each[key] for key in ("result", *_VERDICT)} | _NOTHING_MORE for each in kept]
            about["notes"] = ["Its return is no longer kept, so near misses cannot be worked out."]
        else:
            book, notes = _book(config, case)
            reevaluation = reevaluate(case.arrived, book, case.run_context, case.step)
            about["results"] = _results(reevaluation, book, case.run_context.today, notes)
            about["notes"] = [*notes, *_discord(case, reevaluation.verdict), *_overruled(config, book)]
        explained[minion] = about
    return explained


_NOTHING_MORE: dict[str, Any] = {"salt_said": None, "exit_code": None, "notes": [], "near_misses": []}


def _book(config: MasterConfig, case: Case) -> tuple[Rulebook, list[str]]:
    now = policy_store(config).book(case.owner)
    if case.book is None:
        then = f" (revision {case.row.revision})" if case.row.revision else ""
        return now, [f"This master does not have the policies that it was judged by{then}. Today's are used below."]
    if case.book.revision != now.revision:
        return case.book, [f"The policies have changed since. Those of {case.run_context.today} are used below."]
    return case.book, []


def _discord(case: Case, again: Verdict) -> Iterator[str]:
    """Accounts for any difference between the recorded verdict and the one that its rules give now."""
    if case.audit:
        yield f"With audited rules in force it would have been {_by(case.audit)}."
    if again[:2] == case.verdict[:2] or case.book is None or case.raw is None:
        return
    if (case.audit or case.audited) and reevaluate(case.raw, NO_RULES, case.run_context, case.step).verdict[
        :2
    ] == case.verdict[:2]:
        yield "The engine was in audit mode, so Salt's word stood. Below is what the rules would have said."
    else:
        why = "Some of the job's arguments are not kept." if case.job.info.get("redacted") else _ELSEWHERE
        yield f"Judged again it is {_by(again)}. {why} The recorded verdict stands."


_ELSEWHERE = "The first verdict drew on something that the ledger lacks, such as an SLS that has changed since."


def _by(verdict: Verdict) -> str:
    return f"{verdict.status} by {verdict.policy}" if verdict.policy else verdict.status


def _overruled(config: MasterConfig, book: Rulebook) -> Iterator[str]:
    """The minion's own policies that the book left out."""
    master, _, own = book.revision.partition("+")
    with contextlib.suppress(OSError):
        taken = {rule.name for rule in policies_of(book) if rule.origin == "minion"}
        theirs = policy_store(config).policy_set(master)["policies"] if own else {}
        for name, policy in (policy_store(config).policy_set(own)["policies"] if own else {}).items():
            if name not in taken and policy != theirs.get(name):
                yield f"Its own policy {name} is ignored: it cannot replace a failing policy of the master's."


def _results(reevaluation: Reevaluation, book: Rulebook, today: str, notes: list[str]) -> list[dict[str, Any]]:
    """The notable results, and any other that a rule came close to."""
    results: list[dict[str, Any]] = []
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
            results.append(
                {
                    "result": finding.label,
                    **dict(zip(_VERDICT, finding.verdict, strict=False)),
                    "salt_said": finding.result.salt_verdict.status,
                    "exit_code": finding.result.retcode,
                    "notes": list(_remarks(finding, len(near))),
                    "near_misses": [
                        {
                            "rule": each.rule.name,
                            "origin": each.rule.origin,
                            "outcome": each.rule.outcome,
                            "misses": [miss._asdict() for miss in each.misses],
                        }
                        for each in near[:MAX_NEAR_MISSES]
                    ],
                }
            )
    return results


def _decided_for_the_step(finding: Finding) -> bool:
    return finding.whole_run and finding.decision.rule is not None


def _remarks(finding: Finding, near: int) -> Iterator[str]:
    result, rule = finding.result, finding.decision.rule
    if rule and rule.origin == "minion":
        yield f"{rule.name} is from the minion's own pillar."
    if finding.earlier:
        yield "It was judged as it ran, before the master saw it."
    if result.command and result.retcode is None and not finding.verdict.passed:
        yield f"It has no exit code: {why_no_exit_code(result)}."
    if near > MAX_NEAR_MISSES:
        yield f"{near - MAX_NEAR_MISSES} more rules came less close."


def _steps(lookup: Lookup, job: RecordedJob, doc: Document, wanted: Collection[str] | None) -> list[dict[str, Any]]:
    whole = next(job_cases(lookup, job, doc), None) if doc["steps"] else None
    explained = []
    for step in doc["steps"]:
        about = {key: step[key] for key in ("id", "state", *_VERDICT, "jids")}
        about.update(minions={}, results=[], budgets=[], steps=[], notes=[])
        explained.append(about)
        if step.get("audit"):
            about["notes"].append(f"With audited rules in force it would have been {_by(Verdict(**step['audit']))}.")
        if step["steps"] and (inner := lookup.job(step["jids"][-1])):
            about["steps"] = _steps(lookup, inner, lookup.document(inner), wanted)
        elif step["minions"] or step["jids"]:
            entries = step["minions"] or {lookup.config.id: step}
            groups = _alike(entries, wanted, about["notes"])
            cases = {case.minion: case for case in step_cases(lookup, step, groups)}
            about["minions"] = _minions(lookup.config, entries, groups, cases)
            if step["status"] in PASSING and step["policy"]:
                _credit_rescue(about)
            if step["minions"] and (sent := lookup.job(step["jids"][-1]) if step["jids"] else job):
                subject = DeclaredStep.of(step).around(job_result(sent.fun, sent.info.get("args", ())))
                statuses = {minion: entry["status"] for minion, entry in entries.items()}
                about["budgets"] = _budgets(lookup.config, job, subject, statuses)
        elif whole and whole.arrived:
            book, notes = _book(lookup.config, whole)
            reevaluation = reevaluate_own_state(whole.arrived, step, book, whole.run_context)
            about["results"] = _results(reevaluation, book, whole.run_context.today, notes) if reevaluation else []
            about["notes"] += notes
    return explained


def _credit_rescue(step: dict[str, Any]) -> None:
    """A step is heard on its own, where the policy that rescued it still lacks its rescue."""
    rescued = False
    for result in (result for minion in step["minions"].values() for result in minion["results"]):
        nears = result["near_misses"]
        awaits_rescue = any(miss["key"] == "when.rescued_by" for near in nears for miss in near["misses"])
        if awaits_rescue and any(near["rule"] == step["policy"] for near in nears):
            result["near_misses"] = [near for near in nears if near["rule"] != step["policy"]]
            rescued = True
    if rescued:
        step["notes"].append(f"The step that {step['policy']} names ran and passed later, which rescued this one.")


def _budgets(config: MasterConfig, job: RecordedJob, subject: Result, statuses: dict[str, str]) -> list[dict[str, Any]]:
    """What each budget made of a job or step in which some minion did not pass."""
    if PASSING.issuperset(statuses.values()):
        return []
    revisions = (row.revision.partition("+")[0] for row in job.current().values() if row.revision)
    book = policy_store(config).book_at(next(revisions, policy_store(config).revision(None))) or policy_store(
        config
    ).book(None)
    # A job keeps the budgets that it started with.
    kept = {**job.info.get("audit_budgets", {}), **job.info.get("budgets", {})}
    today = utc_date(job.started)
    explained = []
    for name, budget in sorted({**(book.trial or book).budgets, **kept}.items()):
        missed = [key for key in match_misses(budget["match"], subject, True) if key != "minion"]
        if len(missed) > 1:
            continue
        allowance = allow({name: budget}, statuses, True)
        holds = False
        if missed:
            actual = getattr(subject, missed[0])
            actual = getattr(actual, "text", actual)
            why = f"match.{missed[0]}: Wanted {' or '.join(map(repr, budget['match'][missed[0]]))}, got {actual!r}."
        elif not relevant({name: budget}, subject, today):
            why = f"Its last day was {budget['expires']}, and the job is from {today}."
        elif allowance.reason is None:
            counts = " and ".join(kind for kind in ("failed", "missing") if kind in budget)
            why = f"It allows for {counts} minions, and none that it matches is."
        elif budget.get("mode") == "audit":
            why = f"It is in audit mode. {allowance.reason}"
        else:
            why, holds = allowance.reason, allowance.policy is not None
        explained.append({"budget": name, "holds": holds, "reason": why})
    return explained
