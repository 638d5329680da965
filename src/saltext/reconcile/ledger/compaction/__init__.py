"""Stores a value as its difference from a like one."""
