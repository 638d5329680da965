"""Wrappers that confine Puppet and Facter to a network with only loopback, since Facter probes cloud metadata hosts."""

import shlex
import subprocess
from pathlib import Path

from lab.programs import MissingProgram, find_program

_FOLDERS = ("confdir", "codedir", "vardir", "logdir", "rundir", "publicdir", "ssldir", "clientyamldir")
# Gathering facts is a third of a run, and no manifest here uses one. So Puppet reads an empty set from a file.
_NO_FACTS = "--- !ruby/object:Puppet::Node::Facts {name: lab, values: {}}\n"


def _confined(*argv: object) -> list[str]:
    raise_loopback = f'{shlex.quote(str(find_program("ip")))} link set lo up && exec "$@"'
    return [str(find_program("unshare")), "-rn", "sh", "-c", raise_loopback, "sh", *map(str, argv)]


def require_puppet() -> None:
    """Raises MissingProgram unless the wrappers will work here."""
    find_program("puppet")
    trial = subprocess.run(_confined("true"), capture_output=True, text=True, check=False)
    if trial.returncode:
        raise MissingProgram(f"Puppet needs a network namespace, and `unshare -rn` said: {trial.stderr.strip()}")


def wrappers(folder: Path) -> dict[str, str]:
    """A shell script for each of the two programs that is installed. Puppet keeps its files in `folder`."""
    # In the namespace Puppet takes itself for root, and would use the system's folders.
    settings = shlex.join(f"--{name}={folder / name}" for name in _FOLDERS)
    settings += " --user=root --group=root"  # The only ones that the namespace has.
    settings += " --certname=lab --facts_terminus=yaml"
    facts = folder / "clientyamldir/facts/lab.yaml"
    facts.parent.mkdir(parents=True)
    facts.write_text(_NO_FACTS)
    place = f'case "$1" in ""|-*) ;; *) verb=$1; shift; set -- "$verb" {settings} "$@";; esac\n'
    scripts = {}
    for name, prelude in (("puppet", place), ("facter", "")):
        try:
            real = find_program(name)
        except MissingProgram:
            continue
        try:
            scripts[name] = f'{prelude}exec {shlex.join(_confined(real))} "$@"\n'
        except MissingProgram as missing:
            scripts[name] = f"echo {shlex.quote(str(missing))} >&2\nexit 127\n"
    return scripts
