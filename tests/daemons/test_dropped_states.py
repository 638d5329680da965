"""What only the master's own view of a job shows: which files a minion asked for, and when the job was published."""

import pytest

from lab.fake import new_jid
from lab.ssh import Sshd

pytestmark = pytest.mark.once

POLICY = {"match": {"id": "three"}, "when": {"retcode": 3}, "outcome": "warning", "reason": "Ok."}
SLS = "three: {cmd.run: [name: '%sexit 3']}\nidle: test.nop\nhandler: {test.nop: [onchanges: [idle]]}\n"


def test_a_dropped_file_under_a_condition_fails_only_the_host_that_included_it(lab, stock):
    text = "{% if grains.id == 'web1' %}\ninclude: [mistyped]\n{% endif %}\nfine: test.nop"
    for each, codes in ((stock, [0, 0]), (lab, [2, 0])):
        each.write_sls("mistyped", "#!jinja|yamll\nrules: test.nop")
        job = each.job("web*", "state.apply", each.write_sls("conditional", text))
        assert [job.returns[minion]["retcode"] for minion in ("web1", "web2")] == codes


def test_neither_a_callers_jid_nor_a_chmod_during_the_run_changes_the_verdict(lab):
    lab.set_policies({"policies": {"p": POLICY}})
    name = lab.write_sls("chmodded", SLS % "")
    path = next(lab.root.glob("*/chmodded.sls"))
    path.write_text(SLS % f"chmod 640 {path}; ")
    assert lab.job("web1", "state.apply", name, jid=f"2001{new_jid()[4:]}").only["reconcile"]["status"] == "warning"


def test_data_that_holds_success_false_passes_in_module_run(lab):
    text = "s: {module.run: [slsutil.merge: [{obj_a: {success: false}}, {obj_b: {colour: green}}]]}"
    event = lab.job("web1", "state.apply", lab.write_sls("holds_data", text)).only
    assert [state["changes"] for state in event["return"].values()] == [
        {"slsutil.merge": {"success": False, "colour": "green"}}
    ]
    assert event["retcode"] == 0


@pytest.mark.slow
@pytest.mark.needs("sshd", "ssh")
def test_a_top_file_that_does_not_render_fails_under_salt_ssh(make_lab):
    lab = make_lab(minions=[], start=False)
    Sshd(lab)
    lab.write("salt/top.sls", "base: {box: [{{ nope }}]}")
    assert lab.salt_ssh("box", "state.highstate").code == 20
