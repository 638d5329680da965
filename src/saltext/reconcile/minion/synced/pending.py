"""Tells whether a dry run failed only for want of something that the real run would have created by then."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from salt.exceptions import CommandExecutionError

from .evidence import Low, tag_of
from .turn import Turn, is_within, listed, local_path

_LACKS = re.compile(r"not found|no such file|does not exist|not present|not available|unable to open", re.IGNORECASE)
_RAISED = "An exception occurred in this state: "
_ACCOUNTS = {"user": ("user", "runas", "members", "addusers"), "group": ("group", "groups", "gid")}
_PATHS = ("source", "cwd", "requirements", "repo", "identity")
_EDITS = frozenset({"replace", "line", "blockreplace", "comment", "uncomment", "keyvalue", "patch"})
_WRITE_THEIR_NAME = frozenset(
    {f"file.{each}" for each in ("managed", "serialize", "touch", "append", "prepend", "decode", "symlink", "hardlink")}
    | {"file.copy", "file.rename", "ini.options_present", "x509.private_key_managed", "x509.certificate_managed"}
)
_MAKE_A_FOLDER = frozenset({"file.directory", "file.recurse", "archive.extracted", "virtualenv.managed", "git.present"})
_CHECKOUTS = frozenset({"git.latest", "git.cloned", "git.detached"})
_FORESEEABLE = frozenset({"file", "user", "group", "test"})
_BRING_A_TREE = frozenset({"symlink", "copy", "rename"})
_COMMANDS = {
    "file": r"(?:\btouch|\btee(?: -a)?|>)",
    "path": r"(?:\btouch|\btee(?: -a)?|>|\bmkdir(?: -p)?)",
    "user": r"\b(?:useradd|adduser)\b[^;&|\n]*",
    "group": r"\b(?:groupadd|addgroup)\b[^;&|\n]*",
}


class Need(NamedTuple):
    # It is a `user`, a `group`, a `file`, or any `path`.
    kind: str
    name: str


def would_be_created(turn: Turn, result: Mapping[str, object]) -> Iterator[str]:
    said = str(result.get("comment")).strip()
    said = said.splitlines()[-1] if said.startswith(_RAISED) else said
    if result.get("changes") or not _LACKS.search(said):
        return
    needs = [*_missing_inputs(turn), *_missing_targets(turn, said)]
    # Salt stops at the first thing that is missing, so each of the others must be on its way too.
    if any(_is_named(need, said) for need in needs) and not turn.lacks_on_master(turn.low.get("source")):
        makers = [_maker(turn, need) for need in needs]
        if all(makers):
            yield " ".join(f"{maker} would create {_words(need)}." for need, maker in zip(needs, makers))  # noqa: B905


def may_let_guards_start(turn: Turn) -> bool:
    """Whether the real run might have the guards' folder and user."""
    waiting = _pending(turn)
    # No dry run shows what a package or a command creates, nor whether a skipped state would still be skipped.
    if any(low["state"] not in _FORESEEABLE or low["fun"] in _BRING_A_TREE for low in waiting):
        return True
    if waiting and any(result.get("skip_watch") for result in turn.running.values()):
        return True
    needs = [need for need in _missing_inputs(turn) if need.name in str(turn.guard_error)]
    return bool(needs) and all(_maker(turn, need) for need in needs)


def _words(need: Need) -> str:
    return f"the {need.kind} {need.name}" if need.kind in _ACCOUNTS else need.name


def _is_named(need: Need, said: str) -> bool:
    kind = rf"(?i:{need.kind}).*" if need.kind in _ACCOUNTS else ""
    return bool(re.search(rf"{kind}(?<![\w/-]){re.escape(need.name)}(?![\w-]|[/.]\w)", said))


def _missing_inputs(turn: Turn) -> Iterator[Need]:
    low = turn.low
    accounts = [(kind, name) for kind, keys in _ACCOUNTS.items() for key in keys for name in listed(low.get(key))]
    if low["state"] == "acl":
        accounts.append(("group" if "g" in str(low.get("acl_type")) else "user", low.get("acl_name")))
    for kind, name in accounts:
        if isinstance(name, str) and name and turn.number_of(kind, name) is None:
            yield Need(kind, name)
    for key in (*_PATHS, "target") if turn.function == "file.hardlink" else _PATHS:
        if (path := local_path(low.get(key))) and not os.path.exists(path):
            yield Need("path", path)


