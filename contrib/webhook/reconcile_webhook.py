"""Posts a problem or a halted rollout to a webhook, as JSON whose `text` suits Slack, Mattermost and Rocket.Chat.

The URL is the master's option `reconcile_webhook_url`. It is a secret, so it is no argument: Salt would keep that in
its job cache and put it on the event bus.
"""

import html
import time

import requests
from salt.exceptions import SaltRunnerError

_TIMEOUT_SECONDS = 10
# These are the pauses before the second and the third try.
_PAUSES = (2, 10)
_NAMED = 5


def post(event_tag: str, event: dict) -> str:
    """
    Post one event. The job fails if the webhook does not take it.

    CLI Example:

    .. code-block:: bash

        salt-run reconcile_webhook.post reconcile/problem/test/opened '{id: test, kind: failing, reason: A test.}'
    """
    url = __opts__.get("reconcile_webhook_url")
    if not url:
        raise SaltRunnerError(
            "reconcile_webhook_url is not set. Add it to the master's config, and restart the master."
        )
    data = {key: value for key, value in event.items() if not key.startswith("_")}
    message = {"text": _text(event_tag.rpartition("/")[2], data), "tag": event_tag, "data": data}
    for pause in (*_PAUSES, None):
        try:
            status = requests.post(url, json=message, timeout=_TIMEOUT_SECONDS, allow_redirects=False).status_code
        except requests.RequestException as error:
            # Its text would quote the URL. After a read has timed out, the message may have arrived.
            failure, again = type(error).__name__, isinstance(error, requests.ConnectionError)
        else:
            if status < 300:
                return f"The webhook answered {status}."
            failure, again = f"HTTP {status}", status in (429, 502, 503)
        if pause is None or not again:
            break
        time.sleep(pause)
    raise SaltRunnerError(f"The webhook did not take {event_tag}: {failure}. Check reconcile_webhook_url.")


def _text(change: str, data: dict) -> str:
    if change == "halted":
        head = f"A Salt rollout halted in wave {data.get('wave')} of {data.get('waves')}"
        lines = [
            f"{data.get('function')} on {data.get('target')}",
            data.get("reason"),
            f"Minions not reached: {data.get('not_reached')}",
            data.get("next"),
        ]
    else:
        head = f"Salt problem {data.get('id')} {change}: {str(data.get('kind')).replace('_', ' ')}"
        minions = [*data.get("minions", ()), *data.get("other_minions", ())]
        more = data.get("minion_count", 0) + data.get("other_minion_count", 0) - _NAMED
        lines = [
            ": ".join(filter(None, (data.get("sls"), data.get("state_id")))),
            f"On {', '.join(minions[:_NAMED])}" + f" and {more} more" * (more > 0),
            f"It was: {data.get('reason')}" if change == "fixed" else data.get("reason"),
            data.get("detail"),
            None if change == "fixed" else "salt-run reconcile.problems",
        ]
    return "\n".join([_inert(head), "```", *(_inert(line) for line in lines if line), "```"])


def _inert(text: object) -> str:
    """Keep a text on one line inside its code block, where it can neither link nor mention anyone."""
    printable = "".join(each if each.isprintable() else " " for each in str(text)[:1000])
    return html.escape(printable, quote=False).replace("`", "'")
