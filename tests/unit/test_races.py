"""What readers and the engine conclude while a job's records are on their way, or after they are lost."""

import os
import time
from contextlib import closing

import pytest

from saltext.reconcile.commands import gate
from saltext.reconcile.commands.arguments import CommandError
from saltext.reconcile.commands.lookup import Lookup
from saltext.reconcile.commands.rerun import order_again
from saltext.reconcile.daemon.keeper import Keeper
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.document import document
from saltext.reconcile.ledger.records import Job
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master import intake
from saltext.reconcile.master.shelf import Shelf
from saltext.reconcile.master.site import Site
from saltext.reconcile.seams.publications import published
from saltext.reconcile.verdicts.returns import Return
from tests.unit.verdict_builders import policy

pytestmark = pytest.mark.once

OLD, NEW = "20270101120000000001", "20270101120000000002"


@pytest.fixture
def site(tmp_path):
    opts = {"__role": "master", "engines": ["reconcile"], "master_job_cache": "local_cache", "hash_type": "sha256"}
    made = Site({**opts, "cachedir": str(tmp_path)})
    made.board.post(pid=os.getpid(), heartbeat=time.time() + 3600)
    return made


def publication(site, jid, minions=("web1",)):
    return published(site, {"jid": jid, "fun": "cmd.run", "arg": ["deploy"], "tgt": "*", "minions": minions}, {})


def returned(site, jid, code):
    return intake.take(site, jid, Return("web1", "cmd.run", ["deploy"], "said", code, not code)).record


def drain(site):
    with closing(Keeper(site)) as keeper:
        keeper.tick()


def test_the_gate_goes_by_the_newest_job_while_its_verdict_is_in_the_journal(site):
    def passes():
        with Lookup(site) as lookup:
            return gate.on_fleet(lookup, ["web1"], "cmd.run", ["deploy"], gate.Terms((), {}, 0)).passed

    site.record(*publication(site, OLD), returned(site, OLD, 0))
    drain(site)
    assert passes()
    site.record(*publication(site, NEW))
    drain(site)
    site.record(returned(site, NEW, 1))
    assert not passes()


def test_no_first_part_of_a_publication_looks_settled(site):
    records = [returned(site, NEW, 0), *publication(site, NEW, ["web1", "web2"])]
    with closing(SqliteLedger(None)) as ledger:
        for record in records:
            ledger.apply([record])
            ledger.read_job(job := Job(NEW))
            assert not document(job, time.time(), lambda _: None)["settled"]


@pytest.mark.parametrize(("enforced_since", "status"), [(0, "failed"), (2**40, "warning")])
def test_only_a_job_from_before_the_engine_is_judged_from_the_job_cache(site, monkeypatch, enforced_since, status):
    """Later, the cached retcode 1 may be what a policy made of an exit 0."""
    site.board.post(enforced_since=enforced_since)
    site.shelf.offer(None, {"reconcile": {"policies": {"one": policy(when={"retcode": 1})}}})
    with Lookup(site) as lookup:
        monkeypatch.setattr(lookup.cache, "load", lambda _: {"fun": "cmd.run", "arg": ["deploy"], "tgt": "*"})
        monkeypatch.setattr(lookup.cache, "returns", lambda _: {"web1": {"return": "said", "retcode": 1}})
        assert lookup.document(lookup.require(NEW))["status"] == status


def test_a_slow_pillar_does_not_undo_one_that_was_read_after_it(site):
    began = time.time() - 1
    site.shelf.offer("web1", {})
    site.shelf.overhear("web1", {"reconcile": {"policies": {"one": policy()}}}, None, began, refresh=True)
    assert returned(site, NEW, 3).row.status == "failed"


@pytest.mark.parametrize("kept", [0, 20])
def test_policies_that_a_power_cut_left_cut_short_are_written_anew(tmp_path, kept):
    pillar = {"reconcile": {"policies": {"one": policy()}}}
    Shelf(tmp_path).offer(None, pillar)
    (stored,) = (tmp_path / "sets").iterdir()
    os.truncate(stored, kept)
    restarted = Shelf(tmp_path)
    assert restarted.offer(None, pillar)
    assert list(restarted.policy_set(restarted.revision(None))["policies"]) == ["one"]


def test_rerun_leaves_out_an_offline_minion_that_is_known_to_have_applied_states(site):
    site.record(
        *publication(site, NEW, ()),
        entries.note(NEW, "progress", "web1 0", ["web1", "migrate"]),
        *entries.silent_records(NEW, "cmd.run", ["web1"], "offline", "Silent."),
    )
    with Lookup(site) as lookup, pytest.raises(CommandError, match="went offline with the job begun: web1"):
        order_again(lookup, NEW, ())


def test_a_master_knows_its_former_names(site):
    site.note_start()
    moved = Site({**site.opts, "id": "another"})
    moved.note_start()
    assert moved.names() == {site.name, moved.name}


def test_a_return_that_salt_has_not_cached_yet_is_waited_for(site, monkeypatch):
    site.opts["job_cache"] = True
    site.record(*publication(site, NEW), returned(site, NEW, 0))
    answers = iter([{}, {"web1": {"return": "said"}}])
    with Lookup(site) as lookup:
        monkeypatch.setattr(lookup.cache, "returns", lambda *_: next(answers))
        monkeypatch.setattr("saltext.reconcile.commands.lookup._CACHING_SECONDS", 3600)
        assert lookup.returns(lookup.require(NEW))["web1"].value == "said"
