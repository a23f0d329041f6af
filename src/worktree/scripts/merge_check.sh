#!/bin/sh
# The merge check. It says which branches of the checkout that it starts in are merged or no longer
# so, and removes those that are finished.
#
#   merge_check.sh REMOTE MAIN DIGEST [REF...]
#
# It reads lines of `BRANCH HEAD BASE MERGE_POINT ACTION AGE WORKTREE`, the old ones first. BASE is
# the commit that the work builds on, and MERGE_POINT the commit of the main branch in which this
# checkout was seen to have it. Each is `-` if there is none, and MERGE_POINT is `lost:COMMIT` once
# that merge has been undone. AGE is `old` if the merge check that printed DIGEST had the same line.
# The REFs are branches of new lines that are to be removed and have no commits.
#
# `protocol/merge_check.rs` describes each ACTION, and the lines that this script prints.
#
# Calls: build_output_folder, remove_branches (remove.sh); find_revert, reapply, is_only_reapplied,
#        grace_ref, restore_branch (undone.sh); was_committed_anew, was_edited,
#        was_merged_and_edited (edited.sh); has_lost_its_base, moved_refs, move_branch,
#        rebase_advice (rewritten.sh).
# Reads: revert, removed, not_removed, temporary_index.
# Sets:  remote, main, targets (the commits that the main branch is at), job_heads, and for the
#        current line: branch, head, base, merge_point, job_worktree, tip (where the branch is now),
#        target.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

remote=$1 main=$2 last_digest=$3
shift 3
refs_digest='' targets='' removed='' not_removed='' checkout_top='' temporary_index='' query_lines='' job_heads='' base=-

# Prints the waiting branches that a person has moved or deleted.
touched_branches() {
    tips=$(git for-each-ref --format='%(refname:lstrip=2) %(objectname)' refs/heads/autopilot/)$newline
    while read -r name id _ its_merge_point its_action _; do
        case "$its_merge_point $its_action" in '- keep' | lost:*' keep') ;; *) continue ;; esac
        is_among "$name $id" "$tips" || echo "$name $(git rev-parse --quiet --verify "refs/heads/$name")"
    done <<LINES
$query_lines
LINES
}

# Whether the last merge check's answers still hold, as they do while only jobs have moved branches.
are_branches_unchanged() {
    if [ -z "$refs_digest" ]; then
        refs_digest=$({
            git rev-parse --exclude='autopilot/*' --branches --exclude='*/autopilot/*' --remotes
            touched_branches
        } | git hash-object --stdin)
        echo "seen $refs_digest"
    fi
    [ "$refs_digest" = "$last_digest" ]
}

# Sets `targets` to the commits that the main branch is at: here, upstream and on the remote.
find_targets() {
    git rev-parse --git-dir >/dev/null || exit
    targets=' '
    for name in "refs/heads/$main" "$main@{upstream}" ${remote:+"refs/remotes/$remote/$main"}; do
        target=$(git rev-parse --quiet --verify "$name" 2>/dev/null) || continue
        case $targets in *" $target "*) ;; *) targets="$targets$target " ;; esac
    done
}

# Sets `target` to the first of the `targets` that has the work of the commit $1.
find_target_with_work() {
    for target in $targets; do
        is_merged "$1" "$target" && return
    done
    return 1
}

# Sets `target` to the first of the `targets` that has the commit $1 itself.
find_target_with_commit() {
    for target in $targets; do
        [ "$1" = "$target" ] && return
        is_ancestor "$1" "$target" && return
    done
    return 1
}

# A branch whose work was thrown away is part of the main one too. Only its log tells that from a
# merge.
was_emptied() {
    case $(git log --walk-reflogs --no-show-signature -n 1 --format=%gs "refs/heads/$branch" --) in
    reset:* | branch:* | *" onto $tip") ;;
    *) false ;;
    esac
}

# Sets `target` to one that still has the work which was merged earlier. A squash can't always be
# recognised a second time.
is_still_merged() {
    find_target_with_commit "$merge_point" && return
    find_target_with_work "$head" && return
    [ -n "$tip" ] && find_target_with_work "$tip" && return
    was_edited
}

is_merged_now() {
    if [ "$merge_point" != - ]; then
        is_still_merged
    # A reset that was seen at once may have been the first half of committing the work anew.
    elif [ -n "$lost_merge_point" ] && was_committed_anew "$lost_merge_point"; then
        return 0
    elif [ -z "$tip" ] || [ "$tip" = "$head" ]; then
        find_target_with_work "$head" || was_merged_and_edited
    else
        { find_target_with_work "$tip" && { [ "$action" = tidy ] || ! was_emptied; }; } || find_target_with_work "$head" ||
            was_merged_and_edited
    fi
}

# A branch that takes out again the unmerged work that it builds on adds up to no change, and so
# looks merged by its content alone.
only_undoes_its_base() {
    [ "$merge_point" = - ] && [ "$base" != - ] && ! is_ancestor "$base" "$target" || return
    ! git diff-tree -r --quiet "$base" "$head" && git diff-tree -r --quiet "$(git merge-base "$head" "$target")" "$head"
} 2>/dev/null

