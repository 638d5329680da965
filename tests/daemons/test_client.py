"""`salt-reconcile`, with no Salt to import, against both of Salt's API servers with eauth and TLS."""

import re
import sys
from pathlib import Path

import pytest
import salt.version
import yaml

from lab import wait_until
from lab.api import SaltApi, api_config
from lab.daemons import USER
from lab.proxy import Proxy
from saltext.reconcile.master.callers import STARTED_BY

WITHOUT_SALT = "import runpy, sys; sys.modules['salt'] = None; runpy.run_module('saltext.reconcile.client')"
MANUAL = (Path(__file__).parents[2] / "docs/ci.md").read_text()
TABBED = "de\tad"


@pytest.fixture(scope="module")
def own(make_module_lab):
    """The master grants only what the manual says that a pipeline needs."""
    least = yaml.safe_load(re.search(r"```yaml\n(# /etc/salt/master.d/ci.conf\n.*?)```", MANUAL, re.S)[1])
    users = {"ci": least["external_auth"]["pam"]["ci"], "blind": [".*"]}
    if salt.version.__version_info__[:2] >= (3008, 6):  # As the manual says, Salt refuses all that such a limit covers.
        users["ci"][1]["@runner"][1] = r"state\.orchestrate$"
    users |= {name: [".*", "@runner"] for name in ("lead", "untrusted")}
    config = api_config(users) | {"netapi_enable_clients": least["netapi_enable_clients"]}
    lab = make_module_lab(engine={"api_users": ["lead"]}, master={**config, "timeout": 1, "gather_job_timeout": 8})
    lab.write_sls("bad", "broken: test.fail_without_changes")
    lab.write_sls("orch.deploy", {"apply": {"salt.state": [{"tgt": "web1"}, {"sls": "bad"}]}})
    hold = f"echo ran >> {lab.root}/runs; until [ -e {lab.root}/go ]; do sleep 0.1; done; exit 3"
    lab.write_sls("held", {"held": {"cmd.run": [{"name": hold}]}})
    return lab


@pytest.fixture(scope="module")
def cherrypy(own):
    return SaltApi(own, "rest_cherrypy", tls=True)


@pytest.fixture(scope="module")
def tornado(own):
    return SaltApi(own, "rest_tornado", tls=True)


@pytest.fixture(params=["cherrypy", "tornado"])
def api(request):
    return request.getfixturevalue(request.param)


def begin(lab, api, *args, user="ci", **env):
    return lab.begin(sys.executable, "-c", WITHOUT_SALT, *args, env=api.client_env(user) | env)


def client(lab, api, *args, **how):
    return begin(lab, api, *args, **how).finish()


def starts(proxy):
    return [body for body in proxy.requests if "_async" in body or "reconcile.rollout" in body]


def test_a_failed_orchestration_whose_answer_is_lost_is_found_and_reported(own, api):
    since = own.events.mark()
    with Proxy(api, lambda body: "lose answer" if "runner_async" in body else None) as proxy:
        args = ("orchestrate", "orch.deploy", "report=ci.xml,ci.md,ci.html", "--out=json")
        done = client(own, api, *args, SALTAPI_URL=proxy.url)
    assert (done.code, done.json["user"], len(starts(proxy))) == (1, "ci", 1), done
    assert api.client_env()["SALTAPI_PASS"] not in done.stdout + done.stderr

    # The jid that was printed first finds it on the master too, and the reports are the master's.
    doc = own.lookup(done.stderr.split()[1], "report=master.xml,master.md,master.html")
    assert doc["jid"] == done.json["jid"]
    own.events.wait(f"reconcile/job/{doc['jid']}/done", since=since)
    (step,) = own.events.matching("salt/job/*/new", lambda data: data["fun"] == "state.sls", since=since)
    assert step.data["user"] == "ci"
    assert not own.events.matching(f"reconcile/job/{done.stderr.split()[1]}/*", since=since)
    for suffix in ("xml", "md", "html"):
        assert (own.root / f"ci.{suffix}").read_text() == (own.root / f"master.{suffix}").read_text()


@pytest.mark.once
def test_what_is_refused_starts_nothing(own, api):
    since = own.events.mark()
    for args, how, code, advice in [
        (("run", "web1", "cmd.run", "id"), {}, 77, "may not run cmd.run on web1"),
        (("run", "web1", "test.echo", "x"), {"user": "blind"}, 77, "may not run the runner reconcile.lookup_jid"),
        (("run", "web1", "state.apply"), {"SALTAPI_CA_FILE": ""}, 69, "cannot be verified"),
        (("run", "none*", "state.apply"), {"user": "lead"}, 2, "No minion matched"),
    ]:
        done = client(own, api, *args, **how)
        assert (done.code, advice in done.stdout) == (code, True), done
    assert not own.events.matching("salt/job/*/new", lambda data: "saltutil" not in data["fun"], since=since)


