#!/bin/sh
# Says which branches of the checkout that it starts in are merged, and removes those that are no longer wanted.
#
#   survey.sh REMOTE MAIN SEEN [REF...]    reads `BRANCH HEAD WISH AGE` lines, the old ones first
#
# WISH is `tidy` or `keep`, or `look` where the branch is another node's and one of its name here means nothing.
# AGE is `old` if the survey that said SEEN had the same line. The REFs are the branches of the new lines to tidy.

remote=$1 main=$2 last_seen=$3
shift 3
seen='' targets='' removed=' '

# Reads `BRANCH WORKTREE` lines. Git itself refuses to remove a worktree with changes.
remove_worktrees() {
    while read -r name tree; do
        case $tree in */worktrees/"${name##*/}") ;; *) continue ;; esac
        # A review that was killed has left its copy.
        for copy in "$tree.reviews"/*; do
            [ -d "$copy" ] && git worktree remove --force --force "$copy"
        done
        git -c status.showUntrackedFiles=normal worktree remove "$tree" && set -- "$@" "$tree.state" "$tree.reviews"
    done
    [ "$#" = 0 ] || rm -rf "$@"
}

# Removes the branches that these arguments of `for-each-ref` select. Git refuses one that is still checked out.
tidy() {
    listed=$(git for-each-ref --format='%(refname:lstrip=2) %(worktreepath)' "$@") && [ -n "$listed" ] || return
    remove_worktrees <<LISTED
$listed
LISTED
    # That takes time, in which a branch may have gained a commit.
    names=$(git for-each-ref --format='%(refname:lstrip=2)' "$@") && [ -n "$names" ] || return
    # shellcheck disable=SC2086 # A branch's name is one word.
    git branch --quiet -D $names || return
    for name in $names; do
        printf 'merged %s\nremoved %s\n' "$name" "$name"
        removed="$removed$name "
    done
} </dev/null

# While only jobs' branches have moved, the last answers stand.
is_as_last_seen() {
    if [ -z "$seen" ]; then
        seen=$(git rev-parse --exclude='autopilot/*' --branches --exclude='*/autopilot/*' --remotes | git hash-object --stdin)
        echo "seen $seen"
    fi
    [ "$seen" = "$last_seen" ]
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

[ -z "$remote" ] || GIT_TERMINAL_PROMPT=0 git fetch --quiet -- "$remote" </dev/null
# Most are plainly part of the main branch, and go together.
[ "$#" = 0 ] || tidy --merged="refs/heads/$main" "$@"
while read -r branch head wish age; do
    case $removed in *" $branch "*) continue ;; esac
    [ "$age" = old ] && is_as_last_seen && continue
    [ -n "$targets" ] || find_targets
    if [ "$wish" = look ] || ! tip=$(git rev-parse --quiet --verify "refs/heads/$branch"); then
        has_landed "$head" && echo "merged $branch"
        [ "$wish" = tidy ] && echo "removed $branch"
    elif has_landed "$tip" && { [ "$tip" = "$head" ] || [ "$wish" = tidy ] || ! was_emptied; }; then
        echo "merged $branch"
        [ "$wish" = tidy ] && tidy --points-at="$tip" "refs/heads/$branch"
    elif [ "$tip" != "$head" ] && has_landed "$head"; then
        echo "merged $branch"
    fi
done
exit 0
