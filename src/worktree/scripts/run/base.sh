#!/bin/sh
# Gives a job's branch its base, which is the main branch together with the unmerged work of other
# tasks. Conflicts with the job's own work are left in the worktree, for its worker to resolve.
#
# Calls: find_operation (contents.sh); abort_run (run.sh).
# Reads: run_folder, worktree, branch, main, start_ref, step_kind, git_folder.
# Sets:  job_base, has_caught_up, head.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

job_base='' has_caught_up='' is_rebuilt=''
most_removed_lines=200
most_conflicts_named=50

# Sets `job_base` to the main branch with each prerequisite that it lacks. It needs no worktree.
find_job_base() {
    job_base=$start_ref
    [ -n "$AUTOPILOT_AFTER" ] && newest_base=$(git rev-parse --quiet --verify "$start_ref") || return 0
    for prerequisite in $AUTOPILOT_AFTER; do
        if is_ancestor "$newest_base" "$prerequisite"; then
            newest_base=$prerequisite
        elif commit_exists "$prerequisite" && ! is_merged "$prerequisite" "$newest_base"; then
            join_prerequisite
        fi
    done
    job_base=$newest_base
}

# A prerequisite may hold an old copy of work that has since been squashed, rebased or done again.
# This sets `tree` to the merge of only what it adds to that work.
merge_without_delivered() {
    set --
    for delivered in $AUTOPILOT_DELIVERED; do
        ! is_ancestor "$delivered" "$prerequisite" || set -- "$@" -p "$delivered"
    done
    [ "$#" != 0 ] && with_delivered=$(git_with_identity commit-tree -p "$newest_base" "$@" -m delivered "$newest_base^{tree}") &&
        tree=$(git merge-tree --write-tree "$with_delivered" "$prerequisite")
} 2>/dev/null

join_prerequisite() {
    name=$(git for-each-ref --count=1 --points-at="$prerequisite" --format='%(refname:lstrip=2)' 'refs/heads/autopilot/*-*')
    name=${name:-autopilot/next}
    merge_without_delivered || tree=$(git merge-tree --write-tree "$newest_base" "$prerequisite" 2>&1) || case $tree in
    *usage:*) abort_run checkout "merging the work that a task comes after needs git 2.38 or later; upgrade git" ;;
    *) abort_run obstacle "$name, which it comes after, conflicts with $main or with other such work; merge or close that task, then retry this one" ;;
    esac
    newest_base=$(git_with_identity commit-tree -p "$newest_base" -p "$prerequisite" -m "$start_subject $name" "$tree") ||
        abort_run checkout "the work that it comes after can't be merged"
}

# Whether the commit $1 has work that the commit $2 lacks. The merges that make a base are no work.
has_more_than() {
    [ -n "$(git rev-list -n 1 --invert-grep --basic-regexp --grep="$start_merge_pattern" "$1" --not "$2" --)" ]
}

has_conflicts() {
    [ -n "$(git ls-files --unmerged | head -n 1)" ]
}

# Whether the branch holds commits that are neither its own nor in its new base: those of dropped
# work, or the originals of what has been squashed or rebased.
has_unwanted_commits() {
    [ -n "$AUTOPILOT_BASE" ] && is_ancestor "$AUTOPILOT_BASE" HEAD && has_more_than "$AUTOPILOT_BASE" "$job_base"
}

# Moves the job's own work onto its new base. If that conflicts, the work is applied as one
# uncommitted change, since a worker may not be allowed to go on with a rebase.
rebuild_branch() {
    old_tip=$(git rev-parse HEAD)
    git update-ref "refs/autopilot/moved/${branch##*/}/$old_tip" "$old_tip" || return
    rebase_onto "$job_base" "$AUTOPILOT_BASE" --autostash 2>/dev/null && return
    [ "$step_kind" = work ] || return
    is_rebuilt=yes
    own_change=$(git_with_identity commit-tree -p "$AUTOPILOT_BASE" -m "$branch" 'HEAD^{tree}') || return
    unattended_git reset --quiet --keep "$job_base" || return
    git_with_identity -c rerere.enabled=false cherry-pick --no-commit "$own_change" >/dev/null 2>&1 && return
    has_conflicts && return
    unattended_git reset --quiet --keep "$old_tip"
    return 1
}

