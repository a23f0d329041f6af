#!/bin/sh
# The run wrapper. It runs a step in its job's git worktree, on any node. It starts in the user's
# checkout, whose files it never changes.
#
#   run.sh COUNT WORD...    the first COUNT words are a preflight check, and the rest the command
#
# `protocol/run_input.rs` describes its variables and input files, and `protocol/run_output.rs` the
# facts that it reports. Starting programs is most of its cost, so it uses the shell's own commands
# where it can.
#
# The file WORKTREE.state names what a run that was killed has left unfinished: `making` the
# worktree, or a check, for which it was `lent`.
#
# Calls: find_git_folder (contents.sh); after_killed_check, before_KIND, after_KIND (steps.sh);
#        read_paths, note_setup, give_named_files, remove_given_files (prepare.sh); wait_for_index,
#        note_first_base, note_base (commit.sh); find_main (main_branch.sh); find_job_base,
#        catch_up (base.sh); forget_preparation, prepare_worktree (setup.sh); note_killed_setup,
#        undo_setup_changes_in_the_way (setup_layer.sh); watch_agent, excuse_lingering,
#        report_lingering (lingering.sh); hide_keys, read_key_files (keys.sh); turn_hooks_off,
#        restore_git_settings, take_back_worktree (handover.sh); take_back_from_agent
#        (run_folder.sh); begin_confinement, hand_over, take_back, exec_confined, has_sandbox_failed,
#        sandbox_failure_message, run_checkout_hook (confine.sh); exec_agent, finish_agent
#        (directives.sh).
# Reads: git_folder, copy, setup_status, setup_failure, start_ref, agent_refusal.
# Sets:  run_folder, branch, main, repository (the folder that the run starts in), checkout_top, prefix
#        (the first within the second), worktree, is_new, exit_code, and the first values of base,
#        lacking_files and copy.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

run_folder=$AUTOPILOT_RUN_DIR
branch=$AUTOPILOT_BRANCH
main=$AUTOPILOT_MAIN
step_kind=$AUTOPILOT_ROLE
preflight_seconds=60

write_fact() {
    printf '%s=%s\n' "$1" "$2" >>"$run_folder/facts"
}

# Starts the facts anew. The worker can write to that file, and only this script's lines are
# trusted.
reset_facts() {
    printf 'agent=%s\n' "$AUTOPILOT_AGENT" >"$run_folder/facts"
}

# abort_run FACT MESSAGE: ends the run before its command begins. The fact says whose trouble it is.
abort_run() {
    write_fact "$1" "$(printf '%s' "$2" | tr '\n' ' ')"
    printf '%s\n' "$2" >&2
    exit 1
}

# run_preflight COUNT WORD...: runs the first COUNT words as a command, and aborts the run if that
# fails.
run_preflight() {
    count=$1
    shift
    all=$#
    for word; do
        [ "$#" -lt "$((all + count))" ] && set -- "$@" "$word"
    done
    shift "$all"
    "$@" >"$run_folder/preflight" 2>&1 &
    check=$!
    (sleep "$preflight_seconds" && kill -s KILL "$check") >/dev/null 2>&1 &
    timer=$!
    wait "$check" || abort_run unfit "its preflight check exited $?: $(tail -n 1 "$run_folder/preflight")"
    kill "$timer"
}

# Where steps of one job may run side by side, they take turns to make the worktree and to commit.
lock_worktree() {
    [ -n "$AUTOPILOT_SIDE_BY_SIDE" ] || return 0
    set -C
    until echo "$$" >"$worktree.lock"; do
        sleep 1
        kill -0 "$(cat "$worktree.lock")" || rm -f "$worktree.lock"
    done 2>/dev/null
    set +C
}

unlock_worktree() {
    [ -z "$AUTOPILOT_SIDE_BY_SIDE" ] || rm -f "$worktree.lock"
}

# Finds where this folder is in its repository. It fails if there is none and none is needed.
find_prefix() {
    prefix=$(LC_ALL=C git rev-parse --show-prefix 2>&1) && return
    case $AUTOPILOT_WORKTREE:$prefix in
    optional:*"not a git repository (or any"*) return 1 ;;
    optional:*) command -v git >/dev/null || [ -e .git ] || return 1 ;;
    esac
    abort_run checkout "no worktree can be made of $repository: $prefix"
}

