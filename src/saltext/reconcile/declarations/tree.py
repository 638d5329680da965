"""The files of one state run: those that the job asked for, those in its return, and all that they include."""

import fnmatch
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from saltext.reconcile.declarations.job import Job
from saltext.reconcile.declarations.library import Library, Reading
from saltext.reconcile.declarations.names import HOLE, is_pattern, literal_start
from saltext.reconcile.declarations.outline import Place, UnreadableError
from saltext.reconcile.declarations.sls_file import Declaration, Include, SlsFile
from saltext.reconcile.text import brief

# What one return may cost a worker while its files are not cached yet. The next return carries on from there.
_CPU_SECONDS = 3.0
_MAX_FILES = 5000


@dataclass
class Tree:
    # Each file that may have been in the run, and whether it surely was.
    files: dict[SlsFile, bool] = field(default_factory=dict)
    # The names of the files that may include each SLS.
    includers: dict[str, set[str]] = field(default_factory=dict)
    # Why the run may have had declarations that are not in these files.
    gap: str | None = None

    def includes_of(self, sls: str) -> set[str]:
        """`sls`, and every SLS that includes it, directly or not."""
        found, waiting = {sls}, [sls]
        while waiting:
            new = self.includers.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found


def plain_tree(job: Job) -> Tree:
    """For a return that was made up: its states have no options and no requisites, and there are no others."""
    files: dict[str, SlsFile] = {}
    for module, state_id, name, sls in job.states:
        file = files.setdefault(sls, SlsFile(sls, ""))
        file.states.append(Declaration(module, state_id, name, sls, Place("", 0), True, ()))
    return Tree(dict.fromkeys(files.values(), True))


def unread_tree(job: Job) -> Tree:
    return Tree(gap="the SLS files cannot be read here")


def read_tree(library: Library, job: Job) -> Tree:
    walk = Walk(Reading(library, job.started, _CPU_SECONDS))
    try:
        if inline := job.inline_file(library.reader):
            walk.add(inline, True)
            walk.follow(inline.includes, job.saltenv)
        else:
            walk.follow(job.roots(walk.reading), job.saltenv)
    except UnreadableError as error:
        walk.note_gap(str(error))
    returned = dict.fromkeys(state.sls for state in job.states if state.sls)
    reached = {file.sls for file in walk.tree.files}
    walk.follow((Include(sls, True) for sls in returned if sls in reached), job.saltenv, again=True)
    walk.follow((Include(sls, True) for sls in returned if sls not in reached), None)
    return walk.tree


class Walk:
    """Follows includes. With `only_certain`, it leaves out those that may not have been in the run."""

    def __init__(self, reading: Reading, only_certain: bool = False) -> None:
        self.reading, self.tree, self._only_certain = reading, Tree(), only_certain
        self._found: dict[tuple[str, str | None], list[SlsFile]] = {}
        self._followed: dict[tuple[str, str | None], bool] = {}
        self._globs: dict[tuple[str, str | None], list[str]] = {}

    def note_gap(self, why: str | None) -> None:
        self.tree.gap = self.tree.gap or why

    def add(self, file: SlsFile, certain: bool) -> None:
        self.tree.files[file] = certain or self.tree.files.get(file, False)
        self.note_gap(file.unreadable)

    def follow(self, includes: Iterable[Include], saltenv: str | None, again: bool = False) -> None:
        """With `again`, only files that were found before count, and are followed anew if they are now certain."""
        waiting = deque((include, saltenv, "") for include in includes)
        if again:
            waiting = deque(each for each in waiting if self._found.get((each[0].name, saltenv)))
        while waiting and not self.reading.ran_out:
            include, env, includer = waiting.popleft()
            env = None if include.other_env else env
            # A folder may hold copies of files that the fileserver no longer has.
            certain = include.certain and not is_pattern(include.name)
            for name in self._names(include.name, env) if certain or not self._only_certain else ():
                self.tree.includers.setdefault(name, set()).add(includer)
                waiting.extend(self._visit(name, env, certain))

    def _visit(self, name: str, saltenv: str | None, certain: bool) -> Iterator[tuple[Include, str | None, str]]:
        key = name, saltenv
        if self._followed.get(key) in (True, certain):
            return
        self._followed[key] = certain
        if len(self._found) >= _MAX_FILES:
            self.note_gap(f"the run may have more than {_MAX_FILES} SLS files")
            return
        if key not in self._found:
            self._found[key] = self.reading.sls(name, saltenv)
        files = self._found[key]
        # Had the run needed a file that does not exist, no state would have run.
        if certain and not files:
            self.note_gap(f"the SLS {brief(name, 100)} was not found")
        for file in files:
            sure = certain and len(files) == 1
            self.add(file, sure)
            yield from ((each._replace(certain=each.certain and sure), saltenv, name) for each in file.includes)

    def _names(self, name: str, saltenv: str | None) -> list[str]:
        if not is_pattern(name):
            return [name]
        if (name, saltenv) not in self._globs:
            folder = literal_start(name).replace(".", "/").rpartition("/")[0]
            try:
                paths = sorted(self.reading.fileserver.sls_paths(folder, saltenv))
            except UnreadableError as error:
                self.note_gap(str(error))
                paths = []
            names = (
                path.removesuffix(".sls").removesuffix("/init").replace("/", ".")
                for path in paths
                if path != self.reading.library.top_file
            )
            glob = name.replace(HOLE, "*").replace("/", ".")
            self._globs[name, saltenv] = [each for each in names if fnmatch.fnmatchcase(each, glob)]
        return self._globs[name, saltenv]
