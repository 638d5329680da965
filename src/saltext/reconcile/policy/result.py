"""A result: the evidence that rules are tested against."""

import re
from dataclasses import dataclass
from typing import Any

from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.shell import Command

# Characters of each text that patterns see: half from its start, half from its end.
MAX_SCANNED = 4 * 1024 * 1024
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,32}m")


@dataclass(slots=True)
class Result:
    """One function's return from one minion, one state, or one minion's part in a step."""

    minion: str
    fun: str
    args: tuple[str, ...]
    value: Any
    # What Salt made of it, before any rule.
    salt_verdict: Verdict
    state: str | None = None
    id: str | None = None
    name: str | None = None
    sls: str | None = None
    command: Command | None = None
    # The exit code of the command that ran. None if none ran, or it did not finish.
    retcode: int | None = None
    texts: tuple[str, ...] = ()
    # Whether `texts` may lack some of what was printed.
    hidden: bool = False
    # A name for a known fault of Salt's that this result shows, for built-in rules to match.
    known_fault: str | None = None
    # What the sign was, in words that end the rule's reason.
    detail: str | None = None
    # Skipped work: no rule may pass it.
    skipped: bool = False
    _scanned: tuple[bytes, ...] | None = None

    @property
    def whole(self) -> bool:
        """Whether patterns see all that was printed."""
        return not self.hidden and all(len(text) <= MAX_SCANNED for text in self.texts)

    def scanned(self) -> tuple[bytes, ...]:
        """The texts as patterns see them: UTF-8, with plain line ends and no colour codes."""
        if self._scanned is None:
            self._scanned = tuple(_plain(piece) for text in self.texts for piece in _within_limit(text))
        return self._scanned


def _within_limit(text: str) -> tuple[str, ...]:
    if len(text) <= MAX_SCANNED:
        return (text,)
    # The NULs keep `^` and `$` from matching at a cut.
    return text[: MAX_SCANNED // 2] + "\0", "\0" + text[-MAX_SCANNED // 2 :]


def _plain(text: str) -> bytes:
    data = text.encode("utf-8", "replace").replace(b"\r\n", b"\n")
    return _COLOUR.sub(b"", data) if b"\x1b" in data else data
