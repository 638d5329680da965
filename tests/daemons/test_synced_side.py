"""The minion side that Salt syncs. These minions have no config for it, and never import the package."""

import time

import pytest
import salt.version

from lab import wait_until
from lab.topologies import Syndic, share_minion, start_together, wait_answering
from tests.daemons.test_minion_side import CHAIN, POLICIES, THREE, by_id, ran

ON = {"minion_side": "web* or G@role:db"}
RELEASE = salt.version.__version_info__[:2]
# These releases ask for files without giving their id.
ALL_GET_THE_CODE = RELEASE in ((3006, 0), (3007, 0))
WAITING = """
    wait: {cmd.run: [name: 'touch ROOT/began; until [ -e ROOT/go ]; do sleep 0.1; done']}
    first: {cmd.run: [name: exit 3]}
    again: {cmd.run: [name: exit 3]}
    second: {test.succeed_with_changes: [require: [first]]}
    end: {cmd.run: [name: 'until [ ! -e ROOT/hold ]; do sleep 0.1; done']}
"""


def start(make_lab, engine=ON, minions=("web1",), **options):
    lab = make_lab(engine=engine, minions=minions, start=False, **options)
    lab.write_sls("chain", CHAIN)
    lab.write("salt/top.sls", {"base": {"*": ["chain"]}})
    lab.set_policies(POLICIES)
    return lab.start()


def synced_file(lab, minion="web1"):
    return lab.minions[minion].folder / "var/cache/salt/minion/extmods/grains/saltext_reconcile.py"


def sync(lab, target="*"):
    lab.job(target, "saltutil.sync_all")
    wait_until(lambda: lab.salt_run("reconcile.status").json["minion_side"]["lack"] == 0, "the daemons to load it")


def entry(lab, job, minion="web1"):
    return lab.lookup(job.jid)["minions"][minion]


def begin_waiting(lab):
    for name in ("began", "go"):
        (lab.root / name).unlink(missing_ok=True)
    job = lab.publish("web1", "state.apply", lab.write_sls("waiting", WAITING.replace("ROOT", str(lab.root))))
    wait_until((lab.root / "began").exists, "the run to begin")
    return job


@pytest.fixture(scope="module")
def fleet(make_module_lab):
    """The lab, its status before any sync, and each minion's first highstate."""
    lab = start(make_module_lab, minions={"web1": {}, "db1": {"grains": {"role": "db"}}, "mail1": {}})
    before = lab.salt_run("reconcile.status").json, lab.job("web1", "state.apply", "chain")
    return lab, before, lab.job("*", "state.apply")


@pytest.fixture
def synced(fleet):
    return fleet[0]


def test_the_highstate_that_syncs_it_carries_on_and_only_in_the_target(fleet):
    lab, (status, unsynced), first = fleet
    seen = {name: (event["retcode"], "second" in ran(event["return"])) for name, event in first.returns.items()}
    assert seen == {"web1": (0, True), "db1": (0, True), "mail1": (2, False)}
    entries = lab.lookup(first.jid)["minions"]
    assert {name: each["minion_side"] for name, each in entries.items()} == {"web1": True, "db1": True, "mail1": False}
    assert "minion_side: '*'" in entries["mail1"]["reason"]
    assert synced_file(lab, "mail1").exists() == ALL_GET_THE_CODE
    assert not list((lab.root / "salt").glob("_*"))

    assert "has not loaded the minion side. Run saltutil.sync_all" in entry(lab, unsynced)["reason"]
    assert (status["healthy"], status["minion_side"]["lacking"]) == (True, ["db1", "web1"])
    assert lab.salt_run("reconcile.status").json["minion_side"]["have"] == 2


