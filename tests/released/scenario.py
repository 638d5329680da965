"""The jobs and commands whose answers are pinned. The release and the current code are both put through them."""

import json
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from lab import wait_until
from lab.fake import FakeMinion, new_jid

HERE = Path(__file__).parent
POLICIES = yaml.safe_load((HERE / "policies.yaml").read_text())
MINION_SIDE = {"module_executors": ["reconcile", "direct_call"]}
LAB = {"minions": {"web1": {}, "web2": MINION_SIDE}, "master": {"peer_run": {"web1": ["reconcile.*"]}}}

# A state run as the release's minion side sends it. No policy of the master's would forgive it.
MARKED_RUN = {
    "cmd_|-old_|-vendor-tool_|-run": {
        "__id__": "old",
        "__sls__": "old",
        "__run_num__": 0,
        "name": "vendor-tool",
        "result": True,
        "changes": {"retcode": 9, "stdout": "", "stderr": ""},
        "comment": 'Command "vendor-tool" run\nReconciled as changed by vendor: Nine means done.',
        "__reconcile__": {
            "status": "changed",
            "policy": "vendor",
            "reason": "Nine means done.",
            "changed": True,
            "reboot": True,
            "raw": {"result": False},
        },
    }
}
_BUSY = ['The function "state.apply" is running as PID 7 and was started at 2026, Jan 01 00:00:00.000000 with jid 1']
_SLS = {
    "firmware": {
        "flash": {"cmd.run": [{"name": "tool 10 staged"}]},
        "note": {"test.succeed_without_changes": []},
    },
    "chain": {
        "flash": {"cmd.run": [{"name": "tool 10 staged"}]},
        "after": {"test.succeed_without_changes": [{"require": ["flash"]}]},
    },
    "change": {"edit": {"test.succeed_with_changes": []}},
    "inner": {"probe": {"salt.function": [{"name": "cmd.run_all"}, {"tgt": "web1"}, {"arg": ["tool 4 broken"]}]}},
    "outer": {
        "deploy": {"salt.state": [{"tgt": "web1"}, {"sls": "firmware"}]},
        "excused": {
            "salt.function": [
                {"name": "cmd.run_all"},
                {"tgt": "web*"},
                {"arg": ["tool 7 odd"]},
                {"fail_minions": ["web2"]},
            ]
        },
        "nested": {"salt.runner": [{"name": "state.orchestrate"}, {"mods": "inner"}]},
        "announce": {"test.succeed_without_changes": [{"require": ["nested"]}]},
    },
}
_MODULE = """
    import os

    def die():
        os._exit(1)
"""
_RUNNER = """
    import json

    def call(path):
        with open(path) as file:
            calls = json.load(file)
        return {"answers": {name: __salt__[f"reconcile.{fun}"](**kw) for name, (fun, kw) in calls.items()}}
"""


def furnish(lab):
    """Write the files that the jobs need. The lab is not started yet."""
    lab.write_tool("tool", 'code=$1; shift; echo "$@"; exit "$code"')
    lab.write_tool("rsync", "echo 'file has vanished: a' >&2; exit 24")
    lab.write_tool("hold", f"until [ -e {lab.root}/go ]; do sleep 0.1; done")
    lab.write_module("old", _MODULE)
    lab.write_runner("several", _RUNNER)
    for name, states in _SLS.items():
        lab.write_sls(name, states)
    lab.set_policies(POLICIES["master"])
    lab.set_policies(POLICIES["web1"], "web1")


def call_runners(lab, calls):
    """The document of each `name: (runner, keywords)`. They share one salt-run, since each costs a second."""
    return lab.salt_run("several.call", lab.write("calls.json", json.dumps(calls))).json["answers"]


def done(lab, jid, where=None):
    return lab.events.wait(f"reconcile/job/{jid}/done", where).data


