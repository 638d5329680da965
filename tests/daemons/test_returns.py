"""A return's way through a real master: what Salt's consumers get, and what the ledger keeps."""

import shutil
import stat

import pytest

from lab import wait_until
from lab.fake import FakeMinion, new_jid
from tests.daemons.records import done, kept_bodies, ledger_rows


def policy(match, when, outcome="warning", **more):
    return {"match": match, "when": when, "outcome": outcome, "reason": "It says so.", **more}


POLICIES = {
    "policies": {
        "three": policy({"command": "exit 3"}, {"retcode": 3}),
        "four-on-trial": policy({"command": "exit 4"}, {"retcode": 4}, mode="audit"),
        "five-expired": policy({"command": "exit 5"}, {"retcode": 5}, expires="2020-01-01"),
        "six-reboots": policy({"command": "exit 6"}, {"retcode": 6}, "changed", reboot=True),
        "seven-drifts": policy({"command": "exit 7"}, {"retcode": 7}, "drift"),
        "corrupt": policy({"fun": ["cmd.*", "state.*"]}, {"output": "CORRUPT"}, "failed"),
        "odd": policy({"fun": "odd.*"}, {"output": "fine"}),
    },
    "budgets": {"spare": {"match": {"args": ": spare*"}, "failed": 1, "reason": "One is spare."}},
}
FORGIVEN = {"status": "warning", "raw_retcode": 3, "policy": "three", "reason": "It says so."}
THREE = "three: {cmd.run: [name: exit 3]}\n"
RUN = THREE + "fine: {test.succeed_without_changes: []}\n"


@pytest.fixture(scope="module")
def ruled(make_module_lab):
    """A master under POLICIES, with a reactor that runs `test.arg` when web2's `cmd.run_all` is forgiven."""
    made = make_module_lab(minions=["web1", "web2"], start=False)
    reaction = made.write(
        "reaction.sls",
        """
        {% if data.get('reconcile', {}).get('policy') == 'three' and data['fun'] == 'cmd.run_all' %}
        saw: {runner.test.arg: [args: [saw: '{{ data["retcode"] }} {{ data["success"] }}']]}
        {% endif %}
        """,
    )
    made.master.configure(reactor=[{"salt/job/*/ret/web2": [str(reaction)]}])
    made.set_policies(POLICIES)
    return made.start()


@pytest.fixture(scope="module")
def fake(ruled):
    return FakeMinion(ruled)


def seen(event):
    """What a consumer reads of a return event, without what differs from one run to the next."""

    def steady(value):
        if not isinstance(value, dict):
            return value
        return {key: steady(each) for key, each in value.items() if key not in ("pid", "duration", "start_time")}

    return steady({key: event[key] for key in ("return", "retcode", "success", "reconcile", "out") if key in event})


def forget_job_cache(lab):
    for folder in (lab.master.cachedir / "jobs").iterdir():
        shutil.rmtree(folder, ignore_errors=True)


def test_a_forgiven_return_is_green_for_the_command_the_event_the_reactor_and_the_cache(ruled, stock):
    assert stock.salt("web2", "cmd.run_all", "exit 3").code == 1
    since = ruled.events.mark()
    assert ruled.salt("web2", "cmd.run_all", "exit 3").code == 0

    event = ruled.events.wait("salt/job/*/ret/web2", lambda data: data["fun"] == "cmd.run_all", since=since).data
    assert (event["retcode"], event["success"], event["reconcile"]) == (0, True, FORGIVEN)
    reaction = ruled.events.wait("salt/run/*/ret", lambda data: data["fun"] == "runner.test.arg", since=since)
    assert reaction.data["return"]["kwargs"]["saw"] == "0 True"
    cached = ruled.salt_run("jobs.list_job", event["jid"]).json["Result"]["web2"]
    assert (cached["retcode"], cached["success"]) == (0, True)

    found = ruled.salt_run("reconcile.lookup_jid", event["jid"])
    doc, entry = found.json, found.json["minions"]["web2"]
    assert (found.code, doc["jid"], doc["fun"], doc["status"]) == (0, event["jid"], "cmd.run_all", "warning")
    assert (doc["settled"], doc["summary"], doc["steps"]) == (True, {"warning": 1}, [])
    assert {key: entry[key] for key in FORGIVEN} == FORGIVEN
    assert (entry["retcode"], entry["return"]) == (0, event["return"])


