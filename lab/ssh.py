"""An sshd on loopback that lets only the present user in, by a throwaway key, and a roster for salt-ssh."""

import os
import subprocess
from pathlib import Path

from lab.daemons import USER
from lab.fleet import Lab
from lab.ports import free_port, listening
from lab.processes import Daemon
from lab.programs import find_program


class Sshd(Daemon):
    """Serves once made, and ends with the lab. The lab need not be started."""

    def __init__(self, lab: Lab, name: str = "box") -> None:
        sshd, keygen = find_program("sshd"), find_program("ssh-keygen")
        self.id, self.port = name, free_port()
        folder = lab.root / "ssh"
        (folder / "bin").mkdir(parents=True)
        # The interpreter without its venv: like a real target, this one has neither Salt nor the extension.
        (folder / "bin/python3").symlink_to((lab.venv / "bin/python").resolve())
        for key in ("host", "user"):
            subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # Built into sshd, which needs it only as root.
        config = lab.write(
            "ssh/sshd_config",
            f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host
            AllowUsers {USER}
            AuthorizedKeysFile {folder}/user.pub
            AuthenticationMethods publickey
            StrictModes no
            PidFile none
            Subsystem sftp internal-sftp
            SetEnv HOME={lab.root}/home PATH={lab.root}/bin:{folder}/bin:/usr/bin:/bin
            """,
        )
        known = lab.write("ssh/known_hosts", f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}")
        self.target = {
            "host": "127.0.0.1",
            "port": self.port,
            "user": USER,
            "priv": str(folder / "user"),
            "thin_dir": str(folder / "thin"),
            "ssh_options": [f"UserKnownHostsFile={known}", "IdentitiesOnly=yes"],
            "minion_opts": {
                "master": "127.0.0.1",
                "enable_fqdns_grains": False,
                "enable_gpu_grains": False,
                "grains_cache": True,
            },
        }
        lab.write(lab.master.conf_dir / "roster", {name: self.target})
        lab.master.configure(ssh_priv=self.target["priv"], ssh_log_file=str(lab.master.folder / "ssh.log"))
        super().__init__([sshd, "-D", "-e", "-f", config], folder / "sshd.log", lab.env)
        lab.cleanup.callback(self.kill)
        self.start()

    def wait_ready(self) -> None:
        self.wait_for(lambda: listening(self.port), "sshd")
