"""Events that are written straight to the bus arrive as Salt's own do, and cost no thread."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import salt.config
import salt.utils.event

from lab.fake import new_jid
from saltext.reconcile.patches.speed_ups import event_socket


@pytest.fixture
def event(stock):
    opts = salt.config.master_config(str(stock.master.conf_file))
    with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as opened:
        assert opened.connect_pull()
        yield opened


def write_directly(event):
    assert event_socket.connect_pull(type(event).connect_pull, event)


def arrives(lab, event, **data):
    tag = f"test/{new_jid()}"
    assert event.fire_event(data, tag)
    return {key: value for key, value in lab.events.wait(tag).data.items() if key != "_stamp"}


def test_only_stock_salt_starts_a_thread_for_an_event(stock, event, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: (started.append(thread), start(thread)))
    data = {"text": "é" * 300_000, "bytes": b"\xff", "list": [1, None]}
    theirs = arrives(stock, event, **data)
    assert started
    started.clear()
    write_directly(event)
    assert arrives(stock, event, **data) == theirs
    assert not started


def test_large_events_of_several_threads_stay_whole(stock, event):
    write_directly(event)
    jid = new_jid()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: event.fire_event({"text": str(n) * 400_000}, f"test/{jid}/{n}"), range(8)))
    for n in range(8):
        assert stock.events.wait(f"test/{jid}/{n}").data["text"] == str(n) * 400_000


def test_a_broken_connection_loses_no_event(stock, event):
    write_directly(event)
    arrives(stock, event)
    event.pusher._socket.sendall(b"\0\0")  # The start of an event that was cut off.
    event.pusher._socket.shutdown(2)
    assert arrives(stock, event, number=1) == {"number": 1}


def test_salt_sends_what_we_cannot(stock, event):
    event.opts["sock_dir"] = os.devnull
    write_directly(event)
    assert isinstance(event.pusher, event_socket._Pusher)
    assert arrives(stock, event, number=1) == {"number": 1}


def test_a_bus_on_tcp_is_left_alone(event):
    event.opts["ipc_mode"], theirs = "tcp", event.pusher
    write_directly(event)
    assert event.pusher is theirs


def test_salt_takes_over_after_the_timeout(tmp_path):
    salts = mock.Mock()
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(str(tmp_path / "bus"))
        stuck.listen()
        pusher = event_socket._Pusher(str(tmp_path / "bus"), salts)
        pusher.publish(b"small", timeout=0.01)
        pusher.publish(bytes(5_000_000), timeout=0.01)
        pusher.close()
    assert salts.publish.call_args_list == [mock.call(bytes(5_000_000), timeout=0.01)]
    assert pusher.connect is salts.connect
