"""Calls of real extensions against real servers, and how many of their false passes are caught."""
