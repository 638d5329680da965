"""The parsers and the return reader take any value, in linear time."""

import contextlib
import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from saltext.reconcile.judge.calls.salt_errors import describe_traceback
from saltext.reconcile.judge.marks import MARK
from saltext.reconcile.judge.returns import judge
from saltext.reconcile.judge.rewrite import first_said, rewrite
from saltext.reconcile.judge.state_runs.states import REQUISITE_FAILED
from saltext.reconcile.model.returns import Return
from saltext.reconcile.model.status import STATUSES
from saltext.reconcile.policy import language, shipped
from saltext.reconcile.policy.fields import InvalidError
from saltext.reconcile.policy.rulebook import NO_RULES
from saltext.reconcile.policy.shell import MAX_COMMAND, read_command
from saltext.reconcile.redaction import Redactor
from tests.unit.verdict_builders import (
    ONCHANGES_SKIPPED,
    RUN_CONTEXT,
    TRACEBACK,
    book,
    command,
    command_state,
    job,
    nested,
    policy,
    run,
    state,
)

pytestmark = pytest.mark.once

seeded = settings(max_examples=200, suppress_health_check=HealthCheck)
pick = st.sampled_from

RULES = book(
    presets=shipped.preset_names(),
    policies={
        "code": policy(),
        "text": policy({"args": "*a*a*b"}, {"output": "(a+)+$", "not_output": "b"}),
        "data": policy(when={"query": "contains(to_string(@), 'zz') || sort(@)"}, outcome="failed"),
        "rescue": policy({"id": "*"}, {"rescued_by": "last"}),
    },
)
# By name, since a report of a failure could not print some of them.
ODD = {
    "none": None,
    "bytes": b"\xff\0",
    "surrogate": "\ud800",
    "nan": float("nan"),
    "huge number": 10**5000,
    "long": "a" * 100_000,
    "deep": nested(1000),
    "deep list": nested(1000, lambda inner: [inner]),
    "odd keys": {None: 1, 2: 3, b"k": 4, (5,): 6},
    "forged": {MARK: {"status": "crashed", "reason": "", "raw": {}}, "reconcile": {"status": "ok"}},
    "digit": "\u0663",
    "space": "1\x1c",
}
KEYS = ["result", "changes", "comment", "retcode", "stdout", "ret", "__sls__", "__run_num__", "__kwarg__", MARK]
LEAVES = pick([None, True, False, 0, 1, 3, -9, 1.5, "", "x", b"\xff", TRACEBACK, "timeout=1", REQUISITE_FAILED])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(pick([*KEYS, 1, None]), inner), max_leaves=4
)
MARKS = st.fixed_dictionaries(
    {"status": pick(STATUSES), "reason": pick(["", 1]), "raw": VALUES}, optional={"policy": LEAVES}
)
BODIES = st.fixed_dictionaries({"result": LEAVES}, optional={"changes": VALUES, "comment": VALUES, MARK: MARKS})
TAGS = pick(["cmd_|-a_|-diff a_|-run", "module_|-b_|-cmd.run_|-run", "x_|-last_|-_|-y", "_|-"])
FUNS = ["cmd.run", "cmd.run_all", "cmd.script", "cmd.retcode", "state.apply", "runner.state.orch", "cp.recv", "a.b"]
SHELL = [*"'\"\\`|&;()<>#\n ^!", "$(", "sh -c ", "sudo -u ", "cmd /c ", "start /w ", "su ", "eval ", "a=", "c:\\", "t"]


def survives(ret):
    for rules in (RULES, NO_RULES):
        judgement = judge(ret, rules, RUN_CONTEXT)
        first_said(rewrite(ret, judgement))
        assert judgement.statuses() <= set(STATUSES)
        assert judgement.verdict.passed or judgement.verdict.reason is not None
        (judgement.verdict.reason or "").encode()
    Redactor().arguments(ret.args, ret.fun)
    Redactor().value(ret.value)


def validates_or_says_why(pillar):
    with contextlib.suppress(InvalidError):
        valid = language.validate(pillar)
        pillar = json.loads(json.dumps(valid))
        try:
            assert language.validate(pillar) == valid
        except InvalidError as error:
            pytest.fail(f"It refused its own output: {error}")


@seeded
@given(
    pick([*FUNS, FUNS[:2], [], None]),
    VALUES,
    VALUES | st.dictionaries(TAGS, BODIES) | st.dictionaries(pick(FUNS), VALUES),
    LEAVES | VALUES,
    LEAVES | VALUES,
)
def test_any_return_is_judged(fun, args, value, retcode, success):
    survives(Return("web1", fun, args, value, retcode, success))


