"""Runs the commands of docs/walkthrough.md."""

import os
import re

from support import REPOSITORY, ROCECTL, need, run


def test_the_broken_example_ends_tuned_and_clean(tmp_path):
    need("jq")
    (tmp_path / "rocectl").symlink_to(ROCECTL)
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/walkthrough.md").read_text(), re.DOTALL)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    result = run("bash", "-eo", "pipefail", "-c", "".join(blocks), cwd=REPOSITORY, env=environment)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr
    assert re.findall(r"^Verdict: (\w+)", result.stdout, re.MULTILINE) == ["faults", "ok"]
    assert "PROPOSED" in result.stdout and "Better:" in result.stdout
