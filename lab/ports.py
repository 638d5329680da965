"""Loopback ports that no other lab on this machine will take."""

import random
import socket

_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that is ours until this process ends, also while its server restarts."""
    # Below the kernel's ephemeral range, so that no outgoing connection is given it.
    for port in random.SystemRandom().sample(range(12000, 32000), 500):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0salt-lab-port-{port}")
            with socket.socket() as trial:
                trial.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return port
    raise OSError("No port between 12000 and 32000 is free on 127.0.0.1. Is loopback up?")


def listening(port: int) -> bool:
    """Whether the server that was given this port accepts connections yet."""
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0
