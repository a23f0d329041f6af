#!/bin/sh
# The functions that another machine is sent on standard input, followed by calls to them. They need
# only a POSIX shell.
#
# The answer comes in frames. Each is a line, and after `output` and `file` as many bytes as the
# line says.
#
# Two named pipes tell whether a run is alive, because the system closes them and no reused pid can
# fake them. The supervisor holds FOLDER.lock open, and the run's whole tree holds FOLDER.tree. They
# and the supervisor's script, FOLDER.sh, lie beside the run's folder, since the worker may replace
# anything in it.

# shellcheck disable=SC2154 # The limits, `added_path`, `origin` and `run` are set by the sender.
root=$HOME/.autopilot/runs/$origin
folder=$root/$run
export PATH="$PATH:$added_path"
cd || exit
printf '\nautopilot\n'

# private FOLDER...: makes folders that only this user can read.
private() { (umask 077 && exec mkdir -p "$@") || exit; }

# Succeeds if the run has been neither started nor fenced off.
is_new() { [ ! -e "$folder/pid" ] && [ ! -e "$folder.lock" ]; }

# Takes the lock that lets a run start once, so that a run which has not begun by now never will.
fence() {
    [ -e "$folder/pid" ] && return
    private "$folder"
    (set -C && : >"$folder/pid") 2>/dev/null
    [ -e "$folder/pid" ] || { echo "cannot write to $folder" >&2 && exit 1; }
}

# refuse CAUSE: records that the run could not be started.
refuse() { fence && [ ! -s "$folder/pid" ] && echo "refused $1" >"$folder/exit"; }

# launch SECONDS PROGRAM [ARGUMENT...]: starts the supervisor in a process group of its own. Call it
# in a subshell. macOS has no setsid, but its shell has job control.
launch() {
    mkfifo "$folder.lock" "$folder.tree" || return
    exec 8<>"$folder.lock" 9<>"$folder.tree" >>"$folder/output" 2>/dev/null
    set -- sh "$folder.sh" run "$folder" "$@"
    if command -v setsid >/dev/null; then
        setsid -f "$@" <&8 8>&- || { setsid "$@" <&8 8>&- & }
    else
        set -m
        "$@" <&8 8>&- &
    fi
}

# released PIPE [REASON]: waits until no one holds a pipe. Given a reason, it stops the run if that
# takes any time.
released() {
    [ -p "$folder.$1" ] || return
    if [ -n "$2" ]; then
        (sleep 1 && exec sh "$folder.sh" stop "$folder" "$2") >/dev/null 2>&1 &
    fi
    # shellcheck disable=SC2094 # Opening it to write as well keeps the opening from blocking.
    (exec 3<>"$folder.$1" 4<"$folder.$1" 3>&- && read -r _ <&4)
    [ -z "$2" ] || kill "$!" 2>/dev/null
}

# Opens and closes each pipe, which gives its readers a new end-of-file if no one else holds it.
# macOS gives an end-of-file to only one reader, and that may be one that a broken link left behind.
wake_readers() {
    for pipe in "$folder.lock" "$folder.tree"; do
        [ ! -p "$pipe" ] || true 3<>"$pipe"
    done
}

# events [REASON]: prints `tick` each second, and `over` once the run and all its processes have
# ended. Given a reason, it stops the run.
events() {
    (while sleep 1 && echo tick; do wake_readers; done) 2>/dev/null &
    [ -p "$folder.lock" ] || fence
    released lock "$1"
    fence
    if [ ! -s "$folder/exit" ]; then
        [ ! -s "$folder/pid" ] || sh "$folder.sh" sweep "$folder" >/dev/null 2>&1
        released tree lost
    fi
    echo over
}

is_regular() { [ -f "$1" ] && [ ! -h "$1" ]; }

# measure FILE: sets `size`, which is 0 for anything but a regular file.
measure() {
    size=0
    if is_regular "$1" && [ -s "$1" ]; then size=$(($(wc -c <"$1"))); fi
}

# bytes FILE OFFSET COUNT: prints exactly that many bytes, even if the file has just been cut short.
bytes() { [ "$3" -eq 0 ] || { tail -c "+$(($2 + 1))" "$1"; cat /dev/zero; } 2>/dev/null | head -c "$3"; }

# send_file NAME LIMIT: sends up to that many bytes of a file. It fails for anything but a regular
# file.
send_file() {
    is_regular "$1" || return
    measure "$1"
    [ "$size" -le "$2" ] || size=$2
    printf 'file %s %s\n' "$size" "$1"
    bytes "$1" 0 "$size"
}

# send_part FILE START END: sends what is new in the file that holds the output between those
# offsets.
send_part() {
    [ "$offset" -ge "$2" ] || offset=$2
    [ "$offset" -lt "$3" ] || return
    echo "output $(($3 - offset)) $offset"
    bytes "$1" "$((offset - $2))" "$(($3 - offset))"
    offset=$3
}

