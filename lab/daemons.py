"""Salt's master and minion, each with all its files in one folder."""

import contextlib
import os
import pwd
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
import yaml

from lab.events import Events
from lab.forks import ForkedDaemon
from lab.keys import install_keys, public_key
from lab.ports import free_port, listening
from lab.processes import alive, family
from lab.scripts import Script
from lab.waiting import wait_until
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile

Config = Mapping[str, Any]

MASTER_ID = "lab_master"
# For benchmarks: Salt's defaults for what a lab turns down to save CPU.
UNTUNED = {"grains_cache": False, "worker_threads": 5, "disable_runners": []}
# Salt imports every runner before it calls one. These are slow to import, and need services that no lab has.
_UNUSED_RUNNERS = (
    "asam bgp cloud ddns digicertapi drac f5 git_pillar launchd lxc mattermost nacl net pagerduty smartos_vmadm "
    "spacewalk vault venafiapi virt vistara winrepo"
)
USER = pwd.getpwuid(os.geteuid()).pw_name


class SaltDaemon(ForkedDaemon):
    def __init__(self, role: str, folder: Path, venv: Path, env: Mapping[str, str], config: Config) -> None:
        self.folder, self.venv = folder, venv
        self.conf_dir = folder / "etc"
        self.conf_file = self.conf_dir / role
        self.conf_dir.mkdir(parents=True, exist_ok=True)
        super().__init__([venv / f"bin/salt-{role}", "-c", self.conf_dir], folder / "output.log", env)
        self.config: dict[str, Any] = {
            "user": USER,
            "root_dir": str(folder),
            "pki_dir": str(folder / "pki"),
            "cachedir": str(folder / "cache"),
            "sock_dir": str(folder / "run"),
            "pidfile": str(folder / "pid"),
            "log_file": str(folder / "salt.log"),
            "master": "127.0.0.1",
            "enable_fqdns_grains": False,
            "enable_gpu_grains": False,
            # Or each worker and each command would work them out anew, which is a third of what a test costs.
            "grains_cache": True,
            "grains_cache_expiration": 86_400,
        }
        self.configure(**config)
        self.cachedir = Path(self.config["cachedir"])
        self.pki_dir = Path(self.config["pki_dir"])
        install_keys("master" if role == "master" else "minion", self.pki_dir)

    def configure(self, **config: Any) -> None:
        """Change the config file. Commands see it at once, and the daemon when it next starts."""
        self.config.update(config)
        Path(self.config["cachedir"], "grains.cache.p").unlink(missing_ok=True)
        self.conf_file.write_text(yaml.safe_dump(self.config))

    def log(self) -> str:
        """The log file, which commands write to as well. If the daemon is down, also what it printed."""
        path = Path(self.config["log_file"])
        logged = path.read_text(errors="replace") if path.exists() else ""
        printed = "" if self.running else super().log()
        return logged + printed if "Traceback" in printed or not logged else logged


