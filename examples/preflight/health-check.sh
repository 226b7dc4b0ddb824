#!/bin/sh
# For HealthCheckProgram in slurm.conf: drains a node on which rocectl finds an error.
# Status 2 means that it could not check, as on a node without RDMA; that drains nothing.
report=$(rocectl check 2>&1)
if [ $? -eq 1 ]; then
    printf '%s\n' "$report"
    scontrol update NodeName="${SLURMD_NODENAME:-$(hostname -s)}" State=DRAIN Reason="rocectl check found an error"
fi
