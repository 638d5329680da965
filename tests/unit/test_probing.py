"""One silent minion, followed on a clock of our own."""

from itertools import pairwise

import pytest

from saltext.reconcile.judge.silence import Silence
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.probes.probes import ALL_JOBS, STATE_RUN, UNKNOWN, URGENT, Question
from saltext.reconcile.probes.probing import Asking, Probing

JID, TIMEOUT, WINDOW = "42", 5, 10


def follow(says, seconds=600, full_until=0, **state):
    """The findings by second, and when probes went out. `says(now, about_this_job)` is None for no answer."""
    probing, answer, findings, probes = Probing(due=TIMEOUT, interval=TIMEOUT, jid=JID, **state), None, {}, []
    for now in range(seconds):
        before = probing.finding
        probing.learn(answer, now, WINDOW)
        if probing.finding is not before:
            findings[now] = probing.finding.verdict(WINDOW, seen_working=probing.seen_working)
            if findings[now].status != "running":
                break
        elif probing.wants_probe(now, WINDOW):
            probes.append(now)
            question = probing.next_question()
            probing.probed(f"{now:05}", now)
            if (question.urgent or now >= full_until) and (jids := says(now, question.arg == JID)) is not None:
                answer = ProbeAnswer("web1", "", f"{now:05}", now, f"{jids} {URGENT}" if question.urgent else jids)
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
    probing = Probing(jid=JID)
    probing.probed("00005", 5)
    probing.learn(None, 60, WINDOW)
    assert (probing.finding, probing.wants_probe(60, WINDOW)) == (None, True)
    probing.probed("00060", 60)
    probing.learn(None, 62, WINDOW)
    assert probing.finding is None
    probing.learn(None, 65, WINDOW)
    assert probing.finding is Silence.NO_ANSWER


@pytest.mark.parametrize(
    ("answers", "want"),
    [
        (["", ""], Silence.JOB_GONE),
        (["", JID, ""], Silence.WORKING),
        (["", URGENT], None),
        (["", f"9 {STATE_RUN}"], Silence.BEHIND_STATE_RUN),
        (["", UNKNOWN], Silence.REFUSES_PROBE),
    ],
)
def test_it_takes_two_plain_answers_in_a_row_without_the_job(answers, want):
    probing = Probing(jid=JID, may_queue=True)
    for number, jids in enumerate(answers):
        probing.probed(str(number), number)
        for _ in range(2):  # The ledger gives the same answer until there is a newer one.
            probing.learn(ProbeAnswer("web1", "", str(number), number, jids), number, WINDOW)
    assert probing.finding is want


def test_few_probes_pile_up_for_a_minion_that_is_frozen_for_a_day():
    asking, probes = Asking(Question(ALL_JOBS)), 0
    for now in range(0, 86_400, 5):
        if asking.wants_probe(now, WINDOW):
            asking.probed(str(now), now)
            probes += 1
    assert 200 < probes < 350