class Master(SaltDaemon):
    def __init__(self, folder: Path, venv: Path, env: Mapping[str, str], config: Config) -> None:
        defaults = {
            "id": MASTER_ID,
            "interface": "127.0.0.1",
            "publish_port": free_port(),
            "ret_port": free_port(),
            "worker_threads": 2,
            "timeout": 5,
            "gather_job_timeout": 10,
            "fileserver_list_cache_time": 0,
            "disable_runners": _UNUSED_RUNNERS.split(),
        }
        super().__init__("master", folder, venv, env, {**defaults, **config})
        self.ret_port: int = self.config["ret_port"]
        self.events = Events()
        self._scripts: list[Script] = []

    def accept(self, *names: str) -> None:
        """Accept the key of the lab's minions under these ids. An id that no minion runs under is a dead host."""
        (self.pki_dir / "minions").mkdir(exist_ok=True)
        key = public_key("minion")
        for name in names:
            (self.pki_dir / "minions" / name).write_bytes(key)

    def launch(self) -> None:
        if not self.running:
            # A killed master leaves its sockets, which would pass for the new one's.
            for stale in Path(self.config["sock_dir"]).glob("*.ipc"):
                stale.unlink()
        super().launch()

    def wait_ready(self) -> None:
        """Returns once a worker answers and `events` is listening."""
        self._close_scripts()
        bus = Path(self.config["sock_dir"]) / "master_event_pub.ipc"
        self.wait_for(lambda: bus.exists() or self.config.get("ipc_mode") == "tcp", "the master's event bus")
        self._scripts = [Script(name, self.conf_file, self.venv, self.env) for name in ("tap", "clients")]
        self.events.follow(self._scripts[0])
        self.wait_for(lambda: listening(self.ret_port) and self.client.call("serving"), "a worker of the master")

    @property
    def client(self) -> Script:
        if not self._scripts:
            raise RuntimeError("The master is not started.")
        return self._scripts[1]

    def _end(self, members: list[psutil.Process]) -> None:
        self._close_scripts()
        super()._end(members)

    def _close_scripts(self) -> None:
        while self._scripts:
            self._scripts.pop().close()

    def pids_titled(self, text: str) -> list[int]:
        """The master's live processes whose title holds `text`, without their forks, which inherit the title."""
        parents = {}
        for process in family(self.pid):
            with contextlib.suppress(psutil.NoSuchProcess):
                if alive(process) and text in " ".join(process.cmdline()):
                    parents[process.pid] = process.ppid()
        return sorted(pid for pid, parent in parents.items() if parent not in parents)

    def worker_pids(self) -> list[int]:
        return self.pids_titled("MWorker-")

    def engine_pid(self) -> int:
        """The engine's process, once there is one. Salt leaves the name out of the title of one that it restarts."""

        def found() -> list[int]:
            with contextlib.suppress(psutil.NoSuchProcess):
                restarted = (pid for pid in self.pids_titled("Engine") if "Engine" in psutil.Process(pid).cmdline())
                return self.pids_titled("engines.reconcile") or list(restarted)
            return []

        return wait_until(found, "the engine's process")[0]

    @property
    def state_folder(self) -> Path:
        """The folder of the ledger, the journal, the stored policies and the unfinished rollouts."""
        return MasterConfig.read({**self.config, "__role": "master"}).state_folder

    def wait_engine(self) -> None:
        """Returns once `status` shows the engine as running, which may be after the master answers."""
        health = HealthFile.of(MasterConfig.read({**self.config, "__role": "master"}))
        self.wait_for(health.engine_alive, "the engine")


class Minion(SaltDaemon):
    """A config that has the key `proxy` makes it a proxy minion."""

    def __init__(self, name: str, folder: Path, master: Master, config: Config) -> None:
        defaults = {
            "id": name,
            "master_port": master.ret_port,
            "publish_port": master.config["publish_port"],
            "transport": master.config.get("transport", "zeromq"),
            # Come back soon after the master does.
            "acceptance_wait_time": 1,
            "auth_timeout": 10,
            "master_tries": -1,
            "random_reauth_delay": 1,
            "recon_default": 200,
            "recon_max": 500,
            "recon_randomize": False,
            "mine_enabled": False,
        }
        role = "proxy" if "proxy" in config else "minion"
        super().__init__(role, folder, master.venv, master.env, {**defaults, **config})
        self.argv += ["--disable-keepalive", *([f"--proxyid={name}"] if role == "proxy" else [])]
        self.id = name
        self._master = master
        self._launched = 0

    def launch(self) -> None:
        self._launched = self._master.events.mark()
        super().launch()

    def wait_ready(self) -> None:
        """Returns once the minion has answered a `test.ping`."""
        events = self._master.events
        started = f"salt/minion/{self.id}/start"
        self.wait_for(lambda: events.matching(started, since=self._launched), f"{self.id} to sign in")
        since, jids = events.mark(), set()

        def answers() -> bool:
            # A job that is published before the minion has subscribed never reaches it.
            jids.add(self._master.client.call("publish", [self.id], "test.ping", tgt_type="list").get("jid"))
            with contextlib.suppress(TimeoutError):
                return bool(
                    events.wait(f"salt/job/*/ret/{self.id}", lambda e: e["jid"] in jids, since=since, timeout=3)
                )
            return False

        self.wait_for(answers, f"{self.id} to answer")
