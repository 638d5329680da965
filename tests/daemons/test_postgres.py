"""One real master whose ledger is PostgreSQL: moving in, a wrong password, and an outage."""

import contextlib

import pytest

from lab import wait_until
from lab.fake import FakeMinion
from lab.postgres import Postgres
from saltext.reconcile.ledger.postgres import PostgresLedger, without_password

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def server():
    with Postgres() as own:
        yield own


@pytest.fixture(scope="module")
def own(make_module_lab):
    return make_module_lab(minions=(), master={"timeout": 600, "log_level_logfile": "debug"})


def restart_with(lab, url):
    """Returns how long the log was when the master started."""
    lab.master.kill()
    lab.master.configure(engines=[{"reconcile": {"ledger": url}}])
    logged = len(lab.master.log())
    lab.master.start()
    return logged


def status(lab):
    return lab.salt_run("reconcile.status").json


def answer(lab, names, retcode=0):
    """Publishes a job to these minions. Gives its jid, and a function that sends the returns of some."""
    fake = FakeMinion(lab)
    jid = fake.new_job("x.y", names=names)
    load = {"jid": jid, "fun": "x.y", "return": "said", "retcode": retcode, "success": not retcode}
    return jid, lambda some: fake.send({**load, "id": name} for name in some)


def verdicts(url, jid):
    with contextlib.closing(PostgresLedger(url)) as shared:
        return sorted(minion for (minion,) in shared.run("SELECT minion FROM reconcile_verdicts WHERE jid = ?", [jid]))


def test_migrate_moves_the_jobs_from_before_and_can_be_run_again(own, server):
    jid, send = answer(own, ["a", "b"], retcode=1)
    send(["a", "b"])
    own.events.wait(f"reconcile/job/{jid}/done")
    before = own.lookup(jid)
    refused = own.salt_run("reconcile.migrate")
    assert (refused.code, "no PostgreSQL ledger" in refused.json["error"]) == (64, True)

    url = server.new_database()
    restart_with(own, url)
    assert verdicts(url, jid) == []
    moved = own.salt_run("reconcile.migrate")
    assert (moved.code, verdicts(url, jid)) == (0, ["a", "b"])
    assert moved.json["migrated"]["verdicts"] >= 2
    assert "jobs are in PostgreSQL" in moved.stderr
    assert own.salt_run("reconcile.migrate", "--out=reconcile").code == 0
    for path in own.master.state_folder.glob("ledger.db*"):
        path.unlink(missing_ok=True)
    # The answer is partial for the moment in which the engine sets up a new file.
    assert wait_until(lambda: not (doc := own.lookup(jid))["partial"] and doc, "a whole answer") == before


@pytest.mark.parametrize("fault", ["password", "url", "driver"])
def test_a_ledger_that_cannot_be_reached_gives_one_line_and_the_master_serves_on(own, server, fault):
    wrong = "s3cret-w0rd"
    url, words = {
        "password": (server.url.replace(server.password, wrong), "password authentication failed"),
        "url": (server.url.replace(server.password, f"%zz{wrong}"), "invalid percent-encoded token"),
        "driver": (server.url, "The PostgreSQL driver is missing"),
    }[fault]
    if fault == "driver":
        own.write("no-driver/psycopg.py", "raise ImportError")
        own.env["PYTHONPATH"] = str(own.root / "no-driver")
    try:
        logged = restart_with(own, url)
        jid, send = answer(own, ["a"])
        send(["a"])
        assert own.events.wait(f"reconcile/job/{jid}/done").data["status"] == "ok"
        shown = own.salt_run("reconcile.status", fresh=fault == "driver")
    finally:
        own.env.pop("PYTHONPATH", None)
    lines = [problem for problem in shown.json["problems"] if "PostgreSQL" in problem]
    assert (shown.code, len(lines), words in lines[0]) == (1, 1, True), lines
    log = own.master.log()[logged:]
    # It is logged again each minute, for as long as it lasts.
    assert {line.partition("reconcile: ")[2] for line in log.splitlines() if words in line and "ERROR" in line} == set(
        lines
    )
    assert not [secret for secret in (wrong, server.password) if secret in log + shown.stdout + shown.stderr]


def test_verdicts_collect_during_an_outage_and_arrive_once(own, server):
    url, names = server.new_database(), [f"m{number:02}" for number in range(12)]
    restart_with(own, url)
    jid, send = answer(own, names)
    send(names[:4])
    wait_until(lambda: verdicts(url, jid) == names[:4])
    server.kill()
    send(names[4:8])
    doc = own.lookup(jid)
    assert (doc["summary"], doc["partial"]) == ({"ok": 8, "running": 4}, True)
    assert [
        note for note in doc["notes"] if note.startswith(f"This view is partial. PostgreSQL at {without_password(url)}")
    ]
    assert wait_until(lambda: status(own)["ledger"]["unshipped"])
    own.master.kill()  # What has collected is on disk.
    own.master.start()
    server.start()
    fake = FakeMinion(own)
    fake.send({"id": name, "jid": jid, "fun": "x.y", "return": "said", "retcode": 0} for name in names[8:])
    wait_until(lambda: verdicts(url, jid) == names)
    assert own.events.wait(f"reconcile/job/{jid}/done").data["summary"] == {"ok": 12}
    wait_until(lambda: not [problem for problem in status(own)["problems"] if "PostgreSQL" in problem])
    assert own.lookup(jid)["partial"] is False
    assert len(own.events.matching(f"reconcile/job/{jid}/done")) == 1
