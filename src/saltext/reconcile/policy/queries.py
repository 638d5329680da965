"""JMESPath queries: compiled on first use, bounded in cost, and aware of values that Salt took out."""

import copy
import functools
import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence, unknown
from saltext.reconcile.policy.patterns import MAX_COMPILED

# A node of the tree that the jmespath library parses.
Node = Any

# How many copies of its input a query may make, by feeding one list of copies into another.
MAX_COPIES = 1000
# How much work one query may do on one result. A step is a node evaluated, a value read or 100 characters.
MAX_STEPS = 200_000
_MAX_NESTING = 200
# JMESPath takes the `true` of `ready == true` for a key, so that the query would hold just where `ready` is missing.
_BARE_WORDS = {
    word: {"type": "literal", "value": word.lower() == "true"} for word in ("true", "True", "false", "False")
}
# Each child of these nodes works on the result of the one before.
_CHAINS = frozenset(
    {"subexpression", "index_expression", "pipe", "projection", "value_projection", "filter_projection"}
)


@functools.lru_cache(maxsize=MAX_COMPILED)
def parse(expression: str) -> Node:
    """Raises ValueError for bad syntax, for a call that could never work, and for a query that would stall."""
    import jmespath

    try:
        # Salt may have raised Python's own limit.
        depths = itertools.accumulate((char in "([{") - (char in ")]}") for char in expression)
        if max(depths, default=0) > _MAX_NESTING:
            raise RecursionError
        tree = copy.deepcopy(jmespath.compile(expression).parsed)  # The library shares its trees with other callers.
        copies = _copies(tree)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for node in walk(tree):
        if node["type"] == "function_expression":
            _check_call(node["value"], len(node["children"]))
        elif node["type"] == "comparator" and (right := node["children"][1])["type"] == "field":
            right.update(_BARE_WORDS.get(right["value"], {}))
    if copies > MAX_COPIES:
        raise ValueError(f"it would make more than {MAX_COPIES} copies of the data")
    return tree


def children(node: Node) -> list[Node]:
    return [child for child in node["children"] if isinstance(child, dict)]  # A slice's children are numbers.


def walk(tree: Node) -> Iterator[Node]:
    nodes = [tree]
    for node in nodes:
        yield node
        nodes += children(node)


def _copies(node: Node) -> int:
    """At most how many times the node's result holds its input. Fields with different names share no data."""
    kind, parts = node["type"], children(node)
    counts = [_copies(part) for part in parts]
    if kind in ("multi_select_list", "multi_select_dict"):
        values = [part["children"][0] if part["type"] == "key_val_pair" else part for part in parts]
        fields = [value["value"] for value in values if value["type"] == "field"]
        return sum(counts) - max(len(set(fields)) - 1, 0)
    if kind in _CHAINS or (kind, node.get("value")) == ("function_expression", "map"):
        return math.prod(counts)
    return max(counts, default=1)


def paths_read(node: Node) -> set[tuple[str, ...]]:
    """The paths of keys whose values the query's answer depends on. The empty path is the whole mapping."""
    kind = node["type"]
    if kind == "field":
        return {(node["value"],)}
    if kind in ("current", "identity"):
        return {()}
    if kind == "subexpression" and node["children"][0]["type"] == "field":
        return {
            tuple(step["value"] for step in itertools.takewhile(lambda step: step["type"] == "field", children(node)))
        }
    return {path for child in _given_the_same_input(node) for path in paths_read(child)}


def thresholds(node: Node, key: str) -> list[float] | None:
    """The numbers that the query compares this key with. None if it also uses the key in another way."""
    parts = _given_the_same_input(node)
    if node["type"] == "comparator":
        for one, other in (parts, parts[::-1]):
            is_number = (
                other["type"] == "literal" and type(other["value"]) in (int, float) and -1e18 < other["value"] < 1e18
            )
            if is_number and (one["type"], one.get("value")) == ("field", key):
                return [other["value"]]
    if node["type"] in ("current", "identity") or (node["type"], node.get("value")) == ("field", key):
        return None
    found = [thresholds(part, key) for part in parts]
    return None if None in found else [number for numbers in found for number in numbers or ()]


