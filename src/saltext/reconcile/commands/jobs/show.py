"""Makes a job ready to show, for `lookup_jid`, `run` and `rerun`."""

from typing import NamedTuple

from msgspec.structs import replace

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.job import Job


class Shown(NamedTuple):
    """What the caller asked to see. Each field is the argument of `lookup_jid` that has its name."""

    returns: str = "all"
    report: object = None
    raw: bool = False
    returned: bool = True


def show(lookup: Lookup, recorded: RecordedJob, job: Job, shown: Shown) -> Job:
    """Write the job's reports, and give it with the minions and the returns that were asked for."""
    if shown.report is not None:
        from saltext.reconcile.commands.jobs.report import write_reports  # The report views are slow to import.

        job = write_reports(lookup, recorded, job, shown.report)
    minions = {
        minion: replace(result, retcode=result.raw_retcode) if shown.raw else result
        for minion, result in job.minions.items()
        if (shown.returned or result.returned is None) and (shown.returns != "notable" or result.notable)
    }
    job = replace(job, minions=minions)
    return job if shown.returns == "none" else lookup.with_returns(recorded, job, shown.raw)
