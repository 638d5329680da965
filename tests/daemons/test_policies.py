"""Where a real master takes its policies and its options from, and what it does with bad ones."""

import json

import pytest
import yaml

from lab import wait_until
from lab.fake import FakeMinion
from saltext.reconcile.options import IN_DOUBT

ERROR = "reconcile/policies/error"


def forgive(code, name="fine", **more):
    rule = {"match": {"command": "exit *"}, "when": {"retcode": code}, "outcome": "warning", "reason": "Fine.", **more}
    return {"policies": {name: rule}}


def codes(lab, code, tgt="web*"):
    return [event["retcode"] for event in lab.job(tgt, "cmd.run", f"exit {code}").returns.values()]


def faked(lab, fake, code):
    """The retcode that the master publishes for a command's exit code."""
    jid = fake.new_job("cmd.run", f"exit {code}")
    fake.send([{"jid": jid, "fun": "cmd.run", "fun_args": [f"exit {code}"], "return": "", "retcode": code}])
    return lab.wait_return(jid, fake.id)["retcode"]


def test_the_masters_pillar_holds_for_all_and_a_minions_for_itself(lab):
    lab.set_policies(forgive(3))
    assert (codes(lab, 3), codes(lab, 4)) == ([0, 0], [4, 4])
    lab.set_pillar({"reconcile": forgive(4)}, "web2")
    assert lab.refresh().json["minions_read"] == 2
    assert (codes(lab, 3), codes(lab, 4)) == ([0, 3], [4, 0])  # It has the same name, so it replaces the master's.

    lab.set_pillar({"reconcile": forgive(5, "other")}, "web2")
    lab.job("web2", "saltutil.refresh_pillar", kwarg={"wait": True})
    job = lab.job("web*", "cmd.run", "exit 5")
    assert [event["retcode"] for event in job.returns.values()] == [5, 0]
    entries = lab.events.wait(f"reconcile/job/{job.jid}/done").data["minions"]
    assert entries["web1"]["revision"] != entries["web2"]["revision"]

    lab.set_policies(forgive(5, outcome="failed", priority=-9))
    assert codes(lab, 5) == [5, 5]


def test_pillar_on_a_command_line_supplies_no_policy(lab):
    sls = lab.write_sls("three", "three: {cmd.run: [name: exit 3]}")
    assert lab.salt("web1", "state.apply", sls, f"pillar={json.dumps({'reconcile': forgive(3)})}").code == 1
    assert codes(lab, 3) == [3, 3]


@pytest.mark.once
def test_an_invalid_policy_is_refused_loudly_and_the_last_good_set_stays(lab):
    lab.set_policies(forgive(3))
    since = lab.events.mark()
    lab.set_policies(
        {"policies": {**forgive(4)["policies"], **forgive(5, "typo", resaon="x")["policies"]}}, refresh=False
    )
    refreshed = lab.refresh()
    (problem,) = refreshed.json["problems"]
    assert refreshed.code == 1
    assert all(word in problem for word in ("typo", "resaon", "unknown", "'reason'")), problem
    error = lab.events.wait(ERROR, since=since).data
    assert (error["minion"], "resaon" in error["errors"][0], "retcode" in error) == (None, True, False)
    assert "resaon" in lab.master.log()
    assert (codes(lab, 3), codes(lab, 4)) == ([0, 0], [4, 4])

    lab.set_policies(forgive(4))
    assert (codes(lab, 3), codes(lab, 4)) == ([3, 3], [0, 0])
    assert len(lab.events.matching(ERROR, since=since)) == 1


@pytest.mark.once
def test_a_minions_broken_pillar_is_refused_for_it_alone(lab):
    lab.set_policies(forgive(3), "web1")
    since = lab.events.mark()
    lab.set_pillar("{{ no_such_thing.at_all }}", "web1")
    lab.job("web1", "saltutil.refresh_pillar", kwarg={"wait": True})
    assert lab.events.wait(ERROR, since=since).data["minion"] == "web1"
    assert codes(lab, 3) == [0, 3]
    status = lab.salt_run("reconcile.status")
    assert (status.code, [each["minion"] for each in status.json["policies"]["refused"]]) == (1, ["web1"])


@pytest.fixture(scope="module")
def own(make_module_lab):
    """The engine is turned on under minions that are running already. `dev` is a second pillar environment."""
    made = make_module_lab(engine=False, minions={"web1": {}, "web2": {"pillarenv": "prod"}}, start=False)
    roots = {"base": [str(made.root / "pillar")]}
    for env, code in (("dev", 7), ("prod", 8)):
        made.write(
            f"{env}/top.sls", "{% if opts.pillarenv == 'ENV' %}ENV: {'web*': [rules]}{% endif %}".replace("ENV", env)
        )
        made.write(f"{env}/rules.sls", {"reconcile": forgive(code, env)})
        roots[env] = [str(made.root / env)]
    made.master.configure(pillar_roots=roots)
    made.start().set_policies(forgive(3))
    made.master.configure(engines=["reconcile"])
    made.restart_master()
    return made


