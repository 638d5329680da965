"""The files of a state run, and what they say of a state: which options it has, and which requisites join it.

It follows `salt.state.State`: `extend` comes first, then `use` and the `_in` forms, then `exclude`, then `names`.
One tree serves every return that came from the same files, so it remembers what it has worked out.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from saltext.reconcile.declarations.job import State, StateJob
from saltext.reconcile.declarations.names import HOLE, may_equal, may_match, shown
from saltext.reconcile.declarations.options import Option
from saltext.reconcile.declarations.outline import Place
from saltext.reconcile.declarations.sls_file import REQUISITE_KEYS, Argument, Declaration, RequisiteTarget, SlsFile
from saltext.reconcile.model.evidence import ABSENT, Evidence, any_of, seen, unknown
from saltext.reconcile.text import brief

# `use` copies every argument but these. It does copy the `_any` and `_all` forms.
_NOT_USED = frozenset(
    {"name", "names", "onfail_stop"}
    | {kind + form for kind in ("require", "watch", "prereq", "onfail", "onchanges", "use") for form in ("", "_in")}
)
_WITH_IN_FORM = ("require", "watch", "prereq", "onfail", "onchanges", "listen")
_NOWHERE = Place("", 0)
_MAX_REMEMBERED = 20_000

# Arguments from one source, of which the first layer that sets a key decides.
Layer = Sequence[Argument]


@dataclass(eq=False)
class Tree:
    # Each file that may have been in the run, and whether it surely was.
    files: dict[SlsFile, bool] = field(default_factory=dict)
    # The names of the files that may include each SLS.
    includers: dict[str, set[str]] = field(default_factory=dict)
    # Why the run may have had declarations that are not in these files.
    gap: str | None = None
    # Whether the job has the argument `exclude`.
    job_excludes: bool = False
    # Why the run may have started from no SLS at all.
    may_lack_roots: str | None = None

    def __post_init__(self) -> None:
        self._layers: dict[State, list[list[Layer]]] = {}
        self._pointing: dict[tuple[State, str], list[RequisiteTarget]] = {}
        # Those of `DeclaredRun.index`, by the states that wait and the kinds of their requisites.
        self.indexes: dict[Hashable, Callable[[State], Sequence[int]]] = {}

    @functools.cached_property
    def excludes(self) -> list[RequisiteTarget]:
        return [target for file in self.files for target in file.excludes]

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
        if set(values) == {True} and not self.gap:
            return seen(f"{option.name} is set at {place}" if place else f"{option.name} is set for the whole run")
        if place and set(values) != {False} and set(values) != {True}:
            return unknown(f"{place} may set {option.name}")
        return self.blind_spot(state)

    def requisite(self, state: State, kinds: Sequence[str], on: State) -> Evidence:
        """Whether `state` has a requisite of one of these kinds on the other, from either side."""
        return any_of((*self.links(state, kinds, on), self.blind_spot(state), self.blind_spot(on)))

    def awaited(self, state: State, kinds: tuple[str, ...]) -> tuple[RequisiteTarget, ...] | None:
        """What the state's own requisites of these kinds name, apart from where. None if it may have others too."""
        given = [each for each in self.arguments(state) if any(may_equal(each.key, kind) for kind in kinds)]
        targets = tuple(RequisiteTarget(*each[:2], _NOWHERE, True) for one in given for each in _targets(one))
        return None if self.blind_spot(state).unknown else targets

    def may_point(self, state: State, kinds: Sequence[str]) -> bool:
        """Whether `state` may have the `_in` form of one of these kinds."""
        return self.blind_spot(state).unknown or any(self._targets_of_in_form(state, kind) for kind in kinds)

    def may_use(self, kind: str) -> bool:
        """Whether any state of the run may have this requisite."""
        return bool(self.gap) or not self._by_key.keys().isdisjoint((kind, f"{kind}_in", HOLE))

    def may_have(self, state: State, kinds: Sequence[str]) -> bool:
        """Whether `state` may have a requisite of one of these kinds, on anything."""
        own = any(may_equal(each.key, kind) for each in self.arguments(state) for kind in kinds)
        given = (target for kind in kinds for _, each in self.with_key(f"{kind}_in") for target in _targets(each))
        return own or self.blind_spot(state).unknown or any(self._names(each.kind, each.name, state) for each in given)

    @property
    def suggests_prereq(self) -> bool:
        return any(self._prereqs.values())

    def may_be_prepared_for(self, state: State) -> bool:
        """Whether a `prereq` that the files suggest may name `state`."""
        own = (each for each in self.arguments(state) if may_equal(each.key, "prereq_in"))
        named = any(self.matches(target, state) for target in self._prereqs["prereq"])
        return named or any(not _is_guess(each, target) for each in own for target in each.targets)

    @functools.cached_property
    def _prereqs(self) -> dict[str, list[RequisiteTarget]]:
        return {
            key: [target for _, each in self.with_key(key) for target in each.targets if not _is_guess(each, target)]
            for key in ("prereq", "prereq_in")
        }

    def surely_has(self, state: State, kinds: Sequence[str]) -> bool:
        """Whether it has one on a state, whatever the templates print. An SLS may be empty, so that is not enough."""
        if any(target.kind != "sls" for kind in kinds for target in self._sure_targets(state, kind)):
            return True
        return any(
            target.kind in (state.module, "id") and target.name == state.id
            for kind in kinds
            for holder, _ in self.with_key(f"{kind}_in")
            if holder.certain and holder.own is None and HOLE not in holder.id and holder.sls in self._certain_sls
            for target in self._sure_targets(State(holder.module, holder.id, holder.name, holder.sls), f"{kind}_in")
        )

    def _sure_targets(self, state: State, key: str) -> list[RequisiteTarget]:
        """Where a key is given twice, one list may replace the other."""
        given = [each for each in self.arguments(state) if may_equal(each.key, key)]
        if len(self._readings(state)) != 1 or len(given) != 1 or not given[0].certain:
            return []
        return [each for each in given[0].targets if each.certain and HOLE not in each.kind]

    def blind_spot(self, state: State) -> Evidence:
        """Absent if all that is declared about `state` was read."""
        if self.gap:
            return unknown(self.gap)
        if not self._readings(state):
            where = f"the SLS {brief(state.sls, 100)}" if state.sls else "the job's arguments"
            return unknown(f"the state {brief(shown(state.id), 100)} was not found in {where}")
        return ABSENT

    def links(self, state: State, kinds: Sequence[str], on: State) -> Iterator[Evidence]:
        """Each requisite of these kinds that may make `state` wait for the other."""
        for argument in self.arguments(state):
            if kind := next((kind for kind in kinds if may_equal(argument.key, kind)), None):
                for target in _targets(argument):
                    if self.matches(target, on):
                        yield _evidence(target, kind)
        for kind in kinds:
            for target in self._targets_of_in_form(on, kind):
                if self._names(target.kind, target.name, state):
                    yield _evidence(target, f"{kind}_in")

    def _targets_of_in_form(self, state: State, kind: str) -> list[RequisiteTarget]:
        """Salt turns an `_in` form into a requisite on its state's id, which other states can match by name."""
        if kind not in _WITH_IN_FORM:
            return []
        if (state, kind) not in self._pointing:
            key = f"{kind}_in"
            arguments = [each for each in self.arguments(state) if may_equal(each.key, key)]
            arguments += [
                argument
                for holder, argument in self.with_key(key)
                if HOLE not in holder.id
                and self.matches(RequisiteTarget(holder.module, holder.id, holder.place, True), state)
            ]
            self._pointing[state, kind] = [target for argument in arguments for target in _targets(argument)]
        return self._pointing[state, kind]

    def matches(self, target: RequisiteTarget, state: State) -> bool:
        """Whether a requisite may stand for `state`. On Salt 3008, an SLS also stands for all that it includes."""
        if may_equal(target.kind, "sls") and any(
            may_match(target.name, sls) for sls in self.includes_of(state.sls) if sls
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
            and (kind, name) not in self.certain_ids
            and any(argument.text == name for each in self._declarations(state) for argument in each.arguments)
        )

    def arguments(self, state: State) -> Iterator[Argument]:
        """Every argument that the state may have, wherever it is written."""
        return (argument for layers in self._readings(state) for layer in layers for argument in layer)

    def _readings(self, state: State) -> list[list[Layer]]:
        """The layers of arguments for each declaration that may be the one of `state`."""
        if state not in self._layers:
            if len(self._layers) >= _MAX_REMEMBERED:  # Names that differ on each minion would fill the memory.
                self.__post_init__()
            readings = self._written(state)
            uses = [each for layers in readings for layer in layers for each in layer if may_equal(each.key, "use")]
            used = [each._replace(certain=False) for each in self._used(state, uses) if each.key not in _NOT_USED]
            self._layers[state] = [[*layers, used] for layers in readings]
        return self._layers[state]

    def _written(self, state: State) -> list[list[Layer]]:
        """The same without `use`: an entry in `names`, then each `extend`, then the state's own list."""
        extensions = [(each, sure) for each, sure in self._extensions if self._names(each.module, each.id, state)]
        named, extended = _extending(state, extensions)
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
        for holder, target in self._use_ins:
            if self._names(target.kind, target.name, state):
                sources.append(State(holder.module, holder.id, holder.name, holder.sls))
                # Under `extend`, it lends the arguments of a state that is written elsewhere.
                if any(holder is each for each, _ in self._extensions):
                    sources += [each for each in self._all_states if self._names(holder.module, holder.id, each)]
        for source in dict.fromkeys(sources):
            yield from (argument for layers in self._written(source) for layer in layers for argument in layer)

    def _declarations(self, state: State) -> list[Declaration]:
        found = []
        for file in self._by_sls.get(state.sls, ()):
            exact = file.by_id.get(state.id, []) if HOLE not in state.id else []
            exact = [each for each in exact if may_equal(each.module, state.module)]
            # An SLS cannot have an id twice.
            loose = [] if any(each.certain for each in exact) else file.by_id.get(HOLE, [])
            loose = loose + file.ignored if state.id.startswith("__") else loose
            found += exact + [each for each in loose if may_equal(each.id, state.id) and _fits(each.module, state)]
        return found

    def with_key(self, key: str) -> Iterator[tuple[Declaration, Argument]]:
        """Each requisite of the run that may have this key, with its state."""
        yield from self._by_key.get(key, ())
        yield from (each for each in self._by_key.get(HOLE, ()) if may_equal(each[1].key, key))

    @functools.cached_property
    def _by_key(self) -> dict[str, list[tuple[Declaration, Argument]]]:
        found: dict[str, list[tuple[Declaration, Argument]]] = {}
        for each in (each for file in self.files for each in (*file.states, *file.extensions, *file.ignored)):
            for argument in (*each.arguments, *(each.own or ())):
                if argument.key in REQUISITE_KEYS or HOLE in argument.key:
                    found.setdefault(HOLE if HOLE in argument.key else argument.key, []).append((each, argument))
        return found

    @functools.cached_property
    def _by_sls(self) -> dict[str, list[SlsFile]]:
        found: dict[str, list[SlsFile]] = {}
        for file in self.files:
            found.setdefault(file.sls, []).append(file)
        return found

    @functools.cached_property
    def _extensions(self) -> list[tuple[Declaration, bool]]:
        """Each with whether its file surely counted. Salt may ignore the `extend` of an SLS that is excluded."""
        excludes = self.job_excludes or bool(self.excludes)
        return [(each, sure and not excludes) for file, sure in self.files.items() for each in file.extensions]

    @functools.cached_property
    def _use_ins(self) -> list[tuple[Declaration, RequisiteTarget]]:
        return [
            (holder, target)
            for holder, argument in self.with_key("use_in")
            for target in argument.targets
            if not _is_guess(argument, target)
        ]

    @functools.cached_property
    def _all_states(self) -> list[State]:
        declarations = (each for file in self.files for each in (*file.states, *file.ignored))
        return [State(each.module, each.id, each.name, each.sls) for each in declarations]

    def includes_of(self, sls: str) -> set[str]:
        """`sls`, and every SLS that includes it, directly or not."""
        found, waiting = {sls}, [sls]
        while waiting:
            new = self.includers.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    @functools.cached_property
    def _certain_sls(self) -> set[str]:
        return {file.sls for file, sure in self.files.items() if sure}

    @functools.cached_property
    def certain_ids(self) -> set[tuple[str, str]]:
        """The id of each state that is surely declared, with its module and with the word `id`."""
        states = (each for file, sure in self.files.items() if sure for each in file.states if each.certain)
        return {(kind, state.id) for state in states for kind in (state.module, "id")}