@pytest.mark.once
def test_a_policy_turns_green_to_red(ruled, stock):
    assert stock.job("web1", "cmd.run", "echo CORRUPT").only["retcode"] == 0
    assert ruled.salt("web1", "cmd.run", "echo CORRUPT").code == 1
    sls = ruled.write_sls("corrupt", "scan: {cmd.run: [name: echo CORRUPT]}")
    event = ruled.job("web1", "state.apply", sls).only
    (state,) = event["return"].values()
    assert (event["retcode"], event["success"], state["result"]) == (2, False, False)
    assert (event["reconcile"]["raw_retcode"], event["reconcile"]["policy"]) == (0, "corrupt")


@pytest.mark.once
@pytest.mark.parametrize(
    "job",
    [
        ("test.ping",),
        ("cmd.run_all", "exit 2"),
        ("cmd.run_all", "exit 4"),
        ("cmd.run_all", "exit 5"),
        ("state.single", "test.fail_with_changes", "it"),
    ],
    ids=["green", "red", "audited policy", "expired policy", "state"],
)
def test_a_return_that_no_rule_in_force_applies_to_is_stock_salts(ruled, stock, job):
    assert seen(ruled.job("web1", *job).only) == seen(stock.job("web1", *job).only)


@pytest.mark.once
def test_an_audited_policy_records_what_it_would_change(ruled):
    doc = done(ruled, ruled.job("web1", "cmd.run", "exit 4").jid)
    assert (doc["status"], doc["effective_retcode"]) == ("failed", 1)
    assert (doc["audit"]["status"], doc["audit"]["policy"]) == ("warning", "four-on-trial")


def test_a_state_is_rewritten_and_raw_gives_back_what_the_minion_sent(ruled, stock):
    for each in (ruled, stock):
        each.write_sls("run", RUN)
    first = stock.job("web1", "state.apply", "run").only
    assert first["retcode"] == 2

    event = ruled.job("web1", "state.apply", "run").only
    state = event["return"]["cmd_|-three_|-exit 3_|-run"]
    assert (event["retcode"], event["success"], state["result"]) == (0, True, True)
    assert state["comment"].startswith('Command "exit 3" run')
    assert "It says so." in state["comment"]
    assert seen(ruled.lookup(event["jid"], "raw=True")["minions"]["web1"]) == {
        key: seen(first)[key] for key in ("return", "retcode")
    }


@pytest.mark.once
def test_raw_is_exact_to_the_last_value(ruled, fake):
    sls = ruled.write_sls("exact", "three: {cmd.run: [name: exit 3]}")
    ruled.job("web1", "test.ping")  # The file is now older than the job.
    sent = {
        "cmd_|-three_|-exit 3_|-run": {
            "name": "exit 3",
            "result": False,
            "comment": ["two", "lines"],
            "duration": 1.25,
            "__run_num__": 0,
            "changes": {"pid": 7, "retcode": 3, "stdout": "é\x1b", "stderr": ""},
            "__id__": "three",
            "__sls__": sls,
            "x": None,
        }
    }
    jid = fake.new_job("state.apply", sls)
    fake.send([{"jid": jid, "fun": "state.apply", "fun_args": [sls], "return": sent, "retcode": 2, "success": False}])
    assert ruled.wait_return(jid, "fake")["retcode"] == 0
    raw = ruled.lookup(jid, "raw=True")["minions"]["fake"]
    assert (raw["return"], raw["retcode"]) == (sent, 2)


@pytest.mark.parametrize(
    ("rest", "keywords", "why"),
    [
        ("after: {test.nop: [require: [cmd: three]]}", {}, "after did not run because of it"),
        ("after: {test.succeed_with_changes: [onchanges: [cmd: three]]}", {"terse": True}, "after is missing"),
    ],
    ids=["require", "terse"],
)
def test_a_run_that_a_forgiven_state_cut_short_stays_red(ruled, rest, keywords, why):
    event = ruled.job("web1", "state.apply", ruled.write_sls("short", THREE + rest), kwarg=keywords).only
    assert (event["retcode"], event["success"], event["reconcile"]["status"]) == (2, False, "failed")
    kept = any(state["__id__"] == "after" for state in event["return"].values())  # Early releases of 3006 fail it.
    assert ("after did not run because of it" if kept else why) in event["reconcile"]["reason"]
    assert "minion side would have carried on" in event["reconcile"]["reason"]


@pytest.mark.once
def test_failhard_in_the_sls_keeps_the_run_red(ruled):
    sls = ruled.write_sls("hard", "three: {cmd.run: [name: exit 3, failhard: true]}\nafter: {test.nop: []}")
    event = ruled.job("web1", "state.apply", sls).only
    assert (len(event["return"]), event["retcode"]) == (1, 2)
    assert "failhard" in event["reconcile"]["reason"]


