"""The ledger knows a step by a keyed digest, and a resume still knows the steps that release 0.2.0 stored."""

import hashlib

import pytest

from saltext.reconcile.commands.sending.resume_checks import inspect_runs
from saltext.reconcile.judge.orchestration.requisites import digest_of
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import RecordedJob
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.step_records import BEGAN
from saltext.reconcile.orchestration.earlier_runs import read_progress
from saltext.reconcile.orchestration.progress import ProgressNotes
from saltext.reconcile.packing import pack
from saltext.reconcile.storage.lookup import Lookup

pytestmark = pytest.mark.once
LOW = {"state": "cmd", "fun": "run", "__id__": "login", "name": "mysql -phunter2"}
PLAIN = hashlib.sha256(pack(tag_of(LOW))).hexdigest()[:16]


def master(folder):
    opts = {"__role": "master", "engines": ["reconcile"], "cachedir": str(folder), "master_job_cache": "local_cache"}
    return MasterConfig.read(opts)


def run_with(key, digest):
    job = RecordedJob("1")
    job.notes[BEGAN, ""] = entries.note("1", BEGAN, "", {"key": key, "id": "login", "digest": digest})
    return job


def test_a_step_that_was_stored_under_plain_hashes_is_the_same_step(tmp_path):
    notes = ProgressNotes(master(tmp_path), "2")
    with Lookup(notes.config) as lookup:
        progress = read_progress(lookup, run_with(PLAIN, digest_of(LOW)))
        assert inspect_runs(lookup, progress).refusals == []
    assert progress.steps[notes.key(LOW)].began.digest == notes.digest(LOW)
    assert PLAIN not in notes.key(LOW)


def test_a_run_under_another_key_is_not_silently_run_again(tmp_path):
    other = ProgressNotes(master(tmp_path / "other"), "1")
    with Lookup(master(tmp_path / "this")) as lookup:
        progress = read_progress(lookup, run_with(other.key(LOW), other.digest(LOW)))
        (refusal,) = inspect_runs(lookup, progress).refusals
    assert "another master key" in refusal
