"""Finds states that are written, and that Salt passes over without a word.

Salt takes an SLS whose renderer is not available for an empty one, and leaves out an id that starts with `__`.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import NamedTuple

from saltext.reconcile.declarations.index import Parsed
from saltext.reconcile.declarations.job import StateJob
from saltext.reconcile.declarations.library import FileView, Library
from saltext.reconcile.declarations.names import HOLE, is_pattern, may_equal, may_match, shown
from saltext.reconcile.declarations.outline import Place, UnreadableError
from saltext.reconcile.declarations.run import DeclaredRun
from saltext.reconcile.declarations.sls_file import Declaration, Include, RequisiteTarget, SlsFile
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.declarations.walk import read_tree
from saltext.reconcile.model.evidence import ABSENT, Evidence, any_of, seen, unknown
from saltext.reconcile.text import brief

# Salt has shipped these renderers, and a minion may lack them or the library that they need.
_OPTIONAL = frozenset(
    {"gpg", "nacl", "aws_kms", "pass", "mako", "cheetah", "genshi", "wempy", "dson", "hjson", "json5", "toml", "pydsl"}
)


class _Suspect(NamedTuple):
    """A file of which Salt may have dropped states."""

    file: SlsFile
    # A renderer that it names, and that neither Salt nor the site's `_renderers` has.
    unknown_renderer: str | None


class _SureFiles(NamedTuple):
    """The SLS names that were surely in a run."""

    roots: tuple[Include, ...]
    saltenv: str | None
    returned: frozenset[str]

    def suspects(self, view: FileView) -> list[list[_Suspect]]:
        """Each SLS that may have lost states, with every copy of it that may have been served."""
        found = (copies for copies in self._copies(view) if all(copy.may_drop for copy in copies))
        suspects = ([_suspect(view, view.library.file_of(copy)) for copy in copies] for copies in found)
        return [each for each in suspects if each[0].file.ignored or each[0].file.sls not in self.returned]

    def _copies(self, view: FileView) -> Iterator[list[Parsed]]:
        """Follow the includes that no condition hides, and that all the copies of a file share."""
        waiting: list[tuple[Include, str | None]] = [(Include(name, True), None) for name in sorted(self.returned)]
        waiting += [(root, self.saltenv) for root in reversed(self.roots) if root.certain]
        followed = set()
        while waiting:
            include, saltenv = waiting.pop()
            key = include.name, None if include.other_env else saltenv
            if key in followed or is_pattern(include.name):
                continue
            followed.add(key)
            with contextlib.suppress(UnreadableError):
                if copies := view.copies(*key):
                    shared = set.intersection(*(set(copy.sure_includes) for copy in copies))
                    waiting += [(each, key[1]) for each in sorted(shared)]
                    yield copies


def behind_empty_run(run: DeclaredRun, compiled_elsewhere: bool) -> Evidence:
    """Whether a run that has no states lost some. `compiled_elsewhere` says that salt-ssh may have compiled it."""
    tree, job = run.tree, run.job
    answers = []
    for file, certain in tree.files.items():
        if odd := file.odd_renderers:
            answers.append(unknown(f"{Place(file.path, 1)} names the renderer {odd[0]}, which the minion may lack"))
        for state in _ignored(tree, file):
            answers.append((seen if certain and state.certain else unknown)(_why_ignored(state)))
    answers.append(unknown(tree.gap) if tree.gap else ABSENT)
    # A minion reports a top file that gives it nothing. Under salt-ssh, that is an empty run too.
    if tree.may_lack_roots and (compiled_elsewhere or not job.uses_a_top_file):
        answers.append(unknown(tree.may_lack_roots))
    # A minion's config can make its returns terse, and then a run in which nothing changed is empty.
    if compiled_elsewhere and not job.arguments.flag("terse"):
        answers.append(_state_that_did_not_run(run))
    return any_of(answers)


def _state_that_did_not_run(run: DeclaredRun) -> Evidence:
    written = (each for file, sure in run.tree.files.items() if sure for each in file.states if each.certain)
    lost = next((each for each in written if not _may_be_excluded(run, each)), None)
    return seen(f"the state {brief(shown(lost.id), 100)} at {lost.place} did not run") if lost else ABSENT


def beside_other_states(library: Library, job: StateJob) -> str | None:
    """Why a run surely lost states, if it did."""
    run = DeclaredRun(job, functools.partial(read_tree, library))
    for copies in _sure_suspects(library, job):
        if all(causes := [_cause(run, each) for each in copies]):
            return causes[0]
    # Only the minion's request shows which way a condition went. It may also have wanted the file as a `source`.
    for name, saltenv in job.returned.requested:
        view = FileView(library, job.returned.dates.started)
        causes = [_cause(run, _suspect(view, file)) for file in view.sls(name, saltenv)]
        if causes and all(causes) and name in run.tree.includers:
            return causes[0]
    return None


def may_drop_states(library: Library, name: str, saltenv: str) -> bool:
    try:
        return any(copy.may_drop for copy in FileView(library).copies(name, saltenv))
    except UnreadableError:
        return False


def _sure_suspects(library: Library, job: StateJob) -> list[list[_Suspect]]:
    try:
        roots = job.roots(library).includes
    except UnreadableError:
        roots = ()
    files = _SureFiles(roots, job.saltenv, job.returned.sls_names)
    return library.recall(files, job.returned.dates, files.suspects)


def _suspect(view: FileView, file: SlsFile) -> _Suspect:
    with contextlib.suppress(UnreadableError):
        for name in file.odd_renderers:
            own = f"_renderers/{name}.py", f"_renderers/{name}/__init__.py"
            if name not in _OPTIONAL and not view.files.find(own, None):
                return _Suspect(file, name)
    return _Suspect(file, None)


def _cause(run: DeclaredRun, suspect: _Suspect) -> str | None:
    file = suspect.file
    # `state.sls_id` runs one state, so it wants no other. A file that is dropped whole may have added to that one.
    for state in _ignored(run.tree, file) if file.ignored and run.job.fun != "state.sls_id" else ():
        if state.certain and not _may_be_excluded(run, state):
            return _why_ignored(state)
    if file.odd_renderers and file.sls not in run.job.returned.sls_names and (name := _lacking(run, suspect)):
        return f"{Place(file.path, 1)} names the renderer {name}, and Salt took the file for an empty one"
    return None


def _lacking(run: DeclaredRun, suspect: _Suspect) -> str | None:
    """The renderer that the minion must lack, given that none of the file's states is in the return."""
    file, name = suspect
    if name is None:
        wanted = (state for state in file.states if state.certain and not _may_be_excluded(run, state))
        return file.odd_renderers[0] if run.job.returned.complete and any(wanted) else None
    excluded = any(may_equal(each.kind, "sls") and may_match(each.name, file.sls) for each in _excludes(run))
    return None if excluded else name


def _excludes(run: DeclaredRun) -> list[RequisiteTarget]:
    return [*run.job.excludes, *run.tree.excludes]


def _may_be_excluded(run: DeclaredRun, state: Declaration) -> bool:
    return any(
        (may_equal(each.kind, "sls") and may_match(each.name, state.sls))
        or (may_equal(each.kind, "id") and may_equal(each.name, state.id))
        for each in _excludes(run)
    )


def _ignored(tree: Tree, file: SlsFile) -> Iterator[Declaration]:
    """Such an id is also a way to hold arguments for an alias or for `use`, and then it is not meant to run."""
    for state in file.ignored:
        uses = (argument for _, argument in tree.with_key("use") if argument.key == "use")
        names = (target.name for argument in uses for target in argument.targets)
        lends = any(argument.key in ("use_in", HOLE) for argument in state.arguments)
        if not (state.anchored or lends or any(may_equal(name, state.id) for name in names)):
            yield state


def _why_ignored(state: Declaration) -> str:
    return f"the id {brief(shown(state.id), 100)} at {state.place} starts with __, so Salt left it out"
