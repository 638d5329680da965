"""Renders a job as Markdown, for a CI summary or a merge request.

Every text from outside stands in a code span or a fence, where it cannot be markup, a link or a mention.
"""

import re
from collections.abc import Iterator

from saltext.reconcile.model.job import Job
from saltext.reconcile.views import rollout_wording, sanitize, wording
from saltext.reconcile.views.groups import Group, group_results, groups_to_show, steps_to_show
from saltext.reconcile.views.table import Column, columns

_MAX_GROUPS = 10
_MAX_STEPS = 60


def render(job: Job) -> str:
    return "\n\n".join(_paragraphs(job)) + "\n"


def _paragraphs(job: Job) -> Iterator[str]:
    table = columns(job)
    groups = group_results(table)
    mark = "\u2705" if job.retcode == 0 else "\u23f3" if job.status == "running" else "\u274c"
    yield f"## {mark} {job.status.upper()}: {_code(wording.title(job))}"
    yield from _failures(groups.lead, groups.failures[:1])
    if job.reason and not any(groups):
        yield _code(sanitize.line(job.reason))
    yield " ".join([f"**{wording.counts(job, table)}**", *wording.flags(job), f"Exit code {job.retcode}."])
    yield from (f"> **Note:** {_code(note)}" for note in wording.notes(job, table))
    yield from _failures("Also not passing", groups.failures[1:])
    if steps := [column for column in table if column.path]:
        yield from _steps(steps)
    for title, lines in rollout_wording.sections(job).items():
        yield from (f"### {title}", "\n".join(f"- {_code(line)}" for line in lines))
    yield from _failures("Allowed to fail", groups.allowed)
    yield from _rewrites("Rewritten", groups.rewrites)
    yield from _failures("Worth a look", groups.remarks)
    yield from _rewrites("Audited rules would change", groups.audited)
    yield _code(wording.origin(job))
    yield f"Next: {_code(wording.next_command(job, groups))}"


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, *(len(run) + 1 for run in re.findall("`*", text)))


def _code(text: str) -> str:
    """`text` is one sanitized line."""
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text.strip() else ""


def _table(*rows: list[str]) -> str:
    # Renderers disagree on an escaped bar within code, so a broken bar stands in for it.
    lines = [" | ".join(cell.replace("|", "\u00a6") for cell in row) for row in rows]
    lines.insert(1, " | ".join(["---"] * len(rows[0])))
    return "\n".join(f"| {line} |" for line in lines)


def _rest(shown: int, total: int) -> Iterator[str]:
    if shown < total:
        yield f"... and {total - shown:,} more. The HTML report has them all."


def _failures(title: str, groups: list[Group]) -> Iterator[str]:
    shown = groups_to_show(groups, _MAX_GROUPS)
    if shown:
        yield f"### {title}"
    for group in shown:
        outcome = group.outcome
        where = "".join(f" {word} {_code(what)}" for word, what in group.where)
        yield f"**{outcome.word}**{where}" + (", **unlike the rest**" if group.outlier else "")
        output = [f"| {line}" for line in outcome.excerpt(10).splitlines()]
        text = "\n".join([sanitize.line(outcome.reason or outcome.status), *output, *wording.extra_lines(group)])
        yield f"{_ticks(text, 3)}text\n{text}\n{_ticks(text, 3)}"
    yield from _rest(len(shown), len(groups))


def _rewrites(title: str, groups: list[Group]) -> Iterator[str]:
    rows = [
        [
            _code(", ".join(filter(None, (group.who(), group.place)))),
            _code(group.outcome.raw_in_words),
            f"**{group.outcome.word}**",
            _code(sanitize.name(group.outcome.policy or "")),
            _code(sanitize.line(group.outcome.reason or "", 300)),
        ]
        for group in groups[:_MAX_GROUPS]
    ]
    if rows:
        yield f"### {title}"
        yield _table(["Where", "Raw", "Reconciled", "Rule", "Reason"], *rows)
    yield from _rest(len(rows), len(groups))


def _steps(steps: list[Column]) -> Iterator[str]:
    shown = steps_to_show(steps, _MAX_STEPS)
    rows = []
    for step in shown:
        own = step.own.whole
        word = wording.status_word(own)
        rows.append(
            [
                _code(step.title),
                word if own.passed or own.skipped else f"**{word}**",
                wording.members(step),
                wording.took(step),
            ]
        )
    yield "### Steps"
    yield _table(["Step", "Status", "Minions", "Time"], *rows)
    yield from _rest(len(shown), len(steps))
