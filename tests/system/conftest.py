import os
from pathlib import Path

import pytest
from lab import PROGRAMS, boot
from sshd import Sshds
from support import ROCECTL, need


def pytest_itemcollected(item):
    if "booted_lab" in item.fixturenames:
        item.add_marker("lab")


def pytest_collection_modifyitems(items):
    """The lab's files are the long ones. With the short ones last, the workers end together."""
    files = {item.path for item in items if item.get_closest_marker("lab")}
    items.sort(key=lambda item: item.path not in files)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The corpus is other people's files, which a clone does not have.
    if report.skipped and os.environ.get("CI") and item.path.name != "test_corpus.py":
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def booted_lab():
    need(*PROGRAMS)
    with boot(Path(ROCECTL)) as guest:
        yield guest


@pytest.fixture
def lab(booted_lab):
    """The guest of `lab/__init__.py`, which is booted once, with its NICs as after a fresh driver load."""
    booted_lab.reset()
    return booted_lab


@pytest.fixture
def sshds(tmp_path):
    """OpenSSH servers to start on loopback; see `sshd.py`."""
    (tmp_path / "sshd").mkdir()
    servers = Sshds(tmp_path / "sshd")
    yield servers
    servers.close()
