"""A rule, and the one test of whether it fits a result."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence, unknown
from saltext.reconcile.model.returns import TRIMMED
from saltext.reconcile.model.status import PASSING, RANK, Verdict
from saltext.reconcile.policy import evidence
from saltext.reconcile.policy.fields import Values, retcode_ranges
from saltext.reconcile.policy.occasion import UNKNOWN_OCCASION, Occasion
from saltext.reconcile.policy.patterns import any_glob, glob_matches, regex
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.shell import Command, read_command

Match = Values
Origin = Literal["master", "minion", "preset", "builtin"]
# These keys of a policy have no part in a verdict.
_FOR_PEOPLE = ("examples", "owner", "ticket")
# This follows a rule's name in the reason for a failure that is not confirmed.
UNCHECKED = "could not be checked"
STEP_KEYS = ("state", "id", "name", "sls")


@dataclass(slots=True, frozen=True, eq=False)
class Rule:
    """A policy, or one rule of a preset or a built-in. Its fields come validated from `language`."""

    name: str
    origin: Origin
    outcome: str
    match: Match
    when: Values
    reason: str | None = None
    reboot: bool = False
    priority: int = 0
    mode: str = "enforce"
    expires: str | None = None
    during: Sequence[str] = ()
    # The value that replaces a function's return. Built-in rules only.
    returns: object = None
    # Raises the `changed` flag whatever the outcome. Presets only.
    changed: bool = False
    # Whether it applies only because the evidence that could rule it out is missing.
    unconfirmed: bool = False

    @classmethod
    def of(cls, name: str, origin: Origin, spec: Values) -> "Rule":
        known = {"match": {}, "when": {}, **{key: value for key, value in spec.items() if key not in _FOR_PEOPLE}}
        if "retcode" in known["when"]:
            known["when"] = {**known["when"], "retcode": retcode_ranges(known["when"]["retcode"])}
        return cls(name, origin, **known)

    @property
    def precedence(self) -> tuple[int, int, str]:
        """Sorts the winner first: higher priority, then worse outcome, then name."""
        return -self.priority, -RANK[self.outcome], self.name

    def conditions(self, result: Result, status: str, today: str, occasion: Occasion) -> Iterator[tuple[str, Evidence]]:
        """Each key that is not seen to hold for `result`, whose status without policies is `status`.

        `rescued_by` is not tested here, since it needs the whole run, and nor is the time of `restarted_within`.
        """
        if self.expires is not None and self.expires < today:
            yield "expires", ABSENT
        passing = self.outcome in PASSING
        trimmed = TRIMMED in result.args
        for key in match_misses(self.match, result, passing):
            lost = trimmed and result.id is None if key in _ON_COMMAND else trimmed and key == "args"
            yield f"match.{key}", unknown(evidence.WAS_TRIMMED) if lost else ABSENT
        if trimmed and "not_args" in self.match:
            yield "match.not_args", unknown(evidence.WAS_TRIMMED)
        if "crashed" not in self.when.get("status", ()) and "known_fault" not in self.when:
            crashed = evidence.crashed(result, status)
            if crashed.seen or (crashed.unknown and passing):
                yield "crash", _negated(crashed)
        if result.skipped and passing:
            yield "skipped", ABSENT
        for key, wanted in self.when.items():
            if not (answer := _WHEN[key](wanted, result, status)).seen:
                yield f"when.{key}", answer
        yield from self.on_occasion(result.minion, occasion)

    def on_occasion(self, minion: str, occasion: Occasion) -> Iterator[tuple[str, Evidence]]:
        """The keys that no result shows, unless they are seen to hold. A target may take a file to be read."""
        if self.during and not (answer := occasion.in_window(self.during)).seen:
            yield "during", answer
        if "target" in self.match and not (answer := occasion.in_target(self.match["target"], minion)).seen:
            yield "match.target", answer

    def misses(self, result: Result, status: str, today: str, occasion: Occasion = UNKNOWN_OCCASION) -> Iterator[str]:
        return (key for key, _ in self.conditions(result, status, today, occasion))

    def fits(self, result: Result, status: str, today: str, occasion: Occasion = UNKNOWN_OCCASION) -> Evidence:
        """Seen if every key holds, absent if one does not, and otherwise unknown."""
        # Most results exit 0 and most rules are about another code, so that is tested before any glob.
        if "retcode" in self.when and evidence.exits_with(self.when["retcode"], result) is ABSENT:
            return ABSENT
        fit = SEEN
        for _, answer in self.conditions(result, status, today, occasion):
            if answer.absent:
                return answer
            fit = answer
        return fit

    def verdict(self, result: Result) -> Verdict:
        reason = self.reason or f"The policy {self.name} calls this a failure."
        if self.origin == "builtin" and result.detail:
            reason = f"{self.reason} {result.detail}" if self.reason else result.detail
        changed = self.outcome == "changed" or (result.salt_verdict.changed and self.outcome not in ("ok", "drift"))
        return Verdict(self.outcome, self.name, reason, changed or self.changed, self.reboot)

    def unchecked(self, why: str) -> "Rule":
        """This failing rule, for a result on which it can be neither confirmed nor ruled out."""
        reason = f"{self.name} {UNCHECKED}: {why}." + (f" It looks for this: {self.reason}" if self.reason else "")
        return replace(self, outcome="failed", reason=reason, reboot=False, returns=None, unconfirmed=True)


def match_misses(match: Match, result: Result, passing: bool) -> Iterator[str]:
    """The keys of `match` that do not hold for `result`. `target` is not tested here."""
    for key, globs in match.items():
        if key in _ON_COMMAND:
            held = result.command is not None and _ON_COMMAND[key](globs, result.command, passing)
        elif key in ("args", "not_args"):
            held = any(any_glob(globs, arg) for arg in result.args) == (key == "args")
        elif key == "not_fun":
            held = not any_glob(globs, result.fun)
        else:
            held = key == "target" or any_glob(globs, getattr(result, key))
        if not held:
            yield key


def _command_matches(globs: tuple[str, ...], command: Command, passing: bool) -> bool:
    if passing and command.operators:
        # The exit code may be another tool's, so only a pattern that spells out the whole list forgives.
        return any(_spells_operators(glob, command) and glob_matches(glob, command.text) for glob in globs)
    return any(any_glob(globs, line) for line in command.spellings())


def _spells_operators(glob: str, command: Command) -> bool:
    if glob == command.text:
        return True
    # The pattern is read as a command too, so that an operator in quotes spells out nothing.
    return bool(command.parts) and Counter(command.operators) <= Counter(read_command(glob).operators)


def _before_operands(command: Command) -> tuple[str, ...]:
    """The arguments up to `--`, after which nothing is an option."""
    words = command.argv[1:]
    return words[: words.index("--")] if "--" in words else words


def _has_subcommand(wanted: Values, command: Command) -> bool:
    """Whether `names` has the first argument that is neither an option nor the value of one in `after`."""
    words = iter(command.argv[1:])
    for word in words:
        if not word.startswith("-"):
            return word in wanted["names"]
        if word in wanted.get("after", ()):
            next(words, None)
    return False


def _has_words(globs: tuple[str, ...], command: Command) -> bool:
    """Whether any argument matches. Windows switches ignore case."""
    return any(any_glob(globs, word.lower() if word.startswith("/") else word) for word in _before_operands(command))


def _argv_matches(pattern: str, command: Command) -> bool:
    line = " ".join(word.replace(" ", "_").replace("\n", "_") or "_" for word in _before_operands(command))
    return regex(pattern).search(line.encode("utf-8", "replace")) is not None


_ON_COMMAND: dict[str, Callable[[Any, Command, bool], bool]] = {
    "command": _command_matches,
    "tool": lambda globs, command, _: bool(command.argv) and any_glob(globs, command.tool),
    "subcommand": lambda wanted, command, _: _has_subcommand(wanted, command),
    "words": lambda groups, command, _: all(_has_words(globs, command) for globs in groups),
    "not_words": lambda globs, command, _: not _has_words(globs, command),
    "argv": lambda pattern, command, _: _argv_matches(pattern, command),
}


def _holds(condition: bool) -> Evidence:
    return SEEN if condition else ABSENT


def _negated(answer: Evidence) -> Evidence:
    return answer if answer.unknown else _holds(answer.absent)


def _has_status(statuses: list[str], result: Result, status: str) -> Evidence:
    crashed = evidence.crashed(result, status)
    if crashed.unknown and ("crashed" in statuses) != ("failed" in statuses):
        return crashed
    return _holds(status in statuses)


def _has_output(pattern: str, result: Result, _: str) -> Evidence:
    answer = evidence.prints(pattern, result)
    # Patterns never search structured data, so no text is missing from it.
    structured = result.command is None and result.id is None and evidence.removed(result) is None
    return ABSENT if answer.unknown and structured else answer


_WHEN: dict[str, Callable[[Any, Result, str], Evidence]] = {
    "retcode": lambda ranges, result, _: evidence.exits_with(ranges, result),
    "status": _has_status,
    "known_fault": lambda faults, result, _: _holds(result.known_fault in faults),
    "rescued_by": lambda _, __, status: _holds(status not in PASSING),
    "restarted_within": lambda _, result, __: _holds(result.no_return),
    "query": lambda expression, result, _: evidence.answers(expression, result),
    "output": _has_output,
    "stderr": lambda pattern, result, _: evidence.prints(pattern, result, to_stderr=True),
    "not_output": lambda pattern, result, _: _negated(evidence.prints(pattern, result)),
}