def test_later_jobs_schedules_and_salt_call_have_it_even_with_cached_grains(synced):
    assert synced.job("web1", "state.apply", "chain").only["retcode"] == 0
    since = synced.events.mark()
    synced.run_scheduled("web1", "nightly", "state.apply", "chain")
    event = synced.events.wait("salt/job/*/ret/web1", lambda data: data.get("schedule") == "nightly", since=since).data
    assert (event["retcode"], "second" in ran(event["return"])) == (0, True)
    assert synced.lookup(event["jid"])["minions"]["web1"]["minion_side"]
    synced.salt_call("test.ping", minion="web1")
    assert (synced.minions["web1"].cachedir / "grains.cache.p").exists()
    assert [synced.salt_call("cmd.run", f"exit {code}", minion="web1").code for code in (3, 4)] == [0, 1]
    assert synced.salt_call("--no-return-event", "cmd.run", "exit 3", minion="web1").code == 0


def test_the_master_goes_by_what_the_minion_compiled_and_not_by_files(synced):
    def verdicts(sls):
        job = synced.job(["web1", "mail1"], "state.apply", synced.write_sls("compiled", sls))
        return job.returns["web1"]["retcode"], job.returns["mail1"]["retcode"], entry(synced, job)["reason"]

    # The master cannot read a file of Python, so it cannot tell that this one is empty on purpose.
    assert verdicts("#!py\ndef run():\n    return {}")[:2] == (0, 2)
    ours, alone, reason = verdicts("#!py\ndef run():\n    return {'a': {'test.nop': []}, '__b': {'test.nop': []}}")
    assert (ours, alone) == (2, 0)
    assert "the id __b in the SLS compiled starts with __" in reason
    synced.write_sls("odd", "#!nosuch\nb: test.nop")
    ours, _, reason = verdicts("#!py\ndef run():\n    return {'include': ['odd'], 'a': {'test.nop': []}}")
    assert (ours, "the SLS odd names a renderer that the minion lacks" in reason) == (2, True)
    assert verdicts("include: [odd]\nexclude: [sls: odd]\n__a: &a {test.nop: [x: 1]}\nb: *a")[0] == 0


def test_a_policy_reaches_a_handler_and_a_state_that_raised_or_does_not_exist(synced):
    def forgiving(match, **when):
        return {"match": match, "when": when, "outcome": "warning", "reason": "It is fine."}

    synced.write("salt/_states/shop.py", "def stocked(name):\n    raise KeyError(name)")
    synced.job(["web1", "mail1"], "saltutil.sync_states")
    policies = {
        "handler": forgiving({"state": "cmd.wait"}, retcode=5),
        "raises": forgiving({"id": "raises"}, status="crashed"),
        "absent": forgiving({"state": "nosuch.*"}, output="was not found"),
    }
    synced.set_policies({"policies": {"three": THREE, **policies}})
    sls = """
        conf: test.succeed_with_changes
        handler: {cmd.wait: [name: exit 5, watch: [conf]]}
        raises: shop.stocked
        absent: nosuch.thing
        last: {test.succeed_with_changes: [require: [handler, raises, absent]]}
    """
    returns = synced.job(["web1", "mail1"], "state.apply", synced.write_sls("unusual", sls)).returns
    last = "test_|-last_|-last_|-succeed_with_changes"
    seen = {name: (event["retcode"], event["return"][last]["result"]) for name, event in returns.items()}
    assert seen == {"web1": (0, True), "mail1": (2, False)}


@pytest.mark.skipif(RELEASE[1] == 0, reason="Here state.disable does not reach cached grains.")
def test_a_run_that_leaves_out_a_disabled_state_or_is_stopped_half_way_fails(synced):
    def codes(job):
        return [synced.wait_return(job.jid, name)["retcode"] for name in ("web1", "mail1")]

    both = ["web1", "mail1"]
    sls = synced.write_sls("partly", "a: test.nop\nb: test.show_notification")
    synced.job(both, "state.disable", "test.show_notification")
    try:
        job = synced.publish(both, "state.apply", sls)
        is_silent = RELEASE >= (3008, 0)
        assert codes(job) == [2, 0 if is_silent else 2]
        assert ("turned test.show_notification off" if is_silent else "disabled") in entry(synced, job)["reason"]
    finally:
        synced.job(both, "state.enable", "test.show_notification")

    root = synced.root
    wait = f"touch {root}/{{{{ grains.id }}}}.began; until [ -e {root}/stopped ]; do sleep 0.1; done"
    sls = synced.write_sls("stopped", f"wait: {{cmd.run: [name: '{wait}']}}\nlast: test.nop")
    job = synced.publish(both, "state.apply", sls)
    wait_until(lambda: all((root / f"{name}.began").exists() for name in both), "the runs to begin")
    synced.job(both, "state.soft_kill", job.jid, "last")
    (root / "stopped").touch()
    assert codes(job) == [2, 0]
    assert "the run was stopped before the state last" in entry(synced, job)["reason"]


