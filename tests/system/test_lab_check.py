"""Reads a real kernel. `dcb`, `ethtool`, `rdma`, `ibv_devinfo` and `strace` are the witnesses."""

import json
import re

CHECK = "rocectl check --format json"
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
LOSSLESS = """
for netdev in lab0 lab1; do
    dcb app add dev $netdev dscp-prio 26:3 48:6
    dcb pfc set dev $netdev prio-pfc 3:on
done
lab-wait-for-link lab0 lab1
"""
FIRMWARE_DCBX = "echo N > /sys/kernel/debug/rocelab/lab0/host_dcbx"
UNUSUAL = f"""
dcb app add dev lab0 dscp-prio 26:5 40:1 63:7
dcb pfc set dev lab0 prio-pfc 1:on 5:on delay 33
lab-wait-for-link lab0
dcb ets set dev lab0 prio-tc 0:2 1:1 5:4 7:0 tc-tsa all:strict 1:ets 4:ets 6:vendor tc-bw 1:30 4:70
dcb buffer set dev lab0 buffer-size 0:65664 2:99968
dcb buffer set dev lab0 prio-buffer 5:2
dcb maxrate set dev lab0 tc-maxrate 4:200Mbit
{FIRMWARE_DCBX}
ethtool -A lab0 rx on
ethtool --set-tunable lab0 pfc-prevention-tout 500
ip link set lab0 mtu 2200
echo 77 > /sys/kernel/debug/mlx5/0000:01:01.0/cc_params/rp_time_reset
"""


def entries(lab, flags=""):
    text = lab.output(f"rocectl snapshot {flags} -o - | tar xzO")
    return dict(re.findall(r"^(\S+) = (.*)$", text, re.MULTILINE))


def rules(report, severities=("error", "warning")):
    return {finding["rule"] for finding in report["findings"] if finding["severity"] in severities}


def ports(report, rule):
    found = (finding for finding in report["findings"] if finding["rule"] == rule)
    return {subject["port"] for finding in found for subject in finding["subjects"]}


def test_settings_made_with_dcb_read_back_equal(lab):
    lab.output(UNUSUAL)
    read = entries(lab)
    expected = {
        "dcb/lab0/app/dscp-prio": "26:5 40:1 63:7",
        "dcb/lab0/pfc/prio-pfc": "0:off 1:on 2:off 3:off 4:off 5:on 6:off 7:off",
        "dcb/lab0/pfc/delay": "33",
        "dcb/lab0/ets/prio-tc": "0:2 1:1 2:2 3:3 4:4 5:4 6:6 7:0",
        "dcb/lab0/ets/tc-tsa": "0:strict 1:ets 2:strict 3:strict 4:ets 5:strict 6:vendor 7:strict",
        "dcb/lab0/ets/tc-bw": "0:0 1:30 2:0 3:0 4:70 5:0 6:0 7:0",
        "dcb/lab0/buffer/prio-buffer": "0:0 1:1 2:0 3:0 4:0 5:2 6:0 7:0",
        "dcb/lab0/buffer/buffer-size": "0:65664b 1:262016b 2:99968b 3:0b 4:0b 5:0b 6:0b 7:0b",
        "dcb/lab0/dcbx": "cee ieee",
        "ethtool/lab0/pause": "rx on tx off",
        "ethtool/lab0/pfc-prevention-tout": "500",
        "link/lab0/pci": "0000:01:01.0",
        "pci/0000:01:01.0/bridge": "0000:00:02.0",
        "/sys/kernel/debug/mlx5/0000:01:01.0/cc_params/rp_time_reset": "77",
    }
    assert {key: read.get(key) for key in expected} == expected
    # This dcb hands the kernel bytes a second, which the kernel takes for kbit/s.
    assert "4:25000000Kbit" in read["dcb/lab0/maxrate/tc-maxrate"]

    # Were any setting read differently from the tools' own output, the two would be reported as in conflict.
    lab.output("""
        rocectl snapshot -o snapshot
        for command in "dcb "{pfc,ets,app,buffer,maxrate,dcbx}" show dev lab0" "ethtool "{-a,-i}" lab0" \
            ibv_devinfo "rdma link" "ip address show dev lab0"; do
            echo "root@lab-host:~# $command"; $command
        done > tools.txt
        sed 's/delay 33/delay 34/' tools.txt > altered.txt
    """)
    every = ("error", "warning", "info")
    assert not rules(lab.json(f"{CHECK} snapshot tools.txt"), every) & {
        "readings-conflict",
        "line-not-understood",
    }
    assert "readings-conflict" in rules(lab.json(f"{CHECK} snapshot altered.txt"), every)


