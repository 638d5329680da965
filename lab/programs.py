"""Finds the programs, other than Salt, that labs and tests run."""

import glob
import os
import shutil
from pathlib import Path

_OWN_POSTGRES = Path(__file__).parent.parent / ".venvs/postgres/bin"
_PACKAGES = {
    "facter": "puppet-agent",
    "initdb": "postgresql",
    "ip": "iproute2",
    "promtool": "prometheus",
    "puppet": "puppet-agent",
    "ssh-keygen": "openssh-client",
    "sshd": "openssh-server",
    "unshare": "util-linux",
}


class MissingProgram(Exception):
    """A program is not installed, or cannot run here."""


def find_program(name: str) -> Path:
    """Where a program is: on PATH, or where Debian or `make test` puts it."""
    postgres = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    folders = [*os.get_exec_path(), "/usr/sbin", "/sbin", *postgres, str(_OWN_POSTGRES)]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise MissingProgram(f"{name} is not installed. On Debian it is in the package {_PACKAGES.get(name, name)}.")
    return Path(found)
