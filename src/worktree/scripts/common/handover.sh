#!/bin/sh
# Keeps git from running anything that an agent's code has left in a worktree. That could be a hook
# among its files, a `.git` file that names another repository, or a repository in a subfolder.
#
# While such code has the worktree, WORKTREE.link holds what its `.git` file should. So a run that
# is killed leaves word for the next script that comes by.
#
# Calls: nothing from the other files.
# Reads: nothing from the other files.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

users_git_settings=$GIT_CONFIG_PARAMETERS handed_link=''

# This is the variable in which git passes its `-c` options on, so it holds in submodules too.
turn_hooks_off() {
    export GIT_CONFIG_PARAMETERS="${users_git_settings:+$users_git_settings }'core.hooksPath=/dev/null' 'core.fsmonitor=false'"
}

restore_git_settings() {
    GIT_CONFIG_PARAMETERS=$users_git_settings
    [ -n "$users_git_settings" ] || unset GIT_CONFIG_PARAMETERS
}

# Call it before an agent's code runs in the worktree $1. A step that runs beside this one may have
# done so already.
hand_over_worktree() {
    [ -n "$1" ] || return 0
    if [ -s "$1.link" ]; then IFS= read -r handed_link <"$1.link"; else IFS= read -r handed_link <"$1/.git"; fi
    printf '%s\n' "$handed_link" >"$1.link"
}

# restore_file FILE LINE: makes a plain file of that one line, unless it is one.
restore_file() {
    [ -f "$1" ] && [ ! -h "$1" ] && printf '%s\n' "$2" | cmp -s - "$1" && return
    rm -rf "$1"
    printf '%s\n' "$2" >"$1"
}

# Whether the repository of the current folder has settings of its own by which `git status` would
# run a program.
has_programs_in_settings() {
    git config --includes --show-scope --get-regexp '^filter\.|^extensions\.partialclone$|\.promisor$' |
        grep -Ev "^(system|global|command)$tab" | grep -qv "^local${tab}filter\.lfs\.[a-z]* \(true\|git-lfs [a-z -]*\(%f\)\{0,1\}\)\$"
}

# Moves the `.git` of each such repository below the current folder into the folder $1. Those of the
# project's own submodules lie in the folder $2, which an agent's code can't write to.
disarm_nested_repositories() {
    literal_git ls-files --stage --others --exclude-standard | sed -n "s|^160000 [^$tab]*$tab||p; /\/\"\{0,1\}\$/p" | while IFS= read -r name; do
        unquote "$name"
        { [ -e "./$path/.git" ] && [ ! -h "./${path%/}" ]; } || continue
        (
            cd "./$path" || exit
            case $(git rev-parse --absolute-git-dir) in "$2"/*) ;; *)
                if has_programs_in_settings; then
                    mkdir -p "$1" && mv .git "$(mktemp -d "$1/repository-XXXXXX")"
                    exit
                fi
                ;;
            esac
            disarm_nested_repositories "$1" "$2"
        ) </dev/null
    done
} 2>/dev/null

# Undoes what an agent's code has done to steer git in the worktree $1, if that was handed over.
take_back_worktree() {
    git_link=$handed_link handed_link=''
    [ ! -s "$1.link" ] || IFS= read -r git_link <"$1.link"
    [ -n "$1" ] && [ -n "$git_link" ] || return 0
    linked_folder=${git_link#* }
    case $linked_folder in /*) ;; *) linked_folder=$1/$linked_folder ;; esac
    # If the repository has moved, its worktrees are repaired instead.
    if [ -d "$linked_folder" ] && [ -d "$1" ]; then
        restore_file "$1/.git" "$git_link"
        restore_file "$linked_folder/commondir" ../..
        job_folder=${1%.reviews/*}
        (cd "$1" && turn_hooks_off && disarm_nested_repositories "${1%/worktrees/*}/kept/${job_folder##*/}" "$(cd "$linked_folder" && pwd -P)/modules")
    fi
    [ ! -s "$1.link" ] || : >"$1.link"
}
