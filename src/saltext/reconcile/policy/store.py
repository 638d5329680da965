"""The last good policies of the master and of each minion, on disk, where every worker finds them."""

import contextlib
import functools
import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

from saltext.reconcile import files
from saltext.reconcile.packing import pack, unpack
from saltext.reconcile.policy import language
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.rulebook import EMPTY, Policies, Rulebook
from saltext.reconcile.text import brief

# The owner of a pillar is a minion, given by its id, or the master.
MASTER = None
_NO_POLICIES = language.revision(EMPTY)
_MAX_PROBLEMS = 50
# The longest time from a minion's first request for its pillar to its start event.
_START_SECONDS = 60


class Pointer(TypedDict, total=False):
    """Which policy set an owner has, the pillarenv that it came from, and when compiling that pillar began."""

    revision: str
    pillarenv: str | None
    read_at: float


class Refusal(TypedDict, total=False):
    """Why a pillar is refused, and since when. `minion` is None for the master's."""

    minion: str | None
    problems: list[str]
    at: float


class PolicyStore:
    """Policy sets are stored once, under their revision. Each owner has a small file that points to one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._prefix = f"{folder}/"
        self._pointers: dict[str | None, tuple[int, str]] = {}
        self._validated: dict[bytes, str | InvalidError] = {}
        self._book = functools.lru_cache(maxsize=2048)(self._open_book)
        self._compiled = functools.lru_cache(maxsize=2)(lambda revision: Policies(self.policy_set(revision)))
        self._path = functools.lru_cache(maxsize=16_384)(self._path_of)

    def _path_of(self, owner: str | None, kind: str = "owners") -> str:
        name = "master" if owner is None else files.name_for(owner)
        return f"{self._prefix}{kind}/{name}"

    def pointer(self, owner: str | None) -> Pointer:
        """It is empty for an owner whose pillar has never been accepted."""
        return cast(Pointer, _load(self._path(owner)))

    def revision(self, owner: str | None) -> str:
        """The revision in force. It costs one `stat` while nothing changes."""
        try:
            stat = os.stat(self._path(owner))
        except FileNotFoundError:
            # If the cache was wiped under a running master, what was in force stays so.
            return self._pointers.get(owner, (0, _NO_POLICIES))[1]
        stamp = hash((stat.st_ino, stat.st_mtime_ns))
        known = self._pointers.get(owner)
        if known is None or known[0] != stamp:
            known = self._pointers[owner] = (stamp, self.pointer(owner).get("revision", _NO_POLICIES))
        return known[1]

    def book(self, minion: str | None) -> Rulebook:
        """The rules in force for this minion's results."""
        master = self.revision(MASTER)
        own = _NO_POLICIES if minion is None else self.revision(minion)
        return self._book(master if own in (master, _NO_POLICIES) else f"{master}+{own}")

    def book_at(self, revision: str) -> Rulebook | None:
        """The rules that a verdict with this revision was judged by, if this master still has them."""
        try:
            return self._book(revision)
        except OSError:
            return None

    def _open_book(self, revision: str) -> Rulebook:
        master, _, own = revision.partition("+")
        return Rulebook(self._compiled(master), self.policy_set(own) if own else None, revision=revision)

    def policy_set(self, revision: str) -> PolicySet:
        if revision == _NO_POLICIES:
            return EMPTY
        policies: PolicySet = json.loads((self.folder / "sets" / os.path.basename(revision)).read_bytes())
        return policies

    def offer(
        self, owner: str | None, pillar: Mapping[str, Any], read_at: float | None = None, **source: str | None
    ) -> bool:
        """Put the policies of a compiled pillar in force, or refuse them whole. Returns whether they were taken.

        `read_at` is when compiling it began. A slow compile must not undo one that began after it.
        """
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
        Path(self._path(owner, "refused")).unlink(missing_ok=True)
        return True

    def offer_from_request(
        self, minion: str, pillar: Mapping[str, Any], pillarenv: str | None, read_at: float, *, refresh: bool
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
        with contextlib.suppress(FileNotFoundError):
            if time.time() - held.stat().st_mtime < _START_SECONDS:
                pillarenv, pillar = unpack(held.read_bytes())
                self.offer(minion, pillar, pillarenv=pillarenv)
            held.unlink()

    def _store(self, raw: object) -> str | InvalidError:
        """Validate and store a set. A fleet mostly shares one, so each process does that once."""
        key = hashlib.sha256(json.dumps(_with_text_keys(raw), default=repr).encode()).digest()
        known = self._validated.get(key)
        if known is not None and (not isinstance(known, str) or (self.folder / "sets" / known).exists()):
            return known
        try:
            policies = language.validate(raw)
            known = language.revision(policies)
            if not _load(path := self.folder / "sets" / known):  # A power cut can leave it empty or cut short.
                files.replace(path, json.dumps(policies).encode())
        except InvalidError as error:
            known = error.with_traceback(None)
        if len(self._validated) > 1000:
            self._validated.clear()
        self._validated[key] = known
        return known

    def refuse(self, owner: str | None, problems: list[str]) -> None:
        """Note why the owner's pillar was refused. Its last good set stays in force."""
        problems = problems[:_MAX_PROBLEMS]
        if self.refusal(owner).get("problems") != problems:
            files.replace(
                Path(self._path(owner, "refused")),
                json.dumps({"minion": owner, "problems": problems, "at": time.time()}).encode(),
            )

    def refusal(self, owner: str | None) -> Refusal:
        return cast(Refusal, _load(self._path(owner, "refused")))

    def refusals(self) -> list[Refusal]:
        """The pillars that are refused now."""
        found = (cast(Refusal, _load(path)) for path in (self.folder / "refused").glob("[!.]*"))
        return sorted(filter(None, found), key=lambda refusal: refusal["minion"] or "")

    def tidy(self, minions: list[str], before: float) -> None:
        """Forget minions whose keys are gone, and sets that went out of use before `before`."""
        keep = {os.path.basename(self._path_of(owner)) for owner in (MASTER, *minions)}
        for path in [path for kind in ("owners", "refused", "held") for path in self.folder.glob(f"{kind}/[!.]*")]:
            if path.name not in keep:
                path.unlink(missing_ok=True)
        used = {_load(path).get("revision") for path in self.folder.glob("owners/[!.]*")}
        for path in self.folder.glob("sets/[!.]*"):
            if path.name in used:
                path.touch()
            elif path.stat().st_mtime < before:
                path.unlink(missing_ok=True)


def _with_text_keys(raw: object) -> object:
    """`raw` in a form that JSON takes, though YAML allows keys of any type."""
    if isinstance(raw, dict):
        return {repr(key): _with_text_keys(value) for key, value in raw.items()}
    return [_with_text_keys(each) for each in raw] if isinstance(raw, list) else raw


def _load(path: str | Path) -> dict[str, Any]:
    with contextlib.suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
        return dict(json.load(file))
    return {}
