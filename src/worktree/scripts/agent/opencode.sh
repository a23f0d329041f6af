#!/bin/sh
# What opencode needs from its node when it is confined.
#
# Calls: allow_agent_writes (confined.sh).
# Reads: nothing from the other files.
# Sets:  nothing for the other files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# opencode keeps its settings apart from its data, and they stay read-only. It fails if it can't
# make a `.gitignore` among them.
prepare_opencode_data() {
    for folder in "${XDG_DATA_HOME:-$HOME/.local/share}" "${XDG_STATE_HOME:-$HOME/.local/state}" "${XDG_CACHE_HOME:-$HOME/.cache}"; do
        [ -d "$folder/opencode" ] || mkdir -p "$folder/opencode"
        allow_agent_writes "$folder/opencode"
    done
    folder=${XDG_CONFIG_HOME:-$HOME/.config}/opencode
    [ -e "$folder/.gitignore" ] || { mkdir -p "$folder" && echo node_modules >"$folder/.gitignore"; }
}
