"""Which jobs are work of one kind, which carry the same release, and what the ledger shows of their secrets."""

import hashlib

import pytest

from saltext.reconcile.ledger.records import JobInfo
from saltext.reconcile.master import gaps
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.judging import MasterJudge
from saltext.reconcile.model.gaps import first_since
from saltext.reconcile.model.targets import as_compound, is_by_id
from saltext.reconcile.model.work_kinds import WorkKind

pytestmark = pytest.mark.once


def master(folder, key=b"private"):
    (folder / "pki").mkdir(parents=True)
    (folder / "pki/master.pem").write_bytes(key)
    opts = {"__role": "master", "engines": ["reconcile"], "cachedir": str(folder), "pki_dir": str(folder / "pki")}
    return MasterConfig.read(opts)


def kind(config, fun, *args):
    args = [{**each, "__kwarg__": True} if isinstance(each, dict) else each for each in args]
    info = JobInfo.unpack(MasterJudge.of(config).job_record("1", fun, args).info)
    return WorkKind.of(fun, info.args, info.digests)


@pytest.mark.parametrize(
    ("one", "other", "same_kind", "same_release"),
    [
        (("state.apply", "app"), ("state.sls", {"mods": ["app"], "queue": True, "concurrent": False}), True, True),
        (("state.apply", "a,b"), ("state.sls", ["a", "b"], False), True, True),
        (("state.apply",), ("state.highstate", False), True, True),
        (("state.apply",), ("state.apply", "app"), False, True),
        (("state.apply", "app"), ("state.apply", "app", {"exclude": "db"}), False, True),
        (("state.apply", "app"), ("state.apply", "app", {"saltenv": "dev"}), True, False),
        (("state.apply", "app"), ("state.apply", "app", {"pillarenv": "dev"}), True, False),
        (("state.apply", {"pillar": {"v": 1}}), ("state.apply", {"pillar": {"v": 2}}), True, False),
        (("state.apply", {"pillar": {"v": 1}}), ("state.apply",), True, False),
        (("state.apply", {"pillar": {"a": 1, "b": 2}}), ("state.apply", 'pillar={"b": 2, "a": 1}'), True, True),
        (("app.do", {"password": "a"}), ("app.do", {"password": "a"}), True, True),
        (("app.do", {"password": "a"}), ("app.do", {"password": "b"}), False, False),
    ],
)
def test_kinds_and_releases(tmp_path, one, other, same_kind, same_release):
    config = master(tmp_path)
    first, second = kind(config, *one), kind(config, *other)
    assert (first.is_same_kind(second), first.is_same_release(second)) == (same_kind, same_release)


def test_a_digest_depends_on_the_masters_key_and_an_unknown_pillar_is_never_the_same(tmp_path):
    job = ("app.do", {"password": "hush", "pillar": {"v": 1}})
    ours, peer, other = (
        kind(master(tmp_path / name, key), *job) for name, key in (("a", b"1"), ("b", b"1"), ("c", b"2"))
    )
    assert (ours.is_same_release(peer), ours.is_same_kind(other), ours.is_same_release(other)) == (True, True, False)
    assert hashlib.sha256(b"1").hexdigest()[:4] not in ours.pillar
    stored = WorkKind.of("state.apply", [{"pillar": "<redacted>", "__kwarg__": True}], {})
    assert not stored.is_same_release(stored)


@pytest.mark.parametrize(
    ("tgt", "tgt_type", "words", "by_id"),
    [
        ("role:front end", "grain", ["G@role:front end"], False),
        (["a", "b"], "list", ["L@a,b"], True),
        ("web* and not L@web1", "compound", ["web*", "and", "not", "L@web1"], True),
        ("web* and I@tier:gold", "compound", ["web*", "and", "I@tier:gold"], False),
    ],
)
def test_targets_as_compound_ones(tgt, tgt_type, words, by_id):
    assert (as_compound(tgt, tgt_type), is_by_id(tgt, tgt_type)) == (words, by_id)


def test_a_full_disk_is_a_gap_only_for_the_jobs_that_began_before_it(tmp_path):
    config = master(tmp_path)
    HealthFile.of(config).fault("journal", "The disk is full.", lasting=True, unrecorded=3)
    (gap,) = gaps.read(config)
    assert (first_since([gap], gap.at - 1), first_since([gap], gap.at + 1)) == (gap, None)
    assert first_since([gap], gap.at - 1, known=[gap.at]) is None
