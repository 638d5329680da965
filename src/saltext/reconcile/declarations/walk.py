"""Finds the files of a state run: those that the job asked for, those in its return, and all that they include."""

import contextlib
import fnmatch
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from saltext.reconcile.declarations.index import FileCopy
from saltext.reconcile.declarations.job import Roots, StateJob
from saltext.reconcile.declarations.library import FileView, Library
from saltext.reconcile.declarations.names import HOLE, is_pattern, literal_start
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.declarations.sls_file import Include, SlsFile, sls_name
from saltext.reconcile.declarations.tree import Tree
from saltext.reconcile.text import brief

# How many includes deep to look for a state that would show that a file was in the run.
_MAX_DEPTH = 10


class _TreeKey(NamedTuple):
    """All that decides which files a run had. A fleet runs the same few sets of files again and again."""

    roots: Roots
    saltenv: str | None
    # The SLS of each state in the return.
    returned: frozenset[str]
    # Whether the return has every state of the run's files.
    complete: bool
    job_excludes: bool

    def tree(self, view: FileView, inline: SlsFile | None = None) -> Tree:
        walk = _IncludeWalk(view, self.returned if self.complete and not self.job_excludes else None)
        tree = self._follow(walk, inline)
        if walk.complete is None:
            return tree
        # An SLS that is excluded leaves no states in the return, and yet its `include` and `extend` may count.
        if tree.excludes:
            return self._follow(_IncludeWalk(view, None), inline)
        walk.nothing_is_excluded = True
        return tree if all(tree.files.values()) else self._follow(walk, inline)

    def _follow(self, walk: "_IncludeWalk", inline: SlsFile | None) -> Tree:
        walk.start(Tree(job_excludes=self.job_excludes, may_lack_roots=self.roots.doubt))
        if inline:
            walk.add(inline, True)
        walk.follow(self.roots.includes, self.saltenv)
        for entry in self.roots.entries:
            if not walk.misses_one_of(entry, self.saltenv):
                walk.follow((each._replace(certain=False) for each in entry), self.saltenv)
        reached = walk.names_found(self.saltenv)
        elsewhere = self.returned - {file.sls for file in walk.tree.files}
        walk.follow((Include(sls, True) for sls in sorted(self.returned & reached - elsewhere)), self.saltenv)
        walk.follow((Include(sls, True) for sls in sorted(elsewhere)), None)
        return walk.tree


def read_tree(library: Library, job: StateJob) -> Tree:
    returned, inline = job.returned, job.inline_file(library.parser)
    try:
        roots = Roots(tuple(inline.includes)) if inline else job.roots(library)
    except UnreadableError as error:
        return Tree(gap=str(error))
    key = _TreeKey(roots, job.saltenv, returned.sls_names, returned.complete, bool(job.excludes))
    if inline:
        return key.tree(FileView(library, returned.dates.started), inline)
    return library.recall(key, returned.dates, key.tree)


