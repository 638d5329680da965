"""Who may return for a job, beyond the minions that the master listed."""

import pytest

from saltext.reconcile.model.targets import may_match


@pytest.mark.parametrize(
    ("tgt", "tgt_type", "alone", "with_syndics"),
    [
        ("db*", "glob", False, False),
        ("web*", "glob", True, True),
        (["db1"], "list", False, False),
        ("db1,web1", "list", True, True),
        (None, "list", False, True),
        ("db.*", "pcre", False, True),
        ("L@db1,db2 and E@db.*", "compound", False, True),
        ("db* or G@role:web", "compound", True, True),
        ("not I|@a|b", "compound", True, True),
        ("role:web", "grain", True, True),
        ("10.0.0.0/8", "ipcidr", True, True),
    ],
)
def test_a_minion_that_was_not_listed(tgt, tgt_type, alone, with_syndics):
    assert may_match(tgt, tgt_type, "web1", syndics=False) is alone
    assert may_match(tgt, tgt_type, "web1", syndics=True) is with_syndics
