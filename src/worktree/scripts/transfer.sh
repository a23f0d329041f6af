#!/bin/sh
# The transfer script. It moves commits between the repository on the daemon's machine and one on a
# node, and runs on both.
#
#   transfer.sh COMMAND STATE_FOLDER BRANCH CHUNK_BYTES [ARGUMENT...]
#
# STATE_FOLDER has `worktrees/` in it, and BRANCH is the job's, or empty. `protocol/transfer.rs`
# describes each COMMAND, and the lines that this script prints.
#
# Calls: find_main (main_branch.sh); locate, configure, keep_main, list_recent_commits,
#        list_old_commits (repository.sh); pack, send_chunk, store_chunk, unpack, has_commits
#        (packs.sh); report_branch, move_branch, report_if_had, take_branch, adopt_head,
#        hold_commit, describe_work, push_branch (branch.sh).
# Reads: start_ref, branch_tip.
# Sets:  state_folder, branch, chunk_bytes, worktree, moved_refs, main.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

command=$1 state_folder=$2 branch=$3 chunk_bytes=$4
shift 4
worktree=$state_folder/worktrees/${branch##*/}
moved_refs=refs/autopilot/moved/${branch##*/}
export GIT_TERMINAL_PROMPT=0

# refuse KIND MESSAGE: ends the script. The kind is `unfit` for a trouble that any job would meet,
# and `obstacle` for one of this job alone.
refuse() {
    printf '%s %s\n' "$1" "$(printf '%s' "$2" | tr '\n' ' ')"
    exit 1
}

resolve() {
    main=$1 AUTOPILOT_PUSH=$2 AUTOPILOT_MAIN_COMMIT=''
    shift 2
    find_main
    main_commit=$(git rev-parse --quiet --verify "$start_ref^{commit}") ||
        refuse unfit "$PWD has no commit on a branch \`$main\`; make one, or set the project's \`branch\`"
    echo "main $main"
    echo "main_commit $main_commit"
    report_branch
    [ "$#" = 0 ] || printf '%s^{commit}\n' "$@" | git cat-file --batch-check='%(objecttype) %(objectname)' | grep '^commit '
    git rev-parse --show-prefix --git-path shallow | {
        IFS= read -r prefix
        IFS= read -r shallow_file
        echo "prefix $prefix"
        [ ! -s "$shallow_file" ] || sed 's/^/shallow /' "$shallow_file"
    }
    echo "origin $(git config --get remote.origin.url)"
}

look() {
    locate "$1" "$2" "$3" "$4"
    main=$5
    shift 5
    report_branch
    [ "$#" != 0 ] || return 0
    if has_commits "$@"; then
        keep_main "$1"
        echo "complete yes"
    else
        list_recent_commits
    fi
}

send_branch() {
    report_branch || return 0
    git rev-list --walk-reflogs -n 100 "refs/heads/$branch" -- | sed 's/^/earlier /'
    pack "$1" "$2" "$3" "$branch_tip"
}

receive_commits() {
    unpack "$1" "$2" ''
    main=$3
    shift 3
    has_commits "$@" || refuse unfit "$PWD lacks some of the history of the commits that it was sent; if it is a shallow clone, run \`git fetch --unshallow\` there"
    keep_main "$1"
}

receive_branch() {
    unpack "$1" "$2" --strict
    has_commits "$3" || refuse obstacle "the node did not send all of its commit $3"
}

case $command in
resolve) resolve "$@" ;;
look) look "$@" ;;
configure) configure "$@" ;;
list_old) list_old_commits ;;
list_recent) list_recent_commits ;;
pack) pack "$@" ;;
send_branch) send_branch "$@" ;;
send_chunk) send_chunk "$@" ;;
store_chunk) store_chunk "$@" ;;
receive_commits) receive_commits "$@" ;;
receive_branch) receive_branch "$@" ;;
move_branch) move_branch "$@" ;;
has_had) report_if_had "$@" ;;
take_branch) take_branch "$@" ;;
adopt_head) adopt_head "$@" ;;
hold_commit) hold_commit "$@" ;;
describe) describe_work "$@" ;;
push) push_branch "$@" ;;
esac
