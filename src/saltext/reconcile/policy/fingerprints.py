"""Reduces a state's result to the values that some queries read, so that their answers can be cached."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from saltext.reconcile.policy import queries

Fingerprint = tuple[Hashable, ...]
_Answer = TypeVar("_Answer")
_MAX_CACHED_TEXT = 1000


def reads_whole_state(expression: str) -> bool:
    return () in queries.paths_read(queries.parse(expression))


class Fingerprints(Generic[_Answer]):
    """States with the same fingerprint get the same answer from each query. None of them may read the whole state."""

    def __init__(self, expressions: Iterable[str], also: Iterable[str] = (), *, size: int) -> None:
        """`also` names more keys to tell states apart by. The cache is emptied when it has `size` answers."""
        trees = [queries.parse(expression) for expression in expressions]
        paths = {path for tree in trees for path in queries.paths_read(tree)} | {(key,) for key in also}
        # Changes hold pids and diffs, which differ from minion to minion, so only the keys that are read count.
        self._changes = {path[1] for path in paths if path[0] == "changes" and len(path) > 1}
        self._keys = {path[0] for path in paths if path[0] != "changes" or len(path) == 1}
        # No two runs have the same durations, but all that lie between the same two thresholds get the same answers.
        limits = [queries.thresholds(tree, "duration") for tree in trees]
        self._durations = None if None in limits else sorted({number for each in limits for number in each or ()})
        self._size = size
        self.answers: dict[Fingerprint, _Answer] = {}

    def of(self, states: Sequence[Mapping[str, object]], *columns: Iterable[Hashable]) -> Iterable[Fingerprint]:
        """The fingerprint of each state, with its entry in each of `columns`. Working by column is faster."""
        found = list(columns)
        for key in self._keys:
            values = [state.get(key) for state in states]
            if key == "duration" and (limits := self._durations) is not None:
                found.append(
                    [
                        bisect_left(limits, value) + bisect_right(limits, value)
                        if type(value) is float and value >= 0
                        else _exact(value)
                        for value in values
                    ]
                )
            else:
                found.append([value if value is None or type(value) is str else _exact(value) for value in values])
        if self._changes:
            found.append([None if (changes := state.get("changes")) == {} else self._read(changes) for state in states])
        return zip(*found, strict=True)

    def _read(self, changes: object) -> Hashable:
        return _exact(
            {key: changes[key] for key in self._changes & changes.keys()} if isinstance(changes, dict) else changes
        )

    def remember(self, fingerprint: Fingerprint, answer: _Answer) -> _Answer:
        if len(self.answers) >= self._size:
            self.answers.clear()
        if len(repr(fingerprint)) <= _MAX_CACHED_TEXT:
            self.answers[fingerprint] = answer
        return answer


def _exact(value: object) -> Hashable:
    """A key that is equal only for values that no query can tell apart."""
    try:
        return (repr(value),)
    except (RecursionError, ValueError):
        return object()
