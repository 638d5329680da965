"""Only the minions that a job targeted, and the syndics that the master knows, speak for it."""

import pytest

from lab import wait_until
from lab.fake import FakeMinion, new_jid
from tests.daemons.records import statuses

pytestmark = pytest.mark.once

TOP = {"order_masters": True, "syndic_wait": 2, "timeout": 1, "gather_job_timeout": 1}


def result(jid, minion, code, fun="test.ping"):
    return {"jid": jid, "id": minion, "fun": fun, "fun_args": [], "return": not code, "retcode": code}


def relayed(jid, sender, minion, code):
    returns = {minion: {"return": not code, "retcode": code}}
    return {"cmd": "_syndic_return", "id": sender, "load": [{**result(jid, sender, code), "return": returns}]}


def from_below(sender, tag, **data):
    return {"cmd": "_minion_event", "id": sender, "events": [{"tag": tag, "data": data}]}


def passed_on(jid, sender, syndic, minions=()):
    return from_below(sender, f"syndic/{syndic}/job/{jid}/new", jid=jid, fun="test.ping", minions=list(minions))


def gate(lab, minion, fun):
    lab.write_sls("gate", f"gate: {{reconcile.gate: [tgt: {minion}, fun: {fun}]}}")
    return lab.salt_run("state.orchestrate", "gate").code


@pytest.fixture(scope="module")
def top(make_module_lab):
    """A master of masters that names no syndic. Its minions send what a test gives them."""
    lab = make_module_lab(minions=(), master=TOP)
    return lab, FakeMinion(lab)


@pytest.fixture(scope="module")
def named(make_module_lab):
    lab = make_module_lab(minions=(), engine={"syndics": ["east*"]}, master=TOP)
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
def test_no_relayed_return_outranks_a_minions_own(named, order):
    lab, fake = named
    jid = fake.new_job("test.ping", names=["web"])
    fake.send([result(jid, "web", 1), relayed(jid, "east9", "web", 0)][::order])
    assert statuses(lab.lookup(jid, "wait=60")) == {"web": "failed"}


def test_no_sender_can_excuse_a_minion_that_has_a_key_here(named):
    lab, fake = named
    jid = fake.new_job("test.ping", names=["down", "east8"])
    fake.send([passed_on(jid, "east8", "down"), result(jid, "east8", 0)])
    assert set(lab.lookup(jid)["minions"]) == {"down", "east8"}


def test_no_syndic_is_believed_until_it_is_named_and_status_gives_the_line(top, named):
    lab, fake = top
    lab.master.accept("app1")
    jid = lab.publish("app*", "test.ping").jid
    fake.send([passed_on(jid, "west", "west", ["app2"]), relayed(jid, "west", "app2", 0), result(jid, "app1", 0)])
    doc = lab.lookup(jid, "wait=60")
    assert (doc["retcode"], statuses(doc)) == (3, {"app1": "ok", "app2": "offline"})
    assert doc["uncounted"] == [{"minion": "app2", "status": "ok", "relayed_by": "west"}]
    unnamed = lab.salt_run("reconcile.status")
    assert (unnamed.code, ["'syndics: [west]'" in line for line in unnamed.json["problems"]]) == (1, [True])
    assert named[0].salt_run("reconcile.status").code == 0


def test_the_minions_of_a_syndic_that_is_down_fail_a_job_that_targets_them(named):
    lab, fake = named
    lab.master.accept("db1")

    def job(tgt, *below, tgt_type="glob"):
        jid = lab.publish(tgt, "test.ping", tgt_type=tgt_type).jid
        heard = [passed_on(jid, "east2", "east2", below)] if below else []
        fake.send([*heard, *(relayed(jid, "east2", each, 0) for each in below), result(jid, "db1", 0)])
        return jid

    up = job("db*", "db2", "db3", "db4")
    fake.send([from_below("east2", "syndic/east2/salt/key", act="delete", id="db4")])
    jids = [up, job("db*"), job("db* and not db3", tgt_type="compound"), job("db1*"), job("db*", "db2")]
    assert [statuses(lab.lookup(jid, "wait=60")) for jid in jids] == [
        {"db1": "ok", "db2": "ok", "db3": "ok", "db4": "ok"},
        {"db1": "ok", "db2": "offline", "db3": "offline"},
        {"db1": "ok", "db2": "offline"},
        {"db1": "ok"},
        {"db1": "ok", "db2": "ok"},
    ]

    lab.write_sls("ping", "ping: {salt.function: [name: test.ping, tgt: 'db[12]', timeout: 5]}")
    since, step = lab.events.mark(), lab.begin("salt-run", "state.orchestrate", "ping", "--out=json")
    fake.send(
        [
            result(
                lab.events.wait("salt/job/*/new", lambda job: job["tgt"] == "db[12]", since=since).data["jid"], "db1", 0
            )
        ]
    )
    assert (step.finish().code, "db2" in step.finish().stdout) == (1, True)


def test_an_event_in_the_form_of_anothers_return_passes_no_step(top):
    lab, fake = top
    lab.master.accept("asleep", "liar")
    lab.write_sls("ping", "ping: {salt.function: [name: test.ping, tgt: asleep, timeout: 60]}")
    since, running = lab.events.mark(), lab.begin("salt-run", "state.orchestrate", "ping", "--out=json")
    jid = lab.events.wait("salt/job/*/new", lambda job: job["tgt"] == "asleep", since=since).data["jid"]
    fake.send([from_below("liar", f"salt/job/{jid}/ret/asleep", **result(jid, "asleep", 0))])
    assert running.finish().code == 1


@pytest.mark.salt_since(3008, 0)
def test_only_the_minion_that_manages_a_resource_speaks_for_it(make_lab):
    lab = make_lab(minions=(), master={"timeout": 1, "gather_job_timeout": 1})
    fake = FakeMinion(lab)
    lab.master.accept("down")
    fake.send([{"cmd": "_register_resources", "id": "hub", "resources": {"dummy": ["dev1", "dev2", "down"]}}])
    jid = lab.publish(["dev1", "dev2", "down"], "test.ping").jid
    senders = {"dev1": "hub", "dev2": "liar", "down": "hub"}
    fake.send({**result(jid, sender, 0), "resource_id": name} for name, sender in senders.items())
    doc = lab.lookup(jid, "wait=60")
    assert statuses(doc) == {"dev1": "ok", "dev2": "offline", "down": "offline"}
    assert {each["minion"]: each["relayed_by"] for each in doc["uncounted"]} == {"dev2": "liar", "down": "hub"}
    assert lab.wait_return(jid, "down")["retcode"] == 0  # Salt believes it.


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
