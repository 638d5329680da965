"""Finds the states that Salt would have skipped even if no state of the run had failed. To miss one costs no work.

It follows the order of the tests in `salt.state.State.check_requisite`.
"""

from collections.abc import Iterator, Sequence

from saltext.reconcile.declarations.job import State
from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.declarations.tree import Tree

ONCHANGES = ("onchanges", "onchanges_any")
ONFAIL = ("onfail", "onfail_any", "onfail_all")
_WATCH = ("watch", "watch_any")
_PREREQ = ("prereq",)


def waits_for_a_failure(tree: Tree, state: State) -> bool:
    """`onfail` keeps a state from running, unless a `prereq` calls for it, or both `onchanges` and `watch` do."""
    if not any(map(tree.may_use, ONFAIL)) or not tree.surely_has(state, ONFAIL) or tree.may_have(state, _PREREQ):
        return False
    return not (tree.may_have(state, ONCHANGES) and tree.may_have(state, _WATCH))


def would_have_run(run: DeclaredRun, cut_off: Sequence[State], changing: Sequence[State]) -> Iterator[State]:
    """The first states of `cut_off` that may have run. `changing` are the others that would have had changes."""
    tree = run.tree
    # If none of them is set off from outside, they cannot set each other off.
    for state in cut_off:
        if waits_for_a_failure(tree, state):
            continue
        is_handler = tree.surely_has(state, ONCHANGES) and not tree.may_have(state, _PREREQ)
        if not is_handler or not all(run.requisite(state, ONCHANGES, each).absent for each in changing):
            yield state
