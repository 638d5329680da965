"""`report`, and the `report=` of the runners that show a job."""

import contextlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from saltext.reconcile.commands.arguments import read_choice, read_jid, read_statuses
from saltext.reconcile.judge.salt_errors import echoes_arguments
from saltext.reconcile.judge.states import find_states
from saltext.reconcile.ledger.document import Document, document
from saltext.reconcile.ledger.entries import SECRETIVE
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.lookup import Lookup
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import PASSING
from saltext.reconcile.text import brief
from saltext.reconcile.views import junit, markdown, page

log = logging.getLogger(__name__)

_FORMATS: dict[str, Callable[[Document], str]] = {
    "junit": junit.render,
    "html": page.render,
    "markdown": markdown.render,
}
_SUFFIXES = {".xml": "junit", ".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}
# Up to this many minions, the states that simply passed are read too, to fill in the grid.
_FULL_GRID = 200


def report(config: MasterConfig, jid: Any, format: Any, file: Any, fail_on: Any) -> Document:
    """The report under `text`, or the path under `written`, with the job's exit code."""
    chosen = None if format is None else read_choice("format", format, *_FORMATS)
    path = None if file is None else _writable("file", file)
    chosen = chosen or (_format_of("file", path) if path else "markdown")
    statuses = read_statuses("fail_on", fail_on)
    with Lookup(config) as lookup:
        job = lookup.require(read_jid(jid))
        doc = lookup.document(job, statuses)
        text = _FORMATS[chosen](with_evidence(lookup, job, doc))
    answer = {"jid": doc["jid"], "status": doc["status"], "format": chosen, "retcode": doc["retcode"]}
    if path is None:
        return {**answer, "text": text}
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"file: {path} cannot be written: {error.strerror}.", doc["retcode"] or 1) from None
    return {**answer, "written": str(path)}


def check_paths(report: Any) -> dict[Path, str]:
    """The format of each file that `report=` names. Raises CommandError if one could not be written."""
    paths = [_writable("report", each) for each in _names(report)]
    return {path: _format_of("report", path) for path in paths}


def clear_paths(report: Any) -> None:
    """Remove an earlier run's files, or they would be taken for this run's if it ends with nothing to report."""
    for path in check_paths(report):
        with contextlib.suppress(OSError):
            path.unlink()


def write_reports(lookup: Lookup, job: RecordedJob, doc: Document, report: Any) -> None:
    """Never raises, and leaves the exit code alone: the job has run. What goes wrong is added to the notes."""
    whole = None
    for name in _names(report):
        try:
            ((path, chosen),) = check_paths(name).items()
            whole = whole or with_evidence(lookup, job, doc)
            path.write_text(_FORMATS[chosen](whole), encoding="utf-8")
        except Exception as error:
            log.debug("reconcile: a report was not written", exc_info=True)
            doc["notes"].append(
                f"The report {brief(name)} was not written: {brief(error).rstrip('.')}. "
                f"salt-run reconcile.report {job.jid} file=... writes it again."
            )
        else:
            doc.setdefault("reports", []).append(str(path))


def _names(report: Any) -> list[Any]:
    """A list, one name, or several with commas between them. Any other comma is part of a name."""
    pieces = [piece.strip() for piece in report.split(",")] if isinstance(report, str) else []
    if pieces and all(os.path.splitext(piece)[1].lower() in _SUFFIXES for piece in pieces):
        return pieces
    return report if isinstance(report, list) else [report]


def _writable(argument: str, name: Any) -> Path:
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


def with_evidence(lookup: Lookup, job: RecordedJob, doc: Document) -> Document:
    """A copy of `doc` with the returns that a report quotes, raw and reconciled, those of its steps' jobs too."""
    return {
        **doc,
        "minions": _minions(lookup, job, doc["minions"] if _is_whole(doc) else lookup.document(job)["minions"]),
        "steps": [_step(lookup, step) for step in doc["steps"]],
    }


def _is_whole(doc: Document) -> bool:
    """`returned=False` leaves minions out."""
    return bool(len(doc["minions"]) == sum(doc["summary"].values()))


def _minions(lookup: Lookup, job: RecordedJob, entries: dict[str, Any]) -> dict[str, Any]:
    entries = {minion: dict(entry) for minion, entry in entries.items()}
    # A report gets passed around.
    if any(fun.startswith(SECRETIVE) for fun in job.fun.split(",")):
        return entries
    notable = [minion for minion, entry in entries.items() if entry["policy"] or entry["status"] not in PASSING]
    state_run = job.fun.startswith(("state.", "runner.state.")) and len(entries) <= _FULL_GRID
    for minion, ret in lookup.returns(job, list(entries) if state_run else notable).items():
        entries[minion]["return"] = None if echoes_arguments(ret.value, isinstance(ret.fun, list)) else ret.value
    # A rewritten state carries its raw values with it.
    quoted = [minion for minion in notable if entries[minion].get("return") is not None]
    functions = [minion for minion in quoted if not find_states(entries[minion]["return"])]
    for minion, ret in lookup.returns(job, functions, raw=True).items():
        entries[minion].update(raw_return=ret.value, raw_success=ret.success)
    return entries


def _step(lookup: Lookup, step: dict[str, Any]) -> dict[str, Any]:
    """A step's verdicts stand. Its jobs add what each minion sent, and when."""
    sent: dict[str, Any] = {}
    for jid in step["jids"] if step["minions"] else ():
        if job := lookup.reader.job(jid):
            sent |= _minions(lookup, job, document(job, job.started, lambda _: None)["minions"])
    minions = {}
    for minion, verdict in step["minions"].items():
        known = {key: value for key, value in sent.get(minion, {}).items() if key != "audit"}
        minions[minion] = {**known, **verdict, **({"return": None} if step["name"].startswith(SECRETIVE) else {})}
    return {**step, "minions": minions, "steps": [_step(lookup, inner) for inner in step["steps"]]}
