"""Judges and records what runs on the master itself: runners, orchestrations and wheel calls."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from saltext.reconcile.judge.orchestration.requisites import Low
from saltext.reconcile.judge.orchestration.whole_run import (
    audit_orchestration,
    functions_called,
    judge_orchestration,
    without_details,
)
from saltext.reconcile.judge.returns import Judgement
from saltext.reconcile.judge.rewrite import first_said
from saltext.reconcile.judge.runners import as_runner_return, is_bare_orchestration
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import ALIAS, Record
from saltext.reconcile.master import inner_failures, judging
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.returns import Observed, Return, read_arguments
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import AUDITED
from saltext.reconcile.orchestration.progress import step_key
from saltext.reconcile.packing import pack
from saltext.reconcile.redaction import SECRETIVE
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import brief

# These often exit 1, may be asked every minute, and answer with megabytes that the ledger holds already.
_SURVEYS = ("runner.reconcile.fleet", "runner.reconcile.problems")


def start(config: MasterConfig, data: dict[str, Any], pid: int, outermost: bool) -> None:
    """Open an orchestration, so that it can be looked up while it runs."""
    jid, chosen = data["jid"], read_arguments(data.get("fun_args", ())).keywords.get("orchestration_jid")
    # A caller of salt-api can't choose a runner's jid, but can look the run up by this one.
    aliases = [entries.note(brief(chosen, 100), ALIAS, jid, jid)] if chosen and str(chosen) != jid and outermost else []
    targets = entries.note(jid, "targets", config.name, {"minions": [config.id]})
    Recorder.of(config).record(targets, _job(config, data, pid=pid), *aliases)


def _job(config: MasterConfig, data: dict[str, Any], **info: Any) -> Record:
    args = data.get("fun_args", ())
    return entries.job_record(
        data["jid"], data["fun"], args, master=config.name, user=data.get("user"), schedule=data.get("schedule"), **info
    )


def finish(config: MasterConfig, data: dict[str, Any], observed: Observed, chunks: Sequence[Low] = ()) -> str | None:
    """Correct and record `data`, which Salt is about to cache and fire, and from which it takes the exit code.

    Returns why the runner failed, for a relay that will drop its retcode. An orchestration's return shows that itself.
    """
    sent = Return(
        config.id, data["fun"], data.get("fun_args", ()), data.get("return"), data.get("retcode"), data.get("success")
    )
    ret = replace(as_runner_return(sent), observed=observed)
    if ret.fun.startswith("runner.state.") and find_states(ret.value):
        _finish_orchestration(config, data, ret, is_bare_orchestration(sent), chunks)
        return None
    if (
        ret.fun == "runner.jobs.exit_success"
        and config.enforcing
        and config.options.cli
        and _mend_exit_success(config, data, ret)
    ):
        return None
    if observed.retcodes.get(None) and ret.success is None:
        ret = replace(ret, success=False)
    outcome = MasterJudge.of(config).judge_return(data["jid"], ret, own_pillar=False)
    record = outcome.record._replace(body=None) if ret.fun in _SURVEYS else outcome.record
    Recorder.of(config).record(_job(config, data), record)
    if outcome.judgement.ruled:
        new = outcome.new
        data.update(success=new.success, reconcile=outcome.summary())
        if not is_bare_orchestration(sent):
            data["return"] = new.value
        if config.options.cli or not (outcome.judgement.verdict.policy or "").startswith("builtin:"):
            data["retcode"] = new.retcode
    elif config.enforcing and ret.fun.startswith("runner.state.") and not ret.salt_passed:
        data.update(success=False, retcode=ret.code or 1)
    verdict = outcome.judgement.verdict
    failure = None if verdict.passed else verdict.reason
    if config.opts.get("__cli") != "salt-run":
        inner_failures.note_runner(config, ret.fun, data.get("return"), failure)
    return failure


def _finish_orchestration(
    config: MasterConfig, data: dict[str, Any], ret: Return, bare: bool, chunks: Sequence[Low]
) -> None:
    def put(value: dict[str, object]) -> None:
        data["return"] = value["data"] if bare else value

    # This comes first, so that the steps' details stay out of Salt's output even if judging raises.
    put(plain := without_details(ret.value))
    master = MasterJudge.of(config)
    book, trial = master.rulebooks(None, master.occasion(judging.jid_time(data["jid"])))
    run_context = master.run_context()
    ending = judge_orchestration(ret, book, run_context)
    raw = first_said(replace(ret, value=plain))
    secret = any(fun.startswith(SECRETIVE) for fun in functions_called(plain))
    audit, audited = audit_orchestration(ret, trial, run_context, chunks) if trial else (None, [])
    record = entries.verdict_record(
        data["jid"],
        replace(raw, retcode=0) if bare else raw,
        ending.new,
        ending.judgement,
        audit=audit,
        revision=(trial or book).revision,
        keep="none" if secret else config.options.keep_returns,
    )
    listed = [write_document(step) for step in ending.steps]
    with contextlib.suppress(OSError):  # Only a resume needs the keys.
        listed = [{**step, "key": step_key(config, step["tag"])} for step in listed]
    steps = entries.note(data["jid"], "steps", "", listed)
    effects = [entries.note(data["jid"], AUDITED, "", list(map(write_document, audited)))] if audited else []
    Recorder.of(config).record(_job(config, data), steps, *effects, record)
    if config.enforcing:
        passed = ending.judgement.verdict.passed
        put(ending.new.value)
        data.update(success=passed, retcode=int(not passed))
        if ending.judgement.ruled:
            data["reconcile"] = judging.Outcome(raw, ending.new, ending.judgement, record).summary()


def _mend_exit_success(config: MasterConfig, data: dict[str, Any], ret: Return) -> bool:
    """Stock `jobs.exit_success` only tests whether each return is true, so it says True for a failed state run.

    Returns whether anything had to be corrected.
    """
    from saltext.reconcile.storage.lookup import find_job

    positional, keywords = read_arguments(ret.args)
    jid = str(keywords.get("jid", positional[0] if positional else ""))
    job = find_job(config, jid)
    if not isinstance(ret.value, dict) or (job is None and ret.value):
        return False
    value = {minion: result.passed for minion, result in job.minions.items()} if job else {}
    passed = job is not None and job.retcode == 0
    new = replace(ret, value=value, retcode=int(not passed), success=passed)
    if value == ret.value and passed:
        return False
    reason = f"Job {jid} is {job.status}. {job.reason or ''}".strip() if job else f"Job {brief(jid, 60)} is unknown."
    judgement = Judgement(Verdict("ok" if new.success else "failed", "cli:exit_success", reason), ruled=True)
    record = entries.verdict_record(data["jid"], ret, new, judgement, keep=config.options.keep_returns)
    Recorder.of(config).record(
        _job(config, data), record._replace(row=record.row._replace(extra=pack({"raw_return": ret.value})))
    )
    summary = judging.Outcome(ret, new, judgement, record).summary()
    data.update({"return": value, "success": new.success, "retcode": new.retcode, "reconcile": summary})
    return True
