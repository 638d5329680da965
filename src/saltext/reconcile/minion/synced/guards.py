"""Sees an `unless` or an `onlyif` that Salt could not start. Salt then skips the state, and passes it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from salt.exceptions import CommandExecutionError

from . import pending
from .evidence import Low
from .turn import Turn, listed, local_path

_GUARDS = ("onlyif", "unless")
_NO_SCRIPT = "its script could not be fetched"
_PLAIN = r"""["']?([\w./:@+=,-]+)["']?"""
_TRIMMINGS = re.compile(r"^(/usr)?/bin/| \]\]?$| *[12&]?> *(/dev/null|&1)")
_TESTS_A_PATH = re.compile(rf"(?:(?:test|\[\[?) (! )?-([defhLrsx])|ls(?: -d)?|stat) {_PLAIN}")
_FINDS_A_PROGRAM = re.compile(rf"(?:which|command -v|type) {_PLAIN}")
_FINDS_A_USER = re.compile(rf"(?:id(?: -u)?|getent passwd) {_PLAIN}")
_PATH_TESTS: dict[str | None, Callable[[str], bool]] = {
    "d": os.path.isdir,
    "f": os.path.isfile,
    "h": os.path.islink,
    "L": os.path.islink,
    "s": lambda path: os.path.exists(path) and os.path.getsize(path) > 0,
    "x": lambda path: os.access(path, os.X_OK),
}


class _GuardFunctions:
    """Stands in for the loader of execution functions while Salt runs a state's guards."""

    def __init__(self, turn: Turn, functions: Any) -> None:
        self._turn, self._functions = turn, functions

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._functions, name)

    def __getitem__(self, name: str) -> Any:
        function = self._functions[name]

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                value = function(*args, **kwargs)
            except CommandExecutionError as error:
                # The rest of a message that gives a reason is the command and its environment.
                self._turn.guard_error = str(error).rpartition(", reason: ")[2]
                raise
            if isinstance(value, dict) and value.get("cache_error"):
                self._turn.guard_error = _NO_SCRIPT
            return value

        return call if name in ("cmd.retcode", "cmd.script") else function


def run_check(original: Callable[..., Any], engine: Any, low: Low) -> Any:
    turn, functions = Turn.of(engine, low), engine.functions
    if turn is None:
        return original(engine, low)
    # Salt takes the keys out of a guard that calls a function.
    turn.guards = {key: [dict(e) if isinstance(e, dict) else e for e in listed(low.get(key))] for key in _GUARDS}
    turn.guard_error, engine.functions = None, _GuardFunctions(turn, functions)
    try:
        return original(engine, low)
    finally:
        engine.functions = functions


def never_started(turn: Turn, result: Mapping[str, Any]) -> Iterator[str]:
    if not turn.guards:
        return
    if not result.get("skip_watch"):
        yield from _malformed(turn)
        if turn.guard_error == _NO_SCRIPT:
            yield f"The state ran, though its guard never did: {_NO_SCRIPT}."
        return
    shell = turn.low.get("shell") if "shell" not in listed(turn.low.get("cmd_opts_exclude")) else None
    has_command = any(isinstance(each, str) for each in turn.guards["onlyif"])
    why = turn.guard_error
    if why is None and has_command and os.path.basename(str(shell)) in ("nologin", "false"):
        why = f"Salt ran it with the state's own shell, {shell}. Add cmd_opts_exclude: [shell]"
    if why and not _was_right_to_skip(turn, result) and not (turn.dry_run and pending.may_let_guards_start(turn)):
        yield f"The state was skipped, though its guard never ran: {why.rstrip('.')}."


def _malformed(turn: Turn) -> Iterator[str]:
    """Salt runs the state after a guard that is neither a command nor a call."""
    for key, stops in (("onlyif", False), ("unless", True)):
        for guard in turn.guards[key]:
            # One command that fails is enough for `unless` to let the state run.
            if guard is stops and (key == "onlyif" or len(turn.guards[key]) == 1):
                yield f"The state ran in spite of {key}: {guard}. Salt takes only a command, so put it in quotes."
            elif isinstance(guard, dict) and guard and "fun" not in guard:
                yield f"The state ran unguarded, since its {key} is a mapping without fun. Put a command in quotes."


def _was_right_to_skip(turn: Turn, result: Mapping[str, Any]) -> bool:
    """A guard often tests for the very folder or user that it lacked, or for a file that is plainly there."""
    creates = [local_path(each) for each in listed(turn.low.get("creates"))]
    if creates and all(each and os.path.exists(each) for each in creates):
        return True
    for key, skips in (("onlyif", "false"), ("unless", "true")):
        runs_no_command = all(isinstance(e, dict) and "cmd." not in str(e.get("fun")) for e in turn.guards[key])
        if runs_no_command and f"{key} condition is {skips}" in result["comment"]:
            return True
    onlyif, unless = ([_answer(turn, each) for each in _conditions(turn.guards[key])] for key in _GUARDS)
    return False in onlyif or (bool(unless) and all(unless))


def _conditions(guards: list[Any]) -> Iterator[str]:
    """The commands that must all pass."""
    for guard in map(str, guards):
        parts = [guard] if re.search(r"\|\||[;\n]", guard.strip()) else guard.split("&&")
        yield from (_TRIMMINGS.sub("", each.strip()) for each in parts)


def _answer(turn: Turn, command: str) -> bool | None:
    """What a command would have answered, if it only tests for a path, a program or a user. Nothing is run."""
    if command.startswith("! "):
        answer = _answer(turn, command[2:])
        return None if answer is None else not answer
    if found := _TESTS_A_PATH.fullmatch(command):
        path = os.path.join(local_path(turn.low.get("cwd")) or "", found[3])
        return _PATH_TESTS.get(found[2], os.path.exists)(path) != bool(found[1]) if os.path.isabs(path) else None
    if found := _FINDS_A_PROGRAM.fullmatch(command):
        return bool(shutil.which(found[1]))
    found = _FINDS_A_USER.fullmatch(command)
    return turn.number_of("user", found[1]) is not None if found else None
