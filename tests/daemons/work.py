"""An execution module whose calls a test can count, hold up and fail, through files in the lab's `work` folder."""

import inspect

import pytest
import salt.modules.state

# Each call leaves a line in `calls`, and waits while the minion's `hold` file is there. It takes its exit code, or the
# word `die`, off the front of the minion's `codes` file.
WORK = """
    import os, pathlib, signal, time

    def do(folder, **keywords):
        mine = pathlib.Path(folder, __opts__["id"])
        with open(f"{folder}/calls", "a") as calls:
            calls.write(f"{mine.name}\\n")
        while mine.with_suffix(".hold").exists():
            time.sleep(0.1)
        codes = mine.with_suffix(".codes")
        code, *rest = (codes.read_text().split() if codes.exists() else []) or ["0"]
        codes.write_text(" ".join(rest))
        if code == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        __context__["retcode"] = int(code)
        return {key: value for key, value in keywords.items() if not key.startswith("__")}

    def healthy(folder):
        return not pathlib.Path(folder, __opts__["id"] + ".sick").exists()
"""


def with_fresh_work(lab):
    """The body of a fixture: the started lab with no calls counted, and its `work` folder emptied afterwards."""
    lab.write("work/calls", "")
    yield lab.start()
    for path in lab.root.glob("work/*"):
        path.unlink()


def calls(lab):
    return (lab.root / "work/calls").read_text().split()


queue_keeps_the_jid = pytest.mark.skipif(
    "new_jid" in inspect.getsource(salt.modules.state._check_queue),
    reason="This Salt runs a queued state run under another jid.",
)
