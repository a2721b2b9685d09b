#!/bin/bash
#SBATCH --ntasks=4
#SBATCH --time=01:00:00

# A folder for each job keeps an earlier run's ranks out of this one.
export PROFILEDIR="$PWD/profiles/$SLURM_JOB_ID"
mkdir -p "$PROFILEDIR"
srun tau_exec ./solver
status=$?

# For very many ranks: srun --kill-on-bad-exit profrepair check --mpi ...
profrepair check "$PROFILEDIR" --expect-ranks "$SLURM_NTASKS" || exit
exit "$status"