# The main branch is trusted, so git itself runs the hook for a worktree that has nothing else.
add_worktree() {
    has_run_hook=''
    [ -n "$AUTOPILOT_AFTER" ] || { restore_git_settings && has_run_hook=yes; }
    GIT_TRACE=$run_folder/checkout-trace git worktree add --quiet --no-track -b "$branch" "$worktree" "$job_base" 2>/dev/null && is_new_branch=yes
    [ -z "$AUTOPILOT_CONFINEMENT" ] || turn_hooks_off
    [ -z "$is_new_branch" ] || return 0
    rm -f "$run_folder/checkout-trace"
    find_prefix
    commit_exists "$start_ref" || abort_run checkout "$repository has no commit on a branch \`$main\`; make one, or set the project's \`branch\`"
    # The branch is there already, another git was at work, or a hook failed.
    git worktree remove --force "$worktree" 2>/dev/null
    commit_exists "refs/heads/$branch" || git branch --no-track "$branch" "$job_base"
    [ -z "$AUTOPILOT_CONFINEMENT" ] || is_ancestor "refs/heads/$branch" "$start_ref" || has_run_hook=''
    git_error=$([ -z "$has_run_hook" ] || restore_git_settings && git worktree add --quiet "$worktree" "$branch" 2>&1) && return
    [ ! -e "$worktree/.git" ] && git worktree list --porcelain | grep -qxF "branch refs/heads/$branch" &&
        abort_run obstacle "its branch $branch is checked out elsewhere; switch away from it there, then dispatch the task"
    abort_run checkout "no worktree can be made of $repository: $git_error"
}

enter_folder() {
    [ -d "$1" ] || mkdir -p "$1"
    cd "$1" || abort_run checkout "the worktree $1 can't be entered"
}

# Whether the worktree belongs to this repository, which may have been cloned anew or changed in the
# config.
is_of_this_repository() {
    find_git_folder || return
    # shellcheck disable=SC3013 # Every shell has it.
    [ ! -d "$repository/.git" ] || [ "$git_folder/../.." -ef "$repository/.git" ]
}

abort_for_stale_folder() {
    abort_run obstacle "$worktree is no longer a worktree of $repository; move that folder away, then dispatch the task"
}

make_worktree() {
    ! has_files "$worktree" || abort_for_stale_folder
    find_job_base
    echo making >"$worktree.state" || abort_run checkout "the folder ${worktree%/*} can't be written to"
    # These files would describe an earlier worktree at this path.
    for suffix in setup given rebuildable reported; do
        [ ! -s "$worktree.$suffix" ] || : >"$worktree.$suffix"
    done
    forget_preparation
    add_worktree
    enter_folder "$worktree"
    [ -n "$has_run_hook" ] || [ -z "$AUTOPILOT_CONFINEMENT" ] || { rm -f "$run_folder/checkout-trace" && run_checkout_hook; }
    { find_git_folder && note_setup; } || abort_run checkout "what the post-checkout hook made in $worktree can't be read"
    : >"$worktree.state"
    if [ -z "$is_new_branch" ]; then
        job_base=''
        catch_up
        note_base
    elif [ -n "$AUTOPILOT_AFTER" ]; then
        git merge-base HEAD "$start_ref" >"$worktree.base"
    else
        note_first_base
    fi
    is_new=yes
}

return_to_worktree() {
    enter_folder "$worktree"
    is_of_this_repository || abort_for_stale_folder
    [ "$step_kind" != review ] || return 0
    wait_for_index || abort_run obstacle "another git holds $git_folder/index.lock; end it, then dispatch the task"
    [ "$state" != lent ] || after_killed_check "$before_check_ids"
    [ "$step_kind" != work ] || remove_given_files
    undo_setup_changes_in_the_way
    catch_up
    [ "$step_kind" = work ] || return 0
    note_base
}

# Enters the job's worktree, which it makes if need be. It fails if there is no repository here and
# none is needed.
enter_worktree() {
    [ -f .git/HEAD ] || find_prefix || return
    [ -z "$prefix" ] || checkout_top=$(git rev-parse --show-toplevel)
    worktree=${run_folder%/runs/*}/worktrees/${branch##*/}
    [ -d "${worktree%/*}" ] || mkdir -p "${worktree%/*}" || abort_run checkout "the folder ${worktree%/*} can't be made"
    find_main
    [ -z "$AUTOPILOT_JUDGES_COMMITS" ] || find_branch_tip .git "$branch" || { find_prefix &&
        abort_run obstacle "its branch $branch is gone from $repository, so there is nothing to check; dispatch the task to begin again"; }
    read_paths
    lock_worktree
    take_back_worktree "$worktree"
    [ -s "$worktree.state" ] && read -r state before_check_ids <"$worktree.state"
    # A checkout that was cut short would read as a deletion of the rest, or lack the work that it
    # follows.
    [ "$state" = making ] && git worktree remove --force --force "$worktree" 2>/dev/null
    note_killed_setup
    if [ -e "$worktree/.git" ]; then return_to_worktree; else make_worktree; fi
    [ "$step_kind" = review ] || prepare_worktree
    [ "$step_kind" != work ] || give_named_files
    unlock_worktree
}

