#!/bin/sh
# Confines the whole of an agent that has no sandbox of its own. Besides what a check is denied, it
# may write only to the places that are named here. It must reach its provider, so its network is
# left open.
#
# Calls: allow, deny, add_rules (rules.sh); deny_all_writes_in_SANDBOX, run_in_SANDBOX
#        (bubblewrap.sh, seatbelt.sh); prepare_sandbox (confine.sh); prepare_AGENT_data (gemini.sh,
#        opencode.sh).
# Reads: sandbox, run_folder, step_kind, work_top, checkout_top, worktree, copy, prefix.
# Sets:  is_confining_agent, bubblewrap_start.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# What the agent may write to, one path to a line.
agent_paths=''

# Turning off the confinement of checks does not turn off this one.
can_confine_agent() {
    [ -n "$sandbox" ] || { [ "$AUTOPILOT_CONFINEMENT" = off ] && prepare_sandbox; }
}

allow_agent_writes() {
    agent_paths=$agent_paths$1$newline
}

# These go before a check's rules, which therefore hold inside the writable folders too.
add_first_agent_rules() {
    "deny_all_writes_in_$sandbox"
    while IFS= read -r line; do
        [ -z "$line" ] || allow writable "$line"
    done <<PATHS
/tmp
$TMPDIR
$work_top
$agent_paths
PATHS
    # A service behind one of these would write for it.
    for socket in "${XDG_RUNTIME_DIR:-/run/user}" /run/dbus /var/run/docker.sock; do
        [ ! -e "$socket" ] || deny hidden "$socket"
    done
}

# The wrapper must see the result while the agent runs, so this is not a private folder as a check's is.
add_agent_run_folder() {
    allow writable "$run_folder"
    for name in worktree.sh pid mark; do
        allow read_only "$run_folder/$name"
    done
}

# Replaces this shell with the confined agent. Bubblewrap dies of the signal that stops a run, and
# the agent must not go on writing while its work is committed.
exec_confined_agent() {
    is_confining_agent=yes start_folder=$PWD
    bubblewrap_start="$bubblewrap_start --die-with-parent"
    "prepare_${AUTOPILOT_AGENT}_data"
    add_rules || exit
    [ "$step_kind" = work ] || allow read_only "$work_top"
    "run_in_$sandbox" "$start_folder" "$@"
}

# Prints the first file at or below the path $1 of the worktree that the checkout lacks or has
# otherwise.
find_changed_file() {
    cd "${copy:-$worktree}" && [ -e "./$1" ] || return 0
    find -L "./$1" -type f | while IFS= read -r file; do
        cmp -s "$file" "$checkout_top/$file" || { printf '%s\n' "${file#./}" && break; }
    done
}

# Ends the agent's subshell if the worktree has another version of these settings than the user's,
# in the folder that the agent starts in or in one above. Nothing would confine what they start.
require_users_version() {
    [ -n "$worktree" ] || return 0
    folder=$prefix
    while :; do
        changed_file=$(find_changed_file "$folder$1")
        [ -z "$changed_file" ] || break
        case $folder in '') return 0 ;; */*/*) folder=${folder%/*/}/ ;; *) folder='' ;; esac
    done
    echo "its $changed_file is not the one in $checkout_top, and $AUTOPILOT_AGENT would load it with no sandbox; read it and copy it there, or give the node a sandbox, then dispatch the task" >"$run_folder/agent-refused"
    exit 1
}
