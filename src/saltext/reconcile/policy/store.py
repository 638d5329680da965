"""The last good policies of the master and of each minion, on disk, where every worker finds them."""

import contextlib
import functools
import hashlib
import json
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from saltext.reconcile import files
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.mirror import MirroredFolder
from saltext.reconcile.policy.rulebook import EMPTY, Policies, Rulebook
from saltext.reconcile.text import brief

# The owner of a pillar is a minion, given by its id, or the master.
MASTER = None
_NO_POLICIES = language.revision(EMPTY)
_REVISION = re.compile(r"[0-9a-f]{12}").fullmatch
_MAX_PROBLEMS = 50
# A worker keeps the rules of this many minions compiled. Minions that have the same policies count once.
_MAX_OWNERS = 32_768
# The longest time from a minion's first request for its pillar to its start event.
_START_SECONDS = 60
_DAMAGED = "Its stored policies are damaged or gone. Run salt-run reconcile.refresh with a target that includes it."


class Pointer(TypedDict, total=False):
    """Which policy set an owner has, the pillarenv that it came from, and when compiling that pillar began."""

    revision: str
    pillarenv: str | None
    read_at: float


class RefusalFile(TypedDict):
    """Why a pillar is refused, and since when. `minion` is None for the master's."""

    minion: str | None
    problems: list[str]
    at: float


class LostPoliciesError(LookupError):
    """No whole copy of a policy set is left."""


