"""`report`, and the `report=` of the runners that show a job."""

import contextlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from saltext.reconcile.commands.arguments import read_choice, read_jid, read_statuses
from saltext.reconcile.judge.salt_errors import echoes_arguments
from saltext.reconcile.judge.states import find_states
from saltext.reconcile.ledger.entries import SECRETIVE
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.answers import Report
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job, MinionResult, Step
from saltext.reconcile.text import brief
from saltext.reconcile.views import html, junit, markdown

log = logging.getLogger(__name__)

_FORMATS: dict[str, Callable[[Job], str]] = {
    "junit": junit.render,
    "html": html.render,
    "markdown": markdown.render,
}
_SUFFIXES = {".xml": "junit", ".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
# Up to this many minions, the states that simply passed are read too, to fill in the grid.
_FULL_GRID = 200


def report(config: MasterConfig, jid: object, format: object, file: object, fail_on: object) -> Report:
    """Give the report under `text`, or its path under `written`, with the job's exit code."""
    chosen = None if format is None else read_choice("format", format, *_FORMATS)
    path = None if file is None else _writable("file", file)
    chosen = chosen or (_format_of("file", path) if path else "markdown")
    statuses = read_statuses("fail_on", fail_on)
    with Lookup(config) as lookup:
        recorded = lookup.require(read_jid(jid))
        job = lookup.build_job(recorded, statuses)
        text = _FORMATS[chosen](with_quoted_returns(lookup, recorded, job))
    if path is None:
        return Report(job.jid, job.status, chosen, job.retcode, text=text)
    try:
        write_file(path, text)
    except OSError as error:
        raise CommandError(f"file: {path} cannot be written: {error.strerror}.", job.retcode or 1) from None
    return Report(job.jid, job.status, chosen, job.retcode, written=str(path))


def write_file(path: Path, text: str) -> None:
    """A report quotes output, so only its owner may read a new one. A file that exists keeps its mode."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)


def check_paths(report: object) -> dict[Path, str]:
    """Give the format of each file that `report=` names. Raises CommandError if one could not be written."""
    paths = [_writable("report", each) for each in _names(report)]
    return {path: _format_of("report", path) for path in paths}


def clear_paths(report: object) -> None:
    """Remove an earlier run's files, or they would be taken for this run's if it ends with nothing to report."""
    for path in check_paths(report):
        with contextlib.suppress(OSError):
            path.unlink()


def write_reports(lookup: Lookup, recorded: RecordedJob, job: Job, report: object) -> Job:
    """The job has run, so a report that cannot be written only adds a note and leaves the exit code alone."""
    whole = None
    for name in _names(report):
        try:
            ((path, chosen),) = check_paths(name).items()
            whole = whole or with_quoted_returns(lookup, recorded, job)
            write_file(path, _FORMATS[chosen](whole))
        except Exception as error:
            log.debug("reconcile: a report was not written", exc_info=True)
            job = job.with_notes(
                f"The report {brief(name)} was not written: {brief(error).rstrip('.')}. "
                f"salt-run reconcile.report {job.jid} file=... writes it again."
            )
        else:
            job = replace(job, reports=[*(job.reports or ()), str(path)])
    return job


def _names(report: object) -> Sequence[object]:
    """Read a list, one name, or several with commas between them. Any other comma is part of a name."""
    pieces = [piece.strip() for piece in report.split(",")] if isinstance(report, str) else []
    if pieces and all(os.path.splitext(piece)[1].lower() in _SUFFIXES for piece in pieces):
        return pieces
    return report if isinstance(report, list) else [report]


def _writable(argument: str, name: object) -> Path:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise CommandError(f"{argument}: {brief(name, 60)!r} is not a file's name. Write {argument}=report.html.")
    path = Path(os.path.abspath(os.path.expanduser(name)))
    try:
        if not path.parent.is_dir():
            problem = f"the folder {path.parent} does not exist. Make it first"
        elif path.exists() and not path.is_file():
            problem = "it is not a regular file. Give the name of one"
        elif not os.access(path if path.exists() else path.parent, os.W_OK):
            problem = "permission is denied. salt-run writes as the master's user"
        else:
            return path
    except OSError as error:
        problem = str(error.strerror)
    raise CommandError(f"{argument}: {brief(path)} cannot be written: {problem}.")


def _format_of(argument: str, path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        other = ", or give format=" if argument == "file" else ""
        raise CommandError(f"{argument}: {brief(path.name)} names no format. End it in .xml, .html or .md{other}.")
    return _SUFFIXES[path.suffix.lower()]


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
        secret = echoes_arguments(ret.value, isinstance(ret.fun, list))
        minions[minion] = replace(minions[minion], value=None if secret else ret.value)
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
