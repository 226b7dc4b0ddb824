"""Compares a live `check` with the `dcb`, `ethtool` and `rdma` calls that it replaces, in the lab's guest.

Run with ROCECTL set to a release build. Exits with 1 if `check` is the slower.
"""

import importlib
import statistics
import sys

from measure import REPOSITORY, ROCECTL

ROUNDS = 7

TOOLS = """
rdma link show; rdma statistic show; rdma resource show cm_id
for netdev in lab0 lab1; do
    for object in pfc ets app buffer maxrate dcbx; do dcb $object show dev $netdev; done
    ethtool $netdev; ethtool -i $netdev; ethtool -a $netdev; ethtool -S $netdev
    ethtool --get-tunable $netdev pfc-prevention-tout
done
"""
CHECK = "rocectl check --fail-on never"


def main() -> int:
    sys.path.insert(0, str(REPOSITORY / "tests/system"))
    with importlib.import_module("lab").boot(ROCECTL) as lab:

        def cost(script: str) -> tuple[float, float]:
            timed = f"TIMEFORMAT='%U %S %R'; {{ time {{ {script.strip()}; }} >/dev/null; }} 2>&1"
            user, system, wall = map(float, lab.output(timed).split())
            return user + system, wall

        lab.reset()
        lab.output("dcb pfc set dev lab0 prio-pfc 3:on; dcb app add dev lab0 dscp-prio 26:3")
        # The first round fills the guest's file cache, and is dropped.
        rounds = [(cost(CHECK), cost(TOOLS)) for _ in range(ROUNDS + 1)][1:]

    ratios = []
    for index, name in enumerate(("CPU", "wall")):
        check, tools = (statistics.median(pair[side][index] for pair in rounds) for side in (0, 1))
        ratios.append(check / tools)
        print(f"{name}: check {check:.2f} s, the tools {tools:.2f} s, ratio {ratios[-1]:.2f}")
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main())
