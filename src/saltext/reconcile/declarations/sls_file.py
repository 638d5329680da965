"""What one SLS file declares: its states and their arguments, and what it includes, extends and excludes."""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from saltext.reconcile.declarations.names import HOLE, may_equal
from saltext.reconcile.declarations.nodes import Node
from saltext.reconcile.declarations.outline import Place
from saltext.reconcile.text import brief

_REQUISITES = ("require", "watch", "onchanges", "onfail", "prereq", "listen", "use")
REQUISITE_KEYS = frozenset(kind + form for kind in _REQUISITES for form in ("", "_in", "_any", "_all"))
_MAX_VALUE = 500
# Every minion has these renderers.
_ALWAYS_THERE = frozenset({"jinja", "yaml", "yamlex", "json", "py", "pyobjects", "stateconf", "msgpack"})


class RequisiteTarget(NamedTuple):
    """One entry of a requisite or of `exclude`."""

    # A state module, `id` or `sls`.
    kind: str
    name: str
    place: Place
    certain: bool


class Argument(NamedTuple):
    # A hole, where a template could add any argument.
    key: str
    place: Place
    certain: bool
    # Whether its value is true. None if a template decides that.
    truth: bool | None = None
    # The start of its value, if that is a scalar.
    text: str = ""
    targets: tuple[RequisiteTarget, ...] = ()
    # What `module.run` passes to the function that the key names.
    keywords: "tuple[Argument, ...]" = ()


@dataclass(frozen=True, slots=True, eq=False)
class Declaration:
    """One state, or one entry under `extend`. A state with `names` has a declaration for each."""

    module: str
    id: str
    name: str
    sls: str
    place: Place
    certain: bool
    arguments: tuple[Argument, ...]
    # Whether YAML can repeat it elsewhere, through an alias.
    anchored: bool = False
    # The arguments of its entry in `names`. None if it has no such entry.
    own: tuple[Argument, ...] | None = None


class Include(NamedTuple):
    # A glob.
    name: str
    certain: bool
    # Whether it names its own saltenv.
    other_env: bool = False


@dataclass(eq=False)
class SlsFile:
    sls: str
    path: str
    renderers: tuple[str, ...] = ()
    states: list[Declaration] = field(default_factory=list)
    extensions: list[Declaration] = field(default_factory=list)
    # States that Salt passes over, because their id starts with two underscores.
    ignored: list[Declaration] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    excludes: list[RequisiteTarget] = field(default_factory=list)
    # Why it could declare anything else as well.
    unreadable: str | None = None
    # Whether it has a state, whatever its template prints.
    always_has_states: bool = False
    # For a top file: whether Salt cannot fail to render it.
    surely_renders: bool = False

    @property
    def odd_renderers(self) -> list[str]:
        """The renderers that it names, and that a minion may lack."""
        return [brief(name, 60) for name in self.renderers if name not in _ALWAYS_THERE]

    @functools.cached_property
    def by_id(self) -> dict[str, list[Declaration]]:
        """Its states by id. Those whose id has a hole are under the hole."""
        found: dict[str, list[Declaration]] = {}
        for state in self.states:
            found.setdefault(HOLE if HOLE in state.id else state.id, []).append(state)
        return found


def sls_name(path: str) -> str:
    """The name that includes the file at this path."""
    return path.removesuffix(".sls").removesuffix("/init").replace("/", ".")


def read_sls(sls: str, path: str, document: Node | None) -> SlsFile:
    file = SlsFile(sls, path)
    if document is None:
        return file
    if document.pairs is None and document.truth is not False:
        file.unreadable = f"{document.place} could declare anything"
    for name, key, body in document.entries():
        if name == "include":
            file.includes += _includes(sls, path, key, body)
        elif name == "exclude":
            file.excludes += targets(body, key.certain, "sls")
        elif name in ("extend", "__extend__", "__exclude__"):
            if name != "extend" or _is_hidden(body):
                file.unreadable = f"{key.place} could change any state"
            for _, state_id, inner in body.entries():
                file.extensions += _declarations(sls, state_id, inner, key.certain)
        elif name.strip(HOLE) == "" and _is_hidden(body):
            file.unreadable = f"{key.place} could declare anything"
        else:
            (file.ignored if name.startswith("__") else file.states).extend(_declarations(sls, key, body, True))
    file.always_has_states = any(state.certain and HOLE not in state.module for state in file.states)
    return file


def _is_hidden(node: Node) -> bool:
    """Whether a template prints the whole of it."""
    return node.text is not None and node.truth is None and not node.text.strip(HOLE + " ")


