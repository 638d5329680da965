"""Sends work to minions: for `run`, rollouts, batches, `rerun` and `resume`."""
