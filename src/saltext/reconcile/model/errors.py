"""The error that a runner or the gate gives its caller."""

from saltext.reconcile.model.status import EXIT_USAGE


class CommandError(Exception):
    """A command cannot do what it was asked. The message names the place, the cause and the fix."""

    def __init__(self, message: str, retcode: int = EXIT_USAGE) -> None:
        super().__init__(message)
        self.retcode = retcode
