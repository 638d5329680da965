"""Plans the resume of a rollout: who gets the work in which wave, and what the others keep. It is pure."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from saltext.reconcile.model.rollout import Fact, Kind, Progress, cut_into_waves
from saltext.reconcile.model.status import PASSING, Verdict
from saltext.reconcile.sending.rules import LastSend, Objection

UNFINISHED = ("busy", "offline", "lost", "failed", "crashed")
_NOT_NAMED = "It was left out, since only= does not name its status."


class Remainder(NamedTuple):
    """What a rerun or a resume has left to do."""

    waves: list[list[str]]
    # These minions were never sent the job, or are not sent it again by a rerun. They have this verdict in the new job.
    left_out: Mapping[str, Verdict]
    # These say what the other minions that do not get the work did in the earlier jobs.
    facts: Collection[Fact] = ()
    # These minions get the work a second time.
    sent_before: Collection[str] = ()

    def named(self, kind: Kind) -> set[str]:
        return {minion for fact in self.facts if fact.kind is kind for minion in fact.minions}

    def to_send(self) -> list[list[str]]:
        kept = self.named(Kind.INHERITED)
        return [some for wave in self.waves if (some := [minion for minion in wave if minion not in kept])]

    def to_check(self) -> list[str]:
        """List the minions where the work has passed, and that have not passed a check."""
        return sorted(self.named(Kind.INHERITED) - self.named(Kind.DROPPED) - self.named(Kind.CHECK_PASSED))


def stay_checked(earlier: Progress) -> set[str]:
    """Name the minions whose check still counts. The wave in which a rollout stopped is checked again as a whole."""
    passed = {minion for minion, failure in earlier.checked.items() if not failure}
    return passed.difference(earlier.wave) if earlier.stop else passed


def plan_resume(
    earlier: Progress,
    statuses: Mapping[str, str],
    lasts: Mapping[str, LastSend],
    objections: Mapping[str, Objection],
    only: Collection[str],
    now: float,
) -> Remainder:
    """`statuses` has the status of the work on each minion, in the order of their turns. New minions come last.

    A minion that was sent the job and is left out keeps its place, so that a canary which never returned still halts.
    """
    unfinished = {minion: status for minion, status in statuses.items() if status not in PASSING}
    reasons = _why_left_out(unfinished, objections, only)
    left_out = {
        minion: Verdict("busy" if statuses[minion] == "busy" else "offline", reason=reason)
        for minion, reason in reasons.items()
        if minion not in lasts
    }
    kept = {m: lasts[m].jid for m in statuses if m in lasts and (m in reasons or m not in unfinished)}
    facts = _kept_facts(kept, reasons, stay_checked(earlier), now)
    in_line, planned = [m for m in statuses if m not in left_out], {m for wave in earlier.waves for m in wave}
    sizes = [len(wave) for wave in earlier.plan.waves]
    waves = cut_into_waves(in_line, sizes, len(planned.intersection(in_line)) or None)
    return Remainder(waves, left_out, facts, sorted(lasts.keys() & unfinished.keys() - reasons.keys()))


def _why_left_out(
    unfinished: Mapping[str, str], objections: Mapping[str, Objection], only: Collection[str]
) -> dict[str, str]:
    reasons = {minion: _NOT_NAMED for minion, status in unfinished.items() if only and status not in only}
    return reasons | {m: f"It was left out. {objections[m].reason}" for m in unfinished if m in objections}


def _kept_facts(
    jids: Mapping[str, str], reasons: Mapping[str, str], checked: Collection[str], now: float
) -> list[Fact]:
    """`jids` gives the job in which each minion that does not get the work last had it."""
    groups: dict[tuple[Kind, str, str], list[str]] = defaultdict(list)
    for minion, jid in jids.items():
        groups[Kind.INHERITED, jid, ""].append(minion)
        if minion in reasons:
            groups[Kind.DROPPED, jid, reasons[minion]].append(minion)
        elif minion in checked:
            groups[Kind.CHECK_PASSED, jid, ""].append(minion)
    return [Fact(kind, now, tuple(minions), jid, reason) for (kind, jid, reason), minions in groups.items()]
