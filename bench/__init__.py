"""Benchmarks against stock Salt, and faults under load. docs/performance.md has the method and the figures."""