def _missing_targets(turn: Turn, said: str) -> Iterator[Need]:
    """The file that the state edits, and the folder that it writes into."""
    low, path = turn.low, local_path(turn.low["name"])
    if path is None:
        if low["state"] == "file":
            yield Need("path", str(low["name"]))  # Nothing creates a name that is not absolute.
        return
    is_edited = low["state"] == "file" and low["fun"] in _EDITS
    if not os.path.exists(path) and (is_edited or _is_named(Need("path", path), said)):
        yield Need("file" if is_edited else "path", path)
    writes = turn.function in _WRITE_THEIR_NAME or _creates_its_file(low)
    if writes and not low.get("makedirs") and not os.path.isdir(os.path.dirname(path)):
        yield Need("path", os.path.dirname(path))


def _creates_its_file(low: Low) -> bool:
    """In the empty file that `file.line` creates, there is no line to go before or after."""
    mode = str(low.get("mode")).lower()
    has_place = mode in ("delete", "replace") or (mode == "insert" and low.get("location") in ("start", "end"))
    is_whole = has_place and (mode == "delete" or low.get("content") is not None)
    return (low["state"], low["fun"]) == ("file", "line") and bool(low.get("create")) and is_whole


def _maker(turn: Turn, need: Need) -> str | None:
    if need.name == local_path(turn.low["name"]) and _creates_its_file(turn.low):
        return "The state itself"
    # The last state to touch the thing decides.
    for low in sorted(_pending(turn), key=lambda low: -turn.running[tag_of(low)].get("__run_num__", 0)):
        if _removes(low, need):
            return None
        if _creates_account(low, need) if need.kind in _ACCOUNTS else _creates_path(turn, low, need):
            return f"The state {low['__id__']}"
    return None


def _pending(turn: Turn) -> list[Low]:
    """The states before this one that would change something."""
    results = ((low, turn.running.get(tag_of(low))) for low in turn.chunks or ())
    return [low for low, result in results if result and result["result"] is None and not _is_running(low, result)]


def _is_running(low: Low, result: Mapping[str, object]) -> bool:
    return bool(low.get("parallel")) and "separate process" in str(result.get("comment"))


def _removes(low: Low, need: Need) -> bool:
    if need.kind in _ACCOUNTS:
        return (low["state"], low["fun"], low["name"]) == (need.kind, "absent", need.name)
    gone = {"absent": "name", "rename": "source"}.get(low["fun"]) if low["state"] == "file" else None
    return gone is not None and is_within(need.name, local_path(low.get(gone)))


def _creates_account(low: Low, need: Need) -> bool:
    has_own_group = low.get("usergroup") or (low.get("usergroup") is None and low.get("gid") is None)
    is_of_kind = low["state"] == need.kind or (low["state"] == "user" and has_own_group)
    return bool(is_of_kind and (low["fun"], low["name"]) == ("present", need.name)) or _command_creates(low, need)


def _creates_path(turn: Turn, low: Low, need: Need) -> bool:
    function, name, path = f"{low['state']}.{low['fun']}", local_path(low["name"]), need.name
    changes = turn.running[tag_of(low)].get("changes") or {}
    if path in map(local_path, (*listed(low.get("creates")), low.get("if_missing"))) or _command_creates(low, need):
        return True
    if path == name and (function in _WRITE_THEIR_NAME or _creates_its_file(low)):
        return True
    if function == "file.recurse" and path != name and path in map(local_path, changes):
        return True
    if function == "archive.extracted" and name and is_within(path, name) and path in _members(turn, low, name):
        return True
    return need.kind == "path" and _creates_folder(low, function, path)


def _creates_folder(low: Low, function: str, path: str) -> bool:
    name = local_path(low.get("target") if function in _CHECKOUTS else low["name"])
    if function == "user.present":
        return low.get("createhome", True) and path == local_path(low.get("home") or f"/home/{low['name']}")
    makes_folder = function in _MAKE_A_FOLDER or function in _CHECKOUTS
    makes_parents = low.get("makedirs") or (makes_folder and function != "file.directory")
    return name is not None and (makes_folder if path == name else bool(makes_parents) and is_within(name, path))


def _command_creates(low: Low, need: Need) -> bool:
    pattern = rf"""{_COMMANDS[need.kind]}\s*(?<![\w/.-])["']?{re.escape(need.name)}["']?\s*($|[;&|\n])"""
    return low["state"] == "cmd" and bool(re.search(pattern, str(low["name"])))


def _members(turn: Turn, low: Low, folder: str) -> list[str]:
    """Where an archive's members would go. One that is on the web is not downloaded to find out."""
    source = low.get("source")
    if not (local_path(source) or str(source).startswith("salt://")):
        return []
    strip = re.search(r"--strip(?:-components)?[ =]+(\d+)", str(low.get("options")))
    options = {"archive_format": low.get("archive_format"), "strip_components": strip and int(strip[1])}
    try:
        members = turn.ask("archive.list", source, saltenv=low.get("__env__", "base"), **options)
    except CommandExecutionError:
        return []
    return [os.path.normpath(os.path.join(folder, each)) for each in members]
