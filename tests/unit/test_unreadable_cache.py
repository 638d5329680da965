"""The runners, for a user who may not read the master's cache."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.daemons.users import least_user

RUNNERS = Path(__file__).parents[2] / "runners/reconcile.py"
JID = "20270101120000000000"
CALLS = {name: [] for name in ("status", "list_jobs", "replay", "fleet", "history", "problems", "policies")}
CALLS |= {name: [JID] for name in ("lookup_jid", "explain", "suggest", "report", "rerun", "cancel", "resume")}
SCRIPT = """
import json, runpy, sys
opts = {"__role": "master", "id": "master", "cachedir": sys.argv[1], "engines": ["reconcile"]}
opts["master_job_cache"] = "local_cache"
runners = runpy.run_path(sys.argv[3], {"__opts__": opts})
print(json.dumps({name: runners[name](*args) for name, args in json.loads(sys.argv[2]).items()}))
"""


@pytest.mark.once
def test_each_says_whom_to_run_it_as():
    who = least_user()
    if not who and os.geteuid() == 0:
        pytest.skip("root may read everything, and no other user can run this Python")
    with tempfile.TemporaryDirectory() as cachedir:
        os.chmod(cachedir, 0o755)
        Path(cachedir, "reconcile").mkdir(mode=0)
        argv = [sys.executable, "-c", SCRIPT, cachedir, json.dumps(CALLS), RUNNERS]
        done = subprocess.run(argv, capture_output=True, text=True, cwd="/", **who)
    assert done.returncode == 0, done.stderr
    for name, doc in json.loads(done.stdout).items():
        assert (doc["retcode"], "the user that the master runs as" in doc.get("error", "")) == (77, True), (name, doc)
