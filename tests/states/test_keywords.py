"""Which keywords count as a near miss of a parameter."""

import inspect
import random

import pytest
import salt.states.file

from saltext.reconcile.minion.synced.keywords import slip

NAMES = [name for name in inspect.signature(salt.states.file.managed).parameters if len(name) > 3]


@pytest.mark.parametrize(
    ("word", "name", "kind"),
    [
        *((word, "source", "typo") for word in ("sorce", "soruce", "sourrce", "Source", "osurce")),
        *((word, "source", "word") for word in ("sources", "sourse", "sourced")),
        ("make-dirs", "makedirs", "typo"),
        ("pillar_contents", "contents_pillar", "typo"),
        ("content", "contents", "word"),
        ("cdw", "cwd", "typo"),
        *((word, name, None) for word, name in (("force", "source"), ("node", "mode"), ("cmd", "cwd"), ("", "env"))),
        *((word, "watch", None) for word in ("match", "batch", "patch")),
    ],
)
def test_near_misses(word, name, kind):
    assert slip(word, name) == kind


def test_one_slip_of_a_finger_is_near_and_two_new_letters_are_not():
    rng = random.Random(25)
    for name in NAMES * 10:
        at = rng.randrange(1, len(name) - 1)
        head, tail = name[:at], name[at:]
        for word in (head + tail[1:], head + tail[0] + tail, head + tail[1] + tail[0] + tail[2:]):
            assert slip(word, name), (word, name)
        assert slip(f"{head}qq{tail}", name) is None
