"""What `rerun` and the resume of a rollout share: the first job's work, and the claim to go on from it."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import salt.utils.args

from saltext.reconcile.ledger.records import BATCHES, RecordedJob
from saltext.reconcile.master import digests
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.gaps import Gap
from saltext.reconcile.model.returns import read_arguments
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.model.step_records import Claim
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.redaction import REDACTED
from saltext.reconcile.sending import claims, rules
from saltext.reconcile.sending.earlier_sends import claims_on
from saltext.reconcile.sending.review import Review, by_reason
from saltext.reconcile.sending.rules import Objection, SendingRule
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

_KEPT_KEYWORDS = ("metadata", "module_executors", "executor_opts", "ret_config", "ret_kwargs")


def first_work(lookup: Lookup, jobs: Sequence[RecordedJob], pillar: object = None) -> Work:
    """Give the work as it was first asked for. What held a secret is only in Salt's job cache, or in `pillar`."""
    first, jids = jobs[0], [jid for job in jobs for jid in (job.jid, *job.retries)]
    # A job that reached no minion has left nothing in Salt's job cache.
    load: Mapping[str, Any] = next((each for each in map(lookup.load, jids) if "arg" in each or "fun_args" in each), {})
    args = _arguments(first, first.info.args if pillar is None else _with_pillar(lookup, first, pillar), load)
    extra = {key: value for key, value in (load.get("kwargs") or {}).items() if key in _KEPT_KEYWORDS}
    extra["ret"] = load.get("ret", "")
    tgt, tgt_type = _target(first, load)
    return Work(tgt, first.info.functions or first.fun, args, tgt_type, extra, delimiter=first.info.delimiter)


def _arguments(job: RecordedJob, args: list[object], load: Mapping[str, Any]) -> list[object]:
    if job.info.redacted and REDACTED in repr(args):
        if "arg" not in load and "fun_args" not in load:
            again = job.rollout and "pillar" in job.info.digests
            raise _forgotten(job, "arguments", " Or give reconcile.resume the same pillar= again." if again else "")
        args = load.get("arg", load.get("fun_args"))
    if job.info.schedule is not None and args and isinstance(args[-1], dict):
        return list(salt.utils.args.condition_input(args[:-1], args[-1]))
    return args


def _target(job: RecordedJob, load: Mapping[str, object]) -> tuple[object, str]:
    tgt, tgt_type = job.info.tgt, str(job.info.tgt_type or "list")
    for _, batches in job.noted(BATCHES):  # Salt's batch mode publishes to lists.
        tgt, tgt_type = batches.get("tgt", tgt), batches.get("tgt_type", tgt_type)
    if tgt is None and tgt_type in BY_ID:  # It was too long to keep, or a minion started the job.
        return sorted(job.verdicts()), "list"
    if tgt is not None and REDACTED not in str(tgt):
        return tgt, tgt_type
    if load.get("tgt_type") != tgt_type:
        raise _forgotten(job, "target")
    return load["tgt"], tgt_type


def _forgotten(job: RecordedJob, what: str, other_way: str = "") -> CommandError:
    return CommandError(
        f"The {what} of job {job.jid} held secrets, which the ledger does not keep, and Salt's job cache does not "
        f"have them. Start the job anew.{other_way}",
        1,
    )


def _with_pillar(lookup: Lookup, job: RecordedJob, pillar: object) -> list[object]:
    positional, keywords = read_arguments(job.info.args)
    args = list(salt.utils.args.condition_input(positional, {**keywords, "pillar": pillar}))
    if digests.of_job(lookup.config, job.fun, args, args).get("pillar") != job.info.digests.get("pillar", ""):
        raise CommandError(
            f"pillar: job {job.jid} is not known to have had this one. For another, start a new rollout."
        )
    return args


def refuse_across(gap: Gap | None, jid: str) -> None:
    if objection := rules.not_late(None, gap):
        raise CommandError(
            f"Nothing was sent for job {jid}. {objection.reason} If no newer work has run, add force=True.", 1
        )


def claim(lookup: Lookup, last: RecordedJob, jid: str) -> None:
    """Let the job `jid` alone go on from the last one."""
    earlier, config = claims_on(last), lookup.config
    rival = next((each.jid for each in earlier if claims.is_starting(config, each)), None)
    own = Claim(jid, config.name, os.getpid(), time.time())
    if rival := rival or claims.claim(config, lookup.reader, {(last.jid, len(earlier)): own}):
        raise CommandError(
            f"Job {rival} has just begun to go on from job {last.jid}, so nothing was sent. "
            f"Follow it with: salt-run reconcile.lookup_jid {rival} wait=300",
            1,
        )


def left_out_verdict(objection: Objection) -> Verdict:
    return Verdict(
        "busy" if objection.rule is SendingRule.LATE else "offline", reason=f"It was left out. {objection.reason}"
    )


def notes_on(found: Review, command: str) -> list[str]:
    """Say who was left out and why, and how to ask for a second run where that is the reason."""
    notes = []
    for objection, minions in by_reason(found.objections).items():
        statuses = sorted({last.status for minion in minions if (last := found.lasts.get(minion))})
        may_ask = objection.rule is SendingRule.TWICE and objection.final
        how = f" To send it anyway, use {command} with only={','.join(statuses)}." if may_ask else ""
        notes.append(f"Left out: {listing(minions)}. {objection.reason}{how}")
    return notes


def refuse_running(only: Collection[str]) -> None:
    if "running" in only:
        raise CommandError(
            "only: a minion that is still running is never sent the job again. Wait for it, or kill the job."
        )
