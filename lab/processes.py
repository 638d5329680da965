"""Daemons and folders that never outlive the process that made them."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from lab.waiting import wait_until

INSIDE = Path(__file__).parent / "inside"


@functools.cache
def _sweeper() -> "subprocess.Popen[bytes]":
    argv = [sys.executable, "-I", "-S", str(INSIDE / "sweeper.py")]
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0, start_new_session=True)


def sweep_at_exit(thing: int | str, wanted: bool = True) -> None:
    """Have a process group killed, or a folder removed, when this process ends in any way. Or no longer."""
    pipe = _sweeper().stdin
    assert pipe is not None
    pipe.write(json.dumps([thing, wanted]).encode() + b"\n")


def make_folder() -> Path:
    """A private folder whose path leaves room for Salt's sockets, which may have 107 bytes."""
    folder = tempfile.mkdtemp(prefix="lab-", dir=None if len(tempfile.gettempdir()) < 30 else "/tmp")
    sweep_at_exit(folder)
    return Path(folder)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    sweep_at_exit(str(folder), False)


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants, which may have left its group."""
    try:
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def alive(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def signal_family(pid: int, number: int, members: Sequence[psutil.Process]) -> None:
    """Signal the group that `pid` leads, and those of its `members` that have left it."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, number)
    for member in members:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.send_signal(number)


class Daemon:
    """A program that runs in a process group of its own, with its output in a file."""

    def __init__(self, argv: Sequence[object], output: Path, env: Mapping[str, str], **popen: Any) -> None:
        self.argv = [str(each) for each in argv]
        self.output = output
        self.env = env
        self.frozen = False
        self._popen = popen
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        if self._process is None:
            raise RuntimeError(f"{self.argv[0]} is not started.")
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def launch(self) -> None:
        """Start the program, without waiting for it."""
        if self.running:
            raise RuntimeError(f"{self.argv[0]} is already running. Stop it first.")
        self.kill()
        with self.output.open("ab") as output:
            self._process = self._spawn(output.fileno())
        sweep_at_exit(self.pid)

    def _spawn(self, output: int) -> Any:
        """The new process: a Popen, or something with its `pid`, `poll`, `wait` and `send_signal`."""
        return subprocess.Popen(
            self.argv,
            env=self.env,
            cwd=self.output.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **self._popen,
        )

    def wait_ready(self) -> None:
        """Returns once the program serves. Each kind of daemon knows how to tell."""

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        """Like wait_until, but fails at once, with the program's last words, if it exits."""

        def met() -> object:
            if not self.running:
                raise RuntimeError(f"{self.argv[0]} exited while we waited for {what}:\n{self.log()[-3000:]}")
            return condition()

        wait_until(met, what)

    def start(self) -> None:
        self.launch()
        self.wait_ready()

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Ask the program to end, as a service manager would, and kill what is left of it."""
        members = []
        if self._process is not None and self.running:
            self.thaw()
            members = family(self.pid)
            self._process.send_signal(number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(15)
        self._end(members)

    def kill(self) -> None:
        """`kill -9` of the program and all that it started."""
        self._end(family(self.pid) if self.running else [])

    def _end(self, members: list[psutil.Process]) -> None:
        if self._process is not None:
            signal_family(self.pid, signal.SIGKILL, members)
            self._process.wait()
            wait_until(lambda: not any(map(alive, members)), f"the end of {self.argv[0]}", every=0.01)
            sweep_at_exit(self.pid, False)
            self._process, self.frozen = None, False

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        """Suspend the program and its jobs: its connections stay open, and it answers nothing."""
        signal_family(self.pid, signal.SIGSTOP, family(self.pid))
        self.frozen = True

    def thaw(self) -> None:
        signal_family(self.pid, signal.SIGCONT, family(self.pid))
        self.frozen = False

    def log(self) -> str:
        """All that the program has printed, across restarts."""
        return self.output.read_text(errors="replace") if self.output.exists() else ""
