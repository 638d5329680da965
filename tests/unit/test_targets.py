"""Who may return for a job, beyond the minions that the master listed."""

import pytest

from saltext.reconcile.master.compound_targets import meant_for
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
        ("L@db1,db2 and E@db.*", "compound", False, False),
        ("db* and G@os:Debian", "compound", False, False),
        ("G@os:Debian and not web*", "compound", False, False),
        ("N@dbs", "compound", True, True),
        # A Windows minion matches these, and runs the job.
        ("WEB*", "glob", True, True),
        ("db* or WEB*", "compound", True, True),
        ("db* or G@role:web", "compound", True, True),
        ("not I|@a|b", "compound", True, True),
        ("role:web", "grain", True, True),
        ("10.0.0.0/8", "ipcidr", True, True),
    ],
)
def test_a_minion_that_was_not_listed(tgt, tgt_type, alone, with_syndics):
    assert may_match(tgt, tgt_type, "web1", syndics=False) is alone
    assert may_match(tgt, tgt_type, "web1", syndics=True) is with_syndics


@pytest.mark.parametrize(
    ("tgt", "expected"),
    [
        ("L@web1,ghost", True),
        ("L@web1,ghost and web*", False),
        ("L@web1,ghost and web* or gh*", True),
        ("L@web1,ghost and ( web* or db* )", False),
        ("L@web1,ghost not ghost", False),
        ("L@web1,ghost and not E@g", False),
        ("not ( L@ghost or db* )", False),
        ("L@web1,ghost and G@os:Debian", True),
        ("L@web1,ghost and not G@os:Debian", True),
        ("L@web1,ghost and G@os:Debian and web*", False),
        ("N@all", True),
        ("N@all and web*", False),
        ("N@all and N@unknown", True),
        (["L@web1,ghost", "and", "web*"], False),
        ("L@web1,ghost and ( web*", True),
        ("L@web1,ghost and E@(", True),
    ],
)
def test_a_name_without_a_key_is_expected_unless_the_target_rules_it_out(tgt, expected):
    assert meant_for(["ghost"], tgt, "compound", {"all": ["web1", "ghost"]}) == ["ghost"] * expected
