#!/bin/sh
# What `run.sh` does before and after the command of each kind of step.
#
# Only work adds to the branch. A check runs in the job's worktree, to use the build products there,
# and its changes are undone afterwards. The planner starts no work or other check meanwhile. A
# review gets a copy of its own.
#
# Calls: is_dirty (contents.sh); find_irreplaceable, note_rebuildable (ignored.sh); write_fact,
#        abort_run, lock_worktree, unlock_worktree, enter_folder (run.sh); find_named_files,
#        give_files, report_lacking_files (prepare.sh); with_index, read_branch_status,
#        is_on_branch, commit_files, was_main_rewritten, finalize_branch, describe_branch
#        (commit.sh); has_moved_head, note_earlier_history, find_work_in_git, note_reported_paths,
#        find_ignored_work, find_work_in_files (stranded.sh); diff_of_work (copies.sh);
#        prepare_review_copy (setup.sh); rejoin_job_base (base.sh); run_checkout_hook,
#        run_push_hook (confine.sh).
# Reads: run_folder, repository, prefix, checkout_top, worktree, branch, exit_code, git_folder,
#        expected, lacking_files, may_have_commits, has_caught_up, main, start_ref, largest_diff.
# Sets:  head, copy, has_used_git, and the first values of commits, unfinished, may_have_commits,
#        has_earlier_commits and discarded.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

largest_discarded=1048576
commits='' unfinished='' may_have_commits='' has_earlier_commits='' has_used_git='' discarded=''

before_work() {
    : >"$run_folder/began"
    note_earlier_history
    enter_folder "$worktree/$prefix"
}

commit_work() {
    cd "$worktree" && [ -e .git ] || return
    ! has_moved_head || has_used_git=yes
    with_index commit_files || return
    [ -n "$unfinished" ] || find_work_in_git
    # In the middle of an operation, HEAD is not the branch.
    if [ -n "$unfinished" ] && ! is_on_branch "$branch"; then
        head=$(git rev-parse "refs/heads/$branch")
        return
    fi
    [ -z "$has_used_git" ] || [ -n "$unfinished" ] || rejoin_job_base
    [ -z "$may_have_commits$unfinished" ] || finalize_branch || return
    note_reported_paths
    [ "$exit_code" != 0 ] || find_work_in_files
    return 0
}

