"""Reads a step's declaration as Salt's `saltmod` reads it on 3006 to 3008."""

from collections.abc import Mapping, Sequence
from typing import Any

from saltext.reconcile.judge.step_returns import ON_THE_MASTER, ROLLOUT, DeclaredStep
from saltext.reconcile.model.targets import BY_ID


def read_step(low: Mapping[str, Any], given: Mapping[str, Any], opts: Mapping[str, object]) -> DeclaredStep:
    """`given` holds the arguments of the step's function, in which Salt has resolved any slots."""
    state = f"{low['state']}.{low['fun']}"
    allowed = given.get("fail_minions") or ()
    if isinstance(allowed, str):
        allowed = [name.strip() for name in allowed.split(",")]
    allow_fail = str(given.get("allow_fail", 0)) if state == "salt.state" else "0"
    # Without its cache of grains and pillar, the master takes every minion for a match of such a target.
    known = opts.get("minion_data_cache", True) or given.get("tgt_type", "glob") in BY_ID
    return DeclaredStep(
        state,
        str(low["__id__"]),
        str(low["name"]),
        low.get("__sls__"),
        frozenset(map(str, allowed)) if isinstance(allowed, Sequence) else frozenset(),
        int(allow_fail) if allow_fail.isdigit() else 0,
        bool(given.get("expect_minions", known or state == "salt.state")),
    )


def read_job(step: DeclaredStep, given: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """Give the function that the step runs, and its arguments."""
    if step.state == "salt.state":
        if given.get("highstate"):
            return "state.highstate", []
        if given.get("top"):
            return "state.top", [given["top"]]
        sls = given.get("sls") or ""
        return "state.sls", [sls if isinstance(sls, str) else ",".join(sls)]
    args, keywords = given.get("arg") or (), dict(given.get("kwarg") or {})
    if step.state == ROLLOUT:
        return str(given.get("function") or given["name"]), [
            *(args if isinstance(args, (list, tuple)) else [args]),
            keywords,
        ]
    if step.state in ON_THE_MASTER:
        others = {key: value for key, value in given.items() if key not in ("name", "arg", "kwarg")}
        return f"{step.state.removeprefix('salt.')}.{given['name']}", [*args, {**others, **keywords}]
    return str(given["name"]), [*(args.split() if isinstance(args, str) else args), keywords]
