"""Imports Salt once, then runs a script in a fresh fork for each connection, as its own interpreter would."""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import sys

import setproctitle

# The extension chooses its patches by which of Salt's modules a process has imported. So this holds no command's own
# module. The shortcuts import more.
_PRELOADED = """
    salt.scripts salt.client salt.minion salt.runner salt.state salt.utils.parsers
    salt.daemons.masterapi salt.transport.zeromq
"""


def accept_forever(path: str) -> socket.socket:
    """Returns only in a fork, with the connection that the fork is to serve."""
    server = socket.socket(socket.AF_UNIX)
    server.bind(f"{path}.new")
    server.listen(64)
    os.rename(f"{path}.new", path)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        connection, _ = server.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            server.close()
            return connection
        connection.close()


def become_script(connection: socket.socket) -> None:
    """Returns only in a second fork, set up as asked. The first reports that one's exit code."""
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as lines:
        request = json.loads(lines.readline())
    if pid := os.fork():
        try:
            for stream in streams:
                os.close(stream)
            connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    connection.sendall(b"%d\n" % os.getpid())
    connection.close()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv[:] = request["argv"]
    # Salt adds each process's name to this title, and looks for "salt" in it to tell whether a job still runs.
    setproctitle.setproctitle(" ".join([sys.executable, *sys.argv]))
    # Salt notes at import which process is the main one, and sets up logging only there.
    sys.modules["salt._logging"].in_mainprocess.__pid__ = os.getpid()


def main() -> None:
    for name in _PRELOADED.split():
        importlib.import_module(name)
    shortcuts = importlib.import_module("shortcuts") if "--shortcuts" in sys.argv else None
    del sys.path[0]
    if shortcuts:
        shortcuts.take_all()
    # The first call finds the room for titles, which it cannot once a fork has a new environment.
    setproctitle.getproctitle()
    gc.freeze()
    become_script(accept_forever(sys.argv[1]))
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
        sys.exit(0)
    except SystemExit as ending:
        if shortcuts and isinstance(ending.code, int | None):
            shortcuts.exit_without_teardown(ending.code or 0)
        raise


if __name__ == "__main__":
    main()
