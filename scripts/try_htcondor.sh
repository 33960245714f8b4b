#!/usr/bin/env bash
# Check a split fit's job files with HTCondor's own parsers, run each job as its ClassAd describes it, and
# compare the result with a local fit. No pool is started: conda-forge's htcondor has the tools but no daemons.
# Needs those tools and `bayesfit` on the PATH, and a user other than root.
set -euo pipefail
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
export CONDOR_CONFIG=ONLY_ENV

mkdir "$state/bin"
printf '#!/bin/sh\nexec "%s" -no_submit "$@"\n' "$(command -v condor_submit_dag)" >"$state/bin/condor_submit_dag"
chmod +x "$state/bin/condor_submit_dag"
bayesfit init "$state/Ada's \"top\" fits"
cd "$state/Ada's \"top\" fits"
PATH=$state/bin:$PATH bayesfit submit configs/synthetic_global.toml --scheduler htcondor --seed 1 -o "split fit.h5"
(
  cd bayesfit-jobs/*/
  condor_dag_checker bayesfit.dag
  condor_submit -dry-run dag.ads bayesfit.dag.condor.sub
  for stage in $(sed -n 's/^JOB \([^ ]*\) .*/\1/p' bayesfit.dag); do
    condor_submit -dry-run "$stage.ads" "$stage.htcondor"
    program=$(sed -n 's/^Cmd *= *"\(.*\)"$/\1/p' "$stage.ads")
    sed -n 's/^Args *= *"\(.*\)"$/\1/p' "$stage.ads" | xargs -L1 env -i "$program" >/dev/null
  done
)
env -i "$(command -v bayesfit)" run configs/synthetic_global.toml --seed 1 -o local.h5 >/dev/null
cmp <(bayesfit bounds "split fit.h5" --format json) <(bayesfit bounds local.h5 --format json)
echo "HTCondor accepts the job files, and their jobs give the local result."
