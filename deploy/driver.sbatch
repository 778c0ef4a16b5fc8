#!/usr/bin/env bash
#SBATCH --job-name=elahpc-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --output=elahpc-driver-%j.log
#
# The driver as a job of its own, for sites that allow no long process on a login node. With elahpc on the
# PATH, give it the arguments of `elahpc run`:
#
#   sbatch driver.sbatch munoz2021 --out study.zarr --cluster slurm.toml
#
# After DRIVER_SECONDS the run stops cleanly and this script submits itself again, until the study is done.
# Keep that some minutes under --time, and change both in this file: later jobs get no options of sbatch.
# An error ends the chain, and so does `scancel`.
DRIVER_SECONDS=${DRIVER_SECONDS:-14100}

timeout --foreground "$DRIVER_SECONDS" elahpc run "$@"
status=$?
if [ $status -eq 124 ]; then
    exec sbatch --dependency="afterany:$SLURM_JOB_ID" "$0" "$@"
fi
exit $status
