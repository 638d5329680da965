"""With the package installed and no engine, the runners judge Salt's job cache and change nothing."""

import pytest

from lab import wait_until
from saltext.reconcile.ledger.postgres import PostgresLedger
from tests.daemons.test_job_caches import PGJSONB_TABLES

POLICIES = {
    "policies": {
        "three": {
            "match": {"command": "exit 3", "target": "web1"},
            "when": {"retcode": 3},
            "outcome": "warning",
            "reason": "Fine.",
        }
    }
}


def run_jobs(lab):
    """Gives the jobs that Salt passed wrongly, failed wrongly, failed for want of a preset, and got right."""
    lab.set_policies(POLICIES)
    lab.write_tool("rsync", "#!/bin/sh\necho file has vanished >&2; exit 24")
    jobs = [
        lab.job("web1", "cmd.run", "sleep 60", kwarg={"timeout": 0.1, "ignore_retcode": True}),
        lab.job("web1", "cmd.run_all", "exit 3"),
        lab.job("web1", "cmd.run_all", "rsync -a a b"),
        lab.job("web1", "test.arg", kwarg={"pillar": {"password": "x"}}),
    ]
    assert [bool(job.only["retcode"]) for job in jobs] == [False, True, True, False]
    wait_until(lambda: lab.salt_run("jobs.lookup_jid", jobs[-1].jid).json, "Salt to cache the return")
    return [job.jid for job in jobs]


def assert_findings(lab, red, green, rsync):
    answer = lab.salt_run("reconcile.readiness")
    doc = answer.json
    turned = {(e["rule"], k, job["jid"]) for e in doc["rules"] for k in ("turn_red", "turn_green") for job in e[k]}
    assert turned == {("builtin:timed-out", "turn_red", red), ("three", "turn_green", green)}
    assert (answer.code, doc["mode"], doc["notes"]) == (1, "trial", [])
    assert [(each["preset"], each["turn_green"], each["jid"]) for each in doc["presets"]] == [("rsync", 1, rsync)]
    listed = lab.salt_run("reconcile.list_jobs", "status=failed", "fun=cmd.*").json["jobs"]
    assert [job["jid"] for job in listed] == [rsync, red]
    assert (lab.lookup(red)["retcode"], lab.lookup(green)["policy"]) == (1, "three")
    replayed = lab.salt_run("reconcile.replay").json
    assert [replayed[way][0]["samples"][0]["jid"] for way in ("green_to_red", "red_to_green")] == [red, green]


def files_of(lab):
    """Salt itself logs each `salt-run`, lists it in its job cache, and keeps a heartbeat."""
    paths = (path for path in lab.root.rglob("*") if not {"jobs", "log", "proc", "health"} & set(path.parts))
    return {path: path.stat().st_mtime_ns if path.is_file() else 0 for path in paths if path.suffix != ".log"}


def test_a_stock_master_is_told_what_salt_got_wrong_and_nothing_is_written(make_lab):
    lab = make_lab(engine=False)
    red, green, rsync, _ = run_jobs(lab)
    before = files_of(lab)
    assert_findings(lab, red, green, rsync)
    assert lab.salt_run("reconcile.explain", red).json["status"] == "failed"
    assert files_of(lab) == before
    assert not list(lab.root.rglob("*reconcile*"))

    lab.set_policies({"policies": {"p": {"outcome": "fine"}}})
    refused = lab.salt_run("reconcile.lookup_jid", green)
    assert (refused.code, "reconcile:policies:p:outcome" in refused.stdout) == (1, True)


@pytest.mark.slow
@pytest.mark.once
def test_an_sql_job_cache_is_read_too(make_lab, postgres):
    url = postgres.new_database()
    database = PostgresLedger(url)
    for sql in PGJSONB_TABLES.split(";"):
        database.run(sql)
    database.close()
    login = {"host": "127.0.0.1", "port": postgres.port, "user": postgres.user, "pass": postgres.password}
    config = {f"returner.pgjsonb.{key}": value for key, value in {**login, "db": url.rpartition("/")[2]}.items()}
    lab = make_lab(engine=False, master={**config, "master_job_cache": "pgjsonb"})
    assert_findings(lab, *run_jobs(lab)[:3])
