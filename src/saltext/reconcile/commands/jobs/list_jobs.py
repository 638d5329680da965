"""`list_jobs`: lists the newest jobs that fit a filter."""

from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.answers import JobList, ListedJob
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import timestamp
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
    if truncated := len(jobs) > wanted.limit:
        notes.append(f"Only the newest {wanted.limit} jobs are listed. Raise limit=, or go further back with until=.")
    return JobList(jobs[: wanted.limit], notes, truncated=truncated)
