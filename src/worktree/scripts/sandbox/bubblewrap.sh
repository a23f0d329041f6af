#!/bin/sh
# Puts the rules of `rules.sh` into options for bubblewrap, on Linux. Each rule is a mount, so it
# holds only for a path that exists.
#
# Calls: allow, resolve_path, is_hidden (rules.sh).
# Reads: bubblewrap_start, run_folder, private_folder, work_top, own_git_folder, shared_git_folder,
#        hidden_folders, worktree, step_kind.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# Each holds options, one word to a line.
pins='' mounts=''
private_count=0

add_mount() {
    for word; do
        mounts=$mounts$word$newline
    done
}

add_bubblewrap_rule() {
    [ -e "$2" ] || return 0
    case $1 in
    read_only | readable) add_mount --ro-bind-try "$2" "$2" ;;
    writable) add_mount --bind "$2" "$2" ;;
    hidden) if [ -d "$2" ]; then add_mount --tmpfs "$2"; else add_mount --ro-bind /dev/null "$2"; fi ;;
    esac
}

deny_all_writes_in_bubblewrap() {
    add_mount --ro-bind / / --dev-bind /dev /dev --bind /proc /proc
}

# The empty folders that hide others become read-only last, once the exceptions are mounted in them.
close_hidden_folders() {
    while [ -n "$hidden_folders" ]; do
        hidden_folder=${hidden_folders%%"$newline"*} hidden_folders=${hidden_folders#*"$newline"}
        [ ! -d "$hidden_folder" ] || is_hidden "$hidden_folder" || add_mount --remount-ro "$hidden_folder"
    done
}

# A mount point can't be renamed. Each is mounted before its parent, which covers it again, so that
# files can still be renamed and linked from one such folder to another.
pin_in_bubblewrap() {
    [ ! -d "$1" ] || pins=--dev-bind$newline$1$newline$1$newline$pins
}

# The command gets a folder of its own in the place of the run's, so that it can neither change nor
# add any of the files by which a run is steered.
add_bubblewrap_run_folder() {
    resolve_path "$run_folder"
    mounted_folder=$path
    mkdir -p "$private_folder/run" && true >>"$run_folder/progress" || return
    add_mount --bind "$private_folder/run" "$mounted_folder"
    for entry in "$mounted_folder"/*; do
        case ${entry##*/} in
        outputs | progress) add_bubblewrap_rule writable "$entry" ;;
        result.json | "${private_folder##*/}") ;;
        prompt) add_bubblewrap_rule readable "$entry" ;;
        *) [ ! -d "$entry" ] || add_bubblewrap_rule readable "$entry" ;;
        esac
    done
}

# Mounts a copy of a git folder's files over it, and leaves its subfolders read-only. So `git add`
# and `git config` work as test suites and installers expect, and what they write is thrown away.
add_private_git_folder() {
    original=$1
    private_count=$((private_count + 1))
    private_git=$private_folder/git$private_count
    # An object is added to an empty store, which borrows from the real one.
    mkdir -p "$private_git/objects/info"
    printf '%s\n' "$original/real-objects" >"$private_git/objects/info/alternates"
    add_mount --bind "$private_git" "$original"
    set --
    for entry in "$original"/*; do
        case ${entry##*/} in
        *.lock | logs) ;;
        objects) add_mount --ro-bind "$entry" "$original/real-objects" ;;
        refs | reftable) if has_private_refs; then set -- "$@" "$entry"; else add_mount --ro-bind "$entry" "$entry"; fi ;;
        worktrees) has_private_refs || add_mount --ro-bind-try "$entry" "$entry" ;;
        *) if [ -f "$entry" ]; then set -- "$@" "$entry"; else add_mount --ro-bind-try "$entry" "$entry"; fi ;;
        esac
    done
    # Another git may remove a file meanwhile.
    cp -Rp "$@" "$private_git" 2>/dev/null
}

# Whether a stash, a tag or a new worktree is thrown away too. Where the files that the command leaves
# are kept, that could lose work, so there it fails instead.
has_private_refs() {
    [ -n "$worktree" ] && [ "$step_kind" != work ]
}

# `git submodule update` writes to each submodule's config, even when there is nothing to update.
add_private_submodules() {
    for module in "$1"/*; do
        if [ -f "$module/HEAD" ]; then
            add_private_git_folder "$module"
            add_private_submodules "$module/modules"
        elif [ -d "$module" ] && [ ! -h "$module" ]; then
            add_private_submodules "$module"
        fi
    done
}

add_bubblewrap_git_folders() {
    # A submodule that was cloned into the copy would be left without its repository.
    [ ! -f "$work_top/.gitmodules" ] || mkdir -p "$own_git_folder/modules"
    add_private_git_folder "$shared_git_folder"
    [ "$own_git_folder" = "$shared_git_folder" ] || add_private_git_folder "$own_git_folder"
    add_private_submodules "$own_git_folder/modules"
}

# In a user namespace root's files seem to be nobody's, and ssh refuses to include such a file.
add_ssh_settings() {
    # shellcheck disable=SC3067 # Every shell has it.
    if has_files "$1" && [ ! -O "$1" ] && cp -RL "$1" "$private_folder/ssh" 2>/dev/null; then
        resolve_path "$1"
        add_mount --ro-bind "$private_folder/ssh" "$path"
    fi
}

# run_in_bubblewrap FOLDER COMMAND...
run_in_bubblewrap() {
    close_hidden_folders
    add_ssh_settings /etc/ssh/ssh_config.d
    cd "$1" || exit
    shift
    # shellcheck disable=SC2086 # It is a list of options.
    options=$(printf '%s\n' $bubblewrap_start)$newline$pins$mounts
    set -f
    IFS=$newline
    # shellcheck disable=SC2086 # It has one word to a line.
    exec bwrap $options "$@"
}
