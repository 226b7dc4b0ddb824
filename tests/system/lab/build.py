"""Prepares the kernel, the initramfs and the test driver once, in the user's cache folder."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rocectl-lab"
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]


@dataclass(frozen=True)
class Images:
    unpacked: Path
    kernel: Path
    initramfs: Path
    driver: Path


def prepare() -> Images:
    version = kernel_version()
    release = f"{version}-amd64"
    unpacked = cached(f"kernel-{version}", lambda folder: unpack_kernel(version, folder))
    init, source = HERE / "guest/init", HERE / "driver"
    initramfs = cached(
        f"initramfs-{version}-{digest([init])}",
        lambda folder: pack_initramfs(unpacked, release, init, folder),
    )
    driver = cached(
        f"driver-{version}-{digest(sorted(source.iterdir()))}",
        lambda folder: build_driver(unpacked, release, source, folder),
    )
    return Images(unpacked, unpacked / f"boot/vmlinuz-{release}", initramfs / "image", driver / "rocelab.ko")


def call(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """A folder that is made once, even if several checkouts ask at the same time."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".complete").touch()
    return folder


def dependency(package: str, pattern: str) -> str:
    found = re.search(f"Depends: {pattern}", call("apt-cache", "depends", package))
    if found is None:
        raise RuntimeError(f"apt knows no dependency of {package} like {pattern}; run apt-get update")
    return found[1]


def kernel_version() -> str:
    return dependency("linux-image-amd64", r"linux-image-(\S+)-amd64")


def unpack_kernel(version: str, folder: Path) -> None:
    """Unpacks Debian's packages without installing them."""
    headers = f"linux-headers-{version}"
    kbuild = dependency(f"{headers}-amd64", r"(linux-kbuild-\S+)")
    packages = [f"linux-image-{version}-amd64", f"{headers}-amd64", f"{headers}-common", kbuild]
    call("apt-get", "download", *packages, "busybox-static", cwd=folder)
    for archive in folder.glob("*.deb"):
        call("dpkg", "-x", archive, folder)
        archive.unlink()
    call("depmod", "-b", folder, f"{version}-amd64")
    makefile = folder / f"usr/src/{headers}-amd64/Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{folder}/usr/src/"))


def pack_initramfs(unpacked: Path, release: str, init: Path, folder: Path) -> None:
    tree = folder / "tree"
    for name in ("bin", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy(unpacked / "bin/busybox", tree / "bin")
    shutil.copy(init, tree / "init")
    listing = call("modprobe", "-d", unpacked, "-S", release, "--show-depends", "-a", *BOOT_MODULES)
    for order, module in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.MULTILINE))):
        shutil.copy(module, tree / f"modules/{order:02}-{Path(module).name}")
    call("sh", "-c", "find . | cpio --quiet -o -H newc > ../image", cwd=tree)


def build_driver(unpacked: Path, release: str, source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, dirs_exist_ok=True)
    headers = unpacked / f"usr/src/linux-headers-{release}"
    call("make", "-j2", "-C", headers, f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
