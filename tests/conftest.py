"""Labs as fixtures. The docstring of the `lab` package says what they offer."""

import contextlib
import gc
import os

import pytest
import salt._logging
import salt.version

from lab import Lab, MissingProgram, find_program
from lab.postgres import Postgres
from lab.puppet import require_puppet

MINIONS = ("web1", "web2")
LOG_LINES = 40

_open_labs = []
_shared_labs = {}


def pytest_configure(config):
    os.environ.setdefault("LAB_SHORTCUTS", "1")
    config.addinivalue_line("markers", "needs(*programs): skipped without these programs, and failed when CI=true")
    config.addinivalue_line("markers", "salt_since(major, minor): skipped on an older Salt, which lacks what it tests")


def pytest_collection_finish():
    """By default Python would search all of Salt and of the tests for garbage, thousands of times."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_unconfigure():
    """Salt would print all that the tests logged as the process ends, to a stream that pytest has closed by then."""
    salt._logging.shutdown_temp_handler()


def pytest_runtest_setup(item):
    for mark in item.iter_markers("salt_since"):
        if salt.version.__version_info__[:2] < mark.args:
            pytest.skip("This needs Salt {}.{}.".format(*mark.args))
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            find_program(program)
            if program == "puppet":
                require_puppet()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgram) and os.environ.get("CI") != "true":
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, str(call.excinfo.value))
    elif report.failed:
        for each in _open_labs:
            if tail := each.master.log().splitlines()[-LOG_LINES:]:
                kind = "with engines" if each.master.config.get("engines") else "stock"
                report.sections.append((f"Master log of {each.root.name}, {kind}", "\n".join(tail)))
    return report


@contextlib.contextmanager
def _labs():
    with contextlib.ExitStack() as stack:

        def make(*, start=True, **options):
            made = Lab(**options)
            stack.callback(made.close)
            _open_labs.append(made)
            stack.callback(_open_labs.remove, made)
            return made.start() if start else made

        yield make


@pytest.fixture
def make_lab():
    """Makes labs that end with the test. Takes Lab's arguments, and `start=False` to write files first."""
    with _labs() as make:
        yield make


@pytest.fixture(scope="module")
def make_module_lab():
    """Like make_lab, for fixtures that a module's tests share."""
    with _labs() as make:
        yield make


@pytest.fixture(scope="module", autouse=True)
def _rest_shared_minions(request):
    """An idle minion takes CPU, so those of a shared lab are frozen while a module has no use for that lab."""
    used = {name for item in request.session.items if item.module is request.module for name in item.fixturenames}
    for name, shared in _shared_labs.items():
        if name in used:
            shared.start()
        else:
            for minion in shared.answering():
                minion.freeze()


@pytest.fixture(scope="session")
def session_lab():
    """The lab behind `lab`, as the last test left it: for fixtures of a wider scope."""
    with _labs() as make:
        # A test may write a pillar and expect it not to be in force yet, so the engine does not read it by itself.
        yield _shared_labs.setdefault("session_lab", make(minions=MINIONS, engine={"refresh_seconds": 3600}))


@pytest.fixture(scope="session")
def session_stock():
    """The lab behind `stock`, as the last test left it."""
    with _labs() as make:
        yield _shared_labs.setdefault("session_stock", make(minions=MINIONS, engine=False))


@pytest.fixture
def lab(session_lab):
    """A master with the engine on and no policies, and two minions. Add no minions or keys to it."""
    session_lab.start().clear_pillars()
    return session_lab


@pytest.fixture
def stock(session_stock):
    """The same with the package installed and no engine: Salt as it comes."""
    session_stock.start().clear_pillars()
    return session_stock


@pytest.fixture(scope="session")
def session_postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres(session_postgres):
    """A running PostgreSQL server. Take a new_database() of it."""
    if not session_postgres.running:
        session_postgres.start()
    return session_postgres
