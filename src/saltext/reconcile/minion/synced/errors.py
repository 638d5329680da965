"""Sees the errors that a function logs or catches. The master uses this too, for runners and external pillars."""

from __future__ import annotations

import contextlib
import contextvars
import errno
import logging
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

# This grain names each grain function that raised.
FAILED_GRAINS = "saltext_reconcile_failed"
# The contracts of these modules say how they fail, and their work can be long.
_UNWATCHED = ("cmd.", "cp.", "file.", "grains.", "pillar.", "pkg.", "saltutil.", "slsutil.", "state.", "sys.")
# What happens under these modules and functions is no error of the function that called them.
_OTHERS_WORK = re.compile(r"salt\.(loader|state|template|utils\.(templates|event)|crypt|(channel|transport)\..*)")
# The garbage collector runs the last two at any time, as for a task that the job's process took over from the daemon.
_OTHERS_FUNCTIONS = frozenset({"_load_module", "<module>", "__del__", "call_exception_handler"})
# An exception counts once it reaches this code. A library may catch one on its way to an address that works.
_OWN_CODE = re.compile(r"salt\.loaded\.|saltext\.(?!reconcile\.)|salt\.utils\.http$")
_LOST = re.compile(r"Connect(ions?)?(Error|Failure|Timeout)$|^(Database|Interface|MaxRetry|Redis|SSL)Error$|^gaierror$")
_HARMLESS = re.compile(r"BrokenPipeError|SSLWant|already exists|duplicate|UNIQUE constraint", re.IGNORECASE)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL)
# With these a server has turned the request away. Any other status under 500 may be its answer, as 404 is.
_REFUSALS = (401, 403, 405, 407, 408, 429, *range(500, 600))
_MAX_LENGTH = 2000
# Tracing slows each Python call, so it ends after this many.
_MAX_CALLS = 2_000_000


class _Watch(NamedTuple):
    # The first error under each of Salt's functions, by the name that it was called by.
    found: dict[str, str]
    # Whether what `cmd` logs about an exit code is an error too.
    with_commands: bool


_WATCH: contextvars.ContextVar[_Watch | None] = contextvars.ContextVar("errors", default=None)


@contextlib.contextmanager
def watching(fun: object, found: dict[str, str], *, caught: bool = True, with_commands: bool = False) -> Iterator[None]:
    """Add to `found` the errors that this thread logs while it runs `fun`, and those that are `caught`."""
    watch = None if str(fun).startswith(_UNWATCHED) else _Watch(found, with_commands)
    token, before = _WATCH.set(watch), sys.gettrace()
    # Python has one trace function for a thread, and a debugger keeps its own.
    if ours := before is None or getattr(before, "__module__", None) == __name__:
        sys.settrace(_tracer() if watch and caught else None)
    try:
        yield
    finally:
        if ours:
            sys.settrace(before)
        _WATCH.reset(token)


def _tracer() -> Callable[..., Any]:
    own: dict[object, bool] = {}
    calls = 0

    def on_call(frame: FrameType, _: str, __: object) -> Callable[..., Any] | None:
        nonlocal calls
        calls += 1
        if calls > _MAX_CALLS:
            sys.settrace(None)
        file = frame.f_code.co_filename
        if file not in own:
            own[file] = bool(_OWN_CODE.match(_module_of(frame)))
        if not own[file]:
            return None
        frame.f_trace_lines = False
        return _on_event

    return on_call


def _on_event(frame: FrameType, event: str, raised: Any) -> Callable[..., Any]:
    if event == "exception":
        with contextlib.suppress(Exception):  # Python would raise it in the traced function.
            if is_lost_connection_or_query(error := raised[1]):
                _note(frame, lambda: f"caught {type(error).__name__}: {error}")
    return _on_event


def is_lost_connection_or_query(error: object) -> bool:
    """Each library has its own classes, so their names decide. A row that is there already is work already done."""
    if isinstance(reason := getattr(error, "reason", None), OSError):  # urllib wraps the socket's error.
        error = reason
    of_a_socket = isinstance(error, OSError) and (error.errno in _NO_ROUTE or "timed out" in str(error))
    status = getattr(error, "code", None) or getattr(getattr(error, "response", None), "status_code", None)
    of_a_server = "HTTP" in type(error).__name__ and status in _REFUSALS
    named = of_a_socket or of_a_server or any(_LOST.search(kind.__name__) for kind in type(error).__mro__)
    return named and not _HARMLESS.search(f"{type(error).__name__} {error}")


def is_enabled_for(original: Callable[..., bool], logger: object, level: int) -> bool:
    """Every call of a logger asks this first, so an error is seen whatever the log level, and no line changes."""
    if level >= logging.ERROR:
        with contextlib.suppress(Exception):
            _see_logged(sys._getframe(1))
    return original(logger, level)


def _see_logged(frame: Any) -> None:
    while frame.f_code.co_name in ("patched", "is_enabled_for", "isEnabledFor"):
        frame = frame.f_back
    if frame.f_globals is not vars(logging) or "msg" not in frame.f_locals:
        return
    message, args = frame.f_locals["msg"], frame.f_locals["args"]
    while frame.f_globals is vars(logging):
        frame = frame.f_back
    if frame.f_code.co_name == "grains" and str(message).startswith("Failed to load grains defined in"):
        # As a grain, this gets to every job, also through the grains cache.
        frame.f_locals["grains_data"].setdefault(FAILED_GRAINS, {})[args[0]] = type(sys.exc_info()[1]).__name__
    elif not _module_of(frame).startswith(("saltext.reconcile.", "saltext_reconcile_")):
        _note(frame, lambda: f"logged an error: {_formatted(message, args)}")


def _formatted(message: object, args: tuple[object, ...]) -> str:
    try:
        return logging.LogRecord("", logging.ERROR, "", 0, message, args, None).getMessage()
    except Exception:
        return str(message)


def _note(frame: FrameType | None, describe: Callable[[], str]) -> None:
    """Note the error for each of Salt's functions that it happened under, as far up as it is their own."""
    watch = _WATCH.get()
    while watch and frame:
        module, function = _module_of(frame), frame.f_code.co_name
        is_command = module.endswith(".cmdmod") and not watch.with_commands
        if is_command or function in _OTHERS_FUNCTIONS or _OTHERS_WORK.fullmatch(module):
            return
        if function == "__call__" and module == "salt.loader.lazy":
            name = frame.f_locals["self"].name
            if name not in watch.found:
                watch.found[name] = describe()[:_MAX_LENGTH]
        frame = frame.f_back


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_nothing(value: object) -> bool:
    """Whether a return holds no data. `res: False` is how some modules return False together with a message."""
    if isinstance(value, dict) and value.get("res") is False:
        return True
    return value is None or value is False or (isinstance(value, (str, bytes, list, tuple, dict)) and not value)
