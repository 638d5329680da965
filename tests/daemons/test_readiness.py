"""`reconcile.readiness` after a set of jobs in audit mode names exactly what differs when the same set is enforced."""

import pytest

from tests.daemons.test_orchestration import command, step

POLICIES = {
    "three": {"match": {"command": "exit 3"}, "when": {"retcode": 3}, "outcome": "changed", "reason": "Three is fine."},
    "full": {"match": {"command": "echo *"}, "when": {"output": "disk full"}, "outcome": "failed", "reason": "Full."},
    "fatal": {"match": {"command": "echo *"}, "when": {"output": "FATAL"}, "outcome": "failed", "reason": "Fatal."},
    "noise": {"match": {"command": "echo *"}, "when": {"output": "noise"}, "outcome": "warning", "reason": "Noisy."},
}
BUDGETS = {"spare": {"match": {"fun": "state.sls", "args": "one_fails"}, "failed": 1, "reason": "One may fail."}}


def work(**options):
    return step("test.succeed_with_changes", **options)


def around(first):
    """Every kind of requisite on the step `first`."""
    return {
        "first": first,
        "other": work(),
        "deploy": work(require=["first"]),
        "announce": work(onchanges=["deploy"]),
        "either": work(require_any=["first", "other"]),
        "roll back": work(onfail=["first"]),
        "page": work(onfail_all=["first", "other"]),
    }


STATES = {
    "two_faults": {"a": step("cmd.run", name="echo disk full"), "b": step("cmd.run", name="echo FATAL")},
    "one_fails": "x: test.{{ 'fail' if grains.id == 'web2' else 'succeed' }}_without_changes",
    "inner": {"deep": command("echo FATAL"), "then": work(require=["deep"])},
}
JOBS = [
    ("web1", "test.ping"),
    ("web1", "cmd.run", "exit 1"),
    ("web*", "cmd.run", "exit 3"),
    ("web1", "cmd.run", "echo noise"),
    ("web1", "state.sls", "two_faults"),
    ("web*", "state.sls", "one_fails"),
]
ORCHESTRATIONS = {
    "fine": around(command("true")),
    "broken": around(command("exit 1")),
    "turns_red": around(command("echo disk full")),
    "turns_green": around(command("exit 3")),
    "on_master": around(step("cmd.run", name="exit 3")),
    "batched": around(command("exit 1", batch=1)),
    "nested": around(step("salt.runner", name="state.orchestrate", mods="inner")),
    "stops": {"first": command("echo FATAL", failhard=True), "later": work()},
    "goes_on": {"first": command("exit 3", failhard=True), "later": work()},
    "stays_red": {**around(command("exit 3")), "bad": step("test.fail_without_changes")},
}


def run_all(lab):
    """Gives each job's jid, whether it passed, and the steps that ran, by what Salt's own events and exit codes say."""
    found = {}
    since = lab.events.mark()
    for number, job in enumerate(JOBS):
        jid = lab.job(*job).jid
        found[number] = jid, lab.lookup(jid)["retcode"] == 0, set()
    for name in ORCHESTRATIONS:
        lab.salt_run("state.orchestrate", name)
        lab.events.wait("salt/run/*/ret", lambda data, name=name: name in data["fun_args"], since=since)
    for event in lab.events.matching("salt/run/*/ret", since=since):
        if event.data["fun"] == "runner.state.orchestrate":
            first = event.data["fun_args"][0]
            (states,) = event.data["return"]["data"].values()
            ran = {state["__id__"] for state in states.values() if state["changes"]} - {"first", "deep"}
            name = first if isinstance(first, str) else first["mods"]
            found[name] = event.data["jid"], event.data["return"]["retcode"] == 0, ran
    return found


@pytest.fixture(scope="module")
def week(make_module_lab):
    lab = make_module_lab(minions=["web1", "web2"], engine={"mode": "audit"})
    for name, steps in {**STATES, **ORCHESTRATIONS}.items():
        lab.write_sls(name, steps)
    lab.set_policies({"policies": POLICIES, "budgets": BUDGETS})
    audited = run_all(lab)
    answer, view = lab.salt_run("reconcile.readiness"), lab.salt_run("reconcile.readiness", "--out=reconcile")
    lab.master.configure(engines=[{"reconcile": {}}])
    lab.restart_master()
    return lab, audited, answer, view.stdout, run_all(lab)


