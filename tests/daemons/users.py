"""Another user to run commands as."""

import pwd
import subprocess
import sys


def least_user():
    """`nobody` if we may become that user and it can run this Python, or else whoever runs the tests."""
    nobody = pwd.getpwnam("nobody")
    who = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    try:
        subprocess.run([sys.executable, "-c", "import saltext.reconcile.entry"], check=True, cwd="/", **who)
    except (PermissionError, subprocess.CalledProcessError):
        return {}
    return who