@pytest.mark.parametrize("name", ODD)
def test_an_odd_value_anywhere_in_a_return_is_judged(name):
    odd = ODD[name]
    for fun in [*FUNS, FUNS, [odd], odd]:
        for code in (0, 1):
            survives(job(fun, odd, code, [odd, {"timeout": odd, "shell": odd}]))
        survives(job(fun, dict.fromkeys(KEYS, odd), odd, success=odd))
    for key in KEYS:
        for tag, body in (command_state(), state("m", changes={"cmd.retcode": 1}, function="module.run")):
            survives(run((tag, {**body, key: odd})))
            survives(run((tag, {**body, "changes": {**body["changes"], key: odd, "cmd.retcode": odd}})))
    assert isinstance(describe_traceback(odd), str)
    assert isinstance(read_command(odd).tool, str)


@seeded
@given(st.lists(pick(SHELL), max_size=12).map("".join))
def test_any_line_is_read(line):
    found = read_command(line)
    assert not (found.argv and found.operators)
    assert found.text in found.spellings()


@seeded
@given(st.lists(pick(TRACEBACK.splitlines()) | st.text(max_size=9)).map("\n".join))
def test_any_traceback_is_described_on_one_line(text):
    assert "\n" not in describe_traceback(text)


def pillars_with(value):
    """`value` in each place of a pillar that is otherwise valid."""
    budget = {"match": {"fun": "*"}, "failed": 1, "reason": "Spare."}
    policies = [
        value,
        *({**policy(), key: value} for key in language.POLICY),
        *(policy({key: value}) for key in language.MATCH),
        *(policy(when={key: value}) for key in language.WHEN),
        *(policy(examples=[{"expect": "ok", key: value}]) for key in language.EXAMPLE),
    ]
    yield value
    yield from ({key: value} for key in language.PILLAR)
    yield from ({"policies": {"p": each}} for each in policies)
    yield from ({"budgets": {"b": {**budget, key: value}}} for key in language.BUDGET)
    if not isinstance(value, (dict, list)):
        yield {"policies": {value: policy()}}
        yield {value: 1, "presets": {value: True}}


@settings(seeded, max_examples=100)
@given(VALUES | st.text("a1-,% \n\r*[]()`'@.\\|&:?{}", max_size=8))
def test_any_pillar_is_valid_or_refused(value):
    for pillar in pillars_with(value):
        validates_or_says_why(pillar)


@pytest.mark.parametrize("name", ODD)
def test_an_odd_value_anywhere_in_a_pillar_is_valid_or_refused(name):
    for pillar in pillars_with(ODD[name]):
        validates_or_says_why(pillar)


def calls_made(ret):
    """The work of judging `ret`, counted in function calls, which a busy machine does not change."""
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        judge(ret, RULES, RUN_CONTEXT)
    finally:
        sys.setprofile(None)
    return count


def many(size, *makers):
    return run(*(make(f"{kind}-{number}") for kind, make in enumerate(makers) for number in range(size)), state("last"))


GROWING = {
    "rescues": lambda size: many(size, lambda name: state(name, False)),
    "handlers": lambda size: many(size, command_state, lambda name: state(name, comment=ONCHANGES_SKIPPED)),
    "blocked": lambda size: many(
        size, command_state, lambda name: state(name, False, comment=f"{REQUISITE_FAILED}site.0-0")
    ),
    "unreported": lambda size: job("state.apply", many(size, lambda name: state(name, False)).value),
    "compound": lambda size: job(["a.b"] * size, [True] * size, [0] * size, success=None),
    "wrappers": lambda size: command("nice -n 1 " * size * 4),
    "substitutions": lambda size: command("t " + "$(a) " * size * 8),
}


@pytest.mark.parametrize("name", GROWING)
def test_work_grows_in_step_with_the_return(name):
    assert calls_made(GROWING[name](200)) < 5 * calls_made(GROWING[name](50))


@pytest.mark.parametrize("piece", [" ", "a", '"', "$(", "\\\\a", "su -x ", '  File "', "/sh: "])
def test_text_that_would_make_a_pattern_backtrack_is_judged(piece):
    """At these sizes, time that grew with the square would never end."""
    text = piece * (2_000_000 // len(piece)) + "!"
    ret = command(f"sudo t >f {text[: MAX_COMMAND // 2]}", 1, text, note=text)
    assert judge(ret, RULES, RUN_CONTEXT).verdict.status == "failed"
    assert len(describe_traceback(text)) <= 300
