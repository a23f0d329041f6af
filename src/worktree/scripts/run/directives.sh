#!/bin/sh
# Carries out the directives among an agent's arguments, which say what it may do in terms that
# only its node can settle. `agent/directive.rs` describes them.
#
# Calls: nothing from the other files.
# Reads: run_folder, repository, worktree, copy.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

most_logged_refusals=50
opening='{node:' closing='}'
agent_sandbox='' base_json=''

# replace TEXT OLD NEW: sets `replaced`.
replace() {
    unreplaced=$1 replaced=''
    while [ "${unreplaced#*"$2"}" != "$unreplaced" ]; do
        replaced=$replaced${unreplaced%%"$2"*}$3
        unreplaced=${unreplaced#*"$2"}
    done
    replaced=$replaced$unreplaced
}

find_places() {
    place_work=${copy:-${worktree:-$PWD}}
    place_git=$(git rev-parse --path-format=absolute --git-common-dir 2>/dev/null) || place_git=/.git
    place_cargo=${CARGO_HOME:-$HOME/.cargo}
    place_cache=${XDG_CACHE_HOME:-$HOME/.cache}
    [ ! -d /System/Library ] || place_cache=$HOME/Library/Caches
}

# find_place FORM NAME: sets `replaced` to the path of a place, in that form.
find_place() {
    case $2 in
    run) replaced=$run_folder ;;
    start) replaced=$PWD ;;
    work) replaced=$place_work ;;
    git) replaced=$place_git ;;
    home) replaced=$HOME ;;
    cache) replaced=$place_cache ;;
    cargo) replaced=$place_cargo ;;
    esac
    case $1 in
    quoted)
        for special in "\\" '"'; do replace "$replaced" "$special" "\\$special"; done
        ;;
    pattern)
        for special in "\\" '[' ']' '*' '?'; do replace "$replaced" "$special" "\\$special"; done
        for special in '(' ')'; do replace "$replaced" "$special" '?'; done
        ;;
    esac
}

# Sets `filled` to $1 with its placeholders filled in.
fill_in() {
    unfilled=$1 filled=''
    while :; do
        case $unfilled in *"$opening"*) ;; *) break ;; esac
        filled=$filled${unfilled%%"$opening"*}
        unfilled=${unfilled#*"$opening"}
        placeholder=${unfilled%%"$closing"*}
        unfilled=${unfilled#*"$closing"}
        find_place "${placeholder%:*}" "${placeholder#*:}"
        filled=$filled$replaced
    done
    filled=$filled$unfilled
}

has_agent_sandbox() {
    if [ -z "$agent_sandbox" ]; then
        agent_sandbox=no
        if command -v sandbox-exec; then
            sandbox-exec -p '(version 1) (allow default)' /bin/sh -c : && agent_sandbox=yes
        elif command -v socat; then
            bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc /bin/sh -c : && agent_sandbox=yes
        fi
    fi >/dev/null 2>&1
    [ "$agent_sandbox" = yes ]
}

# The user's settings can exempt commands or files, and an administrator's can turn the sandbox off.
has_claude_exceptions() {
    case $base_json in *excludedCommands*) return 0 ;; esac
    grep -qs '"excludedCommands"' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" && return
    for managed in /etc/claude-code '/Library/Application Support/ClaudeCode'; do
        [ -d "$managed" ] && grep -qrs '"sandbox"' "$managed" && return
    done
    return 1
}

# Codex reads such a folder in each folder from the top of the worktree down to where it starts.
has_codex_folder() {
    searched=$PWD
    until has_files "$searched/.codex"; do
        case $searched in "$place_work"/*) searched=${searched%/*} ;; *) return 1 ;; esac
    done
}

holds() {
    case $1 in
    '!'*) ! holds "${1#?}" ;;
    sandbox) has_agent_sandbox ;;
    worktree) [ -n "$worktree" ] ;;
    plain_paths) case $run_folder$place_work$HOME$place_cache$place_cargo in *[][*?]*) false ;; esac ;;
    claude_exceptions) has_claude_exceptions ;;
    codex_folder) has_codex_folder ;;
    program=*) command -v "${1#*=}" >/dev/null ;;
    esac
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

# Sets `action` and `filled` from a directive. It fails unless all of its conditions hold.
read_directive() {
    header=${1%%"$closing"*}
    text=${1#*"$closing"}
    # shellcheck disable=SC2086 # It is a list of names.
    set -- $header
    action=$2
    shift 2
    for condition; do
        holds "$condition" </dev/null || return
    done
    fill_in "$text"
}

# Replaces this shell with the agent.
exec_agent() {
    [ -n "$AUTOPILOT_AGENT" ] || exec "$@"
    find_places
    for word; do
        shift
        case $word in '{node '*) ;; *) set -- "$@" "$word" && continue ;; esac
        read_directive "$word" || continue
        case $action in
        argument) set -- "$@" "$filled" ;;
        prompt) printf '\n%s\n' "$filled" >>"$run_folder/prompt" ;;
        export) export "${filled?}" ;;
        make_folder) [ -d "$filled" ] || mkdir -p "$filled" ;;
        base_json) read_base_json "$filled" || exit ;;
        json_file)
            write_json_file "$filled" || exit
            set -- "$@" "$run_folder/agent-settings.json"
            ;;
        esac
    done
    exec "$@"
}

search_codex_log() {
    thread=$(sed -n '/^{"type":"thread.started"/{s/.*"thread_id":"\([0-9a-f-]*\)".*/\1/p;q;}' "$run_folder/output")
    [ -n "$thread" ] || return 0
    grep -hs '"payload":{"type":"[a-z_]*_call_output"' "${CODEX_HOME:-$HOME/.codex}"/sessions/*/*/*/rollout-*-"$thread".jsonl |
        grep -F -- "$1" | head -n "$most_logged_refusals"
}

# Claude's sandbox guards some names with empty files, and leaves those behind if it is killed.
# Git never makes a read-only file, so none of these is the project's.
remove_placeholders() {
    [ -z "$worktree" ] || find . -maxdepth 2 -path './.*' -type f -size 0 -perm 444 -exec rm -f {} +
}

# Call it with the agent's command, once that has ended.
finish_agent() {
    for word; do
        case $word in
        '{node search_codex_log}'*) search_codex_log "${word#*"$closing"}" ;;
        '{node json_file '*) rm -f "$run_folder/agent-settings.json" && remove_placeholders ;;
        esac
    done
}
