"""What a job's function and arguments say about the states that it was to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from saltext.reconcile.declarations import nodes
from saltext.reconcile.declarations.library import Dates, Reading, parse
from saltext.reconcile.declarations.outline import Place, UnreadableError
from saltext.reconcile.declarations.renderers import Reader
from saltext.reconcile.declarations.sls_file import (
    Declaration,
    Include,
    SlsFile,
    Target,
    arguments_in,
    read_sls,
    targets,
)
from saltext.reconcile.declarations.top_file import ANYTHING
from saltext.reconcile.model.returns import Arguments
from saltext.reconcile.text import as_text, brief

_NAME_SLS = ("state.apply", "state.sls", "state.test", "state.orchestrate", "state.orch")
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


@dataclass
class Job:
    fun: str
    arguments: Arguments
    minion: str
    returned: Returned

    @property
    def states(self) -> Sequence[State]:
        return self.returned.states

    @property
    def saltenv(self) -> str | None:
        """Without the argument, the minion's config may name any."""
        return as_text(self.arguments.keywords["saltenv"]) if self.arguments.flag("saltenv") else None

    @property
    def excludes(self) -> list[Target]:
        value = self.arguments.keywords.get("exclude") or []
        return list(targets(nodes.from_data(value.split(",") if isinstance(value, str) else value), True, "sls"))

    def _argument(self, position: int, keyword: str) -> Any:
        positional, keywords = self.arguments
        return positional[position] if len(positional) > position else keywords.get(keyword)

    def inline_file(self, reader: Reader) -> SlsFile | None:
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
        return parse(reader, "", "", as_text(data), _no_template)[0]

    def roots(self, reading: Reading) -> list[Include]:
        """The SLS names that the run may have started from. Raises UnreadableError if its top file is missing."""
        fun = self.fun.removeprefix("runner.")
        mods = self._argument(1 if fun == "state.sls_id" else 0, "mods")
        if mods and fun in (*_NAME_SLS, "state.sls_id"):
            names = mods if isinstance(mods, (list, tuple)) else as_text(mods).split(",")
            # salt-call sends a list as text.
            return [Include(name, True) for each in names if (name := as_text(each).strip("[]'\" "))]
        if fun == "state.top":
            return self._from_top(reading, as_text(self._argument(0, "topfn")).removeprefix("salt://"))
        if fun in ("state.apply", "state.highstate", "state.test"):
            return self._from_top(reading, reading.library.top_file)
        return list(ANYTHING.includes)

    def _from_top(self, reading: Reading, path: str) -> list[Include]:
        tops = reading.tops(path)
        if not tops and not reading.library.other_tops:
            raise UnreadableError(f"salt://{path} was not found")
        entries = [entry for top in tops for entry in top] + [ANYTHING] * reading.library.other_tops
        # Which of several top files and saltenvs count depends on the minion's config.
        alone = len(tops) == len({entry.saltenv for entry in entries}) == 1 and not self.arguments.flag("whitelist")
        return [
            include._replace(certain=include.certain and alone and bool(matches))
            for entry in entries
            if (matches := entry.matches(self.minion)) is not False
            for include in entry.includes
        ]


def _no_template(path: str) -> str:
    raise UnreadableError(f"the job's arguments use the template salt://{brief(path, 100)}, which is not read here")


def _parsed_flag(value: Any) -> Any:
    """salt-call sends keywords as text."""
    return False if value in ("False", "false", "None") else value