def named(doc, kind, rule=None):
    entries = [entry for each in doc["rules"] if rule in (None, each["rule"]) for entry in each[kind]]
    return {(entry["jid"], entry["step"]) if "step" in entry else entry["jid"] for entry in entries}


def test_it_names_exactly_the_jobs_and_steps_that_differ_when_enforced(week):
    _, audited, answer, _, enforced = week
    own = {jid for jid, _, _ in audited.values()}  # The jobs that steps published are named too.
    pairs = [(*audited[name], *enforced[name][1:]) for name in audited]
    expected = {
        "turn_red": {jid for jid, passed, _, passes, _ in pairs if passed and not passes},
        "turn_green": {jid for jid, passed, _, passes, _ in pairs if passes and not passed},
        "steps_skipped": {(jid, each) for jid, _, ran, _, runs in pairs for each in ran - runs},
        "steps_set_off": {(jid, each) for jid, _, ran, _, runs in pairs for each in runs - ran},
    }
    found = {kind: named(answer.json, kind) for kind in expected}
    assert found | {kind: found[kind] & own for kind in ("turn_red", "turn_green")} == expected
    assert [len(each) for each in expected.values()] == [6, 5, 11, 10]
    assert (answer.code, answer.json["ready"]) == (1, False)


def test_each_change_is_filed_under_the_rules_that_cause_it(week):
    _, audited, answer, view, _ = week
    jid = {name: each[0] for name, each in audited.items()}
    doc = answer.json
    assert jid[4] in named(doc, "turn_red", "full") & named(doc, "turn_red", "fatal")
    assert named(doc, "turn_green", "budget:spare") == {jid[5]}
    assert named(doc, "steps_set_off", "fatal") == {(jid["nested"], "roll back")}
    assert named(doc, "steps_set_off", "builtin:step-result") == {(jid["batched"], "roll back")}
    assert {key: n for key, n in doc["rules"][-1]["counts"].items() if n} == {"unchanged": 1}
    reasons = {each["rule"]: job["reason"] for each in doc["rules"] for job in each["turn_red"] if job["jid"] == jid[4]}
    assert reasons == {"full": "Full.", "fatal": "Fatal."}
    assert view.startswith("NOT READY")
    assert f"roll back, a rollback, in state.orchestrate turns_red  (job {jid['turns_red']})" in view


@pytest.mark.once
def test_only_the_reds_that_nobody_asked_for_make_it_not_ready(week):
    lab, audited, answer, view, _ = week
    reds = [job for each in answer.json["rules"] for job in each["turn_red"]]
    assert {job["jid"] for job in reds if not job["asked_for"]} == {audited["batched"][0]}
    assert (answer.json["summary"]["surprises"], "would turn red, as you asked" in view) == (1, True)
    accepted = lab.salt_run("reconcile.readiness", "accept=builtin:step-result")
    assert (accepted.code, accepted.json["ready"]) == (0, True)
    assert accepted.json["summary"]["asked_for"] == answer.json["summary"]["turn_red"]


@pytest.mark.once
def test_one_built_in_rule_can_be_audited_while_the_rest_is_enforced(week):
    lab = week[0]
    lab.set_policies({"policies": POLICIES, "builtins": {"step-result": "audit", "timed-out": "audit"}})
    since = f"since={lab.lookup(lab.job('web1', 'cmd.run', 'exit 3').jid)['started']}"
    quiet = lab.salt_run("reconcile.readiness", since)
    assert (quiet.code, quiet.json["rules"]) == (0, [])

    jid = lab.job("web1", "cmd.run", "sleep 60", kwarg={"timeout": 0.1, "ignore_retcode": True}).jid
    assert lab.salt_run("state.orchestrate", "batched").code == 0
    doc = lab.salt_run("reconcile.readiness", since).json
    assert named(doc, "turn_red", "builtin:timed-out") == {jid}
    assert {each for _, each in named(doc, "steps_skipped", "builtin:step-result")} == {"deploy", "announce"}
