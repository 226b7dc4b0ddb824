#!/bin/sh
# For HealthCheckProgram in slurm.conf: drains a node that has an error, too few NICs, a slow link or no RDMA device.
# Copy node.toml to /etc/rocectl, with your own number of NICs and their speed.
node=${SLURMD_NODENAME:-$(hostname -s)}
output=$(rocectl check --summary --intent "${ROCECTL_INTENT:-/etc/rocectl/node.toml}" 2>&1)
case $?:$output in
0:*) exit 0 ;;
1:*) reason=$(printf '%s\n' "$output" | tail -n 1) ;;
2:*"no RDMA device"*) reason="no RDMA device" ;;
*)
    # The check itself failed, as with a mistake in the intent. That must not drain a whole cluster.
    printf '%s\n' "$output" >&2
    exit 2
    ;;
esac

# A node that is already drained or down keeps its reason.
sinfo --noheader --nodes "$node" --format %T | grep -Eq 'drain|down|fail' ||
    scontrol update NodeName="$node" State=DRAIN Reason="rocectl: ${reason#faults: }"