def run_jobs(lab):
    """One job of each kind. Gives their jids by name, once all have settled."""
    fake = FakeMinion(lab, "old1")
    silent = {
        "offline minion": fake.new_job("test.ping", names=["dead1"]),
        "late return": fake.new_job("test.ping"),
        "lost job": lab.publish("web1", "old.die").jid,
    }
    jobs = {
        "passed": lab.job("web*", "test.echo", "hello"),
        "failed": lab.job("web1", "cmd.run_all", "tool 4 broken"),
        "forgiven": lab.job("web1", "cmd.run_all", "tool 3 no rows"),
        "turned red": lab.job("web1", "test.echo", "sda is unreadable"),
        "policy of a minion": lab.job("web*", "cmd.run_all", "tool 7 odd"),
        "audited": lab.job("web1", "cmd.run_all", "tool 5 odd"),
        "preset": lab.job("web1", "cmd.run_all", "rsync -a here there"),
        "built-in rule": lab.job("web1", "cp.get_file", "salt://absent", "/nonexistent/absent"),
        "secret argument": lab.job("web1", "cmd.run_all", "tool 4 broken", kwarg={"env": {"A": "b"}}),
        "compound": lab.job("web1", ["test.echo", "cmd.run_all"], ["hello"], ["tool 3 no rows"]),
        "state run": lab.job("web1", "state.apply", "firmware"),
        "skipped work and minion side": lab.job("web*", "state.apply", "chain"),
        "dry run": lab.job("web1", "state.apply", "change", kwarg={"test": True}),
    }
    jids = {name: job.jid for name, job in jobs.items()}
    for name, fun, value, retcode in (
        ("mark of an old minion", "state.apply", MARKED_RUN, 0),
        ("busy", "state.apply", _BUSY, 1),
        ("crashed", "x.y", "The minion function caused an exception: Traceback (most recent call last):\nOSError", 1),
        ("long return", "x.y", {"lines": ["Größe"] * 200}, 1),
    ):
        jids[name] = fake.new_job(fun)
        fake.send([{"jid": jids[name], "fun": fun, "return": value, "retcode": retcode, "success": not retcode}])
    jids["scheduled"] = new_jid()
    fake.send([{"jid": jids["scheduled"], "fun": "x.y", "return": "no", "retcode": 1, "schedule": "nightly"}])
    jids["budget"] = fake.new_job("test.true", names=["old1", "dead1"])
    fake.send([{"jid": jids["budget"], "fun": "test.true", "return": True, "retcode": 0, "success": True}])
    jids["orchestration"] = orchestrate(lab, "outer")[0]
    jids |= silent
    for jid in jids.values():
        done(lab, jid)
    fake.send([{"jid": jids["late return"], "fun": "test.ping", "return": True, "retcode": 0, "success": True}])
    done(lab, jids["late return"], lambda data: data["status"] == "ok")
    return jids


def orchestrate(lab, name):
    """Its jid, and the finished command."""
    jid = new_jid()
    return jid, lab.salt_run("state.orchestrate", name, f"--jid={jid}")


def observe(lab):
    """Every pinned answer of a running lab, by the file in expected/ and the name there."""
    jids = run_jobs(lab)
    lookups = {name: ("lookup_jid", {"jid": jid}) for name, jid in jids.items()}
    lookups["orchestration"][1]["returns"] = lookups["long return"][1]["returns"] = "none"
    for name in ("forgiven", "compound", "state run", "skipped work and minion side", "mark of an old minion"):
        lookups[f"{name}, raw"] = ("lookup_jid", {"jid": jids[name], "raw": True})
    return {
        "jobs": call_runners(lab, lookups),
        "runners": _runners(lab, jids),
        "exit_codes": _exit_codes(lab, jids),
        "gate": _gates(lab, jids),
        "metrics": _metrics(lab),
        "events": _events(lab, jids),
    }


def _runners(lab, jids):
    proposed = {"match": {"command": "tool 4 *"}, "when": {"retcode": 4}, "outcome": "ok", "reason": "It is fine."}
    files = {
        name: str(lab.write(f"{name}.sls", {"reconcile": {**POLICIES["master"], "policies": policies}}))
        for name, policies in {
            "proposed": {**POLICIES["master"]["policies"], "four": proposed},
            "wrong": {"four": {**proposed, "outcome": "fine"}},
            "broad": {"all": {**proposed, "match": {"command": "*"}, "expires": "2001-01-01"}},
        }.items()
    }
    every_key = str(lab.write("every_key.sls", (HERE / "every_key.sls").read_bytes()))
    mixed = jids["policy of a minion"]
    calls = {
        "lookup_jid returns=notable": ("lookup_jid", {"jid": jids["budget"], "returns": "notable"}),
        "lookup_jid returned=False": ("lookup_jid", {"jid": jids["budget"], "returned": False}),
        "lookup_jid fail_on": ("lookup_jid", {"jid": jids["dry run"], "fail_on": "drift", "returns": "none"}),
        "lookup_jid of no job": ("lookup_jid", {"jid": "20200101000000000000"}),
        "list_jobs by policy": ("list_jobs", {"policy": "preset:rsync", "since": "1d"}),
        "list_jobs by the rest": ("list_jobs", {"fun": "state.*", "minion": "old?", "status": "busy,changed"}),
        "explain": ("explain", {"jid": mixed}),
        "explain a near miss": ("explain", {"jid": jids["audited"]}),
        "explain a state run": ("explain", {"jid": jids["state run"], "minion": "web1"}),
        "explain a budget": ("explain", {"jid": jids["budget"]}),
        "explain an orchestration": ("explain", {"jid": jids["orchestration"]}),
        "check": ("check", {}),
        "check every key, preset and built-in rule": ("check", {"file": every_key}),
        "check an error": ("check", {"file": files["wrong"]}),
        "check strictly": ("check", {"file": files["broad"], "strict": True}),
        "replay": ("replay", {"file": files["proposed"]}),
        "suggest": ("suggest", {"jid": jids["failed"]}),
        "suggest nothing": ("suggest", {"jid": jids["crashed"]}),
        **{f"report {kind}": ("report", {"jid": mixed, "format": kind}) for kind in ("junit", "html", "markdown")},
        "report to a file": ("report", {"jid": mixed, "file": str(lab.root / "report.xml")}),
        "refresh": ("refresh", {"tgt": "web*"}),
        "status": ("status", {}),
        "migrate without PostgreSQL": ("migrate", {}),
        "run": ("run", {"tgt": "web*", "fun": "cmd.run_all", "arg": ["tool 3 no rows"]}),
        "run with a keyless minion": ("run", {"tgt": ["web1", "nokey"], "fun": "test.ping", "tgt_type": "list"}),
        "rerun": ("rerun", {"jid": mixed}),
        "rerun on nobody": ("rerun", {"jid": jids["passed"]}),
    }
    answers = call_runners(lab, calls)
    # A suggested policy's name and the text of its examples are wording.
    answers["suggest"]["policies"] = [
        {**policy, "examples": [example["expect"] for example in policy["examples"]]}
        for policy in answers["suggest"]["policies"].values()
    ]
    answers["run by a peer"] = lab.job("web1", "publish.runner", "reconcile.migrate", kwarg={"timeout": 60}).only[
        "return"
    ]
    return answers


