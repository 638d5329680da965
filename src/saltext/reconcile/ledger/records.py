"""Defines the ledger's records. They only ever add facts, so they can be applied twice and in any order."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgpack

from saltext.reconcile.judge.budgets import Budgets
from saltext.reconcile.model.status import RANK, STATUSES, Verdict
from saltext.reconcile.model.targets import may_match
from saltext.reconcile.packing import pack, unpack

if TYPE_CHECKING:  # It imports msgspec, which a worker does without.
    from saltext.reconcile.model.rollout import Progress

T = TypeVar("T")
# This is the key of a `targets` note that was made from Salt's job cache.
FROM_JOB_CACHE = "job cache"
# A note of this kind is kept under an `orchestration_jid` that a caller chose, and holds the orchestration's own jid.
ALIAS = "alias"
# A note of this kind says that no return of the job may be kept.
NOCACHE = "nocache"
# A note of this kind holds what a rerun needs in order to keep the target and the batches of a batch run.
BATCHES = "batches"
# The first says that the engine has asked who is expected. The second lists minions that the target does not match.
EXPECTED, NOT_MATCHED = "expected", "not matched"

# A minion has one row for each phase of a job that it reached, and the highest is its verdict.
PHASES = {"running": 0, "busy": 1, "offline": 2, "lost": 3}
RETURNED = 8
RELAYED = 9
# A minion's own return to the master of masters outranks whatever a syndic says for it.
RETURNED_TO_TOP = 10

CHANGED, REBOOT, DRY_RUN = 1, 2, 4
_STATUS_BITS = 3
# This flag marks a verdict that was made from Salt's job cache. The real verdict replaces it if that turns up.
STAND_IN = 1 << 16
# The return came from a minion side that worked.
MINION_SIDE = 1 << 20
# A body starts with one of these, unless it is compressed: it is as it was returned, it is redacted, or it is erased.
EXACT_BODY, REDACTED_BODY, NO_BODY = b"\x92", b"\x93", b"\0"
# `deflate` compresses bodies of these sizes.
_COMPRESSED = range(1 << 10, 1 << 20)


class JobRecord(NamedTuple):
    jid: str
    fun: str
    started: float
    # The gate compares jobs by this hash of their arguments. It is empty for a dry run.
    args_key: str
    # `JobInfo.unpack` reads this.
    info: bytes


@dataclass(frozen=True, slots=True)
class JobInfo:
    """The unpacked `info` of a job's record. It is false while the ledger lacks that record."""

    recorded: bool = False
    args: Any = field(default_factory=list)
    # The arguments or the target held secrets or were too large, so they are not exactly what was sent.
    redacted: bool = False
    # Only a compound command has these.
    functions: list[str] | None = None
    tgt: object = None
    tgt_type: object = None
    user: object = None
    schedule: object = None
    ssh: bool = False
    # This master follows the job. A runner or salt-ssh works on it there, in the process `pid`.
    master: str | None = None
    pid: int | None = None
    # Syndics may name more minions until this time.
    open_until: float = 0
    budgets: Budgets = field(default_factory=dict)
    audit_budgets: Budgets = field(default_factory=dict)
    # These are keyed digests of its `pillar`, and of its other `arguments` if those held a secret.
    digests: Mapping[str, str] = field(default_factory=dict)
    # Its target is not by id, so it settles only once the engine has asked who else is expected.
    asks_who: bool = False
    delimiter: str = ":"

    def __bool__(self) -> bool:
        return self.recorded

    @classmethod
    def unpack(cls, packed: bytes | None) -> "JobInfo":
        return cls(True, **known_fields(unpack(packed), cls.__dataclass_fields__)) if packed else cls()


class Publication(NamedTuple):
    """The unpacked body of a `targets` note, which says that the job was sent to some minions."""

    at: float
    minions: Sequence[str]
    master: str | None = None
    # The job came from the master of masters.
    relayed: bool = False
    # A batch run means to reach these minions, and pauses for `wait` seconds between batches.
    planned: Sequence[str] = ()
    wait: float = 0
    # This syndic passed the job on, and owes no return of its own.
    passed_on: str | None = None
    # The syndic that named these minions.
    syndic: str | None = None
    # The syndic had these minions earlier. They are expected unless it names others for this job.
    presumed: bool = False


