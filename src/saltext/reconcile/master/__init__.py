"""What we read from a Salt master, and the files that our processes on it share."""
