#!/bin/sh
# Checks the syntax of each screen, and names the build that it looked at.
echo "{\"build\": \"$(cat app/* | cksum)\"}" >"$AUTOPILOT_RESULT"
for screen in app/*; do sh -n "$screen" || exit; done
