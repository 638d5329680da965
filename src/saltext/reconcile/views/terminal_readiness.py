"""Renders the answer of `readiness` for a terminal. Runs of the same job or step share a line."""

from collections import Counter
from collections.abc import Iterator

from saltext.reconcile.model.readiness import TRIAL, FittingPreset, Readiness, RuleReadiness, TurnedJob, TurnedStep
from saltext.reconcile.text import listing
from saltext.reconcile.views import sanitize, wording
from saltext.reconcile.views.terminal_job import Line, heading, plain

_MAX_LINES = 5


def readiness_lines(answer: Readiness) -> Iterator[Line]:
    trial = answer.mode == TRIAL
    yield from _trial_summary(answer) if trial else _audit_summary(answer)
    for note in answer.notes:
        yield [("warning", "Note: "), ("plain", sanitize.line(note))]
    for rule in answer.rules:
        yield from _rule(rule)
    if answer.presets:
        yield from heading("Presets that know your commands, and are not turned on")
        yield from map(_preset, answer.presets)
    jobs = [job for rule in answer.rules for job in (*rule.turn_red, *rule.turn_green)]
    if jobs:
        yield plain()
        command = "explain" if trial else "lookup_jid"
        yield [("title", "Next: "), ("plain", f"salt-run reconcile.{command} {sanitize.name(jobs[0].jid)}")]
    if not (answer.ready or trial):  # The rule with the most surprises is the first.
        yield plain(f"If a rule's reds are right, say so with accept={sanitize.name(answer.rules[0].rule)}")


def _trial_summary(answer: Readiness) -> Iterator[Line]:
    summary = answer.summary
    red, green = (wording.count(summary[kind], "job") for kind in ("turn_red", "turn_green"))
    found = f"  Salt passed {red} that had failed, and failed {green} that had worked."
    yield [("ok" if answer.ready else "failed", "TRIAL"), ("plain", f"{found}  (exit {answer.retcode})")]
    yield plain(
        f"Judged {wording.count(summary['returns'], 'return')} of {wording.count(summary['jobs'], 'job')} "
        f"in Salt's job cache since {wording.moment(answer.since)}. Nothing was changed."
    )


def _audit_summary(answer: Readiness) -> Iterator[Line]:
    summary = answer.summary
    asked = summary.get("asked_for", 0)
    if answer.ready:
        but = f", apart from {asked:,} that you asked for" if asked else ""
        yield [("ok", "READY"), ("plain", f"  No job that passed would have failed{but}.  (exit 0)")]
    else:
        red = wording.count(summary["turn_red"] - asked, "job")
        but = f", besides {asked:,} that you asked for" if asked else ""
        yield [("failed", "NOT READY"), ("plain", f"  {red} that passed would have failed{but}.  (exit 1)")]
    yield plain(
        f"Of {wording.count(summary['jobs'], 'job')} since {wording.moment(answer.since)}, "
        f"{summary['turn_red']:,} would turn red and {summary['turn_green']:,} green. "
        f"{wording.count(summary['steps_skipped'], 'step')} would be skipped, and {summary['steps_set_off']:,} "
        "would start to run."
    )


def _preset(preset: FittingPreset) -> Line:
    turns = [f"{n:,} {colour}" for n, colour in ((preset.turn_green, "green"), (preset.turn_red, "red")) if n]
    effect = f"would turn {' and '.join(turns)}" if turns else "would turn none"
    results = wording.count(preset.results, "result")
    return plain(f"  {sanitize.name(preset.preset)} {effect} of {results}, such as: {sanitize.line(preset.command)}")


def _rule(rule: RuleReadiness) -> Iterator[Line]:
    counts, asked = rule.counts, rule.counts.get("asked_for", 0)
    surprises, wanted = ([job for job in rule.turn_red if job.asked_for == each] for each in (False, True))
    yield from heading(sanitize.name(rule.rule))
    for tone, number, noun, words, lines in (
        ("failed", counts["turn_red"] - asked, "job", "would turn red", _jobs(surprises)),
        ("warning", asked, "job", "would turn red, as you asked", _jobs(wanted)),
        ("ok", counts["turn_green"], "job", "would turn green", _jobs(rule.turn_green)),
        ("warning", counts["steps_skipped"], "step", "would be skipped", _steps(rule.steps_skipped)),
        ("warning", counts["steps_set_off"], "step", "would start to run", _steps(rule.steps_set_off)),
    ):
        if number:
            yield [(tone, f"  {wording.count(number, noun)} {words}")]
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
        turn = f"  {sanitize.name(job.status)} -> {sanitize.name(job.would_be)}{where}"
        reason = f": {sanitize.line(job.reason)}" if job.reason else ""
        lines.append([f"{sanitize.name(title, 170)}  ({_times(number, job.jid)})", turn + reason])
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
