"""Looks at what a state left, where Salt is known to pass it without doing what was written. Nothing runs again."""

from __future__ import annotations

import contextlib
import functools
import glob
import itertools
import os
import re
import stat
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import salt.utils.platform

from . import keywords
from .turn import Turn, listed, local_path

IGNORED, NO_SOURCE, NOT_DONE = "ignored-argument", "guard-error", "work-not-done"
# Of an archive or a folder, no more paths than this are looked at.
_MAX_PATHS = 200
_MAX_READ = 256 * 1024
_MAX_UNPACKED = 64 * 1024 * 1024
# These options of tar write the members to other paths.
_ELSEWHERE = re.compile(r"(^|\s)-[COPs]|--(dir|to-|transform|xform|absolute|one-top)")
_ALL_PRESENT = "All files in archive are already present"
_OCTAL = re.compile("[0-7]{3,5}")

Findings = Iterator[tuple[str, str]]
Result = Mapping[str, Any]


def look(turn: Turn, result: Result) -> Findings:
    looks = _LOOKS.get(turn.function)
    # The user's own check outranks ours.
    for each in looks if looks and "check_cmd determined" not in str(result["comment"]) else ():
        with contextlib.suppress(OSError):  # A path that can't be read proves nothing.
            yield from each(turn, result)


def _is_settled(turn: Turn, result: Result) -> bool:
    """Whether the host is as the state means to leave it. In a dry run it may not be."""
    return result["result"] is True and not (turn.dry_run and result.get("changes"))


def _wrong_owner(turn: Turn, paths: Iterable[str], wanted: Mapping[str, object]) -> Findings:
    """`wanted` has the keywords as written. Those that end in `group` are for the group."""
    if not wanted or salt.utils.platform.is_windows():
        return
    kinds = {key: "group" if key.endswith("group") else "user" for key in wanted}
    numbers = {
        key: turn.number_of(kind, wanted[key]) for key, kind in kinds.items() if "__slot__" not in str(wanted[key])
    }
    for path in itertools.islice(paths, _MAX_PATHS):
        found = os.lstat(path) if os.path.lexists(path) else None
        for key, number in numbers.items() if found and not stat.S_ISLNK(found.st_mode) else ():
            actual = found and (found.st_gid if kinds[key] == "group" else found.st_uid)
            if actual != number:
                yield IGNORED, f"It has {key}: {wanted[key]}, and {path} has the {kinds[key]} {actual}."


def _wrong_mode(path: str | None, key: str, mode: object) -> Findings:
    is_plain = path and os.path.exists(path) and not os.path.islink(path) and not salt.utils.platform.is_windows()
    if path and is_plain and _OCTAL.fullmatch(str(mode)):
        actual = stat.S_IMODE(os.stat(path).st_mode)
        # A new folder takes the setgid bit from its parent.
        if (actual ^ int(str(mode), 8)) & ~(actual & stat.S_ISGID):
            yield IGNORED, f"It has {key}: {mode}, and {path} has the mode {actual:04o}."


def _own_uid() -> int | None:
    return os.geteuid() if hasattr(os, "geteuid") else None


def _written(turn: Turn, *keys: str) -> dict[str, Any]:
    return {key: turn.low[key] for key in keys if type(turn.low.get(key)) in (int, str) and turn.low[key] != ""}


def _owner_zero(turn: Turn, result: Result) -> Findings:
    """Salt takes the id 0 for no owner at all."""
    low = turn.low
    wanted = {key: 0 for key in ("user", "group") if low.get(key) == 0 and low[key] is not False}
    path = wanted and local_path(low["name"])
    if not (path and _is_settled(turn, result)) or (turn.function == "file.copy" and not result.get("changes")):
        return
    yield from _wrong_owner(turn, [] if low.get("children_only") else [path], wanted)
    if turn.function == "file.recurse":
        yield from _wrong_owner(turn, filter(None, map(local_path, result["changes"])), wanted)
    elif turn.function == "file.directory":
        yield from _wrong_owner_inside(turn, path, wanted)


