"""Fills in from Salt's job cache what the ledger lacks: a job from before the engine, or a verdict that was lost."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import FROM_JOB_CACHE, STAND_IN, JobInfo, RecordedJob, Row, VerdictRecord
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, jid_time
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


def judged_now(job: RecordedJob, minion: str, cached: Mapping[str, object], config: MasterConfig) -> VerdictRecord:
    """Judge by today's policies a return that Salt cached before this master began to enforce."""
    ret = cached_return(job, minion, cached)
    record = MasterJudge.of(config).judge_return(job.jid, ret).record
    return record._replace(row=warn_without_retcode(record.row, ret))


def describe(job: RecordedJob, load: Mapping[str, Any], config: MasterConfig) -> None:
    """Give `job` the function, the arguments and the targets of a load from the job cache."""
    inner = load.get("return") if str(load.get("fun")).startswith(("runner.", "wheel.")) else None
    source = inner if isinstance(inner, dict) else load
    args = source.get("arg", source.get("fun_args", ()))
    about = {key: load.get(key) for key in ("tgt", "tgt_type", "user", "schedule")}
    record = MasterJudge.of(config).job_record(job.jid, source.get("fun", job.fun), args, **about)
    job.fun, job.info = record.fun, replace(JobInfo.unpack(record.info), open_until=0)
    job.started = job.started or jid_time(job.jid) or 0
    # For a job that a minion started, the cache takes its id for a target.
    # `salt_cache` puts each return in place of the published load, and still has the targets.
    if "return" not in load or ("tgt" not in load and load.get("Minions")):
        note = entries.note(job.jid, "targets", FROM_JOB_CACHE, {"minions": list(load.get("Minions") or ())})
        job.notes[note.kind, note.key] = note
