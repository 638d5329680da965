"""Renders the answers of `explain`, `check` and `replay` for a terminal."""

from collections.abc import Iterator

from saltext.reconcile.model.answers import Change, Check, Explained, ExplainedResult, Explanation, Replay
from saltext.reconcile.text import listing
from saltext.reconcile.views.wording import count

# A line is a tone and a text. The tone is a status, "title" or "plain".
Line = tuple[str, str]

_HEADINGS = {
    "red_to_green": ("warning", "Red to green"),
    "green_to_red": ("failed", "Green to red"),
    "other": ("title", "Other changes"),
}


def policy_lines(answer: Explanation | Check | Replay) -> list[Line]:
    """The caller must sanitize the texts."""
    if isinstance(answer, Explanation):
        lines = _explain(answer)
    else:
        lines = _check(answer) if isinstance(answer, Check) else _replay(answer)
    return [*lines, *_notes(answer.notes, "")]


def _by(status: str, policy: str | None) -> str:
    return f"{status} by {policy}" if policy else status


def _notes(notes: list[str], indent: str) -> Iterator[Line]:
    return (("plain", f"{indent}{note}") for note in notes)


def _explain(answer: Explanation) -> Iterator[Line]:
    yield "title", f"Job {answer.jid} ({answer.fun}): {_by(answer.status, answer.policy)}"
    if answer.reason and answer.status not in [each.status for each in (*answer.minions.values(), *answer.steps)]:
        yield "plain", answer.reason
    yield from _parts(answer, "")


def _parts(about: Explained, indent: str) -> Iterator[Line]:
    for minion, entry in about.minions.items():
        alike = f" (likewise {listing(entry.alike)})" if entry.alike else ""
        yield entry.status, f"{indent}{minion}: {_by(entry.status, entry.policy)}{alike}"
        if entry.reason and entry.reason not in [result.reason for result in entry.results]:
            yield "plain", f"{indent}  {entry.reason}"
        yield from _notes(entry.notes, indent + "  ")
        yield from _results(entry.results, indent + "  ")
    for step in about.steps:
        yield step.status, f"{indent}Step {step.id} ({step.state}): {_by(step.status, step.policy)}"
        shown = [each.reason for each in (*step.results, *step.minions.values())]
        if step.reason and step.reason not in shown:
            yield "plain", f"{indent}  {step.reason}"
        yield from _notes(step.notes, indent + "  ")
        yield from _results(step.results, indent + "  ")
        yield from _parts(step, indent + "  ")
    for budget in about.budgets:
        tone, verb = ("warning", "holds") if budget.holds else ("plain", "does not help")
        yield tone, f"{indent}Budget {budget.budget} {verb}: {budget.reason}"


def _results(results: list[ExplainedResult], indent: str) -> Iterator[Line]:
    for result in results:
        facts = [f"Salt said {result.salt_said}"] if result.policy and result.salt_said else []
        facts += [] if result.policy else ["no rule applies"]
        facts += [] if result.exit_code is None else [f"exit code {result.exit_code}"]
        aside = f" ({', '.join(facts)})" if facts else ""
        yield result.status, f"{indent}{result.result}: {_by(result.status, result.policy)}{aside}"
        if result.reason:
            yield "plain", f"{indent}  {result.reason}"
        yield from _notes(result.notes, indent + "  ")
        for near in result.near_misses:
            own = ", the minion's own" if near.origin == "minion" else ""
            yield "title", f"{indent}  Not {near.rule} ({near.outcome}{own}):"
            for miss in near.misses:
                key = f"{miss.key}: " if "." in miss.key else ""
                yield "plain", f"{indent}    {key}{miss.text}"


def _check(answer: Check) -> Iterator[Line]:
    for tone, word, problems in (("failed", "error", answer.errors), ("warning", "warning", answer.warnings)):
        yield from ((tone, problem.describe(word)) for problem in problems)
    found = f"{count(len(answer.errors), 'error')}, {count(len(answer.warnings), 'warning')}."
    if answer.revision:
        counts = answer.counts
        read = [count(counts["policies"], "policy", "policies")]
        read += [count(number, name.removesuffix("s")) for name, number in counts.items() if name != "policies"]
        found = f"{', '.join(read)}: {found}"
    yield "failed" if answer.retcode else "ok", found


def _replay(answer: Replay) -> Iterator[Line]:
    for way, (tone, heading) in _HEADINGS.items():
        changes: list[Change] = getattr(answer, way)
        yield tone if changes else "title", f"{heading}: {answer.totals[way]:,}"
        for group in changes:
            scope = "" if group.scope == "return" else f"{group.scope} "
            change = f"{_by(group.was, group.was_policy)} -> {_by(group.becomes, group.policy)}"
            reboot = ", reboot" if group.reboot else ""
            yield group.becomes, f"  {group.count:,} x {scope}{group.what}: {change}{reboot}"
            # The failure's reason is shown, whether it would be forgiven or would be new.
            if reason := group.was_reason if way == "red_to_green" else group.reason:
                yield "plain", f"      {reason}"
            samples = (" ".join(filter(None, (each.jid, each.minion))) for each in group.samples[:3])
            yield "plain", f"      e.g. {', '.join(samples)}"
    since = f" since {answer.since[:16].replace('T', ' ')} UTC" if answer.since else ""
    left_out = sum(each.count for each in answer.not_replayed)
    done = f"Replayed {count(answer.replayed, 'result')} of {count(answer.jobs, 'job')}{since}."
    yield "title", f"{done} {left_out:,} could not be replayed."
    for each in answer.not_replayed:
        yield "plain", f"  {each.count:,}: {each.reason}"
