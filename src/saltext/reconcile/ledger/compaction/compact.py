"""Stores a value as its difference from a like one, which is called its dictionary. It comes back the same to the byte.

Two runs of one host differ mostly in when each state started and how long it took. So those are taken out of a
packed return and stored as columns of small numbers, and Zstandard compresses the rest against the dictionary.
"""

import re
import struct
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, repeat
from operator import add, mul, sub, truediv
from typing import NamedTuple

import zstandard

# MessagePack never uses this byte, and no zlib stream starts with it.
_TAG = b"\xc1"
# A compact value starts with the tag and its dictionary's id.
HEAD = 9
NO_DICTIONARY = 0
# The first byte of the duration limits it to what is positive and finite.
_TIMING = re.compile(rb"\xaastart_time\xaf(\d\d:\d\d:\d\d\.\d{6})\xa8duration\xcb([\x00-\x41].{7})", re.DOTALL)
_GAP = b"\xaastart_time\xc1"
_WIDTH = 8
_MAGIC = zstandard.FRAME_HEADER


class Split(NamedTuple):
    """A packed value in two parts."""

    rest: bytes
    timings: bytes = b""

    @property
    def states(self) -> int:
        return len(self.timings) // (3 * _WIDTH)


def split(packed: bytes) -> Split:
    parts = _TIMING.split(packed)
    count = len(parts) // 3
    if not count or (rest := _GAP.join(parts[::3])).count(_GAP) != count:
        return Split(packed)
    floats = b"".join(parts[2::3])
    # Salt measures whole microseconds, and reports milliseconds. `errors` makes any other float exact too.
    micros = list(map(float.__round__, map(mul, struct.unpack(f">{count}d", floats), repeat(1000.0))))
    errors = _xor(floats, _as_floats(micros))
    starts = list(map(int, b" ".join(parts[1::3]).translate(None, b":.").split()))
    pauses = map(sub, starts, chain([0], map(add, starts, micros)))
    table = struct.pack(f">{2 * count}q", *pauses, *micros) + errors
    # Bytes of one significance go together, since the high ones are nearly all zero.
    return Split(rest, b"".join([table[byte::_WIDTH] for byte in range(_WIDTH)]))


def join(value: Split) -> bytes:
    if not (count := value.states):
        return value.rest
    table = bytearray(len(value.timings))
    for byte in range(_WIDTH):
        table[byte::_WIDTH] = value.timings[byte * 3 * count : (byte + 1) * 3 * count]
    numbers = struct.unpack_from(f">{2 * count}q", table)
    micros = numbers[count:]
    floats = _xor(bytes(table[2 * count * _WIDTH :]), _as_floats(micros))
    starts = (b"%012d" % start for start in map(sub, accumulate(map(add, numbers, micros)), micros))
    timings = [
        b"\xaastart_time\xaf%b:%b:%b.%b\xa8duration\xcb%b" % (at[:2], at[2:4], at[4:6], at[6:], floats[n : n + _WIDTH])
        for at, n in zip(starts, range(0, len(floats), _WIDTH), strict=True)
    ]
    return b"".join(chain.from_iterable(zip(value.rest.split(_GAP), [*timings, b""], strict=True)))


def _as_floats(micros: Sequence[int]) -> bytes:
    return struct.pack(f">{len(micros)}d", *map(truediv, micros, repeat(1000)))


def _xor(one: bytes, other: bytes) -> bytes:
    if one == other:
        return bytes(len(one))
    return (int.from_bytes(one, "big") ^ int.from_bytes(other, "big")).to_bytes(len(one), "big")


class Compressor:
    """It is for one thread."""

    def __init__(self, dictionary: bytes = b"") -> None:
        self._compress = zstandard.ZstdCompressor(level=3, dict_data=_raw(dictionary)).compress

    def __call__(self, data: bytes) -> bytes:
        return self._compress(data)[len(_MAGIC) :]


def _raw(dictionary: bytes) -> zstandard.ZstdCompressionDict | None:
    return zstandard.ZstdCompressionDict(dictionary, zstandard.DICT_TYPE_RAWCONTENT) if dictionary else None


def assemble(dictionary: int, rest: bytes, timings: bytes) -> bytes:
    """Make a compact value of its compressed parts. `timings` may be empty."""
    return _TAG + dictionary.to_bytes(HEAD - 1, "big", signed=True) + rest + timings


def dictionary_of(stored: bytes | None) -> int | None:
    """Give the id of a compact value's dictionary, or None for any other value. Its first `HEAD` bytes are enough."""
    return int.from_bytes(stored[1:HEAD], "big", signed=True) if stored and stored.startswith(_TAG) else None


def restore(values: Iterable[bytes], dictionary: bytes | None) -> list[bytes]:
    """Undo `assemble`, for values that share a dictionary, which is given compressed. Raises ValueError on damage."""
    restored = []
    try:
        plain = zstandard.ZstdDecompressor()
        decompressor = zstandard.ZstdDecompressor(_raw(plain.decompress(_MAGIC + dictionary))) if dictionary else plain
        for value in values:
            stream = decompressor.decompressobj()
            rest = stream.decompress(_MAGIC + value[HEAD:])
            if not stream.eof:
                raise ValueError("it is cut short")
            restored.append(join(Split(rest, stream.unused_data and plain.decompress(_MAGIC + stream.unused_data))))
    except (zstandard.ZstdError, struct.error) as error:
        raise ValueError(str(error)) from None
    return restored
