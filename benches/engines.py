"""The fluid engine against the packet engine: speed, agreement, and what a whole tuning costs.

usage: engines.py [--only speed|incast|tuning]

It reads the corpus's `sim-next` scenarios. The packet runs take about two minutes in all.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import CORPUS, ROCECTL, Cost, measure
from sim import verdict

SCENARIOS = CORPUS / "sim-next"
LEAST_SPEED_UP = {"ring-1024": 100, "permutation-128": 100, "ring-ecmp-256": 50, "all-to-all-128": 30}

# The engines differ most where a fast link is shared by very few senders, or by very many.
INCAST = """version = 1
topology = {{ kind = "star", hosts = {hosts}, rate = "400G" }}
workload = [{{ kind = "incast", size = "10MB" }}]
"""


def run(path: Path, engine: str, seed: int = 1) -> tuple[Cost, Any]:
    cost = measure([ROCECTL, "sim", path, "--engine", engine, "--seed", str(seed), "--format", "json"])
    result = json.loads(cost.stdout)
    assert result["engine"] == engine and result["flows_done"] == result["flows"]
    return cost, result


Pair = list[tuple[Cost, Any]]


def run_both(path: Path) -> list[Pair]:
    """The engines take turns, so both see the same load."""
    return [[run(path, engine, seed) for engine in ("packet", "fluid")] for seed in (1, 2, 3)]


def agree(name: str, runs: list[Pair]) -> bool:
    is_marked, is_met = any(pair[0][1]["ecn_marks"] for pair in runs), True
    for figure, tolerance in (("mean", 0.03), ("max", 0.1)):
        expected, found = (sum(pair[side][1]["fct_ns"][figure] for pair in runs) for side in (0, 1))
        error, most = found / expected - 1, tolerance if is_marked else 0.005
        is_met &= verdict(f"{name}: {figure} time {error:+.2%} (within {most:.1%})", abs(error) <= most)
    return is_met


def race(name: str) -> tuple[bool, float]:
    """Also returns the packet engine's mean CPU time."""
    runs = run_both(SCENARIOS / f"speed-{name}.toml")
    packet, fluid = (statistics.mean(pair[side][0].cpu_seconds for pair in runs) for side in (0, 1))
    least = LEAST_SPEED_UP[name]
    text = f"{name}: {fluid:.3f} s, packets {packet:.1f} s: {packet / fluid:.0f} times (at least {least})"
    return verdict(text, packet / fluid >= least) & agree(name, runs), packet


def incast(scratch: Path) -> bool:
    is_met, path = True, scratch / "incast.toml"
    for senders in (2, 4, 16, 64):
        path.write_text(INCAST.format(hosts=senders + 1))
        is_met &= agree(f"incast of {senders}", run_both(path))
    return is_met


def speed() -> bool:
    races = {name: race(name) for name in LEAST_SPEED_UP}
    cost, most = run(SCENARIOS / "speed-ring-16384.toml", "fluid")[0], races["permutation-128"][1]
    text = f"ring-16384: {cost.cpu_seconds:.2f} s (under {most:.1f}) in {cost.peak_megabytes:.0f} MB"
    is_met = verdict(text, cost.cpu_seconds < most and cost.peak_megabytes < 2000)
    return is_met and all(is_met for is_met, _ in races.values())


def tune(path: Path, out: Path) -> tuple[Cost, Any]:
    cost = measure([ROCECTL, "tune", path, "--jobs", "1", "--out", out, "--format", "json"])
    return cost, json.loads(cost.stdout)


def tuning(scratch: Path) -> bool:
    large = SCENARIOS / "speed-ring-ecmp-1024.toml"
    ours, packet = tune(large, scratch / "large")[0].cpu_seconds, run(large, "packet")[0].cpu_seconds
    is_met = verdict(f"tuning ring-ecmp-1024: {ours:.0f} s, one packet run {packet:.0f} s", ours < packet)

    result = tune(SCENARIOS / "tune-training-32.toml", scratch / "pod")[1]
    changes = [f"{change['setting']} {change['after']}" for change in result["changes"]]
    text = f"training-32: cost {result['score']['cost']:.2f} with {'; '.join(changes)}"
    if not verdict(text, result["verdict"] == "better" and len(changes) <= 4):
        return False
    # The tuned scenario, with the all-to-all in place of the rings.
    check, tuned = SCENARIOS / "tune-check-all-to-all-32.toml", scratch / "check.toml"
    settings = (scratch / "pod/scenario.toml").read_text().partition("[[workload]]")[0]
    traffic = "".join(check.read_text().partition("[[workload]]")[1:])
    tuned.write_text(f"{settings}{traffic}queue_pairs = {result['settings']['queue_pairs'] or 1}\n")
    before, after = (
        sum(run(path, "packet", seed)[1]["simulated_ns"] for seed in (11, 12, 13)) for path in (check, tuned)
    )
    text = f"all-to-all-32 with those: {after / before:.2f} times as long (at most 1.05)"
    return verdict(text, after <= 1.05 * before) and is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["speed", "incast", "tuning"])
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        is_met = only not in (None, "speed") or speed()
        is_met &= only not in (None, "incast") or incast(Path(scratch))
        is_met &= only not in (None, "tuning") or tuning(Path(scratch))
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