# The checkout may have been moved while the command ran. It is the supervisor's working folder, so
# on Linux /proc shows where it is now.
follow_moved_checkout() {
    # shellcheck disable=SC3013 # Every shell has it.
    if [ ! -d "/proc/$PPID/cwd" ] || [ "/proc/$PPID/cwd" -ef "$repository" ]; then return; fi
    # A supervisor that was killed may have left its process id to another process.
    grep -qF "$run_folder" "/proc/$PPID/cmdline" || return
    moved_top=$(git -C "/proc/$PPID/cwd" rev-parse --show-toplevel 2>/dev/null) || return
    checkout_top=$moved_top repository=$moved_top${prefix:+/${prefix%/}}
    git -C "$checkout_top" worktree repair "$worktree" ${copy:+"$copy"} 2>/dev/null
    if cd "$worktree"; then find_git_folder; fi
}

# Runs the command, and sets `exit_code`.
run_command() {
    # A run that is stopped has a few seconds left, in which its work is committed.
    is_interrupted=''
    trap 'is_interrupted=yes' TERM INT HUP
    trap 'has_lingered=yes' USR1
    hand_over
    (
        watch_agent
        # shellcheck disable=SC2086,SC2163 # It is a list of names.
        export AUTOPILOT_WORK="$PWD" $AUTOPILOT_AGENT_KEYS
        [ -z "$AUTOPILOT_CONFINES_COMMAND" ] || exec_confined "$@"
        restore_git_settings
        [ -z "$AUTOPILOT_AGENT" ] || exec_agent "$@"
        exec "$@"
    )
    exit_code=$?
    [ -z "$AUTOPILOT_AGENT" ] || { finish_agent "$@"; take_back_from_agent; }
    take_back 0
    # A command that exits 0 on a signal has not finished, and its work must not be pushed as if it
    # had.
    if [ -n "$is_interrupted" ] && [ "$exit_code" = 0 ]; then exit_code=143; fi
    excuse_lingering
}

# A shell reads its script as it goes, and the worker can write to that file. So all that follows
# the command is in this function, which has been read by then and never returns.
run_and_finish() {
    node_lacks='' agent_refusal=''
    [ ! -f "$run_folder/node-lacks" ] || node_lacks=$(sort -u "$run_folder/node-lacks")$newline
    run_command "$@"
    reset_facts
    [ -z "$setup_failure" ] || write_fact setup "$setup_failure"
    ! has_sandbox_failed || write_fact checkout "$(sandbox_failure_message "$run_folder/output")"
    [ -z "$agent_refusal" ] || write_fact obstacle "$agent_refusal"
    export GIT_TERMINAL_PROMPT=0
    if [ -n "$worktree" ]; then
        follow_moved_checkout
        "after_$step_kind"
    fi </dev/null
    printf '%s' "$node_lacks" >>"$run_folder/facts"
    [ -z "$AUTOPILOT_IS_REMOTE" ] || write_fact clock "$(date +%z)"
    report_lingering
    exit "$exit_code"
}

repository=$PWD checkout_top=$PWD prefix='' worktree='' state='' base=unknown is_new='' is_new_branch='' lacking_files='' copy=''
hide_keys
reset_facts
read_key_files
[ "$1" = 0 ] || run_preflight "$@" </dev/null
begin_confinement
shift "$(($1 + 1))"
if [ "$step_kind" = commit_check ] || { [ -n "$branch" ] && enter_worktree; }; then
    "before_$step_kind"
fi </dev/null
# A program that git does not track is only in the checkout.
case $1 in /*) ;; */*) [ -e "$1" ] || { program=$repository/$1 && shift && set -- "$program" "$@"; } ;; esac
# A check fails with its setup.
[ -z "$setup_status" ] || set -- /bin/sh -c "exit $setup_status"
run_and_finish "$@"
