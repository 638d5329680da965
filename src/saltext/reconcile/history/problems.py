"""The problems of the whole fleet: which minions have each, and when it was opened, fixed and acknowledged."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from saltext.reconcile.history import causes
from saltext.reconcile.history.state_history import Sighting
from saltext.reconcile.history.tables import upsert
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.model.fleet import Ack, FleetProblem, timestamp_or_none
from saltext.reconcile.model.job import timestamp

# An ack of release 0.2.0 is also kept under this and the `id_by_reason` of its problem.
_CARRIED = "reason "
# A problem that was fixed at this time is older than any `since`, and is deleted at the next pruning.
_NEVER_LISTED = -1.0
_encode = msgspec.msgpack.Encoder().encode


class StoredProblem(msgspec.Struct, array_like=True):
    id: str
    kind: str
    sls: str | None
    state_id: str | None
    reason: str | None
    first_seen: float
    first_jid: str | None
    first_minion: str
    last_seen: float = 0
    last_jid: str | None = None
    # This many minions have it now.
    open_on: int = 0
    fixed: float | None = None
    # It last came back at this time.
    regressed: float | None = None
    # These two are as in `Sighting`.
    detail: str | None = None
    id_by_reason: str | None = None
    # A rule forgives it on these of the minions that have it.
    waived_on: set[str] = set()

    @property
    def waived(self) -> bool:
        return 0 < self.open_on <= len(self.waived_on)

    def phase(self, since: float) -> str:
        if self.fixed is not None:
            return "fixed"
        return "regressed" if self.regressed is not None else "new" if self.first_seen >= since else "ongoing"

    def describe(self, since: float, minions: Iterable[str], ack: "StoredAck | None") -> FleetProblem:
        """It counts as waived if it is on all of `minions`. Otherwise only those on which it fails are listed."""
        names, acknowledged = sorted(minions), None
        failing = [minion for minion in names if minion not in self.waived_on]
        waived = bool(names) and not failing
        if ack:
            uncovered = sorted(set(failing).difference(ack.minions))
            acknowledged = Ack(ack.by, ack.reason, timestamp(ack.at), timestamp(ack.until), uncovered)
        return FleetProblem(
            id=self.id,
            kind=self.kind,
            phase="waived" if waived else self.phase(since),
            sls=self.sls,
            state_id=self.state_id,
            reason=self.reason,
            detail=self.detail,
            minions=failing or names,
            first_seen=timestamp(self.first_seen),
            first_jid=self.first_jid,
            first_minion=self.first_minion,
            last_seen=timestamp(self.last_seen),
            last_jid=self.last_jid,
            regressed=timestamp_or_none(self.regressed),
            fixed=timestamp_or_none(self.fixed),
            ack=acknowledged,
        )


class StoredAck(msgspec.Struct, frozen=True, array_like=True):
    by: str
    reason: str
    at: float
    until: float
    minions: list[str]
    # This is the problem's `regressed` as it was when it was acknowledged.
    regressed: float | None
    # The user said that these minions no longer had the problem.
    fixed: bool = False


class ProblemChange(NamedTuple):
    """A problem was `opened`, `regressed`, `waived` or `fixed`. `problem` is a copy from that moment."""

    name: str
    problem: StoredProblem
    at: float


_decode = msgspec.msgpack.Decoder(StoredProblem).decode
_decode_ack = msgspec.msgpack.Decoder(StoredAck).decode


class ProblemStore:
    """It reads what it needs from the database, and keeps what changes in memory until `save`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._known: dict[str, StoredProblem | None] = {}
        self._touched: dict[str, StoredProblem] = {}
        # For each problem: whether each minion that has changed has it now.
        self._members: dict[str, dict[str, bool]] = {}
        # These problems came back, so the minions that had them before are no longer theirs.
        self._restarted: set[str] = set()
        self.changes: list[ProblemChange] = []

    def load(self, ids: Iterable[str]) -> None:
        missing = set(ids) - self._known.keys()
        rows = self._database.among("SELECT id, body FROM reconcile_history_problems WHERE id IN ({})", missing)
        self._known |= dict.fromkeys(missing) | {each: _decode(body) for each, body in rows}

    def get(self, problem_id: str) -> StoredProblem | None:
        if problem_id not in self._known:
            self.load([problem_id])
        return self._known[problem_id]

    def current(self, fixed_since: float | None = None) -> list[StoredProblem]:
        """List the open problems, and those that were fixed since that time."""
        rows = self._database.run("SELECT id, body FROM reconcile_history_problems WHERE fixed IS NULL")
        if fixed_since is not None:
            sql = "SELECT id, body FROM reconcile_history_problems WHERE fixed >= ?"
            rows += self._database.run(sql, [fixed_since])
        self._known |= {each: _decode(body) for each, body in rows if each not in self._known}
        return [
            problem
            for problem in self._known.values()
            if problem and (problem.fixed is None or (fixed_since is not None and problem.fixed >= fixed_since))
        ]

    def fixed_by_hand(self) -> dict[str, StoredAck]:
        """Give the acks that call an open problem fixed, unless it has been seen since."""
        acks = {problem: ack for problem, ack in self._acks().items() if ack.fixed}
        self.load(acks)
        problems = (each for each in map(self.get, acks) if each and each.fixed is None)
        return {each.id: acks[each.id] for each in problems if each.last_seen <= acks[each.id].at}

    def see(self, sighting: Sighting, minion: str, at: float, jid: str | None, *, joins: bool) -> None:
        """`joins` says that the minion did not have the problem until now."""
        problem, change = self.get(sighting.id), None
        if problem is None:
            problem, change = StoredProblem(*sighting[:5], at, jid, minion), "opened"
        elif problem.fixed is not None:
            problem.fixed, problem.regressed, change = None, at, "regressed"
            self._members[problem.id] = {}
            self._restarted.add(problem.id)
        elif problem.waived:
            problem.regressed, change = at, "regressed"
        elif at < problem.first_seen:
            problem.first_seen, problem.first_jid, problem.first_minion = at, jid, minion
        if change or at >= problem.last_seen:
            problem.last_seen, problem.last_jid, problem.reason = at, jid, sighting.reason
            problem.detail, problem.id_by_reason = sighting.detail, sighting.id_by_reason
        problem.waived_on.discard(minion)
        if joins or not problem.open_on:
            problem.open_on += 1
            self._members.setdefault(problem.id, {})[minion] = True
        self._known[problem.id] = self._touched[problem.id] = problem
        if change:
            self._note(change, problem, at)

    def leave(self, problem_id: str, minion: str, at: float) -> None:
        if (problem := self._without(problem_id, minion)) is None:
            return
        if not problem.open_on:
            problem.fixed = at
            self._note("fixed", problem, at)
        elif minion not in problem.waived_on and problem.waived:
            self._note("waived", problem, at)
        problem.waived_on.discard(minion)

    def waive(self, problem_id: str, minion: str, at: float) -> None:
        if problem := self.get(problem_id):
            problem.waived_on.add(minion)
            self._touched[problem_id] = problem
            if problem.waived:
                self._note("waived", problem, at)

    def regroup(self, problem_id: str, minion: str, seen: Iterable[Sighting]) -> None:
        """The state still fails on the minion, under an id that `seen` has. Its old problem just goes."""
        if (old := self._without(problem_id, minion)) is None:
            return
        if not old.open_on:
            old.fixed = _NEVER_LISTED
        by_reason = causes.problem_id("failing", minion, old.sls, old.state_id, old.reason or "")
        for new in filter(None, (self.get(each.id) for each in seen if each.id_by_reason == by_reason)):
            if old.first_seen < new.first_seen:
                new.first_seen, new.first_jid, new.first_minion = old.first_seen, old.first_jid, old.first_minion

    def _without(self, problem_id: str, minion: str) -> StoredProblem | None:
        problem = self.get(problem_id)
        if problem is None or problem.fixed is not None:
            return None
        problem.open_on -= 1
        self._members.setdefault(problem_id, {})[minion] = False
        self._touched[problem_id] = problem
        return problem

    def _note(self, change: str, problem: StoredProblem, at: float) -> None:
        waived_on = set(problem.waived_on) if change == "waived" else set()
        self.changes.append(ProblemChange(change, msgspec.structs.replace(problem, waived_on=waived_on), at))

    def members(self, ids: Collection[str]) -> dict[str, dict[str, bool]]:
        """For each problem, say of each minion that has had it since it last opened whether it still does."""
        found: dict[str, dict[str, bool]] = {each: {} for each in ids}
        sql = "SELECT problem, minion, open FROM reconcile_history_members WHERE problem IN ({})"
        for problem, minion, still in self._database.among(sql, set(ids) - self._restarted):
            found[problem][minion] = bool(still)
        return {each: minions | self._members.get(each, {}) for each, minions in found.items()}

    def describe(
        self, problems: Sequence[StoredProblem], now: float, since: float, within: Container[str] | None = None
    ) -> list[FleetProblem]:
        """Give each with the minions that have it, or that had it if it is fixed, of those in `within`."""
        acks = self._acks()
        members, described = self.members({each.id for each in problems}), []
        for each in problems:
            minions = [
                minion
                for minion, still in members[each.id].items()
                if (still or each.fixed is not None) and (within is None or minion in within)
            ]
            described.append(each.describe(since, minions, _ack_in_force(each, acks, now)))
        return described

    def _acks(self) -> dict[str, StoredAck]:
        rows = self._database.run("SELECT problem, body FROM reconcile_history_acks")
        return {problem: _decode_ack(body) for problem, body in rows}

    def carry_acks_over(self, now: float) -> None:
        """Release 0.2.0 gave some causes other ids, and one outage many. Keep its acks under the ids of today."""
        carried: dict[str, StoredAck] = {}
        for each, ack in self._acks().items():
            old = self.get(each)
            if not (old and old.kind == "failing" and old.fixed is None and _ack_in_force(old, {each: ack}, now)):
                continue
            # The reason may have the name of any of these minions in it.
            for minion in {old.first_minion, *ack.minions}:
                key = _CARRIED + causes.problem_id("failing", minion, old.sls, old.state_id, old.reason or "")
                if (other := carried.setdefault(key, ack)) is not ack:
                    first_to_end = min(ack, other, key=lambda each: each.until)
                    carried[key] = msgspec.structs.replace(first_to_end, minions=sorted({*ack.minions, *other.minions}))
        for key, ack in carried.items():
            save_ack(self._database, key, ack)

    def save(self) -> None:
        database = self._database
        problems = [(each.id, each.kind, each.fixed, _encode(each)) for each in self._touched.values()]
        upsert(database, "problems", "id", "kind, fixed, body", problems)
        database.among("DELETE FROM reconcile_history_members WHERE problem IN ({})", self._restarted)
        members = [(each, minion, int(has)) for each, some in self._members.items() for minion, has in some.items()]
        upsert(database, "members", "problem, minion", "open", members)


def _ack_in_force(problem: StoredProblem, acks: Mapping[str, StoredAck], now: float) -> StoredAck | None:
    """A regression ends an ack."""
    if ack := acks.get(problem.id):
        return ack if ack.until > now and ack.regressed == problem.regressed else None
    ack = acks.get(f"{_CARRIED}{problem.id_by_reason}")
    return ack if ack and ack.until > now and (problem.regressed or 0) <= ack.at else None


def save_ack(database: Database, problem_id: str, ack: StoredAck) -> None:
    upsert(database, "acks", "problem", "until, body", [(problem_id, ack.until, _encode(ack))])
