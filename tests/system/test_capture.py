"""tshark and rocectl read the frames that rocectl builds, and must agree."""

import json

import pytest
from support import REPOSITORY, need, rocectl, run

FRAMES = REPOSITORY / "tests/data/one-of-each.pcap"
PRIORITIES = range(8)


@pytest.fixture(scope="module")
def ours():
    return json.loads(rocectl("capture", FRAMES, "--speed", "1G", "--format", "json").stdout)


def tshark(wanted, *fields):
    need("tshark")
    flags = [word for field in fields for word in ("-e", field)]
    result = run("tshark", "-n", "-r", FRAMES, "-Y", wanted, "-T", "fields", *flags)
    assert result.returncode == 0, result.stderr
    return [line.split("\t") for line in result.stdout.splitlines()]


def numbers(cells):
    words = [word for cell in cells for word in cell.split(",") if word]
    return [int(word == "True") if word in ("True", "False") else int(word, 0) for word in words]


def each(field):
    return [field.format(priority) for priority in PRIORITIES]


def test_nothing_is_malformed():
    # RoCE sends no UDP checksum, which tshark objects to over IPv6.
    complaints = tshark("_ws.malformed || _ws.expert.severity >= warning", "_ws.expert.message")
    assert [text for [text] in complaints if text != "Illegal checksum value (0)"] == []


def test_pauses(ours):
    pfc = tshark("macc.opcode == 0x0101", "macc.cbfc.enbv", *each("macc.cbfc.pause_time.c{}"))
    assert [numbers(row) for row in pfc] == [[0x28, 0, 0, 0, 65535, 0, 1000, 0, 0], [0x08] + [0] * 8]
    [[sender, quanta]] = tshark("macc.opcode == 1", "eth.src", "macc.pause_time")
    three, five, every = ours["pauses"]
    assert (three["priority"], three["xoff_frames"], three["xon_frames"]) == (3, 1, 1)
    assert (five["priority"], five["paused_ns"]) == (5, 1000 * 512)
    assert (every["sender"], every["paused_ns"]) == (sender, int(quanta) * 512)


def test_cee(ours):
    def field(*names):
        [row] = tshark("lldp.dcbx.proto == 2", *(f"lldp.dcbx.feature.{name}" for name in names))
        return numbers(row)

    cee = ours["lldp_peers"][0]["cee"]
    assert field(*each("pfc.prio{}")) == [priority in cee["pfc"]["priorities"] for priority in PRIORITIES]
    assert field("pfc.numtcs") == [cee["pfc"]["capability"]]
    assert field("willing")[:2] == [cee["ets"]["willing"], cee["pfc"]["willing"]]
    assert field(*each("pg.pgid_prio{}")) == cee["ets"]["priority_class"]
    assert field(*each("pg.per{}")) == cee["ets"]["bandwidth_percent"]
    assert field("app.proto") == [entry["protocol"] for entry in cee["applications"]]
    assert field("app.prio") == [entry["priority"] for entry in cee["applications"]]
    assert field("app.sf") == [entry["selector"] == "any_port" for entry in cee["applications"]]


def test_roce(ours):
    rows = tshark("infiniband", "infiniband.bth.opcode", "infiniband.bth.destqp", "infiniband.aeth.syndrome")
    assert [numbers(row) for row in rows] == [[7, 20], [129, 10], [17, 10, 0x60], [7, 20], [7, 20]]
    assert (ours["opcodes"], ours["naks"]) == ({"7": 3, "17": 1, "129": 1}, 1)
    [row] = tshark("vlan", "vlan.id", "vlan.priority", "ip.dsfield.dscp", "ip.dsfield.ecn")
    marking = ours["flows"][0]["markings"][0]
    assert (numbers(row), marking["ecn"]) == ([marking["vlan"], marking["pcp"], marking["dscp"], 3], "ce")
