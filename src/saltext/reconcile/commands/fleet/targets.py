"""Works out which minions a question about the fleet is about."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from saltext.reconcile.commands.arguments import TARGET_TYPES, read_choice
from saltext.reconcile.history.fold import SYNDIC
from saltext.reconcile.history.view import HistoryView
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.master.health import HealthFile
from saltext.reconcile.master.minions import accepted_minions, listed_without_key, uncached_minions, why_counted
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import EXIT_NOT_FOUND
from saltext.reconcile.model.targets import BY_ID
from saltext.reconcile.text import brief

NO_KEY = "The target lists it, but it has no accepted key."


class Targeted(NamedTuple):
    # Highstates are expected of these.
    known: set[str]
    # The target lists these, and they have no key on any master.
    unknown: set[str]
    # These are among `known` only because the master can't rule them out.
    uncached: list[str]


class FleetTarget(NamedTuple):
    tgt: str | list[str] = "*"
    tgt_type: str = "glob"

    def __str__(self) -> str:
        return self.tgt if isinstance(self.tgt, str) else ",".join(self.tgt)

    def find(self, config: MasterConfig, sources: Mapping[str, Iterable[str]]) -> "Targeted":
        """`sources` has the minions that the history knows from each master, from syndics and from salt-ssh."""
        accepted = accepted_minions(config, self.tgt, self.tgt_type)
        uncached = uncached_minions(config, self.tgt, self.tgt_type, accepted)
        listed = listed_without_key(config, self.tgt, self.tgt_type)
        unknown = listed.difference(*(minions for source, minions in sources.items() if source != config.name))
        known = self.by_id(sources[SYNDIC]).union(accepted, uncached, listed)
        return Targeted(known - unknown, unknown, uncached)

    def by_id(self, minions: Iterable[str]) -> set[str]:
        if self.tgt_type == "glob":
            return set(fnmatch.filter(minions, str(self)))
        if self.tgt_type == "list":
            return set(minions).intersection(str(self).split(","))
        return set(filter(re.compile(str(self)).match, minions)) if self.tgt_type == "pcre" else set()

    def notes(self, targeted: Targeted, keyless: Iterable[str]) -> list[str]:
        notes = [why_counted(targeted.uncached)] if targeted.uncached else []
        if self.tgt_type not in BY_ID and any(keyless):
            notes.append(
                "Minions that have no key on this master are left out. Only a glob, a list or pcre can pick those."
            )
        return notes

    def no_match(self) -> CommandError:
        return CommandError(f"No minion matches {brief(self, 100)!r}. salt-key -L lists them.", EXIT_NOT_FOUND)


def read_target(tgt: object, tgt_type: object) -> FleetTarget:
    """Salt's command line turns an id such as 101 into a number."""
    kind = read_choice("tgt_type", tgt_type, *TARGET_TYPES)
    if isinstance(tgt, list):
        return FleetTarget([str(each) for each in tgt], "list" if kind == "glob" else kind)
    if kind == "pcre":
        try:
            re.compile(str(tgt))
        except re.error as error:
            raise CommandError(f"tgt: {brief(tgt, 60)!r} is not a regular expression: {error}.") from None
    return FleetTarget("*" if tgt is None else str(tgt), kind)


def limits(config: MasterConfig, view: HistoryView) -> list[str]:
    """Say what keeps the history from being whole."""
    notes = []
    if not view.complete:
        notes.append(
            "The engine is still reading the ledger, so the history and the problems are not complete yet. "
            "Try again later."
        )
    if not HealthFile.of(config).engine_alive():
        notes.append("The engine is not running, so no problem event is fired. Run salt-run reconcile.status.")
    return notes