def _exit_codes(lab, jids):
    held = lab.publish("web2", "cmd.run", "hold").jid
    codes = {"lookup_jid: running": lab.salt_run("reconcile.lookup_jid", held).code}
    lab.write("go", "")
    for name in ("forgiven", "failed", "offline minion", "busy"):
        codes[f"lookup_jid: {name}"] = lab.salt_run("reconcile.lookup_jid", jids[name]).code
    return {
        **codes,
        "lookup_jid: wrong argument": lab.salt_run("reconcile.lookup_jid", held, "returns=some").code,
        "run: no minion matched": lab.salt_run("reconcile.run", "nobody*", "test.ping").code,
        "salt: forgiven": lab.salt("web1", "cmd.run_all", "tool 3 no rows").code,
        "salt --static: failed": lab.salt("--static", "web1", "cmd.run_all", "tool 4 broken").code,
    }


def _gates(lab, jids):
    fleet = {"tgt": "web*", "fun": "state.apply", "args": ["firmware"], "max_age": "1h"}
    gates = {
        "forgiven job": {"jid": jids["forgiven"], "wait": 1},
        "failed job": {"jid": jids["failed"]},
        "fail_on": {"jid": jids["forgiven"], "fail_on": "warning"},
        "one may fail": {"jid": jids["policy of a minion"], "failed": 1},
        "a minion is missing": fleet,
        "half may be missing": {**fleet, "missing": "50%"},
        "function for fun": {"tgt": ["web1"], "tgt_type": "list", "function": "state.apply", "args": ["firmware"]},
        "neither jid nor tgt": {},
    }
    sls = {name: {"reconcile.gate": [{key: value} for key, value in args.items()]} for name, args in gates.items()}
    _, finished = orchestrate(lab, lab.write_sls("gates", sls))
    (states,) = finished.json["data"].values()
    return {state["__id__"]: state for state in states.values()}


def _metrics(lab):
    def families():
        path = lab.root / "metrics.prom"
        text = path.read_text() if path.exists() else ""
        return 'policy="no-rows"' in text and "last_return" in text and list(text_string_to_metric_families(text))

    return {
        sample.name: {"type": family.type, "labels": sorted(sample.labels)}
        for family in wait_until(families, "the metrics file")
        for sample in family.samples
    }


def _events(lab, jids):
    events = {f"done: {name}": done(lab, jids[name]) for name in ("budget", "scheduled")}
    events["done: forgiven"] = done(lab, jids["forgiven"], lambda data: data["status"] == "warning")
    for name in ("passed", "forgiven", "turned red", "audited", "built-in rule", "state run"):
        data = lab.wait_return(jids[name], "web1")
        events[f"return: {name}"] = {key: data[key] for key in ("retcode", "success", "reconcile") if key in data}
    for owner in (None, "web1"):
        lab.set_policies({"presets": ["no-such-preset"]}, owner, refresh=False)
    lab.refresh()
    for owner in (None, "web1"):
        refusal = lab.events.wait("reconcile/policies/error", lambda data, owner=owner: data["minion"] == owner)
        events[f"policies/error: {owner or 'the master'}"] = refusal.data
    return {name: {key: data[key] for key in data if key != "_stamp"} for name, data in events.items()}


def start(lab):
    """Start a lab that was made with LAB."""
    options = {"metrics_file": str(lab.root / "metrics.prom"), "refresh_seconds": 10}
    lab.master.configure(engines=[{"reconcile": options}])
    furnish(lab)
    return lab.start()
