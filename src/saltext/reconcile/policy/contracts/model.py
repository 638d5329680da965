"""A function's contract, and what it says of one return."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from saltext.reconcile.policy.contracts.values import CallArguments, Shape, any_fits
from saltext.reconcile.redaction import quote

SERIES = (3006, 3007, 3008)
# The rule that a failure is reported under, unless its contract names another.
RULE = "contract"
RULES = (RULE, "error-value", "file-transfer", "pillar-errors")

_NO_KEYWORDS: Mapping[str, object] = MappingProxyType({})
_ENVELOPE = frozenset({"ret", "retcode", "out", "jid", "success", "failed"})
# What Salt returns in place of a value when the function raised, or never ran.
_SALT_ERROR = re.compile(
    r"\s*(ERROR\b|Error running |The minion function caused an exception|Passed invalid arguments|Traceback \("
    r"|Exception occurred in |A command in '|Command required for |'\S+' is not available|VALUE_TRIMMED)"
)


class Failure(NamedTuple):
    reason: str
    rule: str
    crashed: bool


class InnerCall(NamedTuple):
    """The call that a relay was asked to make."""

    fun: str
    positional: tuple[object, ...]
    keywords: dict[str, object]


class Relayed(NamedTuple):
    """The return of a function that a relay ran. `minion` is None where it ran in the relay's own process."""

    minion: str | None
    fun: str
    positional: tuple[object, ...]
    keywords: dict[str, object]
    value: Any
    # None where the relay drops it.
    retcode: int | None


@dataclass(frozen=True)
class Relay:
    """`fun`, `arg` and `kwarg` name the relay's parameters that hold the inner call."""

    fun: str
    arg: str | None = None
    kwarg: str | None = None
    to: str = "module"
    minions: bool = False

    def inner_call(self, call: CallArguments) -> InnerCall | None:
        fun = call.argument(self.fun)
        if not isinstance(fun, str):
            return None
        fun = f"{self.to}.{fun}" if self.to in ("runner", "wheel") else fun
        if self.arg is None:
            own = {parameter.partition("=")[0] for parameter in call.parameters}
            positional = tuple(call.positional[len(call.parameters) :])
            keywords = {key: each for key, each in call.keywords.items() if key not in own}
        else:
            given = call.argument(self.arg)
            positional = tuple(given) if isinstance(given, (list, tuple)) else () if given is None else (given,)
            keywords = {}
        if self.kwarg and isinstance(more := call.argument(self.kwarg), dict):
            keywords.update(more)
        return InnerCall(fun, positional, keywords)

    def unpack(self, value: object, call: CallArguments) -> list[Relayed]:
        if (inner := self.inner_call(call)) is None:
            return []
        fun, positional, keywords = inner
        if not self.minions:
            if self.to != "module" and isinstance(value, dict) and value.keys() >= {"fun", "jid", "return"}:
                value = value["return"]  # With `full_return`.
            return [Relayed(None, fun, positional, keywords, value, None)]
        returns = value.items() if isinstance(value, dict) else ()
        return [Relayed(str(minion), fun, positional, keywords, *_unwrap(each)) for minion, each in returns]


def _unwrap(entry: object) -> tuple[object, int | None]:
    """Some relays keep each minion's value in Salt's envelope, beside its retcode. salt-ssh has its own envelope."""
    if not isinstance(entry, dict):
        return entry, None
    code = entry["retcode"] if isinstance(entry.get("retcode"), int) else None
    if "ret" in entry and entry.keys() <= _ENVELOPE:
        return entry["ret"], code
    return (entry["return"], code) if entry.keys() >= {"return", "retcode", "jid"} else (entry, None)


@dataclass(frozen=True)
class Variant:
    """One line of a contract file: the function as one provider has it, in some series of Salt."""

    provider: str
    series: tuple[int, ...]
    # raises, question, action, relay, rule or doubt.
    kind: str
    parameters: tuple[str, ...] = ()
    fails: tuple[Shape, ...] = ()
    # What it can return when it has not failed. None stands for anything.
    ok: tuple[Shape, ...] | None = None
    lookup: tuple[Shape, ...] = ()
    codes: tuple[int, ...] = ()
    # It returns the user's own data, in which keys such as `result` and `Error` mean nothing.
    data: bool = False
    relay: Relay | None = None
    judged_by: tuple[str, ...] = ()
    doubt: str | None = None
    tried: bool = False

    def failure(self, value: object, call: CallArguments) -> Failure | None:
        for shape in self.fails:
            if found := shape.find(value, call):
                return Failure(shape.reason or _reason(shape, found[0]), shape.rule or RULE, shape.crashed)
        return None

    def __str__(self) -> str:
        clauses = []
        if self.kind == "raises":
            clauses.append("raises an error or sets its retcode when it fails")
        if self.kind == "question":
            clauses.append("answers a question, so False or an empty answer is data")
        if self.fails:
            clauses.append("has failed when it returns " + ", or ".join(map(str, self.fails)))
        if self.relay and self.relay.to == "mine":
            clauses.append("has failed when the function that it runs for the mine has")
        elif self.relay:
            clauses.append("passes on " + ("minions' returns" if self.relay.minions else "another function's return"))
        if self.judged_by:
            clauses.append("is judged by " + " and ".join(f"builtin:{name}" for name in self.judged_by))
        if self.lookup:
            codes = "exit code " + " or ".join(map(str, self.codes)) if self.codes else "a command's exit code"
            clauses.append(f"has worked in spite of {codes} when it returns " + " or ".join(map(str, self.lookup)))
        if self.data:
            clauses.append("returns your own data, whatever keys that has")
        if self.doubt:
            clauses.append(f"keeps Salt's verdict where there is doubt ({self.doubt.rstrip('.')})")
        return ", and ".join(clauses)


