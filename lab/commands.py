"""Runs commands to their end. Salt's start in a fork that has Salt imported already, which spares much of their CPU."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.forks import Fork
from lab.processes import family, signal_family, sweep_at_exit
from lab.waiting import PATIENCE


@dataclass(frozen=True)
class Finished:
    argv: list[str]
    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        """Stdout, parsed. The mappings that `salt` prints one after another, one for each minion, are merged."""
        documents: list[Any] = []
        rest = self.stdout.strip()
        try:
            while rest or not documents:
                document, end = json.JSONDecoder().raw_decode(rest)
                documents.append(document)
                rest = rest[end:].lstrip()
        except ValueError:
            raise ValueError(f"The output is not JSON: {self}") from None
        if len(documents) == 1:
            return documents[0]
        return {key: value for document in documents for key, value in document.items()}

    def __str__(self) -> str:
        return f"`{shlex.join(self.argv)}` exited {self.code}\n{self.stdout}\n{self.stderr}"


class Running:
    """A command that has begun. With `fork_from`, it is a Python script of that venv."""

    def __init__(
        self, argv: list[str], env: Mapping[str, str], cwd: Path, *, stdin: str = "", fork_from: Path | None = None
    ) -> None:
        self.argv = argv
        self._finished: Finished | None = None
        # Files, since a child that the command leaves behind (`--async`) would hold a pipe open.
        self._files = [tempfile.TemporaryFile(buffering=0) for _ in range(3)]  # noqa: SIM115
        streams = [file.fileno() for file in self._files]
        os.pwrite(streams[0], stdin.encode(), 0)
        self._process: Fork | subprocess.Popen[bytes]
        if fork_from:
            self._process = Fork(fork_from, argv, env, cwd, streams)
        else:
            self._process = subprocess.Popen(
                argv, env=env, cwd=cwd, stdin=streams[0], stdout=streams[1], stderr=streams[2], start_new_session=True
            )
        self.pid = self._process.pid
        sweep_at_exit(self.pid)

    @property
    def done(self) -> bool:
        return self._finished is not None

    def signal(self, number: int) -> None:
        """Signal the command's process group, as a terminal does."""
        os.killpg(self.pid, number)

    def finish(self, timeout: float = PATIENCE) -> Finished:
        """What the command gave. One that outlasts `timeout` is killed, and TimeoutError holds its output."""
        if self._finished is None:
            try:
                code = self._process.wait(timeout)
            except subprocess.TimeoutExpired:
                raise TimeoutError(f"Killed after {timeout:g} seconds: {self.kill()}") from None
            sweep_at_exit(self.pid, False)
            texts = []
            for file in self._files:
                with file:
                    file.seek(0)
                    texts.append(file.read().decode(errors="replace"))
            self._finished = Finished(self.argv, code, texts[1], texts[2])
        return self._finished

    def kill(self) -> Finished:
        try:
            self._process.wait(0)
        except subprocess.TimeoutExpired:
            signal_family(self.pid, signal.SIGKILL, family(self.pid))
        return self.finish()
