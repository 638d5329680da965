"""Keywords that were meant for `run` or `rollout`, and would go to the function."""

import pytest

from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.keywords import check_keywords

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("command", "fun", "keyword", "fix"),
    [
        ("run", "state.apply", "batch_size", "batch="),
        ("run", "cmd.run", "batch-size", "batch="),
        ("run", "state.highstate", "failon", "fail_on="),
        ("run", ["test.ping", "cmd.run"], "Batch", "batch="),
        ("run", "state.apply", "waves", "reconcile.rollout waves="),
        ("run", "state.apply", "retry", "reconcile.rollout retry="),
        ("rollout", "state.apply", "catchup", "catch_up="),
        ("rollout", "state.single", "wave", "waves="),
    ],
)
def test_a_word_that_the_function_would_ignore_is_refused(command, fun, keyword, fix):
    with pytest.raises(CommandError) as raised:
        check_keywords(command, fun, [keyword])
    assert raised.value.retcode == 64
    assert f"Did you mean {fix}?" in str(raised.value)
    assert f"kwarg='{{{keyword}: VALUE}}'" in str(raised.value)


@pytest.mark.parametrize(("fun", "keyword"), [("etl.load", "batch_size"), ("state.apply", "batch_siz")])
def test_any_other_near_miss_gets_a_note(fun, keyword):
    (note,) = check_keywords("run", fun, [keyword])
    assert note.startswith(f"{keyword}= went to {fun}")


def test_the_keywords_that_salt_knows_pass_without_a_word():
    known = ["test", "pillar", "queue", "saltenv", "failhard", "exclude", "cwd", "runas", "env", "success_retcodes"]
    assert check_keywords("run", "state.apply", known) == []
    assert check_keywords("run", "state.single", ["name", "retry", "check_cmd"]) == []
