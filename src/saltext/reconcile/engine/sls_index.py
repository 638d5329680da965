"""Keeps every SLS file parsed, so that a worker need parse only those that have changed in the last moments."""

import contextlib
import time
from pathlib import Path

from saltext.reconcile import files, sls_files
from saltext.reconcile.declarations import index
from saltext.reconcile.declarations.outline import UnreadableError
from saltext.reconcile.engine.tasks import Task
from saltext.reconcile.master import job_notes
from saltext.reconcile.master.config import MasterConfig

_PRUNE_SECONDS = 3600
# Parsing holds Python's lock. A pause after each file lets the engine's other tasks have it.
_PAUSE_SECONDS = 0.0005


class SlsIndexer:
    def __init__(self, config: MasterConfig) -> None:
        self._config, self._library = config, sls_files.library(config.opts)
        self._saved: dict[str, index.Parsed] = {}
        self._next_prune = 0.0

    def task(self) -> Task:
        return Task(self.tick, 10, sleep=40)

    def tick(self) -> None:
        library = self._library
        # Where the files cannot be listed, workers parse those that they need.
        with contextlib.suppress(UnreadableError, UnicodeError, OSError):
            for _ in library.refresh():
                time.sleep(_PAUSE_SECONDS)
            path = Path(library.index_file or "")
            if library.parsed != self._saved or (library.parsed and not path.exists()):
                files.replace(path, index.pack(library.parsed, library.syntax))
                self._saved = dict(library.parsed)
        if time.monotonic() >= self._next_prune:
            self._next_prune = time.monotonic() + _PRUNE_SECONDS
            job_notes.prune(self._config)
