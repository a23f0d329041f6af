#!/bin/sh
# Removes a job's worktree and branch, but never the only copy of anything in them.
#
# Calls: find_git_folder, find_operation, read_status, is_dirty, reveal_hidden_changes,
#        snapshot_files, changes_of, subtract_layer, submodules_with_unseen_work, choose_kept_path
#        (contents.sh); is_cache, find_irreplaceable (ignored.sh); is_untouched,
#        remove_prepared_files (prepared.sh); turn_hooks_off, take_back_worktree (handover.sh).
# Reads: base, git_folder, irreplaceable, build_output, caches, kept_path.
# Sets:  removed, not_removed, worktree, checkout_top, result_tree, mixed_files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# The most that is set aside of one cache, in kilobytes.
largest_cache=102400

# Whether the worktree has an uncommitted change besides its layers. A new link holds no data, so it
# does not count.
has_own_changes() {
    is_dirty || return
    result_tree=$(snapshot_files) || return 0
    mixed_files=''
    { subtract_layer given HEAD && subtract_layer setup HEAD; } || return 0
    [ -n "$mixed_files" ] || changes_of "$result_tree" HEAD | grep -qv '^:000000 120000 '
}

has_work_in_submodules() {
    [ -f .gitmodules ] || return
    [ -n "$(submodules_with_unseen_work)" ] && return
    # shellcheck disable=SC2016 # Git's own shell expands it.
    statuses=$(git submodule --quiet foreach --recursive 'printf "in %s\n" "$displaypath"; git status --porcelain --untracked-files=normal --ignored')
    while read -r kind name; do
        case $kind in
        '') ;;
        in) submodule=$name ;;
        '!!') is_cache "$submodule/$name" || is_untouched "$submodule/$name" || return 0 ;;
        *) is_untouched "$submodule/$name" || return 0 ;;
        esac
    done <<STATUSES
$statuses
STATUSES
    return 1
}

# Prints why the worktree that it is called in must stay. Otherwise it moves what git ignores to the
# kept files.
clear_worktree() {
    if [ -e "$git_folder/locked" ]; then
        echo 'it is locked'
    elif [ -e "$git_folder/index.lock" ] || [ -e "$git_folder/MERGE_HEAD" ] || find_operation; then
        echo 'git has unfinished business in it'
    elif ! remove_prepared_files || ! reveal_hidden_changes || ! read_status; then
        echo 'git could not read it'
    elif has_own_changes; then
        echo 'it has uncommitted changes'
    elif has_work_in_submodules; then
        echo 'a submodule has files or commits that are nowhere else'
    else
        { keep_irreplaceable && set_build_output_aside && set_caches_aside; } || echo 'its ignored files could not be moved'
    fi
}

keep_irreplaceable() {
    find_irreplaceable "${base#-}"
    while IFS= read -r path; do
        [ -z "$path" ] || { choose_kept_path "$path" && mv "./$path" "$kept_path"; } || return
    done <<IRREPLACEABLE
$irreplaceable
IRREPLACEABLE
}

# Where the build output of the worktree $1 lies until the grace period is over.
build_output_folder() {
    echo "${1%/worktrees/*}/built/${1##*/}"
}

# Moves `path` to the build output's folder, and sets `place` to where it is then.
set_aside() {
    place=$(build_output_folder "$worktree")/${path%/}
    while [ -e "$place" ]; do
        place=$place.new
    done
    mkdir -p "${place%/*}" && mv "./${path%/}" "$place"
}

# Build output is known only by its name, so it is not deleted at once.
set_build_output_aside() {
    while IFS= read -r path; do
        [ ! -e "$path" ] || set_aside || return
    done <<OUTPUT
$build_output
OUTPUT
}

# Some tools make their caches read-only.
delete_path() {
    rm -rf "$1" 2>/dev/null || { chmod -R u+w "$1" && rm -rf "$1"; }
}

