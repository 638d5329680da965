"""Renders a job as one HTML file that loads nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
from markupsafe import Markup

from saltext.reconcile.model.job import Job
from saltext.reconcile.views import rollout_wording, sanitize, wording
from saltext.reconcile.views.grid import grid
from saltext.reconcile.views.groups import group_results, groups_to_show
from saltext.reconcile.views.table import FAILED, NO_RETURN, NOT_REACHED, PASSED, UNKNOWN, columns
from saltext.reconcile.views.timeline import timeline

_MAX_GROUPS = 30
# Each status has a symbol and a word of its own, so that nothing is told by colour alone. The worst comes first.
SYMBOLS = {
    "crashed": "\u203c",
    "failed": "\u2715",
    "lost": "?",
    "offline": "\u2298",
    "busy": "\u2016",
    NOT_REACHED: "\u21e5",
    "running": "\u2026",
    NO_RETURN: "\u2298",
    "warning": "!",
    "drift": "\u2248",
    "skipped": "\u2013",
    UNKNOWN: "?",
    "changed": "\u0394",
    "ok": "\u2713",
    PASSED: "\u2713",
}


def render(job: Job) -> str:
    table = columns(job)
    groups = group_results(table)
    sections = {name: groups_to_show(found, _MAX_GROUPS) for name, found in groups._asdict().items()}
    cards = [group for found in sections.values() for group in found]
    noun, numbers = wording.tally(job, table)
    wholes = [step.own for step in table if step.path] if job.steps else list(table[0].cells.values())
    raws = ["skipped" if cell.whole.skipped else cell.whole.raw for cell in wholes]
    return page(
        "report.html",
        ("report.css",),
        "report.js",
        job=job,
        table=table,
        groups=groups,
        sections=sections,
        card_number={id(group): number for number, group in enumerate(cards)},
        identity=id,
        rollout_sections=rollout_wording.sections(job),
        noun=noun,
        numbers=numbers,
        raw_numbers={raw: raws.count(raw) for raw in (PASSED, UNKNOWN, NO_RETURN, FAILED, "skipped") if raw in raws},
        raw_verdict=next((raw for raw in (FAILED, NO_RETURN, UNKNOWN, PASSED) if raw in raws), NO_RETURN),
        timeline=timeline(job, table),
        data={**grid(table, cards), "symbols": SYMBOLS},
        symbols=SYMBOLS,
    )


def page(template: str, styles: Sequence[str], script_name: str, **values: object) -> str:
    """Fill in a template. The text is ASCII, so that no shell or server can get its encoding wrong."""
    style, script = "".join(map(_asset, styles)), _asset(script_name)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    text = environment.from_string(_asset(template)).render(
        **values,
        wording=wording,
        sanitize=sanitize,
        style=Markup(style),
        script=Markup(script),
        allowed=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
    )
    return text.encode("ascii", "xmlcharrefreplace").decode().lstrip() + "\n"


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="ascii")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
