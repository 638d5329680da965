"""Watches what minions ask of the master: their pillar, their files, verdicts, and the events that they send."""

import inspect
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from saltext.reconcile.ledger import entries
from saltext.reconcile.ledger.records import ProbeAnswer
from saltext.reconcile.master import compound_targets, dry_highstates, ext_pillars, inner_failures, syndics
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.faults import guarded
from saltext.reconcile.master.judging import MasterJudge, policy_store
from saltext.reconcile.minion import reports, serving
from saltext.reconcile.model.targets import minion_id
from saltext.reconcile.patches.daemon.returns import judging_lock
from saltext.reconcile.probes import minions_below, probes
from saltext.reconcile.redaction import quote
from saltext.reconcile.storage.recorder import Recorder
from saltext.reconcile.text import as_text, brief

_PROGRESS = re.compile(r"salt/job/([^/]{1,60})/prog/")


def run_func(original: Callable[..., Any], self: Any, func: str, load: Any) -> object:
    """On 3008 the handlers of requests have a sync and an async form. `run_func` is the one way to both."""
    if func in ("_return", "_syndic_return", "_minion_event"):
        with guarded(self.opts, "requests", "reading who sent a return"):
            syndics.mark_senders(MasterConfig.of(self.opts), func, load)
    if (own := _own_answer(self.opts, func, load)) is not None:
        return own, {"fun": "send"}
    if func not in ("_pillar", "_file_list", "_master_tops", "_minion_event", "pub_ret", "_mine"):
        return original(self, func, load)
    doing = f"reading a minion's request {func}"
    if func == "_minion_event":
        with guarded(self.opts, "requests", doing):
            _move_our_tags(load)
    began = time.time()
    answer = original(self, func, load)

    def finish(done: Any) -> object:
        with guarded(self.opts, "requests", doing):
            if func == "_file_list" and isinstance(done[0], list):
                serving.add_to_list(MasterConfig.of(self.opts), load, done[0])
            elif isinstance(load.get("id"), str):
                _read_request(MasterConfig.of(self.opts), func, load, done[0], began)
        return done

    async def finish_later() -> object:
        return finish(await answer)

    return finish_later() if inspect.isawaitable(answer) else finish(answer)


def _own_answer(opts: Mapping[str, object], func: str, load: Any) -> object:
    """The answer to a request for the minion side's code, or to one of its questions. None leaves a request to Salt."""
    if func in serving.FILE_REQUESTS:
        with guarded(opts, "requests", "reading a request for a file"):
            if serving.is_for_our_file(config := MasterConfig.of(opts), load):
                return serving.answer_for_file(config, func, load)
            if func in ("_file_hash", "_serve_file") and not reports.will_report(config, load.get("id")):
                MasterJudge.of(config).note_file_request(load)
    elif func == "_master_opts" and load.get("reconcile"):
        if not isinstance(load["reconcile"], dict):
            return reports.TURN_OFF
        with guarded(opts, "minion side", f"answering {brief(load.get('id'))}"), judging_lock():
            return {"reconcile": {"answer": reports.reply(MasterConfig.of(opts), load["id"], load["reconcile"])}}
        return {"reconcile": {}}
    return None


def _read_request(config: MasterConfig, func: str, load: Mapping[str, Any], answer: object, began: float) -> None:
    # Salt answers an event with {} if it refuses the sender.
    if func == "_minion_event" and answer != {}:
        for event in load.get("events") or [load]:
            if isinstance(event, dict):
                _take_event(config, minion_id(load["id"]), str(event.get("tag")), event.get("data"))
    elif func == "_pillar" and isinstance(answer, dict):
        ext_pillars.note_if_cached(config, load["id"], load, began)
        if not (load.get("pillar_override") or load.get("ext")):
            _take_pillar(config, load, answer, began)
            reports.take_grains(config, load["id"], load.get("grains"), answer)
            compound_targets.note(config, policy_store(config), load["id"], load.get("grains"), answer)
    elif func == "_master_tops":
        dry_highstates.note_options(config, load["id"], load.get("opts"))
    elif func == "pub_ret" and isinstance(answer, dict) and answer:
        inner_failures.note_peers(config, load["id"], load["jid"], answer)
    elif func == "_mine" and answer is True and isinstance(load.get("data"), dict):
        inner_failures.note_mine(config, load["id"], load["data"])


def _move_our_tags(load: dict[str, object]) -> None:
    """Keep `reconcile/` for this master. A syndic passes up the `done` of its part of a job, under the same tag."""
    events = load.get("events")
    for event in (load, *(events if isinstance(events, list) else ())):
        for key in ("tag", "pretag") if isinstance(event, dict) else ():
            if f"{brief(event.get(key), 20)}/".startswith("reconcile/"):
                event[key] = f"minion/{brief(load.get('id'))}/{as_text(event[key])}"


def _take_pillar(config: MasterConfig, load: Mapping[str, Any], pillar: dict[str, object], began: float) -> None:
    """Store the policies of the pillar that a minion lives by, and of no other that it asks for."""
    if not config.options.minion_policies:
        return
    pillarenv = load.get("pillarenv") or (load.get("saltenv") if config.opts.get("pillarenv_from_saltenv") else None)
    refresh = bool(load.get("clean_cache"))
    if config.opts.get("pillar_cache") and not refresh:
        began = 0  # It may come from Salt's cache, and be older than what `reconcile.refresh` has read.
    policy_store(config).offer_from_request(load["id"], pillar, pillarenv, began, refresh=refresh)


def _take_event(config: MasterConfig, sender: str, tag: str, data: object) -> None:
    if tag == f"salt/minion/{sender}/start":
        policy_store(config).minion_started(sender)
        Recorder.of(config).record(ProbeAnswer(sender, probes.STARTED, "", time.time(), ""))
    if not isinstance(data, dict):
        return
    if found := _PROGRESS.match(tag):
        state = data.get("ret")
        if isinstance(state, dict) and "__id__" in state and state.get("__state_ran__") is not False:
            key = f"{sender} {brief(state.get('__run_num__'), 9)}"
            Recorder.of(config).record(entries.note(found[1], "progress", key, [sender, quote(state["__id__"], 100)]))
    elif notes := minions_below.take_event(config, sender, tag, data):
        Recorder.of(config).record(*notes)