# Answers for one branch whose action is `tidy`, `keep` or `look`.
check_branch() {
    tip='' revert=''
    if [ "$action" != look ] && find_branch_tip .git "$branch"; then tip=$branch_tip; fi
    if is_merged_now && ! only_undoes_its_base && ! find_revert; then
        [ "$merge_point" != - ] && is_ancestor "$merge_point" "$target" || echo "merged $branch $target"
        if [ "$action" = tidy ] && [ -n "$tip" ]; then
            remove_merged_branch
        fi
    # A person has closed the task that a revert reopened, so the revert is meant to stay. Later
    # tasks must not start from the copy.
    elif [ -n "$lost_merge_point" ] && [ "$action" = tidy ] && is_only_reapplied; then
        remove_branches --points-at="$tip" "refs/heads/$branch"
    elif [ -n "$revert" ] && [ "$action" != look ] && reapply; then
        return
    # A repository that was cloned anew may lack the commits, which says nothing about its main
    # branch.
    elif [ "$merge_point" != - ] && commit_exists "$head"; then
        { [ "$action" = look ] || restore_branch; } && echo "undone $branch"
        return
    elif [ "$merge_point" = - ] && [ "$base" != - ] && [ "$action" != look ]; then
        keep_mergeable
    fi
    if [ "$action" = tidy ] && [ -z "$tip" ]; then
        echo "removed $branch"
    fi
}

# Says whether a plain merge of an unmerged branch would deliver its work and nothing else.
keep_mergeable() {
    if [ -z "$tip" ]; then
        echo "deleted $branch"
    elif [ -n "$revert" ] && is_ancestor "$tip" "$revert"; then
        echo "declined $branch"
    elif has_lost_its_base && ! move_branch; then
        echo "outdated $branch $(rebase_advice)"
    else
        echo "mergeable $branch"
    fi
}

# Says so if a person has committed the work that the job could not, and has merged it.
find_commit_by_hand() {
    tip=$(git rev-parse --quiet --verify "refs/heads/$branch") || return
    # Only its log tells a commit that was made on the branch from one that it got from the main
    # branch.
    made_here=$(git log --walk-reflogs --no-show-signature -n 1 --grep-reflog='^commit' --format=%H "refs/heads/$branch" --)
    [ -n "$made_here" ] && ! is_ancestor "$made_here" "$head" && find_target_with_work "$tip" && ! was_emptied || return
    size=$(git diff-tree -r --numstat "$head" "$made_here" | awk '{ added += $1; deleted += $2 } END { if (NR) print NR, added, deleted }')
    [ -z "$size" ] || echo "committed $branch $made_here $target $size"
}

forget_branch() {
    case $job_worktree in */worktrees/"${branch##*/}") rm -rf "$(build_output_folder "$job_worktree")" ;; esac
    git for-each-ref --format='delete %(refname)' "$(grace_ref)" "$(moved_refs)" | git update-ref --stdin &&
        echo "forgotten $branch"
}

# Removes a merged branch. A ref that no list of branches shows keeps its commits, in case the merge
# is undone.
remove_merged_branch() {
    if [ "$tip" != "$head" ] && ! find_target_with_work "$tip"; then
        echo "stays $branch its branch has commits that are not merged"
    elif [ "$base" = - ] && [ "$tip" = "$head" ] || git update-ref "$(grace_ref)" "$tip"; then
        remove_branches --points-at="$tip" "refs/heads/$branch"
    fi
}

# Removes a node's copy of a branch, whose tip `head` the daemon's machine has.
remove_copy() {
    built=$(build_output_folder "$HOME/.autopilot/worktrees/${branch##*/}")
    remove_branches --points-at="$head" "refs/heads/$branch" || return
    # No one watches the merge on this machine, so a marker says when the build output may go.
    [ ! -d "$built" ] || : >"$built.expires"
    git for-each-ref --format='delete %(refname)' "$(moved_refs)" | git update-ref --stdin
    # No one else runs git in our own repository.
    case $PWD in "$HOME"/.autopilot/repositories/*) git gc --auto --quiet >/dev/null 2>&1 ;; esac
}

[ -z "$remote" ] || GIT_TERMINAL_PROMPT=0 git fetch --quiet -- "$remote" </dev/null
# These branches have no commits of their own, so they are removed together without a closer look.
[ "$#" = 0 ] || remove_branches --merged="refs/heads/$main" "$@"
while read -r branch head base rest; do
    query_lines="$query_lines$branch $head $base $rest$newline"
    [ "$base" = - ] || job_heads=$job_heads$head$newline
done
while read -r branch head base merge_point action age job_worktree; do
    [ -n "$branch" ] || continue
    is_among "$branch" "$removed$not_removed" && continue
    [ "$age" = old ] && are_branches_unchanged && continue
    if [ "$action" = remove_copy ]; then
        remove_copy </dev/null
        continue
    fi
    [ -n "$targets" ] || find_targets
    # Without its main branch, a checkout can't say what is merged.
    [ "$targets" != ' ' ] || break
    lost_merge_point=''
    case $merge_point in lost:*) lost_merge_point=${merge_point#lost:} merge_point=- ;; esac
    case $action in
    await_commit) find_commit_by_hand ;;
    forget) forget_branch ;;
    restore) restore_branch ;;
    *) check_branch ;;
    esac </dev/null
done <<LINES
$query_lines
LINES
[ -z "$temporary_index" ] || rm -f "$temporary_index"
exit 0
