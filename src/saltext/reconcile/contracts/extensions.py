"""The contracts that other Salt extensions ship, each through an entry point."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

from saltext.reconcile.policy.contracts.model import Contract
from saltext.reconcile.policy.contracts.own import CONTRACTS, own_contracts
from saltext.reconcile.policy.shipped import load_yaml
from saltext.reconcile.text import brief

GROUP = "saltext.reconcile.contracts"


class ExtensionContracts(NamedTuple):
    by_function: dict[str, Contract]
    # Why the contracts of an extension are not in use.
    problems: list[str]


@functools.cache
def from_extensions() -> ExtensionContracts:
    """An entry point names a mapping like the pillar's `contracts`, or the path of a YAML file that holds one."""
    from importlib.metadata import distributions

    found = ExtensionContracts({}, [])
    # `entry_points` raises beside the old importlib_metadata that early releases of Salt 3006 load.
    points = {
        (each.name, each.value): each for it in distributions() for each in it.entry_points if each.group == GROUP
    }
    for _, point in sorted(points.items()):
        try:
            lines = point.load()
            lines = load_yaml(Path(lines)) if isinstance(lines, (str, os.PathLike)) else lines
            found.by_function.update(own_contracts(CONTRACTS.read(lines), f"the extension {point.name}"))
        except Exception as error:  # Another package's fault must not stop the judging of returns.
            cause = brief(error, 500).rstrip(".")
            found.problems.append(f"The contracts of the extension {point.name} ({point.value}) are not used: {cause}.")
    return found
