"""What counts as an error under a function, and what the master makes of one."""

import errno
import logging
import socket
import sqlite3
import sys
import tarfile
import tracemalloc
import urllib.error
from dataclasses import replace

import pytest
import salt.config
import salt.loader
from hypothesis import given
from hypothesis import strategies as st

from saltext.reconcile.local_jobs import ssh_evidence
from saltext.reconcile.master.ext_pillars import Compilation, pick
from saltext.reconcile.minion.synced import errors
from saltext.reconcile.model.returns import Observed
from tests.unit.verdict_builders import book, job, policy, verdict

SHOP = """
import asyncio, gc, logging, socket
log = logging.getLogger(__name__)

def flood():
    for number in range(3000):
        log.error("Row %d is damaged: %s", number, "x" * 5000)

def warn():
    log.warning("Nothing is wrong.")

def badly_formatted():
    log.error("%d rows", "no")

def through_a_library(address):
    socket.create_connection(address, 2).close()

def collects_garbage():
    loop = asyncio.new_event_loop()
    loop.create_task(asyncio.sleep(60))
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()
    del loop
    gc.collect()

def outer():
    return __salt__["shop.badly_formatted"]()
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Calls a function through Salt's loader, with logging off, and gives the errors that were seen."""
    (tmp_path / "shop.py").write_text(SHOP)
    opts = {**salt.config.DEFAULT_MINION_OPTS, "grains": {}, "cachedir": str(tmp_path)}
    functions = salt.loader.LazyLoader([str(tmp_path)], opts, tag="module", pack_self="__salt__")

    def patched(logger, level):
        return errors.is_enabled_for(lambda *_: False, logger, level)

    def call(fun, *args):
        found, function = {}, functions[fun]
        with errors.watching(fun, found):
            function(*args)
        return found

    monkeypatch.setattr(logging.Logger, "isEnabledFor", patched)
    return call


def test_only_errors_count_and_they_count_for_each_caller(shop):
    before = sys.gettrace()
    assert shop("shop.warn") == shop("shop.collects_garbage") == {}
    assert shop("shop.outer") == dict.fromkeys(("shop.outer", "shop.badly_formatted"), "logged an error: %d rows")
    assert sys.gettrace() is before


def test_an_address_that_a_library_gave_up_on_is_no_error(shop, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        both = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", each.getsockname()) for each in (closed, server)]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_: both)
        assert shop("shop.through_a_library", ("127.0.0.1", 0)) == {}


def test_a_flood_of_errors_takes_bounded_memory(shop):
    shop("shop.warn")
    tracemalloc.start()
    try:
        found = shop("shop.flood")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found["shop.flood"].startswith("logged an error: Row 0 is damaged")
    assert len(found["shop.flood"]) == 2000
    assert peak < 200_000


@pytest.mark.parametrize(
    ("error", "counts"),
    [
        (ConnectionResetError(), True),
        (socket.gaierror(-2, "Name or service not known"), True),
        (TimeoutError("timed out"), True),
        (OSError(errno.EHOSTUNREACH, "No route to host"), True),
        (urllib.error.URLError(ConnectionRefusedError()), True),
        (sqlite3.OperationalError("database is locked"), True),
        (sqlite3.OperationalError("table stock already exists"), False),
        (sqlite3.IntegrityError("UNIQUE constraint failed: stock.id"), False),
        (urllib.error.HTTPError("http://127.0.0.1", 404, "Not Found", {}, None), False),
        (urllib.error.HTTPError("http://127.0.0.1", 503, "Unavailable", {}, None), True),
        (urllib.error.HTTPError("http://127.0.0.1", 403, "Forbidden", {}, None), True),
        (urllib.error.HTTPError("http://127.0.0.1", 409, "Conflict", {}, None), False),
        (BrokenPipeError(), False),
        (TimeoutError(), False),
        (FileNotFoundError(), False),
        (KeyError("ConnectionError"), False),
    ],
    ids=repr,
)
def test_which_caught_exceptions_count(error, counts):
    assert errors.is_lost_connection_or_query(error) is counts


def after_an_error(fun, value):
    return replace(job(fun, value), observed=Observed(errors={fun: "caught ConnectionRefusedError: no"}))


@given(st.recursive(st.none() | st.booleans() | st.integers(0, 1) | st.text("a ", max_size=1), st.lists, max_leaves=2))
def test_the_minion_sends_an_error_for_just_the_values_that_the_master_fails(value):
    for each in (value, {"res": value}):
        assert verdict(after_an_error("shop.save", each)).passed is not errors.is_nothing(each)


@pytest.mark.parametrize(
    ("policies", "passed"),
    [
        ({}, False),
        ({"contracts": {"shop.save": "question"}}, True),
        ({"contracts": {"shop.save": {"judged_by": "swallowed-error"}}}, False),
        ({"builtins": {"swallowed-error": False}}, True),
        ({"builtins": {"swallowed-error": "audit"}}, True),
        ({"builtins": {"shop.save": False}}, True),
        ({"builtins": {"shop": False}}, True),
        ({"builtins": {"shop.orders": False}}, False),
        ({"policies": {"down": policy({"fun": "shop.save"}, {"status": "failed"})}}, True),
    ],
)
def test_contracts_switches_and_policies_outrank_the_rule(policies, passed):
    assert verdict(after_an_error("shop.save", False), book(**policies)).passed is passed


@pytest.mark.parametrize(
    ("fun", "value", "passed"),
    [
        ("vault.write_secret", False, False),
        ("vault.write_secret", {"version": 1}, True),
        ("vault.policy_delete", False, True),
        ("consul.put", {"res": False, "data": "Unable to add key a with value b."}, False),
        ("consul.get", {"res": False, "data": "An error occurred.", "error": "HTTP 403: Forbidden"}, False),
        ("consul.get", {"res": False, "data": "Key not found."}, True),
        ("consul.session_list", [], True),
        ("consul.agent_maintenance", {"res": True, "message": "Unable to change maintenance mode for agent."}, False),
        ("redis.ping", False, False),
        ("redis.expire", False, True),
    ],
)
def test_the_contracts_of_extensions_need_no_minion_side(fun, value, passed):
    assert verdict(job(fun, value)).passed is passed


@pytest.mark.parametrize(("fun", "value"), [("vault.read_secret", ""), ("mysql.grant_exists", False)])
def test_an_answer_that_always_follows_an_error_passes(fun, value):
    assert verdict(after_an_error(fun, value)).passed


@pytest.mark.parametrize(
    ("published", "states_began", "began"),
    [(5, 99, 20), (25, 99, 30), (35, 99, None), (None, 25, 20), (None, 15, 10), (None, 5, None)],
)
def test_which_pillar_was_the_runs(published, states_began, began):
    noted = [Compilation(30, False, {}), Compilation(10, True, {}), Compilation(20, False, {})]
    found = pick(noted, published, states_began)
    assert (found and found.began) == began


def test_the_archive_for_salt_ssh_keeps_the_sites_modules(tmp_path):
    (tmp_path / "shop.py").write_text("own")
    with tarfile.open(tmp_path / "theirs.tgz", "w:gz") as theirs:
        for name in ("modules/shop.py", "ext_version"):
            theirs.add(tmp_path / "shop.py", name)
    (tmp_path / "ours.tgz").write_bytes(ssh_evidence._archive(str(tmp_path / "theirs.tgz"), "new"))
    with tarfile.open(tmp_path / "ours.tgz") as ours:
        assert [ours.extractfile(name).read() for name in ("modules/shop.py", "ext_version")] == [b"own", b"new"]
        assert len(ours.getnames()) == 4
