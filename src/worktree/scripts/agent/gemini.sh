#!/bin/sh
# What Gemini CLI needs from its node when it is confined.
#
# Calls: allow_agent_writes (confined.sh).
# Reads: run_folder.
# Sets:  nothing for the other files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Gemini CLI makes new files beside its settings, which its shell must not change. So it gets a home
# folder of its own, with links to the user's settings. It renews a login in place.
prepare_gemini_data() {
    users_home=${GEMINI_CLI_HOME:-$HOME}
    export GEMINI_CLI_HOME="$run_folder/home"
    mkdir -p "$GEMINI_CLI_HOME/.gemini" || exit
    for entry in "$users_home"/.gemini/* "$users_home/.gemini/.env" "$users_home/.agents"; do
        case ${entry##*/} in tmp | history | projects.json* | state.json) continue ;; esac
        [ ! -e "$entry" ] || ln -s "$entry" "$GEMINI_CLI_HOME${entry#"$users_home"}"
    done
    allow_agent_writes "$users_home/.gemini/oauth_creds.json"
}
