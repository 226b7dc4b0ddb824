"""Huge and hostile inputs, under a cap on memory and time."""

import gzip
import io
import resource
import subprocess
import tarfile
import zipfile

import pytest
from support import REPOSITORY, ROCECTL, run

GIGABYTE = 1 << 30
HEALTHY = (REPOSITORY / "examples/host/healthy.txt").read_bytes()


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


def capped(*arguments, **options):
    result = run(ROCECTL, *arguments, preexec_fn=cap_memory, **options)
    assert result.returncode in (0, 1, 2) and "panicked" not in result.stderr, result.stderr
    return result


def check_stream(unit, size, tail=b""):
    """Pipes `size` bytes of a repeated unit to `check -`, which may stop reading early."""
    chunk = unit * max(1, (1 << 20) // len(unit))
    process = subprocess.Popen(
        [ROCECTL, "check", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=cap_memory,
    )
    try:
        for _ in range(size // len(chunk)):
            process.stdin.write(chunk)
    except BrokenPipeError:
        pass
    output = process.communicate(tail, timeout=120)[0].decode()
    return process.returncode, output


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        (b"\0", "binary data"),
        (b"x", "nothing in it was recognised"),
        (b"step 1200 of 9000, loss 0.4312, " * 6 + b"\n", "nothing in it was recognised"),
    ],
    ids=["zeros", "one line", "an unrelated log"],
)
def test_a_gigabyte_of_nothing_gets_a_clear_message(unit, message):
    status, output = check_stream(unit, GIGABYTE)
    assert (status, message in output) == (2, True), output


@pytest.mark.parametrize(
    "unit",
    [
        HEALTHY,
        b"\n",
        b"ops@login:~$ ls -l /var/log/slurm\n",
        b"a1: b2: c3: a line behind prefixes\n",
        b"[" * 100 + b"\n",
    ],
    ids=["readings", "blank lines", "prompts", "prefixes", "brackets"],
)
def test_evidence_after_a_flood_is_still_read(unit):
    status, output = check_stream(unit, 40 << 20, tail=HEALTHY)
    assert (status, "Verdict: ok" in output) == (0, True), output


def test_a_gzip_bomb_is_refused(tmp_path):
    bomb = tmp_path / "bomb.gz"
    bomb.write_bytes(gzip.compress(b"x" * (1 << 20)) * 4096)
    result = capped("check", bomb)
    assert result.returncode == 2 and "bomb.gz" in result.stderr and "expands more than" in result.stderr


def test_a_zip_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index in range(20):
            archive.writestr(f"{index}.txt", b"x" * (16 << 20))
    result = capped("check", tmp_path / "bomb.zip")
    assert result.returncode == 2 and "expands more than" in result.stderr


def test_nested_archives_have_a_limit(tmp_path):
    data = HEALTHY
    for _ in range(50):
        data = gzip.compress(data)
    (tmp_path / "deep.gz").write_bytes(data)
    result = capped("check", tmp_path / "deep.gz")
    assert result.returncode == 2 and "nested more than" in result.stderr


def test_paths_in_an_archive_are_only_labels(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    with tarfile.open(work / "up.tar", "w") as archive:
        member = tarfile.TarInfo("../escaped.txt")
        member.size = len(HEALTHY)
        archive.addfile(member, io.BytesIO(HEALTHY))
    assert "Verdict: ok" in capped("check", "up.tar", cwd=work).stdout
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["up.tar", "work"]


@pytest.mark.parametrize(
    "content",
    [
        "[" * 1_000_000,
        '{"PORT":' * 200_000,
        "class-of-service {\n" + "a {\n" * 200_000,
        "- set:\n    interface:\n      x: " + "[" * 200_000,
        "nv set qos roce mode lossless\nnv set interface swp1-999999999 link mtu 9216\n",
        "nv set qos roce mode lossless\n" + "nv set interface swp1-999s1-999 link mtu 9216\n" * 1000,
        "hostname a\ninterface Ethernet1-999999999\n   priority-flow-control on\n",
        "graph g {" + "subgraph {" * 200_000,
        "$ cat " + "{1..999999999}" * 8 + "\n1\n",
    ],
    ids=["json list", "json", "braces", "yaml", "range", "many ranges", "eos range", "dot", "shell"],
)
def test_deep_nesting_and_huge_ranges_end_quickly_with_a_message(tmp_path, content):
    (tmp_path / "input.txt").write_text(content)
    result = capped("check", tmp_path / "input.txt", timeout=20)
    assert "input.txt" in result.stdout + result.stderr
