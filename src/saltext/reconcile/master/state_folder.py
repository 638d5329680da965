"""Where a master keeps what must outlive a cleared cache."""

import contextlib
import os
import pwd
from collections.abc import Mapping
from pathlib import Path


def locate(opts: Mapping[str, object]) -> Path:
    """Give the folder under /var/lib or, where the master can't keep one there, the one in its `pki_dir`.

    The master and root's commands must agree, so the answer does not depend on who asks. A folder in use stays in use.
    """
    cache = Path(str(opts["cachedir"])).absolute()
    if not opts.get("root_dir") or not opts.get("pki_dir"):
        return cache / "reconcile"
    root = Path(str(opts["root_dir"])).absolute()
    # Two masters on one host may share a root_dir, and never a cachedir.
    name = os.path.relpath(cache, root).removeprefix("var/cache/salt/").replace("/", "-").lstrip(".-")
    usual = root / "var/lib/salt" / name / "reconcile"
    with_keys = Path(str(opts["pki_dir"])).absolute() / "reconcile"
    if os.path.isdir(with_keys):
        return with_keys
    return usual if os.path.isdir(usual) or _can_keep(usual, str(opts.get("user", "root"))) else with_keys


def _can_keep(folder: Path, user: str) -> bool:
    """Whether `user` can make the folder, on a file system that outlasts a container."""
    parent = next(each for each in folder.parents if os.path.isdir(each))
    found = parent.stat()
    with contextlib.suppress(OSError):
        if found.st_dev == os.stat("/").st_dev and " / overlay " in Path("/proc/mounts").read_text():
            return False
    try:
        return pwd.getpwnam(user).pw_uid in (0, found.st_uid)
    except KeyError:  # Salt calls the user of `sudo salt-run` sudo_NAME.
        return True
