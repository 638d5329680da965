"""What a job's function and arguments say about the states that it was to run."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from saltext.reconcile.declarations import nodes
from saltext.reconcile.declarations.library import Dates, FileView, Library, parse
from saltext.reconcile.declarations.outline import Place, UnreadableError
from saltext.reconcile.declarations.renderers import SlsParser
from saltext.reconcile.declarations.sls_file import (
    Declaration,
    Include,
    RequisiteTarget,
    SlsFile,
    arguments_in,
    read_sls,
    targets,
)
from saltext.reconcile.declarations.top_file import ANYTHING, TopEntry
from saltext.reconcile.model.returns import Arguments
from saltext.reconcile.text import as_text, brief, is_set

_NAME_SLS = ("state.apply", "state.sls", "state.test", "state.orchestrate", "state.orch")
_NAME_SLS_OR_NOT = ("state.apply", "state.test")
_MAX_TEXT = 100_000


class State(NamedTuple):
    """A state as a return shows it."""

    module: str
    id: str
    name: str
    # Empty for a state that was given in the job's arguments.
    sls: str


class Returned(Protocol):
    """What a return shows of its run. Most returns are judged without most of it."""

    @property
    def states(self) -> Sequence[State]: ...

    @property
    def sls_names(self) -> frozenset[str]: ...

    @property
    def complete(self) -> bool:
        """Whether it has a result for every state of the run's files."""

    @property
    def dates(self) -> Dates: ...

    @property
    def requested(self) -> Sequence[tuple[str, str]]:
        """The name and saltenv of each SLS that the minion asked for during the job, and that Salt may drop."""


class Roots(NamedTuple):
    """The SLS names that a run may have started from."""

    includes: tuple[Include, ...]
    # Why it may have started from none.
    doubt: str | None = None
    # Entries of the top file that may have matched. One that did gave the run each SLS that is certain in it.
    entries: tuple[tuple[Include, ...], ...] = ()


@dataclass
class StateJob:
    fun: str
    arguments: Arguments
    minion: str
    returned: Returned
    _roots: Roots | None = field(default=None, init=False)

    @property
    def states(self) -> Sequence[State]:
        return self.returned.states

    @property
    def saltenv(self) -> str | None:
        """Without the argument, the minion's config may name any."""
        return as_text(self.arguments.keywords["saltenv"]) if self.arguments.flag("saltenv") else None

    @functools.cached_property
    def excludes(self) -> list[RequisiteTarget]:
        value = self._argument(2, "exclude") if self.fun == "state.sls" else self.arguments.keywords.get("exclude")
        if not is_set(value):
            return []
        node = nodes.from_data([name.strip() for name in value.split(",")] if isinstance(value, str) else value)
        if isinstance(value, str) and value.startswith("["):  # salt-call sends a list as text.
            with contextlib.suppress(UnreadableError):
                node = nodes.from_text("", as_text(value)[:_MAX_TEXT]) or node
        return list(targets(node, True, "sls"))

    @property
    def uses_a_top_file(self) -> bool:
        fun = self.fun.removeprefix("runner.")
        return fun in ("state.top", "state.highstate") or (fun in _NAME_SLS_OR_NOT and not self._argument(0, "mods"))

    def _argument(self, position: int, keyword: str) -> object:
        positional, keywords = self.arguments
        return positional[position] if len(positional) > position else keywords.get(keyword)

    def inline_file(self, parser: SlsParser) -> SlsFile | None:
        """The states that are in the arguments themselves."""
        fun = self.fun.removeprefix("runner.")
        if fun in ("state.single", "state.orchestrate_single"):
            module, name = as_text(self._argument(0, "fun")).partition(".")[0], as_text(self._argument(1, "name"))
            keywords = {key: _parsed_flag(value) for key, value in self.arguments.keywords.items()}
            given = tuple(arguments_in(nodes.from_data(keywords), module == "module"))
            state_id = next((state.id for state in self.states), name)
            return SlsFile("", "", states=[Declaration(module, state_id, name, "", Place("", 0), True, given)])
        if fun not in ("state.high", "state.orchestrate_high", "state.template_str"):
            return None
        # A mapping that comes last cannot be told from keywords.
        data = self._argument(0, "tem" if fun == "state.template_str" else "data") or self.arguments.keywords
        if not isinstance(data, str):
            return read_sls("", "", nodes.from_data(data))
        if len(data) > _MAX_TEXT:
            return SlsFile("", "", unreadable="the states in the job's arguments are too long to read")
        return parse(parser, "", "", as_text(data), _no_template)[0]

    def roots(self, library: Library) -> Roots:
        """Raises UnreadableError if the run's top file is missing."""
        self._roots = self._roots or self._read_roots(library)
        return self._roots

    def _read_roots(self, library: Library) -> Roots:
        fun = self.fun.removeprefix("runner.")
        if self.uses_a_top_file:
            named = as_text(self._argument(0, "topfn")).removeprefix("salt://")
            return self._from_top(library, named if fun == "state.top" else library.top_file)
        mods = self._argument(1 if fun == "state.sls_id" else 0, "mods")
        if mods and fun in (*_NAME_SLS, "state.sls_id"):
            names = mods if isinstance(mods, (list, tuple)) else as_text(mods).split(",")
            # salt-call sends a list as text.
            return Roots(tuple(Include(name, True) for each in names if (name := as_text(each).strip("[]'\" "))))
        return Roots(ANYTHING.includes, f"the files that {brief(fun, 100)} ran are not known")

    def _from_top(self, library: Library, path: str) -> Roots:
        tops = library.recall(("top", path), self.returned.dates, functools.partial(_read_tops, path))
        if isinstance(tops, str):
            raise UnreadableError(tops)
        entries = [entry for _, top in tops for entry in top] + [ANYTHING] * library.other_tops
        # Which of several top files and saltenvs count depends on the minion's config.
        saltenvs = {entry.saltenv for entry in entries} | ({self.saltenv} - {None})
        whitelist = self.arguments.flag("whitelist")
        alone = len(tops) == len(saltenvs) == 1 and not whitelist
        sure: list[Include] = []
        unsure: list[tuple[Include, ...]] = []
        for entry in entries:
            if (matches := entry.matches(self.minion)) and alone:
                sure += entry.includes
            elif matches is not False:
                unsure += [(each,) for each in entry.includes] if whitelist else [entry.includes]
        doubt = None if any(each.certain for each in sure) else f"salt://{path} may give this host no SLS"
        if not all(file.surely_renders for file, _ in tops):
            doubt = f"salt://{path} may not have rendered"
        return Roots(tuple(sure), doubt, tuple(unsure))


def _read_tops(path: str, view: FileView) -> list[tuple[SlsFile, list[TopEntry]]] | str:
    """The top files at `path`, or why they cannot be read."""
    try:
        tops = view.tops(path)
    except UnreadableError as error:
        return str(error)
    return tops if tops or view.library.other_tops else f"salt://{path} was not found"


def _no_template(path: str) -> str:
    raise UnreadableError(f"the job's arguments use the template salt://{brief(path, 100)}, which is not read here")


def _parsed_flag(value: object) -> object:
    """salt-call sends keywords as text."""
    return False if value in ("False", "false", "None") else value
