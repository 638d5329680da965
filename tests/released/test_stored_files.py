"""The current code opens what the release stored, and gives the documents that the release gave."""

import pytest

from lab.postgres import Postgres
from tests.released import stored
from tests.released.pinning import differences, expected

pytestmark = pytest.mark.once


def cases(*files):
    return pytest.mark.parametrize(("file", "case"), [(file, case) for file in files for case in expected(file)])


@pytest.fixture(scope="module")
def from_sqlite(make_module_lab):
    lab = make_module_lab(minions=(), start=False)
    observed = stored.observe_sqlite(lab)
    lab.master.kill()
    return observed


@pytest.fixture(scope="module")
def from_postgres(make_module_lab):
    with Postgres() as server:
        return stored.observe_postgres(make_module_lab(minions=(), start=False), server.new_database())


@cases("stored_sqlite", "stored_policies")
def test_a_master_is_upgraded_in_place(from_sqlite, file, case):
    assert differences(expected(file)[case], from_sqlite[file][case]) == []


@cases("stored_postgres", "options")
def test_a_new_master_joins_the_released_database(from_postgres, file, case):
    assert differences(expected(file)[case], from_postgres[file][case]) == []