def test_each_call_of_a_compound_command_is_judged(ruled, stock):
    command = ("web1", "cmd.run,test.ping", "exit 3", ",")
    assert (stock.salt(*command).code, ruled.salt(*command).code) == (1, 0)
    job = ruled.job("web1", ["cmd.run", "cmd.run_all"], ["exit 3"], ["exit 2"])
    assert job.only["retcode"] == {"cmd.run": 0, "cmd.run_all": 2}
    doc = done(ruled, job.jid)
    assert (doc["status"], doc["fun"]) == ("failed", ["cmd.run", "cmd.run_all"])
    assert doc["minions"]["web1"]["raw_retcode"] == {"cmd.run": 3, "cmd.run_all": 2}


def test_a_scheduled_job_is_judged(ruled):
    since = ruled.events.mark()
    how = {"function": "cmd.run_all", "job_args": ["exit 3"], "seconds": 3600, "run_on_start": True, "persist": False}
    ruled.job("web1", "schedule.add", "nightly", kwarg=how)
    ruled.job("web1", "schedule.run_job", "nightly")
    event = ruled.events.wait("salt/job/*/ret/web1", lambda data: data.get("schedule"), since=since).data
    assert (event["retcode"], event["success"], event["reconcile"]) == (0, True, FORGIVEN)
    doc = done(ruled, event["jid"])
    assert (doc["status"], doc["schedule"], doc["fun"]) == ("warning", "nightly", "cmd.run_all")


def test_a_return_from_salt_call_is_judged(ruled):
    since = ruled.events.mark()
    ruled.salt_call("cmd.run_all", "exit 3")
    event = ruled.events.wait("salt/job/*/ret/web1", lambda data: data["fun"] == "cmd.run_all", since=since).data
    assert (event["retcode"], event["reconcile"]) == (0, FORGIVEN)
    assert done(ruled, event["jid"])["summary"] == {"warning": 1}


def nested(depth):
    value = "fine"
    for _ in range(depth):
        value = {"in": value}
    return value


ODD = {
    "bytes": {"return": b"\xff\x00", "retcode": 1},
    "none": {"return": None, "retcode": None},
    "huge": {"return": "x" * 9_000_000, "retcode": 1},
    "deep": {"return": nested(250), "retcode": 1},
    "keys": {"return": {1: 2, b"\xfe": None, None: [float("inf")]}, "retcode": 1},
    "half a state": {"return": {"a_|-b_|-c_|-d": {"result": False, "changes": 3, "comment": 4}}, "retcode": 2},
    "text retcode": {"return": "no", "retcode": "three"},
    "vast retcode": {"return": "no", "retcode": 2**64 - 1},
    "odd arguments": {"return": "no", "retcode": 1, "fun_args": {"not": "a list"}},
}


@pytest.mark.parametrize("load", ODD.values(), ids=ODD)
def test_an_odd_return_is_published_unchanged_and_recorded(ruled, fake, load):
    jid = fake.new_job("odd.one")
    fake.send([{"jid": jid, "fun": "odd.one", **load}])
    event = ruled.wait_return(jid, "fake")
    assert (event["retcode"], "reconcile" in event) == (load["retcode"], False)
    if load is not ODD["huge"]:  # Salt trims its events.
        assert event["return"] == load["return"]
    entry = done(ruled, jid)["minions"]["fake"]
    assert entry["status"] == ("failed" if load["retcode"] else "ok")
    assert "judging it failed" not in (entry["reason"] or "")


@pytest.mark.once
@pytest.mark.parametrize("out", ["json", "reconcile"])
def test_odd_returns_can_be_looked_up(ruled, fake, out):
    loads = {f"odd{number}": load for number, load in enumerate(ODD.values()) if load is not ODD["huge"]}
    jid = fake.new_job("odd.one", names=loads)
    fake.send({"id": name, "jid": jid, "fun": "odd.one", **load} for name, load in loads.items())
    found = ruled.salt_run("reconcile.lookup_jid", jid, f"--out={out}")
    assert (found.code, "Traceback" in found.stderr) == (1, False), found.stderr
    assert (found.json["summary"] == {"ok": 1, "failed": 7}) if out == "json" else "odd7" in found.stdout


def test_a_verdict_that_a_minion_sends_is_not_taken_for_the_masters(ruled, fake):
    jid = fake.new_job("cmd.run", "exit 9")
    fake.send([{"jid": jid, "fun": "cmd.run", "return": "", "retcode": 9, "success": False, "reconcile": FORGIVEN}])
    event = ruled.wait_return(jid, "fake")
    assert (event["retcode"], "reconcile" in event) == (9, False)
    assert done(ruled, jid)["status"] == "failed"