def test_counters_and_queue_pairs_match_the_tools(lab):
    lab.output(LOSSLESS + "lab-traffic --tclass=106 -n 20")
    read = entries(lab)
    printed = dict(re.findall(r"(\w+(?:prio3|rdma)\w+): (\d+)", lab.output("ethtool -S lab0")))
    assert int(printed["tx_prio3_bytes"]) > 20 * 16384
    assert {name: read[f"ethtool/lab0/statistics/{name}"] for name in printed} == printed

    lab.start("rping -s -a 192.0.2.2")
    lab.output("until rdma resource show cm_id | grep LISTEN; do sleep 0.1; done")
    lab.start("rping -c -v -a 192.0.2.2 | { read -r; sleep 600; }")
    lab.output("until rdma resource show qp link rxe0 | grep 'RC state RTS'; do sleep 0.1; done")
    read = entries(lab)
    (pair,) = [pair for pair in lab.json("rdma -j resource show qp link rxe0") if pair["type"] == "RC"]
    assert read[f"rdma/rxe0/1/qp/{pair['lqpn']}"] == (
        f"type RC state RTS rqpn {pair['rqpn']} pid {pair['pid']} comm rping"
    )
    assert any(
        key.startswith("rdma/rxe0/1/cm-id/") and "dst-addr 192.0.2.2:7174" in read[key] for key in read
    )
    assert "rping" in lab.output("rocectl show --port lab0 --qps")


def test_real_loss_is_diagnosed_and_a_clean_link_is_not(lab):
    lab.output(LOSSLESS)
    under_load = f"{CHECK} -- lab-traffic --tclass=106"
    # A long timeout keeps a starved guest from retransmitting without loss.
    assert rules(lab.json(f"{under_load} -u 22")) == set()
    lab.output("tc qdisc add dev lab0 root netem loss 5%")
    report = lab.json(f"{under_load} -u 17")
    assert "lab1" in ports(report, "loss-without-flow-control")
    assert report["verdict"] == "faults"


def test_a_snapshot_gives_the_same_findings_as_the_live_host(lab):
    def judged(report, *fields):
        return [[finding[field] for field in ("rule", "severity", *fields)] for finding in report["findings"]]

    def quoted(report):
        return [quote["text"] for finding in report["findings"] for quote in finding["evidence"]]

    lab.output(UNUSUAL + "rocectl snapshot --probe -o plain; rocectl snapshot --probe --redact -o redacted")
    live, plain, redacted = (lab.json(f"{CHECK} {what}") for what in ("--probe", "plain", "redacted"))
    assert len(rules(live)) >= 3
    assert judged(plain, "subjects", "message", "fix") == judged(live, "subjects", "message", "fix")
    assert (quoted(plain), plain["undecided"], plain["passed"]) == (
        quoted(live),
        live["undecided"],
        live["passed"],
    )
    assert (judged(redacted, "message"), redacted["passed"]) == (judged(live, "message"), live["passed"])
    private = ("lab-host", "192.0.2.", "c000:020", "b0:5e:ed", "fe5e:ed1")
    for name, expected in (("plain", private), ("redacted", ())):
        text = lab.output(f"tar xzOf {name}")
        assert tuple(word for word in private if word in text) == expected


def test_a_plain_check_writes_nothing_and_starts_nothing(lab):
    def changes(flags):
        trace = lab.output(f"strace -f -o trace rocectl check --fail-on never {flags} >/dev/null; cat trace")
        calls = re.findall(r"^\d+ +((\w+)\(.*)$", trace, re.MULTILINE)[1:]
        assert any("RTM_GETDCB" in line for line, _ in calls)
        return [line for line, name in calls if not is_harmless(name, line)]

    assert changes("") == []
    assert [line.split("(")[0] for line in changes("--probe")] == ["mkdir", "rmdir"] * 2
    assert lab.writes() == 0
    assert lab.output("ls /sys/kernel/config/rdma_cm") == ""


def is_harmless(name, line):
    """Whether a system call is known to change nothing outside the process."""
    always = """
        access arch_prctl brk clock_gettime close exit_group fcntl fstat futex getcwd getdents64 getrandom
        gettid lseek madvise mmap mprotect mremap munmap newfstatat poll pread64 prlimit64 read readlink
        recvfrom rseq rt_sigaction rt_sigprocmask sched_getaffinity set_robust_list set_tid_address
        sched_yield sigaltstack statx
    """
    only_if = {
        "openat": r"O_RDONLY(?!.*O_(CREAT|TRUNC))",
        "clone3": "CLONE_THREAD",
        "write": r"^write\([12],",
        "socket": "AF_NETLINK",
        "connect": "AF_NETLINK",
        # strace does not name RDMA netlink's requests; these are GET, PORT_GET and RES_CM_ID_GET.
        # In generic netlink the first byte is the command: GETFAMILY, and ethtool's MODULE_EEPROM_GET.
        "sendto": r'nlmsg_type=(RTM_GET|0x140[15b]|nlctrl, [^"]*"\\x03|ethtool, [^"]*"\\x1f)',
        # strace does not decode ethtool's commands either, but the driver counts the ones that write.
        "ioctl": "SIOCETHTOOL|TCGETS|TIOCGWINSZ|FIONREAD",
    }
    return name in always.split() or name in only_if and re.search(only_if[name], line)


