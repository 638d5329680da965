"""Finds on this host's disk the files that the fileserver gave to a minion. It asks no backend, as that could wait."""

import contextlib
import functools
import glob
import hashlib
import math
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from saltext.reconcile.declarations.index import FileCopy, Stamp
from saltext.reconcile.declarations.library import Library
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.renderers import Syntax

_MAX_BYTES = 1 << 20
_MAX_LISTED = 200_000
_ANY_ENV = "*"
# The clock of a file system ticks this slowly. A file that changed within a tick may change again, and keep its times.
_TICK_NANOSECONDS = 20_000_000


class Folder(NamedTuple):
    saltenv: str
    location: str
    # The start of the paths that it serves.
    mountpoint: str = ""
    # Whether it is served as it is. A backend's cache also keeps files that have since been deleted.
    live: bool = False


def library(opts: Mapping[str, Any]) -> Library:
    """The SLS files of the master or the minion that has these options."""
    jinja = {key: True for key in ("trim_blocks", "lstrip_blocks") if opts.get(f"jinja_{key}")}
    return Library(
        functools.partial(FilesOnDisk, opts),
        Syntax(opts.get("renderer") or "jinja|yaml", {**jinja, **(opts.get("jinja_sls_env") or {})}),
        str(opts.get("state_top") or "top.sls").removeprefix("salt://").lstrip("/"),
        bool(opts.get("master_tops")),
        os.path.join(opts["cachedir"], "reconcile", "sls-index"),
    )


