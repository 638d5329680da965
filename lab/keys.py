"""Throwaway RSA keys. All masters of a process share one, and all minions another, since making them is slow."""

import functools
from pathlib import Path

from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import rsa


@functools.cache
def _key(role: str) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def public_key(role: str) -> bytes:
    return _key(role).public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)


def install_keys(role: str, pki_dir: Path) -> None:
    """Put the pair of a "master" or a "minion" where Salt would have made it."""
    pki_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    private = pki_dir / f"{role}.pem"
    private.touch(0o600)
    private.write_bytes(
        _key(role).private_bytes(pem.Encoding.PEM, pem.PrivateFormat.TraditionalOpenSSL, pem.NoEncryption())
    )
    (pki_dir / f"{role}.pub").write_bytes(public_key(role))