def _wrong_owner_inside(turn: Turn, folder: str, wanted: Mapping[str, object]) -> Findings:
    recurse = set(listed(turn.low.get("recurse")))
    if recurse and not recurse & {"ignore_files", "ignore_dirs"} and turn.low.get("max_depth") != 0:
        children = (os.path.join(folder, each) for each in os.listdir(folder))
        yield from _wrong_owner(turn, children, {key: wanted[key] for key in recurse.intersection(wanted)})


def _managed(turn: Turn, result: Result) -> Findings:
    low = turn.low
    if "template" in low or not _is_settled(turn, result):
        return
    if "file_mode" in low and low.get("mode") is None and not keywords.is_lent(turn, "file_mode"):
        yield from _wrong_mode(local_path(low["name"]), "file_mode", low["file_mode"])
    variables = [name for key in ("context", "defaults") if isinstance(low.get(key), Mapping) for name in low[key]]
    path = variables and low.get("replace", True) and local_path(low["name"])
    if path and os.path.isfile(path):
        with open(path, encoding="utf-8", errors="replace") as written:
            unfilled = set(re.findall(r"\{\{-? *(\w+)", written.read(_MAX_READ))).intersection(variables)
        if unfilled:
            yield IGNORED, f"Without template, its context is unused, and {path} still has {{{{ {min(unfilled)} }}}}."


def _other_tools_words(turn: Turn, result: Result) -> Findings:
    """Salt takes `owner` for `user`, but none of these words. With a template, such a keyword may be its data."""
    low = turn.low
    given = _written(turn, "perms", "permissions", "src")
    given = {key: value for key, value in given.items() if not keywords.is_lent(turn, key)}
    path = given and not low.get("template") and _is_settled(turn, result) and local_path(low["name"])
    if not path:
        return
    for key in sorted(given.keys() & {"perms", "permissions"}) if not low.keys() & {"mode", "dir_mode"} else ():
        yield from _wrong_mode(path, key, given[key])
    if "src" in given and not low.keys() & keywords.CONTENTS and os.path.isfile(path) and not os.path.getsize(path):
        yield IGNORED, f"It has src in place of source, and {path} is empty."


def _new_folder(turn: Turn, result: Result) -> Findings:
    """Salt checks the owner of a folder that was there, but not of one that it has just made."""
    path = result.get("changes") and not turn.dry_run and local_path(turn.low["name"])
    if path and not turn.low.get("children_only"):
        yield from _wrong_owner(turn, [path], _written(turn, "user", "group"))


def _line(turn: Turn, result: Result) -> Findings:
    """`file.line` has `file.managed` set the owner and the mode, and drops its result."""
    path = local_path(turn.low["name"])
    if path and not turn.dry_run:
        yield from _wrong_owner(turn, [path], _written(turn, "user", "group"))
        yield from _wrong_mode(path, "file_mode", turn.low.get("file_mode"))


def _copy(turn: Turn, result: Result) -> Findings:
    source = local_path(turn.low.get("source"))
    # Only root can give a file away.
    if turn.low.get("preserve") and source and result["changes"] and not turn.dry_run and _own_uid() == 0:
        owner = os.stat(source)
        copies = filter(None, map(local_path, result.get("changes") or ()))
        for _ in _wrong_owner(turn, copies, {"user": owner.st_uid, "group": owner.st_gid}):
            yield IGNORED, f"It has preserve: True, and the copy has another owner than {source}."


def _still_there(turn: Turn, result: Result) -> Findings:
    name = None if result.get("changes") else local_path(turn.low["name"])
    if name and ("*" in name or "?" in name):
        for path in itertools.islice(glob.iglob(name), 1):
            yield NOT_DONE, f"{turn.function} takes no wildcard, and {path} is still there."
    elif name and os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
        yield NOT_DONE, f"{turn.function} removes no pipe, socket or device, and {name} is still there."


