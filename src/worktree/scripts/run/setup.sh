#!/bin/sh
# Makes a worktree ready to build in: its submodules, the files that `copy` names, and the `setup`
# command. `prepared.sh` describes the files beside the worktree.
#
# Calls: read_status (contents.sh); find_irreplaceable, note_rebuildable (ignored.sh); write_fact,
#        abort_run (run.sh); checksum_files, copy_files (copies.sh); complete_checkout
#        (submodules.sh); begin_setup_layer, end_setup_layer (setup_layer.sh); hand_over, take_back,
#        hint_at_sandbox,
#        exec_confined, has_sandbox_failed, sandbox_failure_message (confine.sh).
# Reads: run_folder, step_kind, repository, prefix, checkout_top, worktree, git_folder, start_ref,
#        is_new, copy, copies, has_copied, submodule_error.
# Sets:  setup_status, setup_failure, never_committed.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# The files that say what a project depends on, in any folder.
dependency_files='*.lock *.lockb *.lockfile *-lock.json *-lock.yaml package.json npm-shrinkwrap.json pnpm-workspace.yaml
Cargo.toml go.mod go.sum pyproject.toml requirements*.txt Pipfile Gemfile composer.json mix.exs pom.xml build.gradle*
Package.resolved .gitmodules'
largest_setup_output=1048576
setup_status='' setup_failure=''

# These files would describe an earlier worktree at this path.
forget_preparation() {
    for suffix in copied installed made prepared preparing untouched; do
        [ ! -s "$worktree.$suffix" ] || rm -f "$worktree.$suffix"
    done
}

# Prints the dependency files, and the words of the setup command as paths, since one may be a
# script.
list_setup_inputs() (
    set -f
    set --
    for pattern in $dependency_files; do
        set -- "$@" ":(glob)**/$pattern"
    done
    git ls-files -z -- "$@" | tr '\0' '\n'
    eval "set -- $AUTOPILOT_SETUP"
    printf '%s\n' "$@" | tr ';&|' ' ' | tr ' ' '\n' | while IFS= read -r word; do
        printf '%s\n' "$prefix$word"
    done
)

checksum_setup_inputs() {
    { printf '%s\n' "$AUTOPILOT_SETUP" "$copies" && list_setup_inputs | checksum_files; } | cksum
}

# Whether the setup command has yet to succeed on these inputs, or what it made has been removed.
is_setup_due() {
    [ -n "$AUTOPILOT_SETUP" ] || return
    [ -s "$worktree.prepared" ] && read -r last_inputs <"$worktree.prepared" || return 0
    [ "$last_inputs" = "$(checksum_setup_inputs)" ] || return 0
    while IFS= read -r name; do
        [ -e "$name" ] || [ -h "$name" ] || return 0
    done <"$worktree.made"
    return 1
}

# Runs the setup command in the project's folder. Its output is shown only if it fails, since the
# run's output is read as its worker's. It sets `setup_status` and `setup_failure` in that case.
run_setup() {
    eval "set -- $AUTOPILOT_SETUP"
    shown="the setup command \`$*\`"
    # A program that git does not track is only in the checkout.
    case $1 in /*) ;; */*) [ -e "./$prefix$1" ] || { program=$repository/$1 && shift && set -- "$program" "$@"; } ;; esac
    mkdir -p "./$prefix"
    (cd "./$prefix" && command -v "$1" >/dev/null) || abort_run checkout "$shown can't be run, since $1 is missing; install it, or give its full path"
    : >"$worktree.prepared"
    # The deadline may pass meanwhile, so this is said beforehand.
    write_fact setup "$(printf '%s' "$shown" | tr '\n' ' ') did not finish"
    hand_over
    # shellcheck disable=SC2086 # It is a list of names.
    (cd "./$prefix" && unset AUTOPILOT_SETUP $AUTOPILOT_HIDDEN_FROM_SETUP && export AUTOPILOT_CHECKOUT="$repository" && exec_confined "$@") >"$run_folder/setup-output" 2>&1
    if take_back "$?"; then
        write_fact setup ''
        checksum_setup_inputs >"$worktree.prepared"
    else
        setup_status=$?
        ! has_sandbox_failed || abort_run checkout "$(sandbox_failure_message "$run_folder/setup-output")"
        setup_failure="$(printf '%s' "$shown" | tr '\n' ' ') exited $setup_status$(hint_at_sandbox "$run_folder/setup-output")"
        write_fact setup "$setup_failure"
    fi
}

show_setup_output() {
    tail -c "$largest_setup_output" "$run_folder/setup-output"
}

note_made_paths() {
    git ls-files -z --others --directory --no-empty-directory | tr '\0' '\n' >"$worktree.made"
}

# Runs the setup command if $1 is not empty, and notes that it and the copies made nothing of value.
prepare_and_record() {
    read_status && find_irreplaceable '' || return
    if [ -n "$1" ]; then
        begin_setup_layer && run_setup && end_setup_layer && read_status || return
    fi
    [ -z "$is_new" ] || echo untouched >"$worktree.untouched"
    note_rebuildable
    note_made_paths
}

# Whether the worktree has anything of the job's own, which could be why it can't be prepared.
has_own_work() {
    # Work that conflicts with its new base is only in the index.
    git diff --cached --quiet || return 0
    # shellcheck disable=SC2086 # It is a list of commits.
    [ -e "$git_folder/MERGE_HEAD" ] || [ -n "$(git rev-list -n 1 --ignore-missing --no-merges HEAD --not "$start_ref" $AUTOPILOT_AFTER --)" ]
}

abort_for_submodule() {
    abort_run checkout "a submodule can't be checked out; run \`git submodule update --init --recursive\` in $checkout_top: $submodule_error"
}

# A worker goes on without the setup, since it may have to mend what broke it.
go_on_without_setup() {
    show_setup_output >"$run_folder/outputs/setup.log"
    write_fact setup ''
    setup_status='' setup_failure=''
}

# Prepares the job's worktree, which is the current folder, or brings its preparation up to date.
# Call it once the branch has caught up. If it leaves `setup_status` set, the run fails with that.
prepare_worktree() {
    complete_checkout || has_own_work || abort_for_submodule
    copy_files
    is_due=''
    ! is_setup_due || is_due=yes
    [ -z "$is_due" ] || has_own_work || write_fact blameless yes
    [ -z "$is_due$has_copied" ] || prepare_and_record "$is_due" || abort_run checkout "what was prepared in $worktree can't be read"
    [ ! -s "$worktree.installed" ] || never_committed=$never_committed$(cat "$worktree.installed")$newline
    [ -n "$setup_status" ] || return 0
    if ! has_own_work; then
        show_setup_output
        exit "$setup_status"
    fi
    if [ "$step_kind" = check ]; then show_setup_output; else go_on_without_setup; fi
}

# Prepares the current folder, a worktree from which nothing is ever committed.
prepare_detached_worktree() {
    complete_checkout || abort_for_submodule
    copy_files
    is_setup_due || return 0
    run_setup
    note_made_paths
}

prepare_review_copy() {
    job_worktree=$worktree worktree=$copy
    prepare_detached_worktree
    forget_preparation
    worktree=$job_worktree
    [ -z "$setup_status" ] || go_on_without_setup
}
