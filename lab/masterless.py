"""`salt-call --local` over a lab's files and pillar."""

import tempfile
from pathlib import Path
from typing import Any

from lab.commands import Finished
from lab.daemons import Config, Minion
from lab.fleet import Lab


class Masterless:
    """Give it policies with `lab.set_policies(..., minion="solo", refresh=False)`."""

    def __init__(self, lab: Lab, config: Config | None = None, name: str = "solo") -> None:
        self.id = name
        self._lab = lab
        local = {"file_client": "local", "module_dirs": [str(lab.root / "modules")], "fileserver_list_cache_time": 0}
        folder = Path(tempfile.mkdtemp(prefix="solo-", dir=lab.root))
        self.minion = Minion(name, folder, lab.master, {**lab.roots, **local, **(config or {})})

    def call(self, *args: object, **how: Any) -> Finished:
        return self._lab.run_json("salt-call", "-c", self.minion.conf_dir, "--local", *args, **how)
