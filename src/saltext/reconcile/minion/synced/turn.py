"""One state's turn in a run, and the questions about this host that several checks ask."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .evidence import Low, tag_of


class Turn:
    def __init__(self, engine: Any, low: Low, chunks: Sequence[Low] | None, running: Mapping[str, Any] | None) -> None:
        self.engine, self.low, self.dry_run = engine, low, bool(engine.opts.get("test"))
        # The run's states, and the results so far. `state.single` has neither.
        self.chunks, self.running = chunks, running or {}
        # A `watch` runs `mod_watch` in place of the function that was written.
        self.function = f"{low['state']}.{low.get('sfun') or low['fun']}"
        # Its `onlyif` and `unless`, once Salt has got to them, and why one of them could not start.
        self.guards: dict[str, list[Any]] = {}
        self.guard_error: str | None = None
        # The errors that its functions met, by function.
        self.errors: dict[str, str] = {}
        vars(engine).setdefault("reconcile_turns", {})[tag_of(low)] = self

    @staticmethod
    def of(engine: object, low: Low) -> Turn | None:
        return vars(engine).get("reconcile_turns", {}).get(tag_of(low))  # type: ignore[no-any-return]

    def ask(self, function: str, *args: Any, **kwargs: Any) -> Any:
        """Call an execution function that changes nothing. Salt's guards would read an exit code that it left."""
        context = self.engine.state_con
        code = context.get("retcode", 0)
        try:
            return self.engine.functions[function](*args, **kwargs)
        finally:
            context["retcode"] = code

    @property
    def saltenv(self) -> str:
        return str(self.low.get("saltenv") or self.low.get("__env__") or "base")

    def number_of(self, kind: str, name: object) -> int | None:
        """The id of a `user` or a `group`, or None if this host has none of that name."""
        number = self.ask("file.user_to_uid" if kind == "user" else "file.group_to_gid", name)
        return None if number == "" else number

    def lacks_on_master(self, source: object) -> bool:
        """Whether `source` names only files under salt://, and the master has none of them."""
        urls = [next(iter(each)) if isinstance(each, Mapping) else each for each in listed(source)]
        served = urls and all(str(url).startswith("salt://") for url in urls)
        return bool(served) and not any(self.ask("cp.hash_file", url, self.saltenv) for url in urls)


def listed(value: object) -> Iterable[Any]:
    return value if isinstance(value, (list, tuple)) else [] if value is None else [value]


def local_path(value: object) -> str | None:
    """The absolute path on this host that an argument names, if it names one."""
    if not isinstance(value, str):
        return None
    path = os.path.expanduser(value[len("file://") :] if value.startswith("file://") else value)
    return os.path.normpath(path) if os.path.isabs(path) else None


def is_within(path: str, folder: str | None) -> bool:
    return folder is not None and (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)
