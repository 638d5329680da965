"""Turns an answer into expected data, and compares a later answer with it.

A mapping may gain keys. Wording, and whatever differs from run to run, is replaced by a placeholder such as `<text>`.
"""

import functools
import re
from pathlib import Path

import yaml

EXPECTED = Path(__file__).parent / "expected"
MARK = "__reconcile__"

_PLACEHOLDERS = {
    "<text>": lambda value: isinstance(value, str) and bool(value),
    "<number>": lambda value: type(value) in (int, float),
    "<jid>": lambda value: isinstance(value, str) and re.fullmatch(r"\d{20}", value),
    "<time>": lambda value: isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|\+00:00)", value),
    "<mapping>": lambda value: isinstance(value, dict),
    "<texts>": lambda value: isinstance(value, list) and all(isinstance(each, str) for each in value),
    "<some texts>": lambda value: bool(value) and _PLACEHOLDERS["<texts>"](value),
}
_QUOTES = "<text with> "
_WORDING = {"reason", "error", "errors", "problems", "comment", "message", "text", "result", "what", "was_reason"}
_VARYING = {"pid", "at", "returned", "started", "duration", "revision", "user", "path", "file", "written"}
_VARYING |= {"bytes", "journal_bytes", "jobs", "replayed"}
# These mappings are keyed by minion or by status, so one more key would be another answer.
_CLOSED = {"minions", "summary"}
# The release leaves these keys out where they do not apply, which is an answer too.
_TELLING = {MARK, "reconcile", "audit", "within_budget", "allowed"}
# The other keys of a state's result depend on Salt's version.
_OF_A_STATE = {MARK, "__id__", "result", "changes", "comment"}


@functools.cache
def expected(name):
    return yaml.safe_load((EXPECTED / f"{name}.yaml").read_text())


def pin(value, quotes, *, stored=False, path=()):
    """`value` as expected data. Text that holds one of `quotes` must go on holding it.

    What was `stored` does not vary, so its times, jids and returns are kept as they are.
    """
    key = path[-1] if path else None
    if stored and len(path) == 3 and path[0] == "minions" and key in ("return", "reason"):
        return value
    if key in ("seams", "masters"):
        return "<mapping>"
    if key == "notes":
        return "<texts>"
    if isinstance(value, dict):
        keys = [each for each in value if "__run_num__" not in value or each in _OF_A_STATE]
        return {each: pin(value[each], quotes, stored=stored, path=(*path, each)) for each in keys}
    if isinstance(value, list):
        if key in _WORDING and _PLACEHOLDERS["<some texts>"](value):
            return "<some texts>"
        return [pin(each, quotes, stored=stored, path=(*path, index)) for index, each in enumerate(value)]
    if key in _WORDING and _PLACEHOLDERS["<text>"](value):
        return next((_QUOTES + quote for quote in quotes if quote in value), "<text>")
    varies = key in _VARYING or path[:1] in (("files",), ("verdicts",)) or path == ("ledger", "format")
    kinds = ("<jid>", "<time>", "<number>", "<text>") if varies else ("<jid>", "<time>")
    return value if stored else next((kind for kind in kinds if _PLACEHOLDERS[kind](value)), value)


def differences(wanted, got, path=()):
    """One line for each place where `got` departs from the expected data."""
    place = ".".join(map(str, path)) or "the answer"
    if isinstance(wanted, dict) and isinstance(got, dict):
        closed = bool(path) and path[-1] in _CLOSED
        extra = [key for key in got if key not in wanted and (closed or (key in _TELLING and got[key]))]
        lines = [f"{place} has lost {key!r}" for key in wanted if key not in got]
        lines += [f"{place} has {key!r}, which the release left out here" for key in extra]
        return lines + [
            line for key in wanted if key in got for line in differences(wanted[key], got[key], (*path, key))
        ]
    if isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        return [line for index, each in enumerate(wanted) for line in differences(each, got[index], (*path, index))]
    return [] if _fits(wanted, got) else [f"{place} was {wanted!r}, and is {got!r}"]


def _fits(wanted, got):
    if isinstance(wanted, str) and wanted in _PLACEHOLDERS:
        return _PLACEHOLDERS[wanted](got)
    if isinstance(wanted, str) and wanted.startswith(_QUOTES):
        return isinstance(got, str) and wanted.removeprefix(_QUOTES) in got
    return wanted == got and isinstance(wanted, bool) == isinstance(got, bool)
