"""The commands of `salt-reconcile`. Each checks all of its arguments before it sends anything."""

import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from saltext.reconcile.client.api import Api, ApiError, read_answer
from saltext.reconcile.client.following import Follower, Wanted
from saltext.reconcile.client.words import read_value, split_words
from saltext.reconcile.commands import arguments
from saltext.reconcile.commands.fleet.page import prepare_pages, write_pages
from saltext.reconcile.commands.jobs.report_files import clear_paths
from saltext.reconcile.model.document import Document, write_document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.fleet import Fleet
from saltext.reconcile.model.keywords import ROLLOUT_OPTIONS, RUN_OPTIONS, check_keywords
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.text import brief, nearest

_LOOKUP = "reconcile.lookup_jid"
_SHOWING = ("fail_on", "returns", "report")
_BATCHING = ("batch", "batch_wait", "batch_failhard")
_ORCHESTRATE_OPTIONS = ("saltenv", "test", "exclude", "pillar", "pillarenv", "pillar_enc")
_FLEET_OPTIONS = ("tgt_type", "fun", "args", "max_age", "status", "fail_on", "failed", "missing", "report", "details")
_LOOKUP_FLAGS = ("raw", "returned", "missing", "display_progress")


class Connection(NamedTuple):
    api: Api
    # A job is given up on after this many seconds without an answer.
    patience: float


class _Call(NamedTuple):
    """What is to run on which minions."""

    tgt: str | list[str]
    tgt_type: str
    fun: str | list[str]
    arg: list[object]
    kwarg: dict[str, object]
    notes: list[str]

    def keywords(self) -> dict[str, object]:
        """`local_async` and `reconcile.rollout` have the same names for these."""
        return {"tgt": self.tgt, "tgt_type": self.tgt_type, "fun": self.fun, "arg": self.arg, "kwarg": self.kwarg}


def run(connection: Connection, words: Sequence[str]) -> Document:
    """Publish with `local_async`, so that Salt checks the caller's own rights."""
    (tgt, fun), rest, keywords = _read(words, "run TGT FUN [ARG...]", "tgt", "fun")
    wanted = _wanted(keywords, "timeout", None)
    call = _call("run", tgt, fun, rest, keywords, RUN_OPTIONS)
    if keywords.get("batch") is not None:
        return _roll_out(connection, call, wanted, {name: keywords[name] for name in _BATCHING if name in keywords})

    def send(jid: str) -> str:
        sent = connection.api.call({"client": "local_async", **call.keywords(), "jid": jid})
        if not sent:
            raise CommandError(
                f"No minion matched the {call.tgt_type} target {brief(call.tgt)!r}, so nothing was sent. "
                "salt-key -L on the master lists the accepted ones.",
                EXIT_NOT_FOUND,
            )
        return _jid_of(sent)

    return write_document(Follower(connection.api, wanted, connection.patience).start(send).with_notes(*call.notes))


def rollout(connection: Connection, words: Sequence[str]) -> Document:
    (tgt, fun), rest, keywords = _read(words, "rollout TGT FUN [ARG...]", "tgt", "fun")
    wanted = _wanted(keywords, "timeout", None)
    if arguments.read_flag("detach", keywords.pop("detach", False)):
        wanted = dataclasses.replace(wanted, wait=0)
    jid = arguments.read_jid(keywords.pop("jid")) if "jid" in keywords else None
    call = _call("rollout", tgt, fun, rest, keywords, (*RUN_OPTIONS, *ROLLOUT_OPTIONS))
    pace = {name: keywords[name] for name in (*_BATCHING, *ROLLOUT_OPTIONS) if name in keywords}
    return _roll_out(connection, call, wanted, pace, jid)


def _roll_out(
    connection: Connection, call: _Call, wanted: Wanted, pace: dict[str, object], chosen: str | None = None
) -> Document:
    """The master's engine sends the job, so it goes on whatever becomes of this process."""
    connection.api.runners = ("reconcile.rollout", _LOOKUP)

    def send(jid: str) -> str:
        how = {"fail_on": list(wanted.fail_on), "returns": "summary", "detach": True, "jid": jid}
        return _started(connection.api.runner("reconcile.rollout", **call.keywords(), **pace, **how))

    job = Follower(connection.api, wanted, connection.patience).start(send, chosen)
    return write_document(job.with_notes(*call.notes))


