"""Measures commands, so that a benchmark can report ratios within one run."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
ROCECTL = Path(os.environ.get("ROCECTL", REPOSITORY / "target/release/rocectl"))
CORPUS = Path(os.environ.get("ROCECTL_CORPUS", REPOSITORY.parent / "shared/corpus"))

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    stdout: str


def measure(command: Command, cwd: Path | None = None, statuses: Sequence[int] = (0,)) -> Cost:
    """Runs a command once with its output piped. Its peak memory is at least this process's own."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        stdout = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, command, stdout)
    wall = time.perf_counter() - start
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6, stdout)


def compare(commands: Sequence[Command], rounds: int = 3, statuses: Sequence[int] = (0,)) -> list[Cost]:
    """The median cost of each command, taking turns so that all see the same load."""
    runs = [[measure(command, statuses=statuses) for command in commands] for _ in range(rounds)]
    return [
        Cost(
            statistics.median(cost.cpu_seconds for cost in costs),
            statistics.median(cost.wall_seconds for cost in costs),
            max(cost.peak_megabytes for cost in costs),
            costs[0].stdout,
        )
        for costs in zip(*runs, strict=True)
    ]
