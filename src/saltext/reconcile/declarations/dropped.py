"""Finds states that are written, and that Salt passes over without a word.

Salt takes an SLS whose renderer is not available for an empty one, and leaves out an id that starts with `__`.
"""

import time
from collections.abc import Iterator

from saltext.reconcile.declarations.job import Job
from saltext.reconcile.declarations.library import Library, Reading
from saltext.reconcile.declarations.names import HOLE, may_equal, may_match, shown
from saltext.reconcile.declarations.outline import Place, UnreadableError
from saltext.reconcile.declarations.renderers import ALWAYS_THERE, OPTIONAL
from saltext.reconcile.declarations.sls_file import Declaration, SlsFile
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.declarations.walk import Walk
from saltext.reconcile.model.evidence import ABSENT, Evidence, any_of, seen, unknown
from saltext.reconcile.text import brief

# Every state run that passes is checked, so this is far less than a forgiven state may cost.
_CPU_SECONDS = 0.2
_MAX_REMEMBERED = 1000


def behind_empty_run(tree: Tree) -> Evidence:
    """Whether a run that has no states lost some."""
    answers = []
    for file, certain in tree.files.items():
        if odd := _odd_renderers(file):
            answers.append(unknown(f"{Place(file.path, 1)} names the renderer {odd[0]}, which the minion may lack"))
        for state in _ignored(tree, file):
            answers.append((seen if certain and state.certain else unknown)(_why_ignored(state)))
    return any_of((*answers, unknown(tree.gap) if tree.gap else ABSENT))


def beside_other_states(library: Library, job: Job) -> str | None:
    """Why a run surely lost states, if it did."""
    started = job.returned.dates.started
    reading = Reading(library, job.returned.dates, _CPU_SECONDS)
    if job.fun == "state.sls_id" or job.arguments.flag("exclude"):
        return None
    try:
        roots = tuple(root for root in job.roots(reading) if root.certain)
    except UnreadableError:
        return None
    # One look serves every return of a job.
    key, now = (roots, job.saltenv), time.time()
    if not roots or (started is not None and library.found_whole.get(key, 0) > started):
        return None
    walk = Walk(only_certain=True)
    walk.follow(reading, roots, job.saltenv)
    tree = walk.tree
    suspects = [file for file, certain in tree.files.items() if certain and (file.ignored or _odd_renderers(file))]
    if not suspects and not reading.ran_out:
        if len(library.found_whole) >= _MAX_REMEMBERED:
            library.found_whole.clear()
        library.found_whole[key] = now
    excluded = [target for file in tree.files for target in file.excludes]
    for file in suspects:
        if any(target.kind != "sls" or may_match(target.name, file.sls) for target in excluded):
            continue
        if state := next((each for each in _ignored(tree, file) if each.certain), None):
            return _why_ignored(state)
        if file.sls not in job.returned.sls_names and (name := _lacking(reading, job, file)):
            return f"{Place(file.path, 1)} names the renderer {name}, and Salt took the file for an empty one"
    return None


def _lacking(reading: Reading, job: Job, file: SlsFile) -> str | None:
    """The renderer that the minion must lack, given that none of the file's states is in the return."""
    odd = _odd_renderers(file)
    if odd and job.returned.complete and any(state.certain for state in file.states):
        return odd[0]
    try:
        own = [name for name in odd if reading.fileserver.find((f"_renderers/{name}.py",), None)]
    except UnreadableError:
        return None
    strange = (name for name in odd if name not in OPTIONAL and name not in own)
    return None if job.arguments.flag("terse") else next(strange, None)


def _odd_renderers(file: SlsFile) -> list[str]:
    return [brief(name, 60) for name in file.renderers if name not in ALWAYS_THERE]


def _ignored(tree: Tree, file: SlsFile) -> Iterator[Declaration]:
    """Such an id is also a way to hold arguments for an alias or for `use`, and then it is not meant to run."""
    for state in file.ignored:
        uses = (argument for other in tree.files for _, argument in other.by_key.get("use", ()))
        names = (target.name for argument in uses for target in argument.targets)
        lends = any(argument.key in ("use_in", HOLE) for argument in state.arguments)
        if not (state.anchored or lends or any(may_equal(name, state.id) for name in names)):
            yield state


def _why_ignored(state: Declaration) -> str:
    return f"the id {brief(shown(state.id), 100)} at {state.place} starts with __, so Salt left it out"
