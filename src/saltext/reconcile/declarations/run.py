"""Sets the states that a return has against those that its files declare."""

import functools
from collections.abc import Callable, Sequence

from saltext.reconcile.declarations.job import State, StateJob
from saltext.reconcile.declarations.names import HOLE, GlobIndex, may_match
from saltext.reconcile.declarations.sls_file import Declaration, RequisiteTarget
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.model.evidence import Evidence, any_of, unknown

_MAX_COMPARISONS = 200_000
_MAX_INDEXES = 16


class DeclaredRun:
    def __init__(self, job: StateJob, read_tree: Callable[[StateJob], Tree]) -> None:
        self.job, self._read_tree = job, read_tree
        self._comparisons = 0

    @functools.cached_property
    def tree(self) -> Tree:
        return self._read_tree(self.job)

    def requisite(self, state: State, kinds: Sequence[str], on: State) -> Evidence:
        """As `Tree.requisite`, with a limit on what one return may cost."""
        self._comparisons += 1
        if self._comparisons > _MAX_COMPARISONS:
            return unknown("the run has too many requisites to compare")
        return self.tree.requisite(state, kinds, on)

    def index(self, states: Sequence[State], kinds: tuple[str, ...]) -> Callable[[State], Sequence[int]]:
        """A quick way to the positions of those `states` that may have such a requisite on a given state."""
        indexes, key = self.tree.indexes, (tuple(states), kinds)
        if (found := indexes.get(key)) is None:
            if len(indexes) >= _MAX_INDEXES:
                indexes.clear()
            found = indexes[key] = _index(self.tree, *key)
        return found

    def lets_fail(self, state: State) -> bool:
        """Whether a state in the return is written with `onfail` on this one, and with `onfail_stop`."""
        return any(
            any(each.key == "onfail_stop" and not each.truth for each in self.tree.arguments(handler))
            and not any_of(self.tree.links(handler, ("onfail",), state)).absent
            for handler in self._onfail_handlers
        )

    @functools.cached_property
    def _onfail_handlers(self) -> list[State]:
        states = self.job.states
        return [state for state in states if any(each.key == "onfail_stop" for each in self.tree.arguments(state))]

    @functools.cached_property
    def missing(self) -> list[State]:
        """The declared states that may have been in the run, and are not known to be in its return."""
        names = {(state.module, state.id, state.name) for state in self.job.states}
        ids = {(module, state_id) for module, state_id, _ in names}
        # `extend` adds a state only if the id has none of that module.
        extended = ids | {(module, name) for module, _, name in names} | self.tree.certain_ids
        excludes = [each for file, sure in self.tree.files.items() if sure for each in file.excludes if each.certain]
        excludes = [each for each in (*excludes, *self.job.excludes) if HOLE not in each.name]
        return [
            State(each.module, each.id, each.name, each.sls)
            for file in self.tree.files
            for declarations, present in ((file.states, ids), (file.extensions, extended))
            for each in declarations
            if ((each.module, each.id) not in present if each.own is None else _key(each) not in names)
            and not any(_is_excluded(each, target) for target in excludes)
        ]


def _index(tree: Tree, states: Sequence[State], kinds: tuple[str, ...]) -> Callable[[State], Sequence[int]]:
    by_target: dict[RequisiteTarget, list[int]] = {}
    always: list[int] = []
    for position, state in enumerate(states):
        if (targets := tree.awaited(state, kinds)) is None:
            always.append(position)
        for target in targets or ():
            by_target.setdefault(target, []).append(position)
    globs = GlobIndex((target.name, target) for target in by_target)

    @functools.lru_cache(maxsize=4096)
    def candidates(on: State) -> Sequence[int]:
        if tree.may_point(on, kinds):
            return range(len(states))
        targets = (each for each in globs.find(on.id, on.name, *tree.includes_of(on.sls)) if tree.matches(each, on))
        return sorted({*always, *(position for target in targets for position in by_target[target])})

    return candidates


def _is_excluded(state: Declaration, by: RequisiteTarget) -> bool:
    """Whether an entry of `exclude` surely removes `state`."""
    if by.kind == "sls":
        return may_match(by.name, state.sls)
    return by.kind == "id" and by.name == state.id


def _key(state: Declaration) -> tuple[str, str, str]:
    return state.module, state.id, state.name
