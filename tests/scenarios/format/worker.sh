#!/bin/sh
# Does every task and step of the fixture's workspace, each in its own way.
prompt=$(cat)
echo "$AUTOPILOT_TASK_ID $AUTOPILOT_STEP" >>"$HOME/started"
echo "$AUTOPILOT_TASK_ID 작업 중"
report() { echo "{$1}" >"$AUTOPILOT_RESULT"; }

case $AUTOPILOT_TASK_ID:$AUTOPILOT_STEP:$AUTOPILOT_ROUND in
*:draw:*)
    echo "sketch $AUTOPILOT_ROUND" >"$AUTOPILOT_OUTPUTS/sketch.txt"
    report '"outcome": "done", "build": "b1", "assigns": {"pages": 2}, "decisions": {"colour": "Pages are navy"}'
    ;;
GS-8:count:1)
    report '"outcome": "done", "findings": ["No title"], "counts": {"pages": {"assigned": 2, "matching": 1, "torn": 1}}'
    ;;
*:count:*) report '"outcome": "done", "counts": {"pages": {"assigned": 2, "matching": 2, "torn": 0}}' ;;
*:review:*) report '"outcome": "done", "findings": []' ;;
*:print:*) cat "$AUTOPILOT_INPUTS/draw/sketch.txt" >printed ;;
GS-1:*)
    echo "3/3 resized" >"$AUTOPILOT_RUN_DIR/progress"
    for name in file log preview; do echo "$name" >"$AUTOPILOT_OUTPUTS/$name.txt"; done
    report '"outcome": "done", "summary": "140 kB로 줄였다", "cost_usd": 0.25, "decisions": {"format": "WebP"},
        "outputs": [{"type": "note", "text": "Lossy"}, {"type": "url", "url": "https://example.com/hero"},
        {"type": "log", "path": "log.txt"}, {"type": "preview", "path": "preview.txt"}]'
    ;;
GS-2:*) report '"outcome": "already_done", "summary": "It was there."' ;;
GS-3:*) report '"outcome": "premise_false", "summary": "There is no leak."' ;;
GS-[45]:*) case $prompt in *"Use SQLite"*) ;; *) report '"outcome": "needs_input", "summary": "Which one?"' ;; esac ;;
GS-6:*) if mkdir "$HOME/tried"; then exit 3; else echo prose >"$AUTOPILOT_RESULT"; fi ;;
GS-7:*) report '"outcome": "failed", "code": "manual.review", "summary": "The licence is unclear."' ;;
GS-10:*) echo "A feature" >feature.txt ;;
GS-11:*) echo "quota exhausted" && exit 1 ;;
GS-2[45]:*)
    until [ -e released ]; do sleep 0.05; done
    report '"outcome": "already_done", "summary": "Seen by no daemon."'
    ;;
esac
