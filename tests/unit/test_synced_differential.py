"""A sample of `python -m bench.differential --synced`. It runs in a process of its own, since it patches Salt."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_with_the_minion_side_a_forgiven_run_does_the_work_of_one_that_passed():
    command = [sys.executable, "-m", "bench.differential", "0", "40", "--synced"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["with Jinja: rightly green"] >= 30
