"""The client suggests commands that a CI runner has, or says where to run them."""

import pytest

from saltext.reconcile.client.console import print_document
from tests.unit.test_client import FAILED, OK, RUNNING, STARTED


@pytest.mark.parametrize(
    ("document", "command"),
    [
        (RUNNING, "salt-reconcile lookup {} wait=300"),
        (OK, "salt-reconcile lookup {} report=report.html"),
        (FAILED, "on the master, salt-run reconcile.explain {}"),
    ],
)
def test_the_next_command(capfd, document, command):
    print_document(document, "reconcile", False)
    assert capfd.readouterr().out.splitlines()[-1] == f"Next: {command.format(STARTED['jid'])}"
