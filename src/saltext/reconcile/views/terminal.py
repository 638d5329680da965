"""Any runner's document as text for a terminal."""

from collections.abc import Iterable, Mapping
from typing import Any

from saltext.reconcile.views import sanitize, terminal_site
from saltext.reconcile.views.terminal_job import Line, job_lines

# Salt's names for colours, which a `color_theme` redefines.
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
# Each view, under a key that only its documents have.
_VIEWS = {
    "root_cause": job_lines,
    "healthy": terminal_site.status_lines,
    "refreshed": terminal_site.refresh_lines,
    "migrated": terminal_site.migrate_lines,
}


def render(doc: Any, colours: Mapping[str, Any]) -> str | None:
    """`colours` is what `salt.utils.color.get_colors` gives. None if the document is not one of ours."""
    if not isinstance(doc, dict):
        return None
    if isinstance(doc.get("text"), str):
        return sanitize.visible(doc["text"])
    lines = _lines(doc)
    if lines is None:
        return None
    return "\n".join("".join(_paint(tone, text, colours) for tone, text in line) for line in lines)


def _lines(doc: dict[str, Any]) -> Iterable[Line] | None:
    if "error" in doc:
        return [[("failed", "Error: "), ("plain", sanitize.block(doc["error"], 40, 2000))]]
    if "written" in doc:
        return [[("plain", f"Wrote {sanitize.name(doc['written'], 500)}")]]
    for key, view in _VIEWS.items():
        if key in doc:
            return view(doc)
    from saltext.reconcile.views import policy_tools

    if (theirs := policy_tools.lines(doc)) is not None:
        return [[(tone, sanitize.name(text, 2000))] for tone, text in theirs]
    return terminal_site.jobs_lines(doc) if "jobs" in doc else None


def _paint(tone: str, text: str, colours: Mapping[str, Any]) -> str:
    return f"{colours[_COLOURS[tone]]}{text}{colours['ENDC']}" if tone in _COLOURS else text
