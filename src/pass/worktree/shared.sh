#!/bin/sh
# What `run.sh` and `survey.sh` both need. It is put in front of each.

# These would lead git back to the user's own checkout.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE

# The subject of the merges that bring in earlier tasks' work. Any other merge may hold work of its own.
following='Start from'
followed="^$following autopilot/[^ ]*\$"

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
