"""The engine process and its tasks."""
