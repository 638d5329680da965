"""A job or an orchestration in the terminal: the verdict and its root cause first, the next command last."""

from collections.abc import Callable, Iterator

from saltext.reconcile.ledger.document import Document
from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.groups import Group, gather, most_telling, telling_steps
from saltext.reconcile.views.outcomes import Column, columns

# Pieces of harmless text, each with its tone: a status, `title` or `plain`.
Line = list[tuple[str, str]]
_MAX_GROUPS = 10
_MAX_STEPS = 40
_MAX_RETURNS = 10


def plain(text: str = "") -> Line:
    return [("plain", text)]


def heading(text: str) -> list[Line]:
    return [plain(), [("title", text)]]


def job_lines(doc: Document) -> Iterator[Line]:
    table = columns(doc)
    groups = gather(table)
    # fail_on turns a passing job red.
    tone = "failed" if doc["retcode"] == 1 else doc["status"]
    yield [(tone, doc["status"].upper()), ("title", f"  {wording.title(doc)}"), ("plain", f"  (exit {doc['retcode']})")]
    if groups.failures:
        yield from heading(groups.lead)
        yield from _failure(groups.failures[0])
        yield plain()
    elif doc["reason"] and not (groups.rewrites or groups.remarks or groups.allowed):
        yield plain(sanitize.line(doc["reason"]))
    yield plain(" ".join([wording.counts(doc, table), *wording.flags(doc)]))
    yield plain(wording.origin(doc))
    for note in wording.notes(doc, table):
        yield [("warning", "Note: "), ("plain", note)]

    yield from _section("Also not passing", groups.failures[1:], _failure)
    if doc["steps"]:
        yield from _steps([column for column in table if column.path])
    yield from _section("Allowed to fail", groups.allowed, _failure)
    yield from _section("Rewritten", groups.rewrites, _rewrite)
    yield from _section("Worth a look", groups.remarks, _failure)
    yield from _section("Audited rules would change", groups.audited, _rewrite)
    if not doc["steps"]:
        yield from _returns(table[0])
    yield plain()
    for path in doc.get("reports", ()):
        yield plain(f"Wrote {sanitize.name(path, 500)}")
    yield [("title", "Next: "), ("plain", wording.next_command(doc, groups))]


def _section(title: str, groups: list[Group], tell: Callable[[Group], Iterator[Line]]) -> Iterator[Line]:
    shown = most_telling(groups, _MAX_GROUPS)
    if shown:
        yield from heading(title)
    for group in shown:
        yield from tell(group)
    if len(groups) > len(shown):
        yield plain(f"  [... and {len(groups) - len(shown):,} more. --out=json has them all.]")


def _where(group: Group) -> str:
    return "".join(f" {word} {what}" for word, what in group.where)


def _failure(group: Group) -> Iterator[Line]:
    outcome = group.outcome
    odd = [("warning", "  <- unlike the rest")] if group.odd else []
    yield [(outcome.status, f"  {outcome.status}"), ("plain", _where(group)), *odd]
    if outcome.reason:
        yield plain(f"    {sanitize.line(outcome.reason)}")
    yield from _quoted(outcome.excerpt(10))
    for aside in wording.asides(group):
        yield plain(f"    {aside}")


def _rewrite(group: Group) -> Iterator[Line]:
    outcome = group.outcome
    yield [(outcome.status, f"  {wording.rewrite(outcome)}"), ("plain", _where(group))]
    rule = f"{sanitize.name(outcome.policy)}: " if outcome.policy else ""
    yield plain(f"    {rule}{sanitize.line(outcome.reason or '')}")


def _quoted(text: str) -> Iterator[Line]:
    """Behind a bar, where a minion's output cannot pass for a line of ours."""
    for line in text.split("\n") if text else ():
        yield plain(f"    | {line}".rstrip())


def _steps(steps: list[Column]) -> Iterator[Line]:
    yield from heading("Steps")
    shown = telling_steps(steps, _MAX_STEPS)
    names = ["  " * (len(step.path) - 1) + sanitize.name(step.path[-1], 50) for step in shown]
    functions = [sanitize.name(step.function, 30) for step in shown]
    widths = [max(map(len, texts), default=0) for texts in (names, functions)]
    for step, name, function in zip(shown, names, functions, strict=True):
        own = step.own.whole
        took, minions = wording.took(step), wording.members(step)
        rest = f"{name:{widths[0]}}  {function:{widths[1]}}  {took:>7}  {minions}".rstrip()
        yield [("plain" if own.skipped else own.status, f"  {wording.status_word(own):9}"), ("plain", rest)]
    if len(shown) < len(steps):
        yield plain(f"  [... and {len(steps) - len(shown):,} more. --out=json has them all.]")


def _returns(job: Column) -> Iterator[Line]:
    """What a function gave back where it passed. States have `--out=highstate`."""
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
        yield plain(f"  [... and {len(alike) - _MAX_RETURNS:,} more. --out=json has them all.]")
