"""Puts what the minion side saw of a state run in the place of the SLS files, which then stay unread."""

import functools
from collections.abc import Iterable, Sequence

from saltext.reconcile.declarations import nodes
from saltext.reconcile.declarations.job import StateJob
from saltext.reconcile.declarations.outline import Place
from saltext.reconcile.declarations.sls_file import Argument, Declaration, SlsFile, arguments_in
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.judge.context import RunContext
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import Verdict

_ONLY_AS_IT_RUNS = "The minion side carries on past a state only if an enforced policy passes it as it finishes."
_INCLUDED_BY = "__sls_included_from__"


class _Compiled(Place):
    def __str__(self) -> str:
        return "the state as the minion compiled it"


_COMPILED = _Compiled("", 0)


def for_return(run_context: RunContext, ret: Return) -> RunContext:
    """The context in which to judge `ret`."""
    if ret.minion_side_problem or ret.minion_side:
        run_context = run_context._replace(remedy=_not_at_work(ret) or _ONLY_AS_IT_RUNS)
    if ret.observed is None or (run := ret.observed.run) is None:
        return run_context
    return run_context._replace(
        read_tree=run_context.read_tree if run.states is None else functools.partial(_tree, run.states),
        find_dropped=lambda job: next(iter(run.dropped), None),
        failhard=run.failhard,
    )


def noting_a_problem(verdict: Verdict, ret: Return) -> Verdict:
    """The verdict on a state run, which says so if the minion side should have judged its states and did not."""
    sentence = _not_at_work(ret)
    if sentence is None or sentence in (verdict.reason or ""):
        return verdict
    return verdict._replace(reason=f"{verdict.reason} {sentence}" if verdict.reason else sentence)


def _not_at_work(ret: Return) -> str | None:
    return ret.minion_side_problem and f"Salt's results stood on the minion, since {ret.minion_side_problem}."


def _tree(states: Sequence[object], job: StateJob) -> Tree:
    """The states that the minion did not list have no argument that matters."""
    files: dict[str, SlsFile] = {}
    includers: dict[str, set[str]] = {}
    declared: dict[tuple[str, ...], dict[object, object]] = {state: {} for state in job.states}
    for state in states:
        match state:
            case [str(module), str(state_id), str(name), str(sls), dict(arguments)]:
                declared[module, state_id, name, sls] = arguments
            case _:
                return Tree(gap="the minion side's account of the run is damaged")
    for (module, state_id, name, sls), arguments in declared.items():
        given = _placed(arguments_in(nodes.from_data(arguments), module == "module")) if arguments else ()
        file = files.setdefault(sls, SlsFile(sls, ""))
        file.states.append(Declaration(module, state_id, name, sls, _COMPILED, True, given))
        if isinstance(including := arguments.get(_INCLUDED_BY), list):
            includers.setdefault(sls, set()).update(map(str, including))
    return Tree(dict.fromkeys(files.values(), True), includers)


def _placed(arguments: Iterable[Argument]) -> tuple[Argument, ...]:
    return tuple(
        each._replace(
            place=_COMPILED,
            targets=tuple(target._replace(place=_COMPILED) for target in each.targets),
            keywords=_placed(each.keywords),
        )
        for each in arguments
    )
