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
source "$(dirname "$0")/private-slurm.sh" "$2"

start() {
    local host controller_port node_port
    read -r controller_port node_port <<<"${SLURM_PORTS:-16817 16818}"
    host=$(hostname -s)
    # The daemons bind to whatever the host name resolves to.
    case $(getent ahostsv4 "$host" | head -n 1) in
        127.*) ;;
        *) echo "$host does not resolve to a loopback address; add '127.0.0.1 $host' to /etc/hosts" >&2; exit 1 ;;
    esac
    configure <<CONF
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=$host NodeAddr=127.0.0.1 CPUs=${SLURM_CPUS:-4} RealMemory=16000 State=UNKNOWN
CONF
    daemon slurmctld slurmctld -D -c
    daemon slurmd slurmd -D
    wait_for '[ "$(sinfo -h -p test -o %T 2>/dev/null)" = idle ]'
    echo "export SLURM_CONF=$SLURM_CONF"
}

stop() {
    if [ -f "$dir/slurmd.id" ]; then
        scancel --partition test || true
        wait_for '[ -z "$(squeue -h 2>/dev/null)" ]' || true
    fi
    end TERM slurmd slurmctld munged
}

case $1 in
    start | stop) "$1" ;;
    *) echo "usage: $0 start|stop DIR" >&2; exit 2 ;;
esac
