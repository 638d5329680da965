"""The contracts that a site writes in its pillar, or that an extension ships: a line for each function, by its name."""

import json
import re
from collections.abc import Mapping

from saltext.reconcile.policy import fields as f
from saltext.reconcile.policy.contracts import parse
from saltext.reconcile.policy.contracts.model import SERIES, Contract, Variant
from saltext.reconcile.policy.contracts.values import WORDS
from saltext.reconcile.text import brief

MAX_CONTRACTS = 20_000
MAX_LINE = 65_536
_NAME = r"(?:runner\.|wheel\.)?\w+\.\w+"


def own_contracts(lines: Mapping[str, object], source: str) -> dict[str, Contract]:
    """`lines` has been through `CONTRACTS.read`. `source` says where they were written."""
    return {name: Contract(name, _variants(name, lines), source) for name in lines}


def _variants(name: str, lines: Mapping[str, object]) -> tuple[Variant, ...]:
    module, line = name.rpartition(".")[0], lines[name]
    if isinstance(line, dict) and line.keys() == {"same_as"}:
        line = lines.get(other := str(line["same_as"])) or lines.get(f"{module}.{other}")
        if line is None or (isinstance(line, dict) and "same_as" in line):
            raise ValueError("`same_as` must name another function under `contracts` whose line is written out.")
    return parse.read_entry(module, line, {})


def _read(value: object) -> dict[str, object]:
    value = {} if value is None else value
    if not isinstance(value, Mapping):
        example = "{shop.ship: {fails: false}}"
        raise f.invalid(f"expected a mapping such as {example}, got {f.shown(value)}. Remove any dashes.")
    if len(value) > MAX_CONTRACTS:
        raise f.invalid(f"there are {len(value)}, and the limit is {MAX_CONTRACTS}.")
    lines = f.read_each([(brief(name, 200), _plain, value[name]) for name in sorted(value, key=brief)])

    def check(name: str) -> object:
        if not re.fullmatch(_NAME, name):
            raise f.invalid("this is no function's name. Write MODULE.FUNCTION, with runner. before that of a runner.")
        try:
            for variant in _variants(name, lines):
                parse.check_patterns(variant)
        except ValueError as error:
            raise f.invalid(brief(error, 500)) from None
        except RecursionError:
            raise f.invalid("it is nested too deeply.") from None
        return lines[name]

    return f.read_each([(name, check, name) for name in lines])


def _plain(line: object) -> object:
    """The line as it will be stored. Each alias of YAML's is written out, so the size is checked on the way."""
    size, pieces = 0, []
    try:
        for piece in json.JSONEncoder(allow_nan=False).iterencode(line):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_LINE:
                raise ValueError(f"it is over {MAX_LINE} characters long")
        return json.loads("".join(pieces))
    except (TypeError, ValueError, RecursionError) as error:
        raise f.invalid(f"it must be plain data: {brief(error)}.") from None


def _schema() -> dict[str, object]:
    def some(item: Mapping[str, object]) -> dict[str, object]:
        return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}

    def table(keys: tuple[str, ...], needs_one: tuple[str, ...], **known: object) -> dict[str, object]:
        properties, required = {key: known.get(key, {}) for key in keys}, [{"required": [key]} for key in needs_one]
        return {"type": "object", "properties": properties, "additionalProperties": False, "anyOf": required}

    word, text = {"enum": [True, False, None, *WORDS]}, {"type": "string", "minLength": 1}
    texts = dict.fromkeys(("starts", "matches", "has", "if", "unless"), some(text))
    shape = table(parse.SHAPE_KEYS, parse.VALUE_KEYS, **texts, **{"is": some(word)}, query=text, reason=text)
    values = dict.fromkeys(("fails", "ok", "lookup"), some({"anyOf": [word, shape]}))
    kind, flag = {"enum": [*parse.KINDS]}, {"type": "boolean"}
    known = {**values, "kind": kind, "salt": some({"enum": [*SERIES]}), "codes": some({"type": "integer"})}
    line = table(parse.LINE_KEYS, parse.KIND_KEYS, **known, data=flag, reason=text, doubt=text, args=some(text))
    entry = {"anyOf": [some({"anyOf": [kind, line]}), table(("same_as",), ("same_as",), same_as=text)]}
    return {"type": ["object", "null"], "propertyNames": {"pattern": f"^{_NAME}$"}, "additionalProperties": entry}


CONTRACTS = f.Field(_read, _schema())
