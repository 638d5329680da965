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
from saltext.reconcile.redaction import REDACTED
from saltext.reconcile.sending import claims, rules
from saltext.reconcile.sending.earlier_sends import claims_on
from saltext.reconcile.sending.review import Review, by_reason
from saltext.reconcile.sending.rules import Objection, Rule
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import listing

_KEPT_KEYWORDS = ("metadata", "module_executors", "executor_opts", "ret_config", "ret_kwargs")


def first_work(lookup: Lookup, jobs: Sequence[RecordedJob], pillar: object = None) -> Work:
    """Give the work as it was first asked for. What held a secret is only in Salt's job cache, or in `pillar`."""
    info, jids = jobs[0].info, [jid for job in jobs for jid in (job.jid, *job.retries)]
    # A job that reached no minion has left nothing in Salt's job cache.
    load: Mapping[str, Any] = next((each for each in map(lookup.load, jids) if "arg" in each or "fun_args" in each), {})
    args, tgt, tgt_type = info.args, info.tgt, str(info.tgt_type or "list")
    for _, batches in jobs[0].noted(BATCHES):  # Salt's batch mode publishes to lists.
        tgt, tgt_type = batches.get("tgt", tgt), batches.get("tgt_type", tgt_type)
    if pillar is not None:
        args = _with_pillar(lookup, jobs[0], pillar)
    if info.redacted and REDACTED in repr(args):
        args = load.get("arg", load.get("fun_args"))
    if tgt is None and tgt_type in ("list", "glob", "pcre"):  # It was too long to keep, or a minion started the job.
        tgt, tgt_type = sorted(jobs[0].verdicts()), "list"
    elif tgt is None or REDACTED in str(tgt):
        tgt = load.get("tgt") if load.get("tgt_type") == tgt_type else None
    if args is None or tgt is None:
        raise CommandError(
            f"The {'arguments' if args is None else 'target'} of job {jobs[0].jid} held secrets, which the ledger does "
            "not keep, and Salt's job cache does not have them. Start the job anew."
            + " Or give reconcile.resume the same pillar= again."
            * bool(jobs[0].rollout and "pillar" in info.digests),
            1,
        )
    if info.schedule is not None and args and isinstance(args[-1], dict):
        args = list(salt.utils.args.condition_input(args[:-1], args[-1]))
    extra = {key: value for key, value in (load.get("kwargs") or {}).items() if key in _KEPT_KEYWORDS}
    extra["ret"] = load.get("ret", "")
    return Work(tgt, info.functions or jobs[0].fun, args, tgt_type, extra, delimiter=info.delimiter)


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
    return Verdict("busy" if objection.rule is Rule.LATE else "offline", reason=f"It was left out. {objection.reason}")


def notes_on(found: Review, command: str) -> list[str]:
    """Say who was left out and why, and how to ask for a second run where that is the reason."""
    notes = []
    for objection, minions in by_reason(found.objections).items():
        statuses = sorted({last.status for minion in minions if (last := found.lasts.get(minion))})
        may_ask = objection.rule is Rule.TWICE and objection.final
        how = f" To send it anyway, use {command} with only={','.join(statuses)}." if may_ask else ""
        notes.append(f"Left out: {listing(minions)}. {objection.reason}{how}")
    return notes


def refuse_running(only: Collection[str]) -> None:
    if "running" in only:
        raise CommandError(
            "only: a minion that is still running is never sent the job again. Wait for it, or kill the job."
        )
