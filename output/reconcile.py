"""
Print the documents of the reconcile runners for people.

The runners choose this outputter themselves. It honours ``--no-color``, ``--force-color`` and ``color_theme``.

CLI Example:

.. code-block:: bash

    salt-run reconcile.lookup_jid 20270101120000000000 --out=reconcile
"""

import logging
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    __opts__: dict[str, Any]

log = logging.getLogger(__name__)


def output(data: object, **_kwargs: object) -> str:
    """Show a document of ours. Anything else is shown as ``nested`` shows it."""
    import salt.loader
    import salt.utils.color

    try:
        from saltext.reconcile.views.terminal import render

        text = render(data, salt.utils.color.get_colors(__opts__.get("color"), __opts__.get("color_theme")))
    except Exception:  # Raising here would cost the caller the result and its exit code.
        log.exception("reconcile: this result cannot be laid out, so it is shown as it is")
        text = None
    if text is None:
        return str(salt.loader.outputters(__opts__)["nested"](data))
    # Salt would print the repr of the whole text if one character did not fit the terminal's encoding.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
