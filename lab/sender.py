"""Minions that run nothing and outlast a master's faults: unlike lab.fake's, a send may time out and be tried again."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lab.daemons import Minion
from lab.fleet import Lab
from lab.scripts import Script


class Sender:
    """One process, which makes one request at a time."""

    def __init__(self, lab: Lab, names: Iterable[str]) -> None:
        self.names = list(names)
        lab.master.accept(*self.names)
        minion = Minion(self.names[0], Path(tempfile.mkdtemp(prefix="sender-", dir=lab.root)), lab.master, {})
        self._script = Script("sender", minion.conf_file, lab.venv, lab.env)
        lab.cleanup.callback(self._script.close)

    def publish(self, jid: str, fun: str, args: list[Any], names: list[str], timeout: float = 60) -> bool:
        """Whether the master took the job."""
        return bool(self._script.call("publish", jid, fun, args, names, timeout))

    def send(self, load: Mapping[str, Any], timeout: float = 60) -> float | None:
        """The seconds that the master took to acknowledge the load, or None if it did not."""
        seconds: float | None = self._script.call("send", load, timeout)
        return seconds

    def flood(self, loads: list[dict[str, Any]]) -> int:
        """Send loads as fast as the master takes them. Gives how many it acknowledged."""
        return int(self._script.call("flood", loads))
