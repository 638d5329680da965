"""The statuses, their order and their exit codes."""

from collections.abc import Iterable
from typing import NamedTuple

# The best status comes first. Each maps to the exit code of our runners.
EXIT_CODES = {
    "ok": 0,
    "changed": 0,
    "drift": 0,
    "warning": 0,
    "running": 5,
    "busy": 4,
    "offline": 3,
    "lost": 3,
    "failed": 1,
    "crashed": 1,
}
STATUSES = tuple(EXIT_CODES)
RANK = {status: rank for rank, status in enumerate(STATUSES)}
PASSING = frozenset(status for status, code in EXIT_CODES.items() if code == 0)
MISSING = frozenset({"offline", "lost"})
SILENT = MISSING | {"running"}

EXIT_NOT_FOUND = 2
EXIT_USAGE = 64
EXIT_UNAVAILABLE = 69
EXIT_NOT_ALLOWED = 77


class Verdict(NamedTuple):
    """A status, the rule that gave it, and why. `policy` is None where Salt's own result stands."""

    status: str
    policy: str | None = None
    reason: str | None = None
    changed: bool = False
    reboot: bool = False

    @property
    def passed(self) -> bool:
        return self.status in PASSING


def together(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine verdicts into one that has the worst of their statuses, and every flag that any of them has.

    A passing whole names a rule if any part has one, since it may pass only because of that rule.
    """
    parts = list(verdicts)
    if not parts:
        return Verdict("ok")
    deciding = max(parts, key=lambda part: RANK[part.status])
    status = deciding.status
    if deciding.passed:
        deciding = max(parts, key=lambda part: (part.policy is not None, RANK[part.status]))
    return Verdict(
        status,
        deciding.policy,
        deciding.reason,
        any(part.changed for part in parts),
        any(part.reboot for part in parts),
    )
