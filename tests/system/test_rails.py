"""`verify --all-rails`, `--bisect` and the page that uses them, on the made-up cluster of `cluster.py`."""

import os
import re
import signal
import subprocess
from pathlib import Path

import cluster
import pytest
from promises import as_promised, valid
from sshd import wait_until
from support import REPOSITORY, ROCECTL, rocectl, run

HOSTS = ["--hosts", "gpu-[01-08]"]


def without_times(text):
    """The time between two readings differs from run to run, and so do the rates over it."""
    return re.sub(r"\b[0-9.]+(m?s|[kMG]? a second|[kMG]?/s)\b", "", " ".join(text.split()))


def test_the_page_leads_from_a_halved_all_reduce_to_the_part(tmp_path):
    environment = cluster.build(tmp_path / "cluster")
    (tmp_path / "rocectl").symlink_to(ROCECTL)
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    page = (REPOSITORY / "docs/halved.md").read_text()
    steps = re.findall(r"```console\n\$ ((?:.*\\\n)*.*)\n((?s:.*?))```", page)
    assert len(steps) == page.count("```") // 2 >= 5
    for number, (command, shown) in enumerate(steps, 1):
        if number == len(steps):
            (tmp_path / "cluster/gpu-06/bad").unlink()
        command = command.replace("--interval 10s", "--interval 1s")
        result = run("sh", "-c", f"exec 2>&1; {command}", cwd=tmp_path, env=environment)
        printed = without_times(result.stdout)
        for part in shown.split("...\n"):
            assert without_times(part) in printed, f"{command}\n{part}\n{result.stdout}"
    assert result.returncode == 0


def test_a_dry_run_from_snapshots_reaches_no_host_and_sweeps_source_ports(tmp_path):
    environment = cluster.build(tmp_path)
    for host in cluster.HOSTS:
        settings = (tmp_path / host / "settings").read_text()
        text = f"rocectl snapshot 1\n@host {host}\n@reading 2026-03-17T03:00:00Z\n{settings}@end\n"
        (tmp_path / f"{host}.txt").write_text(text)
    dry_run = ["verify", "--dry-run", "--format", "json", *tmp_path.glob("*.txt")]
    environment["PATH"] = ""
    planned = as_promised("verify-dry-run", rocectl(*dry_run, "--all-rails", env=environment).stdout)
    assert len(planned["ports"]) == 16 and [len(it["commands"]) for it in planned["rounds"]] == [32] * 4
    far = " ".join(command["command"] for command in planned["rounds"][-1]["commands"])
    assert len({it for labels in re.findall(r"--flow_label=(\S+)", far) for it in labels.split(",")}) >= 128
    one_rail = as_promised("verify-dry-run", rocectl(*dry_run, "--port", "mlx5_1", env=environment).stdout)
    assert one_rail["rounds"][0]["title"] == "pair: gpu-01 -> gpu-02"


def test_hosts_that_are_away_or_lack_a_nic_are_named_and_no_partner_is_blamed(tmp_path):
    environment = cluster.build(tmp_path, is_broken=False)
    settings = tmp_path / "gpu-02/settings"
    settings.write_text(settings.read_text().replace("4: ACTIVE", "1: DOWN", 1))
    (tmp_path / "gpu-04/crashes").touch()
    verify = ["verify", "--hosts", "gpu-[01-05,09]", "--all-rails", "--remote-binary", "rocectl"]
    unasked = rocectl(*verify, env=environment, stdin=subprocess.DEVNULL)
    assert unasked.returncode == 2 and not list(tmp_path.glob("*/traffic"))

    result = rocectl(*verify, "--yes", "--format", "json", env=environment)
    report = valid("verify-rails", result.stdout)
    left_out = [(it["device"], it["rail"], it["is_fault"]) for it in report["left_out"]]
    assert left_out == [("gpu-09", None, False), ("gpu-02", "mlx5_0", True), ("gpu-04", None, False)]
    assert result.returncode == 1 and not report["culprits"]
    assert {nic["device"] for nic in report["nics"] if nic["result"] != "pass"} == {"gpu-04"}


@pytest.mark.parametrize(
    ("complaint", "status", "parts"),
    [("Couldn't allocate MR", 1, ["all"]), ("Couldn't connect to 10.0.1.2:18515", 2, [])],
)
def test_perftest_that_runs_nowhere_blames_no_part_and_does_not_pass(tmp_path, complaint, status, parts):
    environment = cluster.build(tmp_path, is_broken=False)
    for host in cluster.HOSTS:
        (tmp_path / host / "complaint").write_text(complaint)
    flags = ["--all-rails", "--remote-binary", "rocectl", "--yes", "--format", "json"]
    result = rocectl("verify", "--hosts", "gpu-[01-03]", *flags, env=environment)
    report = valid("verify-rails", result.stdout)
    assert result.returncode == status and [it["part"] for it in report["culprits"]] == parts
    assert {nic["result"] for nic in report["nics"]} == {"undecided"}


def test_the_matrix_is_also_a_page(tmp_path):
    flags = ["--all-rails", "--port", "*_1", "--remote-binary", "rocectl", "--yes", "--format", "html"]
    page = rocectl("verify", "--hosts", "gpu-[05-07]", *flags, env=cluster.build(tmp_path)).stdout
    assert re.findall(r'title="([^"]*)" href="#finding-1"', page) == ["gpu-06 mlx5_1: verify-loss"]
    assert 'id="finding-1"' in page and "mlx5_0" not in page


@pytest.mark.parametrize("failure", ["exit 3", "exec sleep 60"])
def test_the_bisection_finds_a_host_that_fails_or_hangs_a_test(failure):
    command = f'! grep -qx n11 "$ROCECTL_HOSTFILE" || {failure}'
    flags = ["--run-timeout", "500ms" if "sleep" in failure else "1m", "--yes", "--format", "json"]
    result = rocectl("verify", "--hosts", "n[09-12]", "--bisect", command, *flags)
    assert result.returncode == 1 and as_promised("verify-bisect", result.stdout)["culprits"] == ["n11"]


def test_a_benchmark_that_does_not_start_blames_no_host():
    result = rocectl("verify", *HOSTS, "--bisect", "no-such-launcher", "--yes")
    assert result.returncode == 2 and "did not start" in result.stderr


def test_ctrl_c_ends_the_benchmark(tmp_path):
    command = [ROCECTL, "verify", *HOSTS, "--bisect", "sleep 60 & echo $! >new; mv new pid; wait", "--yes"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        wait_until((tmp_path / "pid").exists, "the benchmark runs")
        os.kill(process.pid, signal.SIGINT)
        assert "Verdict: incomplete" in process.communicate()[0] and process.returncode == 2
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