class FilesOnDisk:
    def __init__(self, opts: Mapping[str, Any]) -> None:
        self._opts, self._cachedir = opts, str(opts["cachedir"])
        self._backends = [str(name).removesuffix("fs") for name in opts.get("fileserver_backend") or ["roots"]]
        if opts.get("__role") != "master":
            self._backends = ["files"]
        self._known: dict[tuple[str, str | None], list[Folder] | None] = {}
        self._links: dict[str, float] = {}
        # Each file and folder that an answer depends on. One that is not there has None.
        self._stamps: dict[str, Stamp | None] = {}
        self._settled = time.time_ns() - _TICK_NANOSECONDS
        self.newest = 0.0

    def find(self, paths: Sequence[str], saltenv: str | None) -> list[FileCopy]:
        found = []
        # The saltenvs in which the file was found for good.
        settled: set[str] = set()
        for path in filter(_is_relative, paths):
            for backend in self._backends:
                folders = self._folders(backend, saltenv)
                if folders is None and not settled:
                    raise UnreadableError(f"salt://{path} may come from the fileserver backend {backend}")
                for folder in folders or ():
                    if folder.saltenv not in settled and (copy := self._copy_in(folder, path)):
                        found.append(copy)
                        settled.update([folder.saltenv] if folder.live else [])
        return found

    def sls_copies(self, folder: str, saltenv: str | None) -> list[FileCopy]:
        found: list[FileCopy] = []
        for backend in self._backends if _is_relative(folder or "any") else ():
            if (folders := self._folders(backend, saltenv)) is None:
                raise UnreadableError(f"the files of the fileserver backend {backend} cannot be listed")
            for each in folders:
                found += self._list(each, "" if each.mountpoint or not folder else f"{folder}/")
        return found

    def read(self, copy: FileCopy) -> str:
        try:
            with open(copy.location, "rb") as file:
                data = file.read(_MAX_BYTES + 1)
        except OSError as error:
            self._stamps[copy.location] = None  # The next return tries again.
            raise UnreadableError(f"salt://{copy.path} cannot be read: {error.strerror}") from None
        if len(data) > _MAX_BYTES:
            raise UnreadableError(f"salt://{copy.path} is larger than 1 MiB")
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def changed_after(self, copy: FileCopy, moment: float) -> bool:
        """It goes by the inode's time, which `rsync -a` and `cp -p` cannot set back."""
        try:
            touched = max(os.stat(copy.location).st_ctime, self._relinked(copy.location))
            if touched <= moment:
                return False
            if copy.location.startswith(os.path.join(self._cachedir, "gitfs", "")):
                return self._git_moved > moment  # gitfs writes its copy when a minion first asks for it.
            return self._content_written(copy, touched) > moment
        except OSError:
            return True

    def is_unchanged(self) -> bool:
        if any(self._select_folders(*key) != folders for key, folders in self._known.items()):
            return False
        for location, stamp in self._stamps.items():
            try:
                status = os.stat(location)
            except (OSError, ValueError):
                if stamp is not None:
                    return False
            else:
                if stamp != (status.st_ino, status.st_size, status.st_ctime_ns):
                    return False
        return True

    def _content_written(self, copy: FileCopy, touched: float) -> float:
        """`chmod` and `touch` move a file's times too. Salt's note of what it last served tells them from an edit."""
        notes, algorithm = Path(self._cachedir, "roots", "hash"), self._opts.get("hash_type") or "sha256"
        saltenv = copy.saltenv if copy.saltenv in (self._opts.get("file_roots") or ()) else "__env__"
        note = notes / saltenv / f"{copy.path}.hash.{algorithm}"
        if not note.exists():  # If this master serves files at all, no minion has asked for this one.
            return os.stat(copy.location).st_mtime if notes.is_dir() else touched
        digest, _, modified = note.read_text("ascii", "replace").partition(":")
        noted = note.stat().st_mtime
        with contextlib.suppress(ValueError):
            if noted < touched and digest == hashlib.new(algorithm, Path(copy.location).read_bytes()).hexdigest():
                return min(noted, float(modified))
        return touched

    def _stamp(self, location: str, kind: int) -> Stamp | None:
        """The stamp of a file or of a folder, if there is one of that kind."""
        try:
            status = os.lstat(location)
            changed = status.st_ctime
            if status.st_mode & 0o170000 == stat.S_IFLNK:
                status = os.stat(location)
                changed = max(changed, status.st_ctime)
        except (OSError, ValueError):
            self._stamps[location] = None
            return None
        inode_time = status.st_ctime_ns if status.st_ctime_ns < self._settled else -time.time_ns()
        stamp = self._stamps[location] = status.st_ino, status.st_size, inode_time
        if changed > self.newest:
            self.newest = changed
        return stamp if status.st_mode & 0o170000 == kind else None

    def _copy_in(self, folder: Folder, path: str) -> FileCopy | None:
        if not path.startswith(folder.mountpoint):
            return None
        location = f"{folder.location}/{path[len(folder.mountpoint) :]}"
        if (stamp := self._stamp(location, stat.S_IFREG)) is None:
            return None
        self._note_links(location.rpartition("/")[0])
        return FileCopy(path, folder.saltenv, location, stamp)

    def _list(self, folder: Folder, start: str) -> Iterator[FileCopy]:
        """The SLS files under `start`, which is empty or ends in a slash."""
        saltenv, root, mountpoint, _ = folder
        self._note_links(f"{root}/{start}".rstrip("/"))
        waiting, listed = [start], 0
        for parent in waiting:
            entries = self._entries(f"{root}/{parent}"[:-1])
            if (listed := listed + len(entries)) > _MAX_LISTED:
                raise UnreadableError(f"salt://{start} has too many files to list")
            for entry in entries:
                name = entry.name
                if name.endswith(".sls") and (stamp := self._stamp(entry.path, stat.S_IFREG)):
                    yield FileCopy(f"{mountpoint}{parent}{name}", saltenv, entry.path, stamp)
                elif not name.startswith(".") and _is_folder(entry):
                    waiting.append(f"{parent}{name}/")

    def _entries(self, location: str) -> list[os.DirEntry[str]]:
        with contextlib.suppress(OSError):
            if self._stamp(location, stat.S_IFDIR):
                return list(os.scandir(location))
        return []

    def _note_links(self, location: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            self.newest = max(self.newest, self._relinked(location))

    def _relinked(self, location: str) -> float:
        """When a symbolic link on the way to `location` last changed, as it does when a release is switched."""
        if location not in self._links:
            status, parent = os.lstat(location), os.path.dirname(location)
            own = 0.0
            if stat.S_ISLNK(status.st_mode):
                own = status.st_ctime
                self._stamp(location, stat.S_IFDIR)
            self._links[location] = max(own, self._relinked(parent)) if parent not in ("", location) else own
        return self._links[location]

    @functools.cached_property
    def _git_moved(self) -> float:
        """When a fetch last moved a branch or a tag of any remote."""
        heads = (f"gitfs/{depth}{inner}/HEAD" for depth in ("*", "*/*") for inner in ("", "/.git"))
        repositories = [os.path.dirname(at) for pattern in heads for _, at, *_ in self._cached(pattern)]
        refs = [
            path
            for repository in map(glob.escape, repositories)
            for pattern in ("refs/**", "packed-refs")
            for path in glob.glob(f"{repository}/{pattern}", recursive=True)
        ]
        return max((os.stat(path).st_ctime for path in refs if not os.path.isdir(path)), default=math.inf)

    def _folders(self, backend: str, saltenv: str | None) -> list[Folder] | None:
        """None for a backend whose files cannot be found on this disk."""
        if (backend, saltenv) not in self._known:
            self._known[backend, saltenv] = self._select_folders(backend, saltenv)
        return self._known[backend, saltenv]

    def _select_folders(self, backend: str, saltenv: str | None) -> list[Folder] | None:
        folders = self._list_folders(backend, saltenv)
        if folders is None or saltenv in (None, _ANY_ENV):
            return folders
        return [each for each in folders if each.saltenv in (saltenv, _ANY_ENV)]

    def _list_folders(self, backend: str, saltenv: str | None) -> list[Folder] | None:
        match backend:
            case "roots":
                return list(self._roots(saltenv))
            case "files":
                return self._cached("files/*")
            case "git":
                return self._cached("gitfs/refs/*")
            case "minion":
                env = self._opts.get("minionfs_env") or "base"
                mount = (self._opts.get("minionfs_mountpoint") or "").removeprefix("salt://").strip("/")
                return [
                    Folder(env, at, f"{mount}/{os.path.basename(os.path.dirname(at))}/".lstrip("/"))
                    for _, at, *_ in self._cached("minions/*/files")
                ]
        return None

    def _cached(self, pattern: str) -> list[Folder]:
        """Folders in the cachedir, each named for its saltenv."""
        found = sorted(glob.glob(f"{glob.escape(self._cachedir)}/{pattern}"))
        return [Folder(os.path.basename(at), at) for at in found]

    def _roots(self, saltenv: str | None) -> Iterator[Folder]:
        configured = self._opts.get("file_roots") or {}
        for env, roots in configured.items():
            if env != "__env__":
                yield from (Folder(str(env), str(root).rstrip("/"), live=True) for root in roots)
        for root in configured.get("__env__", ()) if saltenv not in configured else ():
            if saltenv is None or saltenv == _ANY_ENV:
                places = sorted(glob.glob(glob.escape(root).replace("__env__", "*")))
                yield from (Folder(_ANY_ENV, at.rstrip("/")) for at in places)
            elif _is_relative(saltenv):
                yield Folder(saltenv, root.replace("__env__", saltenv).rstrip("/"), live=True)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A loop of links
        return False


def _is_relative(path: str) -> bool:
    """A minion chooses the names in its return, so none may lead out of a folder."""
    return "\0" not in path and "\\" not in path and {"", ".."}.isdisjoint(path.split("/"))
