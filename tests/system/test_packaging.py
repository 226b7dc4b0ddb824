"""Installs rocectl as users do, outside the checkout, and runs its main job."""

import json
import os
import shutil

import pytest
from support import REPOSITORY, ROCECTL, need, need_root, rocectl, run

TICKET = REPOSITORY / "examples/host/ticket.txt"
PLAYBOOK = REPOSITORY / "packaging/ansible/rocectl.yml"


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_does_its_job(*program, ticket=TICKET):
    result = run(*program, "check", ticket, cwd="/")
    assert result.returncode == 1 and "error[tos-dscp-confused]" in result.stdout, result.stderr


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    need("jq", "dpkg-deb", "rpmbuild")
    folder = tmp_path_factory.mktemp("packages")
    output(REPOSITORY / "packaging/build", folder, env={**os.environ, "ROCECTL": ROCECTL}, timeout=300)
    return folder


def test_the_static_binary_runs_in_an_empty_root(tmp_path):
    need_root()
    shutil.copy(ROCECTL, tmp_path / "rocectl")
    shutil.copy(TICKET, tmp_path)
    assert_does_its_job("chroot", tmp_path, "/rocectl", ticket="/ticket.txt")


def test_the_deb_installs_works_and_leaves_nothing_behind(packages, tmp_path):
    need_root()
    need("systemd-analyze")
    database = tmp_path / "var/lib/dpkg"
    for folder in ("info", "updates"):
        (database / folder).mkdir(parents=True)
    dpkg = ["dpkg", f"--root={tmp_path}", f"--log={database}/log", "--path-include=/usr/share/*"]
    output(*dpkg, "--install", *packages.glob("*.deb"))
    assert_does_its_job(tmp_path / "usr/bin/rocectl")
    assert (tmp_path / "usr/share/man/man1/rocectl-check.1.gz").is_file()
    completion = f"source {tmp_path}/usr/share/bash-completion/completions/rocectl; complete -p rocectl"
    assert "_rocectl" in output("bash", "-c", completion)

    unit = tmp_path / "rocectl-exporter.service"
    installed = (tmp_path / "usr/lib/systemd/system" / unit.name).read_text()
    unit.write_text(installed.replace("=/usr/bin/", f"={tmp_path}/usr/bin/"))
    verified = run("systemd-analyze", "verify", "--recursive-errors=no", "--man=no", unit)
    assert verified.stdout + verified.stderr == ""

    output(*dpkg, "--purge", "rocectl")
    assert not (tmp_path / "usr").exists()


def test_the_rpm_and_the_tarball_install_and_work(packages, tmp_path):
    need_root()
    output("rpm", "--root", tmp_path / "rpm", "--install", *packages.glob("*.rpm"))
    assert_does_its_job(tmp_path / "rpm/usr/bin/rocectl")
    output("tar", "-xzf", *packages.glob("*.tar.gz"), "-C", tmp_path, "--strip-components=1")
    assert_does_its_job(tmp_path / "bin/rocectl")
    assert (tmp_path / "share/rocectl/alerts.yml").is_file()


def test_cargo_installs_from_git(tmp_path):
    # A debug build in our own target folder reuses the dependencies that the other tests compiled.
    output(
        *["cargo", "install", "--locked", "--debug", "--git", REPOSITORY.as_uri(), "rocectl"],
        *["--root", tmp_path, "--target-dir", REPOSITORY / "target"],
        cwd=tmp_path,
        timeout=900,
    )
    assert_does_its_job(tmp_path / "bin/rocectl")


def play(sshds, home, **variables):
    need("ansible-playbook")
    need_root()
    settings = {
        "ansible_ssh_args": f"-F {sshds.config}",
        "ansible_pipelining": True,
        "ansible_become": False,
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_remote_tmp": str(home / "tmp"),
        "rocectl_path": str(home / "bin/rocectl"),
        "rocectl_intent_path": str(home / "etc/intent.toml"),
        "rocectl_snapshots": str(home / "snapshots"),
        **variables,
    }
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_HOME": str(home / "ansible")}
    output(
        "ansible-playbook", "-i", "node1,", PLAYBOOK, "-e", json.dumps(settings), env=environment, input=""
    )


def test_the_playbook_installs_applies_confirms_and_collects(sshds, tmp_path):
    home = sshds.start("node1")
    port = home / "root/sys/class/infiniband/mlx5_0/ports/1"
    port.mkdir(parents=True)
    (port / "state").write_text("4: ACTIVE\n")
    (port / "link_layer").write_text("Ethernet\n")
    (tmp_path / "roce.toml").write_text(rocectl("init").stdout)
    # This host has no NIC to change, so a stand-in takes `apply` and `confirm`; the lab tests those.
    stand_in = tmp_path / "stand-in"
    stand_in.write_text(
        f'#!/bin/sh\n[ "$1" = snapshot ] && exec {ROCECTL} "$@"\n'
        f'echo "$@" >>{home}/calls\necho \'{{"id": 1}}\'\n'
    )
    play(
        sshds,
        home,
        rocectl_binary=str(stand_in),
        rocectl_intent=str(tmp_path / "roce.toml"),
        rocectl_snapshot_flags=f"--sysroot {home}/root",
    )
    applied = f"apply {home}/etc/intent.toml --yes --confirm-within 5m --format json --persist"
    assert (home / "calls").read_text().splitlines() == [applied, "confirm"]
    assert (home / "etc/intent.toml").read_text() == (tmp_path / "roce.toml").read_text()
    shown = json.loads(rocectl("show", home / "snapshots", "--format", "json").stdout)
    assert shown["ports"][0]["rdma_device"] == "mlx5_0"
