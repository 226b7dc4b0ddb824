"""A made-up sysfs tree with ConnectX ports, for `--sysroot`."""

from pathlib import Path

HW_COUNTERS = """
duplicate_request implied_nak_seq_err lifespan local_ack_timeout_err np_cnp_sent np_ecn_marked_roce_packets
out_of_buffer out_of_sequence packet_seq_err req_cqe_error req_transport_retries_exceeded resp_cqe_error
rnr_nak_retry_err roce_adp_retrans roce_slow_restart_cnps rp_cnp_handled rp_cnp_ignored rx_icrc_encapsulated
rx_read_requests rx_write_requests
""".split()


class Sysroot:
    """Port N is the netdev `ensNnp0` under the RDMA device `mlx5_N`."""

    def __init__(self, path: Path, ports: int) -> None:
        self.path = path
        self.write("etc/hostname", "gpu-01")
        for number in range(ports):
            self.add_port(number)

    def add_port(self, number: int) -> None:
        netdev = f"ens{number}np0"
        files = {
            "link_layer": "Ethernet",
            "state": "4: ACTIVE",
            "gids/3": f"0000:0000:0000:0000:0000:ffff:c000:02{number + 1:02x}",
            "gid_attrs/types/3": "RoCE v2",
            "gid_attrs/ndevs/3": netdev,
            **{f"counters/port_{way}_{unit}": "0" for way in ("xmit", "rcv") for unit in ("data", "packets")},
            **{f"hw_counters/{name}": "0" for name in HW_COUNTERS},
        }
        for name, text in files.items():
            self.set(number, name, text)
        for name, text in {"mtu": "9000", "speed": "400000", "operstate": "up"}.items():
            self.write(f"sys/class/net/{netdev}/{name}", text)

    def device(self, number: int) -> Path:
        return self.path / f"sys/class/infiniband/mlx5_{number}"

    def set(self, number: int, name: str, value: object) -> None:
        self.write(self.device(number) / "ports/1" / name, value)

    def write(self, name: str | Path, value: object) -> None:
        """As in sysfs, a reader never sees half a value."""
        path, draft = self.path / name, self.path / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(f"{value}\n")
        draft.replace(path)
