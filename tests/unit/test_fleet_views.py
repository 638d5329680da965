"""The terminal views of a fleet."""

import pytest

from saltext.reconcile.commands.policies.in_force import policies
from tests.unit.fleets import shown, troubled_site
from tests.unit.recorded_jobs import FORBIDDEN, HOSTILE

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with troubled_site(tmp_path_factory.mktemp("fleet")) as made:
        yield made


def test_the_fleet_gives_its_answer_first_and_groups_like_hosts(site):
    lines = shown(site.fleet()).splitlines()
    assert lines[:6] == [
        "FAILING  141 of 300 minions did not pass the last highstate, and 30 more are stale  (exit 1)",
        "129 changed, 141 failed, 30 stale.",
        "",
        "Failing",
        "  failed since 2027-02-18 08:00 on 100 minions: web030, web031, web032 and 97 more",
        "    State nginx (file.managed) failed: web030 has no nginx",
    ]


def test_silent_minions_are_shown_together(site):
    text = shown(site.problems())
    assert text.startswith("72 PROBLEMS NEED ATTENTION  (exit 1)")
    assert text.count("No recent highstate on") <= 2


def test_every_view_fits_a_screen_and_shows_hostile_text_as_text(site):
    (odd,) = site.problems("failing", tgt="<*").problems
    answers = [site.fleet(), site.problems(), site.history(limit=999), policies(site.config)]
    for answer in (*answers, site.fleet("<*"), site.history(minion="<*"), site.ack(odd.id, reason=HOSTILE)):
        text = shown(answer)
        # Each of the 42 failing problems has a line at least.
        assert 2 < len(text.splitlines()) <= (72 if answer is answers[1] else 48)
        assert not FORBIDDEN & set(text)
