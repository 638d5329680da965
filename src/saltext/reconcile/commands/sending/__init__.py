"""The commands that send work: `run`, `rollout`, `cancel`, `rerun` and `resume`."""
