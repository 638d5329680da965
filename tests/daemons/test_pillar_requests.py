"""The engine compiles a minion's pillar only if that has policies of its own."""

import pytest

pytestmark = pytest.mark.once
STRICT = {"policies": {"never": {"match": {"fun": "test.ping"}, "outcome": "failed", "when": {"retcode": 0}}}}


def test_a_start_compiles_no_pillar_that_is_not_needed(make_lab):
    lab = make_lab(engine=False, minions=["plain", "strict"], start=False)
    lab.write("count", "")
    lab.master.configure(ext_pillar=[{"cmd_yaml": f"sh -c 'echo %s >> {lab.root}/count; echo {{}}'"}])
    lab.set_policies(STRICT, minion="strict", refresh=False)
    lab.start()

    def compiled_by_restart(**options):
        lab.master.stop()
        lab.master.configure(engines=[{"reconcile": options}])
        lab.write("count", "")
        lab.master.start()
        return [name for name in (lab.root / "count").read_text().split() if name in lab.minions]

    for minion in lab.minions.values():
        minion.stop()
    assert compiled_by_restart() == ["strict"]
    assert compiled_by_restart(minion_policies=False) == []
    assert lab.salt_run("reconcile.refresh").json["minions_read"] == 0
