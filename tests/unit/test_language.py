"""Validation of the `reconcile` pillar, and its JSON Schema."""

import jsonschema
import pytest
import yaml

from saltext.reconcile.policy import fields, language
from saltext.reconcile.policy.fields import InvalidError
from tests.unit.verdict_builders import policy

SCHEMA = jsonschema.Draft202012Validator(language.json_schema())
BUDGET = {"match": {"fun": "*"}, "failed": 1, "reason": "Spare."}
CLEAN = """\
reconcile:
  presets: [puppet, rsync]
  budgets: {}
  policies:
    report:
      match: {command: [/opt/report]}
      when:
        retcode: [2, 3]
        output: no rows
      outcome: warning
      reason: No sales.
      reboot: true
      expires: 2027-06-30
      examples: [{expect: ok}]
"""


def with_policy(**changes):
    return {"policies": {"p": {key: value for key, value in {**policy(), **changes}.items() if value is not ...}}}


def with_budget(**changes):
    return {"budgets": {"b": {key: value for key, value in {**BUDGET, **changes}.items() if value is not ...}}}


def problems(pillar):
    with pytest.raises(InvalidError) as caught:
        language.validate(pillar)
    return caught.value.lines()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("reconcile:", "\ufeffreconcile:"),
        ("\n", "\r\n"),
        ("[2, 3]", "2, 3"),
        ("[2, 3]", '["2", " 3"]'),
        ("[2, 3]", "[2, 3, 2, 3]"),
        ("warning", "Warning"),
        ("2027-06-30", "'2027-06-30'"),
        ("2027-06-30", "2027-06-30 12:00:00"),
        ("budgets: {}", "budgets:"),
        ("budgets: {}", "budgets: []"),
        ("[puppet, rsync]", "[rsync, puppet, rsync, puppet]"),
        ("[puppet, rsync]", "{rsync: yes, Puppet: 'true'}"),
        ("[puppet, rsync]", "puppet, rsync"),
        ("[/opt/report]", "/opt/report"),
        ("output: no rows", "output: |\n          no rows"),
        ("reboot: true", "reboot: 'Yes'"),
        ("reboot: true", "reboot: 'ON'"),
        ("reboot: true", "reboot: 1"),
        ("[{expect: ok}]", "[{expect: ok}, {expect: ok}]"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(old, new):
    saved, clean = (
        language.validate(yaml.safe_load(t.encode())["reconcile"]) for t in (CLEAN.replace(old, new), CLEAN)
    )
    assert old in CLEAN
    assert saved == clean
    assert language.revision(saved) == language.revision(clean)


def test_an_edit_changes_the_revision():
    assert len({language.revision(language.validate(with_policy(priority=number))) for number in (1, 2)}) == 2


@pytest.mark.parametrize(
    "pillar",
    [
        None,
        {"policies": None, "presets": None, "builtins": None, "budgets": None},
        {"presets": "puppet", "builtins": {"empty-sls": False}},
        with_policy(when={"retcode": ["100-127", -9, "2, 3"]}, priority=-1, mode="audit", examples=None),
        with_policy(outcome="failed", when=..., reason=...),
        with_policy(outcome="Failed", match=...),
        with_budget(failed="2.5%", missing=0),
    ],
)
def test_validator_and_schema_accept(pillar):
    SCHEMA.validate({"reconcile": pillar})
    SCHEMA.validate({"reconcile": language.validate(pillar)})


@pytest.mark.parametrize(
    ("pillar", "place", "cause"),
    [
        ([], "reconcile", "expected a mapping"),
        ({"polices": {}}, "polices", "Did you mean 'policies'?"),
        ({"presets": ["pupet"]}, "presets:pupet", "Did you mean 'puppet'?"),
        ({"builtins": {"time-out": False}}, "builtins:time-out", "Did you mean 'timed-out'?"),
        ({"builtins": ["timed-out"]}, "builtins", "expected a mapping"),
        ({"policies": [{"p": policy()}]}, "policies", "Remove any dashes"),
        ({"policies": {"preset:puppet": policy()}}, "preset:puppet", "no colon"),
        ({"policies": {"p": None}}, "p:outcome", "missing"),
        (with_policy(when={"retcodes": 3}), "p:when:retcodes", "Did you mean 'retcode'?"),
        (with_policy(match={"comand": "x"}), "p:match:comand", "Did you mean 'command'?"),
        (with_policy(match={"tool": "x"}), "p:match:tool", "unknown key"),
        (with_policy(outcome="warn"), "p:outcome", "Did you mean 'warning'?"),
        (with_policy(when={"status": "offline"}), "p:when:status", "not valid here"),
        (with_policy(match=...), "p:match", "needs match, when and reason"),
        (with_policy(when={}), "p:when", "needs match, when and reason"),
        (with_policy(reason=...), "p:reason", "needs match, when and reason"),
        (with_policy(reason=" "), "p:reason", "empty"),
        (with_policy(outcome="failed", match={}, when=...), "p:when", "every result would fail"),
        (with_policy(outcome="failed", when={"rescued_by": "x"}), "rescued_by", "only make a result pass"),
        (with_policy(outcome="failed", match=..., when={"rescued_by": "x"}), "rescued_by", "only make a result pass"),
        (with_policy(match={"args": True}), "p:match:args", "Put it in quotes"),
        (with_policy(match={"fun": []}), "p:match:fun", "from 1 to"),
        (with_policy(when={"retcode": "two"}), "retcode", "not an exit code"),
        (with_policy(when={"retcode": True}), "retcode", "not an exit code"),
        (with_policy(when={"retcode": []}), "retcode", "not an exit code"),
        (with_policy(when={"output": "x" * (fields.MAX_PATTERN + 1)}), "output", "Shorten it to 4096"),
        (with_policy(expires="next June"), "p:expires", "YYYY-MM-DD"),
        (with_policy(priority="high"), "p:priority", "whole number"),
        (with_policy(reboot=2), "p:reboot", "true or false"),
        (with_policy(examples=[{"retcode": 3}]), "examples:1:expect", "missing"),
        (with_policy(examples=[None]), "examples:1:expect", "missing"),
        (with_budget(failed=...), "budgets:b", "allows nothing"),
        (with_budget(failed=-1), "b:failed", "a count"),
        (with_budget(match={}), "b:match", "needs match and reason"),
    ],
)
def test_validator_and_schema_refuse(pillar, place, cause):
    [line] = problems(pillar)
    assert f"{place}: " in line
    assert cause in line
    assert not SCHEMA.is_valid({"reconcile": pillar})


@pytest.mark.parametrize(
    ("pillar", "cause"),
    [
        (with_policy(when={"output": "(open"}), "not a valid regular expression"),
        (with_policy(when={"output": r"(a)\1"}), "no look-around or back-references"),
        (with_policy(when={"query": "a =="}), "not a valid JMESPath query"),
        (with_policy(when={"query": "lenght(a)"}), "no function lenght()"),
        (with_policy(when={"query": "contains(a)"}), "takes 2"),
        (with_policy(when={"query": "(" * 2000 + "a" + ")" * 2000}), "nested too deeply"),
        (with_policy(when={"retcode": "9-3"}), "runs backwards"),
        (with_policy(expires="2027-02-30"), "not a date"),
        (with_policy(match={"fun": ["f"] * (fields.MAX_LIST + 1)}), "from 1 to 10000"),
        (with_budget(failed="101%"), "0% to 100%"),
        ({"policies": {1: policy(), "1": policy()}}, "two names"),
        ({"policies": dict.fromkeys(range(language.MAX_POLICIES + 1))}, "the limit is 20000"),
    ],
)
def test_the_validator_refuses_what_a_schema_cannot_see(pillar, cause):
    [line] = problems(pillar)
    assert cause in line


def test_every_problem_is_reported_at_once():
    lines = problems({"presets": ["x"], **with_policy(outcome="x", when={"retcode": "x"})})
    assert [line.partition(": ")[0] for line in lines] == [
        "reconcile:presets:x",
        "reconcile:policies:p:when:retcode",
        "reconcile:policies:p:outcome",
    ]


def test_the_schema_is_well_formed():
    jsonschema.Draft202012Validator.check_schema(language.json_schema())


@pytest.mark.parametrize(
    "written",
    ["2099/01/31", "2099.1.31", "31 Jan 2099", "31st of January, 2099", "Jan 31, 2099", "31-JAN-2099", "31.01.2099",
     "1/31/2099", "20990131", 20990131, "2099-01-31T10:00:00Z", "2099/01/31 23:59"],
)  # fmt: skip
def test_a_date_that_can_only_mean_one_day_is_taken(written):
    SCHEMA.validate({"reconcile": with_policy(expires=written)})
    assert language.validate(with_policy(expires=written))["policies"]["p"]["expires"] == "2099-01-31"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2099", "may mean 2099-01-02 or 2099-02-01"),
        *((each, "not a date") for each in ("31/01/99", "2099-31-01", "Jan 2099", "31 Jux 2099", 2099, True, "", None)),
    ],
)
def test_a_date_that_is_in_doubt_is_refused(written, cause):
    with pytest.raises(fields.InvalidError, match=cause):
        language.validate(with_policy(expires=written))
