"""What a rule may ask that no result shows: when the job started, and whether a target includes the minion."""

import datetime
import ipaddress
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from saltext.reconcile.model import targets
from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence, any_of, unknown
from saltext.reconcile.policy import windows

UNKNOWN_TARGET = "the master lacks the grains, the pillar or the nodegroup that its target asks for"


def by_id_alone(target: str, minion: str) -> bool | None:
    return targets.matches(target.split(), minion)


@dataclass(frozen=True)
class Occasion:
    # This is when the job started, if that is known.
    started: float | None = None
    # Whether a target includes a minion. None says that it is not known.
    includes: Callable[[str, str], bool | None] = by_id_alone

    def in_target(self, wanted: Sequence[str], minion: str) -> Evidence:
        answers = (self.includes(target, minion) for target in wanted)
        return any_of(unknown(UNKNOWN_TARGET) if each is None else SEEN if each else ABSENT for each in answers)

    def in_window(self, wanted: Sequence[str]) -> Evidence:
        if self.started is None:
            return unknown("it is not known when the job started")
        try:
            return SEEN if any(windows.parse(each).contains(self.started) for each in wanted) else ABSENT
        except ValueError as error:  # The host has lost a time zone since the policy was read.
            return unknown(str(error))

    def start_in(self, window: str) -> str:
        """Give the job's start as the clock of a window showed it."""
        zone = windows.parse(window).zone
        return f"{datetime.datetime.fromtimestamp(self.started or 0, zone):%a %Y-%m-%d %H:%M} {zone}"


UNKNOWN_OCCASION = Occasion()


def check_target(target: str) -> None:
    """Raise ValueError for a compound target that Salt could not match, or would misread."""
    words = target.split()
    for word in words:
        _check_word(word)
    if not targets.is_well_formed(words):
        raise ValueError("it needs and, or or not between its terms, in small letters, and its brackets must pair up")


def _check_word(word: str) -> None:
    term = targets.TERM.fullmatch(word)
    if len(word) > 1 and (word.startswith("(") or (word.endswith(")") and word.count(")") > word.count("("))):
        raise ValueError(f"Salt needs a space on each side of the bracket in {word}")
    if term is None:
        if re.match(r"\w\W?@", word):
            raise ValueError(f"{word} is none of G@, P@, I@, J@, S@, L@, E@ and N@, with a value right after it")
    elif term["kind"] in "GPIJ" and not term["pattern"].strip(split := term["delimiter"] or ":").count(split):
        raise ValueError(f"{word} needs a key and a value, with {split!r} between them")
    elif term["kind"] == "S":
        ipaddress.ip_network(term["pattern"])
    elif term["kind"] in "EPJ":
        try:
            re.compile(term["pattern"].partition(term["delimiter"] or ":")[2] if term["kind"] != "E" else word[2:])
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the regular expression in {word} is wrong: {error}") from None
