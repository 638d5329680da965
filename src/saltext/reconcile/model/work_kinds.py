"""Tells whether two jobs are work of the same kind, and whether they carry the same release."""

from collections.abc import Mapping
from typing import NamedTuple

from saltext.reconcile.model.returns import ORCHESTRATIONS, Arguments, read_arguments

# These keywords say how a job runs, or which release it carries, and not what it does.
_HOW = ("test", "queue", "concurrent")
_RELEASE = ("pillar", "saltenv", "pillarenv")
_STATE_RUNS = ("state.apply", "state.apply_", "state.sls", "state.highstate")
# These functions take such keywords by position too.
_PARAMETERS = {
    "state.sls": ("mods", "test", "exclude", "queue"),
    "state.highstate": ("test", "queue"),
    "state.top": ("topfn", "test", "queue"),
    **dict.fromkeys(("state.apply", "state.apply_"), ("mods",)),
    **dict.fromkeys(ORCHESTRATIONS, ("mods", "saltenv", "test", "exclude", "pillar", "pillarenv")),
}


def spellings(fun: str) -> tuple[str, ...]:
    """List the functions that can do the same work as this one."""
    return _STATE_RUNS if fun in _STATE_RUNS else tuple(sorted(ORCHESTRATIONS)) if fun in ORCHESTRATIONS else (fun,)


def split_arguments(fun: str, args: object) -> tuple[Arguments, dict[str, object]]:
    """Give the arguments that say what the job does, and the keywords that say which release it carries."""
    positional, keywords = read_arguments(args)
    names = _PARAMETERS.get(fun, ())
    keywords = {**dict(zip(names, positional, strict=False)), **keywords}
    release = {name: keywords[name] for name in _RELEASE if keywords.get(name) not in (None, "", {})}
    if names:
        keywords = {name: value for name, value in keywords.items() if value not in (None, "", [])}
    if isinstance(mods := keywords.get("mods"), (str, list)) and names:
        keywords["mods"] = [str(name).strip() for name in (mods.split(",") if isinstance(mods, str) else mods)]
    kept = {name: keywords[name] for name in sorted(keywords) if name not in (*_HOW, *_RELEASE, "orchestration_jid")}
    return Arguments(positional[len(names) :], kept), release


class WorkKind(NamedTuple):
    """What is compared of a job. It is read from the job's record, whose secrets are known only by their digests."""

    what: tuple[str, ...]
    environment: tuple[str, str]
    # This is empty if the job had no `pillar`, and None if it had one of which the ledger has no digest.
    pillar: str | None
    # This is a digest of the other arguments, if they held a secret.
    secrets: str | None

    @classmethod
    def of(cls, fun: str, stored_args: object, digests: Mapping[str, str]) -> "WorkKind":
        arguments, release = split_arguments(fun, stored_args)
        environment = str(release.get("saltenv", "")), str(release.get("pillarenv", ""))
        pillar = digests.get("pillar", None if "pillar" in release else "")
        return cls((spellings(fun)[0], *arguments.texts()), environment, pillar, digests.get("arguments"))

    def is_same_kind(self, other: "WorkKind") -> bool:
        """Arguments that can't be told apart count as the same."""
        return self.what == other.what and not _differ(self.secrets, other.secrets)

    def is_same_release(self, other: "WorkKind") -> bool:
        """A pillar that is not known counts as another."""
        same_arguments = self.secrets == other.secrets
        return self.pillar is not None and self[1:3] == other[1:3] and same_arguments


def _differ(digest: str | None, other: str | None) -> bool:
    """A digest starts with the name of its key, and says nothing beside one that was made with another key."""
    return bool(digest and other and digest.split(":")[0] == other.split(":")[0] and digest != other)