def test_a_run_opens_one_channel_sends_no_secret_and_lists_the_files_once(synced):
    module = """
        import salt.channel.client

        def login(user, password):
            return True

        def sent(*args, **job):
            loads, send = [], salt.channel.client.AsyncReqChannel.send

            def noting(channel, load, *more, **keywords):
                loads.append((channel, dict(load)))
                return send(channel, load, *more, **keywords)

            salt.channel.client.AsyncReqChannel.send = noting
            states = __salt__["state.apply"](*args, __pub_jid=job["__pub_jid"])
            asked = [(channel, load["reconcile"]) for channel, load in loads if "reconcile" in load]
            return {
                "passed": all(each["result"] for each in states.values()),
                "lists": sum(load["cmd"] == "_file_list" for _, load in loads),
                "channels": len({id(channel) for channel, _ in asked}),
                "questions": [str(question) for _, question in asked],
            }
    """
    synced.write_module("wire", module)
    sls = """
        conf: {test.succeed_with_changes: [content: hunter1]}
        new: {module.run: [wire.login: [bob, hunter2], unless: 'false hunter3']}
        old: {module.wait: [name: wire.login, user: bob, password: hunter4, onlyif: 'true hunter5', watch: [conf]]}
        idle: {module.wait: [wire.login: [eve, hunter6]]}
        apart: {cmd.run: [name: exit 3, parallel: true]}
        last: {cmd.run: [name: exit 3, require: [apart]]}
    """
    sent = synced.job("web1", "wire.sent", synced.write_sls("secrets", sls)).only["return"]
    assert (sent["passed"], sent["channels"], len(sent["questions"])) == (True, 1, 4)
    assert "bob" in str(sent)
    assert "hunter" not in str(sent)
    ours, stock = (synced.job(name, "wire.sent").only["return"]["lists"] for name in ("web1", "mail1"))
    assert ours <= 3
    assert stock >= 18 or ALL_GET_THE_CODE


@pytest.mark.once
def test_a_rescue_is_judged_by_the_compiled_requisites(synced):
    rescued = {"match": {"id": "fetch"}, "when": {"rescued_by": "mirror"}, "outcome": "warning", "reason": "Mirrored."}
    synced.set_policies({"policies": {"three": THREE, "rescued": rescued}})
    states = {
        "fetch": {"cmd.run": [{"name": "exit 4"}, {"env": {"TOKEN": "hunter2"}}]},
        "mirror": {"test.succeed_with_changes": [{"onfail": ["fetch"]}]},
        "conf": {"test.nop": []},
    }
    for watched, code in (("conf", 0), ("fetch", 2)):
        states["reload"] = {"test.succeed_with_changes": [{"onchanges": [watched]}]}
        name = synced.write_sls(f"rescue_{watched}", f"#!py\ndef run():\n    return {states}")
        event = synced.job("web1", "state.apply", name).only
        assert (event["retcode"], "hunter2" in str(event)) == (code, False)


@pytest.mark.once
def test_the_last_releases_package_is_told_to_stay_off_and_nothing_more(synced):
    module = """
        import salt.channel.client

        def ask():
            load = {"cmd": "_master_opts", "id": __opts__["id"], "env_only": True, "reconcile": True, "switches": True}
            with salt.channel.client.ReqChannel.factory(__opts__) as channel:
                return channel.send(load)
    """
    synced.write_module("old", module)
    answer = synced.job("mail1", "old.ask").only["return"]
    assert answer == {"file_roots": {}, "reconcile": {"mode": "audit", "refused": None}}


