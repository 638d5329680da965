"""A return's way through the master: judged, rewritten and recorded."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RETURNED, JobRecord, VerdictRecord
from saltext.reconcile.master.site import Site
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.rulebook import Rulebook
from saltext.reconcile.verdicts.budgets import relevant
from saltext.reconcile.verdicts.functions import read_function
from saltext.reconcile.verdicts.judge import Judgement, judge
from saltext.reconcile.verdicts.returns import Return, read_arguments
from saltext.reconcile.verdicts.rewrite import first_said, rewrite


class Outcome(NamedTuple):
    raw: Return
    # What Salt's consumers should get. It is the return that arrived if nothing is to change.
    new: Return
    judgement: Judgement
    record: VerdictRecord

    def summary(self) -> dict[str, Any]:
        """The `reconcile` key of the return's event."""
        verdict = self.judgement.verdict
        return {
            "status": verdict.status,
            "raw_retcode": self.raw.retcode,
            "policy": verdict.policy,
            "reason": verdict.reason,
        }


def take(site: Site, jid: str, ret: Return, *, own_pillar: bool = True, phase: int = RETURNED) -> Outcome:
    """Judge a return by the rules in force. Without `own_pillar`, by the master's policies alone."""
    book, trial = site.books(ret.minion if own_pillar else None)
    scene = site.scene()
    raw = first_said(ret)
    # In audit mode, what a minion rewrote is taken back.
    seen = ret if book.active else raw
    judgement = judge(seen, book, scene)
    new = rewrite(seen, judgement)
    record = entries.verdict_record(
        jid,
        raw,
        new,
        judgement,
        audit=judge(ret, trial, scene) if trial else None,
        revision=(trial or book).revision,
        keep=site.options.keep_returns,
        phase=phase,
    )
    return Outcome(raw, new, judgement, record)


def job_result(fun: Any, args: Any) -> Result:
    """A job before any minion has returned, as `match` sees it."""
    return read_function(Return("", entries.function_name(fun)), read_arguments(args))


def open_job(site: Site, jid: str, fun: Any, args: Any, **info: Any) -> JobRecord:
    """The record of a job that starts now. It keeps the budgets in force, so its verdict never shifts later."""
    book, trial = site.books(None)
    today = site.scene().today

    def budgets(rules: Rulebook | None) -> Mapping[str, Any]:
        return relevant(rules.budgets, job_result(fun, args), today) if rules and rules.budgets else {}

    live, audited = budgets(book), budgets(trial)
    if site.opts.get("order_masters") and "tgt" in info:
        info["open_until"] = time.time() + site.opts.get("syndic_wait", 5)
    return entries.job_record(
        jid, fun, args, master=site.name, budgets=live, audit_budgets=audited if audited != live else None, **info
    )