@pytest.mark.once
def test_no_odd_return_has_left_a_fault(ruled):
    assert ruled.salt_run("reconcile.status").json["problems"] == []


@pytest.mark.once
def test_a_budget_passes_the_job_and_each_minion_keeps_its_status(ruled):
    one = ruled.job(
        "web*", "cmd.run", ": spare; test {{ grains.id }} = web1", kwarg={"template": "jinja", "python_shell": True}
    )
    assert one.returns["web2"]["retcode"] == 1
    doc = done(ruled, one.jid)
    assert (doc["status"], doc["effective_retcode"], doc["policy"]) == ("warning", 0, "budget:spare")
    notable = ruled.lookup(one.jid, "returns=notable")
    assert (notable["summary"], list(notable["minions"])) == ({"ok": 1, "failed": 1}, ["web2"])
    assert done(ruled, ruled.job("web*", "cmd.run", ": spare; false").jid)["status"] == "failed"
    assert done(ruled, ruled.job("web1", "cmd.run", ": spare; false").jid)["status"] == "failed"
    assert [
        each["hits"] for each in ruled.salt_run("reconcile.policies").json["policies"] if each["kind"] == "budget"
    ] == [1]


@pytest.mark.once
def test_exit_codes_flags_and_fail_on(ruled):
    sls = ruled.write_sls("mixed", THREE + "six: {cmd.run: [name: exit 6]}\nseven: {cmd.run: [name: exit 7]}")
    jid = ruled.job("web1", "state.apply", sls).jid
    doc = ruled.lookup(jid)
    assert (doc["status"], doc["retcode"], doc["changed"], doc["reboot"]) == ("warning", 0, True, True)
    for words, code in [("fail_on=drift", 1), ("fail_on=lost,busy", 0), ("fail_on=drfit", 64), ("wait=soon", 64)]:
        found = ruled.salt_run("reconcile.lookup_jid", jid, words)
        assert found.code == found.json["retcode"] == code, found


@pytest.mark.parametrize("jid", ["20200101000000000000", "../etc"])
@pytest.mark.once
def test_an_unknown_jid_exits_2(ruled, jid):
    found = ruled.salt_run("reconcile.lookup_jid", jid)
    assert (found.code, jid in found.json["error"]) == (2, True)


@pytest.mark.once
def test_a_job_that_the_cache_has_forgotten_comes_from_the_ledger(ruled):
    forgiven, plain = ruled.job("web1", "cmd.run_all", "exit 3"), ruled.job("web1", "test.echo", "hello")
    assert ruled.lookup(plain.jid)["minions"]["web1"]["return"] == "hello"
    forget_job_cache(ruled)
    entry = ruled.lookup(forgiven.jid, "raw=True")["minions"]["web1"]
    assert (entry["status"], entry["retcode"], entry["return"]) == ("warning", 3, forgiven.only["return"])
    doc = ruled.lookup(plain.jid)
    assert (doc["status"], doc["minions"]["web1"]["return"]) == ("ok", None)
    assert "keep_returns" in doc["notes"][0]


@pytest.mark.once
def test_secrets_stay_out_of_the_ledger_and_its_files_are_private(ruled):
    ruled.write_sls("run", RUN)
    jobs = [
        ruled.job("web1", "state.apply", "run", kwarg={"pillar": {"db": "hush-1"}}).jid,
        ruled.job("web1", "cmd.run", "exit 3", kwarg={"env": {"A": "hush-2"}, "stdin": "hush-3"}).jid,
        ruled.job("web1", "cmd.run", "exit 3", "password=hush-4").jid,
        ruled.salt_run("reconcile.run", "web1", "state.apply", "run", 'pillar={"db": "hush-5"}').json["jid"],
        (echoed := ruled.job("web1", "test.echo", "run", "password=hush-6")).jid,
    ]
    assert "hush-6" in echoed.only["return"]
    assert [done(ruled, jid)["args"][0] for jid in jobs] == ["run", "exit 3", "exit 3", "run", "run"]
    assert not any("hush-" in kept_bodies(ruled, jid) for jid in jobs)
    folder, cache = ruled.master.state_folder, ruled.master.cachedir / "reconcile"
    paths = [folder, *folder.rglob("*"), cache, *cache.rglob("*")]
    assert folder / "ledger.db" in paths
    for path in paths:
        try:
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
            assert path.is_dir() or b"hush-" not in path.read_bytes(), path
        except FileNotFoundError:  # The engine is at work.
            continue
    assert ledger_rows(ruled, "PRAGMA user_version") == [(2,)]