def _given_the_same_input(node: Node) -> list[Node]:
    if node["type"] == "expref":  # Its function applies it to another argument.
        return []
    return children(node)[:1] if node["type"] in _CHAINS else children(node)


def _check_call(name: str, given: int) -> None:
    """JMESPath finds these faults only when it runs, where they would pass for data of another shape."""
    import jmespath.functions

    function = getattr(jmespath.functions.Functions, f"_func_{name}", None)
    if function is None:
        raise ValueError(f"JMESPath has no function {name}()")
    wanted = len(function.signature)
    if given < wanted or (given > wanted and not function.signature[-1].get("variadic")):
        raise ValueError(f"{name}() takes {wanted} argument(s), not {given}")


def evaluate(expression: str, value: object, placeholders: Mapping[str, str]) -> Evidence:
    """Whether the query finds something true by JMESPath's rules, in which 0 is true.

    `placeholders` maps each text that stands for a missing value to why it is missing.
    The answer is unknown if the query reads one, or runs out of steps.
    """
    tree = parse(expression)
    try:
        # A tuple reaches the master as a list, so it must read as one on the minion too.
        found = _interpreter()(placeholders).visit(tree, list(value) if isinstance(value, tuple) else value)
    except _UnknownError as error:
        return unknown(placeholders.get(str(error), str(error)))
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
        return ABSENT  # The data has another shape than the query expects.
    return ABSENT if found is None or found is False or (isinstance(found, (str, list, dict)) and not found) else SEEN


class _UnknownError(Exception):
    """Ends a query. Its text is the placeholder that the query read, or else the cause."""


@functools.cache
def _interpreter() -> type:
    """The class is made on first use, so that a master with no queries never imports the library."""
    from jmespath.functions import Functions
    from jmespath.visitor import TreeInterpreter

    functions = Functions()

    class Interpreter(TreeInterpreter):
        def __init__(self, placeholders: Collection[str]) -> None:
            super().__init__()
            self._placeholders = placeholders
            self._steps_left = MAX_STEPS

        def visit(self, node: Node, value: object) -> object:
            found = getattr(self, f"visit_{node['type']}")(node, value)
            self._spend(1)
            if type(found) is str and found in self._placeholders and node["type"] != "literal":
                raise _UnknownError(found)
            return found

        def visit_flatten(self, node: Node, value: object) -> object:
            found = super().visit_flatten(node, value)
            self._spend(len(found or ()))
            return found

        def visit_comparator(self, node: Node, value: object) -> object:
            left, right = (self.visit(child, value) for child in node["children"])
            if isinstance(left, (dict, list)) and isinstance(right, (dict, list)) and left and right:
                self._read_deeply([left, right])
            known: Node = {**node, "children": [{"type": "literal", "value": side} for side in (left, right)]}
            return super().visit_comparator(known, value)

        def visit_function_expression(self, node: Node, value: object) -> object:
            name, args = node["value"], [self.visit(child, value) for child in node["children"]]
            if name not in ("type", "length", "keys", "not_null", "to_array"):  # These look at no value inside.
                self._read_deeply(args)
            if name == "join" and isinstance(args[0], str) and isinstance(args[1], list):
                self._spend(len(args[0]) * len(args[1]) // 100)
            return functions.call_function(name, args)

        def _read_deeply(self, values: list[object]) -> None:
            pending = list(values)
            while pending:
                value = pending.pop()
                if isinstance(value, str):
                    self._spend(len(value) // 100)
                    if value in self._placeholders:
                        raise _UnknownError(value)
                elif isinstance(value, (dict, list, tuple)):
                    self._spend(len(value))
                    pending += value.values() if isinstance(value, dict) else value

        def _spend(self, steps: int) -> None:
            self._steps_left -= steps
            if self._steps_left < 0:
                raise _UnknownError(f"the query was stopped after {MAX_STEPS} steps")

    return Interpreter
