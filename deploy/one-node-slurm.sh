#!/usr/bin/env bash
# A private one-node SLURM on loopback, for trying cluster files and for the tests. Run it as root.
#
#   apt-get install munge slurmctld slurmd slurm-client slurm-wlm-torque
#   deploy/one-node-slurm.sh start DIR     # then: export SLURM_CONF=DIR/slurm.conf
#   deploy/one-node-slurm.sh stop DIR
#
# It touches no system service and no cgroup. SLURM_CPUS (default 4) may exceed the machine's cores, and
# the two SLURM_PORTS (default "16817 16818") must be free. Jobs may run for up to 10 minutes.
set -euo pipefail

[ $# -eq 2 ] || { echo "usage: $0 start|stop DIR" >&2; exit 2; }
mkdir -p "$2"
dir=$(cd "$2" && pwd)
export SLURM_CONF="$dir/slurm.conf"

wait_for() {
    for _ in $(seq 150); do
        if eval "$1"; then return 0; fi
        sleep 0.2
    done
    echo "gave up waiting for: $1 (see the logs in $dir)" >&2
    return 1
}

daemon() {
    local name=$1
    shift
    setsid "$name" "$@" </dev/null >"$dir/$name.out" 2>&1 &
    echo $! >"$dir/$name.id"
}

start() {
    local host controller_port node_port
    read -r controller_port node_port <<<"${SLURM_PORTS:-16817 16818}"
    host=$(hostname -s)
    # The daemons bind to whatever the host name resolves to.
    case $(getent ahostsv4 "$host" | head -n 1) in
        127.*) ;;
        *) echo "$host does not resolve to a loopback address; add '127.0.0.1 $host' to /etc/hosts" >&2; exit 1 ;;
    esac
    chmod 755 "$dir"
    mkdir -p "$dir/state" "$dir/spool" "$dir/cgroup"
    printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no "CgroupMountpoint=$dir/cgroup" >"$dir/cgroup.conf"
    cat >"$SLURM_CONF" <<CONF
ClusterName=elahpc
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
JobAcctGatherType=jobacct_gather/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=$(type -P true)
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
NodeName=$host NodeAddr=127.0.0.1 CPUs=${SLURM_CPUS:-4} RealMemory=16000 State=UNKNOWN
PartitionName=test Nodes=ALL Default=YES MaxTime=10 State=UP
CONF
    mungekey --create --force --keyfile "$dir/munge.key"
    daemon munged --foreground --force --origin=127.0.0.1 --socket "$dir/munge.socket" \
        --key-file "$dir/munge.key" --pid-file "$dir/munged.pid" --seed-file "$dir/munge.seed"
    wait_for '[ -S "$dir/munge.socket" ]'
    daemon slurmctld -D -c
    daemon slurmd -D
    wait_for '[ "$(sinfo -h -o %T 2>/dev/null)" = idle ]'
    echo "export SLURM_CONF=$SLURM_CONF"
}

stop() {
    if [ -f "$dir/slurmd.id" ]; then
        scancel --partition test || true
        wait_for '[ -z "$(squeue -h 2>/dev/null)" ]' || true
    fi
    for name in slurmd slurmctld munged; do
        if [ -f "$dir/$name.id" ]; then
            kill "$(cat "$dir/$name.id")" 2>/dev/null || true
            rm "$dir/$name.id"
        fi
    done
}

case $1 in
    start | stop) "$1" ;;
    *) echo "usage: $0 start|stop DIR" >&2; exit 2 ;;
esac
