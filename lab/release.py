"""Runs a lab on release 0.1.0, which is taken from the repository's history."""

import functools
import subprocess
from pathlib import Path

from lab.processes import make_folder
from lab.programs import MissingProgram, find_program

COMMIT = "3ccae41"


@functools.cache
def release_path() -> str:
    """Give the PYTHONPATH under which Salt loads the release instead of this checkout."""
    folder, git = make_folder(), find_program("git")
    archive = subprocess.run([git, "archive", COMMIT], cwd=Path(__file__).parent.parent, capture_output=True)
    if archive.returncode:
        raise MissingProgram(f"Commit {COMMIT} is not in this clone. Run git fetch --unshallow.")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return str(folder / "src")
