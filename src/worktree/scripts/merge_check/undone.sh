#!/bin/sh
# Finds merges that have been undone, and brings their branches back.
#
# Calls: find_target_with_work (merge_check.sh); resembles_work (edited.sh).
# Reads: branch, head, base, tip, merge_point, targets.
# Sets:  revert, empty_merge, files, temporary_index, most_later_commits.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# A revert may itself be reverted, which is looked for in this many later commits to the same files.
most_later_commits=50

name_temporary_index() {
    [ -n "$temporary_index" ] || temporary_index=$(git rev-parse --absolute-git-dir)/autopilot-index-$$
}

# Runs git on a temporary index, so that the user's own is left alone.
git_on_temporary_index() {
    name_temporary_index
    GIT_INDEX_FILE=$temporary_index git "$@"
}

# patch_applies COMMIT [OPTION]: applies the job's change to a commit, in the temporary index.
patch_applies() {
    git_on_temporary_index read-tree "$1" || return
    git diff-tree -r --binary "$base" "$head" |
        (cd "./$(git rev-parse --show-cdup)" && git_on_temporary_index apply --cached -C1 --whitespace=nowarn ${2:+"$2"})
} 2>/dev/null

holds_work() {
    patch_applies "$1" --reverse
}

lacks_work() {
    ! holds_work "$1" && patch_applies "$1"
}

# Sets `files` to those that the job changed. It fails if there are none.
find_changed_files() {
    [ "$base" != - ] || return
    files=$(git -c core.quotePath=false diff-tree -r --name-only "$base" "$head")$newline
    [ "$files" != "$newline" ]
}

# log_of_changed_files EXCLUDED [OPTION...]: the commits that change a file which the job changed.
# All the places that the main branch is at are one history here, since a revert, or the work's
# return, may so far be in only one of them.
log_of_changed_files() {
    excluded=$1
    shift
    # shellcheck disable=SC2086 # They are ids.
    { printf '%s\n' $targets "^$excluded" -- && printf '%s' "$files" | sed 's/^/:(top,literal)/'; } |
        git -c log.follow=false log --stdin --full-history --no-show-signature --no-color --no-renames --format=%H "$@"
}

# Whether the temporary index is the commit $1, but for edits to other Markdown files. Our ticks are
# often committed in passing.
is_index_much_like() {
    differences=$(git_on_temporary_index -c core.quotePath=false diff-index --cached --name-status "$1" --) || return
    while IFS=$tab read -r kind name; do
        case $kind:$name in :) ;; M:*.md) ! is_among "$name" "$files" || return ;; *) return 1 ;; esac
    done <<DIFFERENCES
$differences
DIFFERENCES
}

# Prints the merge that brought in the job's commits, if it took none of their changes.
empty_merges() {
    # shellcheck disable=SC2046,SC2086 # They are ids.
    set -- $(git rev-list --merges --ancestry-path --topo-order --parents $targets "^$head" -- | tail -n 1)
    [ "$#" != 0 ] || return 0
    merge=$1
    shift
    for parent; do
        is_ancestor "$head" "$parent" && continue
        git_on_temporary_index read-tree "$merge" && is_index_much_like "$parent" && ! is_merged "$head" "$parent" && echo "$merge"
    done
}

reverts_merge_point() {
    [ "$merge_point" != - ] && git log -1 --no-show-signature --format=%B "$1" -- | grep -q "^This reverts commit $merge_point"
}

# Prints the commits that call themselves reverts, and take out the last of the work. The base is
# one once it is reapplied. Any other commit is new work, even if it happens to remove all of this.
declared_reverts() {
    for commit in $(log_of_changed_files "$base^@" --regexp-ignore-case --basic-regexp --grep='^revert' --grep='^This reverts'); do
        lacks_work "$commit" || continue
        # Work that a person has edited may seem to be lacking before its revert too.
        if ! lacks_work "$commit^" || resembles_work "$commit" "$commit^" || reverts_merge_point "$commit"; then echo "$commit"; fi
    done
}

is_work_back_after() {
    for later in $(log_of_changed_files "$1" --ancestry-path --reverse | head -n "$most_later_commits"); do
        holds_work "$later" && return
    done
    return 1
}

# Sets `revert` to a commit of the main branch that leaves out all the job's work. It fails if there
# is none, or the work is back.
find_revert() {
    find_changed_files || return
    # The index is named here, since a name that a subshell chose would be lost, and the file never
    # deleted.
    name_temporary_index
    empty_merge=$(empty_merges)
    for commit in $empty_merge $(declared_reverts); do
        is_work_back_after "$commit" && continue
        revert=$commit
        return 0
    done
    return 1
} 2>/dev/null

# Moves the job's branch, which may have a worktree still or be gone.
put_branch_at() {
    place=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$branch")
    case $place in
    */worktrees/"${branch##*/}") unattended_git -C "$place" reset --quiet --keep "$1" ;;
    *) unattended_git branch --quiet --force --no-track "$branch" "$1" ;;
    esac
}

# Git would call the reverted commits merged already, so the branch gets the same change as a new
# commit after the revert.
reapply() {
    [ "$revert" != "$base" ] && patch_applies "$revert" || return
    # What a person has added to the branch must stay on it.
    [ -z "$tip" ] || [ "$tip" = "$head" ] || find_target_with_work "$tip" || return
    copy=$({ printf 'Reapply %s\n\n' "$branch" && git log --reverse --no-show-signature --format=%B "$base..$head" --; } |
        git_with_identity commit-tree -p "$revert" "$(git_on_temporary_index write-tree)") || return
    git update-ref "$(grace_ref)" "$head" && put_branch_at "$copy" || return
    if is_among "$revert" "$empty_merge$newline"; then cause=empty_merge; else cause=revert; fi
    echo "reapplied $branch $copy $revert $cause"
}

# Whether the branch is only the copy that `reapply` made, of work that the main branch's history
# has.
is_only_reapplied() {
    [ "$tip" = "$head" ] && [ "$(git log -1 --no-show-signature --format='%P %s' "$head" --)" = "$base Reapply $branch" ]
}

grace_ref() {
    echo "refs/autopilot/merged/${branch##*/}"
}

restore_branch() {
    commit_exists "refs/heads/$branch" || put_branch_at "$(git rev-parse --quiet --verify "$(grace_ref)" || echo "$head")" || return
    echo "restored $branch"
}
