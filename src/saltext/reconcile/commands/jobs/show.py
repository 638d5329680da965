"""Makes a job ready to show, for `lookup_jid`, `run` and `rerun`."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.job import Job, Step


class Shown(NamedTuple):
    """What the caller asked to see. Each field is the argument of `lookup_jid` that has its name."""

    returns: str = "all"
    report: object = None
    raw: bool = False
    returned: bool = True


def show(lookup: Lookup, recorded: RecordedJob, job: Job, shown: Shown) -> Job:
    """Write the job's reports, and give it with the minions and the returns that were asked for."""
    if shown.report is not None:
        from saltext.reconcile.commands.jobs.report_files import write_reports

        again = f"salt-run reconcile.report {job.jid} file=..."
        job = write_reports(job, shown.report, partial(_quoted, lookup, recorded, job), again)
    if shown.returns == "report":
        return _quoted(lookup, recorded, job)
    if shown.returns == "summary":
        return replace(job, minions={}, steps=_without_minions(job.steps))
    minions = {
        minion: replace(result, retcode=result.raw_retcode) if shown.raw else result
        for minion, result in job.minions.items()
        if (shown.returned or result.returned is None) and (shown.returns != "notable" or result.notable)
    }
    job = replace(job, minions=minions)
    return job if shown.returns == "none" else lookup.with_returns(recorded, job, shown.raw)


def _quoted(lookup: Lookup, recorded: RecordedJob, job: Job) -> Job:
    from saltext.reconcile.commands.jobs.report import with_quoted_returns  # The report views are slow to import.

    return with_quoted_returns(lookup, recorded, job)


def _without_minions(steps: list[Step]) -> list[Step]:
    return [replace(step, minions={}, steps=_without_minions(step.steps)) for step in steps]
