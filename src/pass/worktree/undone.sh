#!/bin/sh
# Finds merges that have been undone, and brings their branches back. `survey.sh` sets `branch`, `head` and `base`.
# shellcheck disable=SC2154 # `survey.sh` sets them.

# A revert may itself be reverted, which is looked for in this many later commits to the same files.
most_later_commits=50

# Runs git on an index of this survey's own.
spare_git() {
    [ -n "$spare_index" ] || spare_index=$(git rev-parse --absolute-git-dir)/autopilot-index-$$
    GIT_INDEX_FILE=$spare_index git "$@"
}

# patch_applies COMMIT [OPTION]: applies the job's change to a commit, in the spare index.
patch_applies() {
    spare_git read-tree "$1" || return
    git diff-tree -r --binary "$base" "$head" |
        (cd "./$(git rev-parse --show-cdup)" && spare_git apply --cached -C1 --whitespace=nowarn ${2:+"$2"})
} 2>/dev/null

holds_work() {
    patch_applies "$1" --reverse
}

lacks_work() {
    ! holds_work "$1" && patch_applies "$1"
}

# commits_to_its_files RANGE [OPTION...]: the commits in a range that change a file which the job changed.
commits_to_its_files() {
    range=$1
    shift
    { echo "$range" && echo -- && git -c core.quotePath=false diff-tree -r --name-only "$base" "$head" | sed 's/^/:(top,literal)/'; } |
        git rev-list --stdin --full-history "$@"
}

# Sets `revert` to a commit of $1 that takes all the job's work out again. It fails if there is none, or the work is back.
find_revert() {
    [ "$base" != - ] || return
    [ -n "$(git rev-list -n 1 --regexp-ignore-case --basic-regexp --grep='^revert' --grep='^This reverts' "$base..$1" --)" ] || return
    for revert in $(commits_to_its_files "$base..$1" --regexp-ignore-case --basic-regexp --grep='^revert' --grep='^This reverts'); do
        if lacks_work "$revert" && ! lacks_work "$revert^"; then
            for later in $(commits_to_its_files "$revert..$1" -n "$most_later_commits"); do
                holds_work "$later" && return 1
            done
            return 0
        fi
    done
    return 1
} 2>/dev/null

# An amend or a rebase changes a commit's id and perhaps its lines, but keeps its subject and the time of its writing.
was_carried_over() {
    signature=$(git log -1 --no-merges --no-show-signature --format='%at %s' "$head" --) || return
    git log --no-show-signature --format='%at %s' "$base..$1" -- | grep -qxF "$signature" && ! lacks_work "$1"
}

# Moves the job's branch, which may have a worktree still or be gone.
put_branch_at() {
    place=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$branch")
    case $place in
    */worktrees/"${branch##*/}") unattended -C "$place" reset --quiet --keep "$1" ;;
    *) unattended branch --quiet --force --no-track "$branch" "$1" ;;
    esac
}

# Git would call the reverted commits merged already, so the branch gets the same change as a new commit after the revert.
reapply() {
    patch_applies "$revert" || return
    copy=$({ printf 'Reapply %s\n\n' "$branch" && git log --reverse --no-show-signature --format=%B "$base..$head" --; } |
        as_author commit-tree -p "$revert" "$(spare_git write-tree)") || return
    git update-ref "$(grace_ref)" "$head" && put_branch_at "$copy" && echo "reapplied $branch $copy $revert"
}

grace_ref() {
    echo "refs/autopilot/merged/${branch##*/}"
}

restore_branch() {
    exists "refs/heads/$branch" || put_branch_at "$(git rev-parse --quiet --verify "$(grace_ref)" || echo "$head")" || return
    echo "restored $branch"
}
