#!/bin/sh
# Gives a job a git worktree of its own, on any node. It starts in the user's checkout, whose files it never changes.
#
#   worktree.sh run COUNT WORD...     the first COUNT words are a preflight check, and the rest are the command
#   worktree.sh survey REMOTE SEEN    reads `BRANCH HEAD MAIN WISH` lines, and says which are merged or removed
#
# WISH is `tidy` or `keep`, or `look` where the branch is another node's and one of its name here means nothing.
# `run` is set up by the AUTOPILOT_ variables below, and reports in the run's `facts`, as `name=value` lines.

run=$AUTOPILOT_RUN_DIR
branch=$AUTOPILOT_BRANCH
main=$AUTOPILOT_MAIN
largest_diff=4194304
most_commits=100
preflight_seconds=60

fact() {
    printf '%s=%s\n' "$1" "$2" >>"$run/facts"
}

# The worker may have written there, and only our own word counts.
begin_facts() {
    printf 'agent=%s\n' "$AUTOPILOT_AGENT" >"$run/facts"
}

# Ends the run before its command begins. The first word says whose trouble it is.
refuse() {
    fact "$1" "$2"
    printf '%s\n' "$2" >&2
    exit 1
}

exists() {
    git rev-parse --quiet --verify "$1^{commit}" >/dev/null
}

# Runs git with an identity if the user has set none, and without hooks or signing, which could wait for a person.
unattended() {
    git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || set -- -c user.name=autopilot -c user.email=autopilot@localhost "$@"
    git -c commit.gpgSign=false -c core.hooksPath=/dev/null "$@"
}

is_replayed() {
    lacking=$(git cherry "$2" "$1") && case $lacking in *+*) false ;; esac
}

# Whether all that commit $1 changed is in $2: by a merge, a rebase or a squash.
is_merged() {
    git merge-base --is-ancestor "$1" "$2" && return
    fork=$(git merge-base "$1" "$2") || return
    [ "$(git merge-tree --write-tree "$2" "$1")" = "$(git rev-parse "$2^{tree}")" ] && return
    is_replayed "$1" "$2" && return
    squash=$(unattended commit-tree -p "$fork" -m squash "$1^{tree}") && is_replayed "$squash" "$2"
} 2>/dev/null

preflight() {
    count=$1
    shift
    all=$#
    for word; do
        [ "$#" -lt "$((all + count))" ] && set -- "$@" "$word"
    done
    shift "$all"
    "$@" >"$run/preflight" 2>&1 &
    check=$!
    (sleep "$preflight_seconds" && kill -s KILL "$check") >/dev/null 2>&1 &
    timer=$!
    wait "$check" || refuse unfit "its preflight check exited $?: $(tail -n 1 "$run/preflight")"
    kill "$timer"
}

# Steps of one job may run side by side, so they take turns to make the worktree and to commit.
lock() {
    until (set -C && echo "$$" >"$tree.lock") 2>/dev/null; do
        sleep 1
        kill -0 "$(cat "$tree.lock")" || rm -f "$tree.lock"
    done 2>/dev/null
}

# Unless it is named, the main branch is the remote's default, else `main`, `master` or the current one.
find_main() {
    if [ -z "$main" ]; then
        main=$(git for-each-ref --count=1 --sort=refname --sort=-symref --format='%(if)%(symref)%(then)%(symref:lstrip=3)%(else)%(refname:lstrip=2)%(end)' \
            refs/remotes/origin/HEAD refs/heads/main refs/heads/master)
        case $main in main | master | '') ;; *) exists "refs/heads/$main" || main='' ;; esac
    fi
    [ -n "$main" ] || main=$(git symbolic-ref --quiet --short HEAD)
    start=refs/heads/$main
    pushed=refs/remotes/$AUTOPILOT_PUSH/$main
    if [ -n "$AUTOPILOT_PUSH" ] && git merge-base --is-ancestor "$start" "$pushed" 2>/dev/null; then
        start=$pushed
    fi
}

add_worktree() {
    git worktree add --quiet --no-track -b "$branch" "$tree" "$start" 2>/dev/null && return
    exists "$start" || refuse checkout "$repository has no commit on a branch \`$main\`; make one, or set the project's \`branch\`"
    # The branch is there already, or another git was at work.
    git worktree remove "$tree" 2>/dev/null
    exists "refs/heads/$branch" || git branch --no-track "$branch" "$start"
    said=$(git worktree add --quiet "$tree" "$branch" 2>&1) && return
    git worktree list --porcelain | grep -qxF "branch refs/heads/$branch" &&
        refuse obstacle "its branch $branch is checked out elsewhere; switch away from it there, then dispatch the task"
    refuse checkout "no worktree can be made of $repository: $said"
}

# Brings in the work of the tasks that this one comes after, unless it is in the main branch already.
follow() {
    for earlier in $AUTOPILOT_AFTER; do
        exists "refs/heads/$earlier" || continue
        is_merged "refs/heads/$earlier" HEAD && continue
        unattended merge --quiet --ff --no-edit "refs/heads/$earlier" && continue
        git merge --abort
        refuse obstacle "$earlier, which it comes after, conflicts; merge that in $tree, or dispatch the task to go on without it"
    done
}

