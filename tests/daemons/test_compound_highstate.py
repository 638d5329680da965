"""A highstate in a compound command reaches the fleet's history, and the secrets that its states handled do not."""

import pytest

from tests.daemons.records import with_history

SITE = """
db_password: {grains.present: [value: hush-grain]}
read: {module.run: [sdb.get: [uri: hush-sdb]]}
login: {file.managed: [name: ROOT/.pgpass, contents: "db:5432:app:bob:hush-file"]}
check: {cmd.run: [name: test ! -e ROOT/broken]}
"""


@pytest.mark.slow
def test_it_fails_the_fleet_and_leaves_no_secret(make_lab):
    lab = make_lab(engine={"redact_returns": True}, minions={"web1": {"use_superseded": ["module.run"]}})
    lab.write_sls("top", {"base": {"*": ["site"]}})
    lab.write_sls("site", SITE.replace("ROOT", str(lab.root)))
    lab.write(".pgpass", "old\n")
    lab.write("broken", "")
    with_history(lab)

    def run():
        printed = lab.salt("web1", "test.ping,state.apply", ",").stdout
        return printed, lab.salt_run("reconcile.fleet")

    printed, fleet = run()
    assert (fleet.code, [each["state_id"] for each in lab.salt_run("reconcile.problems").json["problems"]]) == (
        1,
        ["check"],
    )
    stored = lab.salt_run("reconcile.lookup_jid", fleet.json["minions"]["web1"]["jid"], "raw=True").stdout
    history = lab.salt_run("reconcile.history").stdout
    assert all(f"hush-{each}" in printed for each in ("grain", "sdb", "file")), printed
    assert all("Set grain db_password" in each and "hush" not in each for each in (stored, history))
    (lab.root / "broken").unlink()
    assert run()[1].code == 0
