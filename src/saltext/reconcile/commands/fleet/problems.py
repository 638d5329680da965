"""`problems` and `ack`."""

from collections.abc import Collection, Container

from saltext.reconcile import redaction
from saltext.reconcile.commands.fleet.targets import Target, limits
from saltext.reconcile.history.fold import DAY, SYNDIC
from saltext.reconcile.history.present import Present
from saltext.reconcile.history.problems import StoredAck, save_ack
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import KINDS, PHASES, Acknowledged, Problem, Problems
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.storage import history
from saltext.reconcile.text import brief, closest


def problems(
    config: MasterConfig, target: Target, kinds: Collection[str], phases: Collection[str], since: float | None
) -> Problems:
    """The exit code goes by the problems that are listed."""
    with history.reading(config) as present:
        since = present.now - DAY if since is None else since
        found, notes = _in_target(config, present, target, since)
        notes += limits(config, present)
    listed = [each for each in found if each.kind in (kinds or KINDS) and each.phase in (phases or PHASES)]
    # Until the engine has read the whole ledger, the list is of some day in the past.
    retcode = int(any(each.needs_attention for each in listed)) if present.complete else 5
    return Problems(retcode, timestamp(since), listed, notes)


def _in_target(config: MasterConfig, present: Present, target: Target, since: float) -> tuple[list[Problem], list[str]]:
    sources = present.fold.minions()
    expected = target.minions(config, sources[SYNDIC])
    keyless = {minion for source, minions in sources.items() if source != config.name for minion in minions}
    if config.options.postgres:  # Another master may not have told of a key yet.
        keyless |= present.fold.last_heard().keys() - sources.get(config.name, {}).keys()
    within = expected | target.by_id(keyless)
    if not within and target != Target():
        raise target.no_match()
    return find_problems(config, present, within, expected, since), target.notes(keyless - expected)


def find_problems(
    config: MasterConfig, present: Present, within: Container[str], expected: Collection[str], since: float | None
) -> list[Problem]:
    """List the open problems of the minions `within`, and those fixed since that time. The most urgent come first.

    Highstates are expected of the minions in `expected`. One that has run none is silent at once, though its
    event waits for `stale_after`.
    """
    fold = present.fold
    if present.complete:
        sources = fold.minions()
        known = sources[SYNDIC] | sources.get(config.name, {})
        since_when = {minion: min(known.get(minion, present.now), present.now) for minion in expected}
        fold.judge_silence(since_when, config.options.stale_after, grace=0)
    found = fold.problems.describe(fold.problems.current(since), present.now, since or present.now - DAY, within)
    return sorted((each for each in found if each.minions), key=_urgency)


def _urgency(problem: Problem) -> tuple[object, ...]:
    place = problem.phase == "fixed", not problem.needs_attention, KINDS.index(problem.kind)
    return *place, PHASES.index(problem.phase), -len(problem.minions), problem.first_seen, problem.id


def ack(config: MasterConfig, problem_id: object, until: float, reason: object, user: str) -> Acknowledged:
    wanted = brief(problem_id, 60).lower()
    with history.reading(config) as present:
        now = present.now
        found, _ = _in_target(config, present, Target(), now - DAY)
        stored = present.fold.problems.get(wanted)
    problem = next((each for each in found if each.id == wanted and each.phase != "fixed"), None)
    if stored is None or problem is None:
        close = closest(wanted, [each.id for each in found if each.phase != "fixed"], 0.7)
        state = "is fixed already" if stored and stored.fixed else "is not the id of an open problem"
        hint = f" Did you mean '{close}'?" if close and not stored else ""
        raise CommandError(f"id: {wanted!r} {state}.{hint} salt-run reconcile.problems lists them.", EXIT_NOT_FOUND)
    if (reason is None or not brief(reason)) and until > now:
        raise CommandError("reason: it is missing. Say why the problem can wait: reason='Fix is in OPS-123'.")
    text = brief(redaction.in_force().text(brief(reason, 2000)), 1000)
    new = StoredAck(user, text, now, until, problem.minions, stored.regressed)
    with history.writing(config) as database:
        save_ack(database, wanted, new)
    return Acknowledged(stored.describe(now - DAY, problem.minions, new if until > now else None), [])
