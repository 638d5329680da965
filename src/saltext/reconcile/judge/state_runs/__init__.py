"""Reads the states of a state run, and finds the work that a failure cut off."""
