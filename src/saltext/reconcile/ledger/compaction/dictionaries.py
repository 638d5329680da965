"""Chooses, stores and counts the dictionaries of compact values. A dictionary goes when its last value does."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from saltext.reconcile.ledger.compaction import compact
from saltext.reconcile.ledger.compaction.compact import Compressor
from saltext.reconcile.ledger.records import inflate
from saltext.reconcile.ledger.sql import LedgerError, SqlConnection

# A smaller value would gain nothing, and a larger one would make a dictionary that takes too much memory.
_SMALLEST, _LARGEST = 96, 1 << 20
_CACHED = 16
# A dictionary that fits badly is replaced no sooner than this, so values that are never alike don't each make one.
_REPLACED_SECONDS = 6 * 3600
# A dictionary holds the text of a return, and this is how much longer than the return it may be kept.
_USED_SECONDS = 2 * 86_400


class _Dictionary(NamedTuple):
    id: int
    # It is for values of this kind.
    kind: str
    made: float
    body: bytes


class Dictionaries:
    def __init__(self, database: SqlConnection) -> None:
        self._database = database
        self._plain = Compressor()
        self._cache: dict[str, tuple[_Dictionary, Compressor]] = {}
        self._uses: Counter[_Dictionary] = Counter()

    def compact(self, value: bytes, fun: str, minion: str, at: float, *, body: bool) -> bytes:
        """Give a body, or a row's `extra`, as it is to be stored. Call `save` in the transaction that stores it."""
        if len(value) < _SMALLEST:
            return value
        parts = compact.split(inflate(value)) if body else compact.Split(value)
        timings = parts.timings and self._plain(parts.timings)
        if len(parts.rest) > _LARGEST:
            return compact.assemble(compact.NO_DICTIONARY, self._plain(parts.rest), timings)
        # Hosts of one role share a dictionary. A host that is unlike the others gets its own.
        role = f"{'body' if body else 'extra'} {fun[:100]} {parts.states or -len(parts.rest).bit_length()}"
        kinds = [role, f"{role} {minion[:300]}"] if fun.startswith("state.") else [role]
        dictionary, rest = self._choose(parts.rest, kinds, at, 5 if parts.states else 2)
        self._uses[dictionary] += 1
        return compact.assemble(dictionary.id, rest, timings)

    def _choose(self, value: bytes, kinds: list[str], at: float, gain: int) -> tuple[_Dictionary, bytes]:
        """A dictionary fits if the value is `gain` times smaller with it than the dictionary itself is."""
        tried = []
        for kind in kinds:
            known = self._newest(kind, at)
            dictionary, compress = known or self._make(kind, value, at)
            compressed = compress(value)
            if not known or len(compressed) * gain <= len(dictionary.body):
                return dictionary, compressed
            tried.append((dictionary, compressed))
        if old := next((each for each, _ in tried if at - each.made > _REPLACED_SECONDS), None):
            dictionary, compress = self._make(old.kind, value, at)
            return dictionary, compress(value)
        return min(tried, key=lambda each: len(each[1]))

    def _newest(self, kind: str, at: float) -> tuple[_Dictionary, Compressor] | None:
        if (cached := self._cache.pop(kind, None)) and abs(at - cached[0].made) <= _USED_SECONDS:
            self._cache[kind] = cached
            return cached
        for row in self._database.run(
            "SELECT id, kind, made, body FROM reconcile_dictionaries WHERE kind = ? AND made BETWEEN ? AND ? "
            "ORDER BY made DESC LIMIT 1",
            [kind, at - _USED_SECONDS, at + _USED_SECONDS],
        ):
            found = _Dictionary._make(row)
            try:
                (content,) = compact.restore([compact.assemble(compact.NO_DICTIONARY, found.body, b"")], None)
            except ValueError:  # A damaged dictionary must not stop new returns from being stored.
                return None
            return self._remember(found, content)
        return None

    def _make(self, kind: str, value: bytes, at: float) -> tuple[_Dictionary, Compressor]:
        body = self._plain(value)
        digest = hashlib.sha256(ascii((kind, at)).encode() + body).digest()
        return self._remember(_Dictionary(int.from_bytes(digest[:8], "big", signed=True) | 1, kind, at, body), value)

    def _remember(self, dictionary: _Dictionary, content: bytes) -> tuple[_Dictionary, Compressor]:
        self._cache[dictionary.kind] = entry = dictionary, Compressor(content)
        if len(self._cache) > _CACHED:
            del self._cache[next(iter(self._cache))]
        return entry

    def discard(self) -> None:
        """Forget the uses that a failed transaction left unsaved."""
        self._uses.clear()

    def save(self) -> None:
        """Each is sent whole, since it may have been rolled back or pruned while it was in the cache."""
        uses, self._uses = self._uses, Counter()
        self._database.run_many(
            "INSERT INTO reconcile_dictionaries (id, kind, made, body, uses) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET uses = reconcile_dictionaries.uses + excluded.uses",
            [(*dictionary, count) for dictionary, count in sorted(uses.items())],
        )


def release(database: SqlConnection, heads: Iterable[bytes | None]) -> None:
    """Count values as deleted, given their first bytes. Their jobs must be locked, so that none is counted twice."""
    uses = Counter(filter(None, map(compact.dictionary_of, heads)))
    database.run_many(
        "UPDATE reconcile_dictionaries SET uses = uses - ? WHERE id = ?", [(uses[each], each) for each in sorted(uses)]
    )
    database.among("DELETE FROM reconcile_dictionaries WHERE uses = 0 AND id IN ({})", uses)


def expand(database: SqlConnection, stored: Sequence[bytes | None]) -> list[bytes | None]:
    """Give the values with each compact one restored."""
    values = list(stored)
    places: dict[int, list[int]] = defaultdict(list)
    for place, value in enumerate(values):
        if value and (number := compact.dictionary_of(value)) is not None:
            places[number].append(place)
    wanted = places.keys() - {compact.NO_DICTIONARY}
    found = dict(database.among("SELECT id, body FROM reconcile_dictionaries WHERE id IN ({})", wanted))
    if wanted - found.keys():
        raise LedgerError("A stored result cannot be read. Its job has just been pruned, or the ledger is damaged.")
    for number, own in places.items():
        try:
            restored = compact.restore([values[place] or b"" for place in own], found.get(number))
        except ValueError as error:
            raise LedgerError(f"A stored result is damaged: {error}.") from None
        for place, value in zip(own, restored, strict=True):
            values[place] = value
    return values
