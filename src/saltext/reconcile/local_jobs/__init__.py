"""Judges and records the jobs that no minion returns: runners, wheel calls and salt-ssh."""
