"""Real OpenSSH servers on loopback, which stand for the hosts of a fleet. The `sshds` fixture gives one."""

import getpass
import os
import socket
import subprocess
import time
from pathlib import Path

from support import need, run

SSHD = "/usr/sbin/sshd"


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)


class Sshds:
    """Each host has a folder, where its logins start and have their `tmp` and `bin`."""

    def __init__(self, folder):
        need(SSHD, "ssh", "ssh-keygen")
        self.folder = folder
        self.config = folder / "ssh_config"
        self.flags = ["--ssh-config", self.config]
        self.servers = []
        self.sockets = []
        for key in ("host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key, check=True)
        (folder / "known_hosts").write_text("fleet " + (folder / "host_key.pub").read_text())
        self.config.write_text(
            f"HostName 127.0.0.1\nUser {getpass.getuser()}\nIdentityFile {folder}/user_key\n"
            f"IdentityAgent none\nHostKeyAlias fleet\nUserKnownHostsFile {folder}/known_hosts\n"
            "IdentitiesOnly yes\nKexAlgorithms curve25519-sha256\n"
        )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)

    def start(self, name, prelude="", wrapper="", authorised=True):
        """`prelude` is shell code run at each login, and `wrapper` goes before the login's command."""
        home = self.folder / name
        for part in ("tmp", "bin"):
            (home / part).mkdir(parents=True)
        (home / "login").write_text(
            f"cd {home}\nexport TMPDIR={home}/tmp PATH={home}/bin:$PATH\n{prelude}\n"
            f'exec {wrapper} sh -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        with self.reserve(name) as reserved:
            port = reserved.getsockname()[1]
        keys = self.folder / "user_key.pub" if authorised else "none"
        (home / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {self.folder}/host_key\nAuthorizedKeysFile {keys}\n"
            "PidFile none\nStrictModes no\nUsePAM yes\nAuthenticationMethods publickey\n"
            f"SetEnv HOME={home}\nForceCommand sh {home}/login\n"
        )
        log = home / "log"
        self.servers.append(subprocess.Popen([SSHD, "-D", "-f", home / "sshd_config", "-E", log]))
        wait_until(lambda: log.exists() and "Server listening" in log.read_text(), f"{name} listens")
        return home

    def refuse(self, name):
        """A host with nothing listening."""
        self.sockets.append(self.reserve(name))

    def stay_silent(self, name):
        """A host that accepts connections and never speaks."""
        self.refuse(name)
        self.sockets[-1].listen()

    def reserve(self, name):
        reserved = socket.socket()
        reserved.bind(("127.0.0.1", 0))
        with self.config.open("a") as config:
            config.write(f"Host {name}\n  Port {reserved.getsockname()[1]}\n")
        return reserved

    def close(self):
        for server in self.servers:
            server.terminate()
            server.wait()
        for reserved in self.sockets:
            reserved.close()
