"""Reads what one call of a function returned."""
