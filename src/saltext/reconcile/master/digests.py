"""Digests of secrets, such as a job's `pillar`. They are keyed, so that nobody who reads the ledger can try guesses."""

import contextlib
import functools
import hashlib
import hmac
import os
from pathlib import Path

from saltext.reconcile import files
from saltext.reconcile.master.config import MasterConfig
from saltext.reconcile.model.work_kinds import split_arguments
from saltext.reconcile.packing import in_order, pack

# A longer text is not read as YAML.
_MAX_TEXT = 64 << 10


@functools.cache
def _key(config: MasterConfig) -> bytes:
    """Masters that serve the same minions share their private key, so their digests agree."""
    opts = config.opts
    shared = (
        (opts.get("cluster_pki_dir"), "cluster.pem") if opts.get("cluster_id") else (opts.get("pki_dir"), "master.pem")
    )
    path = Path(shared[0] or config.state_folder, shared[1])
    if not path.exists():  # Salt keeps its keys in a database, or no master daemon runs here.
        path = config.state_folder / "digest.key"
        with contextlib.suppress(FileExistsError), open(files.create(path, os.O_WRONLY | os.O_EXCL), "wb") as file:
            file.write(os.urandom(32))
    return hashlib.sha256(b"saltext-reconcile digests" + path.read_bytes().strip()).digest()


def digest(config: MasterConfig, value: object) -> str:
    """Give the name of the key and the digest. The order of a mapping's keys makes no difference. Raises OSError."""
    key = _key(config)
    return f"{hashlib.sha256(key).hexdigest()[:4]}:{hmac.digest(key, pack(in_order(value)), 'sha256').hex()[:16]}"


def of_job(config: MasterConfig, fun: str, args: object, stored_args: object) -> dict[str, str]:
    """Give the digest of a job's `pillar`, and that of its other arguments if the ledger does not keep them whole."""
    found = {}
    with contextlib.suppress(OSError, ValueError, RecursionError):  # They are then not known.
        arguments, release = split_arguments(fun, args)
        if "pillar" in release:
            found["pillar"] = digest(config, _as_the_minion_reads(release["pillar"]))
        if stored_args != args and arguments != split_arguments(fun, stored_args)[0]:
            keywords = {name: _as_the_minion_reads(value) for name, value in arguments.keywords.items()}
            found["arguments"] = digest(config, (list(map(str, arguments.positional)), keywords))
    return found


def _as_the_minion_reads(value: object) -> object:
    """salt-call and salt-api pass a keyword's value as text. Aliases are left alone, since they can multiply."""
    if not isinstance(value, str) or len(value) > _MAX_TEXT or ("&" in value and "*" in value):
        return value
    import salt.utils.args

    return salt.utils.args.yamlify_arg(value)
