"""Says whether a run in one environment can speak for a failure in another.

An environment is what `run_summary.environment_of` gives, such as `saltenv=dev pillar`. The empty one is the minion's
own, and it has the last word on any state that it runs.
"""


def runs_the_same_files(run: str, failed: str) -> bool:
    """Tell whether a state that passes in `run` is the one that failed in `failed`."""
    return _beyond_base(run) in ([], _beyond_base(failed))


def picks_the_same_states(run: str, failed: str) -> bool:
    """Tell whether a state that a highstate in `run` lacks is gone from `failed` too.

    `saltenv=base` leaves out the other environments of the top file, and the minion's own may leave out any of them.
    """
    return run == failed or not (run or any(word.startswith("saltenv=") for word in _beyond_base(failed)))


def _beyond_base(environment: str) -> list[str]:
    return [word for word in environment.split() if not word.endswith("env=base")]
