"""The playbook, run by real Ansible over real SSH, changes the lab's NICs.

Ansible would take minutes in the emulated guest. So its host is an sshd out here, and the `rocectl` that it
installs there relays each call to the real one in the guest.
"""

import json
import os
import threading

import pytest
from configuring import prepare, statuses
from support import REPOSITORY, need, need_root, rocectl, run

PLAYBOOK = REPOSITORY / "packaging/ansible/rocectl.yml"
RELAY = """#!/bin/sh
cd {folder}
echo "$@" >call
read -r status <status
cat stdout; cat stderr >&2; exit "$status"
"""


@pytest.fixture
def relay(lab, tmp_path):
    def serve():
        while arguments := (tmp_path / "call").read_text().replace(str(lab.shared), "/lab"):
            result = lab.run(f"rocectl {arguments}")
            for name, text in {"stdout": result.stdout, "stderr": result.stderr}.items():
                (tmp_path / name).write_text(text)
            (tmp_path / "status").write_text(f"{result.returncode}\n")

    for pipe in ("call", "status"):
        os.mkfifo(tmp_path / pipe)
    (tmp_path / "relay").write_text(RELAY.format(folder=tmp_path))
    threading.Thread(target=serve, daemon=True).start()
    return tmp_path / "relay"


def test_the_playbook_installs_applies_confirms_and_collects(lab, sshds, relay, tmp_path):
    need("ansible-playbook")
    need_root()
    home = sshds.start("node1", prelude=f"export TMPDIR={lab.shared}")
    (tmp_path / "roce.toml").write_text(prepare(lab).output("cat roce.toml"))
    settings = {
        "ansible_ssh_args": f"-F {sshds.config}",
        "ansible_pipelining": True,
        "ansible_become": False,
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_remote_tmp": str(home / "tmp"),
        "rocectl_binary": str(relay),
        "rocectl_path": str(home / "bin/rocectl"),
        "rocectl_intent": str(tmp_path / "roce.toml"),
        "rocectl_intent_path": str(lab.shared / "etc/intent.toml"),
        "rocectl_apply_flags": "--allow-disruption",
        "rocectl_snapshots": str(home / "snapshots"),
    }
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_HOME": str(home / "ansible")}
    play = ["ansible-playbook", "-i", "node1,", PLAYBOOK, "-e", json.dumps(settings)]
    played = run(*play, env=environment, input="", timeout=300)
    assert played.returncode == 0, played.stdout + played.stderr
    assert statuses(lab) == ["applied"]
    assert "3:on" in lab.output("dcb pfc show dev lab0 prio-pfc")
    collected = json.loads(rocectl("show", home / "snapshots", "--format", "json").stdout)
    assert [(port["port"], port["pfc"]) for port in collected["ports"]] == [("lab0", [3]), ("lab1", [])]
