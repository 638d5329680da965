"""`problems` and `ack`."""

from collections.abc import Collection, Iterable

from saltext.reconcile import redaction
from saltext.reconcile.commands.fleet.targets import NO_KEY, FleetTarget, Targeted, limits
from saltext.reconcile.history.fold import SYNDIC
from saltext.reconcile.history.problems import StoredAck, StoredProblem, save_ack
from saltext.reconcile.history.view import HistoryView
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import KINDS, PHASES, Acknowledged, FleetProblem, Problems
from saltext.reconcile.model.job import timestamp
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.storage import history
from saltext.reconcile.text import DAY, brief, closest


def problems(
    config: MasterConfig, target: FleetTarget, kinds: Collection[str], phases: Collection[str], since: float | None
) -> Problems:
    """The exit code goes by the problems that are listed."""
    with history.reading(config) as view:
        since = view.now - DAY if since is None else since
        found, notes = _in_target(config, view, target, since)
        notes += limits(config, view)
    listed = [each for each in found if each.kind in (kinds or KINDS) and each.phase in (phases or PHASES)]
    # Until the engine has read the whole ledger, the list is of some day in the past.
    retcode = int(any(each.needs_attention for each in listed)) if view.complete else 5
    return Problems(retcode, timestamp(since), listed, notes)


def _in_target(
    config: MasterConfig, view: HistoryView, target: FleetTarget, since: float
) -> tuple[list[FleetProblem], list[str]]:
    sources = view.fold.minions()
    targeted = target.find(config, sources)
    keyless = {minion for source, minions in sources.items() if source != config.name for minion in minions}
    if config.options.postgres:  # Another master may not have told of a key yet.
        keyless |= view.fold.last_heard().keys() - sources.get(config.name, {}).keys()
    within = targeted.known | target.by_id(keyless)
    if not within and target != FleetTarget():
        raise target.no_match()
    return find_problems(config, view, targeted, since, within), target.notes(targeted, keyless - targeted.known)


def find_problems(
    config: MasterConfig, view: HistoryView, targeted: Targeted, since: float | None, others: Iterable[str] = ()
) -> list[FleetProblem]:
    """List the open problems of these minions, and those fixed since that time. The most urgent come first.

    A targeted minion that has run no highstate is silent at once, though its event waits for `stale_after`.
    """
    fold = view.fold
    if view.complete:
        sources = fold.minions()
        known = sources[SYNDIC] | sources.get(config.name, {})
        since_when = {minion: min(known.get(minion, view.now), view.now) for minion in targeted.known}
        fold.judge_silence(since_when, config.options.stale_after, 0, history.pki_dir(config))
        fold.open_silences(dict.fromkeys(targeted.unknown, (view.now, NO_KEY)))
    within = targeted.known.union(targeted.unknown, others)
    found = fold.problems.describe(fold.problems.current(since), view.now, since or view.now - DAY, within)
    return sorted((each for each in found if each.minions), key=_urgency)


def _urgency(problem: FleetProblem) -> tuple[object, ...]:
    place = problem.phase == "fixed", not problem.is_open, not problem.needs_attention, KINDS.index(problem.kind)
    return *place, PHASES.index(problem.phase), -len(problem.minions), problem.first_seen, problem.id


def _open_problem(config: MasterConfig, view: HistoryView, wanted: str) -> tuple[StoredProblem, FleetProblem]:
    found = {each.id: each for each in _in_target(config, view, FleetTarget(), view.now)[0] if not each.fixed}
    stored = view.fold.problems.get(wanted)
    if stored and wanted in found:
        return stored, found[wanted]
    state = "is fixed already" if stored and stored.fixed else "is not the id of an open problem"
    hint = f" Did you mean '{close}'?" if not stored and (close := closest(wanted, found, 0.7)) else ""
    raise CommandError(f"id: {wanted!r} {state}.{hint} salt-run reconcile.problems lists them.", EXIT_NOT_FOUND)


def ack(config: MasterConfig, problem_id: object, until: float | None, reason: object, user: str) -> Acknowledged:
    """With no time in `until`, the user says that the problem has been fixed in a way that no run shows."""
    with history.reading(config) as view:
        now, (stored, problem) = view.now, _open_problem(config, view, brief(problem_id, 60).lower())
    if until is None and problem.kind == "silent":
        raise CommandError("fixed: only a highstate ends a silence. Run one, or delete the minion's key.")
    if (reason is None or not brief(reason)) and (until is None or until > now):
        why = (
            "how it was fixed: reason='Reloaded by hand'" if until is None else "why it can wait: reason='See OPS-123'"
        )
        raise CommandError(f"reason: it is missing. Say {why}.")
    text = brief(redaction.in_force().text(brief(reason, 2000)), 1000)
    new = StoredAck(user, text, now, until or now, problem.minions, stored.regressed, fixed=until is None)
    with history.writing(config) as database:
        save_ack(database, problem.id, new)
    stored.fixed = now if new.fixed else None
    return Acknowledged(stored.describe(now - DAY, problem.minions, new if new.until > now else None), [])