class RowDetails(NamedTuple):
    """A row's retcodes, with the rest of its unpacked `extra`."""

    retcode: object
    raw_retcode: object
    # Each result is its id, status, policy and reason, whether it was skipped, and whether it was judged earlier.
    results: list[tuple[str, str, str | None, str | None, bool, bool]] | None = None
    audit: tuple[str, str | None, str | None, bool, bool] | None = None
    # This is `...` unless the whole return was replaced.
    raw_return: object = ...
    raw_success: bool | None = None
    # If `audit` passes and the row does not, or the other way round, these rules make it so.
    turning_rules: list[str] | None = None
    retried: dict[str, int] | None = None
    # This has the reason that each of `turning_rules` gave, if that is not the reason of `audit`.
    turning_reasons: dict[str, str] | None = None
    # The errors that the return does not show, redacted, in the form that `Observed.from_report` reads.
    observed: dict[str, dict[str, str]] | None = None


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
    # Few rows have this. `details` reads it.
    extra: bytes | None = None

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.status, self.policy, self.reason, bool(self.flags & CHANGED), bool(self.flags & REBOOT))

    def details(self) -> RowDetails:
        extra = known_fields(unpack(self.extra), RowDetails._fields) if self.extra else {}
        return RowDetails(**{"retcode": self.retcode, "raw_retcode": self.raw_retcode, **extra})


class VerdictRecord(NamedTuple):
    row: Row
    fun: str
    # These rules applied to the return or to a part of it.
    rules: tuple[str, ...] = ()
    # `pack_body` makes this from the rewritten return and its outputter.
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
    # This is the probe's own jid.
    probe: str
    at: float
    # The minion is working on these jids, which spaces separate.
    jids: str


Record = JobRecord | VerdictRecord | Note | Done | ProbeAnswer
_KINDS = (JobRecord, VerdictRecord, Note, Done, ProbeAnswer)


@dataclass(slots=True)
class RecordedJob:
    """All that is recorded of one job."""

    jid: str
    fun: str = ""
    started: float = 0
    info: JobInfo = field(default_factory=JobInfo)
    version: int = 0
    rows: dict[tuple[str, int], Row] = field(default_factory=dict)
    notes: dict[tuple[str, str], Note] = field(default_factory=dict)
    args_key: str | None = None
    # A rollout has its progress, its retries under other jids, and the verdicts that these put in place of its own.
    rollout: "Progress | None" = None
    retries: dict[str, "RecordedJob"] = field(default_factory=dict)
    latest: dict[str, Row] = field(default_factory=dict)

    def noted(self, kind: str) -> list[tuple[Note, Any]]:
        """List the notes of one kind with their contents, oldest first."""
        notes = sorted((note for note in self.notes.values() if note.kind == kind), key=lambda note: note.at)
        return [(note, unpack(note.body)) for note in notes]

    def add(self, row: Row) -> None:
        """The first row of a minion and phase stands, unless it only stands in for this one."""
        known = self.rows.setdefault(row[1:3], row)
        if known.flags & STAND_IN > row.flags & STAND_IN:
            self.rows[row[1:3]] = row

    def current(self) -> dict[str, Row]:
        """Give each minion's highest row. A return from a minion that the job did not target is left out."""
        strays = self.strays()
        return {key[0]: self.rows[key] for key in sorted(self.rows) if key[1] < RETURNED or key[0] not in strays}

    def strays(self) -> dict[str, Row]:
        """Give the returns of minions that the job did not target. Salt stores one from any minion for any jid."""
        publications, info = self.publications(), self.info
        # Salt's job cache does not list all of a job's targets, and a job that a minion started has none.
        if not publications or not info or ("targets", FROM_JOB_CACHE) in self.notes:
            return {}
        listed = {minion for each in publications for minion in (*each.minions, *each.planned)}
        syndics = bool(info.open_until) or any(each.relayed for each in publications)
        return {
            minion: row
            for (minion, phase), row in self.rows.items()
            if phase >= RETURNED
            and minion not in listed
            and not may_match(info.tgt, info.tgt_type, minion, syndics=syndics)
        }

    def from_untrusted_syndics(self) -> list[tuple[str, str, str]]:
        """List the minion, the sender and the status of each return that came from a syndic which is not known."""
        return [(minion, sender, status) for _, (minion, sender, status) in self.noted("unknown syndic")]

    def without_untrusted(self, cached: Mapping[str, T]) -> dict[str, T]:
        """Salt's job cache holds such returns as if the minions had sent them."""
        spoken_for = {minion for minion, _, _ in self.from_untrusted_syndics()}
        return {minion: ret for minion, ret in cached.items() if minion not in spoken_for}

    def verdicts(self) -> dict[str, Row]:
        """Give each minion's latest verdict, leaving out the silence of a syndic that passed the job on."""
        rows = dict(sorted((self.current() | self.latest).items())) if self.latest else self.current()
        for syndic in {each.passed_on for each in self.publications()}:
            if syndic in rows and rows[syndic].phase < RETURNED:
                del rows[syndic]
        return rows

    def publications(self) -> list[Publication]:
        found = [
            Publication(note.at, **known_fields(body, Publication._fields)) for note, body in self.noted("targets")
        ]
        heard = {each.syndic for each in found if not each.presumed}
        return [each for each in found if not (each.presumed and each.syndic in heard)]

    def targets(self) -> dict[str, float | None]:
        """Give the time when the job was sent to each minion that owes a return, or None if it awaits its batch."""
        sent: dict[str, float | None] = {}
        publications = self.publications()
        for each in publications:
            sent.update((minion, None) for minion in each.planned if minion not in sent)
            sent.update((minion, each.at) for minion in each.minions if sent.get(minion) is None)
        owe_none = {each.passed_on for each in publications}.union(*(names for _, names in self.noted(NOT_MATCHED)))
        return {minion: at for minion, at in sent.items() if minion not in owe_none}

    @property
    def awaits_targets(self) -> bool:
        return self.info.asks_who and (EXPECTED, "") not in self.notes

    def applied_states(self) -> dict[str, list[str]]:
        """Give the ids of the states that each minion has reported in state events."""
        applied: dict[str, list[str]] = {}
        for _, (minion, state) in self.noted("progress"):
            applied.setdefault(minion, []).append(state)
        return applied

    def seen_working(self, minion: str) -> bool:
        """Tell whether the minion has ever answered a probe with this job among its own."""
        return (minion, PHASES["running"]) in self.rows

    @property
    def ran_on_master(self) -> bool:
        return self.fun.startswith(("runner.", "wheel."))


