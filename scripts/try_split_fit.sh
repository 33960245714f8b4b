#!/usr/bin/env bash
# The trial behind try_slurm.sh and try_htcondor.sh. Usage: FOLDER SCHEDULER COMMAND-THAT-LISTS-JOBS...
set -euo pipefail
bayesfit init "$1/Ada's \"top\" fits"
cd "$1/Ada's \"top\" fits"
bayesfit submit configs/synthetic_global.toml --scheduler "$2" --seed 1 -o "split fit.h5"
bayesfit submit configs/synthetic_global.toml configs/top_decay.toml --scheduler "$2" --seed 1
for _ in $(seq 300); do
  [ -z "$("${@:3}")" ] && break
  sleep 1
done
bayesfit run configs/synthetic_global.toml --seed 1 -o local.h5 >/dev/null
for result in "split fit.h5" synthetic_global.h5; do
  cmp <(bayesfit bounds "$result" --format json) <(bayesfit bounds local.h5 --format json) || {
    tail bayesfit-jobs/*/*.{log,out}
    exit 1
  }
done
test -s top_decay.h5
echo "Through $2, the split fit and the whole fit equal the local one."