def _extracted(turn: Turn, result: Result) -> Findings:
    low, folder = turn.low, local_path(turn.low["name"])
    options = str(low.get("options"))
    if not (folder and _is_settled(turn, result)) or _ELSEWHERE.search(options):
        return
    members = result["changes"].get("extracted_files")
    if "strip" in options:  # Then tar lists other paths than it writes.
        is_tried = result["changes"] or result["comment"].startswith(_ALL_PRESENT)
        if is_tried and not (os.path.isdir(folder) and os.listdir(folder)):
            yield NOT_DONE, f"Nothing of the archive is in {folder}."
    elif isinstance(members, list) and not low.get("enforce_ownership_on"):
        names = [os.path.normpath(str(each)).lstrip(os.sep) for each in members[:_MAX_PATHS]]
        paths = {os.path.join(folder, part) for name in names for part in (name, name.partition(os.sep)[0])}
        wanted = _written(turn, "user", "group") or _written(turn, "owner", "archive_user")
        yield from _wrong_owner(turn, sorted(paths - {os.path.join(folder, ".")}), wanted)


def _outdated(turn: Turn, result: Result) -> Findings:
    """Salt extracts nothing if each member's path exists, even where the archive has since been given a new version."""
    low, folder = turn.low, local_path(turn.low["name"])
    options = re.fullmatch(r"(?:[a-zJ]+ *)?(?:--strip(?:-components)?[ =](\d+))?", str(low.get("options") or ""))
    is_skipped = result["result"] and result["comment"].startswith(_ALL_PRESENT) and "overwrite" not in low
    if not (is_skipped and folder and options and isinstance(low["source"], str)) or low.get("password"):
        return
    archive = local_path(low["source"]) or turn.ask("cp.is_cached", low["source"], turn.saltenv)
    with contextlib.suppress(tarfile.TarError, zipfile.BadZipFile, EOFError, NotImplementedError):
        if archive and (path := _older_file(archive, folder, strip=int(options[1] or 0))):
            yield NOT_DONE, f"The archive has a newer {path}, which was not extracted. Set overwrite."


def _older_file(archive: str, folder: str, strip: int) -> str | None:
    for name, written, read in itertools.islice(_files_in(archive), _MAX_PATHS):
        path = os.path.join(folder, *name.strip("/").split("/")[strip:])
        found = os.stat(path)
        if found.st_ctime > os.stat(archive).st_mtime:
            return None  # This file was written after the archive came.
        # A file that was edited on this host is newer than the member.
        if stat.S_ISREG(found.st_mode) and found.st_mtime <= written:
            with open(path, "rb") as ours, read() as theirs:
                if ours.read(_MAX_READ) != theirs.read(_MAX_READ):
                    return path
    return None


def _files_in(archive: str) -> Iterator[tuple[str, float, Callable[[], Any]]]:
    """The name and the time of each file near the start of an archive, and a function that opens it."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as packed:
            for each in packed.infolist():
                if not each.is_dir():
                    yield each.filename, time.mktime((*each.date_time, 0, 0, -1)), functools.partial(packed.open, each)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile():
                yield member.name, member.mtime, functools.partial(tar.extractfile, member)
            if member.offset_data + member.size > _MAX_UNPACKED:
                return


def _source_unread(turn: Turn, result: Result) -> Findings:
    """In a dry run these states do not fetch their source, and the real run would fail."""
    source = turn.low.get("source") or (turn.function == "cmd.script" and str(turn.low["name"]).partition(" ")[0])
    sources = [source] if source else listed(turn.low.get("sources"))
    for each in sources if turn.dry_run and result["result"] is None else ():
        if turn.lacks_on_master(each):
            yield NO_SOURCE, f"The master does not have {each}."


def _key_source(turn: Turn, result: Result) -> Findings:
    """`ssh_auth` takes a file of keys that it can't fetch for one whose keys are all as they should be."""
    source = turn.low.get("source")
    is_checked = turn.function == "ssh_auth.present" and not turn.dry_run
    if not source or is_checked or result["result"] is None or result.get("changes"):
        return
    is_on_the_web = str(source).startswith(("http", "ftp", "s3", "swift"))
    if turn.lacks_on_master(source) or (is_on_the_web and turn.function == "ssh_auth.absent" and not result["comment"]):
        yield NO_SOURCE, f"Its keys could not be fetched from {source}."


