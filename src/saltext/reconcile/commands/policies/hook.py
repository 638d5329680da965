"""`salt-reconcile-check`: runs `check` on pillar files where no master is set up, as in a pre-commit hook."""

import argparse
import tempfile

from saltext.reconcile.commands.policies.check import check
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.errors import CommandError
from saltext.reconcile.views import sanitize
from saltext.reconcile.views.terminal_policies import policy_lines


def main() -> int:
    parser = argparse.ArgumentParser(description="Check the reconcile policies in each of these pillar files.")
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    arguments = parser.parse_args()

    import salt.config

    with tempfile.TemporaryDirectory() as root:
        own = {"root_dir": root, "id": "check_master", "pillar_roots": {"base": []}, "enable_fqdns_grains": False}
        config = MasterConfig.read(salt.config.apply_master_config(own))
        return max([_check_file(config, file, arguments.strict) for file in arguments.files])


def _check_file(config: MasterConfig, file: str, strict: bool) -> int:
    """Each file is checked alone, since two files may be meant for different minions."""
    try:
        answer = check(config, [file], strict)
    except CommandError as error:
        print(f"Error: {sanitize.line(str(error), 2000)}")
        return error.retcode
    for _, text in policy_lines(answer):
        print(sanitize.name(text, 2000))
    return answer.retcode
