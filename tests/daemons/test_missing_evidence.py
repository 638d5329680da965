"""What a real minion takes out of a return, and that no rule takes the gap for evidence."""

import getpass

import pytest
import salt.version

from saltext.reconcile.model.returns import TRIMMED

UNLESS_FULL = {
    "match": {"fun": "cmd.*"},
    "when": {"retcode": 3, "not_output": "disk full"},
    "outcome": "warning",
    "reason": "Open files are skipped.",
}
NO_ERRORS = {"match": {"state": "cmd.run"}, "when": {"output": "ERROR"}, "outcome": "failed"}


@pytest.mark.once
def test_output_that_salt_trimmed_is_unknown(lab):
    lab.set_policies({"policies": {"partial": UNLESS_FULL}})
    small, large = (lab.job("web1", "cmd.run_all", f"seq {lines}; exit 3").only for lines in (3, 300_000))
    assert (small["retcode"], large["retcode"], large["return"]["stdout"]) == (0, 3, TRIMMED)


def test_what_sudo_user_and_no_log_take_out_is_unknown(make_lab):
    lab = make_lab(minions={"plain": {}, "side": {"module_executors": ["reconcile", "direct_call"]}})
    lab.write_tool("sudo", 'shift 2; exec "$@"')  # It stays the same user, which needs no rights.
    lab.write_tool("check_disk", "echo DISK CRITICAL; exit 2")
    lab.add_minion("sudo", {"sudo_user": getpass.getuser()})
    lab.write_sls("secret", {"secret": {"cmd.run": [{"name": "echo fine"}, {"no_log": True}]}})
    lab.set_policies({"presets": ["nagios"], "policies": {"no-errors": NO_ERRORS}})
    checks = [lab.publish("sudo", fun, "check_disk") for fun in ("cmd.run", "cmd.run_all")]

    if salt.version.__version_info__[0] >= 3008:  # Older releases have no no_log.
        job = lab.job(["plain", "side"], "state.apply", "secret", tgt_type="list")
        assert {minion: event["retcode"] for minion, event in job.returns.items()} == {"plain": 2, "side": 0}
        assert "could not be checked: no_log" in job.returns["plain"]["reconcile"]["reason"]

    for job in checks:
        event = lab.wait_return(job.jid, "sudo")
        assert (event["retcode"], "failed with return code: 2" in event["return"]) == (1, True)
        assert "as with sudo_user" in lab.lookup(job.jid)["reason"]
