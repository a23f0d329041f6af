#!/bin/sh
# Says which branches of the checkout that it starts in are merged or no longer so, and removes those that are not wanted.
#
#   survey.sh REMOTE MAIN SEEN [REF...]    reads `BRANCH HEAD BASE LANDING WISH AGE` lines, the old ones first
#
# BASE is the commit that the work builds on, and LANDING the commit of the main branch in which this checkout was seen
# to have it. Each is `-` if there is none. `surveys.rs` has the meaning of each WISH, and reads the answers.
# AGE is `old` if the survey that said SEEN had the same line. The REFs are new branches to tidy that have no commits.
# shellcheck disable=SC2034,SC2154 # The scripts that are joined with it share its variables.

remote=$1 main=$2 last_seen=$3
shift 3
refs_digest='' targets='' removed='' staying='' top='' spare_index=''

# While only jobs' branches have moved, the last answers stand.
is_as_last_seen() {
    if [ -z "$refs_digest" ]; then
        refs_digest=$(git rev-parse --exclude='autopilot/*' --branches --exclude='*/autopilot/*' --remotes | git hash-object --stdin)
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

# A branch whose work was thrown away is part of the main one too. Only its log tells that from a merge.
was_emptied() {
    case $(git log --walk-reflogs --no-show-signature -n 1 --format=%gs "refs/heads/$branch" --) in
    reset:* | branch:* | *" onto $tip") ;;
    *) false ;;
    esac
}

# Sets `target` to one that still has the work which landed earlier. A squash can't always be recognised a second time.
is_still_there() {
    for target in $targets; do
        is_ancestor "$landing" "$target" && return
    done
    has_landed "$head" && return
    [ -n "$tip" ] && has_landed "$tip" && return
    for target in $targets; do
        was_carried_over "$target" && return
    done
    return 1
}

is_merged_now() {
    if [ "$landing" != - ]; then
        is_still_there
    elif [ -z "$tip" ] || [ "$tip" = "$head" ]; then
        has_landed "$head"
    else
        { has_landed "$tip" && { [ "$wish" = tidy ] || ! was_emptied; }; } || has_landed "$head"
    fi
}

# A revert may so far be in only one of the places that the main branch is at.
is_reverted() {
    for place in $targets; do
        find_revert "$place" && return
    done
    return 1
}

examine() {
    tip=''
    [ "$wish" = look ] || tip=$(git rev-parse --quiet --verify "refs/heads/$branch")
    if ! is_merged_now; then
        # A repository that was cloned anew may lack the commits, which says nothing about its main branch.
        if [ "$landing" != - ] && exists "$head"; then
            { [ "$wish" = look ] || restore_branch; } && echo "undone $branch"
            return
        fi
    elif is_reverted; then
        if [ "$wish" = look ]; then
            echo "undone $branch"
        elif [ -z "$tip" ] || [ "$tip" = "$head" ] || has_landed "$tip"; then
            reapply
        else
            echo "undone $branch"
        fi
        return
    else
        [ "$landing" != - ] && is_ancestor "$landing" "$target" || echo "merged $branch $target"
        if [ "$wish" = tidy ] && [ -n "$tip" ]; then
            retire
        fi
    fi
    if [ "$wish" = tidy ] && [ -z "$tip" ]; then
        echo "removed $branch"
    fi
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
while read -r branch head base landing wish age; do
    is_among "$branch" "$removed$staying" && continue
    [ "$age" = old ] && is_as_last_seen && continue
    [ -n "$targets" ] || find_targets
    # Without its main branch, a checkout can't say what is merged.
    [ "$targets" != ' ' ] || break
    case $wish in
    forget) git update-ref -d "$(grace_ref)" && echo "forgotten $branch" ;;
    restore) restore_branch ;;
    *) examine ;;
    esac </dev/null
done
[ -z "$spare_index" ] || rm -f "$spare_index"
exit 0
