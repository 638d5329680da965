"""Keeps callers who came in over the network from gaining the master's own rights through our runners."""

import salt.utils.user

from saltext.reconcile.master import callers
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import EXIT_NOT_ALLOWED
from saltext.reconcile.text import brief


def require_trust(config: MasterConfig, user: str | None, what: str) -> None:
    """A runner acts as the master, whatever `external_auth` or `publisher_acl` allows its caller."""
    remote = not callers.is_local(config.opts)
    # Salt runs what `peer_run` asks for in the name of the master's own account.
    if remote and (user not in config.options.api_users or user == salt.utils.user.get_specific_user()):
        raise CommandError(
            f"{what} acts with the master's own rights, so it is refused to {brief(user, 60)} over salt-api, eauth "
            "and peer_run. Add the user to the engine's api_users, or publish with the local client and call "
            "reconcile.lookup_jid with wait=.",
            EXIT_NOT_ALLOWED,
        )


def caller(config: MasterConfig, user: str | None) -> tuple[str, bool]:
    """Give the caller's name, and whether they came in over the network."""
    remote = not callers.is_local(config.opts)
    return str(user if remote else salt.utils.user.get_specific_user()), remote


def require_engine(config: MasterConfig, what: str) -> None:
    if not config.configured:
        raise CommandError(
            f"{what} needs the engine. Add 'engines: [reconcile]' to the master's config, and restart it.", 1
        )
