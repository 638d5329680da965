"""The minion side loads and works with nothing that only POSIX has, as on Windows."""

import ast
import json
import subprocess
import sys

import pytest

from saltext.reconcile.minion import bundle

WITHOUT_POSIX = """
import json, os, runpy, sys, types
import psutil, salt.cli.caller, salt.minion, salt.state, salt.utils.functools, salt.utils.schedule

for name in ("fcntl", "grp", "pwd", "resource", "termios"):
    sys.modules[name] = None
for name in ("geteuid", "O_NOFOLLOW", "uname", "chown", "fork", "pwrite", "killpg"):
    delattr(os, name)
"""
PACKAGE = """
from saltext.reconcile import files
from saltext.reconcile.minion import installed
from saltext.reconcile.minion.synced import job

files.sys = types.SimpleNamespace(platform="win32")
policy = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
opts = {"id": "win1", "local": True, "cachedir": sys.argv[1], "pillar": {"reconcile": {"policies": {"three": policy}}}}
assert installed.install(opts)
job.begin(opts, "cmd.retcode", ["exit 3"], configured=True)
print(json.dumps(job.current().ask("return", value=3, retcode=3)))
"""
SYNCED = """
for name in [*sys.modules, "saltext"]:
    if name.startswith("saltext"):
        sys.modules[name] = None
for name in ("jmespath", "msgspec", "re2", "zstandard"):
    sys.modules[name] = None
opts = {"id": "win1", "cachedir": sys.argv[1]}
grain = runpy.run_path(sys.argv[1] + "/grains.py", {"__opts__": opts})["minion_side"]()["saltext_reconcile"]
job, record = (sys.modules[f"saltext_reconcile_{grain['release']}.{name}"] for name in ("job", "record"))
record.keep(opts, "1")
job.begin(opts, "test.ping", [])
print(json.dumps([job.current().report()["release"], record.lacking(opts, ["1", "2"], "1")[1]]))
"""


def run(script, folder):
    command = [sys.executable, "-c", WITHOUT_POSIX + script, folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_package_applies_a_policy_without_posix(tmp_path):
    assert run(PACKAGE, tmp_path) == {"retcode": 0}


def test_the_synced_file_needs_neither_posix_nor_the_package(tmp_path):
    (tmp_path / "proc").mkdir()
    (tmp_path / "grains.py").write_bytes(bundle.content("_grains/saltext_reconcile.py").replace(b"\n", b"\r\n"))
    assert run(SYNCED, tmp_path) == [bundle.release(), ["2"]]


@pytest.mark.parametrize(
    "path", [*bundle._HERE.glob("synced/*.py"), *bundle._HERE.glob("served/*.py")], ids=lambda path: path.name
)
def test_the_minions_code_imports_only_salt_and_the_standard_library(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 9))
    names = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in names} <= {"salt", *sys.stdlib_module_names}
    assert path.parent.name == "served" or path.stem in (*bundle._sources(), "__init__")
