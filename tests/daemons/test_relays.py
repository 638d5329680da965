"""Functions that run another and drop its result, and updates that only log a failure, beside stock Salt."""

import pytest

PEERS = {"peer": {".*": ["cmd.run", "file.file_exists"]}, "peer_run": {".*": ["relayed.flagged", "test.arg"]}}
RUNNER = """
    def flagged():
        __context__["retcode"] = 3
        return {"note": "It did not work."}
"""


@pytest.mark.salt_since(3006, 3)
def test_a_runner_that_relays_takes_the_inner_verdict(lab, stock):
    def codes(each, *commands):
        return [each.salt_run(*command).code for command in commands]

    failing = [("salt.execute", "web1", "cmd.run", "arg=[exit 3]"), ("salt.cmd", "file.get_sum", "/nosuch")]
    assert (codes(lab, *failing), codes(stock, *failing)) == ([1, 1], [0, 0])
    assert codes(lab, ("salt.execute", "web1", "file.file_exists", "arg=[/nosuch]")) == [0]


@pytest.mark.once
def test_a_relay_follows_the_policy_that_forgave_the_inner_call(lab):
    three = {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "ok", "reason": "Three is fine."}
    lab.set_policies({"policies": {"three": three}})
    assert [lab.salt_run("salt.execute", "web1", "cmd.run", f"arg=[exit {code}]").code for code in (3, 4)] == [0, 1]


def test_peers_carry_the_inner_verdict_out(make_lab):
    lab = make_lab(master=PEERS, minions={"web1": {"reconcile_minion_side": True}, "web2": {}}, start=False)
    lab.write_runner("relayed", RUNNER)
    lab.start()

    def verdicts(*calls):
        """Each job's retcode as the minion sent it and as it is now, and the rule that changed it."""
        jobs = [lab.publish("web1", *call) for call in calls]
        events = [lab.wait_return(job.jid, "web1") for job in jobs]
        marks = [event.get("reconcile", {}) for event in events]
        return [(m.get("raw_retcode", 0), e["retcode"], m.get("policy")) for e, m in zip(events, marks, strict=True)]

    assert verdicts(
        ("publish.publish", "web2", "cmd.run", "exit 3", "timeout=60"),
        ("publish.runner", "relayed.flagged"),
        ("publish.runner", "jobs.active"),  # peer_run does not allow it.
        ("publish.publish", "web2", "test.ping"),  # peer does not allow it.
    ) == [(0, 1, "builtin:relay")] * 3 + [(0, 1, "builtin:contract")]
    passing = [("publish.publish", "web2", "file.file_exists", "/nosuch", "timeout=60"), ("publish.runner", "test.arg")]
    assert verdicts(*passing) == [(0, 0, None)] * 2

    def codes(*call):
        return [lab.salt_call(*call, minion=name).code for name in ("web1", "web2")]

    assert codes("publish.publish", "*", "cmd.run", "exit 3") == [1, 0]  # Only web1 has the minion side.


def test_mine_send_fails_if_it_stores_an_error(lab, stock):
    def event(each, path):
        return each.job("web1", "mine.send", "file.get_sum", path).only

    ours, theirs = event(lab, "/nosuch"), event(stock, "/nosuch")
    assert (ours["retcode"], ours["reconcile"]["policy"], theirs["retcode"]) == (1, "builtin:relay", 0)
    assert event(lab, __file__)["retcode"] == 0


@pytest.mark.needs("git")
@pytest.mark.salt_since(3006, 3)
def test_an_update_fails_only_if_a_remote_could_not_be_fetched(make_lab):
    pytest.importorskip("git", reason="This Salt does not come with GitPython.")
    lab = make_lab(minions=[], master={"disable_runners": []})
    repo = lab.root / "repo"
    lab.master.configure(fileserver_backend=["gitfs"], gitfs_remotes=[f"file://{repo}"])
    lab.master.configure(ext_pillar=[{"git": [f"master file://{repo}"]}])

    def codes():
        return [lab.salt_run(fun).code for fun in ("fileserver.update", "git_pillar.update")]

    assert codes() == [1, 1]
    lab.master.configure(engines=[])
    assert codes() == [0, 0]

    lab.master.configure(engines=[{"reconcile": {}}])
    author = ["-c", "user.name=lab", "-c", "user.email=lab@example.invalid"]
    assert lab.run("git", "init", "-b", "master", repo).code == 0
    assert lab.run("git", "-C", repo, *author, "commit", "--allow-empty", "-m", "First").code == 0
    assert codes() + codes() == [0] * 4  # The second time, there is nothing new to fetch.
