"""One silent minion, followed on a clock of our own."""

from itertools import pairwise

from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.probes.probes import STATE_RUN, UNKNOWN, URGENT
from saltext.reconcile.probes.probing import Probing

JID, TIMEOUT, WINDOW = "42", 5, 10


def follow(says, seconds=600, full_until=0, **state):
    """The findings by second, and when probes went out. `says(now, about_this_job)` is None for no answer."""
    silence, answer, findings, probes = Probing(TIMEOUT, TIMEOUT, **state), None, {}, []
    for now in range(seconds):
        if finding := silence.learn(JID, answer, now, WINDOW):
            findings[now] = finding
            if finding.status != "running":
                break
        elif silence.wants_probe(now, WINDOW):
            probes.append(now)
            urgent = silence.asks_urgently
            silence.probed(f"{now:05}", now)
            if (urgent or now >= full_until) and (jids := says(now, silence.asks_by_jid)) is not None:
                answer = ProbeAnswer("web1", "", f"{now:05}", now, f"{jids} {URGENT}" if urgent else jids)
    return findings, probes


def statuses(findings):
    return [finding.status for finding in findings.values()]


def test_a_dead_minion_is_asked_twice_and_is_offline_after_the_window():
    findings, probes = follow(lambda *_: None)
    assert (probes, list(findings), statuses(findings)) == ([5, 10], [15], ["offline"])


def test_a_missed_probe_is_not_death():
    findings, _ = follow(lambda now, _: None if now == 5 else JID)
    assert statuses(findings) == ["running"]


def test_probes_of_a_working_minion_back_off_to_one_a_minute():
    _, probes = follow(lambda *_: f"7 {JID}")
    assert [later - earlier - 1 for earlier, later in pairwise(probes)][:6] == [5, 10, 20, 40, 60, 60]


def test_a_minion_is_lost_only_when_it_has_denied_the_job_twice():
    findings, probes = follow(lambda *_: f"{JID}0")
    (verdict,) = findings.values()
    assert (verdict.status, len(probes), "never reached it" in verdict.reason) == ("lost", 2, True)


def test_a_job_that_was_seen_did_reach_the_minion():
    findings, _ = follow(lambda now, _: JID if now < 20 else "")
    assert statuses(findings) == ["running", "lost"]
    assert "never reached it" not in findings[max(findings)].reason


def test_a_queued_job_is_running_though_only_a_probe_about_it_finds_it():
    findings, _ = follow(lambda _, about_this_job: JID if about_this_job else "")
    assert statuses(findings) == ["running"]


def test_a_state_run_may_be_queued_for_as_long_as_another_is_running():
    def says(now, about_this_job):
        # At first the probe falls between two other runs.
        return f"7 {STATE_RUN}" if 5 < now < 100 and not about_this_job else ""

    findings, _ = follow(says, may_queue=True)
    assert (statuses(findings), max(findings) > 100) == (["running", "lost"], True)
    assert statuses(follow(says)[0]) == ["lost"]


def test_an_old_answer_does_not_keep_a_minion_alive():
    findings, _ = follow(lambda now, _: JID if now < 20 else None)
    assert statuses(findings) == ["running", "offline"]
    assert "may have been done" in findings[max(findings)].reason


def test_after_a_restart_a_minion_has_time_to_reconnect():
    assert statuses(follow(lambda now, _: JID if now >= 40 else None, patient_until=45)[0]) == ["running"]
    assert list(follow(lambda *_: None, patient_until=45)[0]) == [45]


def test_a_minion_that_refuses_probes_is_not_called_offline():
    (verdict,) = follow(lambda *_: UNKNOWN)[0].values()
    assert (verdict.status, "will not say" in verdict.reason) == ("lost", True)


def test_a_job_is_running_for_as_long_as_the_process_queue_may_hold_it():
    findings, _ = follow(lambda *_: "7", full_until=300)
    assert (statuses(findings), max(findings) > 300) == (["running", "lost"], True)
    assert "process_count_max" in findings[min(findings)].reason


def test_one_missed_probe_is_not_taken_for_a_full_queue():
    assert statuses(follow(lambda now, _: None if now == 5 else "7")[0]) == ["lost"]


def test_after_a_stall_of_the_engine_a_minion_still_gets_its_second_probe_and_time_to_answer():
    silence = Probing(TIMEOUT, TIMEOUT)
    silence.probed("00005", 5)
    assert (silence.learn(JID, None, 60, WINDOW), silence.wants_probe(60, WINDOW)) == (None, True)
    silence.probed("00060", 60)
    assert silence.learn(JID, None, 62, WINDOW) is None
    assert silence.learn(JID, None, 65, WINDOW).status == "offline"
