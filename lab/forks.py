"""Starts Salt's programs as forks of a server that has imported Salt already, which spares much of their CPU."""

import contextlib
import functools
import json
import os
import select
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lab.processes import INSIDE, Daemon, make_folder

_COMMANDS = ("salt", "salt-call", "salt-cp", "salt-key", "salt-run")
_ONLY_WITH_SHORTCUTS = ("salt-api", "salt-master", "salt-minion", "salt-ssh", "salt-syndic")
# An installed package has its bytecode, and so should a checkout.
_NOT_INHERITED = ("SALT", "PYTHONDONTWRITEBYTECODE")
# Python reads these variables as it starts, which is too early for a fork to change them.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "TMPDIR")


def inherited_env() -> dict[str, str]:
    """The variables of this process that a lab passes on."""
    return {key: value for key, value in os.environ.items() if not key.startswith(_NOT_INHERITED)}


def _shortcuts_wanted() -> bool:
    return os.environ.get("LAB_SHORTCUTS") == "1"


def can_fork(program: str, env: Mapping[str, str]) -> bool:
    """Whether a fork would run this program as a new interpreter does."""
    forked = _COMMANDS + _ONLY_WITH_SHORTCUTS if _shortcuts_wanted() else _COMMANDS
    changed = {key for key, _ in env.items() ^ inherited_env().items()}
    return (
        Path(program).name in forked
        and not any(key.startswith(_READ_AT_START) for key in changed)
        and not os.environ.get("LAB_FRESH")
    )


@functools.cache
def _fork_server(venv: Path) -> Path:
    folder = make_folder()
    address = folder / "socket"
    argv = [venv / "bin/python", INSIDE / "forkserver.py", address, *(["--shortcuts"] if _shortcuts_wanted() else [])]
    # A process's title overwrites its first environment, so this leaves room for long titles.
    server = Daemon(argv, folder / "log", {**inherited_env(), "LAB_ROOM_FOR_TITLES": " " * 2000})
    server.launch()
    server.wait_for(address.exists, "the fork server")
    return address


class Fork:
    """A Python script running in a fork of a venv's fork server, with the part of Popen's interface that we use."""

    def __init__(self, venv: Path, argv: Sequence[str], env: Mapping[str, str], cwd: Path, streams: list[int]) -> None:
        self._argv = argv
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(_fork_server(venv)))
            socket.send_fds(connection, [b"."], streams)
            connection.sendall(json.dumps({"argv": argv, "env": dict(env), "cwd": str(cwd)}).encode() + b"\n")
            self._reports = connection.makefile("rb", buffering=0)
        self.pid = int(self._reports.readline())
        self._code: int | None = None

    def wait(self, timeout: float | None = None) -> int:
        if self._code is None:
            poll = select.poll()
            poll.register(self._reports, select.POLLIN)
            if not poll.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self._argv, timeout or 0)
            with self._reports:
                self._code = int(self._reports.readline())
        return self._code

    def poll(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self._code

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class ForkedDaemon(Daemon):
    """One of Salt's daemons, which starts as a fork if it can."""

    def _spawn(self, output: int) -> Any:
        if not can_fork(self.argv[0], self.env):
            return super()._spawn(output)
        with open(os.devnull) as nothing:
            venv = Path(self.argv[0]).parents[1]
            return Fork(venv, self.argv, self.env, self.output.parent, [nothing.fileno(), output, output])
