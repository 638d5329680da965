"""A PostgreSQL server on loopback, with a throwaway password."""

import os
import pwd
import secrets
import signal
import subprocess
from typing import Any

from lab.ports import free_port
from lab.processes import Daemon, make_folder, remove_folder
from lab.programs import find_program


class Postgres(Daemon):
    def __init__(self, *, fsync: bool = False) -> None:
        """Without `fsync` it is quicker, and still loses nothing when killed. Benchmarks want it on."""
        self._bin = find_program("initdb").resolve().parent
        self.folder, self.port = make_folder(), free_port()
        self.user, self.password = "lab", secrets.token_hex(12)
        self.url = self._url("postgres")
        self._databases = 0
        (self.folder / "password").write_text(self.password)
        account: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        env = {"PATH": os.defpath, "LC_ALL": "C"}
        data = self.folder / "data"
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-sync"]
        _run([self._bin / "initdb", "-D", data, "-U", self.user, *options], cwd=self.folder, env=env, **account)
        argv = [self._bin / "postgres", "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([*argv, "-c", f"fsync={fsync}"], self.folder / "log", env, **account)

    def _url(self, database: str) -> str:
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def wait_ready(self) -> None:
        argv = [str(self._bin / "pg_isready"), "-q", "-d", self.url]
        self.wait_for(lambda: subprocess.run(argv, check=False).returncode == 0, "PostgreSQL")

    def stop(self, number: int = signal.SIGINT) -> None:
        """On SIGTERM, PostgreSQL would wait for its clients to leave."""
        super().stop(number)

    def new_database(self) -> str:
        """The URL of an empty database."""
        self._databases += 1
        name = f"lab{self._databases}"
        _run([self._bin / "psql", "-X", "-d", self.url, "-c", f"CREATE DATABASE {name}"])
        return self._url(name)

    def close(self) -> None:
        self.stop(signal.SIGQUIT)  # At once, but unlike SIGKILL it frees the server's shared memory.
        remove_folder(self.folder)

    def __enter__(self) -> "Postgres":
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _run(argv: list[Any], **how: Any) -> None:
    done = subprocess.run(argv, capture_output=True, text=True, check=False, **how)
    if done.returncode:
        raise RuntimeError(f"{argv[0]} exited {done.returncode}: {done.stderr}")
