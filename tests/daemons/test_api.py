"""The runners over salt-api, where they must not lend anyone the master's rights."""

import pytest

from lab import wait_until
from lab.api import SaltApi, api_config
from lab.daemons import USER

USERS = {"ci": ["@runner"], "viewer": [{"web1": ["test.*"]}, "@runner"]}


@pytest.fixture(scope="module")
def own(make_module_lab):
    """The master's own account is listed too, under whose name `peer_run` callers arrive."""
    config = {**api_config(USERS), "peer_run": {"web1": ["reconcile.*"]}, "worker_threads": 3}
    return make_module_lab(engine={"api_users": ["ci", USER]}, master=config)


@pytest.fixture(scope="module")
def api(own):
    return SaltApi(own)


def call(api, user, fun, /, *args, **keywords):
    status, doc = api.post({"client": "runner", "fun": fun, "arg": list(args), "kwarg": keywords}, user)
    assert status == 200, doc
    return doc


@pytest.mark.once
def test_a_listed_user_runs_and_gets_the_document_of_the_command_line(own, api):
    doc = call(api, "ci", "reconcile.run", tgt="web1", fun="cmd.run", arg=["exit 3"], timeout=100)
    assert (doc["status"], doc["retcode"], doc["minions"]["web1"]["raw_retcode"]) == ("failed", 1, 3)
    printed = own.lookup(doc["jid"])
    assert {key: doc[key] for key in printed} == printed
    assert call(api, "ci", "reconcile.rerun", doc["jid"])["summary"] == {"failed": 1}


@pytest.mark.once
def test_another_user_publishes_within_its_rights_and_waits(api):
    _, sent = api.post({"client": "local_async", "tgt": "web1", "fun": "test.ping"}, "viewer")
    doc = call(api, "viewer", "reconcile.lookup_jid", sent["jid"], wait=100)
    assert (doc["status"], doc["retcode"], doc["user"], doc["minions"]["web1"]["return"]) == ("ok", 0, "viewer", True)
    assert call(api, "viewer", "reconcile.list_jobs", limit=1)["jobs"][0]["jid"] == sent["jid"]


def test_another_user_gains_no_function_through_the_runners(own, api):
    touched = own.root / "touched"
    touch = ["web1", "cmd.run", f"touch {touched}; false"]
    assert api.post({"client": "local", "tgt": "web1", "fun": "cmd.run", "arg": touch[2:]}, "viewer")[0] in (401, 403)
    jid = own.job(*touch).jid
    touched.unlink()

    since = own.events.mark()
    answers = [
        call(api, "viewer", "reconcile.run", *touch),
        call(api, "viewer", "reconcile.run", *touch, __user__="ci", __pub_user="ci"),
        call(api, "viewer", "reconcile.rerun", jid),
        call(api, "viewer", "reconcile.resume", jid),
        call(api, "viewer", "reconcile.ack", "abc", reason="Mine."),
        call(api, "viewer", "reconcile.fleet", report=str(own.root / "fleet.html")),
        call(api, "viewer", "reconcile.lookup_jid", jid, report=str(own.root / "report.xml")),
        own.job("web1", "publish.runner", "reconcile.run", touch).only["return"],
    ]
    _, sent = api.post({"client": "runner_async", "fun": "reconcile.run", "arg": touch}, "viewer")
    answers.append(own.events.wait(f"{sent['tag']}/ret").data["return"])
    assert [(answer["retcode"], "api_users" in answer["error"]) for answer in answers] == [(77, True)] * len(answers)
    assert not own.events.matching("salt/job/*/new", lambda data: data["fun"] == "cmd.run", since=since)
    assert not touched.exists()
    assert not (own.root / "report.xml").exists()


@pytest.mark.once
def test_a_rollout_is_sent_in_its_callers_name_and_stops_once_the_caller_is_no_longer_listed(own, api):
    """The engine makes the first retry, and is refused the second."""
    gate, runs = own.write("gate", ""), own.write("runs", "")
    command = f"echo >> {runs}; test $(wc -l < {runs}) = 1 || while test -e {gate}; do sleep 0.1; done; false"
    words = {"tgt": "web1", "fun": "cmd.run", "arg": [command], "retry": "failed", "retry_wait": 0, "detach": True}
    own.write_sls("roll", {"test.ping": {"reconcile.rollout": [{"tgt": "web1"}]}})
    assert call(api, "viewer", "reconcile.rollout", **words)["retcode"] == 77
    assert call(api, "viewer", "state.orchestrate", "roll")["retcode"] == 0
    assert "api_users" in str(
        call(api, "viewer", "state.orchestrate_single", "reconcile.rollout", "test.ping", tgt="web1")
    )
    since = own.events.mark()
    jid = call(api, "ci", "reconcile.rollout", **words)["jid"]
    assert call(api, "viewer", "reconcile.cancel", jid)["retcode"] == 77
    wait_until(lambda: runs.read_text() == "\n" * 2, "the first retry")
    engines = own.master.config["engines"]
    own.master.configure(engines=["reconcile"])
    gate.unlink()
    doc = own.lookup(jid, "wait=100")
    own.master.configure(engines=engines)
    assert (doc["user"], doc["rollout"]["state"], "api_users" in doc["rollout"]["reason"]) == ("ci", "halted", True)
    own.events.wait(f"reconcile/job/{jid}/done", since=since)
    sent = own.events.matching("salt/job/*/new", lambda data: data["fun"] == "cmd.run", since=since)
    assert [event.data["user"] for event in sent] == ["ci", "ci"]
