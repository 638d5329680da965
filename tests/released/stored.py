"""Starts masters on copies of the files that the release wrote, and reads their jobs back."""

import shutil
from pathlib import Path

import psycopg
import yaml

from lab import wait_until
from lab.fake import FakeMinion
from lab.masterless import Masterless
from tests.daemons.records import ledger_rows
from tests.released import scenario

FIXTURES = Path(__file__).parent / "fixtures"
# The stored jobs grow older every day, and must not be pruned.
KEEP_DAYS = 100_000
# With this pillar, only stored policies can forgive anything.
_REFUSED = {"presets": ["no-such-preset"]}
_CACHING_RUNNER = """
    import salt.loader

    def add(jid):
        cache = salt.loader.returners(__opts__, {})
        cache["local_cache.prep_jid"](passed_jid=jid)
        load = {"jid": jid, "fun": "cmd.run_all", "arg": ["tool 3 no rows"], "tgt": "web1", "tgt_type": "glob"}
        cache["local_cache.save_load"](jid, load, ["web1"])
        value = {"retcode": 3, "stdout": "no rows", "stderr": ""}
        cache["local_cache.returner"]({"jid": jid, "id": "web1", "fun": load["fun"], "return": value, "retcode": 3})
        return True
"""


def jids(ledger):
    return yaml.safe_load((FIXTURES / "jids.yaml").read_text())[ledger]


def masterless(lab):
    """A masterless minion with the minion side, and the folder where it stores its policies."""
    cache = lab.root / "solo-cache"
    config = {**scenario.MINION_SIDE, "root_dir": str(lab.root), "cachedir": str(cache)}
    return Masterless(lab, config), cache / "reconcile"


def _documents(lab, ledger):
    calls = {name: ("lookup_jid", {"jid": jid}) for name, jid in jids(ledger).items()}
    for name in ("forgiven", "compound", "state run", "mark of an old minion"):
        calls[f"{name}, raw"] = ("lookup_jid", {"jid": jids(ledger)[name], "raw": True})
    calls["list_jobs by policy"] = ("list_jobs", {"policy": "no-rows", "until": "2999-01-01"})
    return scenario.call_runners(lab, calls)


def _send(lab, fake, code, output):
    """What the master makes of a command that exits with this code."""
    jid = fake.new_job("cmd.run_all", f"tool {code} {output}")
    value = {"retcode": code, "stdout": output, "stderr": "", "pid": 1}
    load = {"jid": jid, "fun": "cmd.run_all", "fun_args": [f"tool {code} {output}"], "return": value, "retcode": code}
    fake.send([load])
    return jid, lab.wait_return(jid, fake.id)


def observe_sqlite(lab):
    """The answers of a master that is upgraded in place. The lab has no minions, and is not started yet."""
    scenario.furnish(lab)
    lab.write_runner("job_cache", _CACHING_RUNNER)
    for owner in (None, "web1", "solo"):
        lab.set_policies(_REFUSED, owner)
    shutil.copytree(FIXTURES / "master", lab.master.cachedir / "reconcile")
    lab.master.accept("web1")
    lab.master.configure(engines=[{"reconcile": {"keep_days": KEEP_DAYS}}])
    lab.start()
    # The engine may fire their done events before the lab listens.
    waiting = {jid for name, jid in jids("sqlite").items() if name.startswith("in the journal")}
    settled = "SELECT jid FROM reconcile_jobs WHERE status IS NOT NULL"
    wait_until(lambda: waiting <= {jid for (jid,) in ledger_rows(lab, settled)}, "the journal's jobs to settle")
    documents = _documents(lab, "sqlite")

    fake = FakeMinion(lab, "web1")
    solo, folder = masterless(lab)
    shutil.copytree(FIXTURES / "minion", folder)
    # The health file says since when this master has rewritten results. Later ones must not be judged a second time.
    cached = str(int(jids("sqlite")["forgiven"]) + 1)
    lab.salt_run("job_cache.add", cached)
    later = scenario.call_runners(lab, {"cached": ("lookup_jid", {"jid": cached}), "status": ("status", {})})
    return {
        "stored_sqlite": documents,
        "stored_policies": {
            "of the master": _send(lab, fake, 3, "no rows")[1].get("reconcile"),
            "of a minion": _send(lab, fake, 7, "odd")[1].get("reconcile"),
            "in status": {key: later["status"]["policies"][key] for key in ("revision", "count", "presets", "budgets")},
            "exit code on a masterless minion": solo.call("cmd.run_all", "tool 7 odd").code,
            "a cached job that the health file dates": later["cached"]["status"],
        },
    }


def observe_postgres(lab, url):
    """The answers of a new master on the release's database. It sets every option, and runs in audit mode."""
    with psycopg.connect(url) as connection:
        connection.execute((FIXTURES / "postgres.sql").read_bytes())
    options = {
        "mode": "audit",
        "ledger": url,
        "keep_days": KEEP_DAYS,
        "keep_returns": "all",
        "refresh_seconds": 3600,
        "metrics_file": str(lab.root / "metrics.prom"),
        "cli": False,
        "api_users": ["ci"],
    }
    scenario.furnish(lab)
    lab.master.configure(engines=[{"reconcile": options}], job_cache=False)
    lab.start()
    wait_until((lab.root / "metrics.prom").exists, "the metrics file")
    documents = _documents(lab, "postgres")

    fake = FakeMinion(lab, "db1")
    audited, event = _send(lab, fake, 3, "no rows")
    passed, _ = _send(lab, fake, 0, "fine")
    source = lab.write("old.db", (FIXTURES / "master" / "ledger.db").read_bytes())
    answers = scenario.call_runners(
        lab,
        {
            "mode: audit": ("lookup_jid", {"jid": audited}),
            "keep_returns: all": ("lookup_jid", {"jid": passed}),
            "migrate": ("migrate", {"source": str(source)}),
            "a migrated job": ("lookup_jid", {"jid": jids("sqlite")["forgiven"]}),
            "status": ("status", {}),
        },
    )
    status = answers.pop("status")
    answers["mode: audit, the return event"] = {key: event[key] for key in ("retcode", "reconcile") if key in event}
    answers["every option is known"] = {
        "mode": status["mode"],
        "problems that name an option": [each for each in status["problems"] if "engines:" in each],
        "ledger is shared": status["ledger"]["shared"].startswith("postgresql://"),
    }
    return {"stored_postgres": documents, "options": answers}