class PolicyStore:
    """Policy sets are stored once, under their revision. Each owner has a small file that points to one."""

    def __init__(self, folder: Path, mirror: Path | None = None, *, reads_minions: bool = True) -> None:
        self.folder, self.reads_minions = folder, reads_minions
        self._files = MirroredFolder(folder, mirror)
        self._pointers: dict[str | None, tuple[int, str]] = {}
        self._validated: dict[bytes, str | InvalidError] = {}
        self._book = functools.lru_cache(maxsize=_MAX_OWNERS)(self._open_book)
        self._compiled = functools.lru_cache(maxsize=2)(lambda revision: Policies(self.policy_set(revision)))
        self._path = functools.lru_cache(maxsize=_MAX_OWNERS)(self._path_of)

    def _path_of(self, owner: str | None, kind: str = "owners") -> str:
        return f"{self.folder}/{_name(owner, kind)}"

    def pointer(self, owner: str | None) -> Pointer:
        """It is empty for an owner whose pillar has never been accepted."""
        return self._files.read(_name(owner), _parse_pointer) or {}

    def revision(self, owner: str | None) -> str:
        """The revision in force. It costs one `stat` while nothing changes."""
        if owner is not MASTER and not self.reads_minions:
            return _NO_POLICIES
        try:
            stat = os.stat(self._path(owner))
            stamp = hash((stat.st_ino, stat.st_mtime_ns))
        except FileNotFoundError:
            stamp = 0
        known = self._pointers.get(owner)
        if known is None or known[0] != stamp:
            # If no copy of the pointer can be read, what was in force in this process stays so.
            revision = self.pointer(owner).get("revision", known[1] if known else _NO_POLICIES)
            known = self._pointers[owner] = (stamp, revision)
        return known[1]

    def has_policies(self, owner: str | None) -> bool:
        """Whether policies from an accepted pillar of this owner can still be read."""
        return self._files.read(_name(owner), self._whole_revision) is not None

    def has_own_policies(self, minion: str) -> bool:
        """Whether other policies than the master's are in force for the minion."""
        return self.revision(minion) not in (self.revision(MASTER), _NO_POLICIES)

    def differs_from_master(self, pillar: Mapping[str, object]) -> bool:
        return self._store(pillar.get("reconcile")) not in (self.revision(MASTER), _NO_POLICIES)

    def book(self, minion: str | None) -> Rulebook:
        """The rules in force for this minion's results."""
        master = self.revision(MASTER)
        own = _NO_POLICIES if minion is None else self.revision(minion)
        try:
            return self._book_of(master, own)
        except LostPoliciesError:
            return self._book_of(self._if_whole(MASTER, master), self._if_whole(minion, own))

    def _book_of(self, master: str, own: str) -> Rulebook:
        return self._book(master if own in (master, _NO_POLICIES) else f"{master}+{own}")

    def _if_whole(self, owner: str | None, revision: str) -> str:
        """A set that is lost gives way to the empty one, and shows in `status` until its pillar is read again."""
        if self._read_set(revision) is not None:
            return revision
        # The damage may be in the pointer, whose other copy then names a set that is whole.
        if other := self._files.read(_name(owner), self._whole_revision):
            return other
        if not self.refusal(owner):
            self.refuse(owner, [_DAMAGED])
        return _NO_POLICIES

    def _whole_revision(self, pointer: bytes) -> str:
        revision = _parse_pointer(pointer)["revision"]
        if self._read_set(revision) is None:
            raise ValueError("the file names a set that is lost")
        return revision

    def book_at(self, revision: str) -> Rulebook | None:
        """The rules that a verdict with this revision was judged by, if this master still has them."""
        try:
            return self._book(revision)
        except LostPoliciesError:
            return None

    def _open_book(self, revision: str) -> Rulebook:
        master, _, own = revision.partition("+")
        return Rulebook(self._compiled(master), self.policy_set(own) if own else None, revision=revision)

    def policy_set(self, revision: str) -> PolicySet:
        policies = self._read_set(revision)
        if policies is None:
            raise LostPoliciesError(f"the stored policies of revision {revision} are damaged or gone")
        return policies

    def _read_set(self, revision: str) -> PolicySet | None:
        def parse(data: bytes) -> PolicySet:
            policies: PolicySet = json.loads(data)
            if language.revision(policies) != revision:
                raise ValueError("the file does not hold this revision")
            return policies

        return EMPTY if revision == _NO_POLICIES else self._files.read(f"sets/{os.path.basename(revision)}", parse)

    def offer(
        self, owner: str | None, pillar: Mapping[str, object], read_at: float | None = None, **source: str | None
    ) -> bool:
        """Put the policies of a compiled pillar in force, or refuse them whole. Returns whether they were taken.

        `read_at` is when compiling it began. A slow compile must not undo one that began after it.
        """
        if owner is not MASTER and not self.reads_minions:
            return False
        old, now = self.pointer(owner), time.time()
        if read_at is not None and read_at < old.get("read_at", 0) <= now:
            return False
        if errors := pillar.get("_errors"):
            listed = errors if isinstance(errors, list) else [errors]
            self.refuse(owner, [f"The pillar did not render: {brief(error)}" for error in listed])
            return False
        revision = self._store(pillar.get("reconcile"))
        if isinstance(revision, InvalidError):
            self.refuse(owner, revision.lines())
            return False
        if (new := {**old, **source, "revision": revision}) != old:
            files.replace(Path(self._path(owner)), json.dumps({**new, "read_at": read_at or now}).encode())
        if revision == _NO_POLICIES:
            self._files.drop_copy(_name(owner))
        else:
            self._files.copy(f"sets/{revision}")
            self._files.copy(_name(owner))
        Path(self._path(owner, "refused")).unlink(missing_ok=True)
        return True

    def offer_from_request(
        self, minion: str, pillar: Mapping[str, object], pillarenv: str | None, read_at: float, *, refresh: bool
    ) -> None:
        """Take a pillar that a minion asked for, unless its `pillarenv` may have come from a command line.

        Such a request looks the same as a minion's first, so it is held until `minion_started` tells them apart.
        """
        held = Path(self._path(minion, "held"))
        if refresh or self.pointer(minion).get("pillarenv") == pillarenv:
            held.unlink(missing_ok=True)
            self.offer(minion, pillar, read_at, pillarenv=pillarenv)
        else:
            files.replace(held, pack((pillarenv, {key: pillar.get(key) for key in ("reconcile", "_errors")})))

    def minion_started(self, minion: str) -> None:
        """The pillar that a minion asked for just before it announced its start is the one that it lives by."""
        held = Path(self._path(minion, "held"))
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError):  # It is not there, or is damaged.
            if time.time() - held.stat().st_mtime < _START_SECONDS:
                pillarenv, pillar = unpack(held.read_bytes())
                self.offer(minion, pillar, pillarenv=pillarenv)
            held.unlink()

    def _store(self, raw: object) -> str | InvalidError:
        """Validate and store a set. A fleet mostly shares one, so each process does that once."""
        key = hashlib.sha256(json.dumps(_with_text_keys(raw), default=repr).encode()).digest()
        known = self._validated.get(key)
        if known is not None and (not isinstance(known, str) or self._read_set(known)):
            return known
        try:
            policies = language.validate(raw)
            known = language.revision(policies)
            if self._read_set(known) is None:
                files.replace(self.folder / "sets" / known, json.dumps(policies).encode())
        except InvalidError as error:
            known = error.with_traceback(None)
        if len(self._validated) > 1000:
            self._validated.clear()
        self._validated[key] = known
        return known

    def refuse(self, owner: str | None, problems: list[str]) -> None:
        """Note why the owner's pillar was refused. Its last good set stays in force."""
        problems = problems[:_MAX_PROBLEMS]
        if self.problems(owner) != problems:
            files.replace(
                Path(self._path(owner, "refused")),
                json.dumps({"minion": owner, "problems": problems, "at": time.time()}).encode(),
            )

    def refusal(self, owner: str | None) -> RefusalFile | None:
        return self._files.read(_name(owner, "refused"), _parse_refusal)

    def problems(self, owner: str | None) -> list[str]:
        """Why the owner's pillar is refused, if it is."""
        refusal = self.refusal(owner)
        return refusal["problems"] if refusal else []

    def refusals(self) -> list[RefusalFile]:
        """The pillars that are refused now."""
        found = (self._files.read(f"refused/{path.name}", _parse_refusal) for path in self._files.paths("refused"))
        read = (each for each in found if each and (self.reads_minions or each["minion"] is MASTER))
        return sorted(read, key=lambda refusal: refusal["minion"] or "")

    def tidy(self, minions: list[str], before: float) -> None:
        """Forget minions whose keys are gone, and sets that went out of use before `before`."""
        owners = (MASTER, *minions)
        keep = {os.path.basename(_name(owner)) for owner in owners}
        for path in [path for kind in ("owners", "refused", "held") for path in self._files.paths(kind)]:
            if path.name not in keep:
                path.unlink(missing_ok=True)
        used = {self.pointer(owner).get("revision") for owner in owners}
        for path in self._files.paths("sets"):
            if path.name in used:
                path.touch()
            elif path.stat().st_mtime < before:
                path.unlink(missing_ok=True)


