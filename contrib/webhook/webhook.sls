#!py
"""Hands a problem's or a halted rollout's event to the runner in reconcile_webhook.py.

This file is Python so that no template or YAML parser ever sees what a minion printed.
"""


def run():
    # Minions that fall silent together are all named in the first one's event.
    if data.get("told_with"):
        return {}
    return {"webhook": {"runner.reconcile_webhook.post": [{"args": [{"event_tag": tag}, {"event": data}]}]}}
