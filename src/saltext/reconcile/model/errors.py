"""The error that a runner or the gate gives its caller."""

from saltext.reconcile.model.status import EXIT_NOT_ALLOWED, EXIT_USAGE


class CommandError(Exception):
    """A command cannot do what it was asked. The message names the place, the cause and the fix."""

    def __init__(self, message: str, retcode: int = EXIT_USAGE) -> None:
        super().__init__(message)
        self.retcode = retcode


def permission_denied(error: PermissionError) -> CommandError:
    return CommandError(
        f"Permission is denied for {error.filename or 'a file of the master'}. Run this as the user that the master "
        "runs as, for example with sudo. Other users can call runners through eauth, with salt-run -a.",
        EXIT_NOT_ALLOWED,
    )
