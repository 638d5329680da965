"""`report`, and the returns that any report quotes."""

from msgspec.structs import replace

from saltext.reconcile.commands.arguments import read_choice, read_jid, read_statuses
from saltext.reconcile.commands.jobs.report_files import FORMATS, format_of, writable, write_file
from saltext.reconcile.judge.state_runs.states import find_states
from saltext.reconcile.ledger.entries import has_bare_secrets
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.answers import Report
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, MinionResult, Step
from saltext.reconcile.redaction import SECRETIVE
from saltext.reconcile.storage.lookup import Lookup

# Up to this many minions, the states that simply passed are read too, to fill in the grid.
_FULL_GRID = 200


def report(config: MasterConfig, jid: object, format: object, file: object, fail_on: object) -> Report:
    """Give the report under `text`, or its path under `written`, with the job's exit code."""
    chosen = None if format is None else read_choice("format", format, *FORMATS)
    path = None if file is None else writable("file", file)
    chosen = chosen or (format_of("file", path) if path else "markdown")
    statuses = read_statuses("fail_on", fail_on)
    with Lookup(config) as lookup:
        recorded = lookup.require(read_jid(jid))
        job = lookup.build_job(recorded, statuses)
        text = FORMATS[chosen](with_quoted_returns(lookup, recorded, job))
    if path is None:
        return Report(job.jid, job.status, chosen, job.retcode, text=text)
    try:
        write_file(path, text)
    except OSError as error:
        raise CommandError(f"file: {path} cannot be written: {error.strerror}.", job.retcode or 1) from None
    return Report(job.jid, job.status, chosen, job.retcode, written=str(path))


def with_quoted_returns(lookup: Lookup, recorded: RecordedJob, job: Job) -> Job:
    """Add the returns that a report quotes, both raw and reconciled, including those of each step's jobs."""
    return replace(job, minions=_minions(lookup, recorded, job), steps=[_step(lookup, step) for step in job.steps])


def _minions(lookup: Lookup, recorded: RecordedJob, job: Job) -> dict[str, MinionResult]:
    minions = dict(job.minions)
    # A report gets passed around, so it does not quote functions that return secrets.
    if any(fun.startswith(SECRETIVE) for fun in recorded.fun.split(",")):
        return minions
    notable = [minion for minion, result in minions.items() if result.notable]
    state_run = recorded.fun.startswith(("state.", "runner.state.")) and len(minions) <= _FULL_GRID
    for minion, ret in lookup.returns(recorded, list(minions) if state_run else notable).items():
        minions[minion] = replace(minions[minion], value=None if has_bare_secrets(ret) else ret.value)
    # A rewritten state carries its raw values with it.
    functions = [m for m in notable if (value := minions[m].value_or()) is not None and not find_states(value)]
    for minion, ret in lookup.returns(recorded, functions, raw=True).items():
        minions[minion] = replace(minions[minion], raw_return=ret.value, raw_success=ret.success)
    return minions


def _step(lookup: Lookup, step: Step) -> Step:
    """The step's own verdicts stand. Its jobs add what each minion sent, and when."""
    sent: dict[str, MinionResult] = {}
    for jid in step.jids if step.minions else ():
        if recorded := lookup.reader.job(jid):
            sent |= _minions(lookup, recorded, build_job(recorded, recorded.started))
    minions = {}
    for minion, own in step.minions.items():
        excuses = {"allowed": own.allowed, "within_budget": own.within_budget}
        result = replace(sent.get(minion, own), **own.verdict._asdict(), **excuses, audit=None)
        minions[minion] = replace(result, value=None) if step.name.startswith(SECRETIVE) else result
    return replace(step, minions=minions, steps=[_step(lookup, inner) for inner in step.steps])
