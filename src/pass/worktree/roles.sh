#!/bin/sh
# What `run.sh` does before and after a command, from the top of the job's worktree. It is put in front of that.
#
# Only work adds to the branch. A check borrows the worktree, with the build products in it, and the planner lets no
# work or other check in meanwhile. A review gets a copy of its own.
# shellcheck disable=SC2154 # `run.sh` sets them.

largest_diff=4194304
largest_discarded=1048576
most_commits=100
commits=''
newline='
'

# A git that was killed leaves its lock behind.
persistently() {
    "$@" || { sleep 1 && rm -f "$(git rev-parse --git-path index.lock)" && "$@"; }
}

# Learns in one call where the worktree stands. With `start` as the branch's upstream, git counts its commits too.
look() {
    seen=$(git -c "branch.$branch.remote=." -c "branch.$branch.merge=$start" -c core.quotePath=false status --porcelain=v2 \
        --branch --ahead-behind --untracked-files=normal --ignore-submodules=dirty --no-renames "$@")$newline || return
    head=${seen%%"$newline"*}
    head=${head##* }
}

is_on() {
    case $seen in *"$newline# branch.head $1$newline"*) ;; *) false ;; esac
}

is_dirty() {
    case $seen in *"$newline"[12u?]" "*) ;; *) false ;; esac
}

has_no_commits() {
    case $seen in *"$newline# branch.upstream ${start#refs/*/}$newline# branch.ab +0 "*) ;; *) false ;; esac
}

has_files() {
    for file in "$1"/* "$1"/.[!.]*; do
        [ -e "$file" ] && return
    done
    return 1
}

commit() {
    set -- --ignore-submodules=none ${prefix:+--ignored=matching}
    look "$@" || return
    is_on "$branch" || { git merge-base --is-ancestor "refs/heads/$branch" HEAD && unattended checkout --quiet -B "$branch" && look "$@"; } || return
    is_dirty || return 0
    git add --all && { git diff --cached --quiet || as_author commit --quiet --file "$run/commit-message"; } &&
        head=$(git rev-parse HEAD)
}

describe() {
    set -- "$start"
    if is_dirty || ! has_no_commits; then
        for earlier in $AUTOPILOT_AFTER; do
            exists "refs/heads/$earlier" && set -- "$@" "refs/heads/$earlier"
        done
        base=$(git merge-base --all HEAD "$@") &&
            commits=$(git log --reverse --invert-grep --basic-regexp --grep="$followed" --no-show-signature -n "$most_commits" \
                --format='commit=%H %<(120,trunc)%s' HEAD --not "$@" --) || return
    fi
    fact branch "$branch"
    fact repository "$repository"
    fact main "$main"
    fact head "$head"
    [ -n "$commits" ] || return 0
    printf '%s\n' "$commits" >>"$run/facts"
    # Where it started from several branches, its own work begins at their merge.
    case $base in *"$newline"*)
        joined=$(git rev-list -n 1 --basic-regexp --grep="$followed" HEAD --not "$@" --)
        base=${joined:-${base%%"$newline"*}}
        ;;
    esac
    fact size "$(LC_ALL=C git diff --shortstat "$base" HEAD --)"
    git diff --no-color --no-ext-diff "$base" HEAD -- | head -c "$largest_diff" >"$run/outputs/change.diff"
}

left_in_submodule() {
    fact obstacle "it changed the submodule $1, which can't be committed to $branch; move that work out of $tree"
}

# Work that no commit can hold would pass for no change, and be removed with the worktree.
find_stranded() {
    [ -n "$prefix" ] || [ -f .gitmodules ] || return 0
    while read -r kind line; do
        case $kind:$line in
        # New files beside real work are taken for build products.
        1:??" S"?M?" "*) left_in_submodule "${line#* * * * * * * }" ;;
        1:??" S"??U" "*) [ -n "$commits" ] || left_in_submodule "${line#* * * * * * * }" ;;
        !:*/)
            [ "${prefix#"$line"}" != "$prefix" ] && has_files "./$prefix" &&
                fact obstacle "git ignores $repository, so set \`worktree = false\` on the node; its work is in $tree/$prefix"
            ;;
        esac
    done <<SEEN
$seen
SEEN
    # Git does not look into one that has not been checked out.
    [ ! -f .gitmodules ] || while read -r key _ folder; do
        [ "$key" = path ] && [ ! -e "$folder/.git" ] && has_files "./$folder" && left_in_submodule "$folder"
    done <.gitmodules
    return 0
}

before_work() {
    go_to "$tree/$prefix"
}

after_work() {
    lock
    { cd "$tree" && [ -e .git ] && persistently commit && describe && { [ "$status" != 0 ] || find_stranded; }; } ||
        fact obstacle "its work could not be committed to $branch; it is in $tree"
    unlock
    if [ -n "$AUTOPILOT_PUSH" ] && [ -n "$commits" ] && [ "$status" = 0 ]; then
        git push --quiet -- "$AUTOPILOT_PUSH" "refs/heads/$branch" || fact note "$branch could not be pushed to $AUTOPILOT_PUSH"
    fi
}

# Notes the files as they are, a person's uncommitted edits included, and leaves the branch, so that no commit reaches it.
lend() {
    lent_head=$head lent_files=$head
    ! is_dirty || { git add --all && lent_files=$(git write-tree) && git reset --quiet; } || return
    echo "lent $lent_head $lent_files" >"$tree.state" && unattended update-ref --no-deref HEAD "$lent_head"
}

# Puts the files that git knows of back as they were lent, and keeps the difference.
put_back() {
    if ! git diff --quiet; then
        git diff --no-color --no-ext-diff | head -c "$largest_discarded" >>"$run/outputs/discarded.diff"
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
    persistently take_back_late || refuse obstacle "$(not_taken_back)"
}

before_check() {
    { look && is_on "$branch"; } ||
        refuse obstacle "$tree is not on $branch, so other work would be checked; switch back to it there, then dispatch the task"
    persistently lend || refuse checkout "the worktree $tree can't be made ready for a check"
    go_to "$tree/$prefix"
}

after_check() {
    { cd "$tree" && [ -e .git ] && persistently take_back; } || fact obstacle "$(not_taken_back)"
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
    go_to "$copy/$prefix"
}

after_review() {
    git -C "$copy" diff --quiet --ignore-submodules "$head" -- || fact altered yes
    remove_copy
}