# Deletes the largest entries of the folder $1 until the rest is small enough to keep. The bulk of a
# cache is its tool's own, such as `target/debug`.
trim_cache() {
    total=0
    find "$1" -mindepth 1 -maxdepth 1 -exec du -sk {} + | sort -n | while IFS=$tab read -r size entry; do
        case $entry in "$1"/*) total=$((total + size)) ;; *) continue ;; esac
        [ "$total" -le "$largest_cache" ] || delete_path "$entry"
    done
}

# A job without commits may have left its only product in a cache, where it was not recognised, and
# a check may have written there since. No merge of such a job is watched, so the file
# FOLDER.expires says when the grace period began.
set_caches_aside() {
    [ "$base" = - ] || return 0
    while IFS= read -r path; do
        if [ -e "$path" ] && [ ! -h "$path" ] && ! is_untouched "$path"; then
            set_aside && : >"$(build_output_folder "$worktree").expires" || return
            trim_cache "$place"
        fi
    done <<CACHES
$caches
CACHES
}

# Deletes the caches in the folder $1 that were set aside at least 14 days ago.
delete_expired_caches() {
    set -- "$1"/*.expires
    [ -f "$1" ] || return 0
    find "$@" -mtime +13 | while IFS= read -r marker; do
        delete_path "${marker%.expires}" && rm -f "$marker"
    done
}

# Sets `obstacle` if it fails.
remove_worktree() {
    # A review that was killed has left its copy.
    for copy in "$worktree.reviews"/*; do
        [ -d "$copy" ] && git worktree remove --force --force "$copy"
    done
    if [ -d "$worktree" ]; then
        take_back_worktree "$worktree"
        obstacle=$(if cd "$worktree" && find_git_folder; then turn_hooks_off && clear_worktree; else echo 'it is no longer a worktree'; fi)
        [ -z "$obstacle" ] || return
    fi
    obstacle=$(git worktree remove --force "$worktree" 2>&1) && return
    # Some tools make their caches read-only. Git has then forgotten the worktree, and left its
    # folder.
    git worktree list --porcelain | grep -qxF "worktree $worktree" && return 1
    chmod -R u+w "$worktree" && rm -rf "$worktree"
}

# Reads `BRANCH WORKTREE` lines.
remove_worktrees() {
    [ -n "$checkout_top" ] || { [ -d .git ] && checkout_top=$PWD; } || checkout_top=$(git rev-parse --show-toplevel)
    while read -r name worktree; do
        [ -n "$worktree" ] || continue
        obstacle="its branch is checked out in $worktree"
        case $worktree in */worktrees/"${name##*/}")
            if remove_worktree </dev/null; then
                set -- "$@" "$worktree".*
                [ ! -d "${worktree%/worktrees/*}/kept/${worktree##*/}" ] || echo "kept $name ${worktree%/worktrees/*}/kept/${worktree##*/}"
                [ ! -d "${worktree%/worktrees/*}/built" ] || [ ! -d "$(build_output_folder "$worktree")" ] || echo "built $name $(build_output_folder "$worktree")"
                continue
            fi
            ;;
        esac
        echo "stays $name ${obstacle%%"$newline"*}"
        not_removed="$not_removed$name$newline"
    done
    [ "$#" != 0 ] || return 0
    rm -rf "$@"
    delete_expired_caches "${1%/worktrees/*}/built"
}

# Removes the branches that these arguments of `for-each-ref` select.
remove_branches() {
    listed=$(git for-each-ref --format='%(refname:lstrip=2) %(worktreepath)' "$@") && [ -n "$listed" ] || return
    remove_worktrees <<LISTED
$listed
LISTED
    # That takes time, in which a branch may have gained a commit.
    names=$(git for-each-ref --format='%(if)%(worktreepath)%(then)%(else)%(refname:lstrip=2)%(end)' "$@") || return
    # shellcheck disable=SC2086 # A branch's name is one word.
    set -- $names
    [ "$#" != 0 ] && git branch --quiet -D "$@" || return
    for name; do
        echo "removed $name"
        removed="$removed$name$newline"
    done
} </dev/null
