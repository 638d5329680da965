"""Keeps the file that the option `fleet_page` names current."""

import contextlib
import os
import time
from pathlib import Path

from saltext.reconcile import files
from saltext.reconcile.commands.fleet.fleet import FleetQuestion, fleet
from saltext.reconcile.engine.tasks import Task
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.views import fleet_html

# While returns come in, it rests this many times the CPU that the last page cost, within these bounds in seconds.
_REST, _SHORTEST_REST, _LONGEST_REST = 200, 2, 30


class FleetPage:
    def __init__(self, config: MasterConfig) -> None:
        self._config, self._health, self._path = config, HealthFile.of(config), Path(str(config.options.fleet_page))
        self._due = 0.0

    def task(self) -> Task:
        return Task(self.tick, _SHORTEST_REST, sleep=_LONGEST_REST)

    def tick(self) -> bool:
        """Returns True if a page is still to be written."""
        if time.monotonic() < self._due:
            return True
        started = time.thread_time()
        try:
            text = fleet_html.render(fleet(self._config, FleetQuestion(), details=True), live=True)
        except CommandError as error:  # The last page must not go on saying that all is well.
            text = fleet_html.render_error(str(error))
        self._write(text)
        self._due = time.monotonic() + min((time.thread_time() - started) * _REST, _LONGEST_REST)
        return False

    def _write(self, text: str) -> None:
        """The page quotes errors, so only the master's user and group may read a new one. An old one keeps its mode."""
        mode = 0o640
        try:
            with contextlib.suppress(FileNotFoundError):
                mode = self._path.stat().st_mode
            with files.draft_of(self._path) as draft, open(draft, "x", encoding="ascii") as file:
                os.fchmod(file.fileno(), mode)
                file.write(text)
        except OSError as error:
            remedy = "Its folder must exist, and the master's user must be able to write there."
            problem = f"fleet_page: {self._path} cannot be written: {error.strerror}. {remedy}"
            self._health.fault("fleet page", problem, lasting=True)
        else:
            if "fleet page" in self._health.faults():
                self._health.clear("fleet page")
