"""Kills the process groups and removes the folders still listed when stdin closes, as it does when its owner dies."""

import contextlib
import json
import os
import shutil
import signal
import sys
import time


def main() -> None:
    listed = dict(json.loads(line) for line in sys.stdin)
    left = [thing for thing, wanted in listed.items() if wanted]
    for group in (thing for thing in left if isinstance(thing, int)):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    for folder in (thing for thing in left if isinstance(thing, str)):
        for _ in range(20):  # A dying process may still write there.
            shutil.rmtree(folder, ignore_errors=True)
            if not os.path.exists(folder):
                break
            time.sleep(0.1)


if __name__ == "__main__":
    main()
