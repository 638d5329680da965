"""Renders a job for a terminal. The verdict and its root cause come first, and the next command last."""

from collections.abc import Callable, Iterator

from saltext.reconcile.model.job import ChangedState, Job
from saltext.reconcile.views import rollout_wording, sanitize, wording
from saltext.reconcile.views.groups import Group, group_results, groups_to_show, steps_to_show
from saltext.reconcile.views.table import Column, columns

# A line is made of pieces of sanitized text. Each has a tone, which is a status, `title` or `plain`.
Line = list[tuple[str, str]]
_MAX_GROUPS = 10
_MAX_STEPS = 40
_MAX_RETURNS = 10
_MAX_CHANGES = 20


def plain(text: str = "") -> Line:
    return [("plain", text)]


def heading(text: str) -> list[Line]:
    return [plain(), [("title", text)]]


def job_lines(job: Job) -> Iterator[Line]:
    table = columns(job)
    groups = group_results(table)
    # fail_on turns a passing job red.
    tone = "failed" if job.retcode == 1 else job.status
    yield [(tone, job.status.upper()), ("title", f"  {wording.title(job)}"), ("plain", f"  (exit {job.retcode})")]
    if groups.failures:
        yield from heading(groups.lead)
        yield from _failure(groups.failures[0])
        yield plain()
    elif job.reason and not (groups.rewrites or groups.remarks or groups.allowed):
        yield plain(sanitize.line(job.reason))
    yield plain(" ".join([wording.counts(job, table), *wording.flags(job)]))
    yield plain(wording.origin(job))
    for note in wording.notes(job, table):
        yield [("warning", "Note: "), ("plain", note)]

    yield from _section("Also not passing", groups.failures[1:], _failure)
    if job.steps:
        yield from _steps([column for column in table if column.path])
    for title, lines in rollout_wording.sections(job).items():
        yield from (*heading(title), *(plain(f"  {line}") for line in lines))
    yield from _section("Allowed to fail", groups.allowed, _failure)
    yield from _section("Rewritten", groups.rewrites, _rewrite)
    yield from _section("Worth a look", groups.remarks, _failure)
    yield from _section("Audited rules would change", groups.audited, _rewrite)
    if not job.steps:
        yield from _changes(job, table[0])
        yield from _returns(table[0])
    yield plain()
    for path in job.reports or ():
        yield plain(f"Wrote {sanitize.name(path, 500)}")
    yield [("title", "Next: "), ("plain", wording.next_command(job, groups))]


def _section(title: str, groups: list[Group], lines_of: Callable[[Group], Iterator[Line]]) -> Iterator[Line]:
    shown = groups_to_show(groups, _MAX_GROUPS)
    if shown:
        yield from heading(title)
    for group in shown:
        yield from lines_of(group)
    if len(groups) > len(shown):
        yield plain(f"  {wording.and_more(len(groups) - len(shown))}")


def _where(group: Group) -> str:
    return "".join(f" {word} {what}" for word, what in group.where)


def _failure(group: Group) -> Iterator[Line]:
    outcome = group.outcome
    outlier = [("warning", "  <- unlike the rest")] if group.outlier else []
    yield [(outcome.status, f"  {outcome.word}"), ("plain", _where(group)), *outlier]
    if outcome.reason:
        yield plain(f"    {sanitize.line(outcome.reason)}")
    yield from _quoted(outcome.excerpt(10))
    for aside in wording.extra_lines(group):
        yield plain(f"    {aside}")


def _rewrite(group: Group) -> Iterator[Line]:
    outcome = group.outcome
    yield [(outcome.status, f"  {wording.rewrite(outcome)}"), ("plain", _where(group))]
    rule = f"{sanitize.name(outcome.policy)}: " if outcome.policy else ""
    yield plain(f"    {rule}{sanitize.line(outcome.reason or '')}")


def _quoted(text: str) -> Iterator[Line]:
    """Put a bar before each line, so that a minion's output cannot pass for ours."""
    for line in text.split("\n") if text else ():
        yield plain(f"    | {line}".rstrip())


def _steps(steps: list[Column]) -> Iterator[Line]:
    yield from heading("Steps")
    shown = steps_to_show(steps, _MAX_STEPS)
    names = ["  " * (len(step.path) - 1) + sanitize.name(step.path[-1], 50) for step in shown]
    functions = [sanitize.name(step.function, 30) for step in shown]
    widths = [max(map(len, texts), default=0) for texts in (names, functions)]
    for step, name, function in zip(shown, names, functions, strict=True):
        own = step.own.whole
        took, minions = wording.took(step), wording.members(step)
        rest = f"{name:{widths[0]}}  {function:{widths[1]}}  {took:>7}  {minions}".rstrip()
        yield [("plain" if own.skipped else own.status, f"  {wording.status_word(own):9}"), ("plain", rest)]
    if len(shown) < len(steps):
        yield plain(f"  {wording.and_more(len(steps) - len(shown))}")


def _changes(job: Job, column: Column) -> Iterator[Line]:
    alike: dict[ChangedState, Group] = {}
    for minion, result in job.minions.items():
        for state in dict.fromkeys(result.changed_states or ()):
            alike.setdefault(state, Group(column, column.own.whole)).minions.append(minion)
    if alike:
        yield from heading("Changed")
    for state, group in list(alike.items())[:_MAX_CHANGES]:
        yield [
            ("changed", f"  {sanitize.name(state.id)}"),
            ("plain", f" ({sanitize.name(state.state)}) on {group.who()}"),
        ]
    if len(alike) > _MAX_CHANGES:
        yield plain(f"  {wording.and_more(len(alike) - _MAX_CHANGES)}")


def _returns(job: Column) -> Iterator[Line]:
    """Show what a function returned where it passed. For states there is `--out=highstate`."""
    alike: dict[str, Group] = {}
    for minion, cell in job.cells.items():
        if cell.whole.passed and (text := "\n".join(filter(None, map(sanitize.block, cell.whole.output)))):
            alike.setdefault(text, Group(job, cell.whole)).minions.append(minion)
    if alike:
        yield from heading("Returned")
    for text, group in sorted(alike.items(), key=lambda each: -len(each[1].minions))[:_MAX_RETURNS]:
        yield plain(f"  on {group.who()}")
        yield from _quoted(text)
    if len(alike) > _MAX_RETURNS:
        yield plain(f"  {wording.and_more(len(alike) - _MAX_RETURNS)}")
