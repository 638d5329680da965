"""Sends a job to its minions in turn, for `run batch=`, `rerun batch=` and `rollout` alike."""
