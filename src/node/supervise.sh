#!/bin/sh
# Supervises one run, with nothing but a POSIX shell and no help from the daemon.
#
#   supervise.sh run FOLDER SECONDS PROGRAM [ARGUMENT...]
#       Runs the program. The script must be the leader of a new process group.
#   supervise.sh stop FOLDER REASON
#       Stops the run. Call it only while a process of that group is known to be alive.
#   supervise.sh sweep FOLDER
#       Ends what is left of a run whose supervisor is gone.
#
# FOLDER holds `prompt`, and `sigint-first` if SIGINT is to come just before SIGTERM. This script adds
# `pid` and `mark`, then `stopped` if the run is cut short, and last `exit`.
# shellcheck disable=SC2154 # `processes.sh` is put in front of it.

folder=$2
largest_output=33554432
kept_output=8388608

# signal NAME: sends a signal to the run's process group, and to the processes that have left it.
signal() {
    # shellcheck disable=SC2046 # The file holds one pid to a line.
    kill "-$1" $(cat "$folder/strays") "-$group"
} 2>/dev/null

# Removes any link, pipe or folder that the worker has put in the place of these files.
reclaim() {
    for name; do
        if [ -h "$folder/$name" ] || { [ -e "$folder/$name" ] && [ ! -f "$folder/$name" ]; }; then
            rm -rf "${folder:?}/$name"
        fi
    done
}

# stop REASON: records the reason, sends SIGTERM, and sends SIGKILL after the grace period.
stop() {
    reclaim exit stopped strays pid
    [ -e "$folder/exit" ] && return
    # Many programs take a second SIGTERM as an order to skip their cleaning up.
    is_first=
    [ -s "$folder/stopped" ] || { is_first=1 && echo "$1" >"$folder/stopped"; }
    # Without a pid the supervisor has yet to begin, and it will find `stopped`.
    read -r group 2>/dev/null <"$folder/pid" || return
    strays >"$folder/strays"
    if [ -n "$is_first" ]; then
        [ ! -e "$folder/sigint-first" ] || signal INT
        signal TERM
    fi
    grace=$grace_seconds
    while [ "$grace" -gt 0 ]; do
        sleep 1
        [ -e "$folder/exit" ] && return
        # No one writes `exit` for a run that has lost its supervisor.
        if [ "$1" = lost ] && ! find_left; then break; fi
        grace=$((grace - 1))
    done
    signal KILL
}

# Empties `output` once it is too large, and keeps its end in `earlier`. The worker appends, so it
# notices nothing.
trim() {
    reclaim output earlier cut cut.new
    size=$(wc -c <"$folder/output")
    [ "$((size))" -gt "$largest_output" ] || return
    tail -c "$kept_output" "$folder/output" | head -c "$kept_output" >"$folder/earlier"
    cut=$((cut + size))
    : >"$folder/output"
    echo "$cut" >"$folder/cut.new" && mv -f "$folder/cut.new" "$folder/cut"
}

# conclude STATUS: writes `exit`. On a full disk it waits until there is room, since a run without a
# status is taken for lost and repeated.
conclude() {
    until echo "$1" >"$folder/exit" || [ ! -d "$folder" ]; do sleep 1; done
} 2>/dev/null

# Enforces the timeout and trims the output. It waits a second first, so that it costs a short run
# almost nothing.
keep_watch() {
    trap '' TERM HUP
    sleep 1
    (sleep "$((seconds - 1))" && stop timeout) &
    cut=0
    while [ -d "$folder" ]; do
        trim
        sleep 1
    done
}

if [ "$1" != run ]; then
    reclaim mark
    read_mark
    if [ "$1" = stop ]; then stop "$3"; else end_marked; fi
    exit 0
fi

seconds=$3
group=$$
shift 3
# A shutdown signals every process, and a worker that then exits with 0 has not finished its work.
# A handler, unlike an ignored signal, is not passed on to the worker.
is_interrupted=
trap 'is_interrupted=yes' TERM INT HUP

# Creating `pid` is the lock that lets a run start only once.
set -C
echo "$$" >"$folder/pid" || exit 1
set +C
exec 2>&1
if ! kill -0 "-$group" 2>/dev/null; then
    echo "refused it can't be given a process group of its own; install setsid on the node" >"$folder/exit"
    exit 1
fi

choose_mark

# The timer holds `output` open on descriptor 8, so that the run counts as alive whatever the worker
# does with its own descriptors.
(keep_watch) 8>&1 </dev/null >/dev/null 2>&1 &
# shellcheck disable=SC2034 # `processes.sh` reads it.
timer=$!

# The worker is in the foreground because a shell makes its background jobs ignore SIGINT.
[ -e "$folder/stopped" ] || [ -n "$is_interrupted" ] || (
    take_mark
    export AUTOPILOT_RUN_DIR="$folder" AUTOPILOT_OUTPUTS="$folder/outputs"
    exec "$@"
) <"$folder/prompt"
status=$?

reclaim exit stopped
if read -r reason 2>/dev/null <"$folder/stopped"; then
    conclude "$reason"
    kill_marked
    signal KILL
fi
if [ -n "$is_interrupted" ]; then status=interrupted; fi
conclude "$status"
has_surely_left_nothing || end_marked
# This ends the deadline's timer, anything unmarked that the worker left in the group, and the
# supervisor itself.
kill -KILL "-$group"
