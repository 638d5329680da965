"""The returns and the policies that the benchmarks use."""

import functools
from typing import Any, NamedTuple

import msgpack

from saltext.reconcile.policy import shipped

_STATES = (
    ("file", "managed", "/etc/app/conf.d/{n}.conf", "File {name} is in the correct state"),
    ("pkg", "installed", "package-{n}", "All specified packages are already installed"),
    ("service", "running", "service-{n}", "The service {name} is already running"),
    ("file", "directory", "/srv/app/{n}", "The directory {name} is in the correct state"),
    ("user", "present", "user{n}", "User {name} is present and up to date"),
    ("cmd", "run", "/opt/app/migrate --step {n}", "unless condition is true"),
)
_LISTING = "\n".join(f"/dev/sda{n}  41152736  9315804  29723420  24% /srv/volume{n}" for n in range(8))


class Kind(NamedTuple):
    fun: str
    args: list[str]
    value: Any
    retcode: int = 0
    # What its verdict must be, or the benchmark is not measuring what it says.
    status: str = "ok"


def minions(count: int) -> list[str]:
    return [f"web{number:05}.example.net" for number in range(count)]


def _command(code: int, stdout: str, stderr: str = "") -> dict[str, Any]:
    return {"pid": 4242, "retcode": code, "stdout": stdout, "stderr": stderr}


def _is_handler(number: int) -> bool:
    return number % 12 == 11 and number != 203


def sls_files() -> dict[str, str]:
    """The files of that highstate, by their path on the fileserver."""
    files = {"top.sls": "base:\n  '*':\n    - role\n", "role/map.jinja": "{% set role = pillar.get('role', {}) %}\n"}
    files["role/init.sls"] = "include:\n" + "".join(f"  - .part{part}\n" for part in range(15))
    for n in range(300):
        module, function, name, _ = _STATES[n % len(_STATES)]
        requisite = f"onchanges: [file: step-{n - 2}]" if _is_handler(n) else "user: {{ role.user }}"
        path = f"role/part{n // 20}.sls"
        files.setdefault(path, "{% from 'role/map.jinja' import role %}\n")
        files[path] += f"step-{n}:\n  {module}.{function}:\n    - name: {name.format(n=n)}\n    - {requisite}\n"
    return files


def _highstate(forgiven: bool) -> dict[str, Any]:
    """300 states, of which five change a file, two run a command, and 24 are handlers that were not set off."""
    states = {}
    for n in range(300):
        module, function, name, comment = _STATES[n % len(_STATES)]
        name, result = name.format(n=n), True
        changes: dict[str, Any] = {}
        if n % 60 == 0:
            comment, changes = "File {name} updated", {"diff": "--- \n+++ \n@@ -1 +1 @@\n-workers 4\n+workers 8\n"}
        elif n in (101, 203):
            comment, changes = 'Command "{name}" run', _command(0, "done")
            if forgiven and n == 101:
                name, result, changes = "rsync -a /srv/ /backup/", False, _command(24, "", "file has vanished: /srv/x")
        elif _is_handler(n):
            comment = "State was not run because none of the onchanges reqs changed"
        states[f"{module}_|-step-{n}_|-{name}_|-{function}"] = {
            "name": name,
            "changes": changes,
            "result": result,
            "comment": comment.format(name=name),
            "__sls__": f"role.part{n // 20}",
            "__run_num__": n,
            "start_time": "12:00:01.234567",
            "duration": 12.345,
            "__id__": f"step-{n}",
        }
    return states


PING = Kind("test.ping", [], True)
COMMAND = Kind("cmd.run_all", ["df -P /srv"], _command(0, _LISTING))
FAILED = Kind("cmd.run_all", ["df -P /srv"], _command(1, "", "df: /srv: Input/output error"), 1, "failed")
KINDS = {
    "`test.ping`": PING,
    "`cmd.run_all`": COMMAND,
    "highstate": Kind("state.apply", [], _highstate(False), 0, "changed"),
    "highstate, one forgiven": Kind("state.apply", [], _highstate(True), 2, "warning"),
}


def loads(kind: Kind, jid: str, names: list[str]) -> list[dict[str, Any]]:
    """A load for each minion, sharing nothing with the others, as if it had just come off the wire."""
    load = {"cmd": "_return", "jid": jid, "fun": kind.fun, "fun_args": kind.args, "return": kind.value}
    load |= {"retcode": kind.retcode, "success": not kind.retcode, "user": "root"}
    if kind.fun.startswith("state."):
        load["out"] = "highstate"
    packed = msgpack.packb(load)
    return [{**msgpack.unpackb(packed), "id": name} for name in names]


@functools.cache
def policies(count: int) -> dict[str, Any]:
    """Every preset, and policies that are each for their own function, command or minion. Four are for a state."""
    states = [
        {"match": {"id": "optional-cleanup"}, "when": {"retcode": 1}},
        {"match": {"state": "cmd.run", "sls": "reports.*"}, "when": {"retcode": 3, "output": "no rows"}},
        {"match": {"state": "service.running", "name": "legacy-*"}, "when": {"output": "is masked"}},
        {"match": {"id": "fetch-primary"}, "when": {"rescued_by": "fetch-mirror"}},
    ]
    others = [
        (
            {"match": {"fun": f"app{n}.deploy"}, "when": {"retcode": 2}},
            {"match": {"command": f"/opt/tool{n} *"}, "when": {"retcode": 3, "output": "nothing to do"}},
            {"match": {"minion": f"db{n:05}.example.net"}, "when": {"retcode": 75}},
        )[n % 3]
        for n in range(count - len(states))
    ]
    return {
        "presets": list(shipped.preset_names()),
        "policies": {
            f"policy-{n}": {**policy, "outcome": "warning", "reason": "It is expected here."}
            for n, policy in enumerate(states + others)
        },
    }
