"""Only the minions that a job targeted, and the syndics that the master knows, speak for it."""

import pytest

from lab import wait_until
from lab.fake import FakeMinion, new_jid
from tests.daemons.records import statuses

pytestmark = pytest.mark.once


def result(jid, minion, code, fun="test.ping"):
    return {"jid": jid, "id": minion, "fun": fun, "fun_args": [], "return": not code, "retcode": code}


def relayed(jid, sender, minion, code):
    returns = {minion: {"return": not code, "retcode": code}}
    return {"cmd": "_syndic_return", "id": sender, "load": [{**result(jid, sender, code), "return": returns}]}


def passed_on(jid, sender, syndic):
    event = {"tag": f"syndic/{syndic}/job/{jid}/new", "data": {"jid": jid, "fun": "test.ping", "minions": []}}
    return {"cmd": "_minion_event", "id": sender, "events": [event]}


def gate(lab, minion, fun):
    lab.write_sls("gate", f"gate: {{reconcile.gate: [tgt: {minion}, fun: {fun}]}}")
    return lab.salt_run("state.orchestrate", "gate").code


@pytest.fixture(scope="module")
def top(make_module_lab):
    """A master of masters that names no syndic. Its minions send what a test gives them."""
    lab = make_module_lab(minions=(), master={"order_masters": True, "syndic_wait": 0.1})
    return lab, FakeMinion(lab)


@pytest.fixture(scope="module")
def named(make_module_lab):
    master = {"order_masters": True, "syndic_wait": 0.1, "timeout": 1, "gather_job_timeout": 1}
    lab = make_module_lab(minions=(), engine={"syndics": ["east*"]}, master=master)
    return lab, FakeMinion(lab)


def test_a_return_that_was_not_asked_for_is_shown_and_does_not_stretch_a_budget(top):
    lab, fake = top
    lab.set_policies({"budgets": {"half": {"match": {"fun": "test.arg"}, "failed": "50%", "reason": "Half will do."}}})
    jid = fake.new_job("test.arg", names=["asked"])
    fake.send([result(jid, "other", 0, "test.arg"), result(jid, "asked", 1, "test.arg")])
    doc = lab.lookup(jid, "wait=60")
    assert (doc["retcode"], statuses(doc)) == (1, {"asked": "failed"})
    assert doc["uncounted"] == [{"minion": "other", "status": "ok", "relayed_by": None}]
    assert "other" in lab.salt_run("jobs.lookup_jid", jid).json  # Salt stores it like any other.
    assert gate(lab, "other", "test.arg") == 1


def test_the_gate_goes_by_the_masters_clock_and_not_by_the_jid(top):
    lab, fake = top
    fake.send([{**result("29990101000000000000", "fast", 0, "test.echo"), "schedule": "hourly"}])
    assert gate(lab, "fast", "test.echo") == 0
    fake.send([{**result(new_jid(), "fast", 1, "test.echo"), "schedule": "hourly"}])
    assert gate(lab, "fast", "test.echo") == 1


@pytest.mark.parametrize("order", [1, -1])
def test_no_relayed_return_outranks_a_minions_own(top, order):
    lab, fake = top
    jid = fake.new_job("test.ping", names=["web"])
    fake.send([result(jid, "web", 1), relayed(jid, "liar", "web", 0)][::order])
    assert statuses(lab.lookup(jid, "wait=60")) == {"web": "failed"}


def test_no_sender_can_excuse_a_minion_that_has_a_key_here(top):
    lab, fake = top
    jid = fake.new_job("test.ping", names=["down", "liar"])
    fake.send([passed_on(jid, "liar", "down"), result(jid, "liar", 0)])
    assert set(lab.lookup(jid)["minions"]) == {"down", "liar"}


def test_status_warns_until_the_syndics_are_named(top, named):
    unnamed = top[0].salt_run("reconcile.status")
    assert (unnamed.code, ["option syndics" in line for line in unnamed.json["warnings"]]) == (0, [True])
    assert named[0].salt_run("reconcile.status").json["warnings"] == []


def test_only_a_named_syndic_speaks_for_others(named):
    lab, fake = named
    jid = fake.new_job("test.ping", names=["down", "below", "east1", "liar"])
    fake.send([relayed(jid, "liar", "down", 0), passed_on(jid, "liar", "liar")])
    fake.send([relayed(jid, "east1", "below", 0), passed_on(jid, "east1", "east1")])
    doc = lab.lookup(jid, "wait=60")
    assert statuses(doc) == {"below": "ok", "down": "offline", "liar": "offline"}
    assert doc["uncounted"] == [{"minion": "down", "status": "ok", "relayed_by": "liar"}]
    assert lab.wait_return(jid, "down")["retcode"] == 0  # Salt believes it, and the return is not lost.
    assert wait_until(lambda: lab.events.matching(f"reconcile/job/{jid}/done"))[0].data["status"] == "offline"


def test_a_name_without_a_key_counts_only_if_the_whole_target_is_meant_for_it(lab):
    for tgt, minions in (("L@web1,ghost and web*", {"web1"}), ("L@web1,ghost and *", {"web1", "ghost"})):
        job = lab.salt_run("reconcile.run", tgt, "test.ping", "tgt_type=compound").json
        assert (set(job["minions"]), job["retcode"]) == (minions, 3 if "ghost" in minions else 0)
