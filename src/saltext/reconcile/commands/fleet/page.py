"""Checks and writes the file that `fleet report=` names, on the master or on a CI runner."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from saltext.reconcile.commands.jobs.report_files import check_paths, clear_paths, write_file
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import Fleet
from saltext.reconcile.text import brief
from saltext.reconcile.views import fleet_html


def prepare_pages(report: object) -> list[Path]:
    """Check the files, and remove those of an earlier run."""
    paths = check_paths(report)
    if other := next((path for path, chosen in paths.items() if chosen != "html"), None):
        raise CommandError(f"report: {brief(other.name)} is not an HTML file. A fleet's report ends in .html.")
    clear_paths(report)
    return list(paths)


def write_pages(fleet: Fleet, paths: Iterable[Path]) -> Fleet:
    """A page that cannot be written only adds a note, and leaves the exit code alone."""
    text = fleet_html.render(fleet)
    for path in paths:
        try:
            write_file(path, text)
        except OSError as error:
            note = f"The report {path} was not written: {error.strerror}. Check the disk and its permissions."
            fleet = replace(fleet, notes=[*fleet.notes, note])
        else:
            fleet = replace(fleet, reports=[*fleet.reports, str(path)])
    return fleet
