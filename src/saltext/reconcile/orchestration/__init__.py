"""Corrects and records the steps of an orchestration, and reuses them when it is resumed."""
