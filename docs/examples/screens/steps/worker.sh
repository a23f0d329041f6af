#!/bin/sh
# Stands in for a coding agent. The "app" is one small script for each screen, in app/.
# Its first draft has a wrong title and a dead end, so that there is something to rework.
set -eu
prompt=$(cat)

if [ "$AUTOPILOT_STEP" = plan ]; then
    # Each line has a screen, its title and the screen that follows.
    printf '%s\n' 'cart Cart address' 'address Address pay' 'pay Payment cart' >"$AUTOPILOT_OUTPUTS/screens.txt"
    echo '{"summary": "Planned three screens.",
           "assigns": {"screens": 3, "transitions": 3},
           "decisions": {"order": "Checkout asks for the address before the payment."}}' >"$AUTOPILOT_RESULT"
    exit
fi

mkdir -p app
while read -r screen title next; do
    if [ ! -e "app/$screen" ]; then
        [ "$screen" = pay ] && title=Untitled
        [ "$screen" = address ] && next=nowhere
    elif ! printf '%s\n' "$prompt" | grep -q "^- \[.*\] $screen "; then
        continue # A later round touches only the screens that a finding names.
    fi
    # shellcheck disable=SC2016 # The $1 is for the script that is written.
    printf 'case $1 in title) echo %s ;; next) echo %s ;; esac\n' "$title" "$next" >"app/$screen"
done <"$AUTOPILOT_INPUTS/plan/screens.txt"
echo "{\"summary\": \"Built the screens.\", \"build\": \"$(cat app/* | cksum)\"}" >"$AUTOPILOT_RESULT"
