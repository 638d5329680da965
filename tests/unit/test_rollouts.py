"""A rollout's arguments, its file, and the verdicts that its facts give."""

import contextlib
import random
import time

import pytest

from saltext.reconcile.commands.sending.pace import read_pace, split_into_waves
from saltext.reconcile.judge.state_runs.retries import retried_states
from saltext.reconcile.ledger import entries, rollouts
from saltext.reconcile.ledger.jobs import build_job
from saltext.reconcile.ledger.records import PHASES, RETURNED, JobInfo, RecordedJob, Row, VerdictRecord
from saltext.reconcile.ledger.sqlite import SqliteLedger
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.rollout import Fact, Kind, Order, Pace, Plan, Work
from saltext.reconcile.sending.file import RolloutFile, folder
from saltext.reconcile.sending.sender import Sender
from saltext.reconcile.storage.lookup import Lookup
from saltext.reconcile.views import html, junit, markdown

pytestmark = pytest.mark.once

JID, RETRY = "20270101120000000000", "20270101120000000001"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"waves": "5,2"}, "2 comes after 5"),
        ({"waves": "10%,1,10%"}, "10% comes after 10%"),
        ({"waves": "100%,500"}, "500 comes after 100%"),
        *(({"waves": each}, "not the size of a wave") for each in ("", "0", "0%", "101%", "one", -1, 1.5, True, [[1]])),
        ({"retry": "bussy"}, "Did you mean 'busy'?"),
        ({"retry": "busy,ok"}, "'ok' is not a status to retry"),
        ({"retry": 3}, "Did you mean attempts=3?"),
        ({"attempts": 0}, "attempts: '0' is not valid"),
        ({"catch_up": "soon"}, "catch_up: 'soon' is not a length of time"),
        ({"check": "curl localhost"}, "check=cmd.run check_arg="),
        ({"wave_wait": 5}, "Add waves="),
    ],
)
def test_bad_input_is_refused_with_the_fix(given, said):
    with pytest.raises(CommandError) as raised:
        read_pace(**given)
    assert (raised.value.retcode, said in str(raised.value)) == (64, True), raised.value


def test_only_what_did_no_work_is_retried_unless_it_is_named():
    assert read_pace().retry == read_pace(retry=False, attempts=5).retry == ()
    assert read_pace(retry=True).retry == read_pace(attempts=5).retry == ("busy", "offline")


def test_waves_hold_every_minion_once():
    chance = random.Random(1)
    for _ in range(200):
        minions = [f"m{number}" for number in range(chance.randint(1, 300))]
        sizes = [str(chance.randint(1, 5)), *(f"{share}%" for share in sorted(chance.sample(range(1, 101), 3)))]
        waves = split_into_waves(read_pace(waves=sizes).waves, minions)
        assert all(waves)
        assert [minion for wave in waves for minion in wave] == minions
        assert len(waves[0]) == min(int(sizes[0]), len(minions))
    with pytest.raises(CommandError, match="2 comes after 50%, and is not larger for these 10 minions"):
        split_into_waves(["50%", "2"], list("abcdefghij"))


def test_a_file_that_was_cut_anywhere_gives_the_facts_that_were_whole(tmp_path):
    config = MasterConfig.read({"cachedir": str(tmp_path)})
    order = Order(JID, Work("*", "cmd.run", [b"\xff", {1: 2}]), Plan(Pace(), 1, [["a"]]), {"a": "key"})
    file, path = RolloutFile.create(config, order), folder(config) / JID
    facts, ends = [Fact(Kind.WAVE, 1), Fact(Kind.SENT, 2, ("a",), JID)], [path.stat().st_size]
    for fact in facts:
        file.add(fact)
        ends.append(path.stat().st_size)
    assert RolloutFile.take(config, JID) is None
    file.release()
    whole = path.read_bytes()
    for size in range(ends[0], len(whole) + 1):
        path.write_bytes(whole[:size])
        file = RolloutFile.take(config, JID)
        kept = facts[: sum(end <= size for end in ends) - 1]
        assert file.read() == (order, kept)
        file.add(facts[0])
        assert file.read()[1] == [*kept, facts[0]]
        file.release()


def job_of(jid, statuses, budgets=None):
    job = RecordedJob(jid, "work.do", 1, JobInfo(True, budgets=budgets or {}))
    for minion, status in statuses.items():
        job.add(Row(jid, minion, PHASES[status] if status in ("offline", "lost") else RETURNED, 2, status))
    return job


def rollout(pace, statuses, *facts, retried=None, budgets=None):
    job = job_of(JID, statuses, budgets)
    facts = [Fact(Kind.WAVE, 1), Fact(Kind.SENT, 1, tuple(statuses), JID), *facts]
    notes = [rollouts.plan_note(JID, Plan(pace, time.time(), [list(statuses)]))]
    notes += [rollouts.fact_note(JID, number, fact) for number, fact in enumerate(facts)]
    notes.append(entries.note(JID, "targets", "", {"minions": list(statuses)}))
    job.notes = {note[1:3]: note for note in notes}
    rollouts.attach(job, {RETRY: job_of(RETRY, retried or {})}.get)
    return build_job(job, time.time())


@pytest.mark.parametrize(("kind", "passed"), [(Kind.ENDED, True), (Kind.HALTED, False), (Kind.CANCELLED, False)])
@pytest.mark.parametrize("other", ["ok", "offline"])
def test_a_rollout_that_was_stopped_never_passes(kind, passed, other):
    budgets = {"one": {"match": {}, "missing": 1, "reason": "One may be away."}}
    job = rollout(Pace(), {"a": "ok", "b": other}, Fact(kind, 3, reason="Stopped."), budgets=budgets)
    assert (job.settled, job.passed, job.retcode == 0) == (True, passed, passed)


