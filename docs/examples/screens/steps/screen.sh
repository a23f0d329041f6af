#!/bin/sh
# The screen axis: does each planned screen show its title?
assigned=0 matching=0 mismatching=0 findings=
while read -r screen title _; do
    assigned=$((assigned + 1))
    shown=$(sh "app/$screen" title)
    echo "$screen $shown" >>"$AUTOPILOT_OUTPUTS/screens.log"
    if [ "$shown" = "$title" ]; then
        matching=$((matching + 1))
    else
        mismatching=$((mismatching + 1))
        findings="$findings${findings:+, }\"$screen should have the title $title\""
    fi
done <"$AUTOPILOT_INPUTS/plan/screens.txt"

cat >"$AUTOPILOT_RESULT" <<END
{"counts": {"screens": {"assigned": $assigned, "matching": $matching, "mismatching": $mismatching}},
 "findings": [$findings]}
END
