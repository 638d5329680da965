"""Finds on this host's disk the files that the fileserver gave to a minion. It asks no backend, as that could wait."""

import functools
import glob
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.declarations.library import Copy, Library
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.renderers import Syntax

_MAX_BYTES = 1 << 20
_MAX_LISTED = 50_000
_ANY_ENV = "*"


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
    )


class FilesOnDisk:
    def __init__(self, opts: Mapping[str, Any]) -> None:
        self._opts, self._cachedir = opts, glob.escape(str(opts["cachedir"]))
        self._backends = [str(name).removesuffix("fs") for name in opts.get("fileserver_backend") or ["roots"]]
        if opts.get("__role") != "master":
            self._backends = ["files"]
        self._known: dict[tuple[str, str | None], list[Folder] | None] = {}
        self._gitfs = os.path.join(opts["cachedir"], "gitfs", "")
        self._links: dict[str, float] = {}

    def find(self, paths: Sequence[str], saltenv: str | None) -> list[Copy]:
        found = []
        # The saltenvs in which the file was found for good.
        settled: set[str] = set()
        for path in filter(_is_relative, paths):
            for backend in self._backends:
                folders = self._folders(backend, saltenv)
                if folders is None and not settled:
                    raise UnreadableError(f"salt://{path} may come from the fileserver backend {backend}")
                for folder in folders or ():
                    if folder.saltenv not in settled and (copy := _copy_in(folder, path)):
                        found.append(copy)
                        settled.update([folder.saltenv] if folder.live else [])
        return found

    def read(self, copy: Copy) -> str:
        try:
            with open(copy.location, "rb") as file:
                data = file.read(_MAX_BYTES + 1)
        except OSError as error:
            raise UnreadableError(f"salt://{copy.path} cannot be read: {error.strerror}") from None
        if len(data) > _MAX_BYTES:
            raise UnreadableError(f"salt://{copy.path} is larger than 1 MiB")
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def changed_at(self, copy: Copy) -> float:
        """It goes by the inode's time, which `rsync -a` and `cp -p` cannot set back."""
        try:
            written = max(os.stat(copy.location).st_ctime, self._relinked(copy.location))
        except OSError:
            return float("inf")
        # gitfs writes its copy when a minion first asks for it.
        return min(written, self._git_moved) if copy.location.startswith(self._gitfs) else written

    def sls_paths(self, folder: str, saltenv: str | None) -> Iterable[str]:
        found: set[str] = set()
        listed = 0
        for backend in self._backends if _is_relative(folder or "any") else ():
            if (folders := self._folders(backend, saltenv)) is None:
                raise UnreadableError(f"the files of the fileserver backend {backend} cannot be listed")
            for each in folders:
                start = os.path.join(each.location, "" if each.mountpoint else folder)
                for parent, below, names in os.walk(start, followlinks=True):
                    below[:] = [name for name in below if not name.startswith(".")]
                    if (listed := listed + 1 + len(names)) > _MAX_LISTED:
                        raise UnreadableError(f"salt://{folder} has too many files to list")
                    paths = (os.path.join(parent, name) for name in names if name.endswith(".sls"))
                    found.update(
                        each.mountpoint + os.path.relpath(path, each.location).replace(os.sep, "/") for path in paths
                    )
        return found

    def _relinked(self, location: str) -> float:
        """When a symbolic link on the way to `location` last changed, as it does when a release is switched."""
        if location not in self._links:
            status, parent = os.lstat(location), os.path.dirname(location)
            own = status.st_ctime if stat.S_ISLNK(status.st_mode) else 0.0
            self._links[location] = max(own, self._relinked(parent)) if parent not in ("", location) else own
        return self._links[location]

    @functools.cached_property
    def _git_moved(self) -> float:
        """When a fetch last moved a branch or a tag of any remote."""
        repositories = [path for depth in ("*", "*/*") for path in glob.glob(f"{self._cachedir}/gitfs/{depth}/HEAD")]
        repositories += [
            path for depth in ("*", "*/*") for path in glob.glob(f"{self._cachedir}/gitfs/{depth}/.git/HEAD")
        ]
        refs = [
            path
            for repository in map(glob.escape, map(os.path.dirname, repositories))
            for pattern in ("refs/**", "packed-refs")
            for path in glob.glob(f"{repository}/{pattern}", recursive=True)
        ]
        try:
            return max((os.stat(path).st_ctime for path in refs if not os.path.isdir(path)), default=float("inf"))
        except OSError:
            return float("inf")

    def _folders(self, backend: str, saltenv: str | None) -> list[Folder] | None:
        """None for a backend that is not Salt's own."""
        if (backend, saltenv) not in self._known:
            folders = self._list_folders(backend, saltenv)
            self._known[backend, saltenv] = folders and [
                each
                for each in folders
                if saltenv is None or _ANY_ENV in (saltenv, each.saltenv) or each.saltenv == saltenv
            ]
        return self._known[backend, saltenv]

    def _list_folders(self, backend: str, saltenv: str | None) -> list[Folder] | None:
        match backend:
            case "roots":
                return list(self._roots(saltenv))
            case "files":
                return self._cached("files/*")
            case "git" | "hg":
                return self._cached(f"{backend}fs/refs/*")
            case "s3":
                # A bucket that serves several saltenvs has a folder for each.
                buckets = [
                    Folder(os.path.basename(os.path.dirname(at)), at) for _, at, *_ in self._cached("s3cache/*/*")
                ]
                return buckets + [each._replace(location=os.path.join(each.location, each.saltenv)) for each in buckets]
            case "azure":
                return [each._replace(saltenv=_ANY_ENV) for each in self._cached("azurefs/*")]
            case "svn":
                return list(self._checkouts())
            case "minion":
                env, mountpoint = self._opts.get("minionfs_env") or "base", self._opts.get("minionfs_mountpoint")
                return [
                    Folder(env, at, f"{_mounted(mountpoint)}{os.path.basename(os.path.dirname(at))}/")
                    for _, at, *_ in self._cached("minions/*/files")
                ]
        return None

    def _cached(self, pattern: str) -> list[Folder]:
        """Folders in the cachedir, each named for its saltenv."""
        return [Folder(os.path.basename(at), at) for at in sorted(glob.glob(f"{self._cachedir}/{pattern}"))]

    def _roots(self, saltenv: str | None) -> Iterator[Folder]:
        configured = self._opts.get("file_roots") or {}
        for env, roots in configured.items():
            if env != "__env__":
                yield from (Folder(str(env), str(root), live=True) for root in roots)
        for root in configured.get("__env__", ()) if saltenv not in configured else ():
            places = sorted(glob.glob(glob.escape(root).replace("__env__", "*")))
            if saltenv not in (None, _ANY_ENV):
                places = [root.replace("__env__", saltenv)] if _is_relative(saltenv or "") else []
            yield from (Folder(saltenv or _ANY_ENV, at, live=saltenv not in (None, _ANY_ENV)) for at in places)

    def _checkouts(self) -> Iterator[Folder]:
        """svnfs serves from its checkouts, and each remote may have its own layout."""
        layout = {"trunk": "trunk", "branches": "branches", "tags": "tags", "root": "", "mountpoint": ""}
        common = {key: self._opts.get(f"svnfs_{key}") or default for key, default in layout.items()}
        for remote in self._opts.get("svnfs_remotes") or ():
            lists = remote.values() if isinstance(remote, dict) else ()
            own = {**common, **{key: value for pairs in lists for pair in pairs for key, value in pair.items()}}
            folders = [each._replace(saltenv="base") for each in self._cached(f"svnfs/*/{own['trunk']}")]
            folders += self._cached(f"svnfs/*/{own['branches']}/*") + self._cached(f"svnfs/*/{own['tags']}/*")
            for env, at, *_ in folders:
                yield Folder(env, os.path.join(at, own["root"]), _mounted(own["mountpoint"]))


def _mounted(mountpoint: str | None) -> str:
    folder = (mountpoint or "").removeprefix("salt://").strip("/")
    return folder and f"{folder}/"


def _is_relative(path: str) -> bool:
    """A minion chooses the names in its return, so none may lead out of a folder."""
    return "\0" not in path and "\\" not in path and all(part not in ("", "..") for part in path.split("/"))


def _copy_in(folder: Folder, path: str) -> Copy | None:
    if not path.startswith(folder.mountpoint):
        return None
    location = os.path.join(folder.location, path[len(folder.mountpoint) :])
    try:
        status = os.stat(location)
    except (OSError, ValueError):
        return None
    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return Copy(path, folder.saltenv, location, stamp) if stat.S_ISREG(status.st_mode) else None