def test_it_proves_which_jobs_it_never_started(synced):
    lab, minion = synced, synced.minions["db1"]

    def missed():
        minion.kill()
        sent = {lab.publish("db1", "test.echo", "missed").jid: time.time()}
        minion.start()
        return sent

    def proven(sent):
        return lab.job("db1", "reconcile.never_started", kwarg={"sent": sent}).only["return"]

    done = {lab.job("db1", "test.echo", "done").jid: time.time()}
    sent = missed()
    assert proven({**done, **sent, "sent before the record began": 1}) == [*sent]

    # A daemon that ran jobs without the code has left no record of them.
    minion.kill()
    hidden = synced_file(lab, "db1").rename(lab.root / "hidden")
    minion.start()
    unrecorded = {lab.job("db1", "test.echo", "unrecorded").jid: time.time()}
    minion.kill()
    hidden.rename(synced_file(lab, "db1"))
    minion.start()
    assert proven({**unrecorded, **sent}) == []


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("damage", ["cut short", "one word"])
def test_a_garbled_file_stops_nothing_and_the_next_sync_mends_it(make_lab, damage):
    lab = start(make_lab)
    sync(lab)
    text = synced_file(lab).read_text()
    synced_file(lab).write_text(text[:9000] if damage == "cut short" else text.replace("is False", "is True"))
    lab.minions["web1"].restart()
    job = lab.job("web1", "state.apply", "chain")
    assert (job.only["retcode"], ran(job.only["return"])) == (2, {"first", "alarm"})
    assert "has not loaded the minion side" in entry(lab, job)["reason"]
    assert "would have carried on" not in entry(lab, job)["reason"]
    assert lab.job("web1", "state.apply").only["retcode"] == 0


@pytest.mark.once
@pytest.mark.slow
def test_a_master_that_is_killed_costs_one_wait_and_forgives_nothing(make_lab):
    lab = start(make_lab, minion={"request_channel_timeout": 4})
    sync(lab)
    job = begin_waiting(lab)
    lab.master.kill()
    (lab.root / "hold").touch()
    (lab.root / "go").touch()
    wait_until(lambda: "the master did not answer in time" in lab.minions["web1"].log(), "the minion to give up")
    lab.start()
    (lab.root / "hold").unlink()
    states = by_id(lab.wait_return(job.jid, "web1")["return"])
    assert (states["second"]["result"], states["first"]["duration"] > 3000 > states["again"]["duration"]) == (
        False,
        True,
    )
    found = entry(lab, job)
    assert (found["status"], found["minion_side"]) == ("failed", False)
    assert "Salt's results stood on the minion, since the master did not answer in time." in found["reason"]
    assert "would have carried on" not in found["reason"]


@pytest.mark.once
@pytest.mark.slow
def test_an_upgrade_during_a_run_forgives_nothing_and_the_next_highstate_brings_it(make_lab):
    lab = start(make_lab)
    sync(lab)
    job = begin_waiting(lab)
    lab.master.kill()
    lab.write(
        "upgraded/sitecustomize.py",
        """
        from saltext.reconcile.minion import bundle
        bundle._sources()["job"] += "# The next release."
        """,
    )
    lab.master.env = {**lab.master.env, "PYTHONPATH": str(lab.root / "upgraded")}
    lab.start()
    (lab.root / "go").touch()
    assert lab.wait_return(job.jid, "web1")["retcode"] == 2
    assert "is not of this master's release. Run saltutil.sync_all" in entry(lab, job)["reason"]
    assert lab.job("web1", "state.apply").only["retcode"] == 0
    assert "# The next release." in synced_file(lab).read_text()
    wait_until(lambda: lab.job("web1", "state.apply", "chain").only["retcode"] == 0, "the daemon to load it")


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("engine", [{}, {**ON, "mode": "audit"}, {"minion_side": "db*"}, None])
def test_it_changes_nothing_once_the_line_is_gone_or_in_audit_mode(make_lab, engine):
    lab = start(make_lab)
    lab.set_policies(POLICIES, minion="web1")
    sync(lab)
    assert lab.job("web1", "state.apply", "chain").only["retcode"] == 0
    lab.master.configure(engines=[] if engine is None else [{"reconcile": engine}])
    lab.restart_master()
    event = lab.job("web1", "state.apply", "chain").only
    assert (event["retcode"], ran(event["return"])) == (2, {"first", "alarm"})
    lab.job("web1", "saltutil.sync_all")
    assert synced_file(lab).exists() == (engine is not None and "mode" in engine)


