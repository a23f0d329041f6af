#!/bin/sh
# Runs a step in its job's git worktree, on any node. It starts in the user's checkout, whose files it never changes.
#
#   run.sh COUNT WORD...    the first COUNT words are a preflight check, and the rest are the command
#
# It is set up by AUTOPILOT_ variables, and reports in the run's `facts`, as `name=value` lines. Starting programs is
# most of its cost, so it uses the shell's own commands where it can.
#
# Beside a worktree, TREE.state names what a run that was killed has left unfinished.
# shellcheck disable=SC2034,SC2154 # The scripts that are joined with it share its variables.

run=$AUTOPILOT_RUN_DIR
branch=$AUTOPILOT_BRANCH
main=$AUTOPILOT_MAIN
role=$AUTOPILOT_ROLE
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
    fact "$1" "$(printf '%s' "$2" | tr '\n' ' ')"
    printf '%s\n' "$2" >&2
    exit 1
}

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

# Where steps of one job may run side by side, they take turns to make the worktree and to commit.
lock() {
    [ -n "$AUTOPILOT_SIDE_BY_SIDE" ] || return 0
    set -C
    until echo "$$" >"$tree.lock"; do
        sleep 1
        kill -0 "$(cat "$tree.lock")" || rm -f "$tree.lock"
    done 2>/dev/null
    set +C
}

unlock() {
    [ -z "$AUTOPILOT_SIDE_BY_SIDE" ] || rm -f "$tree.lock"
}

# Finds where this folder is in its repository. It fails if there is none and none is needed.
find_prefix() {
    prefix=$(LC_ALL=C git rev-parse --show-prefix 2>&1) && return
    case $AUTOPILOT_WORKTREE:$prefix in
    optional:*"not a git repository (or any"*) return 1 ;;
    optional:*) command -v git >/dev/null || [ -e .git ] || return 1 ;;
    esac
    refuse checkout "no worktree can be made of $repository: $prefix"
}

# The remote's default is listed first, with a colon, and may be no branch here.
find_usual_main() {
    names=$(git for-each-ref --sort=refname --sort=-symref --format='%(if)%(symref)%(then):%(symref:lstrip=3)%(else)%(refname:lstrip=2)%(end)' \
        refs/remotes/origin/HEAD refs/heads/main refs/heads/master)$newline
    for name in $names; do
        main=${name#:}
        case $newline$names in *"$newline$main$newline"*) return 0 ;; esac
        exists "refs/heads/$main" && return
    done
    return 1
}

# Unless it is named, the main branch is the remote's default, else `main`, `master` or the current one.
find_main() {
    [ -n "$main" ] || find_usual_main || main=$(git symbolic-ref --quiet --short HEAD) || main=main
    start=refs/heads/$main
    pushed=refs/remotes/$AUTOPILOT_PUSH/$main
    if [ -n "$AUTOPILOT_PUSH" ] && git merge-base --is-ancestor "$start" "$pushed" 2>/dev/null; then
        start=$pushed
    fi
}

add_worktree() {
    if GIT_TRACE=$run/checkout-trace git worktree add --quiet --no-track -b "$branch" "$tree" "$start" 2>/dev/null; then
        is_new_branch=yes
        return
    fi
    rm -f "$run/checkout-trace"
    find_prefix
    exists "$start" || refuse checkout "$repository has no commit on a branch \`$main\`; make one, or set the project's \`branch\`"
    # The branch is there already, another git was at work, or a hook failed.
    git worktree remove --force "$tree" 2>/dev/null
    exists "refs/heads/$branch" || git branch --no-track "$branch" "$start"
    said=$(git worktree add --quiet "$tree" "$branch" 2>&1) && return
    [ ! -e "$tree/.git" ] && git worktree list --porcelain | grep -qxF "branch refs/heads/$branch" &&
        refuse obstacle "its branch $branch is checked out elsewhere; switch away from it there, then dispatch the task"
    refuse checkout "no worktree can be made of $repository: $said"
}

# Brings in the work of the tasks that this one comes after, unless it is in the main branch already.
follow() {
    for earlier in $AUTOPILOT_AFTER; do
        tip=$(git rev-parse --quiet --verify "refs/heads/$earlier") || continue
        is_merged "$tip" "$(git rev-parse HEAD)" && continue
        as_author merge --quiet --ff --no-edit -m "$following $earlier" "refs/heads/$earlier" && continue
        git merge --abort
        : >"$tree.state"
        refuse obstacle "$earlier, which it comes after, conflicts; merge that in $tree, or dispatch the task to go on without it"
    done
}

go_to() {
    [ -d "$1" ] || mkdir -p "$1"
    cd "$1" || refuse checkout "the worktree $1 can't be entered"
}

# The repository may have been cloned anew, or the config may now name another.
is_of_this_repository() {
    find_git_folder || return
    # shellcheck disable=SC3013 # Every shell has it.
    [ ! -d "$repository/.git" ] || [ "$git_folder/../.." -ef "$repository/.git" ]
}

