"""Renders each runner's document as text for a terminal."""

from collections.abc import Callable, Iterable, Mapping

from saltext.reconcile.model.answers import (
    Cancellation,
    Check,
    Explanation,
    JobList,
    Migration,
    Refresh,
    Replay,
    Status,
    Upgrade,
)
from saltext.reconcile.model.document import read_document
from saltext.reconcile.model.job import Job
from saltext.reconcile.model.readiness import Readiness
from saltext.reconcile.views import sanitize, terminal_master
from saltext.reconcile.views.terminal_fleet import fleet_lines
from saltext.reconcile.views.terminal_job import Line, job_lines
from saltext.reconcile.views.terminal_policies import policy_lines
from saltext.reconcile.views.terminal_readiness import readiness_lines

# These are Salt's names for colours, which a `color_theme` redefines.
_COLOURS = {
    "ok": "GREEN",
    "changed": "CYAN",
    "drift": "YELLOW",
    "warning": "LIGHT_YELLOW",
    "running": "LIGHT_BLUE",
    "busy": "MAGENTA",
    "offline": "LIGHT_MAGENTA",
    "lost": "LIGHT_MAGENTA",
    "failed": "LIGHT_RED",
    "crashed": "LIGHT_RED",
    "title": "LIGHT_CYAN",
}
_POLICY_ANSWERS: dict[object, type[Explanation | Check | Replay]] = {
    "explain": Explanation,
    "check": Check,
    "replay": Replay,
}


def render(doc: object, colours: Mapping[str, object], reword: Callable[[str], str] = str) -> str | None:
    """`colours` comes from `salt.utils.color.get_colors`. Return None if the document is not one of ours.

    `reword` is given the command of the `Next:` line, for a reader who is not on the master.
    """
    if not isinstance(doc, dict):
        return None
    if isinstance(doc.get("text"), str):
        return sanitize.visible(doc["text"])
    lines = _lines(doc)
    if lines is None:
        return None
    lines = ([line[0], ("plain", reword(line[1][1]))] if line[:1] == [("title", "Next: ")] else line for line in lines)
    return "\n".join("".join(_paint(tone, text, colours) for tone, text in line) for line in lines)


def _lines(doc: Mapping[str, object]) -> Iterable[Line] | None:
    """Each kind of document is known by a key that no other kind has."""
    if "error" in doc:
        return [[("failed", "Error: "), ("plain", sanitize.block(doc["error"], 40, 2000))]]
    if "written" in doc:
        return [[("plain", f"Wrote {sanitize.name(doc['written'], 500)}")]]
    if "root_cause" in doc:
        return job_lines(read_document(doc, Job))
    if "ready" in doc:
        return readiness_lines(read_document(doc, Readiness))
    if "healthy" in doc:
        return terminal_master.status_lines(read_document(doc, Status))
    if "refreshed" in doc:
        return terminal_master.refresh_lines(read_document(doc, Refresh))
    if "upgraded" in doc:
        return terminal_master.upgrade_lines(read_document(doc, Upgrade))
    if "cancelled" in doc:
        return terminal_master.cancel_lines(read_document(doc, Cancellation))
    if "migrated" in doc:
        return terminal_master.migrate_lines(read_document(doc, Migration))
    if lines := fleet_lines(doc):
        return lines
    if kind := _POLICY_ANSWERS.get(str(doc.get("kind"))):
        return [[(tone, sanitize.name(text, 2000))] for tone, text in policy_lines(read_document(doc, kind))]
    return terminal_master.jobs_lines(read_document(doc, JobList)) if "jobs" in doc else None


def _paint(tone: str, text: str, colours: Mapping[str, object]) -> str:
    return f"{colours[_COLOURS[tone]]}{text}{colours['ENDC']}" if tone in _COLOURS else text
