"""Writes the sentences that the terminal and the reports share. All of them are sanitized."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable

from saltext.reconcile.model.job import Job
from saltext.reconcile.model.returns import ORCHESTRATIONS, is_dry_run, read_arguments
from saltext.reconcile.model.status import PASSING, STATUSES
from saltext.reconcile.redaction import SECRETIVE
from saltext.reconcile.text import listing
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.groups import Group, Groups
from saltext.reconcile.views.table import NOT_REACHED, UNKNOWN, Column, ShownResult

# Salt's command line passes such an id on unchanged.
_PLAIN_ID = re.compile(r"[A-Za-z][\w.@-]{0,200}", re.ASCII)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def and_more(left: int, noun: str | None = None) -> str:
    """The line that ends a list which was cut short."""
    what = count(left, f"more {noun}") if noun else f"{left:,} more"
    return f"[... and {what}. --out=json has them all.]"


def seconds(length: float) -> str:
    if length < 59.95:
        return f"{length * 1000:.0f} ms" if length < 0.9995 else f"{length:.1f} s"
    minutes, rest = divmod(round(length), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(timestamp: str | None) -> str:
    return f"{sanitize.name(timestamp)[:19].replace('T', ' ')} UTC" if timestamp else "never"


def what(job: Job) -> str:
    """Give the function and its arguments, which are the same from run to run."""
    texts = () if job.function.startswith(SECRETIVE) else read_arguments(job.args).texts()
    args = [each for each in texts if not each.startswith("orchestration_jid=")]
    return sanitize.name(" ".join([job.function.removeprefix("runner."), *args]), 100)


def title(job: Job) -> str:
    # A job that a minion started itself, by its schedule or with salt-call, has no target.
    target = ",".join(map(str, job.tgt)) if isinstance(job.tgt, list) else job.tgt or listing(job.minions)
    on_minions = target and not job.function.startswith(("runner.", "wheel."))
    return f"{what(job)} on {sanitize.name(target, 60)}" if on_minions else what(job)


def origin(job: Job) -> str:
    by = f" by {sanitize.name(job.user)}" if job.user else ""
    schedule = f", from the schedule {sanitize.name(job.schedule)}" if job.schedule else ""
    resumes = f" It goes on from job {sanitize.name(job.resumed_from)}." if job.resumed_from else ""
    return f"Job {sanitize.name(job.jid)}, started {moment(job.started)}{by}{schedule}.{resumes}"


def status_word(outcome: ShownResult) -> str:
    return "skipped" if outcome.skipped else outcome.word


def by_status(words: Iterable[str]) -> dict[str, int]:
    """Count each status, the best first."""
    found = Counter(words)
    return {status: found[status] for status in (*STATUSES, NOT_REACHED, "skipped") if status in found}


def worded(summary: dict[str, int], not_reached: int) -> dict[str, int]:
    """Count the minions that were not reached apart from the other `busy` ones."""
    found = {**summary, "busy": summary.get("busy", 0) - not_reached, NOT_REACHED: not_reached}
    return {word: number for word, number in found.items() if number}


def _spelled(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {status}" for status, number in numbers.items())


def members(step: Column) -> str:
    reused = sum(cell.reused for cell in step.cells.values()) * (not step.reused)
    spelled = _spelled(by_status(cell.whole.word for cell in step.cells.values()))
    return f"{spelled} ({reused:,} reused)" if reused else spelled


def took(step: Column) -> str:
    if step.reused:
        return "reused"
    return "" if step.own.whole.skipped or step.duration is None else seconds(step.duration)


def tally(job: Job, table: list[Column]) -> tuple[str, dict[str, int]]:
    """Say whether the job is made of minions or steps, and how many of them have each status."""
    if not job.steps:
        return "minion", worded(job.summary, job.not_reached)
    return "step", by_status(status_word(column.own.whole) for column in table if column.path)


def counts(job: Job, table: list[Column]) -> str:
    noun, each = tally(job, table)
    return f"{count(sum(each.values()), noun)}: {_spelled(each)}." if each else "No minions."


def flags(job: Job) -> list[str]:
    raised = (
        (job.changed, "Changes were made."),
        (job.reboot, "A reboot is needed."),
        (not job.settled, "The job has not finished."),
    )
    found = [sentence for flag, sentence in raised if flag]
    if job.audit:
        found.append(f"With the audited rules in force, the job would be {job.audit.status}.")
    for effect in ("skipped", "set off"):
        if names := [sanitize.name(step.id, 80) for step in job.audit_steps or () if step.effect == effect]:
            found.append(f"These steps would have been {effect}: {listing(names)}.")
    return found


def rewrite(outcome: ShownResult) -> str:
    """Say what Salt first said, and what it became."""
    return f"now {outcome.status}" if outcome.raw == UNKNOWN else f"{outcome.raw_in_words} -> {outcome.status}"


def extra_lines(group: Group) -> list[str]:
    """List the lines that follow a failure's reason."""
    outcome, found = group.outcome, []
    if group.varies:
        found.append(f"As on {sanitize.name(group.minions[0])}. The other reasons differ only in names, times or ids.")
    if outcome.policy and outcome.raw != outcome.status:
        found.append(f"Decided by {sanitize.name(outcome.policy)}: {rewrite(outcome)}.")
    if group.skipped:
        names = [sanitize.name(each) for each in list(group.skipped)[:8]]
        more = f" and {len(group.skipped) - len(names):,} more" if len(group.skipped) > len(names) else ""
        found.append(f"Skipped: {', '.join(names)}{more}.")
    if not outcome.passed and (excuse := group.column.excuse_for(outcome)):
        found.append(f"Allowed: {sanitize.line(excuse)}")
    return found


