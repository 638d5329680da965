"""The commands that answer for hosts and states rather than for one job."""
