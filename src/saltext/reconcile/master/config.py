"""What a master's config says about the extension: its options, its name and where its files are."""

import functools
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saltext.reconcile import redaction
from saltext.reconcile.master.own_files import state_folder
from saltext.reconcile.master.own_files.control import ControlFile
from saltext.reconcile.options import Options, engine_config, read_options

_BY_CACHEDIR: dict[str, "MasterConfig"] = {}


@dataclass(frozen=True, eq=False)
class MasterConfig:
    opts: Mapping[str, Any]
    options: Options
    # Whether the config lists the engine.
    configured: bool
    id: str
    # Unlike the id, the name tells apart the peers of a cluster, and two masters on one host.
    name: str
    # The folder under the cachedir, for what can be lost.
    folder: Path
    # Where `state_folder` belongs.
    state_home: Path

    @functools.cached_property
    def state_folder(self) -> Path:
        """The folder for what must outlive a cleared cache."""
        return state_folder.in_use(self.folder, self.state_home)

    @functools.cached_property
    def ledger_path(self) -> Path:
        ledger = self.options.ledger
        return Path(ledger) if ledger and not self.options.postgres else self.state_folder / "ledger.db"

    @functools.cached_property
    def control(self) -> ControlFile:
        return ControlFile(self.copies_of(self.state_folder / "control"), self.copies_of(self.folder / "board"))

    def copies_of(self, path: Path) -> list[Path]:
        """Add a place for a second copy in Salt's socket folder, which is mostly on another file system."""
        sockets = self.opts.get("sock_dir")
        if not sockets or not os.path.isdir(sockets):
            return [path]
        # The name keeps apart two configs that share the folder, such as a master's and salt-ssh's.
        return [path, Path(sockets) / f"reconcile-{zlib.crc32(bytes(self.folder)):08x}.{path.name}"]

    @property
    def enforcing(self) -> bool:
        return self.configured and self.options.mode == "enforce"

    @functools.cached_property
    def redactor(self) -> redaction.Redactor:
        options = self.options
        return redaction.Redactor(options.redact, options.safe_pillar, options.redact_returns is not False)

    @property
    def job_cache_seconds(self) -> float:
        """For how long Salt's job cache keeps a return."""
        import salt.utils.job

        return float(salt.utils.job.get_keep_jobs_seconds(self.opts) or "inf") if self.opts.get("job_cache") else 0

    @classmethod
    def read(cls, opts: Mapping[str, Any]) -> "MasterConfig":
        config = engine_config(opts)
        options = read_options({} if config is None else config)
        host, interface, port = os.uname().nodename, opts.get("interface"), opts.get("ret_port")
        folder = Path(opts["cachedir"]).absolute() / "reconcile"
        state = state_folder.locate(opts)
        if opts.get("cluster_id"):  # Peers may share a cachedir, and each needs a journal and a database of its own.
            folder /= f"{host}-{interface}-{port}"
            state /= folder.name
        name = f"{opts.get('id')}@{host}/{interface}:{port}"
        return cls(opts, options, config is not None, str(opts.get("id")), name, folder, state)

    @classmethod
    def of(cls, opts: Mapping[str, Any]) -> "MasterConfig":
        """Like `read`, but each process reads a master's config only once, and then redacts by its options."""
        config = _BY_CACHEDIR.get(opts["cachedir"])
        if config is None:
            config = _BY_CACHEDIR[opts["cachedir"]] = cls.read(dict(opts))
            redaction.put_in_force(config.redactor)
        return config
