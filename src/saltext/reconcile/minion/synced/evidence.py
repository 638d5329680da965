"""What this process saw of a job, a state or a call, and the return does not show."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import errors

# Of a state's arguments, the master gets these and no others.
OPTIONS = frozenset(
    {"timeout", "hide_output", "shell", "failhard", "onfail_stop", "ignore_retcode", "include_pat", "exclude_pat"}
)
# Salt has turned the other `_in` forms, and `use`, into these by the time that it has compiled the states.
_REQUISITES = frozenset(
    {"require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all"}
    | {"prereq", "prereq_in", "listen", "listen_in", "__sls_included_from__"}
)

Low = Mapping[str, Any]


def function_of(low: Low) -> Any:
    """A `watch` runs `mod_watch`, but Salt files the result under the function that was written."""
    return low.get("sfun" if "__reqs__" in low else "fun")


def tag_of(low: Low) -> str:
    return f"{low.get('state')}_|-{low.get('__id__')}_|-{low.get('name')}_|-{function_of(low)}"


def names_of(low: Low) -> dict[str, Any]:
    """What a policy can know a state by."""
    names = {key: low[key] for key in ("state", "name", "__id__", "__sls__", "no_log", "stateful") if key in low}
    return {**names, "fun": function_of(low)}


class Observations:
    """`report` gives it in the form that the master reads into its `Observed`."""

    def __init__(self) -> None:
        # The states that Salt compiled, and the results of those that it got to. None if it compiled none.
        self.chunks: list[Low] | None = None
        self.results: dict[str, Any] = {}
        self.failhard = False
        # Each state or file that Salt passed over without a word: its SLS, and the cause.
        self.dropped: list[tuple[str, str]] = []
        # Each grain function that raised, and the class of its exception.
        self.failed_grains: Mapping[str, str] = {}
        # What was wrong with a state: the `known_fault` of a built-in rule, and a sentence for the reason.
        self.findings: list[tuple[str, str]] = []
        # The error that a function met before it returned nothing, by the function's name.
        self.errors: dict[str, str] = {}
        # The retcode in the context of the runner that `saltutil.runner` ran, which Salt drops.
        self.runner_code: object = None
        # Whether Salt killed a command at its `timeout`.
        self.timed_out = False

    def report(self) -> dict[str, Any]:
        seen: dict[str, Any] = {"findings": self.findings, "errors": self.errors, "failed_grains": self.failed_grains}
        seen.update(runner_code=self.runner_code, timed_out=self.timed_out)
        if self.chunks is not None:
            dropped = [cause for _, cause in self.dropped]
            seen["run"] = {"states": list(self._states(self.chunks)), "failhard": self.failhard, "dropped": dropped}
        return {key: each for key, each in seen.items() if each}

    def note_errors(self, found: Mapping[str, str], fun: object, value: object) -> None:
        """An error stays on this host if the function went on to return data."""
        if isinstance(fun, str) and fun in found and errors.is_nothing(value):
            self.errors[fun] = found[fun]

    def _states(self, chunks: list[Low]) -> Iterator[list[Any]]:
        """Requisites matter only where a state has failed, and options only where a state did something."""
        failed = not self.results or any(each.get("result") is False for each in self.results.values())
        unsaid = self._unsaid_names(chunks) if failed else {}
        for low in chunks:
            result = self.results.get(tag_of(low))
            if not (failed or result is None or result.get("changes")):
                continue
            arguments = options_of(low)
            if failed:
                arguments.update((key, _renamed(low[key], unsaid)) for key in _REQUISITES.intersection(low))
            if arguments or result is None:
                name = low["__id__"] if result is None else low["name"]
                yield [low["state"], str(low["__id__"]), str(name), low.get("__sls__") or "", arguments]

    def _unsaid_names(self, chunks: list[Low]) -> dict[str, Any]:
        """A name may be a command line, so the id stands for each name that the return does not have anyway."""
        said = {str(low["name"]) for low in chunks if tag_of(low) in self.results}
        said.update(str(low["__id__"]) for low in chunks)
        return {str(low["name"]): low["__id__"] for low in chunks if str(low["name"]) not in said}


def options_of(low: Low) -> dict[str, Any]:
    options = {key: low[key] for key in OPTIONS.intersection(low)}
    for key in low if low.get("state") == "module" else ():
        if key == "kwargs" or "." in str(key):
            given = [each for each in as_list(low[key]) if isinstance(each, Mapping)]
            options[key] = [{name: each[name]} for each in given for name in OPTIONS.intersection(each)]
    return options


def as_list(value: object) -> Iterable[Any]:
    return [value] if isinstance(value, (str, Mapping)) or not isinstance(value, Iterable) else value


def _renamed(requisites: object, names: Mapping[str, Any]) -> list[Any]:
    def renamed(target: object) -> Any:
        return names.get(str(target), target)

    return [
        {kind: renamed(target) for kind, target in each.items()} if isinstance(each, Mapping) else renamed(each)
        for each in as_list(requisites)
    ]
