"""Makes the calls in FOLDER/calls.json on real Salt, and writes what each gave. test_calls.py runs it, confined."""

import copy
import functools
import http.server
import json
import logging
import sys
import tempfile
import threading
from pathlib import Path

import salt.client
import salt.config
import salt.loader
import salt.payload

from saltext.reconcile.minion.synced import errors

HTTP_PORT = 8000  # The namespace has no other listener.


def options(folder, role, overrides):
    config = {
        "root_dir": str(folder / role),
        "id": "tried",
        "user": "root",
        "master": "127.0.0.1",
        "interface": "127.0.0.1",
        "file_client": "local",
        "enable_fqdns_grains": False,
        "fileserver_list_cache_time": 0,
        "file_roots": {"base": [str(folder / "files")]},
        "pillar_roots": {"base": [str(folder / "pillar")]},
        **overrides,
    }
    # Some functions read the file again, so each set of options has its own.
    path = Path(tempfile.mkdtemp(), role)
    path.write_text(json.dumps(config))
    opts = (salt.config.minion_config if role == "minion" else salt.config.master_config)(str(path))
    for key in ("cachedir", "pki_dir", "sock_dir"):
        Path(opts[key]).mkdir(parents=True, exist_ok=True)
    return opts


@functools.cache
def loader(folder, side, overrides):
    if side == "modules":
        return salt.client.Caller(mopts=options(folder, "minion", json.loads(overrides))).sminion.functions
    opts = options(folder, "master", json.loads(overrides))
    if side == "wheel":
        return salt.loader.wheels(opts, context={})
    return salt.loader.runner(opts, utils=salt.loader.utils(opts), context={})


def prepare(call, functions):
    for fun, *args in call.get("before", ()):
        keywords = args.pop() if args and isinstance(args[-1], dict) and args[-1].pop("__kwarg__", False) else {}
        functions[fun](*args, **keywords)


def make(call, functions, context):
    if call["fun"] not in functions:
        return {"unavailable": call["fun"]}
    function = functions[call["fun"]]
    provider = function.__module__.rpartition(".")[2]
    context["retcode"] = 0
    found = {}
    try:
        with errors.watching(call["fun"], found):
            value = function(*copy.deepcopy(call["args"]), **copy.deepcopy(call.get("with", {})))
    except Exception as error:
        return {"provider": provider, "value": f"ERROR: {error!r}", "retcode": 1}
    denies = isinstance(value, dict) and not all(value.get(key, True) for key in ("result", "success"))
    retcode = context.get("retcode") or int(denies and call["side"] == "modules")
    return {"provider": provider, "value": value, "retcode": retcode, "errors": found}


def save(folder, number, result):
    Path(folder, f"{number}.result").write_bytes(salt.payload.dumps(result, use_bin_type=True))


def live(folder, side, functions, context):
    """Runs as one job of a minion, or as one runner of a master."""
    for number, call in json.loads(Path(folder, f"live-{side}.json").read_text()).items():
        prepare(call, functions)
        save(folder, number, make(call, functions, context))
    context["retcode"] = 0
    return True


def main(folder):
    original = logging.Logger.isEnabledFor

    def patched(logger, level):
        return errors.is_enabled_for(original, logger, level)

    logging.Logger.isEnabledFor = patched
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder / "files")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", HTTP_PORT), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for number, call in json.loads((folder / "calls.json").read_text()).items():
        print("Calling", call["fun"], file=sys.stderr, flush=True)
        prepare(call, loader(folder, "modules", "{}"))
        functions = loader(folder, call["side"], json.dumps(call.get("config", {})))
        save(folder, number, make(call, functions, functions.pack["__context__"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
