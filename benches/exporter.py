"""Measures `export`: its CPU against node_exporter's in the lab's guest, and its memory over many scrapes.

Run with ROCECTL set to a release build, and node_exporter's path as the argument. Exits with 1 if a scrape
costs more than node_exporter's, or if memory reaches 20 MB.
"""

import importlib
import re
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import REPOSITORY, ROCECTL

PACED_SCRAPES = 30
MANY_SCRAPES = 100_000
MOST_MEGABYTES = 20

# Scrapes are spaced so that each one reads the kernel. CPU is in clock ticks, of all threads.
SCRAPE = r"""
scrape() {
    exec 3<>/dev/tcp/127.0.0.1/$1
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
    cat <&3 >page-$1
}
ticks() { awk '{ print $14 + $15 }' /proc/$1/stat; }
cost() {
    local port=$1 pid before; shift
    "$@" >/dev/null 2>&1 & pid=$!
    until (scrape $port) 2>/dev/null; do kill -0 $pid; sleep 1; done
    for _ in 1 2 3; do sleep 0.3; scrape $port; done
    before=$(ticks $pid)
    for ((count = 0; count < SCRAPES; count++)); do sleep 0.3; scrape $port; done
    echo $(($(ticks $pid) - before))
    kill $pid
}
"""

# node_exporter fails on Soft-RoCE, which has no `board_id` or `counters`. This view of sysfs gives it the
# real `hw_counters` as `counters`, so that both exporters read the same files of the kernel.
PEER_SYSFS = """
mkdir -p sys/class; ln -s /sys/class/net sys/class/
for device in rxe0 rxe1; do
    real=/sys/class/infiniband/$device view=sys/class/infiniband/$device
    mkdir -p $view/ports/1; echo 0 >$view/fw_ver; echo 0 >$view/board_id
    ln -s $real/ports/1/{state,phys_state,rate} $view/ports/1/
    ln -s $real/ports/1/hw_counters $view/ports/1/counters
done
"""


def from_system_tests(module: str) -> Any:
    sys.path.insert(0, str(REPOSITORY / "tests/system"))
    return importlib.import_module(module)


def cpu_ratios(node_exporter: Path) -> list[float]:
    collectors = "--collector.disable-defaults --collector.infiniband --collector.ethtool"
    peer = f"{node_exporter} --web.listen-address=127.0.0.1:9100 --web.disable-exporter-metrics {collectors}"
    with from_system_tests("lab").boot(ROCECTL) as lab:
        lab.reset()
        lab.output("dcb pfc set dev lab0 prio-pfc 3:on; dcb app add dev lab0 dscp-prio 26:3")

        def cost(port: int, command: str) -> float:
            ticks = lab.output(f"SCRAPES={PACED_SCRAPES}\n{SCRAPE}\ncost {port} {command}")
            return int(ticks) * 10 / PACED_SCRAPES

        lab.output(PEER_SYSFS)
        theirs = cost(
            9100, f"{peer} --path.sysfs=/run/work/sys --collector.ethtool.device-include='^lab[01]$'"
        )
        succeeded = re.findall(r'collector_success{collector="(\w+)"} 1', lab.output("cat page-9100"))
        assert sorted(succeeded) == ["ethtool", "infiniband"], f"only {succeeded} succeeded"
        print(f"node_exporter: {theirs:.0f} ms of CPU a scrape")
        ratios = []
        for port, flags in ((9791, ""), (9792, "--settings-interval 0")):
            ours = cost(port, f"rocectl export --listen {port} {flags}")
            assert len(re.findall(r"rocectl_device_up{.*} 1", lab.output(f"cat page-{port}"))) == 2
            ratios.append(ours / theirs)
            print(f"rocectl export {flags}: {ours:.0f} ms, ratio {ratios[-1]:.2f}")
    return ratios


def peak_megabytes() -> float:
    with tempfile.TemporaryDirectory() as folder:
        from_system_tests("sysroot").Sysroot(Path(folder), ports=8)
        command = [str(ROCECTL), "export", "--sysroot", folder, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr is not None
                port = next(
                    int(found[1]) for line in process.stderr if (found := re.search(r":(\d+)/", line))
                )
                for done in range(1, MANY_SCRAPES + 1):
                    assert scrape(port).count(b"\nrocectl_cnps_sent_total{") == 8
                    if done % (MANY_SCRAPES // 4) == 0:
                        print(f"after {done} scrapes of 8 ports: at most {peak_of(process.pid):.1f} MB")
                return peak_of(process.pid)
            finally:
                process.kill()


def scrape(port: int) -> bytes:
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as response:
        connection.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
        return response.read()


def peak_of(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ratios = cpu_ratios(Path(sys.argv[1]).resolve())
    return int(peak_megabytes() >= MOST_MEGABYTES or max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
