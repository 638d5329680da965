"""The error that a runner or the gate gives its caller."""

from saltext.reconcile.model.status import EXIT_CODES, EXIT_NOT_ALLOWED, EXIT_USAGE


class CommandError(Exception):
    """A command cannot do what it was asked. The message names the place, the cause and the fix."""

    def __init__(self, message: str, retcode: int = EXIT_USAGE) -> None:
        super().__init__(message)
        self.retcode = retcode

    def as_document(self) -> dict[str, object]:
        return {"error": str(self), "retcode": self.retcode}


def permission_denied(error: PermissionError) -> CommandError:
    return CommandError(
        f"Permission is denied for {error.filename or 'a file of the master'}. Run this as the user that the master "
        "runs as, for example with sudo. Other users can call runners through eauth, with salt-run -a.",
        EXIT_NOT_ALLOWED,
    )


class Unconfirmed(CommandError):
    """The job may be running, and its result can't be had. The answer has its jid."""

    def __init__(self, jid: str, why: str, lookup: str = "salt-run reconcile.lookup_jid") -> None:
        super().__init__(
            f"{why} Do not start it again before you have looked it up: {lookup} {jid} wait=600", EXIT_CODES["running"]
        )
        self.jid = jid

    def as_document(self) -> dict[str, object]:
        return {**super().as_document(), "jid": self.jid}
