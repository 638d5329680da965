"""Judges the steps of an orchestration, and the run as a whole."""
