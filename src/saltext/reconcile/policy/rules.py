"""A rule, and the one test of whether it fits a result."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from saltext.reconcile.model.status import PASSING, RANK, Verdict
from saltext.reconcile.policy.fields import retcode_ranges
from saltext.reconcile.policy.patterns import any_glob, glob_matches, query_holds, regex
from saltext.reconcile.policy.result import Result
from saltext.reconcile.policy.shell import Command, read_command

Match = Mapping[str, Any]
Origin = Literal["master", "minion", "preset", "builtin"]
STEP_KEYS = ("state", "id", "name", "sls")


@dataclass(slots=True, frozen=True, eq=False)
class Rule:
    """A policy, or one rule of a preset or a built-in. Its fields come validated from `language`."""

    name: str
    origin: Origin
    outcome: str
    match: Match
    when: Mapping[str, Any]
    reason: str | None = None
    reboot: bool = False
    priority: int = 0
    mode: str = "enforce"
    expires: str | None = None
    # The value that replaces a function's return. Built-in rules only.
    returns: object = None

    @classmethod
    def of(cls, name: str, origin: Origin, spec: Mapping[str, Any]) -> "Rule":
        known = {"match": {}, "when": {}, **{key: value for key, value in spec.items() if key != "examples"}}
        if "retcode" in known["when"]:
            known["when"] = {**known["when"], "retcode": retcode_ranges(known["when"]["retcode"])}
        return cls(name, origin, **known)

    @property
    def precedence(self) -> tuple[int, int, str]:
        """Sorts the winner first: higher priority, then worse outcome, then name."""
        return -self.priority, -RANK[self.outcome], self.name

    def misses(self, result: Result, status: str, today: str) -> Iterator[str]:
        """The keys that keep this rule from `result`, whose status without policies is `status`.

        `rescued_by` is not tested here: it needs the whole run.
        """
        if self.expires is not None and self.expires < today:
            yield "expires"
        passing = self.outcome in PASSING
        for key in match_misses(self.match, result, passing):
            yield f"match.{key}"
        if status == "crashed" and "crashed" not in self.when.get("status", ()) and "known_fault" not in self.when:
            yield "crash"
        if result.skipped and passing:
            yield "skipped"
        for key, wanted in self.when.items():
            if not _WHEN[key](wanted, result, status):
                yield f"when.{key}"

    def fits(self, result: Result, status: str, today: str) -> bool:
        # Most results exit 0 and most rules are about another code, so that is tested before any glob.
        if "retcode" in self.when and not _retcode_in(self.when["retcode"], result, status):
            return False
        return next(self.misses(result, status, today), None) is None

    def verdict(self, result: Result) -> Verdict:
        reason = self.reason or f"The policy {self.name} calls this a failure."
        if self.origin == "builtin" and result.detail:
            reason = f"{reason} {result.detail}"
        changed = self.outcome == "changed" or (result.salt_verdict.changed and self.outcome not in ("ok", "drift"))
        return Verdict(self.outcome, self.name, reason, changed, self.reboot)


def match_misses(match: Match, result: Result, passing: bool) -> Iterator[str]:
    """The keys of `match` that do not hold for `result`."""
    for key, globs in match.items():
        if key in _ON_COMMAND:
            held = result.command is not None and _ON_COMMAND[key](globs, result.command, passing)
        elif key in ("args", "not_args"):
            held = any(any_glob(globs, arg) for arg in result.args) == (key == "args")
        elif key == "not_fun":
            held = not any_glob(globs, result.fun)
        else:
            held = any_glob(globs, getattr(result, key))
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


def _has_subcommand(wanted: Mapping[str, Any], command: Command) -> bool:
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


def _retcode_in(ranges: list[tuple[int, int]], result: Result, _: str) -> bool:
    if result.retcode is None:
        return False
    # Windows codes arrive signed or unsigned.
    code = result.retcode
    other = code + 2**32 if code < 0 else code - 2**32 if code >= 2**31 else code
    for low, high in ranges:  # noqa: SIM110 - a generator takes three times as long, on every return
        if low <= code <= high or low <= other <= high:
            return True
    return False


def _prints(pattern: str, result: Result) -> bool:
    return any(regex(pattern).search(text) for text in result.searched)


_WHEN: dict[str, Callable[[Any, Result, str], bool]] = {
    "retcode": _retcode_in,
    "status": lambda statuses, _, status: status in statuses,
    "known_fault": lambda faults, result, _: result.known_fault in faults,
    "rescued_by": lambda _, __, status: status not in PASSING,
    "query": lambda expression, result, _: query_holds(expression, result.value),
    "output": lambda pattern, result, _: _prints(pattern, result),
    "not_output": lambda pattern, result, _: result.whole and not _prints(pattern, result),
}
