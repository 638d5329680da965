"""The policies of a master that runs no engine. They are held in memory, since a trial writes nothing."""

from saltext.reconcile.policy import language
from saltext.reconcile.policy.language import PolicySet
from saltext.reconcile.policy.store import PolicyStore


class HeldPolicies(PolicyStore):
    """Sets that an engine stored earlier can still be read, to explain the verdicts that they gave."""

    _held: tuple[str, PolicySet] | None = None

    def hold(self, policies: PolicySet) -> None:
        """Put these in force for the master and for every minion, in this process alone."""
        self._held = language.revision(policies), policies

    def revision(self, owner: str | None) -> str:
        return self._held[0] if self._held else super().revision(owner)

    def _read_set(self, revision: str) -> PolicySet | None:
        return self._held[1] if self._held and revision == self._held[0] else super()._read_set(revision)