refuse_remnant() {
    refuse obstacle "$tree is no longer a worktree of $repository; move that folder away, then dispatch the task"
}

make_worktree() {
    ! has_files "$tree" || refuse_remnant
    echo making >"$tree.state" || refuse checkout "the folder ${tree%/*} can't be written to"
    # These tell of an earlier worktree at this path.
    for side in setup given rebuildable reported; do
        [ ! -s "$tree.$side" ] || : >"$tree.$side"
    done
    add_worktree
    go_to "$tree"
    { find_git_folder && note_setup; } || refuse checkout "what the post-checkout hook made in $tree can't be read"
    if [ -n "$is_new_branch" ]; then note_first_base; else note_base; fi
    follow
    : >"$tree.state"
    is_new=yes
}

return_to_worktree() {
    go_to "$tree"
    is_of_this_repository || refuse_remnant
    [ "$role" != review ] || return 0
    wait_for_index || refuse obstacle "another git holds $git_folder/index.lock; end it, then dispatch the task"
    [ "$state" != lent ] || after_killed_check "$lent"
    [ "$role" = work ] || return 0
    take_back_named_files
    # A branch with no commits of its own catches up, since the main branch may have mended what failed.
    [ -n "$AUTOPILOT_SIDE_BY_SIDE" ] || git merge --quiet --ff-only "$start" >/dev/null 2>&1
    note_base
}

# Enters the job's worktree, which it makes if need be. It fails if there is no repository here and none is needed.
enter() {
    [ -f .git/HEAD ] || find_prefix || return
    [ -z "$prefix" ] || top=$(git rev-parse --show-toplevel)
    tree=${run%/runs/*}/worktrees/${branch##*/}
    [ -d "${tree%/*}" ] || mkdir -p "${tree%/*}" || refuse checkout "the folder ${tree%/*} can't be made"
    find_main
    [ -z "$AUTOPILOT_JUDGES_COMMITS" ] || exists "refs/heads/$branch" || { find_prefix &&
        refuse obstacle "its branch $branch is gone from $repository, so there is nothing to check; dispatch the task to begin again"; }
    read_paths
    lock
    [ -s "$tree.state" ] && read -r state lent <"$tree.state"
    # A checkout that was cut short would read as a deletion of the rest, or lack the work that it follows.
    [ "$state" = making ] && git worktree remove --force --force "$tree" 2>/dev/null
    if [ -e "$tree/.git" ]; then return_to_worktree; else make_worktree; fi
    [ "$role" != work ] || give_named_files
    unlock
}

# The checkout may have been moved while the command ran. On Linux the supervisor, which stands in it, shows where to.
follow_move() {
    # shellcheck disable=SC3013 # Every shell has it.
    if [ ! -d "/proc/$PPID/cwd" ] || [ "/proc/$PPID/cwd" -ef "$repository" ]; then return; fi
    # A supervisor that was killed has left its number to any other process.
    grep -qF "$run" "/proc/$PPID/cmdline" || return
    moved_top=$(git -C "/proc/$PPID/cwd" rev-parse --show-toplevel 2>/dev/null) || return
    top=$moved_top repository=$moved_top${prefix:+/${prefix%/}}
    git -C "$top" worktree repair "$tree" ${copy:+"$copy"} 2>/dev/null
    if cd "$tree"; then find_git_folder; fi
}

repository=$PWD top=$PWD prefix='' tree='' state='' base=unknown is_new='' is_new_branch='' lacking_files='' copy=''
# Only the agent gets its keys. A variable that is unset and then set again is no longer exported.
for key in $AUTOPILOT_AGENT_KEYS; do
    eval "value=\$$key; unset $key; [ -z \"\$value\" ] || $key=\$value"
done
begin_facts
[ "$1" = 0 ] || preflight "$@" </dev/null
shift "$(($1 + 1))"
if [ -n "$branch" ] && enter; then
    "before_$role"
fi </dev/null
# A program that git does not track is only in the checkout.
case $1 in /*) ;; */*) [ -e "$1" ] || { program=$repository/$1 && shift && set -- "$program" "$@"; } ;; esac
# A run that is stopped has a few seconds left, in which its work is committed.
is_interrupted=''
trap 'is_interrupted=yes' TERM INT HUP
# shellcheck disable=SC2086,SC2163 # It is a list of names.
(export AUTOPILOT_WORK="$PWD" $AUTOPILOT_AGENT_KEYS && exec "$@")
status=$?
# A command that leaves politely on a signal has not finished, and its work must not be pushed as if it had.
if [ -n "$is_interrupted" ] && [ "$status" = 0 ]; then status=143; fi
begin_facts
export GIT_TERMINAL_PROMPT=0
if [ -n "$tree" ]; then
    follow_move
    "after_$role"
fi </dev/null
[ -z "$AUTOPILOT_IS_REMOTE" ] || fact clock "$(date +%z)"
exit "$status"
