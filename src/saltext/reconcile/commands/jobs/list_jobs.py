"""`list_jobs`: lists the newest jobs that fit a filter."""

from saltext.reconcile.ledger.database import Filter
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.answers import JobList, ListedJob
from saltext.reconcile.model.job import timestamp

_UNSETTLED = "running"


def list_jobs(config: MasterConfig, wanted: Filter) -> JobList:
    jobs = []
    with Lookup(config) as lookup:
        # A job that has not settled may have failed already, and only its verdicts can tell.
        statuses = tuple({*wanted.statuses, _UNSETTLED}) if wanted.statuses else ()
        for listed in lookup.reader.list_jobs(wanted._replace(statuses=statuses)):
            status, settled = listed.status, True
            if status is None and listed.fun and (recorded := lookup.reader.job(listed.jid)):
                job = lookup.build_job(recorded)
                status, settled = job.status, job.settled
            if status and (status in wanted.statuses or not wanted.statuses):
                jobs.append(ListedJob(listed.jid, listed.fun, status, settled, timestamp(listed.started)))
        return JobList(jobs[: wanted.limit], lookup.gap_notes())
