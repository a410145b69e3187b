#!/usr/bin/env bash
# Run a command beside a one-node Slurm. Call it as root under `unshare --net`, in a scratch folder.
set -euo pipefail
ip link set lo up
ip address add 127.0.0.2/8 dev lo
state=$(mktemp -d)
chmod 755 "$state"
trap 'kill $(jobs -p); wait; rm -rf "$state"' EXIT
host=$(hostname -s)
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
TaskPlugin=task/none
ProctrackType=proctrack/linuxproc
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=short Nodes=ALL Default=YES
CONF
(umask 077 && head -c 64 /dev/urandom >"$state/munge.key")
munged -F --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munged.pid" --seed-file "$state/munge.seed" 2>munged.log &
for _ in {1..100}; do [[ -S $state/munge.socket ]] || sleep 0.1; done
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
for _ in {1..100}; do [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]] || sleep 0.3; done
"$@"
