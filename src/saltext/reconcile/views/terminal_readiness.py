"""Renders the answer of `readiness` for a terminal. Runs of the same job or step share a line."""

from collections import Counter
from collections.abc import Iterator

from saltext.reconcile.model.readiness import Readiness, RuleReadiness, TurnedJob, TurnedStep
from saltext.reconcile.text import listing
from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.terminal_job import Line, heading, plain

_MAX_LINES = 5


def readiness_lines(answer: Readiness) -> Iterator[Line]:
    summary = answer.summary
    if answer.ready:
        yield [("ok", "READY"), ("plain", "  No job that passed would have failed.  (exit 0)")]
    else:
        red = wording.count(summary["turn_red"], "job")
        yield [("failed", "NOT READY"), ("plain", f"  {red} that passed would have failed.  (exit 1)")]
    yield plain(
        f"Of {wording.count(summary['jobs'], 'job')} since {wording.moment(answer.since)}, "
        f"{summary['turn_red']:,} would turn red and {summary['turn_green']:,} green. "
        f"{wording.count(summary['steps_skipped'], 'step')} would be skipped, and {summary['steps_set_off']:,} "
        "would start to run."
    )
    for note in answer.notes:
        yield [("warning", "Note: "), ("plain", sanitize.line(note))]
    for rule in answer.rules:
        yield from _rule(rule)
    if examples := [job for rule in answer.rules for job in (*rule.turn_red, *rule.turn_green)]:
        yield plain()
        yield [("title", "Next: "), ("plain", f"salt-run reconcile.lookup_jid {sanitize.name(examples[0].jid)}")]


def _rule(rule: RuleReadiness) -> Iterator[Line]:
    counts = rule.counts
    yield from heading(sanitize.name(rule.rule))
    for tone, kind, words, lines in (
        ("failed", "turn_red", "would turn red", _jobs(rule.turn_red)),
        ("ok", "turn_green", "would turn green", _jobs(rule.turn_green)),
        ("warning", "steps_skipped", "would be skipped", _steps(rule.steps_skipped)),
        ("warning", "steps_set_off", "would start to run", _steps(rule.steps_set_off)),
    ):
        if counts[kind]:
            yield [(tone, f"  {wording.count(counts[kind], 'job' if kind.startswith('turn') else 'step')} {words}")]
            yield from (plain(f"    {line}") for entry in lines[:_MAX_LINES] for line in entry)
        if len(lines) > _MAX_LINES:
            yield plain(f"    {wording.and_more(len(lines) - _MAX_LINES)}")
    if counts["unchanged"]:
        yield plain(f"  It applied to {wording.count(counts['unchanged'], 'job')} that would end the same way.")


def _times(number: int, jid: str) -> str:
    return f"job {sanitize.name(jid)}" + (f" and {number - 1:,} more" if number > 1 else "")


def _jobs(jobs: list[TurnedJob]) -> list[list[str]]:
    runs, latest = Counter(job.title for job in jobs), {job.title: job for job in reversed(jobs)}
    lines = []
    for title, number in runs.most_common():
        job = latest[title]
        where = f" on {sanitize.line(listing(job.minions, 3), 200)}" if job.minions else ""
        turn = f"  {sanitize.name(job.status)} -> {sanitize.name(job.would_be)}{where}: "
        lines.append(
            [f"{sanitize.name(title, 170)}  ({_times(number, job.jid)})", turn + sanitize.line(job.reason or "")]
        )
    return lines


def _steps(steps: list[TurnedStep]) -> list[list[str]]:
    runs = Counter((step.title, step.step) for step in steps)
    latest = {(step.title, step.step): step for step in reversed(steps)}
    return [
        [
            f"{sanitize.name(step.step, 80)}{', a rollback,' * step.rollback} in {sanitize.name(step.title, 170)}"
            f"  ({_times(number, step.jid)})"
        ]
        for key, number in runs.most_common()
        for step in [latest[key]]
    ]
