#!/bin/sh
# Puts the two axes side by side, and fails where they speak of different screens.
cd "$AUTOPILOT_INPUTS/verify" || exit
paste screen/screens.log log/transitions.log | tee "$AUTOPILOT_OUTPUTS/report.txt" |
    awk '$1 != $3 { print "the axes disagree: " $0; bad = 1 } END { exit bad }'
