"""Answers questions about the states of one run: which options they have, and which requisites join them.

It follows `salt.state.State`: `extend` comes first, then `use` and the `_in` forms, then `exclude`, then `names`.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from saltext.reconcile.declarations import nodes
from saltext.reconcile.declarations.job import Job, State
from saltext.reconcile.declarations.names import HOLE, is_pattern, may_equal, may_match, shown
from saltext.reconcile.declarations.outline import Place
from saltext.reconcile.declarations.sls_file import Argument, Declaration, SlsFile, Target, arguments_in
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.model.evidence import ABSENT, SEEN, Evidence, any_of, seen, unknown
from saltext.reconcile.text import brief

# `use` copies every argument but these. It does copy the `_any` and `_all` forms.
_NOT_USED = frozenset(
    {"name", "names", "onfail_stop"}
    | {kind + form for kind in ("require", "watch", "prereq", "onfail", "onchanges", "use") for form in ("", "_in")}
)
_WITH_IN_FORM = ("require", "watch", "prereq", "onfail", "onchanges")
_MAX_COMPARISONS = 200_000

# Arguments from one source, of which the first layer that sets a key decides.
Layer = Sequence[Argument]


class Option(NamedTuple):
    """An argument to ask about."""

    name: str
    # For `module.run`, the key of the call that it would be passed to.
    call: str | None = None
    # Whether a value that is true counts, by its text.
    counts: Callable[[str], bool] | None = None
    default: bool = False

    def value(self, argument: Argument) -> bool | None:
        if HOLE in argument.key:
            return None
        return self.counts(argument.text) if argument.truth and argument.text and self.counts else argument.truth

    def among(self, arguments: Iterable[Argument]) -> Iterator[Argument]:
        for argument in arguments:
            if may_equal(argument.key, self.name):
                yield argument
            elif self.call is not None and (argument.key == "kwargs" or may_equal(argument.key, self.call)):
                inner = (each for each in argument.keywords if may_equal(each.key, self.name))
                yield from (each._replace(certain=each.certain and argument.certain) for each in inner)

    def in_chunk(self, low: Mapping[str, Any]) -> Evidence:
        """Whether it is on in a low chunk, which Salt has compiled."""
        wanted = {key: low[key] for key in (self.name, self.call, "kwargs") if key is not None and key in low}
        given = self.among(arguments_in(nodes.from_data(wanted), self.call is not None))
        return SEEN if any(self.value(argument) for argument in given) else ABSENT


class Run:
    def __init__(self, job: Job, read_tree: Callable[[Job], Tree]) -> None:
        self.job, self._read_tree = job, read_tree
        self._layers: dict[State, list[list[Layer]]] = {}
        self._pointing: dict[tuple[State, str], list[Target]] = {}
        self._comparisons = 0

    @functools.cached_property
    def tree(self) -> Tree:
        return self._read_tree(self.job)

    def option(self, state: State, option: Option) -> Evidence:
        """Whether the option is on for `state`."""
        values: dict[bool | None, Place | None] = {}
        for layers in self._readings(state):
            for layer in layers:
                given = list(option.among(layer))
                for argument in given:
                    values.setdefault(option.value(argument), argument.place)
                if any(argument.certain for argument in given):
                    break
            else:
                values.setdefault(option.default, None)
        place = values.get(True) or values.get(None) or values.get(False)
        if set(values) == {True} and not self.tree.gap:
            return seen(f"{option.name} is set at {place}" if place else f"{option.name} is set for the whole run")
        if place and set(values) != {False} and set(values) != {True}:
            return unknown(f"{place} may set {option.name}")
        return self.blind_spot(state)

    def requisite(self, state: State, kinds: Sequence[str], on: State) -> Evidence:
        """Whether `state` has a requisite of one of these kinds on the other, from either side."""
        self._comparisons += 1
        if self._comparisons > _MAX_COMPARISONS:
            return unknown("the run has too many requisites to compare")
        return any_of((*self._links(state, kinds, on), self.blind_spot(state), self.blind_spot(on)))

    def index(self, states: Sequence[State], kinds: Sequence[str]) -> Callable[[State], Sequence[int]]:
        """A quick way to the positions of those `states` that may have such a requisite on a given state."""
        by_name: dict[str, list[int]] = {}
        always: list[int] = []
        for position, state in enumerate(states):
            given = [each for each in self._arguments(state) if any(may_equal(each.key, kind) for kind in kinds)]
            targets = [target for argument in given for target in _targets(argument)]
            loose = any(is_pattern(target.name) or may_equal(target.kind, "sls") for target in targets)
            if loose or self.blind_spot(state).unknown:
                always.append(position)
            for target in targets:
                by_name.setdefault(target.name, []).append(position)

        def candidates(on: State) -> Sequence[int]:
            if self.blind_spot(on).unknown or any(self._targets_of_in_form(on, kind) for kind in kinds):
                return range(len(states))
            return sorted({*always, *by_name.get(on.id, ()), *by_name.get(on.name, ())})

        return candidates

    def may_use(self, kind: str) -> bool:
        """Whether any state of the run may have this requisite."""
        keys = (kind, f"{kind}_in", HOLE)
        return bool(self.tree.gap) or any(key in file.by_key for file in self.tree.files for key in keys)

    def lets_fail(self, state: State) -> bool:
        """Whether a state in the return is written with `onfail` on this one, and with `onfail_stop`."""
        return any(
            any(each.key == "onfail_stop" and not each.truth for each in self._arguments(handler))
            and not any_of(self._links(handler, ("onfail",), state)).absent
            for handler in self._onfail_handlers
        )

    @functools.cached_property
    def _onfail_handlers(self) -> list[State]:
        states = self.job.states
        return [state for state in states if any(each.key == "onfail_stop" for each in self._arguments(state))]

    @functools.cached_property
    def missing(self) -> list[State]:
        """The declared states that may have been in the run, and are not known to be in its return."""
        names = {(state.module, state.id, state.name) for state in self.job.states}
        ids = {(module, state_id) for module, state_id, _ in names}
        extended = ids | {(module, name) for module, _, name in names}
        excludes = [each for file, sure in self.tree.files.items() if sure for each in file.excludes if each.certain]
        excludes = [each for each in (*excludes, *self.job.excludes) if HOLE not in each.name]
        return [
            State(each.module, each.id, each.name, each.sls)
            for file in self.tree.files
            for declarations, present in ((file.states, ids), (file.extensions, extended))
            for each in declarations
            if ((each.module, each.id) not in present if each.own is None else _key(each) not in names)
            and not any(is_excluded(each, target) for target in excludes)
        ]

    def blind_spot(self, state: State) -> Evidence:
        """Absent if all that is declared about `state` was read."""
        if self.tree.gap:
            return unknown(self.tree.gap)
        if not self._readings(state):
            where = f"the SLS {brief(state.sls, 100)}" if state.sls else "the job's arguments"
            return unknown(f"the state {brief(shown(state.id), 100)} was not found in {where}")
        return ABSENT

    def _links(self, state: State, kinds: Sequence[str], on: State) -> Iterator[Evidence]:
        for argument in self._arguments(state):
            if kind := next((kind for kind in kinds if may_equal(argument.key, kind)), None):
                for target in _targets(argument):
                    if self._matches(target, on):
                        yield _evidence(target, kind)
        for kind in kinds:
            for target in self._targets_of_in_form(on, kind):
                if self._names(target.kind, target.name, state):
                    yield _evidence(target, f"{kind}_in")

    def _targets_of_in_form(self, state: State, kind: str) -> list[Target]:
        """Salt turns an `_in` form into a requisite on its state's id, which other states can match by name."""
        if kind not in _WITH_IN_FORM:
            return []
        if (state, kind) not in self._pointing:
            key = f"{kind}_in"
            arguments = [each for each in self._arguments(state) if may_equal(each.key, key)]
            arguments += [
                argument
                for holder, argument in self._with_key(key)
                if HOLE not in holder.id and self._matches(Target(holder.module, holder.id, holder.place, True), state)
            ]
            self._pointing[state, kind] = [target for argument in arguments for target in _targets(argument)]
        return self._pointing[state, kind]

    def _matches(self, target: Target, state: State) -> bool:
        """Whether a requisite may stand for `state`. On Salt 3008, an SLS also stands for all that it includes."""
        if may_equal(target.kind, "sls") and any(
            may_match(target.name, sls) for sls in self.tree.includes_of(state.sls) if sls
        ):
            return True
        return _fits(target.kind, state) and (may_match(target.name, state.id) or may_match(target.name, state.name))

    def _names(self, kind: str, name: str, state: State) -> bool:
        """Whether `extend`, `use` or an `_in` form may mean `state`. To them, any argument's value is a name."""
        if may_equal(kind, "sls") and may_equal(name, state.sls):
            return True
        if not _fits(kind, state):
            return False
        if may_equal(name, state.id) or may_equal(name, state.name):
            return True
        return (
            HOLE not in name
            and (kind, name) not in self._certain_ids
            and any(argument.text == name for each in self._declarations(state) for argument in each.arguments)
        )

    def _arguments(self, state: State) -> Iterator[Argument]:
        return (argument for layers in self._readings(state) for layer in layers for argument in layer)

    def _readings(self, state: State) -> list[list[Layer]]:
        """The layers of arguments for each declaration that may be the one of `state`."""
        if state not in self._layers:
            readings = self._written(state)
            uses = [each for layers in readings for layer in layers for each in layer if may_equal(each.key, "use")]
            used = [each._replace(certain=False) for each in self._used(state, uses) if each.key not in _NOT_USED]
            self._layers[state] = [[*layers, used] for layers in readings]
        return self._layers[state]

    def _written(self, state: State) -> list[list[Layer]]:
        """The same without `use`: an entry in `names`, then each `extend`, then the state's own list."""
        extensions = [
            (each, sure and may_equal(each.id, state.id) and HOLE not in each.id + each.module and each.own is None)
            for each, sure in self._extensions
            if self._names(each.module, each.id, state)
        ]
        named = [argument._replace(certain=False) for each, _ in extensions for argument in each.own or ()]
        extended = [
            argument._replace(certain=argument.certain and sure)
            for each, sure in extensions
            for argument in each.arguments
        ]
        declarations = self._declarations(state)
        if not any(may_equal(argument.key, key) for argument in extended for key in ("name", "names")):
            declarations = [each for each in declarations if may_equal(each.name, state.name)] or declarations
        if not declarations:  # `extend` can add a state of another module to an id.
            return [[named, extended]] if extensions else []
        return [[(*(each.own or ()), *named), extended, each.arguments] for each in declarations]

    def _used(self, state: State, uses: list[Argument]) -> Iterator[Argument]:
        """The arguments of the states that `state` may use. Salt does not pass them on a second time."""
        wanted = [target for argument in uses for target in argument.targets if not _is_guess(argument, target)]
        sources = [
            source
            for source in (self._all_states if wanted else ())
            if any(self._names(target.kind, target.name, source) for target in wanted)
        ]
        sources += [
            State(holder.module, holder.id, holder.name, holder.sls)
            for holder, target in self._use_ins
            if self._names(target.kind, target.name, state)
        ]
        for source in dict.fromkeys(sources):
            yield from (argument for layers in self._written(source) for layer in layers for argument in layer)

    def _declarations(self, state: State) -> list[Declaration]:
        found = []
        for file in self._files.get(state.sls, ()):
            exact = file.by_id.get(state.id, []) if HOLE not in state.id else []
            exact = [each for each in exact if may_equal(each.module, state.module)]
            # An SLS cannot have an id twice.
            loose = [] if any(each.certain for each in exact) else file.by_id.get(HOLE, [])
            loose = loose + file.ignored if state.id.startswith("__") else loose
            found += exact + [each for each in loose if may_equal(each.id, state.id) and _fits(each.module, state)]
        return found

    def _with_key(self, key: str) -> Iterator[tuple[Declaration, Argument]]:
        for file in self.tree.files:
            yield from file.by_key.get(key, ())
            yield from (each for each in file.by_key.get(HOLE, ()) if may_equal(each[1].key, key))

    @functools.cached_property
    def _files(self) -> dict[str, list[SlsFile]]:
        found: dict[str, list[SlsFile]] = {}
        for file in self.tree.files:
            found.setdefault(file.sls, []).append(file)
        return found

    @functools.cached_property
    def _extensions(self) -> list[tuple[Declaration, bool]]:
        """Each with whether its file surely counted. Salt may ignore the `extend` of an SLS that is excluded."""
        excludes = self.job.excludes or any(file.excludes for file in self.tree.files)
        return [(each, sure and not excludes) for file, sure in self.tree.files.items() for each in file.extensions]

    @functools.cached_property
    def _use_ins(self) -> list[tuple[Declaration, Target]]:
        return [
            (holder, target)
            for holder, argument in self._with_key("use_in")
            for target in argument.targets
            if not _is_guess(argument, target)
        ]

    @functools.cached_property
    def _all_states(self) -> list[State]:
        declarations = (each for file in self.tree.files for each in (*file.states, *file.ignored))
        return [State(each.module, each.id, each.name, each.sls) for each in declarations]

    @functools.cached_property
    def _certain_ids(self) -> set[tuple[str, str]]:
        return {(kind, state.id) for state in self.job.states for kind in (state.module, "id")}


def is_excluded(state: Declaration, by: Target) -> bool:
    """Whether an entry of `exclude` surely removes `state`."""
    if by.kind == "sls":
        return may_match(by.name, state.sls)
    return by.kind == "id" and by.name == state.id


def _key(state: Declaration) -> tuple[str, str, str]:
    return state.module, state.id, state.name


def _fits(kind: str, state: State) -> bool:
    return kind == "id" or may_equal(kind, state.module) or may_equal(kind, "id")


def _targets(argument: Argument) -> Sequence[Target]:
    """An argument that a template prints whole may name anything."""
    hidden = HOLE in argument.key and argument.truth is None and not argument.targets
    return [Target(HOLE, HOLE, argument.place, False)] if hidden else argument.targets


def _is_guess(argument: Argument, target: Target) -> bool:
    """Whether nothing in the file suggests `use`: a template prints both the key and the value."""
    return HOLE in argument.key and target.kind == HOLE


def _evidence(target: Target, key: str) -> Evidence:
    if target.certain and HOLE not in target.kind + target.name:
        return seen(f"{key} is set at {target.place}")
    return unknown(f"{target.place} may name it in {key}")