def notes(job: Job, table: list[Column]) -> list[str]:
    """List each budget that was overspent, and then the job's notes."""
    overspent = [each for column in table if column.excuse is None for each in column.overspent]
    return [sanitize.line(note) for note in dict.fromkeys([*overspent, *job.notes])]


def _after_orchestration(job: Job) -> str | None:
    if is_dry_run(job.function, read_arguments(job.args)):
        jid, runner = job.resumed_from, "resume"
    elif job.resumed_as:
        jid, runner = job.resumed_as, "lookup_jid"
    else:
        jid, runner = job.jid if not job.passed and (job.steps or job.resumed_from) else None, "resume"
    return jid and f"salt-run reconcile.{runner} {shlex.quote(sanitize.name(jid))}"


def next_command(job: Job, groups: Groups) -> str:
    jid = shlex.quote(sanitize.name(job.jid))
    if not job.summary and job.settled:
        return "salt-key -L"
    if job.status == "running":
        return f"salt-run reconcile.lookup_jid {jid} wait=300"
    if job.function in ORCHESTRATIONS and (command := _after_orchestration(job)):
        return command
    if job.rollout and job.rollout.catch_up:
        return f"salt-run reconcile.lookup_jid {jid}"
    if job.resumed_as:
        return f"salt-run reconcile.lookup_jid {shlex.quote(sanitize.name(job.resumed_as))}"
    if job.rollout and not job.passed:
        return f"salt-run reconcile.resume {jid}"
    is_plain = not job.steps and not job.part_of
    if job.status in ("busy", "offline") and is_plain and job.tgt and "failed" not in job.summary:
        # `only=offline` is not added, since it would also take the minions that had begun the job.
        return f"salt-run reconcile.rerun {jid}"
    return _to_understand(job, jid, groups.failures or groups.rewrites or groups.audited)


def _to_understand(job: Job, jid: str, telling: list[Group]) -> str:
    if not telling and job.status in PASSING:
        return f"salt-run reconcile.report {jid} file=report.html"
    minion = telling[0].minions[0] if telling and telling[0].minions else ""
    if not _PLAIN_ID.fullmatch(minion):
        return f"salt-run reconcile.explain {jid}"
    if telling[0].outcome.status == "offline":
        return f"{'salt-ssh' if job.ssh else 'salt'} {minion} test.ping"
    return f"salt-run reconcile.explain {jid} {minion}"
