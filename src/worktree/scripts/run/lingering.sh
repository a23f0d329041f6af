#!/bin/sh
# Ends an agent that has finished and does not exit. It may hang, or wait for a command that it has
# left in the background. Its work then counts as if it had exited 0.
#
# Calls: write_fact (run.sh).
# Reads: run_folder, is_interrupted.
# Sets:  exit_code.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# An agent gets this long to exit by itself, and half as long after SIGTERM.
lingering_seconds=10
has_lingered=''

# Whether the agent has written its result, and its last turn is over. Without a result, it
# may be waiting for a command whose end will begin another turn.
agent_has_finished() {
    [ -n "$AUTOPILOT_FINAL_EVENT" ] && [ -s "$run_folder/result.json" ] || return
    tail -n 100 "$run_folder/output" | LC_ALL=C grep -aE "$AUTOPILOT_TURN_EVENTS" | tail -n 1 |
        LC_ALL=C grep -aqE "$AUTOPILOT_FINAL_EVENT"
}

# end_once_finished PID: returns when that agent is gone.
end_once_finished() {
    waited=0
    while [ "$waited" -lt "$lingering_seconds" ]; do
        sleep 1
        kill -0 "$1" || return
        if agent_has_finished; then waited=$((waited + 1)); else waited=0; fi
    done
    kill -s USR1 "$$"
    kill -s TERM "$1"
    while [ "$waited" -gt 0 ]; do
        sleep 1
        kill -0 "$1" || return
        waited=$((waited - 2))
    done
    kill -s KILL "$1"
}

# Call this in the subshell that is about to become the agent. The agent stays in the foreground,
# where it does not ignore SIGINT, so only a child of that subshell can tell its pid.
watch_agent() {
    [ -n "$AUTOPILOT_FINAL_EVENT" ] || return 0
    agent_pid=$(exec /bin/sh -c 'echo "$PPID"')
    (end_once_finished "$agent_pid" &) </dev/null >/dev/null 2>&1
    return 0
}

# Call this once the command has ended. The deadline may have come before the watcher's turn.
excuse_lingering() {
    if [ -n "$is_interrupted" ]; then
        has_lingered=''
        grep -qsx timeout "$run_folder/stopped" && agent_has_finished && has_lingered=yes
    fi
    [ -z "$has_lingered" ] || exit_code=0
}

# This fact must be the last, since it also shows that the work was committed in time.
report_lingering() {
    [ -n "$has_lingered" ] || return 0
    write_fact note "The agent had finished and did not exit, so it was ended."
    write_fact lingered yes
}