class _IncludeWalk:
    """`complete` has every SLS of which a state ran, if that is known. It rules out the files of other roles."""

    def __init__(self, view: FileView, complete: Collection[str] | None) -> None:
        self._view, self.complete = view, complete
        # Once this is known, a state that is missing from the return also rules out the files that would bring it.
        self.nothing_is_excluded = False
        self._found: dict[tuple[str, str | None], list[SlsFile]] = {}
        self._missed: dict[tuple[str, str | None], bool] = {}
        self._globs: dict[tuple[str, str | None], list[str] | UnreadableError] = {}

    def start(self, tree: Tree) -> None:
        self.tree = tree
        self._followed: dict[tuple[str, str | None], bool] = {}

    def add(self, file: SlsFile, certain: bool) -> None:
        self.tree.files[file] = certain or self.tree.files.get(file, False)
        self._note_gap(file.unreadable)

    def names_found(self, saltenv: str | None) -> set[str]:
        return {name for name, env in self._followed if env == saltenv and self._found[name, env]}

    def follow(self, includes: Iterable[Include], saltenv: str | None) -> None:
        """A file that was found before is followed anew if it is now certain."""
        waiting = deque((include, saltenv, "") for include in includes)
        while waiting:
            include, env, includer = waiting.popleft()
            env = None if include.other_env else env
            # A folder may hold copies of files that the fileserver no longer has.
            certain = include.certain and not is_pattern(include.name)
            for name in self._names(include.name, env):
                self.tree.includers.setdefault(name, set()).add(includer)
                waiting.extend(self._visit(name, env, certain))

    def _note_gap(self, why: str | None) -> None:
        self.tree.gap = self.tree.gap or why

    def _visit(self, name: str, saltenv: str | None, certain: bool) -> Iterator[tuple[Include, str | None, str]]:
        key = name, saltenv
        if self._followed.get(key) in (True, certain):
            return
        self._followed[key] = certain
        if key not in self._found:
            self._found[key] = self._view.sls(name, saltenv)
        files = self._found[key]
        # Had the run needed a file that does not exist, no state would have run.
        if certain and not files:
            self._note_gap(f"the SLS {brief(name, 100)} was not found")
        for file in files:
            sure = certain and len(files) == 1
            if sure or not self._was_not_in_the_run(file, saltenv):
                self.add(file, sure)
                yield from ((each._replace(certain=each.certain and sure), saltenv, name) for each in file.includes)

    def _was_not_in_the_run(self, file: SlsFile, saltenv: str | None) -> bool:
        if self.complete is None or file.sls in self.complete:
            return False
        return file.always_has_states or self.misses_one_of(file.includes, saltenv)

    def misses_one_of(self, includes: Iterable[Include], saltenv: str | None, depth: int = 0) -> bool:
        """Whether the return lacks a state that these includes always bring, so that they were not followed."""
        plain = (each for each in includes if each.certain and not each.other_env and not is_pattern(each.name))
        return self.nothing_is_excluded and any(self._misses(each.name, saltenv, depth) for each in plain)

    def _misses(self, name: str, saltenv: str | None, depth: int) -> bool:
        if (name, saltenv) not in self._missed and name not in (self.complete or ()) and depth < _MAX_DEPTH:
            self._missed[name, saltenv] = False  # For files that include each other.
            with contextlib.suppress(UnreadableError):
                copies = self._view.copies(name, saltenv)
                # A file that Salt drops leaves no state in the return, though it was included.
                self._missed[name, saltenv] = bool(copies) and all(
                    not each.may_drop
                    and (each.always_has_states or self.misses_one_of(each.sure_includes, saltenv, depth + 1))
                    for each in copies
                )
        return self._missed.get((name, saltenv), False)

    def _names(self, name: str, saltenv: str | None) -> list[str]:
        if not is_pattern(name):
            return [name]
        if (name, saltenv) not in self._globs:
            try:
                self._globs[name, saltenv] = self._matching(name, saltenv)
            except UnreadableError as error:
                self._globs[name, saltenv] = error
        if isinstance(names := self._globs[name, saltenv], UnreadableError):
            self._note_gap(str(names))
            return []
        return names

    def _matching(self, pattern: str, saltenv: str | None) -> list[str]:
        """The names of the SLS files that an include with a hole or a wildcard may stand for."""
        folder = literal_start(pattern).replace(".", "/").rpartition("/")[0]
        matches = re.compile(fnmatch.translate(pattern.replace(HOLE, "*").replace("/", "."))).match
        top_file = self._view.library.top_file
        return sorted(
            {
                name
                for copy in self._view.files.sls_copies(folder, saltenv)
                if matches(name := sls_name(copy.path)) and copy.path != top_file and self._may_count(copy, name)
            }
        )

    def _may_count(self, copy: FileCopy, name: str) -> bool:
        """A hole may stand for thousands of files. This rules out most of them without unpacking any."""
        if self.complete is None or name in self.complete:
            return True
        try:
            parsed = self._view.parsed(copy, name)
        except UnreadableError:
            return True
        return parsed.may_drop or not parsed.always_has_states