def known_fields(stored: Mapping[str, object], names: Collection[str]) -> dict[str, Any]:
    """Drop the keys that this version has no field for, such as those that an earlier release stored."""
    return {key: value for key, value in stored.items() if key in names}


def flags(verdict: Verdict, statuses: set[str], dry_run: bool) -> int:
    bits = sum(1 << RANK[status] for status in statuses if status != verdict.status)
    return bits << _STATUS_BITS | CHANGED * verdict.changed | REBOOT * verdict.reboot | DRY_RUN * dry_run


def statuses_under(row: Row) -> list[str]:
    """List the statuses of the row's results, other than its own."""
    return [status for status in STATUSES if row.flags >> _STATUS_BITS >> RANK[status] & 1]


def pack_body(value: object, out: str | None) -> bytes:
    """Raises ValueError if `value` is nested too deeply."""
    return pack((value, out))


def unpack_body(body: bytes) -> tuple[object, str | None]:
    """Give the return and its outputter."""
    value, out, *_ = unpack(inflate(body))
    return value, out


def is_redacted(body: bytes) -> bool:
    return inflate(body).startswith(REDACTED_BODY)


def deflate(body: bytes) -> bytes:
    """Compress a body for the outbox. Format 1 stored them so."""
    return zlib.compress(body, 1) if len(body) in _COMPRESSED and not body.startswith(b"x") else body


def inflate(body: bytes) -> bytes:
    """Undo `deflate`. A zlib stream starts with `x`, and a packed pair never does."""
    return zlib.decompress(body) if body.startswith(b"x") else body


def encode(record: Record) -> bytes:
    return pack((_KINDS.index(type(record)), record))


def decode(data: bytes) -> Record:
    kind, values = msgpack.unpackb(data, use_list=False, unicode_errors="surrogatepass")
    if _KINDS[kind] is VerdictRecord:
        row, fun, rules, body = values
        return VerdictRecord(Row(*row), fun, rules, None if body and body.startswith(NO_BODY) else body)
    record: Record = _KINDS[kind](*values)
    return record


def is_first_verdict(record: Record) -> bool:
    """Tell whether it is the verdict on a return as it arrived. Only the engine's verdicts can be made again."""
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
