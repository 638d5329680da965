"""Starts each server on a loopback port of the lab's own, and gives the minion's config for it."""

import json
import os
from collections.abc import Iterator
from typing import Any

from lab import Lab, find_program, free_port, wait_until
from lab.ports import listening
from lab.processes import Daemon

HOST = "127.0.0.1"
PORTS = {name: free_port() for name in ("vault", "consul", "redis", "mysql", "mongodb", "influxdb", "haproxy")}
MINION: dict[str, Any] = {
    "vault": {
        "config_location": "local",
        "auth": {"method": "token", "token": "throwaway"},
        "server": {"url": f"http://{HOST}:{PORTS['vault']}"},
        "client": {"max_retries": 0},
    },
    "consul.url": f"http://{HOST}:{PORTS['consul']}",
    "consul.token": "throwaway",
    "mysql.user": "root",
    "mysql.pass": "",
    **{f"{name}.host": HOST for name in ("redis", "mysql", "mongodb", "influxdb")},
    **{f"{name}.port": PORTS[name] for name in ("redis", "mysql", "mongodb", "influxdb")},
    "redis.db": "0",
}


def start(lab: Lab) -> list[Daemon]:
    daemons = [lab.spawn(name, find_program(program), *args) for name, (program, *args) in _commands(lab)]
    for name, port in PORTS.items():
        wait_until(lambda port=port: listening(port), f"{name} to listen")  # type: ignore[misc]
    return daemons


def _commands(lab: Lab) -> Iterator[tuple[str, list[Any]]]:
    root, at = lab.root, {name: f"{HOST}:{port}" for name, port in PORTS.items()}
    dev = ["-dev", "-dev-no-store-token", "-dev-root-token-id=throwaway", f"-dev-listen-address={at['vault']}"]
    yield "vault", ["vault", "server", *dev]
    ports = {"http": PORTS["consul"], "server": free_port(), "serf_lan": free_port()}
    consul = {"bind_addr": HOST, "client_addr": HOST, "disable_update_check": True}
    config = json.dumps({**consul, "ports": {**ports, "serf_wan": -1, "dns": -1, "grpc": -1}})
    yield "consul", ["consul", "agent", "-dev", "-config-file", lab.write("consul.json", config)]
    yield "redis", ["redis-server", "--bind", HOST, "--port", PORTS["redis"], "--save", "", "--dir", root]

    mysql = ["--no-defaults", f"--datadir={root}/mysql", *(["--user=root"] if os.geteuid() == 0 else [])]
    assert lab.run(find_program("mysqld"), *mysql, "--initialize-insecure", timeout=300).code == 0
    network = [f"--bind-address={HOST}", f"--port={PORTS['mysql']}", f"--socket={root}/mysql.sock", "--mysqlx=OFF"]
    yield "mysql", ["mysqld", *mysql, *network]

    (root / "mongodb").mkdir()
    network = ["--bind_ip", HOST, "--port", str(PORTS["mongodb"]), "--nounixsocket"]
    yield "mongodb", ["mongod", "--dbpath", root / "mongodb", *network]
    influxdb = f"""
        reporting-enabled = false
        reporting-disabled = true
        bind-address = "{HOST}:{free_port()}"
        [meta]
        dir = "{root}/influxdb/meta"
        [data]
        dir = "{root}/influxdb/data"
        wal-dir = "{root}/influxdb/wal"
        [http]
        bind-address = "{at["influxdb"]}"
    """
    yield "influxdb", ["influxd", "-config", lab.write("influxdb.conf", influxdb)]
    haproxy = f"""
        global
          stats socket {root}/haproxy.sock level admin
        listen shop
          bind {at["haproxy"]}
          server one {at["redis"]}
    """
    yield "haproxy", ["haproxy", "-db", "-f", lab.write("haproxy.cfg", haproxy.rstrip(" "))]
