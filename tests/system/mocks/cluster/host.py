"""Stands in for rocectl on a host of the made-up cluster. The file `bad` names a NIC that loses packets."""

import os
import sys

name, bootstrap = sys.argv[1:]
script = sys.stdin.buffer.read(int(bootstrap.split("count=")[1].split()[0])).decode()
request = sys.stdin.buffer.read(int(script.split("input_bytes=")[1].split()[0]))
bad = open("bad").read() if os.path.exists("bad") else None


def counters(second, lost):
    text = f"@reading 2026-03-17T03:00:{second:02}Z\n"
    for device in ("mlx5_0", "mlx5_1"):
        for counter, value in (("packet_seq_err", lost * (device == bad)), ("out_of_sequence", 0)):
            text += f"/sys/class/infiniband/{device}/ports/1/hw_counters/{counter} = {value}\n"
    return text


def perftest(command):
    text = f"@output {' '.join(command)}\n"
    if "--help" in command:
        return text + "|   --flow_label=<fl0,fl1,fl2,...>  Set the flow label\n"
    with open("traffic", "a") as log:
        print(*command, file=log)
    if os.path.exists("complaint"):
        return f"{text}| {open('complaint').read()}\n"
    rate = 5610 if command[2] == bad and command[-1].startswith("10.") else 11650
    heading = "#bytes  #iterations  BW peak[MB/sec]  BW average[MB/sec]  MsgRate[Mpps]"
    return f"{text}| {heading}\n| 65536  {rate * 96}  0.00  {rate}.00  {rate / 62500:.6f}\n"


start = f"rocectl snapshot 1\n@host {name}\n@reading 2026-03-17T03:00:00Z\n{open('settings').read()}"
start += counters(0, 0) + counters(10, 41290)
sys.stdout.buffer.write(b"rocectl-remote: running\n")
if request:
    import json

    commands = json.loads(request)["commands"]
    if len(commands) > 1 and os.path.exists("crashes"):
        sys.exit(255)
    sys.stdout.buffer.write(f"{start}{''.join(map(perftest, commands))}@end\n".encode())
else:
    import io
    import tarfile

    member, text = tarfile.TarInfo("snapshot.txt"), f"{start}@end\n".encode()
    member.size = len(text)
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|gz") as archive:
        archive.addfile(member, io.BytesIO(text))
