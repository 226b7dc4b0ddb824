"""Reads a 1 GB log from 1,000 ranks, against `grep -c NCCL`. The goal: 5 times its CPU time, 200 MB."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import ROCECTL, compare

RANKS = 1000
SIZE = 10**9
MOST_RATIO = 5
MOST_MEGABYTES = 200


def stamp(rank: int) -> str:
    return f"{rank}: gpu-{rank // 8:03}:{4000 + rank}:{9000 + rank} [{rank % 8}]"


def step(number: int) -> Iterator[str]:
    """One line in ten is the application's own, and one in ten sets up a channel."""
    for rank in range(RANKS):
        info = f"{stamp(rank)} NCCL INFO"
        channel = f"Channel {number % 32:02}/0 : {rank}[0] -> {rank + 8}[0]"
        yield f"{info} {channel} [send] via NET/IB/{rank % 8}/GDRDMA\n"
        for call in range(8):
            buffers = f"sendbuff 0x7f{number:08x} count 1048576 datatype 7"
            yield f"{info} AllReduce: opCount {number * 8 + call:x} {buffers}\n"
        yield f"{rank}: [rank{rank}] step {number} loss {1 / (number + 1):.4f} throughput {rank} tokens/s\n"


def write_log(path: Path) -> None:
    with path.open("w") as log:
        number = 0
        while log.tell() < SIZE:
            log.write("".join(step(number)))
            number += 1
        for rank in range(RANKS):
            log.write(
                f"{stamp(rank)} transport/net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer "
                f"192.0.2.1<{rank}> with error 12, opcode 0, len 0, vendor err 129\n"
            )


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "job.log"
        write_log(log)
        grep, ours = compare(
            [["grep", "-c", "NCCL", log], [ROCECTL, "check", "--format", "json", log]], statuses=(0, 1)
        )
    errors = [found for found in json.loads(ours.stdout)["findings"] if found["severity"] == "error"]
    ratio = ours.cpu_seconds / grep.cpu_seconds
    print(f"grep {grep.cpu_seconds:.2f} s, rocectl {ours.cpu_seconds:.2f} s: {ratio:.1f} times")
    print(f"{ours.peak_megabytes:.0f} MB, {len(errors)} error finding(s)")
    return int(ratio > MOST_RATIO or ours.peak_megabytes > MOST_MEGABYTES or len(errors) != 1)


if __name__ == "__main__":
    sys.exit(main())
