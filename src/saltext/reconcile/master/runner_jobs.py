"""Judges and records what runs on the master itself: runners, orchestrations and wheel calls."""

from dataclasses import replace
from typing import Any

from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import Record, pack
from saltext.reconcile.master import intake
from saltext.reconcile.master.site import Site
from saltext.reconcile.status import EXIT_NOT_FOUND, PASSING, Verdict
from saltext.reconcile.text import brief
from saltext.reconcile.verdicts.judge import Judgement
from saltext.reconcile.verdicts.orchestrations import functions_called, judge_orchestration, without_details
from saltext.reconcile.verdicts.returns import Return, read_arguments
from saltext.reconcile.verdicts.rewrite import first_said
from saltext.reconcile.verdicts.runners import as_runner_return, is_bare_orchestration
from saltext.reconcile.verdicts.states import find_states


def start(site: Site, data: dict[str, Any], pid: int) -> None:
    """Open an orchestration, so that it can be looked up while it runs."""
    site.record(entries.note(data["jid"], "targets", site.name, {"minions": [site.id]}), _job(site, data, pid=pid))


def _job(site: Site, data: dict[str, Any], **info: Any) -> Record:
    args = data.get("fun_args", ())
    return entries.job_record(
        data["jid"], data["fun"], args, master=site.name, user=data.get("user"), schedule=data.get("schedule"), **info
    )


def finish(site: Site, data: dict[str, Any], set_retcode: bool) -> None:
    """Correct `data`, which Salt is about to cache, fire and exit by, and record it.

    `set_retcode` says that the runner left a retcode in its context.
    """
    sent = Return(
        site.id, data["fun"], data.get("fun_args", ()), data.get("return"), data.get("retcode"), data.get("success")
    )
    ret = as_runner_return(sent)
    if ret.fun.startswith("runner.state.") and find_states(ret.value):
        _finish_orchestration(site, data, ret, is_bare_orchestration(sent))
        return
    if (
        ret.fun == "runner.jobs.exit_success"
        and site.enforcing
        and site.options.cli
        and _mend_exit_success(site, data, ret)
    ):
        return
    if set_retcode and ret.success is None:
        ret = replace(ret, success=False)
    outcome = intake.take(site, data["jid"], ret, own_pillar=False)
    site.record(_job(site, data), outcome.record)
    if outcome.judgement.ruled:
        new = outcome.new
        data.update(success=new.success, reconcile=outcome.summary())
        if not is_bare_orchestration(sent):
            data["return"] = new.value
        if site.options.cli or not (outcome.judgement.verdict.policy or "").startswith("builtin:"):
            data["retcode"] = new.retcode
    elif site.enforcing and ret.fun.startswith("runner.state.") and not ret.salt_passed:
        data.update(success=False, retcode=ret.code or 1)


def _finish_orchestration(site: Site, data: dict[str, Any], ret: Return, bare: bool) -> None:
    def put(value: dict[str, Any]) -> None:
        data["return"] = value["data"] if bare else value

    # First of all, so that no fault below leaves our notes in Salt's output.
    put(plain := without_details(ret.value))
    book, trial = site.books(None)
    scene = site.scene()
    ending = judge_orchestration(ret, book, scene)
    raw = first_said(replace(ret, value=plain))
    secret = any(fun.startswith(entries.SECRETIVE) for fun in functions_called(plain))
    record = entries.verdict_record(
        data["jid"],
        replace(raw, retcode=0) if bare else raw,
        ending.new,
        ending.judgement,
        audit=judge_orchestration(ret, trial, scene, audit=True).judgement if trial else None,
        revision=(trial or book).revision,
        keep="none" if secret else site.options.keep_returns,
    )
    site.record(_job(site, data), entries.note(data["jid"], "steps", "", ending.steps), record)
    if site.enforcing:
        passed = ending.judgement.verdict.passed
        put(ending.new.value)
        data.update(success=passed, retcode=int(not passed))
        if ending.judgement.ruled:
            data["reconcile"] = intake.Outcome(raw, ending.new, ending.judgement, record).summary()


def _mend_exit_success(site: Site, data: dict[str, Any], ret: Return) -> bool:
    """Stock `jobs.exit_success` tells whether each return is true, which a failed state run's is.

    Returns whether there was anything to mend.
    """
    from saltext.reconcile.commands.lookup import find_document

    positional, keywords = read_arguments(ret.args)
    jid = str(keywords.get("jid", positional[0] if positional else ""))
    doc = find_document(site, jid)
    if not isinstance(ret.value, dict) or (doc is None and ret.value):
        return False
    doc = doc or {"jid": brief(jid, 60), "minions": {}, "retcode": EXIT_NOT_FOUND, "status": "unknown", "reason": None}
    value = {minion: entry["status"] in PASSING for minion, entry in doc["minions"].items()}
    new = replace(ret, value=value, retcode=int(doc["retcode"] != 0), success=doc["retcode"] == 0)
    if value == ret.value and new.success:
        return False
    reason = f"Job {doc['jid']} is {doc['status']}. {doc['reason'] or ''}".strip()
    judgement = Judgement(Verdict("ok" if new.success else "failed", "cli:exit_success", reason), ruled=True)
    record = entries.verdict_record(data["jid"], ret, new, judgement, keep=site.options.keep_returns)
    site.record(_job(site, data), record._replace(row=record.row._replace(extra=pack({"raw_return": ret.value}))))
    summary = intake.Outcome(ret, new, judgement, record).summary()
    data.update({"return": value, "success": new.success, "retcode": new.retcode, "reconcile": summary})
    return True
