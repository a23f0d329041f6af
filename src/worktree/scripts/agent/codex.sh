#!/bin/sh
# What Codex needs from its node: a look at the project's settings, and at its session's log.
#
# Calls: nothing from the other files.
# Reads: run_folder, place_work.
# Sets:  nothing for the other files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

most_logged_refusals=50

# Codex reads such a folder in each folder from the top of the worktree down to where it starts.
has_codex_folder() {
    searched=$PWD
    until has_files "$searched/.codex"; do
        case $searched in "$place_work"/*) searched=${searched%/*} ;; *) return 1 ;; esac
    done
}

# Prints the tools' results that hold one of the lines of $1.
search_codex_log() {
    thread=$(sed -n '/^{"type":"thread.started"/{s/.*"thread_id":"\([0-9a-f-]*\)".*/\1/p;q;}' "$run_folder/output")
    [ -n "$thread" ] || return 0
    grep -hs '"payload":{"type":"[a-z_]*_call_output"' "${CODEX_HOME:-$HOME/.codex}"/sessions/*/*/*/rollout-*-"$thread".jsonl |
        grep -F -- "$1" | head -n "$most_logged_refusals"
}
