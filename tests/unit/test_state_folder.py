"""Where a master keeps its state, and the move out of the cache."""

import errno
import itertools
import os
import pwd
import shutil
import signal
import sys
from pathlib import Path

import pytest

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.own_files import state_folder

OLD = {"ledger.db": b"db", "ledger.db-wal": b"wal", "journal/1-a": b"j", "policies/sets/a": b"p", "rollouts/1": b"r"}


def read(root, cachedir="var/cache/salt/master", user="root", **options):
    folders = {"root_dir": str(root), "cachedir": f"{root}/{cachedir}", "pki_dir": f"{root}/etc/salt/pki/master"}
    return MasterConfig.read({"__role": "master", "engines": [{"reconcile": options}], "user": user, **folders})


def content(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def released(root):
    config = read(root)
    for name, data in OLD.items():
        (config.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (config.folder / name).write_bytes(data)
    return config


def across_file_systems(*_):
    raise OSError(errno.EXDEV, "Invalid cross-device link")


@pytest.fixture(autouse=True)
def mounts(monkeypatch, tmp_path_factory):
    path = tmp_path_factory.mktemp("proc") / "mounts"
    path.write_text("/dev/vda / ext4 rw 0 0\n")
    monkeypatch.setattr(state_folder, "_MOUNTS", path)
    return path


def test_each_master_has_a_folder_of_its_own_under_its_root_dir(tmp_path):
    assert read(tmp_path).ledger_path == tmp_path / "var/lib/salt/master/reconcile/ledger.db"
    assert read(tmp_path, "data/cache").state_folder == tmp_path / "var/lib/salt/data-cache/reconcile"


def test_a_master_that_cannot_make_that_folder_uses_its_pki_dir_and_stays_there(tmp_path):
    other = next(each.pw_name for each in pwd.getpwall() if each.pw_uid not in (0, os.getuid()))
    folder = read(tmp_path, user=other).state_folder
    assert folder == tmp_path / "etc/salt/pki/master/reconcile"
    folder.mkdir(parents=True)
    assert read(tmp_path, user="root").state_folder == folder


def test_the_root_file_system_of_a_container_is_not_used(tmp_path, mounts):
    mounts.write_text("overlay / overlay rw 0 0\n")
    on_root = tmp_path.stat().st_dev == Path("/").stat().st_dev
    assert ("pki" in read(tmp_path).state_folder.parts) == on_root


def move_until_killed(config, calls):
    """Move in a child that gets SIGKILL before its nth call to the system. Returns whether the move ended."""
    if not (pid := os.fork()):
        count = itertools.count()

        def kill(event, _):
            if (event == "open" or event.startswith("os.")) and next(count) == calls:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill)
            state_folder.move(config.folder, config.state_home)
        finally:
            os._exit(0)
    return not os.waitpid(pid, 0)[1]


@pytest.mark.parametrize("link", [os.link, across_file_systems])
def test_the_move_can_be_killed_anywhere(tmp_path, monkeypatch, link):
    monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for calls in itertools.count():
        config = released(root := tmp_path / str(calls))
        ended = move_until_killed(config, calls)
        assert content(read(root).state_folder) == OLD
        state_folder.move(config.folder, config.state_home)
        assert not content(config.folder)
        shutil.rmtree(config.folder)
        assert content(read(root).state_folder) == OLD
        assert sorted(os.listdir(config.state_home)) == sorted({name.partition("/")[0] for name in OLD})
        if ended:
            break
    assert calls > 20


def test_files_that_cannot_be_moved_stay_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", across_file_systems)
    monkeypatch.setattr(state_folder, "_MOST_COPIED", 2)
    config = released(tmp_path)
    with pytest.raises(OSError, match="would hold up the master"):
        state_folder.move(config.folder, config.state_home)
    assert (read(tmp_path).state_folder, content(config.folder)) == (config.folder, OLD)
    assert not os.listdir(config.state_home)


def test_what_a_downgrade_left_in_the_cache_replaces_nothing(tmp_path):
    config = released(tmp_path)
    state_folder.move(config.folder, config.state_home)
    (config.folder / "ledger.db").write_bytes(b"later")
    state_folder.move(config.folder, config.state_home)
    assert (content(read(tmp_path).state_folder), content(config.folder)) == (OLD, {"ledger.db": b"later"})


def test_a_ledger_that_the_config_names_stays(tmp_path):
    config = released(tmp_path)
    state_folder.move(config.folder, config.state_home, str(config.folder / "ledger.db"))
    assert content(config.folder).keys() == {"ledger.db", "ledger.db-wal"}
    assert read(tmp_path).state_folder == config.state_home


def test_what_the_master_decides_by_comes_from_the_old_health_file_and_outlives_the_cache(tmp_path):
    config = read(tmp_path)
    HealthFile.of(config).save({"enforced_since": 5.0, "names": ["old"], "pid": 1})
    assert config.control.read()["enforced_since"] == 5
    config.control.note_start("new", enforcing=True)
    HealthFile.of(config).fault("journal", "The disk is full.")
    shutil.rmtree(config.folder)
    state = read(tmp_path).control.read()
    assert (state["enforced_since"], state["names"], "records_lost" in state) == (5, ["old", "new"], True)
