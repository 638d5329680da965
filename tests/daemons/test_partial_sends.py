"""Jobs that Salt sends to only some of their minions at first, or that a minion holds back."""

import pytest

from lab import wait_until
from tests.daemons.records import statuses


@pytest.fixture(scope="module")
def fleet(make_module_lab):
    master = {"timeout": 3, "gather_job_timeout": 12}
    lab = make_module_lab(minions={"web1": {}, "narrow": {"process_count_max": 1}}, master=master)
    lab.write_tool("hold", 'until [ -e "$1" ]; do sleep 0.1; done')
    return lab


def test_a_subset_that_is_short_fails(fleet, stock):
    short = ("--subset", "2", "-L", "web1,ghost", "test.echo", "short")
    assert stock.salt(*short).code == 0
    mark = fleet.events.mark()
    assert fleet.salt(*short).code == 1
    jid = fleet.events.wait("salt/job/*/new", lambda data: data["fun"] == "test.echo", since=mark).data["jid"]
    assert statuses(fleet.lookup(jid, "wait=60")) == {"ghost": "offline", "web1": "ok"}


@pytest.mark.once
@pytest.mark.parametrize(("subset", "tgt", "code"), [(2, "web1,ghost", 1), (1, "web1,ghost", 0), (2, "web1", 0)])
def test_a_step_needs_as_many_minions_as_its_subset_asks_for_or_all_that_it_targets(fleet, subset, tgt, code):
    fleet.write_sls("some", f"s: {{salt.function: [name: test.ping, tgt: '{tgt}', tgt_type: list, subset: {subset}]}}")
    assert fleet.salt_run("state.orchestrate", "some").code == code


@pytest.mark.salt_since(3008, 0)
def test_an_async_batch_run_is_open_until_its_last_batch(fleet):
    mark = fleet.events.mark()
    jid = fleet.salt("--async", "-b", "1", "*", "cmd.run", f"hold {fleet.root}/go").stdout.split()[-1]
    assert fleet.lookup(jid)["outstanding"] == ["narrow", "web1"]
    fleet.write("go", "")
    assert fleet.events.wait(f"reconcile/job/{jid}/done", since=mark).data["summary"] == {"ok": 2}


@pytest.mark.once
def test_a_job_that_waits_under_process_count_max_is_running(fleet):
    first = fleet.publish("narrow", "cmd.run", f"hold {fleet.root}/free")
    queued = fleet.publish("narrow", "test.echo", "queued")

    def reason():
        entry = fleet.lookup(queued.jid)["minions"]["narrow"]
        assert entry["status"] == "running"
        return entry["reason"]

    wait_until(lambda: "process_count_max" in reason(), "the engine to see that the job is queued")
    assert statuses(fleet.lookup(first.jid)) == {"narrow": "running"}
    fleet.write("free", "")
    fleet.wait_return(queued.jid, "narrow")
    assert statuses(fleet.lookup(queued.jid)) == {"narrow": "ok"}
    assert len(fleet.events.matching(f"reconcile/job/{first.jid}/done")) <= 1