def _key_kept(turn: Turn, result: Result) -> Findings:
    said = [result["comment"], *result["changes"].values()]
    if "Key not removed" in said:
        yield NOT_DONE, "The file of authorized keys could not be written, and still has the key."
    elif "fail" in said:
        yield NOT_DONE, "Its source holds no keys, so none was removed."


def _cloned(turn: Turn, result: Result) -> Findings:
    """Git finds the repository of a folder further up, and Salt takes that for the clone."""
    target = local_path(turn.low.get("target"))
    if target and result["result"] and not any(os.path.exists(os.path.join(target, n)) for n in (".git", "HEAD")):
        yield NOT_DONE, f"{target} is no clone. It only lies inside another repository."


def _command_user(turn: Turn, result: Result) -> Findings:
    user, own = turn.low.get("user"), turn.engine.opts.get("user")
    runs = result.get("changes") or result["result"] is None
    if not (runs and user) or turn.low.get("runas") or turn.low.get("template") or keywords.is_lent(turn, "user"):
        return
    is_moot = re.search(r"__slot__|\b(su|sudo|runuser) ", f"{user} {turn.low['name']}")
    if not is_moot and str(_own_uid()) not in ("None", str(user), str(turn.number_of("user", user))):
        yield IGNORED, f"It has user: {user}, and the command runs as {own}. Use runas."


def _enable_number(turn: Turn, result: Result) -> Findings:
    """`service` reads True and "yes", but not 1 or 0."""
    enable = turn.low.get("enable")
    is_unread = type(enable) is int and result["result"] and "service.enabled" in turn.engine.functions
    if is_unread and bool(turn.ask("service.enabled", turn.low["name"])) != bool(enable):
        yield IGNORED, f"It has enable: {enable}, which must be {bool(enable)}."


def _not_enabled(turn: Turn, result: Result) -> Findings:
    """Salt asks again after it has enabled a service, but takes a No only to mean that nothing changed."""
    if "has been enabled" in result["comment"] and not result["changes"]:
        yield NOT_DONE, "The service manager took the command, and still says that the service is not enabled."


def _version_beside_pkgs(turn: Turn, result: Result) -> Findings:
    version, names = str(turn.low.get("version")), listed(turn.low.get("pkgs"))
    # Aggregation puts the state's own name and version into `pkgs`, as a mapping.
    is_plain = names and all(isinstance(name, str) for name in names)
    if is_plain and re.fullmatch(r"\d[\w.:+~-]*", version) and _is_settled(turn, result):
        installed = (str(turn.ask("pkg.version", name)) for name in names)
        if not any(version.rpartition(":")[2] in each for each in installed):
            yield IGNORED, f"Beside pkgs, version: {version} is unused, and no package has it. Put it after a name."


def _conflicting_members(turn: Turn, result: Result) -> Findings:
    if result["result"] is None and str(result["comment"]).startswith("Error"):
        yield NOT_DONE, "Its lists of members conflict, so the group was left alone."


_LOOKS: dict[str, tuple[Callable[[Turn, Result], Findings], ...]] = {
    "archive.extracted": (_extracted, _outdated, _source_unread),
    "cmd.run": (_command_user,),
    "cmd.script": (_command_user, _source_unread),
    "cmd.wait": (_command_user,),
    "cmd.wait_script": (_command_user,),
    "file.absent": (_still_there,),
    "file.append": (_source_unread,),
    "file.copy": (_owner_zero, _copy),
    "file.directory": (_other_tools_words, _owner_zero, _new_folder),
    "file.line": (_line,),
    "file.managed": (_other_tools_words, _owner_zero, _managed),
    "file.missing": (_still_there,),
    "file.prepend": (_source_unread,),
    "file.recurse": (_owner_zero,),
    "file.serialize": (_owner_zero,),
    "git.cloned": (_cloned,),
    "group.present": (_conflicting_members,),
    "pkg.installed": (_version_beside_pkgs,),
    "service.dead": (_enable_number, _not_enabled),
    "service.enabled": (_not_enabled,),
    "service.running": (_enable_number, _not_enabled),
    "ssh_auth.absent": (_key_source, _key_kept),
    "ssh_auth.manage": (_key_source, _key_kept),
    "ssh_auth.present": (_key_source,),
}
