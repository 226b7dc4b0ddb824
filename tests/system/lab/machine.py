"""Boots the guest and runs shell scripts in it."""

import itertools
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .build import HERE, Images, prepare

PROGRAMS = "qemu-system-x86_64 apt-get cpio depmod make gcc dcb rdma ethtool ib_write_bw setpriv".split()
CONTROLS = "/sys/kernel/debug/rocelab"

# Generous, since it only ends a hang: the guest is emulated and may share its core.
TIMEOUT = 240.0

Result = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Job:
    """A script that is running in the guest."""

    lab: "Lab"
    script: str
    stem: Path

    def read(self, suffix: str) -> str:
        path = self.stem.with_suffix(suffix)
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def stdout(self) -> str:
        """What it has printed so far."""
        return self.read(".out")

    def is_done(self) -> bool:
        return self.read(".status").endswith("\n")

    def wait(self, timeout: float = TIMEOUT) -> Result:
        self.lab.wait_until(self.is_done, self.script, timeout)
        return subprocess.CompletedProcess(
            self.script, int(self.read(".status")), self.stdout, self.read(".err")
        )

    def stop(self, signal: str = "TERM") -> Result:
        """Signals the script and all that it started."""
        self.lab.wait_until(lambda: self.read(".group").endswith("\n"), self.script)
        self.lab.run(f"kill -{signal} -- -{self.read('.group').strip()}")
        return self.wait()


class Lab:
    """The running guest. Scripts run as root under `bash -e -o pipefail`, in a folder `reset` empties."""

    def __init__(self, qemu: "subprocess.Popen[bytes]", shared: Path) -> None:
        self.shared = shared
        """The host's side of the guest's `/lab`."""
        self._qemu = qemu
        self._numbers = itertools.count()
        self._jobs: list[Job] = []

    def start(self, script: str) -> Job:
        job = Job(self, script, self.shared / f"jobs/{next(self._numbers)}")
        job.stem.with_suffix(".sh").write_text(f"echo $$ >/lab/jobs/{job.stem.name}.group\n{script}\n")
        assert self._qemu.stdin is not None
        self._qemu.stdin.write(f"{job.stem.name}\n".encode())
        self._qemu.stdin.flush()
        self._jobs.append(job)
        return job

    def run(self, script: str, timeout: float = TIMEOUT) -> Result:
        return self.start(script).wait(timeout)

    def output(self, script: str) -> str:
        """What a script printed. It must succeed."""
        result = self.run(script)
        assert result.returncode == 0, f"{script}\nexit {result.returncode}\n{result.stdout}{result.stderr}"
        return result.stdout

    def json(self, script: str) -> Any:
        """What a script printed as JSON. Exit status 1, which reports findings, is no failure."""
        result = self.run(script)
        assert result.returncode in (0, 1) and result.stdout, f"{script}\n{result.stdout}{result.stderr}"
        return json.loads(result.stdout)

    def reset(self) -> None:
        """Ends running jobs and reloads the driver. A test removes its own bonds and namespaces."""
        for job in [job for job in self._jobs if not job.is_done()]:
            job.stop("KILL")
        self._jobs.clear()
        self.output("rm -rf /run/work/*; lab-reset")

    def refuse_write(self, nth: int, more: int = 0) -> None:
        """Makes the driver refuse its `nth` write from now, and `more` after it."""
        self.output(f"echo {more} >{CONTROLS}/refuse_more; echo {nth} >{CONTROLS}/refuse_write")

    def writes(self) -> int:
        """How many writes the driver has seen since it was loaded."""
        return int(self.output(f"cat {CONTROLS}/writes"))

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if self._qemu.poll() is not None or time.monotonic() > deadline:
                console = (self.shared / "console").read_text(errors="replace")
                raise TimeoutError(f"gave up waiting for: {what}\nThe guest's console:\n{console[-4000:]}")
            time.sleep(0.02)


@contextmanager
def boot(rocectl: Path) -> Iterator[Lab]:
    images = prepare()
    with tempfile.TemporaryDirectory(prefix="rocectl-lab-") as folder:
        shared = Path(folder)
        stock(shared, images, rocectl)
        command = qemu_command(images, shared)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as qemu:
            try:
                lab = Lab(qemu, shared)
                lab.wait_until((shared / "jobs/ready").exists, "the guest to boot")
                yield lab
            finally:
                qemu.kill()


def stock(shared: Path, images: Images, rocectl: Path) -> None:
    for name in ("bin", "jobs"):
        (shared / name).mkdir()
    for script in HERE.glob("guest/lab-*"):
        shutil.copy(script, shared / "bin")
    shutil.copy(rocectl, shared / "bin/rocectl")
    shutil.copy(HERE / "guest/agent", shared)
    shutil.copy(images.driver, shared)
    (shared / "kernel").write_text(str(images.unpacked))
    (shared / "console").touch()


def qemu_command(images: Images, shared: Path) -> list[str]:
    machine = "-accel tcg -cpu max -smp 1 -m 1024 -nodefaults -nic none -display none -no-reboot"
    # The test driver's ports are two dual-port cards behind a bridge.
    cards = [f"pci-testdev,bus=bridge,addr={slot},multifunction=on" for slot in ("1.0", "1.1", "2.0", "2.1")]
    devices = ["pci-bridge,id=bridge,chassis_nr=1,shpc=off", *cards]
    # With addresses that are not random, QEMU translates a program once and not at every start.
    options = "console=ttyS0 quiet panic=-1 mitigations=off norandmaps no_timer_check cryptomgr.notests"
    return [
        *"setpriv --pdeathsig KILL qemu-system-x86_64".split(),
        *machine.split(),
        *itertools.chain.from_iterable(("-device", device) for device in devices),
        *("-serial", f"file:{shared}/console", "-serial", "stdio"),
        *("-kernel", str(images.kernel), "-initrd", str(images.initramfs)),
        *("-append", options),
        *("-virtfs", "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap"),
        *("-virtfs", f"local,path={shared},mount_tag=lab,security_model=none"),
    ]
