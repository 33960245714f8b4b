#!/usr/bin/env bash
# Start a personal HTCondor on this machine, run a split fit through it, and compare that with a local fit.
# Usage, not as root and with `bayesfit` on the PATH: scripts/try_htcondor.sh PREFIX
# PREFIX is where conda-forge's htcondor is installed.
set -euo pipefail
state=$(mktemp -d)
export CONDOR_CONFIG=$state/condor_config PATH=$PATH:$1/bin:$1/sbin
trap 'kill $(jobs -p); wait; rm -rf "$state"' EXIT

mkdir "$state"/{log,spool,execute,lock,run}
cat >"$CONDOR_CONFIG" <<CONF
RELEASE_DIR = $1
LIBEXEC = $1/libexec/condor
LOCAL_DIR = $state
LOCK = $state/lock
RUN = $state/run
REQUIRE_LOCAL_CONFIG_FILE = false
use ROLE: Personal
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_READ = $(id -un)@*
ALLOW_WRITE = $(id -un)@*
ALLOW_DAEMON = $(id -un)@*
ALLOW_NEGOTIATOR = $(id -un)@*
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
CONF
condor_master -f &
for _ in $(seq 90); do
  [ -n "$(condor_status -af Name 2>/dev/null)" ] && break
  sleep 1
done
"$(dirname "$0")/try_split_fit.sh" "$state" htcondor condor_q -af ClusterId || { tail "$state"/log/*Log; exit 1; }
