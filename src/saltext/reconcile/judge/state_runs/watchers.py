"""Which states would do more work if `watch` or `listen` set them off. Salt then calls their module's `mod_watch`."""

from collections.abc import Mapping
from typing import Any

from saltext.reconcile.judge.state_runs.states import SEPARATOR

# These state modules have no `mod_watch`. Any other may have one.
WITHOUT_MOD_WATCH = frozenset(
    module
    for modules in (
        ("acl", "alias", "alternatives", "archive", "beacon", "cron", "debconf", "environ", "file", "firewalld"),
        ("gem", "git", "gpg", "grains", "group", "host", "http", "ini", "ipset", "iptables", "kmod", "locale"),
        ("logrotate", "lvm", "mysql_database", "mysql_grants", "mysql_user", "network", "nftables", "npm", "pip"),
        ("pkgrepo", "postgres_database", "postgres_extension", "postgres_group", "postgres_privileges"),
        ("postgres_schema", "postgres_user", "rabbitmq_plugin", "rabbitmq_user", "rabbitmq_vhost", "reg", "schedule"),
        ("selinux", "ssh_auth", "ssh_known_hosts", "sysctl", "timezone", "user", "virtualenv", "x509"),
    )
    for module in modules
)
# The `mod_watch` of `pkg` only repeats the state, and that of `service` acts only on one that is to be running.
_NOTHING_MORE = tuple(f"{module}{SEPARATOR}" for module in (*WITHOUT_MOD_WATCH, "pkg"))
_SERVICE, _RUNNING = f"service{SEPARATOR}", f"{SEPARATOR}running"


def may_react(tag: str) -> bool:
    return not tag.startswith(_NOTHING_MORE) and (not tag.startswith(_SERVICE) or tag.endswith(_RUNNING))


def may_await_a_watch(tag: str, state: Mapping[str, Any]) -> bool:
    """Salt calls no `mod_watch` for a state that has changes, or that `unless`, `onlyif` or `creates` kept idle."""
    settled = state.get("changes") or state.get("skip_watch") is True or state.get("__state_ran__") is False
    return not settled and may_react(tag)