def test_the_rdma_cm_tos_is_read_only_when_visible_or_probed(lab):
    folder = "/sys/kernel/config/rdma_cm/rxe0"
    tos = f"{folder}/ports/1/default_roce_tos"
    lab.output(f"{LOSSLESS} mkdir {folder}; echo 106 > {tos}")
    assert entries(lab)[tos] == "106"
    lab.output(f"rmdir {folder}")
    assert tos not in entries(lab)
    assert ports(lab.json(f"{CHECK} --probe"), "roce-not-lossless") == {"lab1"}


def test_without_root_it_reads_the_rest_and_says_what_root_would_add(lab):
    lab.output(LOSSLESS + "dcb pfc set dev lab0 prio-pfc all:on; lab-wait-for-link lab0 lab1")
    assert ports(lab.json(f"{AS_NOBODY} {CHECK}"), "pfc-all-priorities") == {"lab0"}
    result = lab.run(f"{AS_NOBODY} rocectl check --probe --verbose --dscp 26")
    assert "sudo rocectl check" in result.stdout
    assert "--probe failed on rxe0: it needs root" in result.stderr


def test_a_vlan_on_a_bond_is_followed_down_to_each_member(lab):
    try:
        lab.output("""
            ip link add storage type bond mode active-backup
            ip link set lab2 master storage; ip link set lab3 master storage; ip link set storage up
            ip link add link storage name tenant up type vlan id 100 egress-qos-map 2:3
            ip address add 198.51.100.1/24 dev tenant
            rdma link add rxe2 type rxe netdev storage
            dcb pfc set dev lab3 prio-pfc all:on; lab-wait-for-link lab2 lab3 storage
        """)
        read = entries(lab)
        assert (read["link/tenant/lower"], read["link/storage/lower"]) == ("storage", "lab2 lab3")
        assert (read["link/tenant/vlan-id"], read["link/tenant/egress-qos-map"][:12]) == (
            "100",
            "0:0 1:0 2:3 ",
        )
        assert ports(lab.json(CHECK), "pfc-all-priorities") == {"lab3"}
    finally:
        lab.run("ip link delete storage")


def test_lldpad_is_noticed_beside_firmware_dcbx(lab):
    assert entries(lab)["process/lldpad"] == "not running"
    lab.start("lldpad -p -f lldpad.conf")
    # Left to run, it takes the port back from the firmware at a time of its choosing.
    lab.output(f"until pid=$(lldptool -p); do sleep 0.1; done; kill -STOP $pid; {FIRMWARE_DCBX}")
    assert "lab0" in ports(lab.json(f"{AS_NOBODY} {CHECK}"), "dcbx-two-owners")


def test_a_sysroot_gets_netlink_only_in_its_own_network_namespace(lab):
    bind = "mkdir -p host/sys; mount --bind /sys host/sys"
    read = "rocectl snapshot --sysroot host -o - | tar xzO"
    assert "dcb/lab0/pfc/prio-pfc = " in lab.output(f"unshare --mount sh -c '{bind}; {read}'")
    elsewhere = lab.output(f"unshare --mount --net sh -c '{bind}; mount -t sysfs none /sys; {read}'")
    assert "/sys/class/net/lab0/mtu = 4200" in elsewhere and "dcb/" not in elsewhere


def test_the_collecting_script_is_read_whole_and_changes_nothing(lab):
    lab.output(UNUSUAL)
    settings = {key: value for key, value in entries(lab).items() if key.startswith("dcb/")}
    lab.output("rocectl check --script > /tmp/collect.sh && sh /tmp/collect.sh > /tmp/collected.txt")
    assert settings == {key: value for key, value in entries(lab).items() if key.startswith("dcb/")}
    collected = json.loads(lab.output(f"{CHECK} --fail-on never --dscp 26 /tmp/collected.txt"))
    live = json.loads(lab.output(f"{CHECK} --fail-on never --dscp 26 --interval 1s"))
    assert collected["unread"] == [] and rules(collected) == rules(live) and rules(live)
    assert {it["rule"] for it in collected["undecided"]} <= {it["rule"] for it in live["undecided"]}
