# What one-node-slurm.sh and several-hosts-slurm.sh share. They source it with the cluster's folder.
mkdir -p "$1"
dir=$(cd "$1" && pwd)
export SLURM_CONF="$dir/slurm.conf"

wait_for() {
    for _ in $(seq 150); do
        if eval "$1"; then return 0; fi
        sleep 0.2
    done
    echo "gave up waiting for: $1 (see the logs in $dir)" >&2
    return 1
}

daemon() {  # NAME COMMAND...
    local name=$1
    shift
    setsid "$@" </dev/null >"$dir/$name.out" 2>&1 &
    echo $! >"$dir/$name.id"
}

end() {  # SIGNAL NAME...
    local name
    for name in "${@:2}"; do
        if [ -f "$dir/$name.id" ]; then
            kill -s "$1" "$(cat "$dir/$name.id")" 2>/dev/null || true
            rm "$dir/$name.id"
        fi
    done
}

configure() {  # Writes slurm.conf with the hosts' lines from standard input, and starts munged
    chmod 755 "$dir"
    mkdir -p "$dir/state" "$dir/cgroup"
    printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no "CgroupMountpoint=$dir/cgroup" >"$dir/cgroup.conf"
    cat >"$SLURM_CONF" <<CONF
ClusterName=elahpc
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.socket,cred_expire=10
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool-%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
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
$(cat)
PartitionName=test Nodes=ALL Default=YES MaxTime=10 State=UP
CONF
    mungekey --create --force --keyfile "$dir/munge.key"
    daemon munged munged --foreground --force --origin=127.0.0.1 --socket "$dir/munge.socket" \
        --key-file "$dir/munge.key" --pid-file "$dir/munged.pid" --seed-file "$dir/munge.seed"
    wait_for '[ -S "$dir/munge.socket" ]'
}
