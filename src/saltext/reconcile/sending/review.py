"""Puts each minion of a rerun or a resume to the rules, before anything is sent."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import salt.exceptions

from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master import gaps
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.gaps import Gap, first_since
from saltext.reconcile.model.rollout import Work
from saltext.reconcile.model.targets import is_by_id
from saltext.reconcile.sending import publishing, rules
from saltext.reconcile.sending.earlier_sends import last_sends
from saltext.reconcile.sending.interviews import Interviews
from saltext.reconcile.sending.newer_work import kind_of, newer_work
from saltext.reconcile.sending.rules import Heard, Holds, LastSend, Objection
from saltext.reconcile.sending.surroundings import is_blind
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.text import brief


class Review(NamedTuple):
    objections: dict[str, Objection]
    # These are the jobs as they were read after the minions had been asked, and each minion's last send in them.
    jobs: list[RecordedJob]
    lasts: dict[str, LastSend]
    # The master's records have this gap since the last of the jobs began. No objection names it.
    gap: Gap | None


def review(
    lookup: Lookup,
    jobs: Sequence[RecordedJob],
    work: Work,
    minions: Collection[str],
    asked: Collection[str],
    *,
    own: Collection[str] = (),
    checking: Collection[str] = (),
) -> Review:
    """`jobs` are the earlier sends of `work`, and `asked` the statuses after which the user wants a second run.

    The jobs with the jids `own` are no newer work either. The `checking` minions are only to be checked, which is
    worth nothing after newer work. Raises CommandError if the minions can't be asked.
    """
    config, first, lasts = lookup.config, jobs[0], last_sends(jobs)
    new_keys = _replaced_keys(config, jobs, minions)
    open_ones = [minion for minion in minions if minion not in new_keys]
    by_id = is_by_id(work.tgt, work.tgt_type)
    holding = {
        minion: last
        for minion in open_ones
        if (last := lasts.get(minion)) and not last.returned and last.status != "running"
    }
    heard, holds = interview(lookup, first, work, () if by_id else open_ones, holding)

    # A late return or newer work may have come meanwhile.
    jobs = [lookup.require(job.jid) for job in jobs]
    if why := is_blind(config, lookup.reader):
        raise CommandError(f"Nothing was sent, since newer work could not be seen. {why}", 1)
    lasts = last_sends(jobs)
    newer = newer_work(lookup.reader, first.fun, kind_of(first), first.started, {*own, *(job.jid for job in jobs)})
    objections = {minion: late for minion in checking if (late := rules.not_late(newer.get(minion), None))}
    for minion in minions:
        known = lasts.get(minion), holds.get(minion), heard.get(minion)
        if found := rules.before_going_on(*known, newer.get(minion), asked, new_key=minion in new_keys, by_id=by_id):
            objections[minion] = found
    known_gaps = jobs[-1].rollout.plan.known_gaps if jobs[-1].rollout else None
    return Review(objections, jobs, lasts, first_since(gaps.read(config), jobs[-1].started, known_gaps))


def _replaced_keys(config: MasterConfig, jobs: Sequence[RecordedJob], minions: Collection[str]) -> set[str]:
    """Each key must be as old as the first job that was aimed at its minion. One that had no key then is a new host."""
    left, found = set(minions), set[str]()
    for job in jobs:
        aimed_at = left.intersection(job.targets())
        found |= publishing.replaced_keys(config, aimed_at, job.started)
        left -= aimed_at
    return found


def interview(
    lookup: Lookup, first: RecordedJob, work: Work, matching: Collection[str], holding: Mapping[str, LastSend]
) -> tuple[dict[str, Heard], dict[str, Holds]]:
    interviews, heard, holds = (
        Interviews(lookup.config, lookup.reader, first.jid, work, first.started),
        dict[str, Heard](),
        dict[str, Holds](),
    )
    while matching or holding:
        try:
            interviews.ask(matching, holding, time.time())
        except salt.exceptions.SaltException as error:
            raise CommandError(f"The minions could not be probed, so nothing was sent: {brief(error)}", 1) from None
        heard |= interviews.heard(time.time())
        holds |= interviews.holds()
        matching = [minion for minion in matching if minion not in heard]
        holding = {minion: held for minion, held in holding.items() if minion not in holds}
        time.sleep(0.1)
    return heard, holds


def by_reason(objections: Mapping[str, Objection]) -> dict[Objection, list[str]]:
    """Group the minions that the same objection holds for."""
    groups: dict[Objection, list[str]] = {}
    for minion, objection in sorted(objections.items()):
        groups.setdefault(objection, []).append(minion)
    return groups
