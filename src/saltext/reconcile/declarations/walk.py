"""Finds the files of a state run: those that the job asked for, those in its return, and all that they include."""

import fnmatch
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

from saltext.reconcile.declarations.job import Job
from saltext.reconcile.declarations.library import Library, Look, Reading
from saltext.reconcile.declarations.names import HOLE, is_pattern, literal_start
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.sls_file import Include, SlsFile
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.text import brief

# What one return may cost a worker while its files are not cached yet. The next return carries on from there.
_CPU_SECONDS = 3.0
_MAX_FILES = 5000
_MAX_TREES = 100
_MAX_STATES_IN_A_TREE = 5000


class Trees:
    """Keeps the trees of recent returns, since a fleet runs the same few sets of files again and again."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._recent: dict[Hashable, tuple[Walk, Look]] = {}

    def of(self, job: Job) -> Tree:
        reading = Reading(self.library, job.returned.dates, _CPU_SECONDS)
        try:
            if inline := job.inline_file(self.library.reader):
                return _walked(reading, job, inline.includes, inline).tree
            roots = tuple(job.roots(reading))
        except UnreadableError as error:
            return Tree(gap=str(error))
        key = roots, job.saltenv, job.returned.sls_names, job.returned.complete, job.arguments.flag("exclude")
        walk, look = self._recent.pop(key, (None, None))
        if walk is None or look is None or walk.tree.states_remembered > _MAX_STATES_IN_A_TREE:
            walk, look = _walked(reading, job, roots), reading.look()
        elif not reading.can_rely_on(look):
            walk = walk if walk.finds_the_same(reading) else _walked(reading, job, roots)
            look = reading.look()
        if look is not None:
            self._recent[key] = walk, look
            if len(self._recent) > _MAX_TREES:
                del self._recent[next(iter(self._recent))]
        return walk.tree


def _walked(reading: Reading, job: Job, roots: Sequence[Include], inline: SlsFile | None = None) -> "Walk":
    returned, excludes = job.returned.sls_names, job.arguments.flag("exclude")

    def walk_with(complete: Collection[str] | None) -> Walk:
        walk = Walk(complete=complete)
        walk.tree.job_excludes = excludes
        if inline:
            walk.add(inline, True)
        walk.follow(reading, roots, job.saltenv)
        reached = {file.sls for file in walk.tree.files}
        walk.follow(reading, (Include(sls, True) for sls in sorted(returned & reached)), job.saltenv, again=True)
        walk.follow(reading, (Include(sls, True) for sls in sorted(returned - reached)), None)
        return walk

    # An SLS that is excluded leaves no states in the return, and yet its `include` and `extend` may count.
    walk = walk_with(returned if job.returned.complete and not excludes else None)
    return walk_with(None) if any(file.excludes for file in walk.tree.files) else walk


class Walk:
    """Follows includes. With `only_certain`, it leaves out those that may not have been in the run.

    `complete` has every SLS of which a state ran, if that is known. It rules out the files of other roles.
    """

    def __init__(self, only_certain: bool = False, complete: Collection[str] | None = None) -> None:
        self.tree, self._only_certain, self._complete = Tree(), only_certain, complete
        self._found: dict[tuple[str, str | None], list[SlsFile]] = {}
        self._followed: dict[tuple[str, str | None], bool] = {}
        self._globs: dict[tuple[str, str | None], list[str]] = {}

    def add(self, file: SlsFile, certain: bool) -> None:
        self.tree.files[file] = certain or self.tree.files.get(file, False)
        self._note_gap(file.unreadable)

    def follow(self, reading: Reading, includes: Iterable[Include], saltenv: str | None, again: bool = False) -> None:
        """With `again`, only files that were found before count, and are followed anew if they are now certain."""
        waiting = deque((include, saltenv, "") for include in includes)
        if again:
            waiting = deque(each for each in waiting if self._found.get((each[0].name, saltenv)))
        while waiting and not reading.ran_out:
            include, env, includer = waiting.popleft()
            env = None if include.other_env else env
            # A folder may hold copies of files that the fileserver no longer has.
            certain = include.certain and not is_pattern(include.name)
            for name in self._names(reading, include.name, env) if certain or not self._only_certain else ():
                self.tree.includers.setdefault(name, set()).add(includer)
                waiting.extend(self._visit(reading, name, env, certain))

    def finds_the_same(self, reading: Reading) -> bool:
        """Whether the walk would lead to the same tree now."""
        try:
            same_names = all(_matching(reading, *key) == names for key, names in self._globs.items())
        except UnreadableError:
            return False
        return same_names and all(reading.sls(*key) == files for key, files in self._found.items())

    def _note_gap(self, why: str | None) -> None:
        self.tree.gap = self.tree.gap or why

    def _visit(
        self, reading: Reading, name: str, saltenv: str | None, certain: bool
    ) -> Iterator[tuple[Include, str | None, str]]:
        key = name, saltenv
        if self._followed.get(key) in (True, certain):
            return
        self._followed[key] = certain
        if len(self._found) >= _MAX_FILES:
            self._note_gap(f"the run may have more than {_MAX_FILES} SLS files")
            return
        if key not in self._found:
            self._found[key] = reading.sls(name, saltenv)
        files = self._found[key]
        # Had the run needed a file that does not exist, no state would have run.
        if certain and not files:
            self._note_gap(f"the SLS {brief(name, 100)} was not found")
        for file in files:
            sure = certain and len(files) == 1
            if sure or not self._was_not_in_the_run(file):
                self.add(file, sure)
                yield from ((each._replace(certain=each.certain and sure), saltenv, name) for each in file.includes)

    def _was_not_in_the_run(self, file: SlsFile) -> bool:
        if self._complete is None or file.sls in self._complete:
            return False
        return any(state.certain and HOLE not in state.module for state in file.states)

    def _names(self, reading: Reading, name: str, saltenv: str | None) -> list[str]:
        if not is_pattern(name):
            return [name]
        if (name, saltenv) not in self._globs:
            try:
                self._globs[name, saltenv] = _matching(reading, name, saltenv)
            except UnreadableError as error:
                self._note_gap(str(error))
                self._globs[name, saltenv] = []
        return self._globs[name, saltenv]


def _matching(reading: Reading, pattern: str, saltenv: str | None) -> list[str]:
    """The names of the SLS files that an include with a hole or a wildcard may stand for."""
    folder = literal_start(pattern).replace(".", "/").rpartition("/")[0]
    names = (
        path.removesuffix(".sls").removesuffix("/init").replace("/", ".")
        for path in sorted(reading.fileserver.sls_paths(folder, saltenv))
        if path != reading.library.top_file
    )
    glob = pattern.replace(HOLE, "*").replace("/", ".")
    return [each for each in names if fnmatch.fnmatchcase(each, glob)]
