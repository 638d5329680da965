"""Sees an external pillar fail while the master compiles a minion's pillar."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.minion.synced.errors import watching

# On Salt 3008, the handler of a minion's request has an async and a sync form.
_FOR_A_RUN = (("salt.master", "_pillar"), ("salt.master", "_sync_pillar"), ("salt.client.ssh", "run_wfunc"))


def all_sources(original: Callable[..., object], compiler: Any, *args: object, **kwargs: object) -> object:
    """Only a minion's request and salt-ssh give a state run its pillar. A runner may compile one just to show it."""
    # Every `salt` command installs this patch, and hardly any compiles a pillar.
    from saltext.reconcile.master import ext_pillars
    from saltext.reconcile.minion.synced.returns import arguments_of

    request = next(filter(None, (arguments_of(*caller) for caller in _FOR_A_RUN)), None)
    if not request or compiler.ext or not request[0].opts.get("ext_pillar"):
        return original(compiler, *args, **kwargs)
    opts, began, compiler.reconcile_failures = request[0].opts, time.time(), {}
    compiled = original(compiler, *args, **kwargs)
    with guarded(opts, "external pillars", "noting how they did"):
        failures = {**dict.fromkeys(_missing(compiler), "is not available"), **compiler.reconcile_failures}
        load = request[1] if request[1:] else {}  # salt-ssh makes no request.
        pillarenv = ext_pillars.pillarenv_of(opts, load)
        noted = ext_pillars.Compilation(began, bool(load.get("clean_cache")), failures, pillarenv)
        ext_pillars.note(MasterConfig.of(opts), str(compiler.minion_id), noted)
    return compiled


def _missing(compiler: Any) -> Iterator[str]:
    excluded = compiler.opts.get("exclude_ext_pillar", ())
    for entry in compiler.opts.get("ext_pillar") or ():
        if isinstance(entry, Mapping) and next(iter(entry), None) not in excluded:
            yield from (str(name) for name in entry if name not in compiler.ext_pillars)


def one_source(
    original: Callable[..., object], compiler: object, pillar: object, arguments: object, name: str
) -> object:
    failures = getattr(compiler, "reconcile_failures", None)
    if failures is None:
        return original(compiler, pillar, arguments, name)
    found: dict[str, str] = {}
    try:
        # The command of `cmd_yaml` and its like is the source. Any other external pillar may just probe with one.
        with watching("ext_pillar", found, caught=False, with_commands=name.startswith("cmd_")):
            data = original(compiler, pillar, arguments, name)
    except Exception as error:
        failures.setdefault(name, f"raised {type(error).__name__}: {error}")
        raise
    if error_logged := found.get(f"{name}.ext_pillar"):
        failures.setdefault(name, error_logged)
    return data
