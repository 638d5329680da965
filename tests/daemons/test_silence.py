"""The engine accounts for every minion that does not return."""

import os
import signal

import pytest

from lab import wait_until
from lab.fake import FakeMinion
from tests.daemons.records import done, ledger_rows, statuses
from tests.daemons.work import queue_keeps_the_jid

# What each minion does is in a file of its name, so that one job can go five ways.
FATES = """
    import os, pathlib, signal, time

    def meet(folder):
        fate = pathlib.Path(folder, __opts__["id"])
        word = fate.read_text() if fate.exists() else ""
        if word == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        while word == "work" and fate.exists():
            time.sleep(0.1)
        return object() if word == "garble" else True

    def spoil():
        # This one state run will raise once its states have run.
        import salt.state

        def call_listen(*args, **kwargs):
            return {}["runas"]

        salt.state.State.call_listen = call_listen
        return True
"""


@pytest.fixture(scope="module")
def session(make_module_lab):
    made = make_module_lab(
        minions=["m1", "m2", "m3"], master={"timeout": 3, "gather_job_timeout": 8, "state_events": True}, start=False
    )
    reaction = made.write(
        "reaction.sls",
        """
        {% if data['schedule'] and data['effective_retcode'] %}
        page: {runner.test.arg: [args: [page: '{{ data["jid"] }} {{ data["status"] }}']]}
        {% endif %}
        """,
    )
    made.master.configure(reactor=[{"reconcile/job/*/done": [str(reaction)]}])
    made.write_module("fate", FATES)
    made.master.accept("dead")
    return made


@pytest.fixture
def fleet(session):
    """Minions m1 to m3, and the key of a host that is down."""
    yield session.start()
    for path in session.root.glob("fates/*"):
        path.unlink()


def meet(fleet, **fates):
    for minion, fate in fates.items():
        fleet.write(f"fates/{minion}", fate)
    return fleet.publish(list(fates), "fate.meet", str(fleet.root / "fates")).jid


def await_verdict(fleet, jid, minion, status):
    sql = "SELECT 1 FROM reconcile_verdicts WHERE jid = ? AND minion = ? AND status = ?"
    wait_until(lambda: ledger_rows(fleet, sql, jid, minion, status), f"{minion} to be {status}")


def probes(fleet, since):
    return fleet.events.matching("salt/job/*_0/new", since=since)


def test_one_job_goes_five_ways(fleet):
    fake = FakeMinion(fleet, "fine")
    jid = meet(fleet, fine="", dead="", m1="work", m2="die", m3="garble")
    fake.send([{"jid": jid, "fun": "fate.meet", "return": True, "retcode": 0}])
    want = {"fine": "ok", "dead": "offline", "m1": "running", "m2": "lost", "m3": "lost"}
    for minion, status in want.items():
        await_verdict(fleet, jid, minion, status)
    doc = fleet.lookup(jid)
    assert (statuses(doc), doc["settled"], doc["outstanding"], doc["retcode"]) == (want, False, ["m1"], 3)
    assert "answered no probe" in doc["minions"]["dead"]["reason"]
    assert "still working" in doc["minions"]["m1"]["reason"]
    assert "does not have the job" in doc["minions"]["m2"]["reason"]
    assert list(fleet.salt_run("jobs.lookup_jid", jid).json) == ["fine"]  # All that stock Salt can say.
    assert not fleet.events.matching(f"reconcile/job/{jid}/done")

    (fleet.root / "fates/m1").unlink()
    event = done(fleet, jid)
    assert (statuses(event), event["effective_retcode"], event["settled"]) == ({**want, "m1": "ok"}, 3, True)
    assert "retcode" not in event
    assert not any("return" in entry for entry in event["minions"].values())


@pytest.mark.once
def test_a_frozen_minion_is_offline_until_it_returns(fleet):
    fleet.minions["m1"].freeze()
    jid = meet(fleet, m1="")
    assert done(fleet, jid)["status"] == "offline"
    fleet.minions["m1"].thaw()
    late = done(fleet, jid, lambda doc: doc["status"] == "ok")
    assert [each["status"] for each in late["minions"]["m1"]["history"]] == ["offline", "ok"]
    assert len(fleet.events.matching(f"reconcile/job/{jid}/done")) == 2
    assert fleet.salt_run("jobs.lookup_jid", jid).json == {"m1": True}


@pytest.mark.once
def test_a_killed_job_says_so(fleet):
    jid = meet(fleet, m1="work")
    await_verdict(fleet, jid, "m1", "running")
    fleet.job("m1", "saltutil.kill_job", jid)
    entry = done(fleet, jid)["minions"]["m1"]
    assert entry["status"] == "lost"
    assert "killed: saltutil.kill_job sent it signal 9" in entry["reason"]


@queue_keeps_the_jid
def test_a_state_run_is_busy_or_queued_behind_another(fleet):
    fleet.write("fates/m1", "work")
    sls = fleet.write_sls("hold", {"hold": {"module.run": [{"fate.meet": [{"folder": str(fleet.root / "fates")}]}]}})
    holder = fleet.publish("m1", "state.apply", sls).jid
    await_verdict(fleet, holder, "m1", "running")
    busy = done(fleet, fleet.publish("m1", "state.apply", sls).jid)
    assert (busy["status"], busy["effective_retcode"], holder in busy["reason"]) == ("busy", 4, True)
    half = done(fleet, fleet.publish(["m1", "m2"], "state.apply", sls).jid)
    assert (half["status"], half["effective_retcode"]) == ("busy", 3)

    # No process works on a queued job, and no probe lists it.
    queued = fleet.publish("m1", "state.apply", sls, kwarg={"queue": True}).jid
    await_verdict(fleet, queued, "m1", "running")
    (fleet.root / "fates/m1").unlink()
    assert done(fleet, queued)["effective_retcode"] == 0


