"""The same job on the same files gets the same verdict, whatever is cached, whatever its jid, however slow the host."""

import hashlib
import itertools
import os
import random
import time

import pytest

from bench.state_trees import FORGIVABLE, generate
from lab import wait_until
from saltext.reconcile import sls_files
from saltext.reconcile.declarations import library as library_module
from saltext.reconcile.declarations.library import FileView
from saltext.reconcile.declarations.names import HOLE
from saltext.reconcile.engine.sls_index import SlsIndexer
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.policy.store import MASTER
from tests.unit.verdict_builders import ONCHANGES_SKIPPED, command_state, job, policy, run, state

pytestmark = pytest.mark.once

JIDS = ("19700101000000000000", "29991231235959999999", "deploy-42")
SITE = "quiet: file.managed\nreport: cmd.run\nrestart: {service.running: [onchanges: [%s]]}\n"
RETURN = run(
    state("quiet"),
    command_state(),
    state("restart", comment=ONCHANGES_SKIPPED, function="service.running"),
    args=["site"],
)


class Site:
    def __init__(self, folder, files):
        self.root = folder / "salt"
        opts = {"__role": "master", "id": "master", "cachedir": str(folder / "cache"), "root_dir": str(folder)}
        self.config = MasterConfig.read({**opts, "file_roots": {"base": [str(self.root)]}, "engines": ["reconcile"]})
        assert policy_store(self.config).offer(MASTER, {"reconcile": {"policies": {"p": policy({"id": FORGIVABLE})}}})
        for path, text in files.items():
            self.write(path, text)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def new_worker(self):
        return MasterJudge(self.config, policy_store(self.config))

    def publish(self, jid, ret):
        self.new_worker().note_publication(jid, ret.fun)
        self.let_the_clock_tick()

    def serve(self, path):
        """Leave the note that Salt's fileserver writes when a minion asks for a file."""
        file, note = self.root / path, self.config.folder.parent / f"roots/hash/base/{path}.hash.sha256"
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{hashlib.sha256(file.read_bytes()).hexdigest()}:{file.stat().st_mtime}")
        self.let_the_clock_tick()

    def let_the_clock_tick(self, seconds=0.0):
        moment, probe = time.time() + seconds, self.root.parent / "clock"
        wait_until(lambda: probe.touch() or probe.stat().st_ctime > moment, "the file system's clock", every=0.002)


def verdict_of(worker, ret, jid="1"):
    return worker.judge_return(jid, ret).judgement.verdict


def random_run(site, rng, highstate):
    """A return for most of the states that the files declare. Any return will do to compare verdicts."""
    view = FileView(sls_files.library(site.config.opts))
    paths = sorted(copy.path for copy in view.files.sls_copies("site", None))
    files = [file for path in paths for file in view.sls(path[:-4].removesuffix("/init").replace("/", "."), None)]
    states = []
    for each in (each for file in files for each in file.states if HOLE not in each.id and rng.random() < 0.9):
        if each.id == FORGIVABLE:
            states.append(command_state(each.id, rng.choice([0, 3, 3]), __sls__=each.sls))
        else:
            comment = rng.choice(["", "", ONCHANGES_SKIPPED])
            states.append(state(each.id, comment=comment, function=f"{each.module}.run", __sls__=each.sls))
    return run(*states, args=[] if highstate else ["site", *rng.choice([[], ["exclude=nosuch"]])])