# Pushes the job's branch, with these options. It runs in the worktree, so that a `pre-push` hook
# sees the job's files. A remote's relative path starts from the checkout, so it is made absolute.
push_to_remote() {
    set -- push --quiet "$@" -- "$AUTOPILOT_PUSH" "refs/heads/$branch"
    urls=$(git remote get-url --push --all -- "$AUTOPILOT_PUSH" 2>/dev/null) || urls=$AUTOPILOT_PUSH
    count=0
    while IFS= read -r url; do
        case ${url%%/*} in '' | '~'* | *:*) continue ;; esac
        count=$((count + 1))
        # Unlike `-c`, this option allows an equals sign in the path.
        export "AUTOPILOT_URL_$count=$url"
        set -- "--config-env=url.$checkout_top/$url.insteadOf=AUTOPILOT_URL_$count" "$@"
    done <<URLS
$urls
URLS
    git "$@"
}

push_branch() {
    [ -n "$AUTOPILOT_PUSH" ] && [ -n "$commits" ] && [ -z "$unfinished" ] && [ "$exit_code" = 0 ] || return 0
    # Commits that were pushed may have been made again since. The lease protects those of other
    # people.
    { run_push_hook && { push_to_remote || push_to_remote --force-with-lease --force-if-includes; }; } ||
        write_fact note "$branch could not be pushed to $AUTOPILOT_PUSH"
}

not_committed_message() {
    if [ -e "$git_folder/index.lock" ]; then
        echo "its work could not be committed, since index.lock is in use; end the git that holds $git_folder/index.lock," \
            "then answer, or commit in $worktree and merge $branch"
    else
        echo "its work could not be committed to $branch; it is in $worktree"
    fi
}

after_work() {
    lock_worktree
    if ! commit_work; then
        write_fact obstacle "$(not_committed_message)"
        [ "$exit_code" != 0 ] || write_fact uncommitted yes
        commits=''
        head=$(git -C "$repository" rev-parse --quiet --verify "refs/heads/$branch")
    fi
    [ -z "$unfinished" ] || write_fact unfinished "$unfinished"
    [ -z "$expected$lacking_files" ] || report_lacking_files
    [ -z "$head" ] || describe_branch
    unlock_worktree
    push_branch
}

# Notes the files as they are, a person's uncommitted edits included, and leaves the branch, so that
# no commit reaches it.
detach_for_check() {
    saved_head=$head saved_files=$head
    ! is_dirty || { git add --all && saved_files=$(git write-tree) && git reset --quiet; } || return
    echo "lent $saved_head $saved_files" >"$worktree.state" && unattended_git update-ref --no-deref HEAD "$saved_head"
}

# Puts the files that git knows of back as they were before the check, and saves the difference.
restore_tracked_files() {
    if ! git diff --quiet --ignore-submodules=dirty; then
        diff_of_work --no-color --no-ext-diff --ignore-submodules=dirty | head -c "$largest_discarded" >>"$run_folder/outputs/discarded.diff"
    fi
    git read-tree --reset -u "$saved_files"
}

# Tracked files go first, since they say which of the others are ignored.
discard_check_changes() {
    unattended_git update-ref --no-deref HEAD "$saved_head" && git read-tree --reset "$saved_files" && restore_tracked_files &&
        { git add --all --intent-to-add --ignore-errors; restore_tracked_files; } && git clean -ffdq && git reset --quiet
}

rejoin_branch() {
    unattended_git checkout --quiet "$branch" -- && : >"$worktree.state"
}

# Undoes what a check has changed, and puts the worktree back on its branch.
restore_after_check() {
    read_branch_status || return
    if is_dirty || ! is_on_branch '(detached)' || [ "$head $head" != "$saved_head $saved_files" ]; then
        discard_check_changes || return
    fi
    note_rebuildable
    # Unless the check has moved HEAD, what the branch has gained meanwhile is a person's.
    is_on_branch '(detached)' && [ "$head" = "$saved_head" ] && rejoin_branch && return
    # The check may have gone looking for the branch. Git refuses this if a person has it checked
    # out.
    unattended_git branch --quiet --force --no-track "$branch" "$saved_head" && rejoin_branch
}

# If the worktree is on its branch again, a person has cleaned it up, and nothing is discarded.
restore_after_killed_check() {
    read_branch_status || return
    is_on_branch "$branch" || discard_check_changes || return
    # A branch that no worktree is on may have been removed.
    rejoin_branch || { unattended_git branch --quiet --no-track "$branch" "$saved_head" && rejoin_branch; }
}

not_restored_message() {
    echo "after its check, $worktree could not be put back on $branch; clear it up, switch to the branch, then dispatch the task"
}

after_killed_check() {
    saved_head=${1% *} saved_files=${1#* }
    with_index restore_after_killed_check || abort_run obstacle "$(not_restored_message)"
}

before_check() {
    { read_branch_status && is_on_branch "$branch"; } ||
        abort_run obstacle "$worktree is not on $branch, so other work would be checked; switch back to it there, then dispatch the task"
    find_irreplaceable ''
    with_index detach_for_check || abort_run checkout "the worktree $worktree can't be made ready for a check"
    enter_folder "$worktree/$prefix"
}

after_check() {
    [ -n "$setup_status" ] || write_fact tree "$(git -C "$repository" rev-parse "$saved_files^{tree}")"
    if ! { cd "$worktree" && [ -e .git ] && with_index restore_after_check; }; then
        write_fact obstacle "$(not_restored_message)"
    elif [ -n "$has_caught_up" ] || { [ "$exit_code" = 0 ] && [ -n "$AUTOPILOT_JUDGES_COMMITS" ] && was_main_rewritten; }; then
        # The branch has moved, or must move onto a rewritten main branch, and no work may follow.
        read_branch_status && finalize_branch && find_ignored_work && describe_branch && push_branch
    fi
    [ ! -s "$run_folder/outputs/discarded.diff" ] ||
        write_fact note "What the check changed is not part of the work, and was undone; see discarded.diff."
}

add_review_copy() {
    git -C "$repository" worktree add --quiet --detach "$copy" "$head" 2>&1
}

remove_review_copy() {
    git -C "$repository" worktree remove --force --force "$copy" 2>/dev/null
}

# Tells an agent which changes it is to review. It may have no shell with which to ask git.
describe_reviewed_work() {
    reviewed_base=${AUTOPILOT_BASE:-$(git merge-base "$start_ref" "$head")}
    git diff --no-color --no-ext-diff --no-textconv "$reviewed_base" "$head" -- | head -c "$largest_diff" >"$run_folder/work.diff"
    {
        printf '\n## The work\n\nIt is checked out in %s, and is meant for the branch %s. ' "$copy" "\`$main\`"
        printf 'It builds on the commit %s, and all that it changes is in %s.\n' "$reviewed_base" "$run_folder/work.diff"
    } >>"$run_folder/prompt"
}

before_review() {
    copy=$worktree.reviews/$AUTOPILOT_RUN_ID
    head=$(git rev-parse --verify "refs/heads/$branch")
    # Another git may have been at work.
    git_error=$(add_review_copy) || { remove_review_copy; git_error=$(add_review_copy); } || abort_run checkout "no worktree can be made of $repository: $git_error"
    enter_folder "$copy"
    run_checkout_hook
    [ -z "$AUTOPILOT_AGENT" ] || describe_reviewed_work
    prepare_review_copy
    ! find_named_files || give_files
    # What the hook, the setup or the given files changed is not the review's doing.
    reviewed=$(git_with_identity stash create)
    enter_folder "$copy/$prefix"
}

after_review() {
    git -C "$copy" diff --quiet --ignore-submodules "${reviewed:-$head}" -- || write_fact altered yes
    [ ! -e "$copy.link" ] || rm -f "$copy.link"
    remove_review_copy
}
