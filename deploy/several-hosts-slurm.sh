#!/usr/bin/env bash
# A private SLURM of four hosts on this machine, for the tests: login, node1, node2 and node3. Run it as root.
#
#   apt-get install iproute2 munge slurmctld slurmd slurm-client
#   deploy/several-hosts-slurm.sh start DIR [FOLDER...]    # all hosts see these too, such as a Python
#   deploy/several-hosts-slurm.sh user DIR COMMAND...      # on the login host, as `nobody`, in DIR/home
#   deploy/several-hosts-slurm.sh on DIR HOST COMMAND...   # as root
#   deploy/several-hosts-slurm.sh cut|mend|crash DIR HOST  # its network, or the whole host
#   deploy/several-hosts-slurm.sh stop DIR
#
# Each host is a set of namespaces, with its own name, processes, network and /tmp, so the machine's own are
# not touched. Only the login host has the network `campus`, which holds its default route. The partition
# `test` is hidden, and jobs in `urgent` preempt its jobs.
set -euo pipefail

[ $# -ge 2 ] || { sed -n '4,9s/^# *//p' "$0" >&2; exit 2; }
script=$(realpath "$0")
source "$(dirname "$script")/private-slurm.sh" "$2"
nodes=(node1 node2 node3)

init_of() {
    pgrep --parent "$(cat "$dir/$1.id")"
}

on() {  # HOST COMMAND...
    nsenter --target "$(init_of "$1")" --net --uts --mount --pid "${@:2}"
}

user() {
    exec nsenter --target "$(init_of login)" --net --uts --mount --pid \
        setpriv --reuid nobody --regid nogroup --clear-groups \
        env --chdir "$dir/home" HOME="$dir/home" USER=nobody LOGNAME=nobody "$@"
}

boot() {  # HOST FOLDER...: the first process of a host
    hostname "$1"
    ip link set lo up
    mount --bind "$dir/hosts" /etc/hosts
    # The folders are set aside, and put back once their parents are empty and open to all.
    local folders=("$dir" "${@:2}") k
    mount -t tmpfs none /mnt
    for k in "${!folders[@]}"; do mkdir "/mnt/$k" && mount --bind "${folders[k]}" "/mnt/$k"; done
    mount -t tmpfs none /tmp
    for k in /root /home; do mount -t tmpfs -o mode=755 none $k; done
    for k in "${!folders[@]}"; do mkdir -p "${folders[k]}" && mount --bind "/mnt/$k" "${folders[k]}"; done
    touch "$dir/$1.up"
    while true; do sleep 1000 & wait; done  # it reaps orphans
}

start() {
    local host k
    mkdir -p "$dir/home"
    chown nobody "$dir/home"
    printf '%s\n' "127.0.0.1 localhost" "10.1.0.10 login" 10.1.0.{"1 node1","2 node2","3 node3"} >"$dir/hosts"
    configure <<CONF
SlurmctldHost=login
SlurmdTimeout=90
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=node[1-3] CPUs=1 RealMemory=16000 State=UNKNOWN
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
PartitionName=DEFAULT Hidden=YES
CONF
    for host in login "${nodes[@]}"; do
        rm -f "$dir/$host.up"
        daemon "$host" unshare --net --uts --mount --pid --mount-proc --kill-child "$script" boot "$dir" "$host" "$@"
        wait_for '[ -f "$dir/$host.up" ]'
    done
    on login ip -batch - <<NETWORKS
link add cluster up type bridge
address add 10.1.0.10/24 dev cluster
link add campus up type bridge
address add 192.0.2.10/24 dev campus
route add default via 192.0.2.1
NETWORKS
    on login setsid --fork slurmctld -D -c </dev/null &>/dev/null
    for k in 1 2 3; do
        ip link add "node$k" netns "$(init_of login)" type veth peer name eth0 netns "$(init_of "node$k")"
        on login ip link set "node$k" master cluster up
        on "node$k" ip address add "10.1.0.$k/24" dev eth0
        on "node$k" ip link set eth0 up
        on "node$k" setsid --fork slurmd -D </dev/null &>/dev/null
    done
    wait_for '[ "$(on login sinfo -h -p test -o %D%T 2>/dev/null)" = 3idle ]'
}

case $1 in
    start | user | on | boot) "$1" "${@:3}" ;;
    cut) on login ip link set "$3" nomaster ;;  # its packets vanish, and no connection is told
    mend) on login ip link set "$3" master cluster ;;
    crash) on login ip link set "$3" nomaster && end KILL "$3" ;;
    stop) end KILL login "${nodes[@]}" && end TERM munged ;;
    *) sed -n '4,9s/^# *//p' "$0" >&2; exit 2 ;;
esac
