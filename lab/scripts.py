"""The lab's end of the scripts in `inside`: pickles go in by stdin and come out by stdout."""

import contextlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab.forks import Fork
from lab.processes import INSIDE, signal_family, sweep_at_exit


class Script:
    def __init__(self, name: str, config: Path, venv: Path, env: Mapping[str, str]) -> None:
        self._log = config.with_name(f"{name}.log")
        self._lock = threading.Lock()
        their_in, our_out = os.pipe()
        our_in, their_out = os.pipe()
        with self._log.open("ab") as log:
            argv = [str(INSIDE / f"{name}.py"), str(config)]
            self._fork = Fork(venv, argv, env, config.parent, [their_in, their_out, log.fileno()])
        sweep_at_exit(self._fork.pid)
        os.close(their_in)
        os.close(their_out)
        self._requests, self._answers = os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb")

    def read(self) -> Any:
        """The next thing that the script writes. Raises EOFError, with its log, if it has ended."""
        try:
            return pickle.load(self._answers)
        except (EOFError, ValueError, pickle.UnpicklingError):
            said = self._log.read_text(errors="replace") if self._log.exists() else ""
            raise EOFError(f"The lab's {self._log.stem} script has ended:\n{said[-3000:]}") from None

    def call(self, function: str, *args: Any, **options: Any) -> Any:
        """What that function of the script returns."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 5000))  # For pickling loads that are nested on purpose.
        with self._lock:
            self._requests.write(pickle.dumps((function, args, options)))
            self._requests.flush()
            error, value = self.read()
        if error:
            raise RuntimeError(f"Salt's client raised:\n{error}")
        return value

    def close(self) -> None:
        if not self._answers.closed:
            signal_family(self._fork.pid, signal.SIGKILL, [])
            self._fork.wait()
            sweep_at_exit(self._fork.pid, False)
            with contextlib.suppress(BrokenPipeError):
                self._requests.close()
            self._answers.close()
