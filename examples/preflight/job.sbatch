#!/bin/sh
#SBATCH --nodes=2
#SBATCH --gpus-per-node=8
# Usage: sbatch job.sbatch python train.py
set -e

export NCCL_NET=IB
export NCCL_IB_TC=106

# Under srun, rocectl has the variables, limits and devices that the job will have.
srun --ntasks-per-node=1 --label rocectl check
srun "$@"
