"""The problems of the whole fleet: which minions have each, and when it was opened, fixed and acknowledged."""

from collections.abc import Collection, Container, Iterable, Sequence
from typing import NamedTuple

import msgspec

from saltext.reconcile.history.state_history import Sighting
from saltext.reconcile.history.tables import upsert
from saltext.reconcile.ledger.database import Database
from saltext.reconcile.model.fleet import Ack, FleetProblem, timestamp_or_none
from saltext.reconcile.model.job import timestamp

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

    def phase(self, since: float) -> str:
        if self.fixed is not None:
            return "fixed"
        return "regressed" if self.regressed is not None else "new" if self.first_seen >= since else "ongoing"

    def describe(self, since: float, minions: Iterable[str], ack: "StoredAck | None") -> FleetProblem:
        names, acknowledged = sorted(minions), None
        if ack:
            uncovered = sorted(set(names).difference(ack.minions))
            acknowledged = Ack(ack.by, ack.reason, timestamp(ack.at), timestamp(ack.until), uncovered)
        return FleetProblem(
            id=self.id,
            kind=self.kind,
            phase=self.phase(since),
            sls=self.sls,
            state_id=self.state_id,
            reason=self.reason,
            minions=names,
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
    """A problem was `opened`, `regressed` or `fixed`. `problem` is a copy from that moment."""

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
        rows = self._database.run("SELECT problem, body FROM reconcile_history_acks")
        acks = {problem: ack for problem, body in rows if (ack := _decode_ack(body)).fixed}
        self.load(acks)
        problems = (each for each in map(self.get, acks) if each and each.fixed is None)
        return {each.id: acks[each.id] for each in problems if each.last_seen <= acks[each.id].at}

    def see(self, sighting: Sighting, minion: str, at: float, jid: str | None, *, joins: bool) -> None:
        """`joins` says that the minion did not have the problem until now."""
        problem, change = self.get(sighting.id), None
        if problem is None:
            problem, change = StoredProblem(*sighting, at, jid, minion), "opened"
        elif problem.fixed is not None:
            problem.fixed, problem.regressed, change = None, at, "regressed"
            self._members[problem.id] = {}
            self._restarted.add(problem.id)
        elif at < problem.first_seen:
            problem.first_seen, problem.first_jid, problem.first_minion = at, jid, minion
        if change or at >= problem.last_seen:
            problem.last_seen, problem.last_jid, problem.reason = at, jid, sighting.reason
        if joins or change:
            problem.open_on += 1
            self._members.setdefault(problem.id, {})[minion] = True
        self._known[problem.id] = self._touched[problem.id] = problem
        if change:
            self.changes.append(ProblemChange(change, msgspec.structs.replace(problem), at))

    def leave(self, problem_id: str, minion: str, at: float) -> None:
        problem = self.get(problem_id)
        if problem is None or problem.fixed is not None:
            return
        problem.open_on -= 1
        self._members.setdefault(problem_id, {})[minion] = False
        self._touched[problem_id] = problem
        if not problem.open_on:
            problem.fixed = at
            self.changes.append(ProblemChange("fixed", msgspec.structs.replace(problem), at))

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
        rows = self._database.run("SELECT problem, body FROM reconcile_history_acks WHERE until > ?", [now])
        acks = {problem: _decode_ack(body) for problem, body in rows}
        members, described = self.members({each.id for each in problems}), []
        for each in problems:
            minions = [
                minion
                for minion, still in members[each.id].items()
                if (still or each.fixed is not None) and (within is None or minion in within)
            ]
            ack = acks.get(each.id)
            described.append(each.describe(since, minions, ack if ack and ack.regressed == each.regressed else None))
        return described

    def save(self) -> None:
        database = self._database
        problems = [(each.id, each.kind, each.fixed, _encode(each)) for each in self._touched.values()]
        upsert(database, "problems", "id", "kind, fixed, body", problems)
        database.among("DELETE FROM reconcile_history_members WHERE problem IN ({})", self._restarted)
        members = [(each, minion, int(has)) for each, some in self._members.items() for minion, has in some.items()]
        upsert(database, "members", "problem, minion", "open", members)


def save_ack(database: Database, problem_id: str, ack: StoredAck) -> None:
    upsert(database, "acks", "problem", "until, body", [(problem_id, ack.until, _encode(ack))])
