"""Private files under the master's cache, which root's commands must leave readable to a master that is not root."""

import contextlib
import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path


def _inherit_owner(path: Path) -> None:
    if sys.platform != "win32" and os.geteuid() == 0 and (owner := path.parent.stat()).st_uid != 0:
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def name_for(minion: str) -> str:
    """A file's name for an id, which may hold anything."""
    return hashlib.sha256(minion.encode("utf-8", "replace")).hexdigest()[:24]


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        with contextlib.suppress(FileExistsError):
            path.mkdir(0o700)
            _inherit_owner(path)


def create(path: Path, flags: int) -> int:
    """Open `path` with mode 0600, making it and its folders as needed. Returns the descriptor."""
    make_folder(path.parent)
    descriptor = os.open(path, flags | os.O_CREAT | (0 if sys.platform == "win32" else os.O_NOFOLLOW), 0o600)
    _inherit_owner(path)
    return descriptor


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Give a file to write, which then replaces `path`. A reader sees all of the old content or all of the new."""
    draft = path.with_name(f".{os.getpid()}-{threading.get_ident()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace(path: Path, data: bytes) -> None:
    """Write a private file in one step."""
    with draft_of(path) as draft, open(create(draft, os.O_WRONLY | os.O_TRUNC), "wb") as file:
        file.write(data)
