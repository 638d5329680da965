"""Several masters, each of them a Lab: multi-master, a syndic, and a cluster."""

import contextlib
import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import salt.channel.client

from lab.daemons import Config, Master, Minion
from lab.fleet import Lab
from lab.keys import public_key
from lab.ports import free_port, listening
from lab.scripts import Script
from lab.waiting import wait_until

# With this `publish_port`, a minion asks each master which port it publishes on. Releases of Salt differ in it.
_ASK_THE_MASTER = 4505 if "4505)) != 4505" in inspect.getsource(salt.channel.client) else 4506
# Salt lets the peer with the lowest address found a cluster.
_FOUNDER = "127.0.0.1"


def start_together(*labs: Lab) -> None:
    """Launch the masters in this order, wait for them all, and then start the minions."""
    for lab in labs:
        lab.master.launch()
    for lab in labs:
        lab.master.wait_ready()
    for lab in labs:
        for minion in lab.minions.values():
            minion.launch()
    for lab in labs:
        for minion in lab.minions.values():
            minion.wait_ready()


def share_minion(name: str, *labs: Lab) -> None:
    """Attach this minion of the first lab to the masters of all. Call it before the minion starts."""
    masters = [f"127.0.0.1:{lab.master.ret_port}" for lab in labs]
    labs[0].minions[name].configure(master=masters, publish_port=_ASK_THE_MASTER)
    for lab in labs:
        lab.master.accept(name)


def wait_answering(lab: Lab, name: str) -> None:
    """Returns once a minion that is attached elsewhere, or to several masters, answers a job of this lab's."""

    def answers() -> bool:
        since = lab.events.mark()
        jid = lab.publish([name], "test.ping").jid
        with contextlib.suppress(TimeoutError):
            return bool(lab.wait_return(jid, name, since=since, timeout=4))
        return False

    wait_until(answers, f"{name} to answer through {lab.root.name}")


class Syndic(Minion):
    """Puts the master of `below` under that of `top`, which needs `order_masters`. Make it before they start."""

    def __init__(self, name: str, top: Lab, below: Lab) -> None:
        super().__init__(name, below.root / "syndic", top.master, {})
        below.master.configure(
            syndic_master="127.0.0.1",
            syndic_master_port=top.master.ret_port,
            syndic_log_file=self.config["log_file"],
            syndic_pidfile=self.config["pidfile"],
        )
        (self.conf_dir / "master").symlink_to(below.master.conf_file)
        self.argv = [str(self.venv / "bin/salt-syndic"), "-c", str(self.conf_dir)]
        self._top, self._below = top, below
        top.master.accept(name)
        below.cleanup.callback(self.kill)

    def wait_ready(self) -> None:
        self.wait_for(lambda: self._top.events.matching(f"salt/syndic/{self.id}/start"), f"{self.id} to sign in")
        for name in self._below.minions:
            wait_answering(self._top, name)


class Peer(Master):
    """A master of a cluster. Peers use the same ports, so each has a loopback address of its own."""

    def accept(self, *names: str) -> None:
        folder = Path(self.config["cluster_pki_dir"]) / "minions"
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).write_bytes(public_key("minion"))

    def launch(self) -> None:
        """Waits for the founder's port: a new peer asks to join only once, and is left out if nobody is listening."""
        super().launch()
        if self.config["interface"] == _FOUNDER:
            self.wait_for(lambda: listening(self.config["cluster_pool_port"]), "the cluster's founder")

    def wait_ready(self) -> None:
        """Returns once the peer publishes jobs, which it does only after it has joined the cluster."""
        self._close_scripts()
        self.wait_for((Path(self.config["sock_dir"]) / "master_event_pub.ipc").exists, "the peer's event bus")
        self._scripts = [Script(name, self.conf_file, self.venv, self.env) for name in ("tap", "clients")]
        self.events.follow(self._scripts[0])

        def publishes() -> bool:
            with contextlib.suppress(RuntimeError):
                return bool(self.client.call("publish", "*", "saltutil.find_job", ["0"], timeout=5))
            return False

        self.wait_for(publishes, "the peer to join its cluster")


def form_cluster(labs: Iterable[Lab], minions: Iterable[str], **config: Any) -> None:
    """Make new labs without minions the peers of one cluster, and give each one of `minions`."""
    peers = {f"127.0.0.{number}": lab for number, lab in enumerate(labs, 1)}
    pki = peers[_FOUNDER].root / "cluster"
    (pki / "peers").mkdir(parents=True)
    shared: Config = {
        "cluster_id": "lab",
        "cluster_pki_dir": str(pki),
        "cluster_pool_port": free_port(),
        "cluster_secret": "lab",
        "cluster_join_timeout": 2,
        **config,
    }
    for (address, lab), name in zip(peers.items(), minions, strict=True):
        (pki / "peers" / f"{address}.pub").write_bytes(public_key("master"))
        own = {"id": address, "interface": address, "cluster_peers": [each for each in peers if each != address]}
        lab.master = Peer(lab.master.folder, lab.venv, lab.env, {**lab.master.config, **shared, **own})
        lab.events = lab.master.events
        lab.add_minion(name, {"master": address}, start=False)