@pytest.mark.once
@pytest.mark.slow
def test_it_reaches_a_job_whose_process_is_spawned_as_on_windows(make_lab):
    lab = make_lab(engine=ON, start=False)
    lab.write(
        "spawning/sitecustomize.py",
        """
        import multiprocessing, sys
        multiprocessing.set_start_method("spawn", force=True)
        sys.modules["saltext"] = None
        """,
    )
    lab.minions["web1"].env = {**lab.env, "PYTHONPATH": str(lab.root / "spawning")}
    lab.write_module("how", "import sys\ndef spawned(): return 'multiprocessing.spawn' in sys.modules")
    lab.write_sls("chain", CHAIN)
    lab.set_policies(POLICIES)
    sync(lab.start())
    assert lab.job("web1", "how.spawned").only["return"]
    assert lab.job("web1", "state.apply", "chain").only["retcode"] == 0


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.needs("git")
def test_it_is_served_beside_gitfs_in_any_saltenv(make_lab):
    pytest.importorskip("git", reason="This Salt does not come with GitPython.")
    lab = make_lab(engine=ON, minion={"saltenv": "staging"}, master={"disable_runners": []}, start=False)
    lab.write("repo/chain.sls", CHAIN)
    lab.write("repo/top.sls", {"staging": {"*": ["chain"]}})
    git = ["git", "-C", lab.root / "repo", "-c", "user.name=lab", "-c", "user.email=lab@example.invalid"]
    for command in (["init", "-b", "staging"], ["add", "."], ["commit", "-m", "First"]):
        assert lab.run(*git, *command).code == 0
    lab.master.configure(fileserver_backend=["gitfs"], gitfs_remotes=[f"file://{lab.root}/repo"])
    lab.set_policies(POLICIES)
    lab.start()
    wait_until(lambda: lab.salt_run("fileserver.update").code == 0, "the fetch")
    event = lab.job("web1", "state.apply").only
    assert (event["retcode"], "second" in ran(event["return"])) == (0, True)


@pytest.mark.once
@pytest.mark.slow
def test_a_minion_of_two_masters_asks_the_one_that_sent_the_job(make_lab):
    first, second = (make_lab(engine=ON, minions=names, start=False) for names in (["web1"], []))
    for lab in (first, second):
        lab.write_sls("chain", CHAIN)
    second.set_policies(POLICIES)
    share_minion("web1", first, second)
    start_together(first, second)
    wait_answering(second, "web1")
    sync(first)
    events = [lab.job("web1", "state.apply", "chain").only for lab in (first, second)]
    assert [(event["retcode"], "second" in ran(event["return"])) for event in events] == [(2, False), (0, True)]


@pytest.mark.once
@pytest.mark.slow
def test_a_master_of_masters_learns_what_the_minion_side_saw_below_a_syndic(make_lab):
    # Salt 3008.4's syndic hangs on its second request over ZeroMQ, with or without this package.
    tcp = {"transport": "tcp", "worker_pools_enabled": False} if salt.version.__version_info__[0] >= 3008 else {}
    top = make_lab(minions=(), engine={"syndics": ["east"]}, master={"order_masters": True, **tcp}, start=False)
    below = make_lab(engine=ON, master=tcp, start=False)
    below.set_policies(POLICIES)
    below.write_sls("chain", CHAIN)
    syndic = Syndic("east", top, below)
    start_together(top, below)
    syndic.start()
    sync(below)
    job = top.publish("web1", "state.apply", "chain")
    event = top.wait_return(job.jid, "web1")
    assert (event["retcode"], "second" in ran(event["return"]), event["fun_args"]) == (0, True, ["chain"])
    assert entry(top, job)["minion_side"]
