"""Fills in from Salt's job cache what the ledger lacks: a job from before the engine, or a verdict that was lost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import FROM_JOB_CACHE, STAND_IN, JobInfo, RecordedJob, Row, VerdictRecord
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge, Outcome, jid_time, run_seconds
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.policy.rulebook import NO_RULES
from saltext.reconcile.storage.cached_returns import cached_return

UNRECORDED = "Its verdict was not recorded. This is the result in Salt's job cache."
NO_RETCODE = "The job cache has no retcode for it, so it may have failed."


def warn_without_retcode(row: Row, ret: Return) -> Row:
    """A cached return that has no retcode may have failed, so its verdict is no better than `warning`."""
    known = ret.retcode is not None or ret.success is not None or str(ret.fun).startswith(("runner.", "wheel."))
    if known or row.status not in PASSING or find_states(ret.value):
        return row
    return row._replace(status="warning", reason=f"{row.reason or ''} {NO_RETCODE}".strip())


def unrecorded(job: RecordedJob, minion: str, cached: Mapping[str, object], config: MasterConfig) -> VerdictRecord:
    """Recover the verdict that Salt's consumers got. The cached result is rewritten, so no rule is tried again."""
    ret = cached_return(job, minion, cached)
    judgement = judge(ret, NO_RULES, MasterJudge.of(config).run_context())
    verdict = judgement.verdict
    if verdict.passed != ret.salt_passed and not isinstance(ret.fun, list):
        verdict = verdict._replace(status="warning" if ret.salt_passed else "failed")
    reason = f"{UNRECORDED} {verdict.reason or ''}".strip()
    judgement = replace(judgement, verdict=verdict._replace(reason=reason), parts=(), calls=())
    record = entries.verdict_record(job.jid, ret, ret, judgement, keep="none")
    return record._replace(
        row=warn_without_retcode(record.row, ret)._replace(raw_retcode=None, flags=record.row.flags | STAND_IN)
    )


def is_rewritten(job: RecordedJob, config: MasterConfig) -> bool:
    """Whether the cache holds rewritten results, for which a policy could forgive the retcode that another gave."""
    enforced_since = config.control.read().get("enforced_since")
    if enforced_since is None or 0 < job.started < enforced_since:
        return False
    return config.configured or job.started <= HealthFile.of(config).read().get("heartbeat", job.started)


def judged_now(job: RecordedJob, minion: str, cached: Mapping[str, object], master: MasterJudge) -> Outcome:
    """Judge by today's policies a return that Salt cached while this master did not enforce."""
    ret = cached_return(job, minion, cached)
    outcome = master.judge_return(job.jid, ret, past=master.occasion(start_of(job, ret), may_wait=True))
    row = warn_without_retcode(outcome.record.row, ret)._replace(at=job.started)
    return outcome._replace(record=outcome.record._replace(row=row))


def start_of(job: RecordedJob, ret: Return | None) -> float:
    """A runner's job is recorded when it ends, and so is a job that a minion started."""
    if job.ran_on_master:
        return jid_time(job.jid) or job.started
    published = any(kind == "targets" for kind, _ in job.notes)
    by_minion = not published and (job.info.schedule or job.info.tgt in (None, ret and ret.minion))
    return job.started - (run_seconds(ret) if ret and by_minion else 0)


def describe(
    job: RecordedJob, load: Mapping[str, Any], config: MasterConfig, master: MasterJudge | None = None
) -> None:
    """Give `job` the function, the arguments and the targets of a load from the job cache."""
    master = master or MasterJudge.of(config)
    inner = load.get("return") if str(load.get("fun")).startswith(("runner.", "wheel.")) else None
    source = inner if isinstance(inner, dict) else load
    args = source.get("arg", source.get("fun_args", ()))
    about = {key: load.get(key) for key in ("tgt", "tgt_type", "user", "schedule")}
    job.started = job.started or jid_time(job.jid) or 0
    past, minions = master.occasion(job.started, may_wait=True), load.get("Minions") or ()
    record = master.job_record(job.jid, source.get("fun", job.fun), args, None, minions=minions, past=past, **about)
    job.fun, job.info = record.fun, replace(JobInfo.unpack(record.info), open_until=0)
    # For a job that a minion started, the cache takes its id for a target.
    # `salt_cache` puts each return in place of the published load, and still has the targets.
    if "return" not in load or ("tgt" not in load and load.get("Minions")):
        note = entries.note(job.jid, "targets", FROM_JOB_CACHE, {"minions": list(minions)})
        job.notes[note.kind, note.key] = note
