"""How fixtures/ and expected/ were made, on Salt 3008.

    git worktree add ../release 3ccae41 && make -C ../release venv
    .venvs/3008/bin/python -m tests.released.record ../release [live] [fixtures] [stored]

Every daemon and command runs from that checkout's venv.
"""

import contextlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import yaml

from lab import Lab, find_program, wait_until
from lab.postgres import Postgres
from tests.released import pinning, scenario, stored
from tests.released.signatures import signatures

# A verdict must go on giving the reason that its policy gives.
_QUOTES = [*re.findall(r"reason: (.*)", (scenario.HERE / "policies.yaml").read_text()), "Nine means done."]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def _write(path, data):
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=116)
    path.write_text(f"# Recorded from commit 3ccae41 by record.py.\n{text}")


def _write_expected(observed):
    for name, answers in observed.items():
        pinned = {case: pinning.pin(each, _QUOTES, stored=name.startswith("stored_")) for case, each in answers.items()}
        _write(pinning.EXPECTED / f"{name}.yaml", pinned)


def _record_sqlite(lab):
    scenario.furnish(lab)
    lab.set_policies(scenario.POLICIES["web1"], "solo")
    jids = scenario.run_jobs(lab.start())
    wait_until(lambda: not lab.salt_run("reconcile.status").json["ledger"]["journal_bytes"], "the journal to drain")
    os.kill(lab.master.engine_pid(), signal.SIGSTOP)
    jids["in the journal: state run"] = lab.job("web*", "state.apply", "firmware").jid
    jids["in the journal: failed"] = lab.job("web1", "cmd.run_all", "tool 4 broken").jid
    jids["in the journal: orchestration"] = scenario.orchestrate(lab, "inner")[0]
    lab.master.kill()
    folder = lab.master.cachedir / "reconcile"
    # Closing the last connection folds SQLite's write-ahead log into the file.
    with contextlib.closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        ledger.execute("PRAGMA integrity_check")
    shutil.copytree(folder, stored.FIXTURES / "master")
    solo, own = stored.masterless(lab)
    solo.call("cmd.run_all", "tool 7 odd")
    shutil.copytree(own, stored.FIXTURES / "minion")
    return jids


def _record_postgres(lab, url):
    scenario.furnish(lab)
    lab.master.configure(engines=[{"reconcile": {"ledger": url}}])
    jids = scenario.run_jobs(lab.start())
    wait_until(lambda: not lab.salt_run("reconcile.status").json["ledger"]["unshipped"], "the records to be shipped")
    dump = subprocess.check_output([find_program("pg_dump"), "--no-owner", "--inserts", url], text=True)
    # Without psql's own commands and the session's settings, any client can load it into any version.
    lines = [line for line in dump.splitlines() if line and not line.startswith(("\\", "--", "SET ", "SELECT pg_c"))]
    (stored.FIXTURES / "postgres.sql").write_text("\n".join(lines) + "\n")
    return jids


def main(release, *parts):
    parts = parts or ("live", "fixtures", "stored")

    def lab(**options):
        return contextlib.closing(Lab(venv=Path(release) / ".venvs" / "3008", **options))

    if "live" in parts:
        _write(pinning.EXPECTED / "arguments.yaml", signatures(Path(release)))
        with lab(**scenario.LAB) as live:
            _write_expected(scenario.observe(scenario.start(live)))
    if "fixtures" in parts:
        shutil.rmtree(stored.FIXTURES, ignore_errors=True)
        with lab(**scenario.LAB) as first:
            jids = {"sqlite": _record_sqlite(first)}
        with Postgres() as server, lab(**scenario.LAB) as second:
            jids["postgres"] = _record_postgres(second, server.new_database())
        _write(stored.FIXTURES / "jids.yaml", jids)
    if "stored" in parts:
        with lab(minions=()) as first:
            _write_expected(stored.observe_sqlite(first))
        with Postgres() as server, lab(minions=()) as second:
            _write_expected(stored.observe_postgres(second, server.new_database()))


if __name__ == "__main__":
    main(*sys.argv[1:])
