"""A steady stream of jobs and their returns into a real master, and an account of what became of each return."""

import itertools
import threading
import time
from dataclasses import dataclass
from typing import Any

from lab import Lab, wait_until
from lab.fake import new_jid
from lab.sender import Sender

COMMAND = "/opt/report nightly"
POLICIES = {
    "policies": {
        "no-rows": {
            "match": {"command": "/opt/report *"},
            "when": {"retcode": 3, "output": "no rows"},
            "outcome": "warning",
            "reason": "The report exits 3 on days without sales.",
        }
    }
}
# The exit code that each minion's command has: 0 passes, 1 is a real failure, and 3 is forgiven.
CODES = {f"host{number}": code for number, code in enumerate((0, 1, 3, 0, 0, 1, 3, 0, 0, 0))}
STATUSES = {0: "ok", 1: "failed", 3: "warning"}


@dataclass
class Sent:
    jid: str
    minion: str
    code: int
    # How long the master took to acknowledge the attempt that it did acknowledge.
    seconds: float = 0
    attempts: int = 0


def load_of(jid: str, minion: str, code: int, **more: Any) -> dict[str, Any]:
    value = {"pid": 4242, "retcode": code, "stdout": "no rows" if code else "12 rows", "stderr": "", **more}
    return {
        "cmd": "_return",
        "id": minion,
        "jid": jid,
        "fun": "cmd.run_all",
        "fun_args": [COMMAND],
        "return": value,
        "retcode": code,
        "success": not code,
    }


class Stream:
    """Flows within a `with` block. A return that is not acknowledged is sent again, as a minion would."""

    def __init__(self, lab: Lab, rate: float) -> None:
        self._sender = Sender(lab, CODES)
        self._gap = 1 / rate
        self._ending = threading.Event()
        self._error: Exception | None = None
        # Hold it to keep the next request back.
        self.turn = threading.Lock()
        # Seconds until a request is given up and made again.
        self.timeout = 60.0
        self.sent: list[Sent] = []
        with self:
            self.flow()  # Each minion signs in.

    def __enter__(self) -> "Stream":
        self.sent = []
        self._ending.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._thread.join(180)
        self.timeout = 60

    def flow(self, jobs: int = 1) -> list[Sent]:
        """Wait for this many whole jobs that start from now on, and give their returns."""
        size = len(CODES)
        first = (len(self.sent) // size + 1) * size
        wait_until(lambda: self._error or len(self.sent) >= first + jobs * size, "the stream to flow", every=0.02)
        if self._error:
            raise self._error
        return self.sent[first : first + jobs * size]

    def _run(self) -> None:
        try:
            while not self._ending.is_set():
                jid = new_jid()
                with self.turn:
                    taken = self._sender.publish(jid, "cmd.run_all", [COMMAND], list(CODES), self.timeout)
                for minion, code in CODES.items() if taken else ():
                    self._send(Sent(jid, minion, code))
        except Exception as error:
            self._error = error

    def _send(self, sent: Sent) -> None:
        due = time.monotonic() + self._gap
        for sent.attempts in itertools.count(1):
            with self.turn:
                seconds = self._sender.send(load_of(sent.jid, sent.minion, sent.code), self.timeout)
            if seconds is not None:
                break
            if sent.attempts == 100:
                raise TimeoutError(f"The master never acknowledged {sent}.")
        sent.seconds = seconds
        self.sent.append(sent)
        time.sleep(max(due - time.monotonic(), 0))