def orchestrate(connection: Connection, words: Sequence[str]) -> Document:
    """Salt lets no caller choose a runner's jid. The master finds the run by its `orchestration_jid` too."""
    (mods,), rest, keywords = _read(words, "orchestrate SLS", "mods")
    _refuse_others("orchestrate", rest, keywords, (*_ORCHESTRATE_OPTIONS, "timeout", *_SHOWING))
    wanted = _wanted(keywords, "timeout", None)
    if not isinstance(keywords.get("pillar"), dict | None):
        raise CommandError("pillar: expected a mapping. Write it as pillar='{version: 42}'.")
    connection.api.runners = ("state.orchestrate", _LOOKUP)

    def send(jid: str) -> str:
        kwarg = {"mods": _name_or_list(mods), **keywords, "orchestration_jid": jid}
        return _jid_of(connection.api.call({"client": "runner_async", "fun": "state.orchestrate", "kwarg": kwarg}))

    return write_document(Follower(connection.api, wanted, connection.patience).start(send))


def resume(connection: Connection, words: Sequence[str]) -> Document:
    """The master's engine sends a rollout. An orchestration is a runner, which goes on if its request is lost."""
    (word,), rest, keywords = _read(words, "resume JID", "jid")
    _refuse_others("resume", rest, (), ())
    connection.api.runners = ("reconcile.resume", _LOOKUP)
    jid, wanted, api = arguments.read_jid(word), _wanted(keywords, "timeout", None), connection.api
    how: dict[str, object] = {"jid": jid, **keywords, "fail_on": list(wanted.fail_on)}
    if arguments.read_flag("test", keywords.get("test", False)):
        return api.runner("reconcile.resume", **how, returns=wanted.returns)
    if "rollout" in api.runner(_LOOKUP, jid=jid, returns="summary"):
        wanted = (
            dataclasses.replace(wanted, wait=0) if arguments.read_flag("detach", how.get("detach", False)) else wanted
        )
        how["detach"] = True

    def send(new_jid: str) -> str:
        return _started(api.runner("reconcile.resume", **how, new_jid=new_jid, returns="summary"))

    return write_document(Follower(api, wanted, connection.patience).start(send))


def cancel(connection: Connection, words: Sequence[str]) -> Document:
    (jid,), rest, keywords = _read(words, "cancel JID", "jid")
    _refuse_others("cancel", rest, keywords, ())
    connection.api.runners = ("reconcile.cancel",)
    return connection.api.runner("reconcile.cancel", jid=arguments.read_jid(jid))


def lookup(connection: Connection, words: Sequence[str]) -> Document:
    (jid,), rest, keywords = _read(words, "lookup JID", "jid")
    _refuse_others("lookup", rest, keywords, ("wait", "ext_source", *_LOOKUP_FLAGS, *_SHOWING))
    more: dict[str, object] = {
        name: arguments.read_flag(name, keywords[name]) for name in _LOOKUP_FLAGS if name in keywords
    }
    if "ext_source" in keywords:
        more["ext_source"] = keywords["ext_source"]
    follower = Follower(connection.api, _wanted(keywords, "wait", 0, **more), connection.patience)
    return write_document(follower.look_up(arguments.read_jid(jid)))


def fleet(connection: Connection, words: Sequence[str]) -> Document:
    positional, given = split_words(words)
    tgt = given.pop("tgt") if "tgt" in given else positional.pop(0) if positional else "*"
    keywords = {name: read_value(word) for name, word in given.items()}
    _refuse_others("fleet", [*positional], keywords, _FLEET_OPTIONS)
    report, details = keywords.pop("report", None), arguments.read_flag("details", keywords.pop("details", False))
    paths = [] if report is None else prepare_pages(report)
    target = _name_or_list(tgt)
    document = connection.api.runner("reconcile.fleet", tgt=target, details=details or bool(paths), **keywords)
    if "error" in document:
        raise CommandError(str(document["error"]), document["retcode"])
    found = read_answer(document, Fleet)
    found = write_pages(found, paths) if paths else found
    return write_document(found if details else replace(found, details=None))


