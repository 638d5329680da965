"""A minion that runs nothing, and sends whatever returns it is given over Salt's real, authenticated channel."""

import datetime
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lab.daemons import Minion
from lab.fleet import Lab
from lab.scripts import Script

_last_jid = 0


def new_jid() -> str:
    """A job id of the present moment, which no other call has given."""
    global _last_jid
    _last_jid = max(_last_jid + 1, int(f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%d%H%M%S%f}"))
    return str(_last_jid)


class FakeMinion:
    """Sends one load at a time. For more at once, use one of these in each of several threads."""

    def __init__(self, lab: Lab, name: str = "fake") -> None:
        self.id = name
        self._lab = lab
        self._accepted = {name}
        lab.master.accept(name)
        minion = Minion(name, Path(tempfile.mkdtemp(prefix="fake-", dir=lab.root)), lab.master, {})
        self._script = Script("clients", minion.conf_file, lab.venv, lab.env)
        lab.cleanup.callback(self.close)

    def new_job(self, fun: str, *args: Any, names: Iterable[str] = ()) -> str:
        """The jid of a job really published to these ids, or to our own. Salt's job cache raises on the second
        return of a job that was not.
        """
        targets = list(names) or [self.id]
        self._accept(targets)
        return self._lab.publish(targets, fun, *args).jid

    def _accept(self, names: Iterable[str]) -> None:
        fresh = set(names) - self._accepted
        self._lab.master.accept(*fresh)
        self._accepted |= fresh

    def send(self, loads: Iterable[Mapping[str, Any]]) -> list[float]:
        """The seconds that the master took to acknowledge each load.

        A load needs `jid`, `fun` and `return`. One with an `id` is sent as that minion, whose key is accepted first;
        the first load under an id also pays for signing in.
        """
        whole = [{"cmd": "_return", "id": self.id, **load} for load in loads]
        self._accept(load["id"] for load in whole)
        seconds: list[float] = self._script.call("send", whole)
        return seconds

    def close(self) -> None:
        self._script.close()
