#!/bin/sh
# One shard of the Juliet suite for each task of a Slurm job array, numbered from 1 without holes:
#   sbatch --array=1-16 scripts/juliet.sbatch SUITE RESULTS [OPTION...]
#   breachpoint merge RESULTS/shard-*.json
# A task that is requeued goes on where it stopped.
#SBATCH --job-name=breachpoint-juliet
#SBATCH --cpus-per-task=2
set -eu

suite=$1
results=$2
shift 2
shard=$results/shard-$SLURM_ARRAY_TASK_ID.json
mkdir -p "$results"

status=0
breachpoint juliet "$suite" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --jobs "$SLURM_CPUS_PER_TASK" \
    --out "$results/witnesses" --format json "$@" > "$shard.part" || status=$?

# A miss or a broken case is a result too. Only a task that wrote no score has failed.
[ -s "$shard.part" ] || exit "$status"
mv "$shard.part" "$shard"
