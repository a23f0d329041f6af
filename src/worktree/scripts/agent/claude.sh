#!/bin/sh
# What Claude Code needs from its node: a settings file, and tidying up after its sandbox.
#
# Calls: nothing from the other files.
# Reads: run_folder, repository, worktree, closing.
# Sets:  nothing for the other files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

base_json=''

# The user's settings can exempt commands or files, and an administrator's can turn the sandbox off.
has_claude_exceptions() {
    case $base_json in *excludedCommands*) return 0 ;; esac
    grep -qs '"excludedCommands"' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" && return
    for managed in /etc/claude-code '/Library/Application Support/ClaudeCode'; do
        [ -d "$managed" ] && grep -qrs '"sandbox"' "$managed" && return
    done
    return 1
}

# A relative file is the user's own, and not the worktree's copy, which an agent can change.
read_base_json() {
    case $1 in
    *'{'*'}'*) base_json=$1 ;;
    /*) base_json=$(cat "$1") ;;
    *) base_json=$(cat "$repository/$1") ;;
    esac
}

# Of two fields with one name, the later counts.
write_json_file() {
    fields=${base_json%"$closing"*}
    fields=${fields#*[{]}
    case $fields in *'"'*) fields=$fields, ;; esac
    (umask 077 && printf '{%s%s}\n' "$fields" "$1" >"$run_folder/agent-settings.json")
}

# Claude's sandbox guards some names with empty, read-only files, in the folder that it starts in and
# in those above. It leaves them behind if it is killed. Git never makes a read-only file, so in a
# worktree none is the project's. In a checkout, only one that is newer than the run is taken for such.
# shellcheck disable=SC2120 # It sets its own arguments.
remove_placeholders() (
    [ -n "$worktree" ] || set -- -newer "$run_folder/worktree.sh"
    top=$(git rev-parse --show-toplevel 2>/dev/null) || top=$PWD
    cd -P . || exit
    while :; do
        find . -maxdepth 2 -path './.*' -type f -size 0 -perm 444 "$@" -exec rm -f {} +
        [ ! -d .claude/.cc-writes ] || rmdir .claude/.cc-writes .claude 2>/dev/null
        case $PWD in "$top"/*) cd .. || exit ;; *) break ;; esac
    done
)
