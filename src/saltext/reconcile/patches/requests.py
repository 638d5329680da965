"""Watches what minions ask of the master: their pillar, their policies, and the events that they send."""

import inspect
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.ledger import entries
from saltext.reconcile.master import other_masters, probes
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.judging import policy_store
from saltext.reconcile.master.recorder import Recorder
from saltext.reconcile.patches.wrapping import wrap
from saltext.reconcile.policy.store import MASTER
from saltext.reconcile.text import as_text, brief

_PROGRESS = re.compile(r"salt/job/([^/]{1,60})/prog/")
# A master of masters repeats what comes from below under this prefix.
_SYNDIC = re.compile(r"(?:^|(?<=/))syndic/([^/]{1,255})/")
_in_worker = False


def install(opts: Mapping[str, Any]) -> None:
    global _in_worker
    # On 3008 the handlers have a sync and an async form. `run_func` is the one way to both.
    wrap("salt.master:AESFuncs.run_func", "self func load", _run_func)
    wrap("salt.master:AESFuncs._handle_minion_event", "self load", _minion_event)
    if not wrap("salt.master:ClearFuncs.__init__", "self opts", _worker_starts):
        _in_worker = True  # It cannot be told, so every process of the master counts as one.


def serves_remote_callers() -> bool:
    """Whether this process is a master's worker, or a fork of one: salt-api, eauth and peer_run all come that way."""
    return _in_worker


def _worker_starts(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    global _in_worker
    _in_worker = True
    return original(*args, **kwargs)


def _run_func(original: Callable[..., Any], self: Any, func: str, load: Any) -> Any:
    if func == "_minion_event":
        with guarded(self.opts, "requests", "reading a minion's event"):
            _move_our_tags(load)
    began = time.time()
    answer = original(self, func, load)
    if func not in ("_pillar", "_master_opts"):
        return answer

    def finish(done: Any) -> Any:
        with guarded(self.opts, "requests", f"reading a minion's request {func}"):
            if isinstance(done[0], dict) and isinstance(load.get("id"), str):
                if func == "_pillar":
                    _take_pillar(MasterConfig.of(self.opts), load, done[0], began)
                else:
                    _give_policies(MasterConfig.of(self.opts), load, done[0])
        return done

    async def finish_later() -> Any:
        return finish(await answer)

    return finish_later() if inspect.isawaitable(answer) else finish(answer)


def _move_our_tags(load: dict[str, Any]) -> None:
    """Keep `reconcile/` for this master. A syndic passes up the `done` of its part of a job, under the same tag."""
    events = load.get("events")
    for event in (load, *(events if isinstance(events, list) else ())):
        for key in ("tag", "pretag") if isinstance(event, dict) else ():
            if f"{brief(event.get(key), 20)}/".startswith("reconcile/"):
                event[key] = f"minion/{brief(load.get('id'))}/{as_text(event[key])}"


def _take_pillar(config: MasterConfig, load: Mapping[str, Any], pillar: dict[str, Any], began: float) -> None:
    """Shelve the policies of the pillar that a minion lives by, and of no other that it asks for."""
    if load.get("pillar_override") or load.get("ext"):
        return
    pillarenv = load.get("pillarenv") or (load.get("saltenv") if config.opts.get("pillarenv_from_saltenv") else None)
    refresh = bool(load.get("clean_cache"))
    if config.opts.get("pillar_cache") and not refresh:
        began = 0  # It may come from Salt's cache, and be older than what `reconcile.refresh` has read.
    policy_store(config).overhear(load["id"], pillar, pillarenv, began, refresh=refresh)


def _give_policies(config: MasterConfig, load: Mapping[str, Any], answer: dict[str, Any]) -> None:
    """The minion side asks for the rules that hold for it, so that both sides judge alike."""
    if load.get("reconcile"):
        master, own = (policy_store(config).revision(owner) for owner in (MASTER, load["id"]))
        answer["reconcile"] = {
            "mode": config.options.mode,
            "master": {**policy_store(config).policy_set(master), "budgets": {}},
            "own": None if own == master else policy_store(config).policy_set(own),
            "refused": policy_store(config).refusal(load["id"]).get("problems"),
        }


def _minion_event(original: Callable[..., Any], self: Any, load: Any) -> Any:
    with guarded(self.opts, "requests", "reading a minion's event"):
        for event in load.get("events") or [load]:
            if isinstance(event, dict):
                _take_event(self.opts, brief(load["id"]), str(event.get("tag")), event.get("data"))
    return original(self, load)


def _take_event(opts: Mapping[str, Any], sender: str, tag: str, data: Any) -> None:
    if tag == f"salt/minion/{sender}/start":
        policy_store(MasterConfig.of(opts)).minion_started(sender)
    if not isinstance(data, dict):
        return
    if found := _PROGRESS.match(tag):
        state = data.get("ret")
        if isinstance(state, dict) and "__id__" in state and state.get("__state_ran__") is not False:
            key = f"{sender} {brief(state.get('__run_num__'), 9)}"
            Recorder.of(MasterConfig.of(opts)).record(
                entries.note(found[1], "progress", key, [sender, brief(state["__id__"], 100)])
            )
    elif opts.get("order_masters") and tag.endswith("/new") and isinstance(data.get("minions"), list):
        _take_targets(MasterConfig.of(opts), [sender, *_SYNDIC.findall(tag)][-1], data)


def _take_targets(config: MasterConfig, syndic: str, event: Mapping[str, Any]) -> None:
    """A syndic names the minions that it has passed a job on to."""
    if probes.is_probe(event.get("jid"), event.get("fun")):
        return
    minions = [brief(minion) for minion in event["minions"]]
    body: dict[str, Any] = {"minions": minions, "master": config.name, "below": True}
    # A target such as `*` matches the syndic's own key. It owes no return, unless a minion runs under that id too.
    if syndic not in minions and not other_masters.is_minion(config, syndic):
        body["passed_on"] = syndic
    Recorder.of(config).record(
        entries.note(brief(event.get("jid"), 100), "targets", f"{config.name} {syndic} {time.time()}", body)
    )
