"""What the tests that change the lab's NICs share."""

APPLY = "rocectl apply --yes --allow-disruption"
FAULTS = "/sys/kernel/debug/rocelab"

# Everything readable about a port, through tools that are not ours.
WITNESS = """
witness() {
    for object in ets pfc app buffer maxrate dcbx; do dcb -N $object show dev $1; done
    ethtool -a $1
    ethtool --get-tunable $1 pfc-prevention-tout
    local pci=$(readlink /sys/class/net/$1/device) cm=/sys/kernel/config/rdma_cm/rxe${1#lab}
    mkdir -p $cm
    grep -r . /sys/class/net/$1/mtu /sys/kernel/debug/mlx5/${pci##*/}/cc_params $cm
    rmdir $cm
}
"""

# dcb 6.1 now and then fails a set with "Protocol error" on a slow guest.
RETRYING_DCB = 'dcb() { command dcb "$@" || command dcb "$@" || command dcb "$@"; }\n'

ONE_PORT = '[scope]\nnics = ["lab0"]\n'


def hand_to_firmware(port):
    """`dcb` cannot send the mode of 0 that does this."""
    intent = f'version = 1\ndcbx = "firmware"\nscope.nics = ["{port}"]'
    check = f"dcb dcbx show dev {port} | grep -x 'cee ieee '"
    return f"echo '{intent}' | ROCECTL_STATE_DIR=$PWD/setup {APPLY} -; {check}"


def prepare(lab):
    """Gives the lab an empty journal, and the lossless preset for lab0 in `roce.toml`."""
    lab.output("rm -rf /var/lib/rocectl; rocectl init >roce.toml\n" + append("roce.toml", ONE_PORT))
    return lab


def append(path, text):
    return f"cat >>{path} <<'END'\n{text}\nEND\n"


def witness(lab, port="lab0"):
    return lab.output(f"{WITNESS}witness {port}")


def statuses(lab):
    return [change["status"] for change in lab.json("rocectl rollback --list --format json")["changes"]]


def refused(lab, script):
    """What a script that must fail with status 2 said."""
    result = lab.run(script)
    assert result.returncode == 2, result.stdout + result.stderr
    return " ".join(result.stderr.split())
