#!/bin/sh
# Prints the uncommitted files that a task names, for a run on another machine. It starts in the
# user's checkout on the daemon's machine, and reads the wrapper's input file of paths.
#
#   named_files.sh MAIN_COMMIT
#
# For each file it prints `diffs SIZE PATH` if the main branch has it, or else `files SIZE PATH`,
# and then that many bytes.
#
# Calls: read_paths, find_named_files, may_be_given, print_uncommitted_changes (prepare.sh).
# Reads: wanted_files.
# Sets:  run_folder, checkout_top.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

checkout_top=$(git rev-parse --show-toplevel) && run_folder=$(mktemp -d) || exit
trap 'rm -rf "$run_folder"' EXIT
cat >"$run_folder/paths"
read_paths
# An empty folder lacks them all.
mkdir "$run_folder/empty" && cd "$run_folder/empty" || exit
find_named_files
while IFS= read -r name; do
    { [ -n "$name" ] && may_be_given "$checkout_top/$name"; } || continue
    if git -C "$checkout_top" cat-file -e "$1:$name" 2>/dev/null; then
        kind=diffs
        { print_uncommitted_changes "$name" >"$run_folder/contents" && [ -s "$run_folder/contents" ]; } || continue
    else
        kind=files
        cat "$checkout_top/$name" >"$run_folder/contents" || continue
    fi
    printf '%s %s %s\n' "$kind" "$(($(wc -c <"$run_folder/contents")))" "$name"
    cat "$run_folder/contents"
done <<FILES
$wanted_files
FILES