def _read(words: Sequence[str], usage: str, *needed: str) -> tuple[list[str], list[object], dict[str, object]]:
    """Give the needed arguments as they were typed, and the others as Salt reads them."""
    positional, keywords = split_words(words)
    values = []
    for name in needed:
        if name not in keywords and not positional:
            raise CommandError(f"{name} is missing. Write: salt-reconcile {usage}")
        values.append(keywords.pop(name) if name in keywords else positional.pop(0))
    return values, [*map(read_value, positional)], {name: read_value(word) for name, word in keywords.items()}


def _refuse_others(command: str, rest: list[object], keywords: Collection[str], known: Collection[str]) -> None:
    """salt-api drops a runner's unknown keywords without a word, so a misspelt `test` would make a run real."""
    if rest:
        raise CommandError(f"{command}: {brief(rest[0], 60)!r} is one argument too many. Write options as NAME=VALUE.")
    for name in keywords:
        if name not in known:
            raise CommandError(f"{brief(name, 60)}: {command} has no such argument. {nearest(name, known)}")


def _wanted(keywords: dict[str, object], time_limit: str, default: float | None, **more: object) -> Wanted:
    """Take the options that say how to wait and what to show out of `keywords`."""
    report, seconds = keywords.pop("report", None), keywords.pop(time_limit, default)
    if report is not None:
        clear_paths(report)
    return Wanted(
        None if seconds is None else arguments.read_seconds(time_limit, seconds),
        arguments.read_statuses("fail_on", keywords.pop("fail_on", None)),
        arguments.read_choice("returns", keywords.pop("returns", "all"), *arguments.RETURNS),
        report,
        more,
    )


def _call(
    command: str, tgt: str, fun: str, rest: list[object], keywords: dict[str, object], options: Collection[str]
) -> _Call:
    """The keywords that are not among `options` go to the function."""
    tgt_type = arguments.read_choice("tgt_type", keywords.get("tgt_type", "glob"), *arguments.TARGET_TYPES)
    target = _name_or_list(tgt) if tgt_type in ("list", "compound") else tgt
    if tgt_type == "list" and isinstance(target, str):
        target = [name.strip() for name in target.split(",") if name.strip()]
    functions = _name_or_list(fun)
    if not functions or not all(re.fullmatch(r"\S+", name) for name in ([fun] if functions == fun else functions)):
        raise CommandError(f"fun: {brief(fun, 60)!r} is not the name of a function. One looks like state.apply.")
    if fun == "saltutil.find_job":
        raise CommandError(
            f"fun: {fun} is how Salt asks after other jobs, so it is not recorded. Use salt-reconcile lookup JID."
        )
    kwarg, more = keywords.get("kwarg"), keywords.get("arg", [])
    if not isinstance(kwarg, dict | None):
        raise CommandError("kwarg: expected a mapping. Write it as kwarg='{timeout: 60}'.")
    passed_on = {name: value for name, value in keywords.items() if name not in (*options, "arg")}
    notes = check_keywords(command, functions, passed_on)
    arg = [*rest, *(more if isinstance(more, list) else [more])]
    return _Call(target, tgt_type, functions, arg, {**passed_on, **(kwarg or {})}, notes)


def _name_or_list(word: str) -> str | list[str]:
    value = read_value(word)
    return [str(each) for each in value] if isinstance(value, list) else word


def _started(document: Document) -> str:
    if "error" in document:
        raise CommandError(str(document["error"]), document["retcode"])
    return _jid_of(document)


def _jid_of(sent: Document) -> str:
    if not isinstance(sent.get("jid"), str):
        raise ApiError("salt-api answered without a jid. See its log.")
    return str(sent["jid"])