@pytest.mark.parametrize("cancelled", [False, True])
def test_no_budget_passes_a_batch_run_that_was_cancelled(cancelled):
    job = job_of(JID, {"a": "ok", "b": "busy"}, {"one": {"match": {}, "failed": 1, "reason": "One may fail."}})
    notes = [entries.note(JID, "targets", "", {"minions": ["a"], "planned": ["a", "b"]})]
    notes += [entries.note(JID, rollouts.CANCEL, "", "root")] * cancelled
    job.notes = {note[1:3]: note for note in notes}
    assert build_job(job, time.time()).passed is not cancelled


def test_a_minion_passes_only_after_its_check():
    pace, ended = Pace(check="app.healthy"), Fact(Kind.ENDED, 4)
    assert rollout(pace, {"a": "ok"}).status == "running"
    assert rollout(pace, {"a": "ok"}, Fact(Kind.CHECK_PASSED, 3, ("a",)), ended).status == "ok"
    assert "was not run" in rollout(pace, {"a": "ok"}, ended).reason


def test_a_minion_that_was_sent_the_job_again_is_running_and_then_has_its_new_verdict():
    pace, again = Pace(catch_up=60), (Fact(Kind.SETTLED, 3), Fact(Kind.CAUGHT_UP, 4, ("a",), RETRY))
    waiting = rollout(pace, {"a": "offline"}, again[0])
    assert (waiting.settled, waiting.status, waiting.rollout.catch_up) == (True, "offline", ["a"])
    assert rollout(pace, {"a": "offline"}, *again).outstanding == ["a"]
    lost = rollout(pace, {"a": "offline"}, *again, Fact(Kind.LOST, 5, ("a",), RETRY, "Gone."))
    assert ([each.status for each in lost.minions["a"].attempts], lost.rollout.catch_up) == (["offline", "lost"], [])


@pytest.mark.parametrize("view", [html, junit, markdown])
def test_each_report_shows_the_attempts(view):
    facts = Fact(Kind.SENT, 3, ("a",), RETRY), Fact(Kind.ENDED, 4)
    job = rollout(Pace(retry=("busy",), attempts=2), {"a": "busy"}, *facts, retried={"a": "changed"})
    assert (job.retcode, "a: changed on attempt 2, after busy" in view.render(job)) == (0, True)


def test_a_resend_under_the_same_jid_that_the_release_stored_is_not_awaited_for_ever():
    job = rollout(Pace(catch_up=60), {"a": "offline"}, Fact(Kind.SETTLED, 3), Fact(Kind.CAUGHT_UP, 4, ("a",), JID))
    assert (job.outstanding, [each.status for each in job.minions["a"].attempts]) == ([], ["offline", "offline"])


@pytest.mark.parametrize("view", [html, junit, markdown])
def test_each_report_says_not_reached_and_names_resume(view):
    job = job_of(JID, {"a": "failed"})
    job.add(Row(JID, "b", PHASES["busy"], 2, "busy", reason="Stopped."))
    facts = [Fact(Kind.WAVE, 1), Fact(Kind.SENT, 1, ("a",), JID), Fact(Kind.HALTED, 3, reason="No.")]
    notes = [rollouts.plan_note(JID, Plan(Pace(waves=("1",)), 1, [["a"], ["b"]]))]
    job.notes = {note[1:3]: note for note in [*notes, *(rollouts.fact_note(JID, *each) for each in enumerate(facts))]}
    rollouts.attach(job, {}.get)
    built = build_job(job, time.time())
    assert (built.summary, built.not_reached, built.minions["b"].not_reached) == ({"busy": 1, "failed": 1}, 1, True)
    assert ("not reached" in view.render(built), f"reconcile.resume {JID}" in view.render(built)) == (True, True)


def test_odd_returns_have_no_retried_states():
    assert retried_states({"a": 1, "b": {"comment": ["Returned a result of"]}}) == retried_states(["a"]) == {}


@pytest.mark.parametrize("news", ["the last return", "a cancel"])
def test_a_large_wave_is_read_again_only_once_something_can_happen(tmp_path, news):
    config = MasterConfig.read(
        {
            "cachedir": str(tmp_path),
            "gather_job_timeout": 5,
            "master_job_cache": "local_cache",
            "pki_dir": str(tmp_path),
        }
    )
    minions = [f"m{number}" for number in range(5000)]
    ledger = SqliteLedger(config.ledger_path, write=True)

    def add(*records):
        with ledger.transaction():
            ledger.add(records)

    def returned(names):
        return [VerdictRecord(Row(JID, name, RETURNED, 2, "ok"), "work.do") for name in names]

    add(entries.note(JID, "targets", "", {"minions": minions}), entries.job_record(JID, "work.do", []))
    order = Order(JID, Work("*", "work.do", []), Plan(Pace(waves=("100%",)), 1, [minions]), {})
    with Lookup(config) as lookup, contextlib.closing(ledger):
        sender = Sender(lookup, order, None, [Fact(Kind.WAVE, 1), Fact(Kind.SENT, 1, tuple(minions), JID)])
        assert not sender.advance(lookup.reader.job(JID))
        add(*returned(minions[1:]))
        assert sender.still_awaits_returns()
        add(*([entries.note(JID, rollouts.CANCEL, "", "root")] if news == "a cancel" else returned(minions[:1])))
        assert not sender.still_awaits_returns()
        assert sender.advance(lookup.reader.job(JID))
        assert (sender.progress.ended, bool(sender.progress.stop)) == (True, news == "a cancel")
