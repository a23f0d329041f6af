#!/bin/sh
# Says which branches of the checkout that it starts in are merged or no longer so, and removes those that are not wanted.
#
#   survey.sh REMOTE MAIN SEEN [REF...]    reads `BRANCH HEAD BASE LANDING WISH AGE WORKTREE` lines, the old ones first
#
# BASE is the commit that the work builds on, and LANDING the commit of the main branch in which this checkout was seen
# to have it. Each is `-` if there is none, and LANDING is `lost:COMMIT` once that merge has been undone.
# `surveys.rs` has the meaning of each WISH, and reads the answers.
# AGE is `old` if the survey that said SEEN had the same line. The REFs are new branches to tidy that have no commits.
# shellcheck disable=SC2034,SC2154 # The scripts that are joined with it share its variables.

remote=$1 main=$2 last_seen=$3
shift 3
refs_digest='' targets='' removed='' staying='' top='' spare_index='' lines='' job_heads='' base=-

# Prints the waiting branches that a person has moved or deleted.
touched_branches() {
    tips=$(git for-each-ref --format='%(refname:lstrip=2) %(objectname)' refs/heads/autopilot/)$newline
    while read -r name id _ landed asked _; do
        case "$landed $asked" in '- keep' | lost:*' keep') ;; *) continue ;; esac
        is_among "$name $id" "$tips" || echo "$name $(git rev-parse --quiet --verify "refs/heads/$name")"
    done <<LINES
$lines
LINES
}

# While only jobs have moved branches, the last answers stand.
is_as_last_seen() {
    if [ -z "$refs_digest" ]; then
        refs_digest=$({
            git rev-parse --exclude='autopilot/*' --branches --exclude='*/autopilot/*' --remotes
            touched_branches
        } | git hash-object --stdin)
        echo "seen $refs_digest"
    fi
    [ "$refs_digest" = "$last_seen" ]
}

# The commits that the main branch is at: here, upstream and on the remote.
find_targets() {
    git rev-parse --git-dir >/dev/null || exit
    targets=' '
    for name in "refs/heads/$main" "$main@{upstream}" ${remote:+"refs/remotes/$remote/$main"}; do
        target=$(git rev-parse --quiet --verify "$name" 2>/dev/null) || continue
        case $targets in *" $target "*) ;; *) targets="$targets$target " ;; esac
    done
}

# Sets `target` to the first of them that has the work of the commit $1.
has_landed() {
    for target in $targets; do
        is_merged "$1" "$target" && return
    done
    return 1
}

# Sets `target` to the first of them that has the commit $1 itself.
find_target_with() {
    for target in $targets; do
        is_ancestor "$1" "$target" && return
    done
    return 1
}

# A branch whose work was thrown away is part of the main one too. Only its log tells that from a merge.
was_emptied() {
    case $(git log --walk-reflogs --no-show-signature -n 1 --format=%gs "refs/heads/$branch" --) in
    reset:* | branch:* | *" onto $tip") ;;
    *) false ;;
    esac
}

# Sets `target` to one that still has the work which landed earlier. A squash can't always be recognised a second time.
is_still_there() {
    find_target_with "$landing" && return
    has_landed "$head" && return
    [ -n "$tip" ] && has_landed "$tip" && return
    was_edited
}

is_merged_now() {
    if [ "$landing" != - ]; then
        is_still_there
    # A reset that was seen at once may have been the first half of committing the work anew.
    elif [ -n "$lost_landing" ] && was_committed_anew "$lost_landing"; then
        return 0
    elif [ -z "$tip" ] || [ "$tip" = "$head" ]; then
        has_landed "$head"
    else
        { has_landed "$tip" && { [ "$wish" = tidy ] || ! was_emptied; }; } || has_landed "$head"
    fi
}

examine() {
    tip='' revert=''
    [ "$wish" = look ] || tip=$(git rev-parse --quiet --verify "refs/heads/$branch")
    if is_merged_now && ! find_revert; then
        [ "$landing" != - ] && is_ancestor "$landing" "$target" || echo "merged $branch $target"
        if [ "$wish" = tidy ] && [ -n "$tip" ]; then
            retire
        fi
    # A person has closed the task that a revert reopened, so the revert stands. Later tasks must not start from the copy.
    elif [ -n "$lost_landing" ] && [ "$wish" = tidy ] && is_only_reapplied; then
        tidy --points-at="$tip" "refs/heads/$branch"
    elif [ -n "$revert" ] && [ "$wish" != look ] && reapply; then
        return
    # A repository that was cloned anew may lack the commits, which says nothing about its main branch.
    elif [ "$landing" != - ] && exists "$head"; then
        { [ "$wish" = look ] || restore_branch; } && echo "undone $branch"
        return
    elif [ "$landing" = - ] && [ "$base" != - ] && [ "$wish" != look ]; then
        keep_mergeable
    fi
    if [ "$wish" = tidy ] && [ -z "$tip" ]; then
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
    # Only its log tells a commit that was made on the branch from one that it got from the main branch.
    made=$(git log --walk-reflogs --no-show-signature -n 1 --grep-reflog='^commit' --format=%H "refs/heads/$branch" --)
    [ -n "$made" ] && ! is_ancestor "$made" "$head" && has_landed "$tip" && ! was_emptied || return
    size=$(git diff-tree -r --numstat "$head" "$made" | awk '{ added += $1; deleted += $2 } END { if (NR) print NR, added, deleted }')
    [ -z "$size" ] || echo "committed $branch $made $target $size"
}

forget() {
    case $job_tree in */worktrees/"${branch##*/}") rm -rf "$(build_output_folder "$job_tree")" ;; esac
    git for-each-ref --format='delete %(refname)' "$(grace_ref)" "$(moved_refs)" | git update-ref --stdin &&
        echo "forgotten $branch"
}

# Removes a merged branch. A ref that no list of branches shows keeps its commits, in case the merge is undone.
retire() {
    if [ "$tip" != "$head" ] && ! has_landed "$tip"; then
        echo "stays $branch its branch has commits that are not merged"
    elif [ "$base" = - ] && [ "$tip" = "$head" ] || git update-ref "$(grace_ref)" "$tip"; then
        tidy --points-at="$tip" "refs/heads/$branch"
    fi
}

[ -z "$remote" ] || GIT_TERMINAL_PROMPT=0 git fetch --quiet -- "$remote" </dev/null
# These are plainly part of the main branch, and go together.
[ "$#" = 0 ] || tidy --merged="refs/heads/$main" "$@"
while read -r branch head base rest; do
    lines="$lines$branch $head $base $rest$newline"
    [ "$base" = - ] || job_heads=$job_heads$head$newline
done
while read -r branch head base landing wish age job_tree; do
    [ -n "$branch" ] || continue
    is_among "$branch" "$removed$staying" && continue
    [ "$age" = old ] && is_as_last_seen && continue
    [ -n "$targets" ] || find_targets
    # Without its main branch, a checkout can't say what is merged.
    [ "$targets" != ' ' ] || break
    lost_landing=''
    case $landing in lost:*) lost_landing=${landing#lost:} landing=- ;; esac
    case $wish in
    await_commit) find_commit_by_hand ;;
    forget) forget ;;
    restore) restore_branch ;;
    *) examine ;;
    esac </dev/null
done <<LINES
$lines
LINES
[ -z "$spare_index" ] || rm -f "$spare_index"
exit 0
