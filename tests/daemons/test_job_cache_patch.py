"""The patch that spares `store_job` the minion list is at work, and leaves the job cache as stock Salt would."""

import contextlib
import functools
import os
import shutil
from pathlib import Path

import pytest
import salt.config
import salt.minion
import salt.utils.jid
import salt.utils.job

from lab import wait_until
from saltext.reconcile.patches.speed_ups import job_cache

JID = "20270101120000000000"


def reads_the_minion_list(lab):
    """The list is swapped for a pipe, which has a reader only if somebody opens it."""
    gate = lab.root / "list-swapped"
    job = lab.publish(
        "web1", "cmd.run", f"until rm {gate} 2>/dev/null; do sleep 0.1; done", kwarg={"python_shell": True}
    )
    folder = Path(salt.utils.jid.jid_dir(job.jid, str(lab.master.cachedir / "jobs"), "sha256"))
    listed = folder / ".minions.p"
    content = wait_until(lambda: listed.exists() and listed.read_bytes(), "the minion list")
    listed.unlink()
    os.mkfifo(listed)
    gate.touch()
    cached = folder / "web1" / "return.p"

    def opened():
        with contextlib.suppress(OSError):
            return os.open(listed, os.O_WRONLY | os.O_NONBLOCK)
        return None

    pipe = wait_until(lambda: opened() or cached.exists(), "a reader of the list, or the return in the job cache")
    lab.write(listed, content)
    if pipe is True:
        return False
    os.write(pipe, content)
    os.close(pipe)
    wait_until(cached.exists, "the return in the job cache")
    return True


@pytest.mark.salt_since(3006, 3)
def test_only_stock_salt_reads_the_minion_list_for_a_return(lab, stock):
    assert reads_the_minion_list(stock)
    assert not reads_the_minion_list(lab)


@pytest.mark.salt_since(3006, 3)
def test_the_job_cache_ends_up_the_same(make_lab):
    """For a published job, one that the master never heard of, and one whose load is empty."""
    published = {"jid": JID, "fun": "test.ping", "arg": [], "tgt": "web*", "tgt_type": "glob"}
    master = make_lab(engine=False, minions=(), start=False).master
    opts, cache = salt.config.master_config(str(master.conf_file)), master.cachedir
    mminion = salt.minion.MasterMinion(opts, states=False, rend=False)
    spared = functools.partial(job_cache.store_job, salt.utils.job.store_job)

    def cache_after(load, store_job):
        if load is not None:
            mminion.returners["local_cache.save_load"](JID, load, minions=["web1", "web2"])
            mminion.returners["local_cache.save_minions"](JID, ["web1", "web2"])
        ret = {"jid": JID, "id": "web1", "fun": "test.ping", "return": True, "retcode": 0}
        store_job(opts, ret, mminion=mminion)
        files = [path for path in (cache / "jobs").rglob("*") if path.is_file()]
        found = {path: path.read_bytes() for path in files}
        shutil.rmtree(cache / "jobs")
        return found

    for load in (published, None, {}):
        theirs = cache_after(load, salt.utils.job.store_job)
        assert any(path.name == "return.p" for path in theirs)
        assert cache_after(load, spared) == theirs


def test_other_job_caches_are_left_alone():
    mminion = object()
    assert job_cache.store_job(lambda *args: args[3], {"master_job_cache": "pgjsonb"}, {}, None, mminion) is mminion
