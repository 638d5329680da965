"""Every property test tries the same examples in each run, and none has a time limit."""

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
