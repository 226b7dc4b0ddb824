"""A search through a real Slurm."""

import json

from support import REPOSITORY, ROCECTL, need, need_root, rocectl, run

NAMESPACES = "unshare --net --uts --pid --fork --mount-proc --kill-child".split()
SEARCH = ["tune", REPOSITORY / "examples/scenarios/late-ecn.toml", "--trials", "9", "--format", "json"]
# Runs on the node. The first job to get here cancels itself, as if it had been preempted.
UNLUCKY = 'if mkdir cancelled 2>/dev/null; then scancel "$SLURM_JOB_ID"; exec sleep 600; fi; exec "$@"\n'


def test_a_search_through_slurm_survives_a_cancelled_job_and_equals_a_local_one(tmp_path):
    need("munged", "slurmctld", "slurmd", "srun", "ip", "unshare")
    need_root()
    (tmp_path / "unlucky").write_text(UNLUCKY)
    launched = [ROCECTL, *SEARCH, "--launcher", "srun -n1 sh unlucky", "--out", "tuned"]
    result = run(*NAMESPACES, REPOSITORY / "tests/system/with-slurm", *launched, cwd=tmp_path, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "retrying a lost trial" in result.stderr

    runs = len((tmp_path / "tuned/search.jsonl").read_text().splitlines()) - 1
    jobs = (tmp_path / "jobs.log").read_text()
    assert jobs.count("JobState=CANCELLED") == 1
    assert jobs.count("JobId=") > runs / 2 > 9
    assert json.loads(result.stdout) == json.loads(rocectl(*SEARCH, "--out", tmp_path / "local").stdout)
