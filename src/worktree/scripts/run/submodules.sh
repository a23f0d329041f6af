#!/bin/sh
# Fills in what `git worktree add` leaves out: submodules, and the contents of Git LFS files.
#
# Calls: nothing from the other files.
# Reads: checkout_top, run_folder.
# Sets:  submodule_error.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# On another machine the user has no checkout to compare with, so they are told what a worktree
# lacks. The facts are started anew after the command, so the notes wait in a file.
note_what_node_lacks() {
    [ -z "$AUTOPILOT_MAIN_COMMIT" ] || printf 'note=%s\n' "$1" >>"$run_folder/node-lacks"
}

# Whether git's own settings say to leave the submodule named $1 out.
is_submodule_unwanted() {
    [ "$(git config --type=bool "submodule.$1.active")" = false ] ||
        [ "$(git config "submodule.$1.update" || git config --file .gitmodules "submodule.$1.update")" = none ]
}

# update_submodule NAME FOLDER [OPTION...]: checks out the pinned commit. `git submodule init` would
# write to the config that the user's checkout shares, so the settings are given as options.
update_submodule() {
    submodule_name=$1 submodule_folder=$2
    shift 2
    GIT_TERMINAL_PROMPT=0 literal_git -c "submodule.$submodule_name.active=true" "$@" submodule --quiet update --checkout -- "$submodule_folder"
}

# update_from_checkout NAME FOLDER SOURCE COMMIT: takes the objects from the user's own clone of the
# submodule, which needs no network. A commit that is not there comes from that clone's remote.
update_from_checkout() {
    update_submodule "$1" "$2" -c "submodule.$1.url=$3" -c protocol.file.allow=always 2>/dev/null && return
    [ -e "$2/.git" ] && url=$(git -C "$3" remote get-url origin) || return
    GIT_TERMINAL_PROMPT=0 git -C "./$2" fetch --quiet -- "$url" "$4" && update_submodule "$1" "$2"
}

# Brings the submodules of the current folder, and theirs, to their pinned commits. $1 is the same
# folder in the user's checkout. It fails only for a submodule that the checkout has.
update_submodules() (
    [ -f .gitmodules ] || return 0
    git config --file .gitmodules --name-only --get-regexp '^submodule\..*\.path$' | while IFS= read -r key; do
        name=${key#submodule.}
        name=${name%.path}
        folder=$(git config --file .gitmodules "$key")
        # A submodule in conflict has no single commit.
        pinned=$(git rev-parse --quiet --verify ":0:$folder" 2>/dev/null) || continue
        if [ -e "$folder/.git" ] && [ "$(git -C "./$folder" rev-parse HEAD)" = "$pinned" ]; then
            :
        elif is_submodule_unwanted "$name"; then
            continue
        elif [ -e "$1/$folder/.git" ]; then
            update_from_checkout "$name" "$folder" "$1/$folder" "$pinned" || exit
        elif ! update_submodule "$name" "$folder"; then
            note_what_node_lacks "The submodule $folder is empty, since this node can't clone it. Give the node access to its URL."
            continue
        fi </dev/null
        (cd "./$folder" && update_submodules "$1/$folder" && fill_lfs_files) </dev/null || exit
    done
)

# Git fills these files itself, unless LFS was installed with `--skip-smudge`. This fetches nothing.
fill_lfs_files() {
    [ -f .gitattributes ] && grep -q 'filter=lfs' .gitattributes || return 0
    case $(git config filter.lfs.smudge) in
    *--skip*) git lfs checkout >/dev/null 2>&1 ;;
    '') note_what_node_lacks "The LFS files are only pointers. Install git-lfs on this node, and run \`git lfs install\`." ;;
    esac
    return 0
}

# Sets `submodule_error` if it fails.
complete_checkout() {
    fill_lfs_files
    [ ! -f .gitmodules ] || submodule_error=$(update_submodules "$checkout_top" 2>&1)
}
