#!/bin/sh
# Notes what a new worktree has before any work, and gives a run the uncommitted files that its task
# names.
#
# Calls: read_status, is_dirty, reveal_hidden_changes, scratch_git, snapshot_files, subtract_layer
#        (contents.sh); is_cache, note_rebuildable (ignored.sh); write_fact (run.sh);
#        save_mixed_changes (filter.sh).
# Reads: run_folder, worktree, checkout_top, start_ref, head.
# Sets:  lists, archives, logs, named and expected (the input paths of each kind), lacking_files,
#        irreplaceable, result_tree, mixed_files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

most_in_a_named_folder=100
largest_named_file=16777216

# Reads the input file of paths. This must come before the worker starts, since that can write to
# the file.
read_paths() {
    lists='' archives='' logs='' named='' expected=''
    [ -f "$run_folder/paths" ] || return 0
    while read -r kind name; do
        case $kind in
        list) lists=$lists$name$newline ;;
        archive) archives=$archives$name$newline ;;
        log) logs=$logs$name$newline ;;
        named) named=$named$name$newline ;;
        expected) expected=$expected$name$newline ;;
        esac
    done <"$run_folder/paths"
}

# Whether a path is, or lies in, what one of the patterns in $2 matches.
matches_any() {
    patterns=$2
    while [ -n "$patterns" ]; do
        pattern=${patterns%%"$newline"*}
        patterns=${patterns#*"$newline"}
        # shellcheck disable=SC2254 # It is a pattern.
        case $1 in $pattern | $pattern/*) return 0 ;; esac
    done
    return 1
}

is_read_by_the_gate() {
    is_among "$1" "$lists" || matches_any "$1" "$archives$logs"
}

# Git's trace shows a hook that has run by its first argument, the null id. Reading it starts no
# program.
has_hook_run() {
    [ -f "$run_folder/checkout-trace" ] || return 0
    while IFS= read -r line; do
        case $line in *post-checkout* | *0000000000000000000000000000000000000000*) return 0 ;; esac
    done <"$run_folder/checkout-trace"
    return 1
}

# Records what the checkout's hook has changed in a new worktree, as the `setup` layer.
note_setup() {
    # Attributes can make a file differ from its commit as soon as it is checked out.
    has_hook_run || [ -f .gitattributes ] || return 0
    reveal_hidden_changes && read_status || return
    irreplaceable=''
    note_rebuildable
    is_dirty || return 0
    tree_after=$(snapshot_files) || return
    echo "$head $tree_after" >"$worktree.setup"
}

# Adds a file of the user's checkout to `wanted_files`, unless the current folder has the same.
want_file() {
    is_among "$1" "$sent_files" || is_read_by_the_gate "$1" || cmp -s "./$1" "$checkout_top/$1" || wanted_files=$wanted_files$1$newline
}

# Sets `wanted_files` to the named files that are not here as the user has them. A folder stands for
# its documents.
find_named_files() {
    sent_files=''
    [ ! -s "$run_folder/sent/list" ] || sent_files=$(cat "$run_folder/sent/list")$newline
    wanted_files=$sent_files
    while IFS= read -r name; do
        [ -n "$name" ] || continue
        if [ -f "$checkout_top/$name" ]; then
            want_file "$name"
        elif [ -d "$checkout_top/$name" ] && ! is_cache "$name"; then
            count=0
            for file in "$checkout_top/$name"/*.md "$checkout_top/$name"/*/*.md "$checkout_top/$name"/*.txt; do
                if [ -f "$file" ] && [ "$count" -lt "$most_in_a_named_folder" ]; then
                    want_file "${file#"$checkout_top"/}"
                    count=$((count + 1))
                fi
            done
        fi
    done <<NAMED
$named
NAMED
    [ -n "$wanted_files" ]
}

# Whether a file is neither large, private nor likely to hold secrets. A task may name a file of
# keys without wanting it read.
may_be_given() {
    case ${1##*/} in
    *.md) ;;
    .* | *.env | *.pem | *.key | id_* | *secret* | *credential*) return 1 ;;
    esac
    [ -z "$(find -H "$1" -size "+${largest_named_file}c")" ] && ! grep -Eiq '#private|^private: *(true|yes)|^tags?:.*private' "$1"
}

print_uncommitted_changes() {
    literal_git -C "$checkout_top" --no-optional-locks diff-index --binary HEAD -- "$1"
}

# Brings a file that the daemon's machine has sent into the current folder.
give_sent_file() {
    if [ -f "$run_folder/sent/diffs/$1" ]; then
        git apply --whitespace=nowarn "$run_folder/sent/diffs/$1" 2>/dev/null
    elif [ ! -e "$1" ]; then
        mkdir -p "$(dirname "./$1")" && cp "$run_folder/sent/files/$1" "./$1"
    fi
}

# Brings one file from the user's checkout into the current folder, or only its uncommitted changes
# if git tracks it.
give_file() {
    if is_among "$1" "$sent_files"; then
        give_sent_file "$1"
        return
    fi
    may_be_given "$checkout_top/$1" || return
    # shellcheck disable=SC3013 # Every shell has it.
    if git cat-file -e "$start_ref:$1" 2>/dev/null; then
        print_uncommitted_changes "$1" >"$run_folder/uncommitted.diff" || return
        [ ! -s "$run_folder/uncommitted.diff" ] || git apply --whitespace=nowarn "$run_folder/uncommitted.diff" 2>/dev/null
    elif [ ! -e "$1" ] || { [ "$checkout_top/$1" -nt "$1" ] && git check-ignore --quiet -- "$1"; }; then
        mkdir -p "$(dirname "./$1")" && cp -p "$checkout_top/$1" "./$1"
    fi
}

# Gives the `wanted_files`, and adds those that can't be given to `lacking_files`.
give_files() {
    while IFS= read -r name; do
        [ -z "$name" ] || give_file "$name" </dev/null || lacking_files=$lacking_files$name$newline
    done <<FILES
$wanted_files
FILES
}

# Gives the run the files that its task names, and records that change as the `given` layer.
give_named_files() {
    [ -n "$named" ] || return 0
    printf '%s' "$named" >"$worktree.named"
    find_named_files || return 0
    tree_before=$(snapshot_files) || return
    give_files
    tree_after=$(snapshot_files) || return
    [ "$tree_before" = "$tree_after" ] || echo "$tree_before $tree_after" >"$worktree.given"
}

# Takes the given files out again, since the user may have edited or committed them since. A change
# to one is kept.
remove_given_files() {
    [ -s "$worktree.given" ] || return 0
    present=$(snapshot_files) || return
    result_tree=$present mixed_files=''
    subtract_layer given HEAD || return
    save_mixed_changes "$present"
    scratch_git read-tree "$present" && scratch_git update-index -q --refresh
    scratch_git read-tree -m -u "$present" "$result_tree" && : >"$worktree.given"
}

# Reports the named files that the user has and the run did not, so that its doubts about them close
# no task.
report_lacking_files() {
    while IFS= read -r name; do
        if [ -n "$name" ] && { is_among "$name" "$lacking_files" || [ ! -e "$worktree/$name" ]; }; then
            write_fact lacks "$name"
        fi
    done <<FILES
$lacking_files$expected
FILES
}
