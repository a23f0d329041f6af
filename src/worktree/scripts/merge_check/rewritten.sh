#!/bin/sh
# Moves a finished branch onto a main branch that has been rewritten, so that its merge brings no
# old commit back.
#
# Calls: put_branch_at (undone.sh).
# Reads: branch, head, base, tip, job_worktree, main, remote, targets.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# Sets `original_base` to the commit of the main branch that the job builds on, and fails unless
# only the job's branch has it now.
has_lost_its_base() {
    original_base=$base main_refs=$targets
    [ -n "$job_worktree" ] || return
    # A branch that was brought back has no such file, and may build on a revert that is only
    # upstream.
    if [ -s "$job_worktree.base" ]; then
        read -r original_base <"$job_worktree.base"
        main_refs="refs/heads/$main ${remote:+refs/remotes/$remote/$main}"
    fi
    find_branch_tip .git "$main" && [ "$original_base" = "$branch_tip" ] && return 1
    for main_ref in $main_refs; do
        is_ancestor "$original_base" "$main_ref" && return 1
    done
    is_ancestor "$original_base" "$tip"
}

# Sets `moved` to the branch's new tip. The rebase is done in a copy, since a person may be at work
# in the job's worktree.
rebase_in_a_copy() {
    copy=$job_worktree.reviews/rebase
    git worktree remove --force --force "$copy" 2>/dev/null
    unattended_git worktree add --quiet --detach "$copy" "$tip" || return
    moved=$(cd "$copy" && rebase_onto "refs/heads/$main" "$original_base" --empty=keep && git rev-parse HEAD)
    git worktree remove --force --force "$copy"
    rmdir "$job_worktree.reviews" 2>/dev/null
    [ -n "$moved" ]
}

# Each tip that the branch has been moved from has a ref below this.
moved_refs() {
    echo "refs/autopilot/moved/${branch##*/}"
}

move_branch() {
    rebase_in_a_copy || return
    # That takes time, in which the branch may have gained a commit.
    [ "$(git rev-parse "refs/heads/$branch")" = "$tip" ] || return
    git update-ref "$(moved_refs)/$tip" "$tip" && put_branch_at "$moved" || return
    [ ! -s "$job_worktree.base" ] || git rev-parse "refs/heads/$main" >"$job_worktree.base"
    if [ -n "$remote" ] && commit_exists "refs/remotes/$remote/$branch"; then
        GIT_TERMINAL_PROMPT=0 git push --quiet --force-with-lease="$branch:$tip" -- "$remote" "refs/heads/$branch" >&2
    fi
    # What a person has made of the branch is not the job's.
    [ "$tip" = "$head" ] || return 0
    count=$(git rev-list --count --no-merges "$base..$head" --)
    echo "moved $branch $(git rev-list -n "$((count + 1))" "$moved" -- | tr '\n' ' ')"
}

rebase_advice() {
    place=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$branch")
    echo "run \`git rebase --onto $main $(git rev-parse --short "$original_base") $branch\` in ${place:-$PWD}"
}
