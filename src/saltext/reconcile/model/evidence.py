"""Evidence has three values: seen, absent and unknown. A rule that passes something needs one of the first two."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NoReturn


@dataclass(frozen=True, slots=True)
class Evidence:
    """The answer to a yes-or-no question about a return or an SLS."""

    value: Literal["seen", "absent", "unknown"]
    # Where it was seen, or why it is unknown, as a clause that can follow a colon.
    why: str = ""

    def __bool__(self) -> NoReturn:
        raise TypeError("Evidence has three values. Test .seen, .absent or .unknown.")

    @property
    def seen(self) -> bool:
        return self.value == "seen"

    @property
    def absent(self) -> bool:
        return self.value == "absent"

    @property
    def unknown(self) -> bool:
        return self.value == "unknown"


SEEN = Evidence("seen")
ABSENT = Evidence("absent")


def seen(where: str) -> Evidence:
    return Evidence("seen", where)


def unknown(why: str) -> Evidence:
    return Evidence("unknown", why)


def any_of(answers: Iterable[Evidence]) -> Evidence:
    """Seen if one answer is, absent if all are, and otherwise the first that is unknown."""
    found = ABSENT
    for answer in answers:
        if answer.seen:
            return answer
        if found.absent:
            found = answer
    return found