@pytest.mark.once
def test_policies_are_in_force_for_the_first_job(own):
    assert codes(own, 3) == [0, 0]


@pytest.mark.once
def test_pillarenv_on_a_command_line_supplies_no_policy(own):
    sls = own.write_sls("seven", "seven: {cmd.run: [name: 'exit {{ pillar.reconcile.policies.dev.when.retcode }}']}")
    # Before the master has seen which pillarenv each lives by, and after.
    for _ in range(2):
        for event in own.job("web*", "state.apply", sls, kwarg={"pillarenv": "dev"}).returns.values():
            assert [(state["name"], state["result"]) for state in event["return"].values()] == [("exit 7", False)]
        assert codes(own, 7) == [7, 7]
        own.job("web*", "saltutil.refresh_pillar", kwarg={"wait": True})
    assert own.refresh().code == 0
    assert (codes(own, 7), codes(own, 8)) == ([7, 7], [8, 0])


@pytest.mark.once
def test_the_last_good_policies_outlast_a_broken_pillar_and_a_restart(own):
    own.set_pillar("reconcile: {{ no_such_thing.at_all }}")
    own.restart_master()
    assert codes(own, 3) == [0, 0]
    status = own.salt_run("reconcile.status")
    (problem,) = status.json["problems"]
    assert (status.code, "did not render" in problem, "last good policies" in problem) == (1, True, True)
    own.set_policies(forgive(4))
    assert own.salt_run("reconcile.status").code == 0


@pytest.mark.once
def test_salts_pillar_cache_does_not_bring_a_removed_policy_back(make_lab):
    lab = make_lab(master={"pillar_cache": True})
    lab.set_policies(forgive(3), "web1")
    sls = lab.write_sls("three", "three: {cmd.run: [name: 'exit {{ pillar.reconcile.policies.fine.when.retcode }}']}")
    assert lab.job("web1", "state.apply", sls).only["retcode"] == 0
    lab.set_pillar({}, "web1")
    assert lab.refresh().code == 0
    (state,) = lab.job("web1", "state.apply", sls).only["return"].values()
    assert (state["name"], state["result"], codes(lab, 3)) == ("exit 3", False, [3])


@pytest.mark.once
def test_wrong_options_are_named_and_the_rest_still_work(make_lab):
    options = {"keep_dayz": 3, "keep_returns": "most", "refresh_seconds": 1}
    made = make_lab(engine=False, master={"engines": {"reconcile": options}}, minions=())
    made.master.engine_pid()
    problems = wait_until(lambda: (doc := made.salt_run("reconcile.status").json)["engine"]["running"] and doc)[
        "problems"
    ]
    assert problems == [
        "engines:reconcile:keep_dayz: unknown option. Did you mean 'keep_days'?",
        f"engines:reconcile:keep_returns: expected one of notable, all, none, got 'most'. {IN_DOUBT}",
    ]
    assert all(problem in made.master.log() for problem in problems)

    fake = FakeMinion(made)
    assert faked(made, fake, 3) == 3
    made.set_policies(forgive(3), refresh=False)
    wait_until(lambda: faked(made, fake, 3) == 0, "the pillar to be read again", every=0.5)


@pytest.mark.once
@pytest.mark.parametrize(
    ("engines", "published", "problem"),
    [("[reconcile: ]", 0, None), ("[reconcile: true]", 3, "expected a mapping of options")],
)
def test_other_spellings_of_the_config(make_lab, engines, published, problem):
    """The fixtures above use `[reconcile]`, `[reconcile: {}]` and `{reconcile: {...}}`."""
    made = make_lab(engine=False, master={"engines": yaml.safe_load(engines)}, minions=(), start=False)
    made.set_policies(forgive(3))
    assert faked(made.start(), FakeMinion(made), 3) == published
    made.events.wait("reconcile/job/*/done")
    problems = made.salt_run("reconcile.status").json["problems"]
    assert [problem in each for each in problems] == ([True] if problem else [])


@pytest.mark.once
def test_without_the_engine_status_and_refresh_say_how_to_turn_it_on(stock):
    for command in (["reconcile.status"], ["reconcile.refresh"], ["reconcile.run", "web1", "test.ping"]):
        answer = stock.salt_run(*command)
        assert (answer.code, "engines: [reconcile]" in answer.stdout) == (1, True), answer
