"""A job's document, from records alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from saltext.reconcile.engine.done_events import _version as version
from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import PHASES, RETURNED, JobInfo, RecordedJob, Row, flags
from saltext.reconcile.model.document import write_document
from saltext.reconcile.model.status import PASSING, STATUSES, Verdict

CODES = {"running": 5, "busy": 4, "offline": 3, "lost": 3, "failed": 1, "crashed": 1}


def job_of(*statuses, **info):
    """Minions m0, m1 and so on. None is one with no verdict yet."""
    job = RecordedJob("1", "state.apply", 0, JobInfo(True, **info))
    note(job, "targets", "", {"minions": [f"m{number}" for number in range(len(statuses))]})
    for number, status in enumerate(statuses):
        if status:
            add(job, f"m{number}", status)
    return job


def add(job, minion, status, under=(), **raised):
    phase = RETURNED if status == "busy" else PHASES.get(status, RETURNED)
    bits = flags(Verdict(status, **raised), set(under), False)
    job.rows[minion, phase] = Row(job.jid, minion, phase, len(job.rows), status, bits, reason=f"It is {status}.")
    return job


def note(job, kind, key, body):
    job.notes[kind, key] = entries.note(job.jid, kind, key, body)._replace(at=len(job.notes) + 1)


def read(job, *fail_on, now=100):
    return write_document(build_job(job, now, fail_on=fail_on))


def outcome(job, *fail_on):
    doc = read(job, *fail_on)
    return doc["status"], doc["retcode"], doc["settled"]


def budget(**limits):
    return {"spare": {"match": {}, "reason": "Spare.", **limits}}


@pytest.mark.parametrize("status", STATUSES)
def test_each_status_has_its_exit_code(status):
    assert outcome(job_of(status)) == (status, CODES.get(status, 0), status != "running")


@given(st.lists(st.sampled_from(STATUSES), min_size=1, max_size=5))
def test_a_job_is_the_worst_of_its_minions_and_green_only_if_all_are(statuses):
    doc = read(job_of(*statuses))
    assert doc["status"] == max(statuses, key=STATUSES.index)
    assert (doc["retcode"] == 0) == (set(statuses) <= PASSING)
    assert (doc["retcode"] == 4) == (set(statuses) == {"busy"})
    assert doc["summary"] == {status: statuses.count(status) for status in statuses}


def test_busy_beside_work_done_on_the_same_minion_is_not_safe_to_retry():
    assert outcome(add(job_of(None), "m0", "busy", under=["changed"])) == ("busy", 3, True)


def test_a_minion_with_no_verdict_is_outstanding():
    doc = read(job_of("ok", None))
    assert (doc["status"], doc["outstanding"], doc["reason"]) == ("running", ["m1"], "Waiting for m1.")


def test_a_job_with_no_minions_exits_2():
    assert outcome(job_of()) == ("failed", 2, True)


def test_a_job_stays_open_while_syndics_may_name_more_minions():
    job = job_of("ok", open_until=50)
    assert [(doc["status"], doc["settled"]) for doc in (read(job, now=49), read(job))] == [
        ("running", False),
        ("ok", True),
    ]


def test_a_syndic_that_passed_the_job_on_owes_no_return():
    job = job_of("ok", None)
    note(job, "targets", "below", {"minions": ["leaf"], "passed_on": "m1"})
    assert read(job)["outstanding"] == ["leaf"]
    add(job, "m1", "offline")  # As batch mode records it, whose ping a syndic does not answer.
    add(job, "leaf", "ok")
    assert outcome(job) == ("ok", 0, True)


def test_a_worse_status_hides_no_flag_and_nothing_from_fail_on():
    job = add(job_of("offline", None), "m1", "warning", under=["drift"], changed=True, reboot=True)
    assert (read(job)["changed"], read(job)["reboot"]) == (True, True)
    assert [outcome(job, status)[1] for status in ("drift", "warning", "changed")] == [1, 1, 3]


@pytest.mark.parametrize(
    ("statuses", "limits", "want"),
    [
        (("ok", "failed"), {"failed": 1}, ("warning", 0, True)),
        (("ok", "failed", "crashed"), {"failed": 1}, ("crashed", 1, True)),
        (("ok", "failed", "ok"), {"failed": "33%"}, ("failed", 1, True)),
        (("ok", "failed", "lost"), {"failed": 1}, ("lost", 3, True)),
        (("ok", "offline", "lost"), {"missing": 2}, ("warning", 0, True)),
        (("failed",), {"failed": 1}, ("failed", 1, True)),
        (("failed", None), {"failed": 1}, ("running", 5, False)),
    ],
)
def test_budgets(statuses, limits, want):
    assert outcome(job_of(*statuses, budgets=budget(**limits))) == want


def test_an_audited_budget_changes_nothing():
    doc = read(job_of("ok", "failed", audit_budgets=budget(failed=1)))
    assert (doc["status"], doc["audit"]["status"], doc["audit"]["policy"]) == ("failed", "warning", "budget:spare")


def test_a_late_return_replaces_the_verdict_and_the_history_keeps_both():
    job = add(job_of("running"), "m0", "offline")
    before = version(job)
    assert "history" not in read(job)["minions"]["m0"]
    entry = read(add(job, "m0", "changed"))["minions"]["m0"]
    assert (entry["status"], [each["status"] for each in entry["history"]]) == ("changed", ["offline", "changed"])
    assert version(job) > before


def test_applied_states_are_listed_where_no_return_lists_them():
    job = job_of("crashed", "lost", "failed")
    for minion, state in [("m0", "b"), ("m0", "a"), ("m1", "c"), ("m2", "d"), ("stranger", "e")]:
        note(job, "progress", f"{minion} {state}", [minion, state])
    minions = read(job)["minions"]
    assert [entry.get("applied") for entry in minions.values()] == [["b", "a"], ["c"], None]
    assert minions["m1"]["reason"] == "It is lost. These states are known to have run: c."
