"""Makes a job ready to show, for `lookup_jid`, `run` and `rerun`."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from saltext.reconcile.ledger.records import RecordedJob, Row
from saltext.reconcile.model.job import ChangedState, Job, MinionResult, Step
from saltext.reconcile.packing import unpack
from saltext.reconcile.storage.lookup import Lookup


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
    rows = recorded.current() if job.changed and not job.steps else {}
    minions = {
        minion: _listed(result, rows.get(minion), shown.raw)
        for minion, result in job.minions.items()
        if (shown.returned or result.returned is None) and (shown.returns != "notable" or result.notable)
    }
    job = replace(job, minions=minions)
    return job if shown.returns == "none" else lookup.with_returns(recorded, job, shown.raw)


def _listed(result: MinionResult, row: Row | None, raw: bool) -> MinionResult:
    """The ledger knows which states changed for longer than the job cache keeps a passing return."""
    if result.changed and row and row.extra and (packed := unpack(row.extra).get("run")):
        from saltext.reconcile.ledger.run_summary import decode_summary  # It brings much of the judge with it.

        states = decode_summary(packed).results
        changed = [ChangedState(each.id, each.function) for each in states if each.changed and each.passed]
        result = replace(result, changed_states=changed or None)
    return replace(result, retcode=result.raw_retcode) if raw else result


def _quoted(lookup: Lookup, recorded: RecordedJob, job: Job) -> Job:
    from saltext.reconcile.commands.jobs.report import with_quoted_returns  # The report views are slow to import.

    return with_quoted_returns(lookup, recorded, job)


def _without_minions(steps: list[Step]) -> list[Step]:
    return [replace(step, minions={}, steps=_without_minions(step.steps)) for step in steps]