def _reason(shape: Shape, part: object) -> str:
    if shape.has and isinstance(part, dict):
        part = next(part[key] for key in shape.has if part.get(key))
    if shape.has or (isinstance(part, (str, bytes)) and part):
        return f"The function returned an error: {quote(part)}"
    if shape.at:
        return f"The function's return has {shape}, which means that it failed."
    return f"The function returned {quote(repr(part), 100)}, which it does only when it fails."


@dataclass(frozen=True)
class Contract:
    """Every variant that could have made a return. A conclusion must be safe for all of them."""

    name: str
    variants: tuple[Variant, ...]
    # Where it was written, unless it is one of ours.
    source: str | None = None

    @cached_property
    def can_fail(self) -> bool:
        """Whether any value is a failure. Most contracts have none, and a passing return is then done with."""
        return any(variant.fails for variant in self.variants)

    @cached_property
    def relay(self) -> Relay | None:
        first = self.variants[0].relay
        return first if all(variant.relay == first for variant in self.variants) else None

    @property
    def returns_data(self) -> bool:
        return all(variant.data for variant in self.variants)

    @property
    def false_is_data(self) -> bool:
        """Whether False can be an answer, another function's return, or a matter of doubt."""
        return not self.failure(False) and any(
            each.kind in ("question", "relay", "doubt") or any_fits(each.ok or (), False, CallArguments((), (), {}))
            for each in self.variants
        )

    def for_series(self, series: int | None) -> "Contract | None":
        variants = tuple(each for each in self.variants if series is None or series in each.series)
        return self if variants == self.variants else Contract(self.name, variants, self.source) if variants else None

    def is_judged_by(self, rule: str) -> bool:
        return any(rule in variant.judged_by for variant in self.variants)

    def failure(
        self,
        value: object,
        positional: Sequence[object] = (),
        keywords: Mapping[str, object] = _NO_KEYWORDS,
        assumed: bool | None = None,
    ) -> Failure | None:
        """Why `value` is a failure: some variant fails with it, and none can return it after a success."""
        found = None
        for variant in self.variants:
            call = CallArguments(variant.parameters, positional, keywords, assumed)
            if failure := variant.failure(value, call):
                found = found or failure
            elif variant.ok is None or any_fits(variant.ok, value, call):
                return None
        return found

    def fails_whatever_the_arguments(self, value: object) -> bool:
        return all(self.failure(value, assumed=answer) for answer in (True, False))

    def leaked(
        self,
        retcode: int,
        value: object,
        positional: Sequence[object] = (),
        keywords: Mapping[str, object] = _NO_KEYWORDS,
    ) -> bool:
        """Whether a job's retcode is only a lookup's. The value must show that, for every variant."""
        if retcode <= 0 or (isinstance(value, str) and _SALT_ERROR.match(value)):
            return False
        if isinstance(value, dict) and not all(value.get(key, True) for key in ("result", "success")):
            # Salt sets the retcode to 1 for these itself, which is wrong only if the keys are the user's own.
            return retcode == 1 and self.returns_data and not self.failure(value, positional, keywords)
        for variant in self.variants:
            call = CallArguments(variant.parameters, positional, keywords)
            expected = not variant.codes or retcode in variant.codes
            if not expected or not any_fits(variant.lookup, value, call) or variant.failure(value, call):
                return False
        return True

    def relayed(
        self, value: object, positional: Sequence[object] = (), keywords: Mapping[str, object] = _NO_KEYWORDS
    ) -> list[Relayed]:
        """The returns that a relay passes on, each to be judged as its own function's."""
        call = CallArguments(self.variants[0].parameters, positional, keywords)
        return self.relay.unpack(value, call) if self.relay else []

    def inner_call(self, positional: Sequence[object], keywords: Mapping[str, object]) -> InnerCall | None:
        return (
            self.relay.inner_call(CallArguments(self.variants[0].parameters, positional, keywords))
            if self.relay
            else None
        )

    def describe(self) -> str:
        """One sentence, for `explain`."""
        places: dict[str, list[str]] = {}
        for variant in self.variants:
            series = "" if variant.series == SERIES else " on Salt " + "/".join(map(str, variant.series))
            places.setdefault(str(variant), []).append(variant.provider + series)
        told = [f"{text} (in {', '.join(where)})" if len(places) > 1 else text for text, where in places.items()]
        if self.source:
            return f"{self.name} {'; or '.join(told)}; this is from {self.source}."
        tried = sum(variant.tried for variant in self.variants)
        basis = "tried on" if tried == len(self.variants) else "partly tried on" if tried else "read from the source of"
        return f"{self.name} {'; or '.join(told)}; this was {basis} Salt."
