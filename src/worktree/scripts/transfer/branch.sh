#!/bin/sh
# Moves a job's branch to where the other side has it, so that no commit loses its last ref and no
# file is lost.
#
# Calls: refuse (transfer.sh); has_commits (packs.sh); take_back_worktree (handover.sh).
# Reads: state_folder, branch, worktree, moved_refs.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# The merge check knows a commit that a person made on the branch by the first word of this.
reflog_message='commits received from another machine'

# Prints the branch's tip and the contents of WORKTREE.base. It fails if there is no such branch.
report_branch() {
    [ -n "$branch" ] && find_branch_tip .git "$branch" || return
    echo "tip $branch_tip"
    [ ! -s "$worktree.base" ] || { read -r noted_base <"$worktree.base" && echo "base $noted_base"; }
    return 0
}

# keep_commit COMMIT [PREFIX]
keep_commit() {
    unattended_git update-ref "$moved_refs/$2$1" "$1" || exit
}

# Moves the job's worktree to the kept files, with all that is in it. The next run makes a new one.
set_worktree_aside() {
    kept=$state_folder/kept/${branch##*/}/worktree-$(date +%Y%m%d-%H%M%S)
    keep_commit "$(git -C "$worktree" rev-parse HEAD)"
    # Git would still count the branch as checked out there.
    unattended_git -C "$worktree" rebase --quit 2>/dev/null
    unattended_git -C "$worktree" update-ref --no-deref HEAD HEAD && mkdir -p "${kept%/*}" && mv "$worktree" "$kept" &&
        git worktree repair "$kept" 2>/dev/null || exit
    echo "set_aside $kept"
}

# Whether the worktree is lent to a check. The wrapper puts it back on the branch afterwards.
is_lent() {
    [ -s "$worktree.state" ] && read -r state _ <"$worktree.state" && [ "$state" = lent ]
}

is_worktree_of_this_repository() {
    take_back_worktree "$worktree"
    [ -e "$worktree/.git" ] || return
    # shellcheck disable=SC3013 # Every shell has it.
    [ "$(git -C "$worktree" rev-parse --path-format=absolute --git-common-dir 2>/dev/null)" -ef "$(git rev-parse --git-common-dir)" ]
}

note_base() {
    if [ -n "$1" ]; then
        mkdir -p "${worktree%/*}" && echo "$1" >"$worktree.base"
    else
        rm -f "$worktree.base"
    fi
}

# move_branch OLD NEW BASE: moves the branch and its worktree, unless the branch has left OLD. OLD
# is empty for a new branch.
move_branch() {
    place=''
    if [ -n "$1" ]; then
        find_branch_tip .git "$branch"
        [ "$branch_tip" = "$1" ] || refuse obstacle "$branch moved in $PWD while its commits were being copied; dispatch the task"
        place=$(git for-each-ref --format='%(worktreepath)' "refs/heads/$branch")
        case $place in
        '' | */worktrees/"${branch##*/}") ;;
        *)
            keep_commit "$2" unmerged-
            refuse obstacle "its branch $branch is checked out in $place, and can't be moved; switch away from it there, then dispatch the task"
            ;;
        esac
        is_ancestor "$1" "$2" || keep_commit "$1"
    fi
    if [ -n "$place" ] && GIT_REFLOG_ACTION=$reflog_message unattended_git -C "$place" reset --quiet --keep "$2" 2>/dev/null; then
        note_base "$3"
        return
    fi
    if is_worktree_of_this_repository && ! is_lent; then set_worktree_aside; fi
    unattended_git update-ref --create-reflog -m "$reflog_message" "refs/heads/$branch" "$2" "$1" && note_base "$3"
}

# Whether the commit $1 is on the branch, or has been.
has_had() {
    is_ancestor "$1" "refs/heads/$branch" || commit_exists "$moved_refs/$1" ||
        git rev-list --walk-reflogs "refs/heads/$branch" -- 2>/dev/null | grep -qxF "$1"
}

report_if_had() {
    ! has_had "$1" || echo "had yes"
}

# Sets `new_tip` to a merge of the branch and the commit $1, which have each gained commits.
merge_diverged() {
    if ! tree=$(git merge-tree --write-tree "$old_tip" "$1" 2>/dev/null); then
        keep_commit "$1" unmerged-
        refuse obstacle "its commits conflict with new ones on $branch; run \`git merge $(git rev-parse --short "$1")\` on that branch here, then dispatch the task"
    fi
    new_tip=$(git_with_identity commit-tree -p "$old_tip" -p "$1" -m "Join the work on $branch from two machines" "$tree") || exit
}

# take_branch NEW SENT BASE: brings the node's tip NEW onto the branch here. SENT is the tip that
# the node was given, and standard input lists the node's earlier tips.
take_branch() {
    earlier_tips=$(cat)$newline
    find_branch_tip .git "$branch"
    old_tip=$branch_tip new_tip=$1
    if [ -z "$old_tip" ] || [ "$old_tip" = "$2" ] || [ "$old_tip" = "$1" ]; then
        :
    elif [ "$1" = "$2" ] || has_had "$1"; then
        new_tip=$old_tip
    elif ! is_among "$old_tip" "$earlier_tips" && ! is_ancestor "$old_tip" "$1"; then
        merge_diverged "$1"
    fi
    if [ "$new_tip" != "$old_tip" ]; then
        move_branch "$old_tip" "$new_tip" "$3" || exit
    elif [ "$new_tip" = "$1" ]; then
        note_base "$3"
    fi
    echo "tip $new_tip"
}

# Makes the branch at the commit $1, if a person has fetched that by hand and there is no branch yet.
adopt_head() {
    has_commits "$1" || return 0
    find_branch_tip .git "$branch" || move_branch '' "$1" "$2" || exit
    report_if_had "$1"
}

# Says so if the commit $1 is here, and sees to it that a ref has it.
hold_commit() {
    has_commits "$1" || return 0
    [ -z "$(git rev-list -n 1 "$1" --not --all --)" ] || keep_commit "$1"
    echo "had yes"
}

# describe_work TIP COMMIT...: prints the run wrapper's facts about the work that the tip has and
# those commits lack.
describe_work() {
    tip=$1
    shift
    base=$(git merge-base "$tip" "$@") || exit
    set -- "$tip" --not "$@" --
    echo data
    echo "head=$tip"
    echo "base=$base"
    echo "size=$(LANGUAGE=C git diff --no-color --no-ext-diff --shortstat "$base" "$tip" --)"
    git log --no-show-signature --no-color --regexp-ignore-case --fixed-strings --grep='#private' --format='private=%H' "$@"
    git log --no-show-signature --no-color --reverse -n 100 --invert-grep --basic-regexp --grep="$start_merge_pattern" \
        --format='commit=%H %<(120,trunc)%s' "$@"
}

# Commits that were pushed may have been made again since. The lease protects those of other people.
push_branch() {
    git push --quiet -- "$1" "refs/heads/$branch" || git push --quiet --force-with-lease --force-if-includes -- "$1" "refs/heads/$branch"
}
