"""Asks minions whether they hold a job, and reads their answers."""
