#!/bin/sh
# Runs what may be an agent's code in this node's sandbox: a step's command, the setup command, and
# git's hooks, which often run the worktree's files. In a run that has nothing to do with an agent,
# each of them is run as it is.
#
# Calls: find_sandbox (find.sh); add_rules (rules.sh); run_in_SANDBOX (bubblewrap.sh, seatbelt.sh);
#        turn_hooks_off, restore_git_settings, hand_over_worktree, take_back_worktree (handover.sh);
#        read_commit_message, take_back_outputs (run_folder.sh); abort_run (run.sh).
# Reads: run_folder, worktree, copy, branch, sandbox_problem.
# Sets:  sandbox, private_folder, and the first value of is_confining_agent.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

sandbox='' protected='' is_confining_agent=''

# This runs inside the sandbox. Bubblewrap itself dies of the signal that stops a run, so the
# command's end is told on descriptor 4, which lets it take its time to clean up.
# shellcheck disable=SC2016 # The inner shell expands these.
sandboxed_shell='trap : TERM INT HUP; printf "began " >&4; (exec "$@" 4>&-); echo "$?" >&4'

# for_each_protected KIND COMMAND...: runs the command with each of the daemon's paths of that kind.
for_each_protected() {
    wanted_kind=$1
    shift
    while IFS= read -r line; do
        case $line in "$wanted_kind ~/"*) "$@" "$HOME/${line#*/}" ;; "$wanted_kind /"*) "$@" "${line#* }" ;; esac
    done <<PATHS
$protected
PATHS
}

make_folder() {
    [ -d "$1" ] || mkdir "$1"
}

# Bubblewrap can protect only what exists. Git would read a config that a check had put in either
# place, but an empty ~/.gitconfig would hide the other from `git config --global`.
make_protected_paths() {
    [ "$sandbox" = bubblewrap ] || return 0
    for folder in .config .config/git .config/systemd; do
        make_folder "$HOME/$folder"
    done
    for_each_protected make make_folder
    [ -e "$HOME/.gitconfig" ] || [ -e "$HOME/.config/git/config" ] || true >>"$HOME/.gitconfig"
    return 0
} 2>/dev/null

# Fails if this node has no sandbox.
prepare_sandbox() {
    find_sandbox && make_protected_paths
}

# Call it before anything of an agent's has run, since that can write to the run's folder.
begin_confinement() {
    [ -n "$AUTOPILOT_CONFINEMENT" ] || return 0
    turn_hooks_off
    read_commit_message
    private_folder=$run_folder/private
    while IFS= read -r line; do
        protected=$protected$line$newline
    done <"$run_folder/protected"
    [ "$AUTOPILOT_CONFINEMENT" != off ] || return 0
    prepare_sandbox && return
    [ "$AUTOPILOT_CONFINEMENT" != required ] ||
        abort_run checkout "\`merge = \"auto\"\` needs confined checks, but $sandbox_problem, or set \`confine_checks = false\` under [sandbox]"
}

# Call these before and after each command that may be an agent, or run an agent's code.
hand_over() {
    [ -z "$AUTOPILOT_CONFINEMENT" ] || hand_over_worktree "${copy:-$worktree}"
}

# take_back STATUS: returns that status.
take_back() {
    [ -n "$AUTOPILOT_CONFINEMENT" ] || return "$1"
    take_back_outputs
    take_back_worktree "${copy:-$worktree}"
    return "$1"
}

# Runs a command in the current folder, and exits with its status. Call it in a subshell.
exec_confined() {
    restore_git_settings
    [ -n "$sandbox" ] || exec "$@"
    trap : TERM INT HUP
    start_folder=$PWD
    { ending=$({ add_rules && "run_in_$sandbox" "$start_folder" /bin/sh -c "$sandboxed_shell" sh "$@"; } 4>&1 >&3 3>&-); } 3>&1
    [ ! -f "$private_folder/run/result.json" ] || mv -f "$private_folder/run/result.json" "$run_folder"
    rm -rf "$private_folder"
    case $ending in
    'began '[0-9]*) exit "$((${ending#* } % 256))" ;;
    began*) exit 137 ;;
    esac
    : >"$run_folder/sandbox-failed"
    exit 1
}

# A sandbox that could not be set up says nothing about the work.
has_sandbox_failed() {
    [ -n "$sandbox" ] && [ -e "$run_folder/sandbox-failed" ]
}

sandbox_failure_message() {
    echo "its sandbox could not be set up: $(tail -n 1 "$1" 2>/dev/null); mend that, or set \`confine_checks = false\` under [sandbox]"
}

# Prints a hint if the output in the file $1 tells of a refusal that may be the sandbox's.
hint_at_sandbox() {
    [ -z "$sandbox" ] || ! grep -qiE 'read-only file system|operation not permitted' "$1" ||
        echo " in its sandbox (see \`writable\` and \`confine_checks\` under [sandbox])"
}

# run_hook NAME ARGUMENT...: runs a hook of git's, if there is one, from the top of a worktree.
run_hook() {
    hook=$(restore_git_settings && git rev-parse --git-path "hooks/$1")
    [ -f "$hook" ] && [ -x "$hook" ] || return 0
    shift
    hand_over
    (exec_confined "$hook" "$@")
    take_back "$?"
}

# Runs the hook that git was kept from running for a new worktree. What an agent wrote may be why it
# fails, which is for the check to show.
run_checkout_hook() {
    [ -n "$AUTOPILOT_CONFINEMENT" ] || return 0
    checked_out=$(git rev-parse HEAD)
    run_hook post-checkout "$(printf '%s' "$checked_out" | tr 1-9a-f 0)" "$checked_out" 1 >/dev/null 2>&1
    return 0
}

# Runs the hook that git is kept from running before a push, and fails if that refuses.
run_push_hook() {
    [ -n "$AUTOPILOT_CONFINEMENT" ] || return 0
    pushed=$(git rev-parse "refs/heads/$branch")
    known=$(git rev-parse --quiet --verify "refs/remotes/$AUTOPILOT_PUSH/$branch") || known=$(printf '%s' "$pushed" | tr 1-9a-f 0)
    url=$(git remote get-url --push -- "$AUTOPILOT_PUSH" 2>/dev/null) || url=$AUTOPILOT_PUSH
    run_hook pre-push "$AUTOPILOT_PUSH" "$url" >&2 <<REFS
refs/heads/$branch $pushed refs/heads/$branch $known
REFS
}
