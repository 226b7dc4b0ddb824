"""`tune --live` on the lab's kernel. The lab has no congestion, so the benchmarks read the settings back."""

import pytest
from test_lab_rollout import fleet  # noqa: F401

PARAMETERS = "/sys/kernel/debug/mlx5/*/cc_params"
STATE = f"grep -r . {PARAMETERS} | sort"
# Prints a rate that is higher the shorter the first NIC's timer is.
RATE = f"set -- {PARAMETERS}; read -r timer <$1/rp_time_reset; echo $((100000 / timer))"
# Ends at once with today's settings, and with any others says so and hangs.
HANG = f"set -- {PARAMETERS}; grep -qx 300 $1/rp_time_reset || {{ touch /lab/hanging; sleep 6001; }}; echo 1"
SWITCHES = (
    "--intent roce.toml --set-switches 'echo $ROCECTL_ECN_MIN_BYTES >switch' "
    "--restore-switches 'echo start >switch'"
)


def start_hanging(lab, flags=""):
    (lab.shared / "hanging").unlink(missing_ok=True)
    job = lab.start(f"exec rocectl tune --live --yes --benchmark '{HANG}' {flags}")
    lab.wait_until(lambda: (lab.shared / "hanging").exists() or job.is_done(), "a trial")
    assert not job.is_done(), job.wait().stderr
    return job


@pytest.fixture
def start(lab):
    """Every DCQCN parameter, before the test."""
    return lab.output(STATE)


def test_an_interrupted_search_restores_nics_and_switches_and_then_resumes(lab, start):
    lab.output("rocectl init >roce.toml")
    job = start_hanging(lab, f"{SWITCHES} --out tuned")
    assert lab.output(STATE) != start
    assert int(lab.output("cat switch")) >= 1000
    stopped = job.stop("TERM")
    assert stopped.returncode == 2 and "resumes the search from the 1 run" in stopped.stderr
    assert (lab.output(STATE), lab.output("cat switch")) == (start, "start\n")
    assert lab.run("pgrep -x sleep -a | grep 6001").returncode == 1

    # Killed outright, it leaves the NICs to the journal.
    killed = start_hanging(lab, f"{SWITCHES} --out tuned").stop("KILL")
    assert "resuming, with 1 run already done" in killed.stderr
    assert lab.output(STATE) != start
    lab.output("rocectl rollback")
    assert lab.output(STATE) == start


def test_a_search_finds_what_the_benchmark_rewards_and_leaves_it_to_apply(lab, start):
    search = f"--objective throughput --trials 1 --benchmark '{RATE}' --out tuned --format json"
    result = lab.json(f"rocectl tune --live --yes {search}")
    figures = result["workloads"][0]["figures"]
    assert (result["verdict"], figures["benchmark"]["before"]["mean"]) == ("better", 333)
    assert figures["paused_ns"]["after"]["max"] == figures["loss_events"]["after"]["max"] == 0
    assert lab.output(STATE) == start
    lab.output("rocectl apply --yes tuned/intent.toml")
    assert int(lab.output(RATE)) == figures["benchmark"]["after"]["mean"]


def test_a_failing_benchmark_or_way_back_changes_nothing(lab, start):
    failing = HANG.replace("sleep 6001", "exit 3")
    result = lab.run(f"rocectl tune --live --yes --benchmark '{failing}'")
    assert result.returncode == 2 and "--benchmark: it ended with exit status: 3" in result.stderr
    assert lab.output(STATE) == start

    writes = lab.writes()
    flags = "--intent roce.toml --set-switches 'touch set' --restore-switches false --benchmark 'echo 1'"
    result = lab.run(f"rocectl init >roce.toml; rocectl tune --live --yes {flags}")
    assert result.returncode == 2 and "nothing was changed" in result.stderr
    assert lab.writes() == writes and lab.run("test -e set").returncode == 1


def test_other_hosts_are_restored_after_an_interruption(fleet):  # noqa: F811
    before = fleet.output(STATE)
    job = start_hanging(fleet, "--hosts 'node[0-1]' --ssh-config client --remote-binary /run/bin/rocectl")
    assert fleet.output(f"cat {PARAMETERS}/rp_time_reset | grep -cx 300") == "2\n"
    assert job.stop("TERM").returncode == 2
    assert fleet.output(STATE) == before
    assert fleet.run("ls journal?/*.json").stdout == ""
