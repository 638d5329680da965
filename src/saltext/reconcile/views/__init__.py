"""Renders the runners' answers for terminals, browsers and CI systems."""
