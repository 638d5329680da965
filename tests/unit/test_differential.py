"""A quick sample of `python -m bench.differential`, which compares verdicts with what Salt's compiler really ran."""

import itertools
from collections import Counter

from bench.differential import RealSalt


def test_no_run_that_left_out_work_is_green(tmp_path):
    trials = list(itertools.islice(RealSalt(tmp_path).trials(0), 60))
    assert [trial.seed for trial in trials if trial.outcome == "false green"] == []
    outcomes = Counter(trial.outcome for trial in trials)
    assert outcomes["rightly red"] >= 10
    assert outcomes["rightly green"] >= 4 * outcomes["needlessly red"]
    assert outcomes["rightly green"] >= 20
