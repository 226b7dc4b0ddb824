"""Runs the Rust tests that read the corpus, which `cargo test` alone leaves out."""

import re

import pytest
from support import CORPUS, REPOSITORY, run


def test_corpus():
    if not CORPUS.is_dir():
        pytest.skip(f"no corpus at {CORPUS}; set ROCECTL_CORPUS")
    result = run("cargo", "test", "--workspace", "--locked", "--", "--ignored", cwd=REPOSITORY, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    assert sum(map(int, re.findall(r"(\d+) passed", result.stdout))) > 0