def test_the_verdict_depends_on_no_cache_no_jid_and_no_clock(tmp_path, monkeypatch):
    outcomes = set()
    for seed in range(25):
        rng, tree = random.Random(seed), generate(seed, "report")
        site = Site(tmp_path / str(seed), tree.files)
        if seed % 3 == 0:
            site.write("firewall.sls", "#!jinja|yamll\nrules: test.nop\n")
            site.write("site/more.sls", "include: [firewall]\nmore: test.nop\n")
        ret = random_run(site, rng, tree.highstate)
        for jid in JIDS:
            site.publish(jid, ret)
        site.let_the_clock_tick(0.02)  # A file that is newer than that is not cached.
        warm = site.new_worker()
        found = [verdict_of(warm, ret, jid) for jid in JIDS]
        # No time passes at all, or an hour with each look at the clock.
        for seconds in (0, 3600):
            with monkeypatch.context() as patch:
                for name in ("thread_time", "process_time", "monotonic", "perf_counter"):
                    patch.setattr(time, name, itertools.count(0, seconds).__next__)
                found.append(verdict_of(site.new_worker(), ret, JIDS[0]))
        SlsIndexer(site.config).tick()
        found.append(verdict_of(site.new_worker(), ret, JIDS[0]))
        assert len(set(found)) == 1, (seed, found)
        outcomes.add((found[0].status, found[0].policy))
    assert outcomes >= {("warning", "p"), ("failed", "p"), ("failed", "builtin:dropped-states")}


def test_a_worker_parses_only_what_the_index_lacks(tmp_path, monkeypatch):
    site = Site(tmp_path, {"site.sls": SITE % "quiet" + "include: ['{{ role }}']", "db.sls": "db: pkg.installed"})
    site.let_the_clock_tick(0.02)
    SlsIndexer(site.config).tick()
    parsed, parse = [], library_module.parse
    monkeypatch.setattr(library_module, "parse", lambda *args: parsed.append(args[1]) or parse(*args))
    assert verdict_of(site.new_worker(), RETURN).passed
    assert parsed == []
    site.write("db.sls", "extend: {restart: {service: [onchanges: [report]]}}")
    site.publish("2", RETURN)
    assert "salt://db.sls line 1" in verdict_of(site.new_worker(), RETURN, "2").reason
    assert parsed == ["db.sls"]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b"site", b"sits"), bytes.upper])
def test_a_damaged_index_changes_no_verdict(tmp_path, damage):
    site = Site(tmp_path, {"site.sls": SITE % "report"})
    site.let_the_clock_tick(0.02)
    SlsIndexer(site.config).tick()
    index = site.config.folder / "sls-index"
    index.write_bytes(damage(index.read_bytes()))
    assert "onchanges is set" in verdict_of(site.new_worker(), RETURN).reason


def _replace_keeping_times(path):
    times = path.stat()
    path.write_text(SITE % "quiet" + "# Another file.")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        (lambda path: path.chmod(0o600), True),
        (lambda path: path.touch(), True),
        (lambda path: path.write_text(SITE % "quiet"), True),
        (lambda path: path.with_name("db.sls").chmod(0o600), True),
        (lambda path: path.write_text(SITE % "quiet" + "# An edit."), False),
        (_replace_keeping_times, False),
    ],
    ids=["chmod", "touch", "the same text", "chmod of a file that was never served", "edit", "cp -p"],
)
@pytest.mark.parametrize("warm", [False, True])
def test_only_a_change_of_content_during_a_run_counts(tmp_path, change, passes, warm):
    site = Site(tmp_path, {"site.sls": SITE % "quiet", "db.sls": "db: pkg.installed"})
    site.write("top.sls", "base: {'*': [site], 'G@role:db': [db]}")
    ret, worker = job("state.highstate", RETURN.value, 2), site.new_worker()
    site.publish("1", ret)
    site.serve("site.sls")
    assert not warm or verdict_of(worker, ret).passed
    change(site.root / "site.sls")
    found = verdict_of(worker, ret)
    assert (found.passed, "changed after the job started" in found.reason) == (passes, not passes)


def test_odd_files_in_the_tree_stop_neither_the_engine_nor_a_worker(tmp_path):
    site = Site(tmp_path, {"site.sls": SITE % "quiet" + "include: ['{{ role }}']", "caf\udce9.sls": "a: test.nop"})
    (site.root / "loop.sls").symlink_to("loop.sls")
    (site.root / "gone.sls").symlink_to("nosuch")
    (site.root / "folder.sls").mkdir()
    SlsIndexer(site.config).tick()
    assert (site.config.folder / "sls-index").exists()
    assert "has a name that is not Unicode" in verdict_of(site.new_worker(), RETURN).reason
