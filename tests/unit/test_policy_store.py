"""Stored policies outlive a damaged file and a cleared cache, and `status` says so when they do not."""

import random
import shutil
import time

import pytest

from saltext.reconcile.commands.admin.status import status
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.pillar import compiling
from saltext.reconcile.policy.store import MASTER

GARBAGE = [b"", b"{", b"[]", b"null", b"\xff\x00", b'{"revision": 7}', b'{"revision": "../x"}', b'{"policies": {}}']
BROKEN = {"_errors": ["It does not render."]}


def strict(name):
    policy = {"match": {"fun": "test.ping"}, "when": {"retcode": 0}, "outcome": "failed", "reason": "Never."}
    return {"reconcile": {"policies": {name: policy}}}


def start(tmp_path):
    """The config of a master that has just started, and remembers nothing."""
    folders = {"cachedir": str(tmp_path / "cache"), "pki_dir": str(tmp_path / "pki")}
    return MasterConfig.read({"__role": "master", "engines": ["reconcile"], **folders})


@pytest.fixture
def revision(tmp_path):
    store = policy_store(start(tmp_path))
    assert store.offer(MASTER, strict("all"))
    assert store.offer("web1", strict("own"))
    store.offer("web2", BROKEN)
    return store.book("web1").revision


def garble(folder, seed):
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        path.write_bytes(random.Random(f"{seed}{path.name}").choice(GARBAGE))


@pytest.mark.parametrize("seed", [None, *range(6)])
def test_the_last_good_policies_stay_in_force_without_the_cache(tmp_path, revision, seed):
    shutil.rmtree(tmp_path / "cache") if seed is None else garble(tmp_path / "cache", seed)
    config = start(tmp_path)
    policy_store(config).offer(MASTER, BROKEN)
    assert policy_store(config).book("web1").revision == revision
    assert any("last good policies stay in force" in line for line in status(config).problems)


@pytest.mark.parametrize("lost", ["", "sets"])
@pytest.mark.parametrize("seed", range(3))
def test_status_says_when_no_copy_is_left(tmp_path, revision, lost, seed):
    garble(tmp_path / "cache/reconcile/policies" / lost, seed)
    garble(tmp_path / "pki/reconcile-policies" / lost, seed)
    config = start(tmp_path)
    store = policy_store(config)
    store.offer(MASTER, BROKEN)
    assert store.book("web1").revision != revision
    problems = [line for line in status(config).problems if "(the master)" in line]
    assert ["no earlier policies" in line for line in problems] == [True]

    assert store.offer(MASTER, strict("all"))
    assert store.offer("web1", strict("own"))
    assert store.book("web1").revision == revision


@pytest.mark.parametrize("asks_first", ["status", "worker"])
def test_a_pointer_to_a_set_that_never_was_gives_way_to_its_copy(tmp_path, revision, asks_first):
    for path in (tmp_path / "cache/reconcile/policies/owners").iterdir():
        path.write_text('{"revision": "aaaaaaaaaaaa"}')
    config = start(tmp_path)
    policy_store(config).offer(MASTER, BROKEN)
    if asks_first == "worker":
        assert policy_store(config).book("web1").revision == revision
    assert any("(the master)" in line and "stay in force" in line for line in status(config).problems)


def test_policies_that_were_taken_out_of_pillar_do_not_come_back(tmp_path, revision):
    store = policy_store(start(tmp_path))
    store.offer(MASTER, {})
    store.offer("web1", {})
    shutil.rmtree(tmp_path / "cache")
    assert policy_store(start(tmp_path)).book("web1").revision == store.book("nobody").revision


@pytest.mark.parametrize("garbage", [*GARBAGE, b"inf", b"9" * 50])
def test_a_damaged_time_of_reading_does_not_hold_up_a_good_pillar(tmp_path, revision, garbage):
    store = policy_store(start(tmp_path))
    (store.folder / "read-at").write_bytes(garbage)
    now = time.time()
    compiling._offer_in_order(store, strict("new"), now)
    compiling._offer_in_order(store, strict("older"), now - 1)
    assert list(store.policy_set(store.revision(MASTER))["policies"]) == ["new"]
