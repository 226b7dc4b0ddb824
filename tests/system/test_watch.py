"""`watch` in a real terminal, and on a real kernel."""

import json
import re
import shlex

import pytest
from sshd import wait_until
from support import REPOSITORY, ROCECTL, need, rocectl, run
from sysroot import Sysroot


class Tmux:
    """A server of our own, with one window of 80 by 24."""

    def __init__(self, folder):
        self.socket = folder / "tmux"

    def __call__(self, *arguments):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments, check=True).stdout

    def watch(self, *arguments):
        command = shlex.join([ROCECTL, "watch", *map(str, arguments)])
        script = (
            f'before=$(stty -g); {command}; echo "status $?"; [ "$(stty -g)" = "$before" ] && echo restored'
        )
        self("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", f"{script}; read -r _")

    def wait_for(self, pattern, *keys):
        if keys:
            self("send-keys", *keys)
        screens = []

        def shows_it():
            screens.append(self("capture-pane", "-p"))
            return re.search(pattern, screens[-1], re.MULTILINE)

        try:
            wait_until(shows_it, f"the screen shows {pattern}")
        except AssertionError:
            print(screens[-1])
            raise
        return screens[-1]


@pytest.fixture
def tmux(tmp_path):
    need("tmux")
    server = Tmux(tmp_path)
    yield server
    server("kill-server")


def test_with_64_ports_the_one_in_trouble_comes_first_and_all_can_be_reached(tmux, tmp_path):
    root = Sysroot(tmp_path / "root", ports=64)
    tmux.watch("--sysroot", root.path, "--window", "10m", "--record", tmp_path / "kept")
    tmux.wait_for(r"64 ports(.*\n)+  ens0np0 +0 +0 +- +- +0 +0 +0 +0 +-(.*\n)+q quit")
    root.set(41, "hw_counters/out_of_sequence", 50_000)
    tmux.wait_for(r"history\nE ens41np0(.*\n)+error\[loss-without-flow-control\] gpu-01 ens41np0")
    tmux.wait_for(r"ens63np0(.*\n)+.*-64/64$", "End")
    tmux.wait_for(r"out_of_sequence(.*\n)+ +fix:", "d")
    tmux("resize-window", "-x", "20", "-y", "3")
    tmux("send-keys", "d")
    tmux("resize-window", "-x", "120", "-y", "100")
    tmux.wait_for(r"E ens41np0(.*\n){63}  ens63np0")
    tmux.wait_for("status 0\nrestored", "C-c")
    checked = json.loads(rocectl("check", tmp_path / "kept", "--format", "json").stdout)
    assert checked["findings"][0]["subjects"][0]["port"] == "ens41np0"


def test_a_replay_ends_on_the_sawtooth(tmux):
    tmux.watch(REPOSITORY / "tests/frozen/recording-1.txt", "--replay-speed", "50")
    screen = tmux.wait_for(r"end of recording(.*\n)+q quit")
    assert re.search(r"^W eth0 +30G +- +0\.2% .* 1\.2k .*▃▅▆▇█▃$", screen, re.MULTILINE), screen
    assert "prio 3" in screen and "warning[throughput-sawtooth]" in screen
    tmux.wait_for("paused by peer +The share", "?")
    tmux.wait_for("status 0\nrestored", "q")


def test_a_recording_that_was_killed_replays_what_a_real_kernel_showed(lab):
    lab.output("dcb pfc set dev lab0 prio-pfc 3:on; lab-wait-for-link lab0")
    watcher = lab.start("rocectl watch --record kept")
    lab.wait_until(lambda: "lab0 rxe0 prio=3 tx=0 " in watcher.stdout, "an idle priority")
    lab.output("echo 1000000000 >/sys/kernel/debug/rocelab/lab0/counters/rx_prio3_pause_duration")
    lab.wait_until(lambda: "error[paused-by-fabric] lab-host lab0" in watcher.stdout, "the diagnosis")
    live = watcher.stop("KILL").stdout
    assert "lab0 rxe0 prio=3 tx=0 rx=0 paused=100% pausing=0 drops=0" in live
    assert lab.output("rocectl watch kept").startswith(live)
    assert "paused-by-fabric" in [
        found["rule"] for found in lab.json("rocectl check kept --format json")["findings"]
    ]
