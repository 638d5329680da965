"""Validates the data of a contract file, and turns it into variants."""

import dataclasses
from collections.abc import Collection
from typing import Any, TypeVar

from saltext.reconcile.contract_files import ContractError
from saltext.reconcile.policy.contracts.model import RULES, SERIES, Relay, Variant
from saltext.reconcile.policy.contracts.values import WORDS, Shape
from saltext.reconcile.policy.patterns import regex
from saltext.reconcile.policy.queries import parse as parse_query
from saltext.reconcile.text import nearest

T = TypeVar("T")
# A mapping in a contract, as YAML gave it.
Line = dict[str, Any]

KINDS = ("raises", "question")
KIND_KEYS = ("kind", "fails", "relay", "judged_by", "doubt")
LINE_KEYS = (*KIND_KEYS, "ok", "lookup", "codes", "data", "args", "salt", "reason", "rule", "tried")
VALUE_KEYS = ("is", "equals", "starts", "matches", "has", "query")
SHAPE_KEYS = (*VALUE_KEYS, "at", "except", "if", "unless", "reason", "rule", "crashed")
# The keys that make a line's kind, the first of them that it has.
_KIND_BY_KEY = {"relay": "relay", "fails": "action", "judged_by": "rule", "doubt": "doubt"}


def parse_module(data: object, file: str) -> dict[str, tuple[Variant, ...]]:
    """Each function's variants, from all the providers in the file."""
    if not isinstance(data, dict) or not all(isinstance(lines, dict) for lines in data.values()):
        raise ContractError(f"{file}: Start with the name of Salt's source file, and indent its functions under it.")
    functions: dict[str, tuple[Variant, ...]] = {}
    for provider, lines in data.items():
        for name, entry in lines.items():
            try:
                if not isinstance(name, str):
                    raise ValueError("YAML does not read this name as text. Put it in quotes.")
                functions[name] = functions.get(name, ()) + read_entry(provider, entry, data)
            except ValueError as error:
                raise ContractError(f"{file}: {provider}.{name}: {error}") from None
    for name, variants in functions.items():
        for variant in variants:
            if variant.ok is None and variant.kind in ("raises", "action") and _would_veto(variant, variants):
                raise ContractError(
                    f"{file}: {variant.provider}.{name}: Another provider or series fails in a way that this one does "
                    "not. Add `ok` with what this one returns when it works, such as `ok: true` or `ok: any`."
                )
    return functions


def _would_veto(variant: Variant, variants: tuple[Variant, ...]) -> bool:
    own = set(map(str, variant.fails))
    return any(str(shape) not in own for other in variants for shape in other.fails)


def read_entry(provider: str, entry: object, data: Line) -> tuple[Variant, ...]:
    if isinstance(entry, dict) and "same_as" in entry:
        _check_keys(entry, ("same_as", "tried"))
        source, _, name = str(entry["same_as"]).rpartition(".")
        target = data.get(source or provider, {}).get(name)
        if target is None or (isinstance(target, dict) and "same_as" in target):
            raise ValueError("`same_as` must name a FUNCTION or PROVIDER.FUNCTION of this file that is written out.")
        tried = _one(entry, "tried", bool) or False
        return tuple(dataclasses.replace(each, tried=tried) for each in read_entry(provider, target, data))
    variants = tuple(_variant(provider, line) for line in (entry if isinstance(entry, list) else [entry]))
    series = [number for variant in variants for number in variant.series]
    if not series or len(series) != len(set(series)):
        raise ValueError("Give each line of the list its own series, such as `salt: [3006, 3007]` and `salt: 3008`.")
    return variants


def _variant(provider: str, written: object) -> Variant:
    line: Line = written if isinstance(written, dict) else {"kind": written}
    _check_keys(line, LINE_KEYS)
    kind = _kind(line)
    for key, needed in (("codes", "lookup"), ("reason", "fails"), ("rule", "fails")):
        if key in line and needed not in line:
            raise ValueError(f"`{key}` does nothing without `{needed}`. Add that, or remove `{key}`.")
    series = _many(line, "salt", int) or SERIES
    if not set(series) <= set(SERIES):
        raise ValueError(f"`salt` has an unknown series. Use some of {list(SERIES)}.")
    reason, rule = _one(line, "reason", str), _rule(line)
    fails = [
        dataclasses.replace(shape, reason=shape.reason or reason, rule=shape.rule or rule)
        for shape in _shapes(line, "fails")
    ]
    return Variant(
        provider=provider,
        series=series,
        kind=kind,
        parameters=_many(line, "args", str),
        fails=tuple(fails),
        ok=_shapes(line, "ok") or None,
        lookup=_shapes(line, "lookup"),
        codes=_many(line, "codes", int),
        data=_one(line, "data", bool) or False,
        relay=_relay(line["relay"]) if "relay" in line else None,
        judged_by=_many(line, "judged_by", str),
        doubt=_one(line, "doubt", str),
        tried=_one(line, "tried", bool) or False,
    )


