"""The optional minion side."""
