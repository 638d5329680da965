"""What the ledger holds. Records only ever add facts, so they can be applied twice and in any order."""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgpack

from saltext.reconcile.model.status import RANK, STATUSES, Verdict
from saltext.reconcile.packing import pack, unpack

# A minion has one row for each phase of a job that it reached, and the highest is its verdict.
PHASES = {"running": 0, "busy": 1, "offline": 2, "lost": 3}
RETURNED = 8
RELAYED = 9

CHANGED, REBOOT, DRY_RUN = 1, 2, 4
_STATUS_BITS = 3
# Made from Salt's job cache. The verdict that it stands in for replaces it, should that turn up.
STAND_IN = 1 << 16
# Bodies of these sizes are compressed. A smaller one gains little, and a larger one would delay its return.
_COMPRESSED = range(1 << 10, 1 << 20)


class JobRecord(NamedTuple):
    jid: str
    fun: str
    started: float
    # What the gate compares. Empty for a dry run.
    args_key: str
    # Packed: args, target, user, budgets and the like.
    info: bytes


class Row(NamedTuple):
    """A verdict on one minion."""

    jid: str
    minion: str
    phase: int
    at: float
    status: str
    flags: int = 0
    retcode: int | None = None
    raw_retcode: int | None = None
    policy: str | None = None
    reason: str | None = None
    revision: str | None = None
    # Packed, and rare: notable results, what audit would change, retcodes that are not numbers.
    extra: bytes | None = None

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.status, self.policy, self.reason, bool(self.flags & CHANGED), bool(self.flags & REBOOT))


class VerdictRecord(NamedTuple):
    row: Row
    fun: str
    # The rules that applied.
    rules: tuple[str, ...] = ()
    # From `pack_body`: the return as rewritten, and its outputter.
    body: bytes | None = None


class Note(NamedTuple):
    """Any other fact about a job: its `targets`, a `step`, its `steps`, a state's `progress`, that it was `killed`."""

    jid: str
    kind: str
    key: str
    at: float
    body: bytes


class Done(NamedTuple):
    """A job has settled. `version` grows with each late return."""

    jid: str
    fun: str
    started: float
    status: str
    version: int


class ProbeAnswer(NamedTuple):
    """A minion's latest answer to a probe: about the job `subject`, or with an empty one about all its jobs."""

    minion: str
    subject: str
    # The probe's jid.
    probe: str
    at: float
    # The jids that it is working on, separated by spaces.
    jids: str


Record = JobRecord | VerdictRecord | Note | Done | ProbeAnswer
_KINDS = (JobRecord, VerdictRecord, Note, Done, ProbeAnswer)


@dataclass(slots=True)
class RecordedJob:
    """All that is recorded of one job."""

    jid: str
    fun: str = ""
    started: float = 0
    info: dict[str, Any] = field(default_factory=dict)
    version: int = 0
    rows: dict[tuple[str, int], Row] = field(default_factory=dict)
    notes: dict[tuple[str, str], Note] = field(default_factory=dict)

    def noted(self, kind: str) -> list[tuple[Note, Any]]:
        """The notes of one kind with their contents, oldest first."""
        notes = sorted((note for note in self.notes.values() if note.kind == kind), key=lambda note: note.at)
        return [(note, unpack(note.body)) for note in notes]

    def add(self, row: Row) -> None:
        """The first row of a minion and phase stands, unless it only stands in for this one."""
        known = self.rows.setdefault(row[1:3], row)
        if known.flags & STAND_IN > row.flags & STAND_IN:
            self.rows[row[1:3]] = row

    def current(self) -> dict[str, Row]:
        return {minion: self.rows[minion, phase] for minion, phase in sorted(self.rows)}


def flags(verdict: Verdict, statuses: set[str], dry_run: bool) -> int:
    bits = sum(1 << RANK[status] for status in statuses if status != verdict.status)
    return bits << _STATUS_BITS | CHANGED * verdict.changed | REBOOT * verdict.reboot | DRY_RUN * dry_run


def statuses_under(row: Row) -> list[str]:
    """The statuses of the row's results, other than its own."""
    return [status for status in STATUSES if row.flags >> _STATUS_BITS >> RANK[status] & 1]


def pack_body(value: Any, out: str | None) -> bytes:
    """Raises ValueError if `value` is nested too deeply."""
    packed = pack((value, out))
    return zlib.compress(packed, 1) if len(packed) in _COMPRESSED else packed


def unpack_body(body: bytes) -> Any:
    """The return and its outputter. A zlib stream starts with `x`, and a packed pair never does."""
    return unpack(zlib.decompress(body) if body.startswith(b"x") else body)


def encode(record: Record) -> bytes:
    return pack((_KINDS.index(type(record)), record))


def decode(data: bytes) -> Record:
    kind, values = msgpack.unpackb(data, use_list=False, unicode_errors="surrogatepass")
    if _KINDS[kind] is VerdictRecord:
        return VerdictRecord(Row(*values[0]), *values[1:])
    record: Record = _KINDS[kind](*values)
    return record


def is_first_verdict(record: Record) -> bool:
    """Whether it is the verdict on a return as it arrived, which unlike the engine's findings cannot be made again."""
    if not isinstance(record, VerdictRecord):
        return False
    return record.row.phase >= RETURNED and not record.row.flags & STAND_IN


def time_of(record: Record) -> float:
    if isinstance(record, (JobRecord, Done)):
        return record.started
    return record.row.at if isinstance(record, VerdictRecord) else record.at


def jid_of(record: Record) -> str:
    return (
        record.row.jid if isinstance(record, VerdictRecord) else "" if isinstance(record, ProbeAnswer) else record.jid
    )
