"""The form in which parsed SLS files are kept: in each process, and in the index that the engine writes for workers."""

import functools
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from saltext.reconcile.declarations.renderers import Syntax
from saltext.reconcile.declarations.sls_file import Include, SlsFile
from saltext.reconcile.declarations.top_file import TopEntry

# It differs whenever a file's content does.
Stamp = tuple[int, int, int]


class FileCopy(NamedTuple):
    """A file that the fileserver may have given to a minion."""

    path: str
    saltenv: str
    # Where it is on this host.
    location: str
    stamp: Stamp


class Parsed(NamedTuple):
    """One parsed file. Most returns need only these few facts about it, so the rest stays packed."""

    stamp: Stamp
    # The templates that it includes or takes macros from, by path.
    templates: dict[str, list[FileCopy]]
    # Of its name, its text and theirs.
    digest: bytes
    # What it includes, whatever its template prints.
    sure_includes: tuple[Include, ...]
    # Whether it has a state, whatever its template prints.
    always_has_states: bool
    # Whether Salt may pass over some or all of its states.
    may_drop: bool
    packed: bytes


def entry(
    stamp: Stamp, templates: dict[str, list[FileCopy]], digest: bytes, file: SlsFile, top: list[TopEntry]
) -> Parsed:
    import msgspec  # Most commands read no SLS file, and would pay for the import.

    return Parsed(
        stamp,
        templates,
        digest,
        tuple(each for each in file.includes if each.certain),
        file.always_has_states,
        bool(file.odd_renderers) or not all(state.anchored for state in file.ignored),
        zlib.compress(msgspec.msgpack.encode((file, top)), 1),
    )


def unpack_file(packed: bytes) -> tuple[SlsFile, list[TopEntry]]:
    import msgspec

    return msgspec.msgpack.decode(zlib.decompress(packed), type=tuple[SlsFile, list[TopEntry]])


def pack(entries: Mapping[str, Parsed], syntax: Syntax) -> bytes:
    import msgspec

    body = msgspec.msgpack.encode(entries)
    return _seal(body, syntax) + body


def unpack(data: bytes, syntax: Syntax) -> dict[str, Parsed]:
    """An index that is damaged, or was made by another release or under other options, is as good as an empty one."""
    import msgspec

    body = memoryview(data)[4:]
    return msgspec.msgpack.decode(body, type=dict[str, Parsed]) if body and data[:4] == _seal(body, syntax) else {}


def _seal(body: bytes | memoryview, syntax: Syntax) -> bytes:
    return zlib.crc32(body, zlib.crc32(repr(syntax).encode(), _parser_checksum())).to_bytes(4, "big")


@functools.cache
def _parser_checksum() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