@pytest.mark.once
def test_no_output_of_a_nocache_job_is_kept(ruled):
    command = "printf 'hu%s' sh >&2; exit 9"
    kept, unkept = (ruled.job("web1", "cmd.run_all", command, nocache=flag).jid for flag in (False, True))
    assert [done(ruled, jid)["status"] for jid in (kept, unkept)] == ["failed", "failed"]
    assert ["hush" in kept_bodies(ruled, jid) for jid in (kept, unkept)] == [True, False]
    assert "hush" not in str(ruled.lookup(unkept, "returns=none"))


@pytest.mark.once
def test_a_report_has_no_secret_while_raw_is_exact(ruled):
    ruled.write("secret.conf", "password = hush-old\n")
    path = ruled.root / "secret.conf"
    states = {
        "conf": {"file.managed": [{"name": str(path)}, {"contents": "password = hush-new"}]},
        "echo mysql -phush-line https://bob:hush-url@db/ >&2; exit 9": "cmd.run",
    }
    jid = ruled.job("web1", "state.apply", ruled.write_sls("secrets", states)).jid
    assert "hush" not in str(done(ruled, jid))
    reports = [ruled.root / f"secrets.{suffix}" for suffix in ("xml", "html", "md")]
    shown = ruled.run("salt-run", "reconcile.lookup_jid", jid, f"report={','.join(map(str, reports))}").stdout
    for text in (shown, *(report.read_text() for report in reports)):
        assert ("hush" in text, "https://bob:" in text) == (False, True)
    assert {stat.S_IMODE(report.stat().st_mode) for report in reports} == {0o600}
    assert "+password = hush-new" in str(ruled.lookup(jid, "raw=True"))


@pytest.mark.once
def test_from_stock_to_audit_mode(make_lab):
    """Events and exit codes stay Salt's, and jobs from before the engine are judged from the job cache."""
    own = make_lab(engine=False, start=False)
    own.set_policies(POLICIES)
    own.start()
    jobs = [("cmd.run_all", "exit 3"), ("cmd.run", "echo CORRUPT"), ("state.apply", own.write_sls("run", RUN))]
    before = [own.job("web1", *job) for job in jobs]
    assert [job.only["retcode"] for job in before] == [3, 0, 2]
    assert not (own.master.cachedir / "reconcile").exists()
    assert not own.master.state_folder.exists()

    own.master.configure(engines=[{"reconcile": {"mode": "audit", "keep_returns": "all"}}])
    own.restart_master()
    after = [own.job("web1", *job) for job in jobs]
    assert [seen(job.only) for job in after] == [seen(job.only) for job in before]
    assert own.salt("web1", *jobs[0]).code == 1
    verdicts = [(doc["status"], doc["audit"]["status"]) for doc in (done(own, job.jid) for job in after)]
    assert verdicts == [("failed", "warning"), ("ok", "failed"), ("failed", "warning")]

    old = own.lookup(before[0].jid)
    assert (old["status"], old["audit"]["status"], old["settled"]) == ("failed", "warning", True)
    assert old["minions"]["web1"]["return"] == before[0].only["return"]
    assert "job cache" in old["notes"][0]

    kept = own.job("web1", "test.echo", "hello")
    done(own, kept.jid)
    forget_job_cache(own)
    assert own.lookup(kept.jid)["minions"]["web1"]["return"] == "hello"


@pytest.mark.once
def test_keep_returns_none_keeps_no_body_and_old_jobs_are_pruned(make_lab):
    own = make_lab(engine={"keep_returns": "none"}, minions=())
    FakeMinion(own).send([{"jid": (jid := new_jid()), "fun": "x.y", "return": "no", "retcode": 1}])
    wait_until(lambda: own.salt_run("reconcile.status").json["ledger"]["last_return"], "the ledger")
    wait_until(lambda: ledger_rows(own, "SELECT 1 FROM reconcile_verdicts WHERE jid = ?", jid), "the verdict")
    assert ledger_rows(own, "SELECT * FROM reconcile_bodies") == []
    own.master.configure(engines=[{"reconcile": {"keep_days": 1 / 86_400}}])
    own.restart_master()
    wait_until(lambda: not ledger_rows(own, "SELECT 1 FROM reconcile_jobs WHERE jid = ?", jid), "the pruning")
    assert ledger_rows(own, "SELECT * FROM reconcile_verdicts") == []
