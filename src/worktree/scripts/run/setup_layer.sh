#!/bin/sh
# Records what the setup command changes in the files that git does not ignore, as the `setup` layer
# that `contents.sh` describes.
#
# Calls: find_git_folder, snapshot_files, subtract_layer (contents.sh); is_cache (ignored.sh).
# Reads: worktree, start_ref.
# Sets:  result_tree, mixed_files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Notes the tree that the `setup` layer will start from, which is the files without the last one.
begin_setup_layer() {
    result_tree=$(snapshot_files) || return
    mixed_files=''
    subtract_layer setup HEAD && echo "$result_tree" >"$worktree.preparing"
}

end_setup_layer() {
    read -r tree_before <"$worktree.preparing" && tree_after=$(snapshot_files) || return
    if [ "$tree_before" = "$tree_after" ]; then : >"$worktree.setup"; else echo "$tree_before $tree_after" >"$worktree.setup"; fi
    # A worker may install more there, which the layer would not cover.
    git ls-files -z --others --exclude-standard --directory | tr '\0' '\n' | while IFS= read -r name; do
        case $name in */) ! is_cache "$name" || printf '%s\n' "$name" ;; esac
    done >"$worktree.installed"
    : >"$worktree.preparing"
}

# What a setup command had made when it was killed is not work either. This must be noted before
# anything else changes the files.
note_killed_setup() {
    [ -s "$worktree.preparing" ] || return 0
    (cd "$worktree" && find_git_folder && end_setup_layer) 2>/dev/null
}

# Prints the files of the `setup` layer that the newest work has otherwise than HEAD.
list_setup_changes_in_the_way() {
    read -r tree_before tree_after <"$worktree.setup"
    {
        git diff-tree -r -z --name-only "$tree_before" "$tree_after" && printf '\0'
        for newer in "$start_ref" $AUTOPILOT_AFTER; do
            git diff-tree -r -z --name-only HEAD "$newer" --
        done
    } 2>/dev/null | tr '\0' '\n' | awk '
        $0 == "" { is_second = 1; next }
        !is_second { in_layer[$0] = 1; next }
        $0 in in_layer && !seen[$0]++'
}

# Git merges over no uncommitted change, such as a lock file that the setup command has rewritten.
# So those in the way are undone, and the command runs again after the merge.
undo_setup_changes_in_the_way() {
    [ -n "$AUTOPILOT_SETUP" ] && [ -s "$worktree.setup" ] && [ -n "$AUTOPILOT_CATCHES_UP" ] || return 0
    in_the_way=$(list_setup_changes_in_the_way)
    [ -n "$in_the_way" ] && result_tree=$(snapshot_files) || return 0
    mixed_files=''
    subtract_layer setup HEAD && [ -z "$mixed_files" ] || return 0
    : >"$worktree.prepared"
    while IFS= read -r name; do
        if git cat-file -e "$result_tree:$name" 2>/dev/null; then
            literal_git restore --source="$result_tree" --worktree -- "$name"
        else
            rm -f "./$name"
        fi
    done <<FILES
$in_the_way
FILES
}
