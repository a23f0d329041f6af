#!/bin/sh
# A plan passes if it has screens, each with a title and a next screen.
awk 'NF != 3 { print "incomplete: " $0; bad = 1 } END { exit bad || !NR }' "$AUTOPILOT_INPUTS/plan/screens.txt"
