"""Stands between Salt's state engine and its loader of states, on a minion and for an orchestration on the master.

Wrapping `State.call` would be too late, since `retry` and `parallel` happen inside it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any


class JudgingLoader:
    """Acts as Salt's loader of states, but has `run(engine, low, call)` run the state whose turn it is."""

    def __init__(self, engine: Any, run: Callable[[Any, Mapping[str, Any], functools.partial[Any]], Any]) -> None:
        self.__dict__.update(_engine=engine, _loader=engine.states, _run=run)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_loader"), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._loader, name, value)

    def __contains__(self, name: str) -> bool:
        return name in self._loader

    def __iter__(self) -> Any:
        return iter(self._loader)

    def __len__(self) -> int:
        return len(self._loader)

    def __bool__(self) -> bool:
        return bool(self._loader)

    def __setitem__(self, name: str, value: object) -> None:
        self._loader[name] = value

    def __getitem__(self, name: str) -> Any:
        function = self._loader[name]
        # Salt sets `__low__` just before it calls a state's function.
        low = self._loader.inject_globals.get("__low__")
        if not low or name != f"{low.get('state')}.{low.get('fun')}" or low.get("__prereq__"):
            return function

        @functools.wraps(function)
        def judged(*args: object, **kwargs: Any) -> Any:
            return self._run(self._engine, low, functools.partial(function, *args, **kwargs))

        return judged