# Sets `cut` to the offset at which the file `output` begins.
find_cut() {
    cut=0
    if is_regular cut && [ -s cut ]; then read -r cut <./cut; fi
    # Arithmetic on anything but a number would fail, and bash would run the commands in it.
    case $cut in '' | 0?* | *[!0-9]*) cut=0 ;; esac
}

# Sends the output from `offset` on, and the run's progress.
send_news() {
    find_cut
    measure output
    end=$((cut + size))
    [ "$((end - offset))" -le "$kept_output" ] || offset=$((end - kept_output))
    from=$offset last_cut=$cut
    if [ "$offset" -lt "$cut" ]; then
        measure earlier
        send_part earlier "$((cut - size))" "$cut"
    fi
    send_part output "$cut" "$end"
    # What was sent while the output was being cut is sent again, and replaces it. The file is
    # emptied well before `cut` says so.
    measure output
    find_cut
    if [ "$cut" != "$last_cut" ] || [ "$((cut + size))" -lt "$end" ]; then offset=$from; fi
    send_file progress "$largest_note"
}

# Sends the files that are named on standard input, and only the names of those over the limits.
send_outputs() {
    room=$largest_outputs count=0 refused=0
    while IFS= read -r name; do
        case $name in outputs/*) measure "$name" ;; *) continue ;; esac
        if [ "$size" -gt "$room" ] || [ "$count" -ge "$most_outputs" ]; then
            printf 'file 0 refused/%s\n' "${name#outputs/}"
            [ "$((refused += 1))" -lt "$most_outputs" ] || return
        else
            room=$((room - size)) count=$((count + 1))
            send_file "$name" "$size"
        fi
    done
}

# Sends what a run that has ended left behind, and last its status.
send_end() {
    # One byte too many, or one that is not JSON, lets the reader see that the result is bad.
    send_file result.json "$((largest_result + 1))" || { { [ -e result.json ] || [ -h result.json ]; } && printf 'file 1 result.json\n?'; }
    send_file facts "$largest_note"
    find outputs -type f 2>/dev/null | send_outputs
    status=lost
    if is_regular exit && [ -s exit ]; then
        read -r status <./exit
    elif [ ! -s pid ]; then
        if [ -p "$folder.lock" ]; then status=never; else status=absent; fi
    elif is_regular stopped && [ -s stopped ]; then
        read -r status <stopped
    fi
    rm -rf collected && : >collected
    printf 'exit %s\n' "$status"
}

# follow OFFSET [REASON]: reports on the run until its end. Given a reason, it stops the run.
follow() {
    offset=$1
    [ ! -p "$folder.lock" ] || echo started
    events "$2" | while read -r event; do
        cd "$folder" || exit
        send_news
        if [ "$event" = over ]; then
            send_end
            exit
        fi
        echo alive
    done
}

# receive_input SIZE: writes `input` from the last SIZE bytes on descriptor 3, which begin with a
# heading. If they were cut short, the heading is not there.
receive_input() {
    (while sleep 1 && echo alive; do :; done) 3<&- 2>/dev/null &
    tail -c "$1" <&3 >"$folder/received"
    kill "$!"
    { read -r heading && [ "$heading" = input ] && cat >"$folder/input"; } <"$folder/received" && return
    rm -rf "$folder"
    give_up no-input
}

# perform SECONDS PROGRAM [ARGUMENT...]: runs a short command on `input` in the folder, which is
# then removed.
perform() {
    seconds=$1
    shift
    (while sleep 1 && echo alive; do :; done) 2>/dev/null &
    ticker=$!
    "$@" <"$folder/input" >"$folder/stdout" 2>"$folder/stderr" &
    program=$!
    (while [ "$((seconds -= 1))" -ge 0 ]; do sleep 1; done && kill -s KILL "$program") >/dev/null 2>&1 &
    wait "$program"
    status=$?
    kill "$!" "$ticker" 2>/dev/null
    cd "$folder" || exit
    send_file stdout "$largest_outputs"
    send_file stderr "$largest_note"
    cd && rm -rf "$folder"
    echo "exit $status"
}

# give_up STATUS: a NATS worker passes on no answer from a shell that leaves its input unread.
give_up() {
    echo "exit $1"
    [ -z "$input_follows" ] || cat <&3 >/dev/null
    exit
}

# enter FOLDER [PROGRAM]: goes there, or answers with what is missing.
enter() {
    cd "$1" 2>/dev/null || give_up no-folder
    [ -z "$2" ] || command -v "$2" >/dev/null || give_up no-program
}

# Deletes the runs whose ends were collected over a week ago.
tidy() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    find "$HOME/.autopilot/runs" -maxdepth 3 -name collected -mtime +7 \
        -exec sh -c 'for mark; do rm -rf "${mark%/*}".* "${mark%/*}"; done' sh {} +
} 2>/dev/null
