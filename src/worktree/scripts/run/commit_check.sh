#!/bin/sh
# Checks one commit that belongs to no job. It uses a detached worktree that is kept from one check
# to the next, so that the build caches in it stay warm.
#
# Runs take turns by numbered tickets in the folder WORKTREE.turns. A ticket is a named pipe that
# all of its run's processes hold open. The system closes it however they end, so no lock goes
# stale, and a run that has outlived its daemon keeps its turn.
#
# Calls: find_git_folder, reveal_hidden_changes (contents.sh); write_fact, reset_facts, abort_run, find_prefix,
#        find_main, enter_folder, is_of_this_repository (run.sh); forget_preparation,
#        prepare_detached_worktree, show_setup_output (setup.sh); take_back_worktree (handover.sh);
#        run_checkout_hook (confine.sh).
# Reads: run_folder, repository, prefix, start_ref, git_folder, setup_status.
# Sets:  worktree, checkout_top.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

find_last_ticket() {
    last_ticket=0
    for file in "$turns"/[1-9]*; do
        [ ! -p "$file" ] || [ "${file##*/}" -le "$last_ticket" ] || last_ticket=${file##*/}
    done
}

# Sets `ticket` to a number above all others, and holds its pipe open on descriptor 7.
take_ticket() {
    while :; do
        pipe=$turns/new-$$
        rm -f "$pipe"
        mkfifo "$pipe" || return
        exec 7<>"$pipe"
        find_last_ticket
        ticket=$((last_ticket + 1))
        if ln "$pipe" "$turns/$ticket" 2>/dev/null; then
            rm -f "$pipe"
            # The number may have been used and cleared away since it was chosen.
            find_last_ticket
            [ "$last_ticket" != "$ticket" ] || return 0
        else
            # Unless another run has taken the number, links can't be made here.
            find_last_ticket
            [ "$last_ticket" -ge "$ticket" ] || return
        fi
    done
}

# Returns once every run with an earlier ticket has ended.
wait_for_turn() {
    turns=$worktree.turns
    { mkdir -p "$turns" && take_ticket; } || abort_run checkout "the folder $turns can't be written to"
    # The deadline may pass during the wait, so this is said beforehand.
    write_fact waited yes
    wait_began=$(date +%s)
    for file in "$turns"/[1-9]*; do
        [ "${file##*/}" -lt "$ticket" ] || continue
        # shellcheck disable=SC2094 # Opening it to write as well keeps the opening from blocking.
        (exec 3<>"$file" 4<"$file" 3>&- && [ -p "$file" ] && read -r _ <&4)
        rm -f "$file"
    done
    has_waited=''
    if [ "$(($(date +%s) - wait_began))" -gt 1 ]; then has_waited=yes; else reset_facts; fi
}

# Makes the files of the kept worktree those of the commit. What git ignores stays.
reset_check_worktree() {
    [ -e "$worktree/.git" ] && [ ! -s "$worktree.state" ] && cd "$worktree" && is_of_this_repository || return
    # It is this run's turn, so these were left by a git that was killed.
    rm -f "$git_folder/index.lock" "$git_folder/HEAD.lock"
    reveal_hidden_changes && unattended_git checkout --quiet --force --detach "$commit" -- && git clean -ffdq || return
    [ ! -f .gitmodules ] || git submodule --quiet foreach --recursive 'git reset --quiet --hard && git clean -ffdq' || return
    # The hook is told that the worktree is new, since what it made may have just been removed.
    git hook run --ignore-missing post-checkout -- "$(printf '%s' "$commit" | tr 1-9a-f 0)" "$commit" 1
    return 0
}

remove_check_worktree() {
    cd "$repository" || return
    git worktree remove --force --force "$worktree" 2>/dev/null
    # Some tools make their caches read-only.
    [ ! -e "$worktree" ] || { chmod -R u+w "$worktree"; rm -rf "$worktree"; }
}

make_check_worktree() {
    echo making >"$worktree.state"
    remove_check_worktree
    forget_preparation
    git_error=$(git worktree add --quiet --force --detach "$worktree" "$commit" 2>&1) ||
        abort_run checkout "no worktree can be made of $repository: $git_error"
    enter_folder "$worktree"
    find_git_folder
    : >"$worktree.state"
}

before_commit_check() {
    find_prefix
    [ -z "$prefix" ] || checkout_top=$(git rev-parse --show-toplevel)
    [ -n "$AUTOPILOT_COMMIT" ] || find_main
    commit=${AUTOPILOT_COMMIT:-$start_ref}
    commit_exists "$commit" || abort_run checkout "$repository has no commit $commit"
    commit=$(git rev-parse --verify "$commit^{commit}")
    worktree=${run_folder%/runs/*}/worktrees/$AUTOPILOT_CHECK_WORKTREE
    wait_for_turn
    take_back_worktree "$worktree"
    { [ -z "$AUTOPILOT_IS_FRESH" ] && reset_check_worktree; } || make_check_worktree
    run_checkout_hook
    prepare_detached_worktree
    [ -z "$setup_status" ] || show_setup_output
    # The next reset will undo what the setup command has changed in tracked files.
    [ ! -s "$worktree.prepared" ] || git diff --quiet || : >"$worktree.prepared"
    enter_folder "$worktree/$prefix"
}

after_commit_check() {
    [ -z "$has_waited" ] || write_fact waited yes
}
