"""Keeps a second copy of the stored policies, so that they outlive a damaged file or a cleared cache."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from saltext.reconcile import files

T = TypeVar("T")


class MirroredFolder:
    """Files are named relative to `folder`. Without a `mirror`, there is one copy of each."""

    def __init__(self, folder: Path, mirror: Path | None) -> None:
        self._folder = folder
        self._copies = [folder, mirror] if mirror else [folder]

    def read(self, name: str, parse: Callable[[bytes], T]) -> T | None:
        """Parse the first copy that is whole, and mend the other from it. `parse` raises ValueError for damage."""
        for folder in self._copies:
            try:
                data = (folder / name).read_bytes()
                value = parse(data)
            except (FileNotFoundError, NotADirectoryError, ValueError):
                continue
            if folder != self._folder:
                with contextlib.suppress(OSError):
                    files.replace(self._folder / name, data)
            return value
        return None

    def copy(self, name: str) -> None:
        """Bring the mirror's copy up to date. A mirror that can't be written is done without."""
        for mirror in self._copies[1:]:
            with contextlib.suppress(OSError):
                data = (self._folder / name).read_bytes()
                if not (mirror / name).exists() or (mirror / name).read_bytes() != data:
                    files.replace(mirror / name, data)

    def drop_copy(self, name: str) -> None:
        for mirror in self._copies[1:]:
            with contextlib.suppress(OSError):
                (mirror / name).unlink()

    def paths(self, kind: str) -> list[Path]:
        """Every copy of the files in the subfolder `kind`."""
        return [path for folder in self._copies for path in folder.glob(f"{kind}/[!.]*")]