# Enters the job's worktree. It fails if there is no repository here and none is needed.
enter() {
    if ! prefix=$(LC_ALL=C git rev-parse --show-prefix 2>&1); then
        case $AUTOPILOT_WORKTREE:$prefix in
        optional:*"not a git repository (or any"*) return 1 ;;
        optional:*) command -v git >/dev/null || [ -e .git ] || return 1 ;;
        esac
        refuse checkout "no worktree can be made of $repository: $prefix"
    fi
    tree=${run%/runs/*}/worktrees/${branch##*/}
    [ -d "${tree%/*}" ] || mkdir -p "${tree%/*}" || refuse checkout "the folder ${tree%/*} can't be made"
    find_main
    [ -z "$AUTOPILOT_JUDGES_COMMITS" ] || exists "refs/heads/$branch" ||
        refuse obstacle "its branch $branch is gone from $repository, so there is nothing to check; dispatch the task to begin again"
    lock
    # A checkout that was cut short would read as a deletion of the rest.
    [ -e "$tree.new" ] && git worktree remove --force --force "$tree" 2>/dev/null
    if [ -e "$tree/.git" ]; then
        rm -f "$tree.lock"
    else
        : >"$tree.new"
        add_worktree
        rm -f "$tree.new" "$tree.lock"
        [ -z "$AUTOPILOT_AFTER" ] || (cd "$tree" && follow) || exit
    fi
    [ -d "$tree/$prefix" ] || mkdir -p "$tree/$prefix"
    cd "$tree/$prefix" || refuse checkout "the worktree $tree can't be entered"
}

commit() {
    if [ "$(git symbolic-ref --quiet HEAD)" != "refs/heads/$branch" ]; then
        git merge-base --is-ancestor "refs/heads/$branch" HEAD && git checkout --quiet -B "$branch" || return
    fi
    git add --all && { git diff --cached --quiet || unattended commit --quiet --file "$run/commit-message"; }
}

describe() {
    set -- "$start"
    for earlier in $AUTOPILOT_AFTER; do
        exists "refs/heads/$earlier" && set -- "$@" "refs/heads/$earlier"
    done
    base=$(git merge-base HEAD "$@") &&
        commits=$(git log --reverse --no-merges --no-show-signature -n "$most_commits" \
            --format='commit=%H %<(120,trunc)%s' HEAD --not "$@" --) || return
    fact branch "$branch"
    fact repository "$repository"
    fact main "$main"
    fact head "$(git rev-parse HEAD)"
    [ -n "$commits" ] || return 0
    printf '%s\n' "$commits" >>"$run/facts"
    fact size "$(LC_ALL=C git diff --shortstat "$base" HEAD --)"
    git diff --no-color --no-ext-diff "$base" HEAD -- | head -c "$largest_diff" >"$run/outputs/change.diff"
}

save() {
    lock
    # A git that was killed leaves its lock behind.
    { cd "$tree" && [ -e .git ] &&
        { commit || { sleep 1 && rm -f "$(git rev-parse --git-path index.lock)" && commit; }; } && describe; } ||
        fact obstacle "its work could not be committed to $branch; it is in $tree"
    rm -f "$tree.lock"
    if [ -n "$AUTOPILOT_PUSH" ] && [ -n "$commits" ] && [ "$status" = 0 ]; then
        git push --quiet -- "$AUTOPILOT_PUSH" "refs/heads/$branch" || fact note "$branch could not be pushed to $AUTOPILOT_PUSH"
    fi
}

run() {
    repository=$PWD tree='' commits=''
    begin_facts
    [ "$1" = 0 ] || preflight "$@" </dev/null
    shift "$(($1 + 1))"
    [ -n "$branch" ] && enter </dev/null
    # A program that git does not track is only in the checkout.
    case $1 in /*) ;; */*) [ -e "$1" ] || { program=$repository/$1 && shift && set -- "$program" "$@"; } ;; esac
    # A run that is stopped has a few seconds left, in which its work is committed.
    trap : TERM INT HUP
    (exec "$@")
    status=$?
    begin_facts
    export GIT_TERMINAL_PROMPT=0
    [ -n "$tree" ] && [ -e "$run/commit-message" ] && save </dev/null
    fact clock "$(date +%z)"
    exit "$status"
}

has_landed() {
    is_merged "$1" "refs/heads/$main" || is_merged "$1" "$main@{upstream}" || is_merged "$1" "refs/remotes/$remote/$main"
}

# Git itself refuses to remove a worktree with changes, or a branch that is checked out.
tidy() {
    git worktree list --porcelain | while read -r key value; do
        case "$key $value" in
        "worktree "*) tree=$value ;;
        "branch refs/heads/$branch")
            case $tree in */worktrees/"${branch##*/}") git -c status.showUntrackedFiles=normal worktree remove "$tree" ;; esac
            ;;
        esac
    done
    git branch --quiet -D "$branch"
}

survey() {
    remote=$1
    git rev-parse --git-dir >/dev/null || exit
    [ -z "$remote" ] || GIT_TERMINAL_PROMPT=0 git fetch --quiet -- "$remote" </dev/null
    # While no branch has moved, the last answer stands.
    seen=$(git for-each-ref refs/heads refs/remotes | git hash-object --stdin)
    echo "seen $seen"
    [ "$seen" = "$2" ] && return
    while read -r branch head main wish; do
        if [ "$wish" = look ] || ! exists "refs/heads/$branch"; then
            has_landed "$head" && echo "merged $branch"
            [ "$wish" = tidy ] && echo "removed $branch"
        elif has_landed "refs/heads/$branch"; then
            echo "merged $branch"
            [ "$wish" = tidy ] && tidy </dev/null && echo "removed $branch"
        elif has_landed "$head"; then
            echo "merged $branch"
        fi
    done
    return 0
}

# These would lead git back to the user's own checkout.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
"$@"
