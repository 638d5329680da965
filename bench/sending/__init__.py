"""A deterministic simulation of the planner of sends. `python -m bench.sending` runs it."""
