"""The package, built and installed as a user would, in an environment that has only Salt."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import salt.version

from lab import wait_until

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
FOLDERS = ("src", "engines", "executors", "output", "runners", "states")
VERSION = "98.7.6"
FORGIVE = {
    "policies": {"three": {"match": {"fun": "cmd.run"}, "when": {"retcode": 3}, "outcome": "ok", "reason": "Fine."}}
}


def run(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, env={**os.environ, "UV_SYSTEM_CERTS": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*args):
    return run(ROOT / ".venvs/tools/bin/uv", *args)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of this checkout's files, with a release tag."""
    folder = tmp_path_factory.mktemp("repository")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "commit --message Release", f"tag v{VERSION}"):
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob(f"*-{VERSION}-*.whl"))


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, "pip", f"salt=={salt.version.__version__}")
    return folder


@pytest.fixture
def bare_lab(make_lab, venv, monkeypatch):
    """A lab whose programs each start anew, and so see what is installed at that moment."""
    monkeypatch.setenv("LAB_FRESH", "1")
    uv("pip", "uninstall", "--python", venv, "saltext-reconcile")
    # The lab has a home of its own, and pip needs this one's settings.
    monkeypatch.setenv("XDG_CONFIG_HOME", os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")))
    return lambda **options: make_lab(venv=venv, start=False, master={"worker_threads": 1}, **options)


def test_the_wheel_has_every_file(repository, wheel):
    files = run("git", "ls-files", *FOLDERS, cwd=repository).split()
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {name[4:] if name.startswith("src/") else f"saltext/reconcile/{name}" for name in files}


def test_the_client_installs_and_runs_without_salt(wheel, tmp_path):
    uv("venv", "--python", sys.executable, tmp_path)
    uv("pip", "install", "--python", tmp_path, "--only-binary", ":all:", wheel)
    assert "salt" not in uv("pip", "list", "--python", tmp_path).split()
    assert run(tmp_path / "bin/salt-reconcile", "--version") == f"salt-reconcile {VERSION}\n"


def test_a_git_url_installs_as_salt_pip_does_it(bare_lab, repository, venv, tmp_path):
    """salt-pip installs into a folder of its own, leaves Salt's packages as they are, and has no compiler."""
    pins = tmp_path / "pins.txt"
    pins.write_text(uv("pip", "list", "--python", venv, "--format=freeze"))
    extras = tmp_path / "extras"
    options = ("--target", extras, "--constraint", pins, "--only-binary", ":all:", "--no-compile")
    run(venv / "bin/pip", "install", *options, f"git+file://{repository}")
    assert not (extras / "salt").exists()

    lab = bare_lab()
    lab.env["PYTHONPATH"] = str(extras)
    lab.set_policies(FORGIVE)
    lab.start()
    assert lab.job("web1", "cmd.run", "exit 3").only["retcode"] == 0
    status = lab.salt_run("reconcile.status")
    assert (status.code, status.json["version"], status.json["problems"]) == (0, VERSION, [])


def test_the_formula_installs_the_wheel_and_puts_it_back(bare_lab, wheel, venv):
    """This Salt came from pip, so the salt-pip on its PATH refuses to run."""
    lab = bare_lab(engine=False)
    shutil.copytree(ROOT / "contrib/formula/reconcile", lab.root / "salt/reconcile")
    restarts = lab.root / "restarts"
    settings = {"source": str(wheel), "master_config_dir": str(lab.master.conf_dir)}
    settings |= {f"restart_{role}": f"echo {role} >> {restarts}" for role in ("master", "minion")}
    lab.set_pillar({"reconcile_formula": settings}, "web1")
    lab.set_policies(FORGIVE)
    lab.start()
    assert lab.job("web1", "cmd.run", "exit 3").only["retcode"] != 0

    applied = lab.job("web1", "state.apply", "reconcile.master,reconcile.minion").only
    assert applied["retcode"] == 0, applied["return"]
    wait_until(lambda: sorted(restarts.read_text().split()) == ["master", "minion"], "both restarts")
    assert "reconcile_minion_side: True" in (lab.minions["web1"].conf_dir / "minion.d/reconcile.conf").read_text()

    # An upgrade of Salt drops the package, and restarts the minion.
    lab.minions["web1"].kill()
    lab.master.restart()
    assert lab.salt_run("reconcile.status").json["version"] == VERSION
    lab.master.kill()
    uv("pip", "uninstall", "--python", venv, "saltext-reconcile")
    restarts.write_text("")
    lab.start()
    wait_until(lambda: "master" in restarts.read_text(), "the schedule to install the package and ask for a restart")
    lab.restart_master()
    assert lab.job("web1", "cmd.run", "exit 3").only["retcode"] == 0
