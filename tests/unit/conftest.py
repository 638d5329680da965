"""Every property test tries the same examples in each run, and no test depends on a fast machine."""

import pytest
from hypothesis import settings

from saltext.reconcile.ledger import postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine may delay a login."""
    monkeypatch.setitem(postgres._DEFAULTS, "connect_timeout", "60")
