"""What counts as the same declaration, which steps a requisite names, and what `start` forgets."""

import random

import pytest

from saltext.reconcile.judge.orchestration.requisites import digest_of, read_requisites
from saltext.reconcile.judge.running_states import tag_of
from saltext.reconcile.model.step_records import Began
from saltext.reconcile.orchestration.earlier_runs import EarlierRuns, PastStep

pytestmark = pytest.mark.once


def low(step_id, **more):
    return {"state": "salt", "fun": "state", "__id__": step_id, "name": step_id, "__sls__": "deploy", **more}


def test_a_declaration_is_the_same_in_any_order_and_with_other_requisites():
    first = low("app", tgt="web*", pillar={"version": 1, 2: ["a", "b"]}, order=1)
    for seed in range(20):
        items = random.Random(seed).sample(list(first.items()), len(first))
        incidental = {"order": seed, "require": ["x"], "__orchestration_jid__": str(seed)}
        assert digest_of({**dict(items), **incidental, "pillar": {2: ["a", "b"], "version": 1}}) == digest_of(first)
    changes = [{"tgt": "db*"}, {"__env__": "dev"}, {"pillar": {"version": "1", 2: ["a", "b"]}}, {"unless": "true"}]
    assert len({digest_of(first | change) for change in ({}, *changes)}) == 5


@pytest.mark.parametrize(
    ("requisite", "named"),
    [
        ("web", ["web"]),
        ({"salt": "w*"}, ["web"]),
        ({"cmd": "web"}, []),
        ({"id": "dump [1]"}, ["db"]),
        ({"sls": "data*"}, ["db"]),
    ],
)
def test_a_requisite_names_steps_by_id_name_glob_or_sls(requisite, named):
    chunks = [low("web"), low("db", name="dump [1]", __sls__="database"), low("last", onchanges=[requisite])]
    found = read_requisites(chunks)[tag_of(chunks[-1])].get("onchanges", [])
    assert found == [tag_of(each) for each in chunks if each["__id__"] in named]


def progress(ids, **nested):
    steps = {each: PastStep(Began(each, each, ""), "1", 0, None, nested=nested.get(each)) for each in ids}
    return EarlierRuns("1", 0, steps, {each: each for each in ids})


def test_start_forgets_a_step_and_all_after_it_at_each_depth():
    whole = progress("abc", b=progress("xyz"))
    assert list(whole.starting_at(["b"]).steps) == ["a"]
    inside = whole.starting_at(["b", "y"])
    assert (list(inside.steps), list(inside.steps["b"].nested.steps)) == (["a", "b"], ["x"])
