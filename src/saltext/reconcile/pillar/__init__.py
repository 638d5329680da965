"""Reads policies from pillar."""
