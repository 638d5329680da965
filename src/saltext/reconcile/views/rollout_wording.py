"""Writes the lines on a job's waves, attempts and catch-up that every view shows. All of them are sanitized."""

from collections import defaultdict
from collections.abc import Iterator

from saltext.reconcile.model.job import Job, Rollout, all_steps
from saltext.reconcile.text import listing
from saltext.reconcile.views import sanitize, wording

_MAX_LINES = 10


def sections(job: Job) -> dict[str, list[str]]:
    """Give the lines under each heading that has any."""
    found = {"Rollout": list(_rollout(job)), "Tried more than once": _cut(list(_attempts(job)))}
    return {title: lines for title, lines in found.items() if lines}


def state(rollout: Rollout) -> str:
    """Say in a few words how far a rollout has got."""
    if rollout.catch_up and rollout.state == "catching up":
        return f"waits for {_names(rollout.catch_up)} until {wording.moment(rollout.catch_up_until)}"
    wave = f" in wave {rollout.wave} of {rollout.of}" if rollout.of > 1 and rollout.state != "finished" else ""
    return sanitize.name(rollout.state) + wave


def _names(minions: list[str]) -> str:
    return sanitize.name(listing(minions), 300)


def _cut(lines: list[str]) -> list[str]:
    more = [wording.and_more(len(lines) - _MAX_LINES)] * (len(lines) > _MAX_LINES)
    return lines[:_MAX_LINES] + more


def _rollout(job: Job) -> Iterator[str]:
    if job.part_of:
        yield f"This job is a retry or a check of the rollout {sanitize.name(job.part_of)}."
    if not (rollout := job.rollout):
        return
    verb = "It" if rollout.state == "catching up" else "It was" if rollout.reason else "It is"
    yield f"{verb} {state(rollout)}. {sanitize.line(rollout.reason or '', 300)}".strip()
    if rollout.reason and not job.resumed_as:
        yield f"Mend the cause, and go on in waves with: salt-run reconcile.resume {sanitize.name(job.jid)}"
    waves = []
    for wave in job.waves or () if rollout.of > 1 else ():
        counts = ", ".join(
            f"{number:,} {sanitize.name(status)}"
            for status, number in wording.worded(wave.summary, wave.not_reached).items()
        )
        waves.append(f"Wave {wave.number}: {counts if wave.started else 'not started'} ({_names(wave.minions)})")
    yield from _cut(waves)


def _attempts(job: Job) -> Iterator[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    in_steps = [each for step in all_steps(job.steps) for each in step.minions.items()]
    results = in_steps if job.steps else job.minions.items()
    for minion, result in results:
        if len(result.attempts or ()) > 1:
            *earlier, last = (
                each.status if each.sent else f"{each.status} (not sent)" for each in result.attempts or ()
            )
            before = ", ".join(earlier[:5]) + (", ..." if len(earlier) > 5 else "")
            alike[sanitize.name(f"{last} on attempt {len(earlier) + 1}, after {before}", 200)].append(minion)
        for state_id, attempts in (result.retried or {}).items():
            alike[f"the state {sanitize.name(state_id)} took {attempts} attempts"].append(minion)
    for what, minions in sorted(alike.items(), key=lambda each: -len(each[1])):
        yield f"{_names(minions)}: {what}"
    for step in all_steps(job.steps):
        if (step.attempts or 0) > 1:
            yield f"The step {sanitize.name(step.id)} took {step.attempts} attempts"
