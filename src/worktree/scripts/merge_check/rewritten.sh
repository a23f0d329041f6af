#!/bin/sh
# Moves a finished branch onto a main branch that has been rewritten, so that its merge brings no old commit back.
# shellcheck disable=SC2154 # `survey.sh` sets them.

# Sets `began` to the commit of the main branch that the job builds on, and fails unless only the job's branch has it now.
has_lost_its_base() {
    began=$base keepers=$targets
    [ -n "$job_tree" ] || return
    # A branch that was brought back has no such file, and may build on a revert that is only upstream.
    if [ -s "$job_tree.base" ]; then
        read -r began <"$job_tree.base"
        keepers="refs/heads/$main ${remote:+refs/remotes/$remote/$main}"
    fi
    for keeper in $keepers; do
        is_ancestor "$began" "$keeper" && return 1
    done
    is_ancestor "$began" "$tip"
}

# Sets `moved` to the branch's new tip. The rebase is done in a copy, since a person may be at work in the job's worktree.
rebase_in_a_copy() {
    copy=$job_tree.reviews/rebase
    git worktree remove --force --force "$copy" 2>/dev/null
    unattended worktree add --quiet --detach "$copy" "$tip" || return
    moved=$(cd "$copy" && rebase_onto "refs/heads/$main" "$began" --empty=keep && git rev-parse HEAD)
    git worktree remove --force --force "$copy"
    rmdir "$job_tree.reviews" 2>/dev/null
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
    [ ! -s "$job_tree.base" ] || git rev-parse "refs/heads/$main" >"$job_tree.base"
    if [ -n "$remote" ] && exists "refs/remotes/$remote/$branch"; then
        GIT_TERMINAL_PROMPT=0 git push --quiet --force-with-lease="$branch:$tip" -- "$remote" "refs/heads/$branch" >&2
    fi
    # What a person has made of the branch is not the job's.
    [ "$tip" = "$head" ] || return 0
    count=$(git rev-list --count --no-merges "$base..$head" --)
    echo "moved $branch $(git rev-list -n "$((count + 1))" "$moved" -- | tr '\n' ' ')"
}

rebase_advice() {
    place=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$branch")
    echo "run \`git rebase --onto $main $(git rev-parse --short "$began") $branch\` in ${place:-$PWD}"
}
