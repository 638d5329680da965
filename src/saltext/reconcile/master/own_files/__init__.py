"""Where a master keeps its own files, and the small ones that all of its processes share."""