def plain_tree(job: StateJob) -> Tree:
    """For a return that was made up: its states have no options and no requisites, and there are no others."""
    files: dict[str, SlsFile] = {}
    for module, state_id, name, sls in job.states:
        file = files.setdefault(sls, SlsFile(sls, ""))
        file.states.append(Declaration(module, state_id, name, sls, Place("", 0), True, ()))
    return Tree(dict.fromkeys(files.values(), True))


def unread_tree(job: StateJob) -> Tree:
    return Tree(gap="the SLS files cannot be read here")


def _extending(state: State, extensions: list[tuple[Declaration, bool]]) -> tuple[list[Argument], list[Argument]]:
    """The arguments that `extend` gives to entries of the state's `names`, and those that it gives to the state."""
    named, extended = [], []
    for each, sure in extensions:
        applies = sure and may_equal(each.id, state.id) and HOLE not in each.id + each.module and each.own is None
        named += [argument._replace(certain=False) for argument in each.own or ()]
        extended += [argument._replace(certain=argument.certain and applies) for argument in each.arguments]
    return named, extended


def _fits(kind: str, state: State) -> bool:
    return kind == "id" or may_equal(kind, state.module) or may_equal(kind, "id")


def _targets(argument: Argument) -> Sequence[RequisiteTarget]:
    """An argument that a template prints whole may name anything."""
    hidden = HOLE in argument.key and argument.truth is None and not argument.targets
    return [RequisiteTarget(HOLE, HOLE, argument.place, False)] if hidden else argument.targets


def _is_guess(argument: Argument, target: RequisiteTarget) -> bool:
    """Whether nothing in the file suggests the requisite: a template prints both the key and the value."""
    return HOLE in argument.key and target.kind == HOLE


def _evidence(target: RequisiteTarget, key: str) -> Evidence:
    if target.certain and HOLE not in target.kind + target.name:
        return seen(f"{key} is set at {target.place}")
    return unknown(f"{target.place} may name it in {key}")
