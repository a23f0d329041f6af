#!/bin/sh
# The log axis: does each screen answer with the next one?
assigned=0 matching=0 bad=0 crashes=0 findings=
while read -r screen _ next; do
    assigned=$((assigned + 1))
    if ! answer=$(sh "app/$screen" next); then
        crashes=$((crashes + 1))
    elif [ "$answer" != "$next" ]; then
        bad=$((bad + 1))
    else
        matching=$((matching + 1))
    fi
    echo "$screen $answer" >>"$AUTOPILOT_OUTPUTS/transitions.log"
    [ "$answer" = "$next" ] || findings="$findings${findings:+, }\"$screen should lead to $next\""
done <"$AUTOPILOT_INPUTS/plan/screens.txt"

cat >"$AUTOPILOT_RESULT" <<END
{"counts": {"transitions": {"assigned": $assigned, "matching": $matching, "bad_responses": $bad, "crashes": $crashes}},
 "findings": [$findings]}
END
