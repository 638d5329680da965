"""Spares Salt work whose outcome is known in advance. Each shortcut gives the answer that Salt would have reached.

The fork server takes them for the tests alone. The benchmarks and the demo run Salt as it is.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import importlib.machinery
import os
import pkgutil
import sys
import sysconfig
import tarfile
from pathlib import Path
from typing import Any

import salt.loader
import salt.loader.lazy
import salt.utils.entrypoints
from cryptography.hazmat.primitives import serialization

# What most forks would go on to import. Not every version of Salt has, or needs, each of these.
_LIBRARIES = """
    cProfile cryptography.hazmat.backends.openssl encodings.ascii encodings.idna encodings.unicode_escape filecmp
    fractions html.parser immutables jmespath multiprocessing.popen_fork multiprocessing.sharedctypes pstats pty sqlite3
    tornado.platform.asyncio tornado.tcpserver xmlrpc.client xxhash
    salt.cluster.consensus.rpc salt.cluster.healthchecks salt.cluster.ring_membership salt.config.worker_pools
    salt.ext.tornado.platform.epoll salt.fileserver.gitfs salt.grains.extra salt.modules.cmdmod salt.modules.file
    salt.modules.network salt.returners salt.runners salt.serializers.yaml salt.utils.compat salt.utils.dns
    salt.utils.functools salt.utils.nb_popen salt.utils.profile salt.utils.reactor salt.utils.relenv salt.utils.thin
    salt.utils.vt salt.utils.yamlloader_old
    salt.channel.server salt.client.ssh.client salt.client.ssh.state salt.master salt.netapi salt.transport.tcp
    salt.utils.cloud email.mime.text smtplib syslog
    difflib msgspec.json psycopg psycopg2.extras re2 xml.etree.ElementTree
"""
_SALTS_FOLDERS = "*.py cli/*.py client/**/*.py grains/*.py modules/*.py output/*.py returners/*.py runners/*.py"
# Importing the extension patches nothing. These parts would import a command of Salt's, and so bring on its patches.
_NOT_PRELOADED = ("saltext.reconcile.patches.cli.", "saltext.reconcile.client.")


def take_all() -> None:
    _import_libraries()
    _keep_import_caches()
    _keep_bytecode()
    _compress_lightly()
    trust_private_keys()
    _read_entry_points_once()
    _list_salts_modules_once()
    _test_options_without_counting()
    # Most of these processes live for under a second, and the default has them look for cycles hundreds of times.
    gc.set_threshold(50_000)


def _import_libraries() -> None:
    for name in _LIBRARIES.split():
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    with contextlib.suppress(ImportError):  # The venv may have Salt alone.
        package = importlib.import_module("saltext.reconcile")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.startswith(_NOT_PRELOADED):
                with contextlib.suppress(ImportError):
                    importlib.import_module(module.name)


def _keep_import_caches() -> None:
    """After each module that it loads, Salt has Python forget what is installed, which does not change here."""
    installed = (sysconfig.get_path("stdlib"), str(Path(salt.__file__).parents[1]))
    forget = importlib.machinery.FileFinder.invalidate_caches

    def forget_other_folders(finder: Any) -> None:
        if not finder.path.startswith(installed):
            forget(finder)

    importlib.machinery.FileFinder.invalidate_caches = forget_other_folders


def _keep_bytecode() -> None:
    """Read the bytecode of Salt's modules once. Each fork still runs a module when it first imports it."""
    loader_class, known = importlib.machinery.SourceFileLoader, {}
    read = loader_class.get_code
    salts = Path(salt.__file__).parent
    paths = [path for kind in _SALTS_FOLDERS.split() for path in salts.glob(kind)]
    for path in paths:
        known[str(path)] = read(loader_class(path.stem, str(path)), path.stem)
    loader_class.get_code = lambda loader, name: known.get(loader.path) or read(loader, name)


def _compress_lightly() -> None:
    """salt-ssh packs Salt for its targets at gzip's slowest level."""
    tarfile.TarFile.gzopen = functools.partialmethod(tarfile.TarFile.__dict__["gzopen"], compresslevel=1)


def trust_private_keys() -> None:
    """Each command and each job loads a key, and OpenSSL would test its primes again. The lab made that key."""
    serialization.load_pem_private_key = functools.partial(
        serialization.load_pem_private_key, unsafe_skip_rsa_key_validation=True
    )


def _read_entry_points_once() -> None:
    """Salt reads the metadata of every installed package twice a second. No test installs one in this venv."""
    salt.utils.entrypoints.iter_entry_points = functools.cache(salt.utils.entrypoints.iter_entry_points)
    salt.utils.entrypoints.iter_entry_points("salt.loader")


def _list_salts_modules_once() -> None:
    """Every loader lists its folders twice. Salt's own folder never changes, so only the others are listed again."""
    loader_class = salt.loader.lazy.LazyLoader
    list_folders = loader_class._refresh_file_mapping
    opts = {"cython_enable": False, "optimization_order": [0, 1, 2]}
    known = {
        folder: loader_class([folder], dict(opts)).file_mapping for folder in salt.loader.SALT_INTERNAL_LOADERS_PATHS
    }

    def list_other_folders(loader: Any) -> None:
        folders = loader.module_dirs
        usual = loader.opts.get("optimization_order") == opts["optimization_order"]
        if usual and folders and folders[-1] in known and not loader.static_modules:
            loader.module_dirs = folders[:-1]
            try:
                list_folders(loader)
            finally:
                loader.module_dirs = folders
            # If a module has the name of one of Salt's, Salt must choose between them.
            if loader.file_mapping.keys().isdisjoint(known[folders[-1]]):
                loader.file_mapping.update(known[folders[-1]])
                for name in loader.disabled:
                    loader.file_mapping.pop(name, None)
                return
        list_folders(loader)

    loader_class._refresh_file_mapping = list_other_folders


def _test_options_without_counting() -> None:
    """On Salt 3008, `if opts:` looks up each of some 400 keys to count them. The first one settles it."""
    if module := sys.modules.get("salt.utils.optsdict"):
        module.OptsDict.__bool__ = lambda opts: "id" in opts or len(opts) > 0


def exit_without_teardown(code: int) -> None:
    """End as Python does, except for freeing every object, which in a fork copies all the memory that it shares."""
    sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    gc.collect(1)  # Salt warns of the clients that nobody closed. The oldest objects are the fork server's.
    for stream in (sys.stdout, sys.stderr):
        if not stream.closed:
            stream.flush()
    os._exit(code)
