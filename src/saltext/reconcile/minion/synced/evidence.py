"""What this process saw of a job, a state or a call, and the return does not show."""

from __future__ import annotations

import fnmatch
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

    def note_errors(self, found: Mapping[str, str], fun: Any, value: object) -> None:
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

    def note_dropped_ids(self, high: Mapping[str, Any]) -> None:
        """Salt leaves out an id that starts with two underscores. Nothing that is excluded was meant to run."""
        excludes = [each if isinstance(each, dict) else {"sls": each} for each in high.get("__exclude__") or ()]
        for name, body in high.items():
            hidden = str(name).startswith("__") and name != "__extend__" and _is_state(body)
            if hidden and {"id": name} not in excludes and not _lends_arguments(name, high):
                sls = str(body.get("__sls__") or "")
                where = f" in the SLS {sls}" if sls else ""
                self.dropped.append((sls, f"the id {name}{where} starts with __, so Salt left it out"))
        globs = [str(each["sls"]) for each in excludes if "sls" in each]
        self.dropped = [each for each in self.dropped if not any(fnmatch.fnmatch(each[0], glob) for glob in globs)]


def options_of(low: Low) -> dict[str, Any]:
    options = {key: low[key] for key in OPTIONS.intersection(low)}
    for key in low if low.get("state") == "module" else ():
        if key == "kwargs" or "." in str(key):
            given = [each for each in _as_list(low[key]) if isinstance(each, Mapping)]
            options[key] = [{name: each[name]} for each in given for name in OPTIONS.intersection(each)]
    return options


def _as_list(value: Any) -> Iterable[Any]:
    return [value] if isinstance(value, (str, Mapping)) or not isinstance(value, Iterable) else value


def _renamed(requisites: Any, names: Mapping[str, Any]) -> list[Any]:
    def renamed(target: Any) -> Any:
        return names.get(str(target), target)

    return [
        {kind: renamed(target) for kind, target in each.items()} if isinstance(each, Mapping) else renamed(each)
        for each in _as_list(requisites)
    ]


def _lists_in(body: Any) -> list[list[Any]]:
    values = body.items() if isinstance(body, dict) else ()
    return [each for key, each in values if isinstance(each, list) and not str(key).startswith("__")]


def _is_state(body: Any) -> bool:
    return any(isinstance(each, str) for arguments in _lists_in(body) for each in arguments)


def _lends_arguments(name: str, high: Mapping[str, Any]) -> bool:
    """Such an id is also a way to hold arguments for a YAML alias or for `use`, and then it is not meant to run."""
    own = [each for arguments in _lists_in(high[name]) for each in (arguments, *arguments)]
    if any(isinstance(each, dict) and "use_in" in each for each in own):
        return True
    parts = {id(part) for each in own for part in _containers(each)}
    for other, body in high.items():
        for arguments in _lists_in(body) if other != name else ():
            for each in (arguments, *arguments):
                used = _as_list(each.get("use", ())) if isinstance(each, dict) else ()
                if any(name in (target.values() if isinstance(target, dict) else [target]) for target in used):
                    return True
                if any(id(part) in parts for part in _containers(each)):
                    return True
    return False


def _containers(argument: Any) -> list[Any]:
    """An alias repeats the very same list or mapping."""
    values = argument.values() if isinstance(argument, dict) else ()
    return [each for each in (argument, *values) if isinstance(each, (dict, list))]
