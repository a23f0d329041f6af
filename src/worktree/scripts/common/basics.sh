#!/bin/sh
# What `run.sh` and `survey.sh` both need. It is put in front of each.
# shellcheck disable=SC2034 # The scripts that are joined with it share its variables.

# These would lead git back to the user's own checkout.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

# The subject of the merges that bring in earlier tasks' work. Any other merge may hold work of its own.
following='Start from'
followed="^$following autopilot/[^ ]*\$"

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

# Sets `path` to a path that git has printed. Even `literal_git` quotes one that holds a quote or a control character.
unquote() {
    case $1 in
    \"*) path=$(printf '%b' "$(printf '%s\n' "$1" | sed 's/^"//; s/"$//; s/\\"/"/g')") ;;
    *) path=$1 ;;
    esac
}

is_ancestor() {
    git merge-base --is-ancestor "$1" "$2" 2>/dev/null
}

exists() {
    git rev-parse --quiet --verify "$1^{commit}" >/dev/null
}

# Hooks and signing could wait for a person, and upkeep in the background would be killed with the run.
unattended() {
    git -c core.hooksPath=/dev/null -c commit.gpgSign=false -c maintenance.auto=false "$@"
}

# The same, with an identity if the user has set none.
as_author() {
    git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || set -- -c user.name=autopilot -c user.email=autopilot@localhost "$@"
    unattended "$@"
}

# rebase_onto NEW OLD: moves what HEAD has after OLD onto NEW. It changes nothing if it fails. Options for git follow.
rebase_onto() {
    new_base=$1 old_base=$2
    shift 2
    # A rebase would drop what was written in a merge.
    [ -z "$(git rev-list --merges --invert-grep --basic-regexp --grep="$followed" "$old_base..HEAD" --)" ] || return
    as_author -c rebase.updateRefs=false rebase --quiet "$@" --onto "$new_base" "$old_base" >&2 && return
    unattended rebase --abort
    return 1
}

is_replayed() {
    lacking=$(git rev-list -n 1 --right-only --cherry-pick --invert-grep --basic-regexp --grep="$followed" "$2...$1" --) &&
        [ -z "$lacking" ]
}

# Whether all that the commit with the id $1 changed is in that with the id $2: by a merge, a rebase or a squash.
is_merged() {
    fork=$(git merge-base "$1" "$2") || return
    [ "$fork" = "$1" ] && return
    [ "$(git merge-tree --write-tree "$2" "$1")" = "$(git rev-parse "$2^{tree}")" ] && return
    [ "$fork" != "$2" ] || return
    is_replayed "$1" "$2" && return
    squash=$(as_author commit-tree -p "$fork" -m squash "$1^{tree}") && is_replayed "$squash" "$2"
} 2>/dev/null
