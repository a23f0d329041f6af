#!/bin/sh
# Carries out the directives among an agent's arguments, which say what it may do in terms that
# only its node can settle. `agent/directive.rs` describes them.
#
# Calls: find_agent_sandbox (find.sh); has_claude_exceptions, read_base_json, write_json_file,
#        remove_placeholders (claude.sh); has_codex_folder, search_codex_log (codex.sh);
#        can_confine_agent, allow_agent_writes, require_users_version, exec_confined_agent
#        (confined.sh).
# Reads: run_folder, worktree, copy.
# Sets:  place_work, closing, agent_refusal.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

opening='{node:' closing='}'
agent_sandbox=''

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
    [ -n "$agent_sandbox" ] || if find_agent_sandbox; then agent_sandbox=yes; else agent_sandbox=no; fi
    [ "$agent_sandbox" = yes ]
}

holds() {
    case $1 in
    '!'*) ! holds "${1#?}" ;;
    sandbox) has_agent_sandbox ;;
    confinement) can_confine_agent ;;
    worktree) [ -n "$worktree" ] ;;
    plain_paths) case $run_folder$place_work$HOME$place_cache$place_cargo in *[][*?]*) false ;; esac ;;
    claude_exceptions) has_claude_exceptions ;;
    codex_folder) has_codex_folder ;;
    program=*) command -v "${1#*=}" >/dev/null ;;
    esac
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
    starter='exec'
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
        write_file) printf '%s\n' "${filled#*=}" >"$run_folder/${filled%%=*}" ;;
        allow_writes) allow_agent_writes "$filled" ;;
        require_users_version) require_users_version "$filled" ;;
        confine) starter=exec_confined_agent ;;
        base_json) read_base_json "$filled" || exit ;;
        json_file)
            write_json_file "$filled" || exit
            set -- "$@" "$run_folder/agent-settings.json"
            ;;
        esac
    done
    "$starter" "$@"
}

# Call it with the agent's command, once that has ended.
finish_agent() {
    if [ -f "$run_folder/agent-refused" ] && [ ! -h "$run_folder/agent-refused" ]; then
        IFS= read -r agent_refusal <"$run_folder/agent-refused"
    fi
    has_json_file=''
    for word; do
        case $word in
        '{node search_codex_log}'*) search_codex_log "${word#*"$closing"}" ;;
        '{node json_file '*) has_json_file=yes ;;
        esac
    done
    [ -z "$has_json_file" ] || { rm -f "$run_folder/agent-settings.json" && remove_placeholders; }
}
