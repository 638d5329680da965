"""The texts that a Jinja expression may have, as far as the template's own constants tell."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import jinja2
from jinja2 import nodes

from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.declarations.outline import Place, UnreadableError

Texts = tuple[str, ...]

ANY: Texts = (HOLE,)
_MAX_TEXTS = 8
_MAX_LENGTH = 2000
_QUOTING = ("yaml_dquote", "yaml_encode", "json", "tojson")
_NEEDS_ESCAPES = re.compile(r'["\\\n]')
# The fields of a format string. Only the first group is replaced by its argument as it is.
_PERCENT = re.compile(r"(%s)|%(?:\(\w*\))?[-+ #0-9.]{0,20}.")
_BRACES = re.compile(r"(\{\})|\{.*?\}+|\}\}")


class Template:
    """One parsed file, and all that each of its names is ever bound to."""

    def __init__(self, path: str, text: str, parser: jinja2.Environment) -> None:
        self.path = path
        try:
            tree = parser.parse(text)
        except jinja2.TemplateSyntaxError as error:
            raise UnreadableError(f"the Jinja at {Place(path, error.lineno)} cannot be parsed") from None
        self.body = tree.body
        self.macros: dict[str, list[nodes.Macro]] = {}
        # The file that each imported name comes from, and its name there. A whole module has none.
        self.imports: dict[str, list[tuple[nodes.Expr, str | None]]] = {}
        # None stands for a value that cannot be known.
        self.bindings: dict[str, list[nodes.Expr | None]] = {}
        self._loops: list[nodes.For] = []
        self._note(self.body)
        uses = Counter(name.name for name in tree.find_all(nodes.Name))
        for loop in self._loops:
            self._bind_loop(loop, uses)

    def _note(self, statements: Iterable[nodes.Node]) -> None:
        for node in statements:
            if isinstance(node, nodes.Macro):
                self.macros.setdefault(node.name, []).append(node)
            elif isinstance(node, nodes.Import):
                self.imports.setdefault(node.target, []).append((node.template, None))
            elif isinstance(node, nodes.FromImport):
                for name in node.names:
                    theirs, ours = (name, name) if isinstance(name, str) else name
                    self.imports.setdefault(ours, []).append((node.template, theirs))
            elif isinstance(node, nodes.Assign):
                self._bind(node.target, [node.node if isinstance(node.node, nodes.Expr) else None])
            elif isinstance(node, nodes.For):
                self._loops.append(node)
            elif isinstance(node, nodes.AssignBlock):
                self._bind(node.target, [None])
            elif isinstance(node, nodes.With):
                for target, value in zip(node.targets, node.values, strict=True):
                    self._bind(target, [value])
            self._note(each for part in ("body", "elif_", "else_") for each in getattr(node, part, ()))

    def _bind_loop(self, loop: nodes.For, uses: Counter[str]) -> None:
        whole, part = _collection(loop.iter)
        if isinstance(whole, nodes.Name):
            # A list that is set once and only ever looped over cannot have been added to.
            loops = sum(_collection(each.iter)[0] == whole for each in self._loops)
            values = self.bindings.get(whole.name, [])
            if len(values) == 1 and uses[whole.name] == loops + 1 and whole.name in self._always_set():
                whole = values[0] or whole
        match whole, part, loop.target:
            case nodes.List(items=items) | nodes.Tuple(items=items), "keys", target:
                self._bind(target, items)
            case nodes.Dict(items=pairs), "keys", target:
                self._bind(target, [pair.key for pair in pairs])
            case nodes.Dict(items=pairs), "items", nodes.Tuple(items=[key, value]):
                self._bind(key, [pair.key for pair in pairs])
                self._bind(value, [pair.value for pair in pairs])
            case _:
                self._bind(loop.target, [None])

    def _always_set(self) -> set[str]:
        targets = (each.target for each in self.body if isinstance(each, nodes.Assign))
        return {each.name for each in targets if isinstance(each, nodes.Name)} - self.imports.keys()

    def _bind(self, target: nodes.Node, values: Iterable[nodes.Expr | None]) -> None:
        if isinstance(target, nodes.Name):
            self.bindings.setdefault(target.name, []).extend(values)
        for unpacked in target.find_all(nodes.Name):
            self.bindings.setdefault(unpacked.name, []).append(None)


@dataclass(frozen=True)
class Scope:
    template: Template
    # A macro's arguments, or the variables that Salt gives an SLS.
    given: Mapping[str, Texts]
    # The scope of the template that included this one.
    outer: "Scope | None" = None
    nesting: int = 0
    certain: bool = True
    _known: dict[str, Texts] = field(default_factory=dict)

    def texts(self, node: nodes.Node | None) -> Texts:
        found = tuple(itertools.islice(self._texts(node), _MAX_TEXTS * _MAX_TEXTS))
        found = tuple(dict.fromkeys(found))
        return found if 0 < len(found) <= _MAX_TEXTS and max(map(len, found)) <= _MAX_LENGTH else ANY

    def _texts(self, node: nodes.Node | None) -> Iterable[str]:
        match node:
            case nodes.Const(value=value):
                return [str(value)]
            case nodes.Name(name=name):
                return self._variable(name)
            case nodes.Concat(nodes=parts):
                return self._joined(parts)
            case nodes.Add(left=left, right=right) if self._is_text(left) or self._is_text(right):
                return self._joined([left, right])
            case nodes.CondExpr(expr1=chosen, expr2=other):
                return [*self.texts(chosen), *(self.texts(other) if other else [""])]
            # Formulas find their own name with tpldir.split("/")[0].
            case nodes.Getitem(
                node=nodes.Call(node=nodes.Getattr(node=whole, attr="split"), args=[nodes.Const(value=str(mark))]),
                arg=nodes.Const(value=0),
            ) if mark:
                return [HOLE if HOLE in text else text.partition(mark)[0] for text in self.texts(whole)]
            case nodes.Call(
                node=nodes.Name(name="raise")
                | nodes.Getitem(arg=nodes.Const(value="test.exception"))
                | nodes.Getattr(node=nodes.Getattr(node=nodes.Name(name="salt"), attr="test"), attr="exception")
            ):
                return [""]
            case nodes.Filter(name=name, node=nodes.Concat() | nodes.Mod() as text) if name in _QUOTING:
                return [
                    HOLE if each == HOLE or _NEEDS_ESCAPES.search(each) else f'"{each}"' for each in self.texts(text)
                ]
        return self._formatted(node)

    def _formatted(self, node: nodes.Node | None) -> Iterable[str]:
        match node:
            case nodes.Mod(left=nodes.Const(value=str(form)), right=right):
                return self._filled(form, _PERCENT, right.items if isinstance(right, nodes.Tuple) else [right])
            case nodes.Filter(name="format", node=nodes.Const(value=str(form)), args=args):
                return self._filled(form, _PERCENT, args)
            case nodes.Call(node=nodes.Getattr(node=nodes.Const(value=str(form)), attr="format"), args=args):
                return self._filled(form, _BRACES, args)
        return ANY

    def _filled(self, form: str, fields: re.Pattern[str], values: Sequence[nodes.Expr]) -> Iterable[str]:
        if len(form) > _MAX_LENGTH:
            return ANY
        pieces = fields.split(form)
        plain = all(pieces[1::2]) and len(values) == len(pieces) // 2
        parts: list[nodes.Expr] = [nodes.Const(pieces[0])]
        for position, text in enumerate(pieces[2::2]):
            parts += [values[position] if plain else nodes.Const(HOLE), nodes.Const(text)]
        return self._joined(parts)

    def _is_text(self, node: nodes.Node) -> bool:
        if isinstance(node, nodes.Add):
            return self._is_text(node.left) or self._is_text(node.right)
        return isinstance(node, nodes.Const) and isinstance(node.value, str)

    def _joined(self, parts: Iterable[nodes.Expr]) -> Iterable[str]:
        joined: Texts = ("",)
        for texts in map(self.texts, parts):
            fitting = texts if len(joined) * len(texts) <= _MAX_TEXTS else ANY
            joined = tuple(start + text for start in joined for text in fitting)
        return joined

    def _variable(self, name: str) -> Texts:
        if name not in self._known:
            self._known[name] = ANY  # For a variable that is set from itself.
            found = [text for value in self.template.bindings.get(name, ()) for text in self.texts(value)]
            found += self.given.get(name, ())
            if name in self.template.imports:
                found += ANY
            if self.outer and name not in self.given:
                found += self.outer._variable(name)
            found = list(dict.fromkeys(found))
            self._known[name] = tuple(found) if 0 < len(found) <= _MAX_TEXTS else ANY
        return self._known[name]


def _collection(loop_over: nodes.Node) -> tuple[nodes.Node, str]:
    """What a loop goes through, and whether it takes the `keys`, `values` or `items` of that."""
    match loop_over:
        case nodes.Call(node=nodes.Getattr(node=whole, attr="keys" | "values" | "items" as part), args=[]):
            return whole, part
    return loop_over, "keys"
