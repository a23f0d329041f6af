#!/bin/sh
# Prints the name of this machine's sandbox, or fails and prints why it has none.
#
# Calls: find_sandbox (find.sh).
# Reads: sandbox, sandbox_problem.
# shellcheck disable=SC2154 # These variables are shared with the other files.

find_sandbox
printf '%s\n' "$sandbox$sandbox_problem"
[ -n "$sandbox" ]
