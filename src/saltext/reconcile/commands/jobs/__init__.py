"""The runners that start, look up and report on jobs."""