def in_force_after_refusal(has_policies: bool) -> str:
    if has_policies:
        return "the last good policies stay in force"
    return "no earlier policies from it are stored, so a result that one of them would fail now passes"


def _name(owner: str | None, kind: str = "owners") -> str:
    return f"{kind}/{'master' if owner is None else files.name_for(owner)}"


def _read_object(data: bytes, **types: tuple[type, ...]) -> Any:
    """Keep the keys of a JSON object that `types` names. Importing msgspec would cost each `salt-run` 7 ms."""
    found = json.loads(data)
    if not isinstance(found, dict) or any(type(found[key]) not in types[key] for key in types.keys() & found.keys()):
        raise ValueError("the file holds something else")
    return {key: found[key] for key in types if key in found}


def _parse_pointer(data: bytes) -> Pointer:
    pointer: Pointer = _read_object(data, revision=(str,), pillarenv=(str, type(None)), read_at=(int, float))
    if not _REVISION(pointer.get("revision", "")):
        raise ValueError("the file names no revision")
    return pointer


def _parse_refusal(data: bytes) -> RefusalFile:
    refusal: RefusalFile = _read_object(data, minion=(str, type(None)), problems=(list,), at=(int, float))
    if refusal.keys() != RefusalFile.__required_keys__ or not all(
        isinstance(each, str) for each in refusal["problems"]
    ):
        raise ValueError("the file holds no refusal")
    return refusal


def _with_text_keys(raw: object) -> object:
    """`raw` in a form that JSON takes, though YAML allows keys of any type."""
    if isinstance(raw, dict):
        return {repr(key): _with_text_keys(value) for key, value in raw.items()}
    return [_with_text_keys(each) for each in raw] if isinstance(raw, list) else raw
