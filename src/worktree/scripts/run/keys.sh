#!/bin/sh
# Keeps an agent's keys from every other program of the run, and reads those that are in files.
#
# Calls: abort_run (run.sh).
# Sets:  each variable of a key, which it does not export.

# A variable that is unset and then set again is no longer exported.
hide_keys() {
    for key in $AUTOPILOT_AGENT_KEYS; do
        eval "value=\$$key; unset $key; [ -z \"\$value\" ] || $key=\$value"
    done
}

# Sets each variable of the node's `key_files`. The key is never an argument of a program.
# shellcheck disable=SC2120 # It sets its own arguments.
read_key_files() {
    eval "set -- $AUTOPILOT_KEY_FILES"
    while [ "$#" -gt 0 ]; do
        value=
        if [ -f "$2" ] && [ -r "$2" ]; then value=$(tr -d ' \t\r\n' <"$2"); fi
        [ -n "$value" ] || abort_run unfit "$2 is missing, empty or unreadable on the node; put $1 there, or correct \`key_files\`"
        eval "$1=\$value"
        shift 2
    done
}
