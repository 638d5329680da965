"""Checks and writes the files that `report=` names, on the master or on a CI runner."""

import contextlib
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.job import Job
from saltext.reconcile.text import brief
from saltext.reconcile.views import html, junit, markdown

log = logging.getLogger(__name__)

FORMATS: dict[str, Callable[[Job], str]] = {
    "junit": junit.render,
    "html": html.render,
    "markdown": markdown.render,
}
_SUFFIXES = {".xml": "junit", ".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


def write_file(path: Path, text: str) -> None:
    """A report quotes output, so only its owner may read a new one. A file that exists keeps its mode."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(text)


def check_paths(report: object) -> dict[Path, str]:
    """Give the format of each file that `report=` names. Raises CommandError if one could not be written."""
    paths = [writable("report", each) for each in _names(report)]
    return {path: format_of("report", path) for path in paths}


def clear_paths(report: object) -> None:
    """Remove an earlier run's files, or they would be taken for this run's if it ends with nothing to report."""
    for path in check_paths(report):
        with contextlib.suppress(OSError):
            path.unlink()


def write_reports(job: Job, report: object, quoted: Callable[[], Job], again: str) -> Job:
    """`quoted` gives the job with the returns that a report quotes, and `again` is the command that writes one anew.

    The job has run, so a report that cannot be written only adds a note and leaves the exit code alone.
    """
    whole = None
    for name in _names(report):
        try:
            ((path, chosen),) = check_paths(name).items()
            whole = whole or quoted()
            write_file(path, FORMATS[chosen](whole))
        except Exception as error:
            log.debug("reconcile: a report was not written", exc_info=True)
            job = job.with_notes(
                f"The report {brief(name)} was not written: {brief(error).rstrip('.')}. {again} writes it again."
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


def writable(argument: str, name: object) -> Path:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise CommandError(f"{argument}: {brief(name, 60)!r} is not a file's name. Write {argument}=report.html.")
    path = Path(os.path.abspath(os.path.expanduser(name)))
    try:
        if not path.parent.is_dir():
            problem = f"the folder {path.parent} does not exist. Make it first"
        elif path.exists() and not path.is_file():
            problem = "it is not a regular file. Give the name of one"
        elif not os.access(path if path.exists() else path.parent, os.W_OK):
            problem = "permission is denied. Choose a folder that this command's user may write to"
        else:
            return path
    except OSError as error:
        problem = str(error.strerror)
    raise CommandError(f"{argument}: {brief(path)} cannot be written: {problem}.")


def format_of(argument: str, path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        other = ", or give format=" if argument == "file" else ""
        raise CommandError(f"{argument}: {brief(path.name)} names no format. End it in .xml, .html or .md{other}.")
    return _SUFFIXES[path.suffix.lower()]
