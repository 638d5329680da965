"""`salt-run`, which exits 0 for a runner that does not exist or take its arguments, and for a user it refuses."""

import sys
from collections.abc import Callable
from typing import Any


def check_user(original: Callable[..., Any], user: Any) -> object:
    """Salt logs that it cannot become the master's user, and then runs nothing."""
    return original(user) or sys.exit(1)


def run(original: Callable[..., Any], self: Any, full_return: bool = False) -> object:
    ret = original(self, full_return)
    # Only the command asks for the full return, and it has printed Salt's message by now.
    if not full_return or self.opts.get("doc"):
        return ret
    if self.opts.get("eauth") or self.opts.get("async"):
        started = self.opts["fun"] in self.functions
    else:
        started = isinstance(ret, dict) and ret.get("jid") == self.jid
    return ret if started else {"retcode": 1}