merge_job_base() {
    git_with_identity -c rerere.enabled=false merge --quiet --ff --commit --no-squash --no-edit --no-autostash --no-verify-signatures \
        -m "Bring $branch up to date" "$job_base" >/dev/null 2>&1 && return
    has_conflicts || return
    [ "$step_kind" = work ] && return
    unattended_git merge --abort
    return 1
}

# Adds the conflicts in the worktree to the prompt, which the worker has yet to read.
#
# A conflict without markers could only be settled with `git add`, which a worker may not be allowed
# to run. So such a file is staged as it lies there, and the worker is asked to look at it.
explain_conflicts() {
    conflicts=$(literal_git status --porcelain --untracked-files=no --no-renames | grep -E '^(DD|AU|UD|UA|DU|AA|UU) ')
    [ -n "$conflicts" ] || return 0
    cause='The newest work has been merged into your worktree'
    goal='keeps the purpose of both sides'
    if [ -n "$is_rebuilt" ]; then
        cause="This task's own changes have been applied to a new base"
        goal="has the new base, which is the first side, and of the second side only what this task needs"
    fi
    printf '\n## Conflicts\n\n%s, and these files conflict. Edit each so that it %s, and take out the conflict markers. %s\n\n' \
        "$cause" "$goal" 'You need no git command.'
    count=0
    while read -r sides name; do
        unquote "$name"
        remark=''
        case $sides in UU | AA) ;; *)
            literal_git add --all -- "$path"
            remark=' (one side has deleted or renamed it; keep it only if it is still needed)'
            ;;
        esac
        count=$((count + 1))
        [ "$count" -gt "$most_conflicts_named" ] || printf '> %s%s\n' "$name" "$remark"
    done <<CONFLICTS
$conflicts
CONFLICTS
    [ -z "$is_rebuilt" ] || explain_new_base
} >>"$run_folder/prompt"

# The task's side of a conflict still has lines of the old base, which a worker can't tell from its own.
explain_new_base() {
    set --
    while read -r _ name; do
        unquote "$name"
        set -- "$@" "$path"
    done <<CONFLICTS
$conflicts
CONFLICTS
    printf '\n%s\n\n' 'This is how the base of these files has changed. Do not bring back the lines that it has lost:'
    literal_git diff --no-color --no-ext-diff "$AUTOPILOT_BASE" "$job_base" -- "$@" | head -n "$most_removed_lines" | sed 's/^/> /'
}

# A worker that squashes or rebases its commits can cut its branch off from the work that it builds
# on, which would then pass for its own. If the two conflict, the merge queue sends the work back.
rejoin_job_base() {
    [ -n "$AUTOPILOT_AFTER" ] && [ -n "$job_base" ] && ! is_ancestor "$job_base" HEAD && has_more_than "$job_base" "$start_ref" || return 0
    merge_job_base
    ! has_conflicts || unattended_git merge --abort
    head=$(git rev-parse HEAD)
}

is_ready_to_catch_up() {
    ! find_operation && [ ! -e "$git_folder/MERGE_HEAD" ] && ! has_conflicts &&
        [ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$branch" ]
}

# Brings a branch that exists onto its new base. What an earlier run left unfinished comes first.
catch_up() {
    [ -n "$AUTOPILOT_CATCHES_UP" ] || return 0
    find_job_base
    if ! is_ready_to_catch_up; then
        job_base=''
    elif has_unwanted_commits; then
        if rebuild_branch; then
            has_caught_up=yes
            git merge-base HEAD "$start_ref" >"$worktree.base"
        elif [ "$step_kind" = work ]; then
            abort_run obstacle "its work can't be moved onto its new base; commit or remove the changes in $worktree, then retry"
        fi
    elif ! has_more_than "$job_base" HEAD; then
        job_base=$AUTOPILOT_BASE has_caught_up=yes
        return 0
    elif merge_job_base; then
        has_caught_up=yes
    elif [ "$step_kind" = work ] && [ -n "$AUTOPILOT_AFTER" ]; then
        abort_run obstacle "the work that it builds on can't be merged into $worktree; commit or remove the changes there, then retry"
    fi
    [ "$step_kind" != work ] || explain_conflicts
}