def _kind(line: Line) -> str:
    if "kind" in line and line["kind"] not in KINDS:
        raise ValueError(f"'{line['kind']}' is not a valid kind. {nearest(line['kind'], KINDS)}")
    kind: str | None = line.get("kind") or next((kind for key, kind in _KIND_BY_KEY.items() if key in line), None)
    if kind is None:
        raise ValueError(f"Say what the function is, with one of: {', '.join(KIND_KEYS)}.")
    if kind == "raises" and "fails" in line:
        raise ValueError("A function that has `fails` does not always raise. Remove `kind`.")
    return kind


def _rule(data: Line) -> str | None:
    rule = _one(data, "rule", str)
    if rule is not None and rule not in RULES:
        raise ValueError(f"A contract cannot report a failure under the rule '{rule}'. {nearest(rule, RULES)}")
    return rule


def _relay(data: object) -> Relay:
    if not isinstance(data, dict) or not (fun := _one(data, "fun", str)):
        raise ValueError("`relay` must name the parameter that holds the inner function, as in `relay: {fun: name}`.")
    _check_keys(data, ("fun", "arg", "kwarg", "to", "minions"))
    to, sides = data.get("to", "module"), ("module", "runner", "wheel", "mine")
    if to not in sides:
        raise ValueError(f"A relay cannot go to '{to}'. {nearest(to, sides)}")
    return Relay(fun, _one(data, "arg", str), _one(data, "kwarg", str), to, _one(data, "minions", bool) or False)


def _shapes(data: Line, key: str) -> tuple[Shape, ...]:
    return tuple(map(_shape, _listed(data, key)))


def _shape(data: object) -> Shape:
    if not isinstance(data, dict):
        return Shape(words=(_word(data),))
    _check_keys(data, SHAPE_KEYS)
    if not any(key in data for key in VALUE_KEYS):
        raise ValueError(f"Describe the value with one of: {', '.join(VALUE_KEYS)}.")
    at = [step for step in _listed(data, "at") if type(step) is str or (type(step) is int and step >= 0)]
    if len(at) < len(_listed(data, "at")):
        raise ValueError("`at` takes keys, positions from 0 up, and '*'.")
    return Shape(
        at=tuple(at),
        words=tuple(map(_word, _listed(data, "is"))),
        equals=([],) if data.get("equals") == [] else tuple(_listed(data, "equals")),
        starts=_many(data, "starts", str),
        matches=_many(data, "matches", str),
        has=_many(data, "has", str),
        query=_one(data, "query", str),
        excepted=_shapes(data, "except"),
        only_if=_many(data, "if", str),
        unless=_many(data, "unless", str),
        reason=_one(data, "reason", str),
        rule=_rule(data),
        crashed=_one(data, "crashed", bool) or False,
    )


def check_patterns(variant: Variant) -> None:
    """Compile the variant's expressions, which otherwise waits until a value needs them. Raises ValueError."""
    for shape in every_shape(variant):
        for compile_, expression in (*((regex, each) for each in shape.matches), (parse_query, shape.query)):
            try:
                if expression is not None:
                    compile_(expression)
            except ValueError as error:
                raise ValueError(f"Correct the expression '{expression}': {error}") from None


def every_shape(variant: Variant) -> list[Shape]:
    shapes = [*variant.fails, *(variant.ok or ()), *variant.lookup]
    for shape in shapes:
        shapes += shape.excepted
    return shapes


def _word(data: object) -> str:
    word = str(data).lower()  # YAML has already made values of false, true and null.
    if word not in WORDS:
        raise ValueError(f"'{data}' is not a word for a value. For a message, use `starts`. {nearest(word, WORDS)}")
    return word


def _listed(data: Line, key: str) -> list[object]:
    if key not in data:
        return []
    if data[key] == []:
        raise ValueError(f"`{key}` is an empty list. Remove it, or write `empty` for an empty return.")
    return data[key] if isinstance(data[key], list) else [data[key]]


def _many(data: Line, key: str, kind: type[T]) -> tuple[T, ...]:
    listed = _listed(data, key)
    values = tuple(value for value in listed if type(value) is kind and value != "")
    if len(values) < len(listed):
        raise ValueError(f"`{key}` takes {kind.__name__} values, not {data[key]!r}. Text may need quotes.")
    return values


def _one(data: Line, key: str, kind: type[T]) -> T | None:
    if isinstance(data.get(key), list):
        raise ValueError(f"`{key}` takes one value. Remove the list.")
    return next(iter(_many(data, key, kind)), None)


def _check_keys(data: Line, valid: Collection[str]) -> None:
    for key in data:
        if key not in valid and valid is LINE_KEYS and key in SHAPE_KEYS:
            raise ValueError(f"'{key}' describes a value. Put it under `fails`, as in {{fails: {{{key}: ...}}}}.")
        if key not in valid:
            raise ValueError(f"'{key}' is not a key here. Text with a comma needs quotes. {nearest(key, valid)}")
