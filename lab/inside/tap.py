"""Writes None once it listens to a master's event bus, then each event, pickled."""

import pickle
import sys

import salt.config
import salt.utils.event


def main() -> None:
    opts = salt.config.master_config(sys.argv[1])
    bus = salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False)
    while not bus.connect_pub(timeout=1):
        pass
    sys.setrecursionlimit(10_000)  # For pickling returns that are nested on purpose.
    event = None
    while True:
        sys.stdout.buffer.write(pickle.dumps(event and (event["tag"], event["data"])))
        sys.stdout.buffer.flush()
        event = bus.get_event(wait=60, full=True)


if __name__ == "__main__":
    main()
