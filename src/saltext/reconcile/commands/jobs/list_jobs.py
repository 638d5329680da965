"""`list_jobs`: lists the newest jobs that fit a filter."""

import contextlib
import time

from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.answers import JobList, ListedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, timestamp
from saltext.reconcile.policy.patterns import glob_matches
from saltext.reconcile.sending.file import open_rollouts
from saltext.reconcile.storage.lookup import Lookup

_UNSETTLED = "running"


def list_jobs(config: MasterConfig, wanted: Filter) -> JobList:
    if wanted.minion_statuses and wanted.minion is None:
        raise CommandError("minion_status: it needs minion=, to say whose status is meant. For a job's, use status=.")
    jobs, rolling_out = [], open_rollouts(config)
    with Lookup(config) as lookup:
        # A job that has not settled may have failed already, and only its verdicts can tell.
        statuses = tuple({*wanted.statuses, _UNSETTLED}) if wanted.statuses else ()
        for listed in lookup.reader.list_jobs(wanted._replace(statuses=statuses, limit=wanted.limit + 1)):
            status, settled, rollout = listed.status, True, None
            if (
                (status is None or listed.jid in rolling_out)
                and listed.fun
                and (recorded := lookup.reader.job(listed.jid))
            ):
                job = lookup.build_job(recorded)
                status, settled, rollout = job.status, job.settled, job.rollout
            if status and (status in wanted.statuses or not wanted.statuses):
                jobs.append(ListedJob(listed.jid, listed.fun, status, settled, timestamp(listed.started), rollout))
        notes = lookup.gap_notes()
    if not config.configured:
        jobs += _in_job_cache(config, wanted, {job.jid for job in jobs}, notes)
        jobs.sort(key=lambda job: job.started, reverse=True)
    if truncated := len(jobs) > wanted.limit:
        notes.append(f"Only the newest {wanted.limit} jobs are listed. Raise limit=, or go further back with until=.")
    return JobList(jobs[: wanted.limit], notes, truncated=truncated)


def _in_job_cache(config: MasterConfig, wanted: Filter, known: set[str], notes: list[str]) -> list[ListedJob]:
    """List up to one job more than the limit, leaving out those that are `known`."""
    from saltext.reconcile.storage import trial  # A master that runs the engine does without the evaluator here.

    jobs, reading = [], trial.Trial(config, audits=False)
    with contextlib.closing(reading.jobs(wanted)) as cached:
        for recorded, rules in cached:
            job = build_job(recorded, time.time())
            if job.jid not in known and _fits(job, rules, wanted):
                jobs.append(ListedJob(job.jid, recorded.fun, job.status, job.settled, job.started, None))
            if len(jobs) > wanted.limit:
                break
    notes += [trial.NOTE, *reading.notes()]
    return jobs


def _fits(job: Job, rules: set[str], wanted: Filter) -> bool:
    if wanted.minion is not None:
        glob = wanted.minion.replace("[", "[[]")
        statuses = {each.status for minion, each in job.minions.items() if glob_matches(glob, minion)}
        if statuses.isdisjoint(wanted.minion_statuses or statuses):
            return False
    return job.status in (wanted.statuses or [job.status]) and wanted.policy in (None, *rules)
