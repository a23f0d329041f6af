#!/bin/sh
# Says what a confined command may not touch, in rules that each sandbox puts into its own terms.
# Whatever no rule names is allowed, and a later rule overrides an earlier one:
#
#   read_only PATH    it may be read but not written
#   hidden PATH       it may be neither read nor written
#   readable PATH     an exception to `hidden`
#   writable PATH     an exception to either
#
# These functions change the current folder, so they are called in a subshell.
#
# Calls: add_SANDBOX_rule, pin_in_SANDBOX, add_SANDBOX_run_folder, add_SANDBOX_git_folders
#        (bubblewrap.sh, seatbelt.sh); add_first_agent_rules, add_agent_run_folder (agent/confined.sh);
#        for_each_protected (run/confine.sh).
# Reads: sandbox, run_folder, checkout_top, worktree, is_confining_agent.
# Sets:  work_top, own_git_folder, shared_git_folder, hidden_folders.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Sets `path` to $1 without symbolic links, which neither sandbox follows.
resolve_path() {
    path=$1
    if [ -d "$path" ]; then
        if cd -P "$path"; then path=$PWD; fi
        return 0
    fi
    [ ! -h "$path" ] || path=$(realpath "$path") || path=$1
    if cd -P "${path%/*}/"; then path=${PWD%/}/${path##*/}; fi
    return 0
} 2>/dev/null

# Whether the path $1 is the folder $2, or lies in it.
is_within() {
    case $1/ in "${2%/}"/*) ;; *) false ;; esac
}

is_hidden() {
    unseen=$hidden_folders
    while [ -n "$unseen" ]; do
        is_within "$1" "${unseen%%"$newline"*}" && return
        unseen=${unseen#*"$newline"}
    done
    return 1
}

# Keeps each folder above a path from being renamed, since another could then take its place.
pin_folders_above() {
    above='' below=${1#/}
    while [ "$below" != "${below#*/}" ]; do
        above=$above/${below%%/*} below=${below#*/}
        is_among "$above" "$pinned_folders" && continue
        pinned_folders=$pinned_folders$above$newline
        "pin_in_$sandbox" "$above"
    done
}

allow() {
    resolve_path "$2"
    "add_${sandbox}_rule" "$1" "$path"
}

# deny KIND PATH: adds a rule, unless no build could work with it or an earlier one covers it.
deny() {
    resolve_path "$2"
    ! is_hidden "$path" && ! is_within "$home_folder" "$path" || return 0
    [ -n "$worktree" ] || ! is_within "$work_top" "$path" || return 0
    pin_folders_above "$path"
    "add_${sandbox}_rule" "$1" "$path"
    [ "$1" != hidden ] || hidden_folders=$hidden_folders$path$newline
}

# Adds a rule for each of the daemon's protected paths that is of this kind.
deny_protected() {
    for_each_protected "$1" deny "$1"
}

# Finds the folders of the repository that the command runs in. They are empty if there is none.
find_git_folders() {
    {
        IFS= read -r work_top
        IFS= read -r own_git_folder
        IFS= read -r shared_git_folder
        IFS= read -r hooks_folder
    } <<FOLDERS
$(git rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir --git-path hooks 2>/dev/null)
FOLDERS
    [ -d "$shared_git_folder" ] || work_top=$(pwd -P) own_git_folder='' shared_git_folder='' hooks_folder=''
}

add_rules() {
    hidden_folders='' pinned_folders=''
    find_git_folders
    resolve_path "$HOME"
    home_folder=$path
    [ -z "$is_confining_agent" ] || add_first_agent_rules
    deny_protected read_only
    if [ -n "$worktree" ]; then deny read_only "$checkout_top"; fi
    for_each_protected writable allow writable
    if [ -n "$shared_git_folder" ]; then
        deny read_only "$shared_git_folder"
        is_within "$hooks_folder" "$shared_git_folder" || deny read_only "$hooks_folder"
    fi
    deny_protected hidden
    deny hidden "${run_folder%/runs/*}"
    if [ -n "$is_confining_agent" ]; then add_agent_run_folder; else "add_${sandbox}_run_folder"; fi
    if [ -n "$worktree" ]; then
        allow writable "$work_top"
        # A program that git does not track is run from the checkout.
        resolve_path "$checkout_top"
        ! is_hidden "$path" || allow readable "$path"
    elif is_hidden "$work_top"; then
        allow writable "$work_top"
    fi
    [ -n "$shared_git_folder" ] || return 0
    [ ! -f "$work_top/.git" ] || allow read_only "$work_top/.git"
    # What a check writes there is thrown away, which could lose an agent's work.
    if [ -n "$is_confining_agent" ]; then allow readable "$shared_git_folder"; else "add_${sandbox}_git_folders"; fi
    # Git LFS writes there even for `git status`.
    allow writable "$shared_git_folder/lfs"
}
