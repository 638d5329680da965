"""Goes through all of Salt's job cache, a few returns at a time.

Salt's `get_jids` and `get_jid` load every job's arguments, or every return of a job, at once. So they are used only for
the caches whose layout is not known here.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import salt.payload
import salt.utils.jid

from saltext.reconcile.master.job_cache import Cached, JobCache

# These returners have the same tables.
_POSTGRESQL = ("pgjsonb", "postgres")
_ROWS_AT_ONCE = 50


class JobCacheScan(JobCache):
    """Use it within `opened`."""

    _connection: Any = None

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """The returner would connect again for each job, which costs more than judging it."""
        with contextlib.ExitStack() as stack:
            if self._name in _POSTGRESQL:
                connect = self._returners[f"{self._name}.get_jid"].__globals__["_get_serv"]
                self._connection = self._returners.run(stack.enter_context, connect()).connection
            yield

    def jids(self) -> Iterator[str]:
        if self._connection:
            return (jid for (jid,) in self._rows("SELECT jid FROM jids"))
        if self._name == "local_cache":
            return filter(None, map(_jid_in, Path(self._opts["cachedir"], "jobs").glob("*/*")))
        return map(str, self._returners[f"{self._name}.get_jids"]())

    def load(self, jid: str) -> dict[str, Any]:
        if not self._connection:
            return super().load(jid)
        with self._connection.cursor() as cursor:
            cursor.execute("SELECT load FROM jids WHERE jid = %s", [jid])
            return _decoded((cursor.fetchone() or [{}])[0])

    def each_return(self, jid: str) -> Iterator[tuple[str, Cached]]:
        if self._connection:
            for minion, cached in self._rows("SELECT id, full_ret FROM salt_returns WHERE jid = %s", jid):
                yield minion, _decoded(cached)
        elif self._name == "local_cache":
            folder = salt.utils.jid.jid_dir(jid, os.path.join(self._opts["cachedir"], "jobs"), self._opts["hash_type"])
            for minion in sorted(os.listdir(folder)):
                yield from self.returns(jid, [minion]).items()
        else:
            yield from self.returns(jid).items()

    def _rows(self, sql: str, *values: str) -> Iterator[Any]:
        """A cursor that has a name keeps its rows on the server."""
        with self._connection.cursor("reconcile") as cursor:
            cursor.itersize = _ROWS_AT_ONCE if values else 10_000
            cursor.execute(sql, values)
            yield from cursor


def _decoded(column: Any) -> dict[str, Any]:
    return dict(json.loads(column) if isinstance(column, str) else column)


def _jid_in(folder: Path) -> str | None:
    """The folder's name is a hash. Salt may remove the job at any moment."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if (folder / "jid").exists():
            return (folder / "jid").read_text(errors="replace")
        return str(salt.payload.loads((folder / ".load.p").read_bytes()).get("jid"))
    return None
