#!/bin/sh
# Puts the rules of `rules.sh` into a profile for `sandbox-exec`, on macOS. Paths are given as
# parameters, so that none is read as part of the profile.
#
# Calls: allow, resolve_path (rules.sh).
# Reads: seatbelt_start, run_folder, own_git_folder, shared_git_folder.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

profile='' parameters='' parameter_count=0

# add_to_profile BEFORE PATH AFTER: adds a line with a path in its middle.
add_to_profile() {
    parameter_count=$((parameter_count + 1))
    parameters=$parameters-D${newline}P$parameter_count=$2$newline
    profile="$profile$newline$1 (param \"P$parameter_count\")$3"
}

# A hidden folder can still be listed, since tools list each folder above the one that they run in.
add_seatbelt_rule() {
    case $1 in
    read_only) add_to_profile '(deny file-write* (subpath' "$2" '))' ;;
    readable) add_to_profile '(allow file-read-data (subpath' "$2" '))' ;;
    writable) add_to_profile '(allow file-read-data file-write* (subpath' "$2" '))' ;;
    hidden)
        add_seatbelt_rule read_only "$2"
        add_to_profile '(deny file-read-data (require-all (subpath' "$2" ') (require-not (vnode-type DIRECTORY))))'
        ;;
    esac
}

deny_all_writes_in_seatbelt() {
    profile="$profile$newline(deny file-write*)"
    add_seatbelt_rule writable /dev
}

pin_in_seatbelt() {
    add_to_profile '(deny file-write-unlink (literal' "$1" '))'
}

add_seatbelt_run_folder() {
    allow readable "$run_folder"
    for entry in outputs output progress result.json; do
        allow writable "$run_folder/$entry"
    done
}

# `git add` works, by writing the index and new objects. No object that is there can be changed.
add_seatbelt_git_folders() {
    allow readable "$shared_git_folder"
    allow writable "$own_git_folder/index"
    allow writable "$own_git_folder/index.lock"
    resolve_path "$shared_git_folder/objects"
    add_to_profile '(allow file-write-create (require-all (subpath' "$path" ') (regex #"/objects/[0-9a-f][0-9a-f](/[0-9a-f]+)?$")))'
    add_to_profile '(allow file-write* (require-all (subpath' "$path" ') (regex #"/tmp_obj_[^/]+$")))'
}

# run_in_seatbelt FOLDER COMMAND...
run_in_seatbelt() {
    cd "$1" || exit
    shift
    set -f
    IFS=$newline
    # shellcheck disable=SC2086 # It has one word to a line.
    exec sandbox-exec $parameters -p "$seatbelt_start$profile" "$@"
}
