"""What a user installs is all that a checkout has."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LOADER_FOLDERS = ("engines", "executors", "output", "runners", "states")


@pytest.mark.once
def test_the_wheel_has_every_file_and_its_entry_point_finds_them(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("src", *LOADER_FOLDERS):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    files = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "import sys; from setuptools.build_meta import build_wheel; build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True, capture_output=True)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    assert shipped == {name[4:] if name.startswith("src/") else f"saltext/reconcile/{name}" for name in files}

    ask = "from saltext.reconcile.entry import loader_dirs; print(*(dirs[0] for dirs in loader_dirs().values()))"
    env = {**os.environ, "PYTHONPATH": str(site)}
    found = subprocess.run([sys.executable, "-S", "-c", ask], env=env, check=True, capture_output=True, text=True)
    assert found.stdout.split() == [str(site / "saltext/reconcile" / folder) for folder in LOADER_FOLDERS]


@pytest.mark.parametrize("folder", ["policy", "judge", "ledger"])
def test_the_core_imports_no_salt(folder):
    modules = [
        f"saltext.reconcile.{folder}.{path.stem}" for path in (ROOT / "src/saltext/reconcile" / folder).glob("*.py")
    ]
    check = f"import sys, {', '.join(modules)}; sys.exit('salt' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
