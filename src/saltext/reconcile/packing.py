"""MessagePack for what we store. Unlike Salt's own, it packs any value that a minion can return."""

import datetime
from collections.abc import Mapping
from typing import Any

import msgpack

_DATETIME = 78
_PACKER_BYTES = 1 << 20
_packers: list[msgpack.Packer] = []


def _pack_other(value: Any) -> object:
    if isinstance(value, datetime.datetime):
        return msgpack.ExtType(_DATETIME, value.isoformat().encode())
    if isinstance(value, (set, frozenset)):
        return list(value)
    return dict(value) if hasattr(value, "keys") else str(value)


def _unpack_other(code: int, data: bytes) -> object:
    return datetime.datetime.fromisoformat(data.decode()) if code == _DATETIME else data


def pack(value: object) -> bytes:
    """Raises ValueError if `value` is nested too deeply."""
    # Making a packer costs more than packing a verdict, so they are reused. `pop` is safe among threads.
    try:
        packer = _packers.pop()
    except IndexError:
        packer = msgpack.Packer(default=_pack_other)
    try:
        packed: bytes = packer.pack(value)
    except UnicodeEncodeError:  # This way is twice as slow.
        packed = msgpack.packb(value, default=_pack_other, unicode_errors="surrogatepass")
    else:
        if len(packed) < _PACKER_BYTES:  # A packer never gives back its buffer.
            _packers.append(packer)
    return packed


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_unpack_other, strict_map_key=False, unicode_errors="surrogatepass")


def in_order(value: object) -> object:
    """Give a value that packs the same whatever the order of its keys, so that it can be hashed."""
    if isinstance(value, Mapping):
        return {key: in_order(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, (set, frozenset)):
        return sorted(map(str, value))
    return [in_order(each) for each in value] if isinstance(value, (list, tuple)) else value
