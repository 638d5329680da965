"""The command line of `salt-reconcile`."""

import argparse
import os
import signal
from importlib import metadata
from typing import NoReturn

from saltext.reconcile.client import commands
from saltext.reconcile.client.api import Api, ApiError
from saltext.reconcile.client.console import print_document, tell
from saltext.reconcile.client.settings import read_settings
from saltext.reconcile.commands.arguments import read_choice, read_seconds
from saltext.reconcile.model.document import Document
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.model.status import EXIT_UNAVAILABLE

_COMMANDS = {
    "run": commands.run,
    "rollout": commands.rollout,
    "orchestrate": commands.orchestrate,
    "resume": commands.resume,
    "cancel": commands.cancel,
    "lookup": commands.lookup,
    "fleet": commands.fleet,
}
_DESCRIPTION = """\
Run a job through salt-api, wait for it, and exit with its code.

  run TGT FUN [ARG...]      publish a job, with the arguments of reconcile.run
  rollout TGT FUN [ARG...]  send it in waves, with the arguments of reconcile.rollout
  orchestrate SLS           run state.orchestrate, with timeout=, fail_on=, returns= and report= too
  resume JID                go on with a rollout or an orchestration, with the arguments of reconcile.resume
  cancel JID                have a rollout send no more
  lookup JID                show a job, with the arguments of reconcile.lookup_jid
  fleet [TGT]               show each minion's last highstate, with the arguments of reconcile.fleet
"""
_EPILOG = """\
Set SALTAPI_URL, SALTAPI_USER, SALTAPI_PASS and SALTAPI_EAUTH, as for pepper.

Exit codes: 0 passed, 1 failed, 2 no such job or no minion matched, 3 offline or lost, 4 busy,
5 still running or unknown, 64 wrong arguments, 69 no salt-api and nothing sent, 77 not allowed.

Example: salt-reconcile run 'web*' state.apply app timeout=30m report=salt.xml
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse would exit 2, which here means that no minion matched."""
        raise CommandError(f"{message}. See salt-reconcile --help.")


def _read_options() -> argparse.Namespace:
    parser = _Parser(
        prog="salt-reconcile",
        usage="%(prog)s [OPTION...] COMMAND [ARG...] [NAME=VALUE...]",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--ca-file", metavar="FILE", help="trust these certificates (default: SALTAPI_CA_FILE, or the system's)")
    add("--out", "--output", choices=("reconcile", "json", "yaml"), default="reconcile", help="how to print the result")
    add("--force-color", dest="color", action="store_true", default=None, help="colour it even in a log")
    add("--no-color", dest="color", action="store_false", help="never colour it")
    add("--patience", metavar="TIME", default="10m", help="give up on a job after this long with no answer (10m)")
    add("--request-timeout", metavar="TIME", default="60s", help="wait this long for each answer (60s)")
    add("--version", action="version", version=f"%(prog)s {metadata.version('saltext-reconcile')}")
    # Only options that are not ours are left over. Their values are not quoted, since one may be a password.
    options, words = parser.parse_known_args()
    end = words.index("--") if "--" in words else len(words)
    if unknown := [word for word in words[:end] if word.startswith("--") or (word[1:2].isalpha() and word[0] == "-")]:
        name = unknown[0].partition("=")[0] if unknown[0].startswith("--") else unknown[0][:2]
        parser.error(
            f"There is no option {name!r}. Write NAME=VALUE, or put -- before an argument that starts with a dash"
        )
    options.words = words[:end] + words[end + 1 :]
    if not options.words:
        parser.error(f"Give a command: {', '.join(_COMMANDS)}")
    return options


def _answer(options: argparse.Namespace) -> Document:
    command = _COMMANDS[read_choice("command", options.words[0], *_COMMANDS)]
    request_timeout = read_seconds("--request-timeout", options.request_timeout)
    if not 0 < request_timeout <= 86_400:
        raise CommandError("--request-timeout: give more than 0 seconds, and a day at most.")
    settings = read_settings(os.environ, options.ca_file, request_timeout)
    if settings.sends_in_clear:
        tell("Warning: SALTAPI_URL starts with http://, so the password is sent unencrypted. Use https://.")
    return command(commands.Connection(Api(settings), read_seconds("--patience", options.patience)), options.words[1:])


def main() -> int:
    # A CI system cancels with SIGTERM. The jid is then printed once more, as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options = argparse.Namespace(out="reconcile", color=None)
    try:
        options = _read_options()
        document = _answer(options)
    except ApiError as error:
        document = {"error": f"{error} No job was started.", "retcode": error.retcode}
    except CommandError as error:
        document = error.as_document()
    except KeyboardInterrupt:
        document = {"error": "Interrupted. No job was started.", "retcode": EXIT_UNAVAILABLE}
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print_document(document, options.out, options.color)
    return int(document["retcode"])