@pytest.mark.once
def test_a_crash_lists_the_states_that_are_known_to_have_run(fleet):
    sls = fleet.write_sls("two", "one: {test.succeed_with_changes: []}\ntwo: {module.run: [fate.spoil: []]}")
    job = fleet.job("m1", "state.apply", sls)
    doc = fleet.lookup(job.jid)
    entry = doc["minions"]["m1"]
    assert (doc["status"], doc["retcode"], entry["applied"]) == ("crashed", 1, ["one", "two"])
    assert "KeyError: 'runas' (in call_listen, " in entry["reason"]
    assert "States may have been applied." in entry["reason"]
    assert done(fleet, job.jid)["minions"]["m1"]["applied"] == ["one", "two"]


@pytest.mark.once
def test_failures_before_any_state_ran_each_have_their_reason(fleet):
    def verdict(*job):
        doc = done(fleet, fleet.job("m2", *job).jid)
        return f"{doc['status']}: {doc['reason']}"

    assert "failed: " in (missing := verdict("state.apply", "nosuch"))
    assert "An SLS file is missing" in missing
    assert "An SLS did not render" in verdict("state.apply", fleet.write_sls("bad", "{{ nosuch.thing }}"))
    printed = verdict("cmd.run", "printf 'Traceback (most recent call last):\\nKeyError: 1\\n'; exit 1")
    assert printed.startswith("failed: ")
    fleet.set_pillar("{{ nosuch.thing }}", "m2")
    try:
        assert "The pillar did not render" in verdict("state.apply", fleet.write_sls("good", "it: {test.nop: []}"))
    finally:
        fleet.set_pillar({}, "m2")


@pytest.mark.once
def test_minions_that_were_never_sent_the_job_are_named(fleet):
    listed = done(fleet, fleet.publish(["m1", "stranger"], "test.ping").jid)
    assert statuses(listed) == {"m1": "ok", "stranger": "offline"}
    assert "no accepted key" in listed["minions"]["stranger"]["reason"]

    since = fleet.events.mark()
    fleet.salt("-b", "1", "-L", "m1,m2,dead", "test.echo", "batched", "--timeout=5")
    for minion in ("m1", "m2"):
        fleet.events.wait(f"salt/job/*/ret/{minion}", lambda data: data["fun"] == "test.echo", since=since)
    jids = {
        e.data["jid"] for e in fleet.events.matching("salt/job/*/new", lambda d: d["fun"] == "test.echo", since=since)
    }
    entries = {minion: entry for jid in jids for minion, entry in done(fleet, jid)["minions"].items()}
    assert statuses({"minions": entries}) == {"m1": "ok", "m2": "ok", "dead": "offline"}
    assert "did not answer the ping" in entries["dead"]["reason"]


@pytest.mark.once
def test_a_reactor_on_done_fires_once_for_a_failed_scheduled_highstate(fleet):
    fleet.write_sls("top", {"base": {"m3": [fleet.write_sls("fails", "it: {test.fail_without_changes: []}")]}})
    since = fleet.events.mark()
    fleet.run_scheduled("m3", "high", "state.highstate")
    returned = fleet.events.wait("salt/job/*/ret/m3", lambda data: data.get("schedule"), since=since).data
    paged = fleet.events.wait("salt/run/*/ret", since=since).data
    assert paged["return"]["kwargs"]["page"] == f"{returned['jid']} failed"
    done(fleet, fleet.job("m3", "test.ping").jid)  # By then the engine has had its chance to repeat itself.
    assert len(fleet.events.matching("reconcile/job/*/done", lambda doc: doc["schedule"], since=since)) == 1
    assert len(fleet.events.matching("salt/run/*/new", since=since)) == 1


@pytest.mark.once
def test_probes_are_shared_and_stay_out_of_the_ledger(fleet):
    dead = [f"dead{number}" for number in range(200)]
    fleet.master.accept(*dead)
    since = fleet.events.mark()
    jids = [fleet.publish([*dead, "m1"], "test.ping").jid for _ in range(5)]
    assert [done(fleet, jid)["summary"] for jid in jids] == [{"ok": 1, "offline": 200}] * 5
    # Two for each job, if a slow machine spreads the jobs out so far that they share none.
    # There, m1 may be slow enough to be asked too.
    asked = [others for probe in probes(fleet, since) if (others := set(probe.data["tgt"]) - {"m1"})]
    assert 1 <= len(asked) <= 2 * len(jids)
    assert asked[-1] == set(dead)
    assert (
        ledger_rows(fleet, "SELECT * FROM reconcile_jobs WHERE fun IN ('saltutil.running', 'saltutil.find_job')") == []
    )
    for name in dead:
        (fleet.master.pki_dir / "minions" / name).unlink()


@pytest.mark.once
def test_an_open_job_is_picked_up_after_a_restart(fleet):
    jid = meet(fleet, m1="work", m2="work")
    await_verdict(fleet, jid, "m2", "running")
    (worker,) = [job["pid"] for job in fleet.job("m2", "saltutil.running").only["return"] if job["jid"] == jid]
    fleet.master.stop()
    os.kill(worker, signal.SIGKILL)
    fleet.start()
    await_verdict(fleet, jid, "m2", "lost")
    (fleet.root / "fates/m1").unlink()
    assert statuses(done(fleet, jid)) == {"m1": "ok", "m2": "lost"}
