"""Where a master keeps what must outlive a cleared cache."""

import contextlib
import os
import pwd
import shutil
from collections.abc import Mapping
from pathlib import Path

from saltext.reconcile import files

# The names of the files that belong in the folder start with one of these.
_KEPT = ("ledger.db", "journal", "policies", "rollouts", "control", "gaps", "digest.key", "syndics", "minion-side")
# These files mark how far a move has got.
_COPYING, _COPIED = ".copying", ".copied"
# The master starts only after the move, and systemd gives it 90 seconds.
_MOST_COPIED = 2 << 30
_MOUNTS = Path("/proc/mounts")


def locate(opts: Mapping[str, object]) -> Path:
    """Give the folder under /var/lib or, where the master can't keep one there, the one in its `pki_dir`.

    The master and root's commands must agree, so the answer does not depend on who asks. A folder in use stays in use.
    """
    cache = Path(str(opts["cachedir"])).absolute()
    if not opts.get("root_dir") or not opts.get("pki_dir"):
        return cache / "reconcile"
    root = Path(str(opts["root_dir"])).absolute()
    # Two masters on one host may share a root_dir, and never a cachedir.
    name = os.path.relpath(cache, root).removeprefix("var/cache/salt/").replace("/", "-").lstrip(".-")
    usual = root / "var/lib/salt" / name / "reconcile"
    with_keys = Path(str(opts["pki_dir"])).absolute() / "reconcile"
    if os.path.isdir(with_keys):
        return with_keys
    return usual if os.path.isdir(usual) or _can_keep(usual, str(opts.get("user", "root"))) else with_keys


def _can_keep(folder: Path, user: str) -> bool:
    """Whether `user` can make the folder, on a file system that outlasts a container."""
    parent = next(each for each in folder.parents if os.path.isdir(each))
    found = parent.stat()
    with contextlib.suppress(OSError):
        if found.st_dev == os.stat("/").st_dev and " / overlay " in _MOUNTS.read_text():
            return False
    try:
        return pwd.getpwnam(user).pw_uid in (0, found.st_uid)
    except KeyError:  # Salt calls the user of `sudo salt-run` sudo_NAME.
        return True


def in_use(cache: Path, home: Path) -> Path:
    """Give `home`, unless the files that release 0.2.0 kept in `cache` have not been moved there yet."""
    awaits_move = (os.path.exists(home / _COPYING) or not _kept_in(home)) and _kept_in(cache)
    return cache if awaits_move else home


def move(cache: Path, home: Path, stays: str | None = None) -> None:
    """Move the files out of the cache, while nothing writes them. It can be killed anywhere, and run again.

    The files in `cache` count until one rename makes the copies count. `stays` is the ledger that the config names.
    Raises OSError.
    """
    found = [path for path in _kept_in(cache) if not (stays and str(path).startswith(stays))]
    if found and cache != home and in_use(cache, home) == cache:
        os.close(files.create(home / _COPYING, os.O_WRONLY))
        try:
            _copy(found, home)
        except OSError:
            _remove([*_kept_in(home), home / _COPYING])
            raise
        (home / _COPYING).rename(home / _COPIED)
        _sync(home)
    if (home / _COPIED).exists():
        _remove(found)
    for mark in (_COPYING, _COPIED):
        (home / mark).unlink(missing_ok=True)


def _kept_in(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if name.startswith(_KEPT)]
    except OSError:
        return []


def _copy(paths: list[Path], home: Path) -> None:
    _remove(_kept_in(home))
    _sync(home)
    for path in paths:
        if path.is_symlink():
            (home / path.name).symlink_to(path.resolve())
        elif path.is_dir():
            shutil.copytree(path, home / path.name, symlinks=True, copy_function=_link_or_copy)
        else:
            _link_or_copy(str(path), str(home / path.name))
    for folder, _, _ in os.walk(home):
        _sync(folder)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        if os.path.getsize(source) > _MOST_COPIED:
            raise OSError(f"{source} is on another file system, and copying it would hold up the master") from None
        _sync(shutil.copy(source, f"{target}{_COPYING}"))
        os.rename(f"{target}{_COPYING}", target)


def _sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
