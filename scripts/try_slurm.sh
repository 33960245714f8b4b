#!/usr/bin/env bash
# Start a one-node Slurm on this machine, run a split fit through it, and compare that with a local fit.
# Needs root, Debian's slurm-wlm and munge, and `bayesfit` on the PATH.
set -euo pipefail
state=$(mktemp -d)
chmod 755 "$state"
export SLURM_CONF=$state/slurm.conf
trap 'kill $(jobs -p); wait; rm -rf "$state"' EXIT

mungekey --create --keyfile="$state/munge.key"
munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
  --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" 2>"$state/munge.log" &
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=main Nodes=ALL Default=YES
CONF
sleep 1
slurmctld -D 2>"$state/slurmctld.log" &
slurmd -D 2>"$state/slurmd.log" &
for _ in $(seq 60); do
  [ "$(sinfo -h -o %t 2>/dev/null)" = idle ] && break
  sleep 1
done

bayesfit init "$state/Ada's \"top\" fits"
cd "$state/Ada's \"top\" fits"
bayesfit submit configs/synthetic_global.toml --scheduler slurm --seed 1 -o "split fit.h5"
bayesfit submit configs/synthetic_global.toml configs/top_decay.toml --scheduler slurm --seed 1
for _ in $(seq 300); do
  [ -z "$(squeue -h)" ] && break
  sleep 1
done
bayesfit run configs/synthetic_global.toml --seed 1 -o local.h5 >/dev/null
for result in "split fit.h5" synthetic_global.h5; do
  cmp <(bayesfit bounds "$result" --format json) <(bayesfit bounds local.h5 --format json) || {
    tail "$state"/*.log bayesfit-jobs/*/*.log
    exit 1
  }
done
test -s top_decay.h5
echo "Through Slurm, the split fit and the whole fit equal the local one."
