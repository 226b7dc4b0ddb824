"""`rocectl capture` against `tshark -T fields` on generated RoCE traffic.

Usage: python3 benches/capture.py PATH_TO_TSHARK
"""

import json
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import ROCECTL, Command, compare, measure

PACKETS = 500_000
FLOWS = 64
SNAP_LENGTH = 128
FIELDS = [
    "ip.src",
    "ip.dst",
    "ip.dsfield",
    "infiniband.bth.opcode",
    "infiniband.bth.destqp",
    "infiniband.bth.psn",
]
WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, ACKNOWLEDGE = 6, 7, 8, 17


def frame(source: int, destination: int, number: int, opcode: int, queue_pair: int, psn: int) -> bytes:
    rest = {WRITE_FIRST: bytes(16 + 1024), ACKNOWLEDGE: b"\x1f\0\0\0"}.get(opcode, bytes(1024)) + bytes(4)
    transport = struct.pack("!BBHII", opcode, 0, 0xFFFF, queue_pair, psn & 0xFFFFFF) + rest
    udp = struct.pack("!HHHH", 0xC000 + queue_pair, 4791, 8 + len(transport), 0)
    length = 28 + len(transport)
    ip = struct.pack(
        "!BBHHHBBHII", 0x45, 106, length, number & 0xFFFF, 0x4000, 64, 17, 0, source, destination
    )
    return struct.pack("!HIHIH", 0x200, destination, 0x200, source, 0x800) + ip + udp + transport


def traffic(packets: int) -> Iterator[bytes]:
    """Interleaved flows, each of which sends messages of eight packets and has every one acknowledged."""
    for number in range(packets):
        turn, flow = divmod(number, FLOWS)
        message, part = divmod(turn, 9)
        sender, receiver = 0xC0000200 + flow % 8 + 1, 0xC0000264
        psn = flow * 100_000 + message * 8 + min(part, 7)
        if part == 8:
            yield frame(receiver, sender, turn, ACKNOWLEDGE, 0x200 + flow, psn)
        else:
            opcode = {0: WRITE_FIRST, 7: WRITE_LAST}.get(part, WRITE_MIDDLE)
            yield frame(sender, receiver, turn, opcode, 0x100 + flow, psn)


def write(path: Path, packets: int, snap_length: int) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, 1))
        for micros, whole in enumerate(traffic(packets)):
            kept = whole[:snap_length]
            file.write(struct.pack("<IIII", *divmod(micros, 1_000_000), len(kept), len(whole)) + kept)


def main(tshark: str) -> int:
    met = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "roce.pcap")
        ours: Command = [ROCECTL, "capture", path, "--format", "json"]
        peer: Command = [tshark, "-n", "-r", path, "-T", "fields", *(f"-e{field}" for field in FIELDS)]

        # Memory first: holding tshark's output would raise the floor of every later measurement.
        peaks = []
        for packets in (PACKETS * 10, PACKETS):
            write(path, packets, SNAP_LENGTH)
            cost = measure(ours)
            result = json.loads(cost.stdout)
            assert (result["roce_packets"], len(result["flows"]), result["findings"]) == (
                packets,
                2 * FLOWS,
                [],
            )
            print(f"{packets} packets: at most {cost.peak_megabytes:.1f} MB, {cost.cpu_seconds:.2f} s")
            peaks.append(cost.peak_megabytes)
        met &= max(peaks) < 100 and peaks[0] <= 1.1 * peaks[1]

        for label, snap_length in (("headers only", SNAP_LENGTH), ("whole frames", 65535)):
            write(path, PACKETS, snap_length)
            mine, theirs = compare([ours, peer])
            assert theirs.stdout.count("\n") == json.loads(mine.stdout)["roce_packets"] == PACKETS
            ratio = theirs.cpu_seconds / mine.cpu_seconds
            print(
                f"{label}: {mine.cpu_seconds:.3f} s to tshark's {theirs.cpu_seconds:.1f} s, {ratio:.0f} times"
            )
            met &= ratio >= 100
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