def _includes(sls: str, path: str, key: Node, body: Node) -> Iterator[Include]:
    package = [*sls.split("."), *(["init"] if path.endswith("/init.sls") and not sls.endswith(".init") else [])]
    for item in [body] if _is_hidden(body) else body.items or ():
        for node in [value for _, _, value in item.entries()] or [item]:
            name = node.text or HOLE
            if dots := len(name) - len(name.lstrip(".")):
                name = ".".join([*package[:-dots], name[dots:]])
            yield Include(name, key.certain and node.certain and HOLE not in name, item.pairs is not None)


def targets(value: Node, certain: bool, bare: str = "id") -> Iterator[RequisiteTarget]:
    """The entries of a requisite. One that is only a name is of the kind `bare`."""
    for item in value.items if value.items is not None else [value]:
        sure = certain and item.certain
        if item.text:
            yield RequisiteTarget(HOLE if _is_hidden(item) else bare, item.text, item.place, sure)
        for kind, key, name in item.entries():
            yield RequisiteTarget(kind.partition(".")[0], name.text or HOLE, key.place, sure and key.certain)


def _declarations(sls: str, key: Node, body: Node, certain: bool) -> Iterator[Declaration]:
    state_id = key.text or HOLE
    # `id: module.function` is short for a state without arguments.
    states = [(body.text, body, body)] if body.text and ("." in body.text or HOLE in body.text) else body.entries()
    for function, node, value in states:
        if function.startswith("__") or (value.pairs is not None and HOLE not in function):
            continue
        module = sys.intern(function.partition(".")[0])
        sure = certain and key.certain and node.certain
        hidden = HOLE in function if value is node else value.items is None and value.truth is not False
        arguments = (Argument(HOLE, value.place, False),) if hidden else tuple(arguments_in(value, module == "module"))
        for name, named_surely, own in _names(state_id, value, module == "module"):
            yield Declaration(
                module, state_id, name, sls, key.place, sure and named_surely, arguments, body.anchored, own
            )


def _names(state_id: str, value: Node, calls: bool) -> Iterator[tuple[str, bool, tuple[Argument, ...] | None]]:
    """Each name that the state runs under, whether it surely does, and the arguments that are its own."""
    given = [entry for item in value.items or () for entry in item.entries()]
    lists = [(key, names) for word, key, names in given if word == "names"]
    for key, names in (*lists, *_may_be_names(given)):
        yield from _listed_names(names, key.certain and key.text == "names", calls)
    if any(key.certain and names.truth for key, names in lists):
        return
    if hidden := _is_hidden(value) or any(map(_is_hidden, value.items or ())):
        yield HOLE, False, ()
    yield HOLE if hidden else _one_name(state_id, given), not lists, None


def _may_be_names(given: list[tuple[str, Node, Node]]) -> Iterator[tuple[Node, Node]]:
    for word, key, value in given:
        if HOLE in word and may_equal(word, "names") and (value.items or _is_hidden(value)):
            yield key, value


def _listed_names(names: Node, certain: bool, calls: bool) -> Iterator[tuple[str, bool, tuple[Argument, ...]]]:
    for item in names.items if names.items is not None else [names]:
        if item.text is not None:
            yield item.text, certain and item.certain, ()
        for name, node, own in item.entries():
            extra = (Argument(HOLE, own.place, False),) if _is_hidden(own) else tuple(arguments_in(own, calls))
            yield name, certain and node.certain, extra


def _one_name(state_id: str, given: list[tuple[str, Node, Node]]) -> str:
    match [(key, name) for word, key, name in given if may_equal(word, "name")]:
        case []:
            return state_id
        case [(key, name)] if key.text == "name" and key.certain:
            return name.text or state_id
    return HOLE


def arguments_in(value: Node, calls: bool) -> Iterator[Argument]:
    """The arguments in a list or a mapping. With `calls`, a key may name a function that `module.run` calls."""
    for item in value.items if value.items is not None else [value]:
        if item.text is not None and HOLE in item.text:
            yield Argument(HOLE, item.place, False)
        for word, key, given in item.entries():
            sure = item.certain and key.certain and HOLE not in word
            argument = Argument(sys.intern(word), key.place, sure, given.truth, (given.text or "")[:_MAX_VALUE])
            if word in REQUISITE_KEYS or HOLE in word:
                argument = argument._replace(targets=tuple(targets(given, sure)))
            if calls and ("." in word or HOLE in word or word == "kwargs"):
                argument = argument._replace(keywords=tuple(arguments_in(given, False)))
            yield argument
