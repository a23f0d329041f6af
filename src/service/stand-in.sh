#!/bin/sh
# Stands in for systemctl and launchctl in tests. It keeps its state beside the link that it is
# called by.
cd "${0%/*}" || exit
echo "$*" >>calls
if [ -e refusal ]; then cat refusal >&2; exit 1; fi
if [ "$1" = --user ]; then shift; fi
case $1 in
restart | bootstrap) : >running ;;
disable) rm running ;;
show) if [ -e running ]; then printf 'MainPID=4242\nSubState=running\n'; else printf 'MainPID=0\nSubState=dead\n'; fi ;;
# A launchd agent takes a moment to exit, so the first `print` after this still finds it.
bootout) mv running exiting || exit 3 ;;
print) if [ -e running ] || rm exiting; then printf '%s = {\n\tstate = running\n\tpid = 4242\n}\n' "$2"; else exit 113; fi ;;
esac
