#!/bin/sh
# Finds and ends the processes of one run, wherever they have moved. It is put in front of
# `supervise.sh`.
#
# A server that detaches leaves its process group and its parent behind, so each process of a run
# carries a mark that it inherits. On Linux the mark is a huge random limit on resident memory. The
# kernel has long ignored that limit, and it survives where a variable does not: under `env -i`, and
# in servers that write their title over their environment. Elsewhere the mark is the variable
# AUTOPILOT_RESULT.
#
# Busybox's `kill` knows no `--`, and dash takes `-s KILL -123` for two options. Every shell accepts
# `-KILL -123`.
# shellcheck disable=SC2154 # `supervise.sh` sets `folder`, `group` and `timer`.

grace_seconds=5
# A few runs side by side, each with its calls to git, use up some hundreds of pids.
most_pids_to_check=500
# The limit that serves as the mark, in KiB. It is empty where the variable serves as the mark.
mark=

# Picks a random mark and writes it to the run's folder. It fails where the system has no /proc.
# shellcheck disable=SC3045 # Where a shell lacks these options, no mark is chosen.
choose_mark() {
    read -r random </proc/sys/kernel/random/uuid || return
    candidate=$((0x1${random##*-}))
    # A shell with 32-bit numbers has lost the leading 1.
    [ "${#candidate}" -eq 15 ] || return
    # Setting the limit proves that it can be set. It is then changed again, because the
    # supervisor's own helpers must not carry the mark.
    ulimit -S -m "$candidate" && ulimit -S -m "$((candidate - 1))" || return
    read -r began _ </proc/uptime
    echo "$candidate" >"$folder/mark" && mark=$candidate
} 2>/dev/null

# Sets `mark` from the run's folder, or empties it if the file holds no valid mark.
read_mark() {
    read -r mark <"$folder/mark"
    # The worker may have written there, and arithmetic on anything but a number could run a
    # command.
    case $mark in *[!0-9]* | 0*) mark= ;; esac
    [ "${#mark}" -eq 15 ] || mark=
} 2>/dev/null

# Marks this shell, and all that it starts.
take_mark() {
    export AUTOPILOT_RESULT="$folder/result.json"
    # shellcheck disable=SC3045 # There is a mark only if this has worked before.
    [ -z "$mark" ] || ulimit -S -m "$mark"
}

# Lists the living processes that carry the mark, one to a line.
marked() {
    if [ -z "$mark" ]; then
        ps axeww -o pid= -o command= | FOLDER=$folder awk '
            index($0 " ", " AUTOPILOT_RESULT=" ENVIRON["FOLDER"] "/result.json ") { print $1 }'
        return
    fi
    grep -lF " $((mark * 1024)) " /proc/[0-9]*/limits | while IFS=/ read -r _ _ pid _; do
        read -r stat <"/proc/$pid/stat" || continue
        # A zombie keeps its limits.
        case ${stat##*) } in Z*) ;; *) echo "$pid" ;; esac
    done
} 2>/dev/null

# Lists the run's processes that have left its process group: by their mark, and by descent.
strays() {
    {
        marked
        ps -A -o pid= -o ppid= -o pgid=
    } | awk -v group="$group" '
        NF == 1 { ours[$1] = 1; next }
        { parent[$1] = $2; member[$1] = ($3 == group) }
        END {
            for (pid in parent)
                for (up = parent[pid]; up > 1; up = parent[up])
                    if (member[up]) { ours[pid] = 1; break }
            for (pid in ours)
                if (!member[pid]) print pid
        }'
} 2>/dev/null

# may_be_marked PID: fails if that process is gone, or lacks the limit that is the mark. A shell
# reads one byte at a time, so this takes the limit from `stat`, which is shorter than `limits`.
may_be_marked() {
    [ -e "/proc/$1" ] && read -r stat <"/proc/$1/stat" || return
    # A newline in the program's name cuts the line short, before the limit.
    [ "${#stat}" -ge 100 ] || return 0
    case $stat in *" $((mark * 1024)) "*) ;; *) false ;; esac
} 2>/dev/null

# Succeeds if a short run is sure to have left no process behind. That spares it the search of all
# processes, which would cost as much as the run itself. Pids are given out in order, so it is
# enough to look at the few that have followed the supervisor's.
has_surely_left_nothing() {
    [ -n "$mark" ] && read -r now _ </proc/uptime || return
    [ "$((${now%.*} - ${began%.*}))" -le 1 ] || return
    # The timer and its `sleep` never carry the mark. Not every kernel lists a process's children.
    timer_children=
    read -r timer_children <"/proc/$timer/task/$timer/children"
    checked=$$
    while read -r _ _ _ _ newest </proc/loadavg; do
        [ "$newest" -gt "$$" ] && [ "$newest" -ge "$checked" ] && [ "$((newest - $$))" -le "$most_pids_to_check" ] || return
        [ "$newest" -gt "$checked" ] || return 0
        while [ "$checked" -lt "$newest" ]; do
            checked=$((checked + 1))
            case " $timer $timer_children " in *" $checked "*) continue ;; esac
            ! may_be_marked "$checked" || return
        done
    done
    return 1
} 2>/dev/null

# Sets `left` to the marked processes that we may signal, and fails if there is none. One search can
# miss a process that forks and exits meanwhile, as a detaching server does.
find_left() {
    for _ in first second; do
        left=
        for pid in $(marked); do
            if kill -0 "$pid"; then left="$left $pid"; fi
        done
        [ -z "$left" ] || return 0
    done
    return 1
} 2>/dev/null

# Sends SIGKILL to the marked processes until none is left.
# shellcheck disable=SC2086 # `left` is a list of pids.
kill_marked() {
    while find_left; do
        kill -KILL $left
        sleep 0.1 || sleep 1
    done
} 2>/dev/null

# Returns once no marked process is left. Each gets SIGTERM first, and time to clean up.
end_marked() {
    find_left || return 0
    # shellcheck disable=SC2086 # It is a list of pids.
    kill -TERM $left
    tenths=$((grace_seconds * 10))
    while [ "$tenths" -gt 0 ]; do
        find_left || return 0
        sleep 0.1
        tenths=$((tenths - 1))
    done
    kill_marked
} 2>/dev/null
