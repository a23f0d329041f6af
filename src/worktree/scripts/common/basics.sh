#!/bin/sh
# Constants and small functions that both `run.sh` and `merge_check.sh` use.
#
# Each script is joined from several files, and sh has no local variables. So each file lists the
# functions and variables that it takes from the others, and the variables that it sets for them.
# Any other variable is scratch, which a call to another function may overwrite. Every file may use
# what is defined here without listing it.
#
# Calls: nothing from the other files.
# Reads: nothing from the other files.
# Sets:  newline, tab, start_subject, start_merge_pattern, path (by `unquote`), branch_tip (by
#        `find_branch_tip`).
# shellcheck disable=SC2034 # These variables are shared with the other files.

# These would lead git back to the user's own checkout.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

# The subject of the merges that bring in earlier tasks' work. Any other merge may hold work of its
# own.
start_subject='Start from'
start_merge_pattern="^$start_subject autopilot/[^ ]*\$"

newline='
'
tab='	'

# Whether the lines of $2, each of which ends in a newline, include $1.
is_among() {
    case $newline$2 in *"$newline$1$newline"*) ;; *) false ;; esac
}

has_files() {
    for file in "$1"/* "$1"/.[!.]*; do
        [ -e "$file" ] && return
    done
    return 1
}

# Runs git so that it prints paths as they are, and reads none as a pattern.
literal_git() {
    git -c core.quotePath=false --literal-pathspecs "$@"
}

# Sets `path` to a path that git has printed. Even `literal_git` quotes one that holds a quote or a
# control character.
unquote() {
    case $1 in
    \"*) path=$(printf '%b' "$(printf '%s\n' "$1" | sed 's/^"//; s/"$//; s/\\"/"/g')") ;;
    *) path=$1 ;;
    esac
}

is_ancestor() {
    git merge-base --is-ancestor "$1" "$2" 2>/dev/null
}

commit_exists() {
    git rev-parse --quiet --verify "$1^{commit}" >/dev/null
}

# find_branch_tip GIT_FOLDER BRANCH: sets `branch_tip` to the branch's commit, and fails if there is
# no such branch. Git keeps a branch that has lately moved in a file of its own, and reading that
# starts no program. Git is asked in any other case.
find_branch_tip() {
    branch_tip=''
    [ ! -f "$1/refs/heads/$2" ] || read -r branch_tip <"$1/refs/heads/$2"
    case $branch_tip in
    '' | *[!0-9a-f]*) branch_tip=$(git rev-parse --quiet --verify "refs/heads/$2") ;;
    esac
}

# Runs git without hooks or signing, which could wait for a person, and without background
# maintenance, which would be killed with the run.
unattended_git() {
    git -c core.hooksPath=/dev/null -c commit.gpgSign=false -c maintenance.auto=false "$@"
}

# Runs `unattended_git`, with an identity if the user has set none.
git_with_identity() {
    git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || set -- -c user.name=autopilot -c user.email=autopilot@localhost "$@"
    unattended_git "$@"
}

# rebase_onto NEW OLD: moves what HEAD has after OLD onto NEW. It changes nothing if it fails.
# Options for git follow.
rebase_onto() {
    new_base=$1 old_base=$2
    shift 2
    # A rebase would drop what was written in a merge.
    [ -z "$(git rev-list --merges --invert-grep --basic-regexp --grep="$start_merge_pattern" "$old_base..HEAD" --)" ] || return
    git_with_identity -c rebase.updateRefs=false rebase --quiet "$@" --onto "$new_base" "$old_base" >&2 && return
    unattended_git rebase --abort
    return 1
}

# Whether the commit $2 has a copy of each commit that leads to $1, as after a rebase.
is_replayed() {
    lacking=$(git rev-list -n 1 --right-only --cherry-pick --invert-grep --basic-regexp --grep="$start_merge_pattern" "$2...$1" --) &&
        [ -z "$lacking" ]
}

# Whether all that the commit with the id $1 changed is in that with the id $2: by a merge, a rebase
# or a squash.
is_merged() {
    [ "$1" = "$2" ] && return
    fork=$(git merge-base "$1" "$2") || return
    [ "$fork" = "$1" ] && return
    # Where $2 has gained nothing since the fork, it has the work only if that changes no file.
    if [ "$fork" = "$2" ]; then
        git diff-tree -r --quiet --ignore-submodules=none "$2" "$1"
        return
    fi
    [ "$(git merge-tree --write-tree "$2" "$1")" = "$(git rev-parse "$2^{tree}")" ] && return
    is_replayed "$1" "$2" && return
    squash=$(git_with_identity commit-tree -p "$fork" -m squash "$1^{tree}") && is_replayed "$squash" "$2"
} 2>/dev/null
