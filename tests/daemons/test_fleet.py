"""The fleet, its history and its problems, on real masters."""

import pytest

from lab import wait_until
from lab.daemons import USER
from lab.fake import FakeMinion, new_jid
from tests.daemons.records import with_history
from tests.unit.fleets import failed, highstate, passed

SITE = """
first: test.succeed_without_changes
{% if pillar.get('stop') %}
stop: {test.fail_without_changes: [failhard: True]}
{% endif %}
nginx: test.{{ 'fail' if pillar.get('broken') else 'succeed' }}_without_changes
motd: test.succeed_with_changes
"""


def events(lab, name="*"):
    return [each.tag.rpartition("/")[2] for each in lab.events.matching(f"reconcile/problem/*/{name}")]


def test_highstates_count_however_they_were_started(make_lab):
    lab = make_lab(start=False, minion={"startup_states": "highstate"}, master={"worker_threads": 3})
    lab.write_sls("site", SITE)
    lab.write_sls("top", {"base": {"*": ["site"]}})
    lab.write_sls("orch", {"all": {"salt.state": [{"tgt": "web1"}, {"highstate": True}]}})
    lab.master.accept("never")
    with_history(lab.start()).events.wait("salt/job/*/ret/web1", lambda data: data["fun"] == "state.highstate")

    def web1():
        return lab.salt_run("reconcile.fleet", "web1").json["minions"]["web1"]

    def failing():
        return {each["state_id"]: each for each in lab.salt_run("reconcile.problems", "kind=failing").json["problems"]}

    seen = [web1()]
    lab.salt_call("state.apply")
    seen.append(web1())
    lab.salt_run("state.orchestrate", "orch")
    seen.append(web1())
    assert [row["status"] for row in seen] == ["changed"] * 3
    assert len({row["jid"] for row in seen}) == 3

    lab.job("web1", "state.apply", kwarg={"test": True})
    stale = lab.salt_run("reconcile.fleet", "max_age=0.1")
    assert (stale.code, stale.json["summary"]) == (3, {"stale": 2})
    assert stale.json["minions"]["web1"] == {**seen[-1], "stale": True, "drift": True}

    broken = lab.job("web1", "state.highstate", kwarg={"pillar": {"broken": True}}).jid
    lab.job("web1", "state.highstate", kwarg={"pillar": {"stop": True}})
    lab.job("web1", "state.highstate", kwarg={"terse": True})
    nginx = failing()["nginx"]
    assert (nginx["phase"], nginx["first_jid"], nginx["sls"]) == ("new", broken, "site")
    acked = lab.salt_run("reconcile.ack", nginx["id"], "expires=7d", "reason=Known")
    assert (acked.code, acked.json["problem"]["ack"]["by"]) == (0, USER)
    lab.job("web1", "state.apply")
    assert {each["phase"] for each in failing().values()} == {"fixed"}
    assert lab.salt_run("reconcile.history", "id=nginx").json["results"][0]["jid"] == broken
    text = lab.run("salt-run", "reconcile.fleet", f"report={lab.root}/fleet.html").stdout
    assert text.startswith("STALE  1 of 2 minions ran no highstate within 1 day  (exit 3)")
    assert "never" in (lab.root / "fleet.html").read_text()


@pytest.mark.once
@pytest.mark.parametrize(
    ("command", "code", "says"),
    [
        ("fleet status=stail", 64, "Did you mean 'stale'?"),
        ("fleet db*", 2, "No minion matches 'db*'"),
        ("fleet report=fleet.xml", 64, "ends in .html"),
        ("problems kind=flakey", 64, "Did you mean 'flaky'?"),
        ("history since=yesterday", 64, "since: 'yesterday' is not a time"),
        ("ack 3f9a1c reason=x", 2, "is not the id of an open problem"),
    ],
)
def test_bad_input(lab, command, code, says):
    answer = lab.salt_run(*f"reconcile.{command}".split())
    assert (answer.code, says in answer.json["error"]) == (code, True), answer


@pytest.mark.once
def test_two_masters_fire_each_event_once_across_a_restart(make_lab, postgres):
    engine = {"ledger": postgres.new_database(), "stale_after": 3600}
    labs = [make_lab(minions=(), engine=engine, master={"worker_threads": 1}) for _ in range(2)]
    fakes = [FakeMinion(lab, f"web{number}") for number, lab in enumerate(labs)]

    def everywhere(state, expected):
        ret = highstate(state)
        load = {"fun": "state.apply", "return": ret.value, "retcode": ret.retcode, "schedule": "hourly"}
        for fake in fakes:
            fake.send([{**load, "jid": new_jid()} for _ in range(2)])
        wait_until(lambda: any(events(lab, expected) for lab in labs), expected)

    everywhere(failed(), "opened")
    wait_until(lambda: len(labs[0].salt_run("reconcile.problems").json["problems"][0]["minions"]) == 2, "both")
    labs[0].master.restart()
    fakes[0] = FakeMinion(labs[0], "web0")
    everywhere(passed(), "fixed")
    everywhere(failed(), "regressed")
    assert sorted(events(labs[0]) + events(labs[1])) == ["fixed", "opened", "regressed"]
