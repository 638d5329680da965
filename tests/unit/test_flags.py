"""Policies and job arguments share one reading of true and false."""

import pytest

from saltext.reconcile.model.returns import read_arguments
from saltext.reconcile.text import as_flag


@pytest.mark.parametrize(
    ("values", "flag"),
    [
        ([True, 1, "1", "true", "Yes", "ON"], True),
        ([False, 0, "0", "FALSE", "no", "Off"], False),
        ([None, 2, -1, 1.0, "", "none", "maybe", [], {}], None),
    ],
)
def test_a_value_is_true_or_false_or_neither(values, flag):
    assert [value for value in values if as_flag(value) is not flag] == []


def test_a_keyword_is_set_by_any_value_but_a_false_or_empty_one():
    texts = ["", "None", "False", "off", "0", "True", "30", "0.5"]
    assert [text for text in texts if read_arguments([f"timeout={text}"]).flag("timeout")] == ["True", "30", "0.5"]
