#!/bin/sh
# Keeps what an agent's code leaves in the run's folder from steering the wrapper. A link in the
# place of one of the wrapper's files would have it read or write any file of the user's.
#
# Calls: nothing from the other files.
# Reads: run_folder, copy.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

commit_message=''

# Call it before the agent starts.
read_commit_message() {
    [ -f "$run_folder/commit-message" ] || return 0
    while IFS= read -r line; do
        commit_message=$commit_message$line$newline
    done <"$run_folder/commit-message"
}

# Removes whatever has the name of an output that the wrapper writes, unless that is a plain file.
take_back_outputs() {
    [ ! -h "$run_folder/outputs" ] || { rm -f "$run_folder/outputs" && mkdir "$run_folder/outputs"; }
    for name in change.diff discarded.diff left-out.diff setup.log; do
        if [ -h "$run_folder/outputs/$name" ] || { [ -e "$run_folder/outputs/$name" ] && [ ! -f "$run_folder/outputs/$name" ]; }; then
            rm -rf "$run_folder/outputs/$name"
        fi
    done
}

# Unlike a confined command, an agent may write anywhere in the run's folder.
take_back_from_agent() {
    for name in facts added left-out.part commit-message private sandbox-failed; do
        set -- "$@" "$run_folder/$name"
    done
    # Codex can write beside a review's copy, and git would follow a link there to another worktree.
    [ -z "$copy" ] || for entry in "${copy%/*}"/*; do
        [ ! -h "$entry" ] || set -- "$@" "$entry"
    done
    rm -rf "$@"
    [ -z "$commit_message" ] || printf '%s' "$commit_message" >"$run_folder/commit-message"
}
