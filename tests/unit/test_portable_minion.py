"""The minion side loads and judges with nothing that only POSIX has, as on Windows."""

import subprocess
import sys

SCRIPT = """
import importlib, os, pkgutil, sys, types
import psutil, salt.cli.caller, salt.minion, salt.state, salt.utils.schedule

for name in ("fcntl", "grp", "pwd", "resource", "termios"):
    sys.modules[name] = None
for name in ("geteuid", "O_NOFOLLOW", "uname", "chown", "fork", "pwrite", "killpg"):
    delattr(os, name)

from saltext.reconcile import files, minion
from saltext.reconcile.patches import install, table

files.sys = types.SimpleNamespace(platform="win32")
assert all(install.install(feature) for feature in table.FEATURES if feature.where == "minion")
for module in pkgutil.iter_modules(minion.__path__):
    importlib.import_module(f"{minion.__name__}.{module.name}")

from saltext.reconcile.minion.job import MinionJob

policy = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Fine."}
opts = {"id": "win1", "local": True, "cachedir": sys.argv[1]}
job = MinionJob(opts, "cmd.retcode", ["exit 3"], {"reconcile": {"policies": {"three": policy}}})
print(job.conclude({"return": 3, "retcode": 3})["retcode"])
"""


def test_a_policy_applies_without_posix(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True, check=False)
    assert (done.stdout, done.returncode) == ("0\n", 0), done.stderr