@pytest.mark.once
def test_a_job_outlasts_its_token_and_salt_api(own, api):
    for name in ("runs", "go"):
        (own.root / name).unlink(missing_ok=True)
    with Proxy(api, lambda body: "gateway timeout" if "local_async" in body else None) as proxy:
        running = begin(own, api, "run", "web1", "state.apply", "held", SALTAPI_URL=proxy.url)
        wait_until((own.root / "runs").exists, "the job to start")
        api.kill()
        for token in (own.master.cachedir / "tokens").iterdir():
            token.unlink()
        asked = len(proxy.requests)
        wait_until(lambda: len(proxy.requests) > asked + 1, "a request that finds salt-api down")
        (own.root / "go").touch()
        api.start()
        done = running.finish()
    assert (done.code, len(starts(proxy)), (own.root / "runs").read_text()) == (1, 1, "ran\n"), done
    assert sum("password" in body for body in proxy.requests) > 1
    assert re.search(r"^FAILED  state.apply held on web1 .* by ci\.", done.stdout, re.S)


@pytest.mark.once
def test_a_dead_minion_is_named_once_and_no_probe_or_poll_is_listed_as_a_job(own, cherrypy):
    """Its id has a tab, which must not make a second minion of it."""
    own.master.accept(TABBED)
    before, since = own.salt_run("jobs.list_jobs").json, own.events.mark()
    running = begin(own, cherrypy, "run", "*", "test.sleep", "2", "--out=json", user="lead")
    done = running.finish()
    (own.master.pki_dir / "minions" / TABBED).unlink()
    statuses = {minion: each["status"] for minion, each in done.json["minions"].items()}
    assert (done.code, statuses) == (3, {TABBED: "offline", "web1": "ok"})

    assert own.events.matching("salt/job/*/new", lambda data: data["fun"] == "saltutil.running", since=since)
    listed = [job["Function"] for jid, job in own.salt_run("jobs.list_jobs").json.items() if jid not in before]
    assert sorted(listed) == ["runner.jobs.list_jobs", "runner.reconcile.lookup_jid", "test.sleep"]


@pytest.mark.once
def test_a_runners_job_carries_its_caller_and_no_caller_can_name_another(own):
    api = SaltApi(own)
    call = {"tgt": "web1", "fun": "test.ping"}
    assert api.post({"client": "runner", "fun": "reconcile.run", "kwarg": call}, "lead")[1]["user"] == "lead"
    _, sent = api.post({"client": "local_async", **call, STARTED_BY: USER}, "blind")
    assert own.events.wait(f"salt/job/{sent['jid']}/new").data["user"] == "blind"


@pytest.mark.once
def test_the_fleet_and_a_scheduled_run_name_the_host_and_what_changed(own, tornado):
    own.write_sls("top", {"base": {"web1": [own.write_sls("motd", "banner: test.succeed_with_changes")]}})
    since = own.events.mark()
    own.run_scheduled("web1", "high", "state.highstate")
    jid = own.events.wait("reconcile/job/*/done", lambda doc: doc["schedule"], since=since).data["jid"]
    shown = client(own, tornado, "lookup", jid, "returns=none").stdout
    assert shown.startswith("CHANGED  state.highstate on web1 ")
    assert "Changed\n  banner (test.succeed_with_changes) on web1\n" in shown

    done = client(own, tornado, "fleet", "web*", "report=fleet.html", "--out=json", user="lead")
    assert (done.code, done.json["minions"]["web1"]["jid"]) == (0, jid)
    assert "web1" in (own.root / "fleet.html").read_text()


@pytest.mark.once
def test_a_rollout_needs_api_users_and_starts_once_though_its_answer_is_lost(own, cherrypy):
    args = ("rollout", "web1", "cmd.run", f"echo ran >> {own.root}/waves", "waves=100%", "--out=json")
    refused = client(own, cherrypy, *args, user="untrusted")
    assert (refused.code, "api_users" in refused.json["error"]) == (77, True)
    with Proxy(cherrypy, lambda body: "lose answer" if "reconcile.rollout" in body else None) as proxy:
        done = client(own, cherrypy, *args, user="lead", SALTAPI_URL=proxy.url)
    assert (done.code, done.json["user"], done.json["jid"]) == (0, "lead", done.stderr.split()[1]), done
    assert (len(starts(proxy)), (own.root / "waves").read_text()) == (1, "ran\n")


@pytest.mark.once
def test_a_pipeline_resumes_and_cancels_a_rollout_and_is_told_every_right_that_it_lacks(own, cherrypy):
    broken = own.write("broken", "")
    first = client(
        own, cherrypy, "--out=json", "rollout", "web1", "cmd.run", f"test ! -e {broken}", "waves=1", user="lead"
    )
    jid = first.json["jid"]
    refused = client(own, cherrypy, "resume", jid)
    assert (refused.code, [each in refused.stdout for each in ("reconcile.resume", "api_users")]) == (77, [True, True])
    broken.unlink()
    again = client(own, cherrypy, "--out=json", "resume", jid, user="lead")
    assert (first.code, again.code, again.json["resumed_from"]) == (1, 0, jid), again
    assert client(own, cherrypy, "--out=json", "cancel", jid, user="lead").json["cancelled"] is False
