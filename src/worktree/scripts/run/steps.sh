#!/bin/sh
# What `run.sh` does before and after a command, from the top of the job's worktree. It is put in front of that.
#
# Only work adds to the branch. A check borrows the worktree, with the build products in it, and the planner lets no
# work or other check in meanwhile. A review gets a copy of its own.
# shellcheck disable=SC2034,SC2154 # The scripts that are joined with it share its variables.

largest_discarded=1048576
commits='' unfinished='' may_have_commits='' has_earlier_commits='' has_used_git='' discarded=''

before_work() {
    : >"$run/began"
    note_earlier_history
    go_to "$tree/$prefix"
}

commit_work() {
    cd "$tree" && [ -e .git ] || return
    ! has_moved_head || has_used_git=yes
    with_index commit_files || return
    [ -n "$unfinished" ] || find_work_in_git
    # In the middle of an operation, HEAD is not the branch.
    if [ -n "$unfinished" ] && ! is_on "$branch"; then
        head=$(git rev-parse "refs/heads/$branch")
        return
    fi
    [ -z "$may_have_commits$unfinished" ] || settle_branch || return
    note_reported_paths
    [ "$status" != 0 ] || find_work_in_files
    return 0
}

push_branch() {
    [ -n "$AUTOPILOT_PUSH" ] && [ -n "$commits" ] && [ -z "$unfinished" ] && [ "$status" = 0 ] || return 0
    set -- -- "$AUTOPILOT_PUSH" "refs/heads/$branch"
    # Commits that were pushed may have been made again since. The lease protects those of other people.
    git push --quiet "$@" || git push --quiet --force-with-lease --force-if-includes "$@" ||
        fact note "$branch could not be pushed to $AUTOPILOT_PUSH"
}

not_committed() {
    if [ -e "$git_folder/index.lock" ]; then
        echo "its work could not be committed, since index.lock is in use; end the git that holds $git_folder/index.lock," \
            "then answer, or commit in $tree and merge $branch"
    else
        echo "its work could not be committed to $branch; it is in $tree"
    fi
}

after_work() {
    lock
    if ! commit_work; then
        fact obstacle "$(not_committed)"
        [ "$status" != 0 ] || fact uncommitted yes
        commits=''
        head=$(git -C "$repository" rev-parse --quiet --verify "refs/heads/$branch")
    fi
    [ -z "$unfinished" ] || fact unfinished "$unfinished"
    [ -z "$expected$lacking_files" ] || report_lacking_files
    [ -z "$head" ] || describe_branch
    unlock
    push_branch
}

# Notes the files as they are, a person's uncommitted edits included, and leaves the branch, so that no commit reaches it.
lend() {
    lent_head=$head lent_files=$head
    ! is_dirty || { git add --all && lent_files=$(git write-tree) && git reset --quiet; } || return
    echo "lent $lent_head $lent_files" >"$tree.state" && unattended update-ref --no-deref HEAD "$lent_head"
}

# Puts the files that git knows of back as they were lent, and keeps the difference.
put_back() {
    if ! git diff --quiet --ignore-submodules=dirty; then
        git diff --no-color --no-ext-diff --ignore-submodules=dirty | head -c "$largest_discarded" >>"$run/outputs/discarded.diff"
    fi
    git read-tree --reset -u "$lent_files"
}

# Tracked files go first, since they say which of the others are ignored.
discard() {
    unattended update-ref --no-deref HEAD "$lent_head" && git read-tree --reset "$lent_files" && put_back &&
        { git add --all --intent-to-add --ignore-errors; put_back; } && git clean -ffdq && git reset --quiet
}

rejoin_branch() {
    unattended checkout --quiet "$branch" -- && : >"$tree.state"
}

take_back() {
    look || return
    if is_dirty || ! is_on '(detached)' || [ "$head $head" != "$lent_head $lent_files" ]; then
        discard || return
    fi
    note_rebuildable
    # Unless the check has moved HEAD, what the branch has gained meanwhile is a person's.
    is_on '(detached)' && [ "$head" = "$lent_head" ] && rejoin_branch && return
    # The check may have gone looking for the branch. Git refuses this if a person has it checked out.
    unattended branch --quiet --force --no-track "$branch" "$lent_head" && rejoin_branch
}

# If the worktree is on its branch again, a person has seen to it.
take_back_late() {
    look || return
    is_on "$branch" || discard || return
    # A branch that no worktree is on may have been removed.
    rejoin_branch || { unattended branch --quiet --no-track "$branch" "$lent_head" && rejoin_branch; }
}

not_taken_back() {
    echo "after its check, $tree could not be put back on $branch; clear it up, switch to the branch, then dispatch the task"
}

after_killed_check() {
    lent_head=${1% *} lent_files=${1#* }
    with_index take_back_late || refuse obstacle "$(not_taken_back)"
}

before_check() {
    { look && is_on "$branch"; } ||
        refuse obstacle "$tree is not on $branch, so other work would be checked; switch back to it there, then dispatch the task"
    find_precious ''
    with_index lend || refuse checkout "the worktree $tree can't be made ready for a check"
    go_to "$tree/$prefix"
}

after_check() {
    if ! { cd "$tree" && [ -e .git ] && with_index take_back; }; then
        fact obstacle "$(not_taken_back)"
    elif [ "$status" = 0 ] && [ -n "$AUTOPILOT_JUDGES_COMMITS" ] && was_main_rewritten; then
        # No more work may follow, which would have seen to this.
        look && settle_branch && find_ignored_work && describe_branch && push_branch
    fi
    [ ! -s "$run/outputs/discarded.diff" ] ||
        fact note "What the check changed is not part of the work, and was undone; see discarded.diff."
}

add_copy() {
    git -C "$repository" worktree add --quiet --detach "$copy" "$head" 2>&1
}

remove_copy() {
    git -C "$repository" worktree remove --force --force "$copy" 2>/dev/null
}

before_review() {
    copy=$tree.reviews/$AUTOPILOT_RUN_ID
    head=$(git rev-parse --verify "refs/heads/$branch")
    # Another git may have been at work.
    said=$(add_copy) || { remove_copy; said=$(add_copy); } || refuse checkout "no worktree can be made of $repository: $said"
    go_to "$copy"
    ! find_named_files || give_files
    # What the hook or the given files changed is not the review's doing.
    reviewed=$(as_author stash create)
    go_to "$copy/$prefix"
}

after_review() {
    git -C "$copy" diff --quiet --ignore-submodules "${reviewed:-$head}" -- || fact altered yes
    remove_copy
}
