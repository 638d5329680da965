"""A result: the evidence that rules are tested against."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from saltext.reconcile.model.returns import MASKED, TRIMMED
from saltext.reconcile.model.status import Verdict
from saltext.reconcile.policy.shell import Command

# Characters of each text that patterns see: half from its start, half from its end.
MAX_SCANNED = 4 * 1024 * 1024
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,32}m")


# The faults of Salt's that the readers in `judge` recognise. builtins.yaml says what each one gets.
KnownFault = Literal[
    "contract",
    "contract-crash",
    "disabled",
    "dropped-states",
    "dry-run-pending",
    "empty-sls",
    "error-value",
    "error-value-crash",
    "ext-pillar-error",
    "failed-check",
    "failed-fetch",
    "failed-slot",
    "file-transfer",
    "guard-error",
    "ignored-argument",
    "inner-failure",
    "leaked-retcode",
    "lookup-retcode",
    "missing-script",
    "negative-retcode",
    "no-daemon",
    "not-signalled",
    "pillar-errors",
    "relay",
    "relay-crash",
    "reported-busy",
    "reported-crash",
    "reported-failure",
    "silent-timeout",
    "swallowed-error",
    "timed-out",
    "work-not-done",
]


@dataclass(frozen=True)
class Result:
    """One function's return from one minion, one state, or one minion's part in a step."""

    minion: str
    fun: str
    args: tuple[str, ...]
    value: Any
    # The verdict that Salt gave, before any rule applied.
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
    known_fault: KnownFault | None = None
    # A sentence about the known fault, which is added to the built-in rule's reason.
    detail: str | None = None
    # Salt did not run this state, because a requisite failed. No rule may pass it.
    skipped: bool = False
    # Why Salt left out output that the function would have returned, such as an option of the job.
    removed: str | None = None
    # Whether `texts` has all of stderr, even if stdout is hidden.
    whole_stderr: bool = False
    # It stands for a minion that gave a step no return.
    no_return: bool = False

    @cached_property
    def searched(self) -> tuple[bytes, ...]:
        """The texts as patterns see them: UTF-8, with plain line ends and no colour codes."""
        placeholders = (TRIMMED,) if self.id is None else (TRIMMED, MASKED)
        return tuple(_plain(piece) for text in self.texts if text not in placeholders for piece in _within_limit(text))


def _within_limit(text: str) -> tuple[str, ...]:
    if len(text) <= MAX_SCANNED:
        return (text,)
    # The NULs keep `^` and `$` from matching at a cut.
    return text[: MAX_SCANNED // 2] + "\0", "\0" + text[-MAX_SCANNED // 2 :]


def _plain(text: str) -> bytes:
    data = text.encode("utf-8", "replace").replace(b"\r\n", b"\n")
    return _COLOUR.sub(b"", data) if b"\x1b" in data else data
