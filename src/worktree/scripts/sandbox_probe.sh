#!/bin/sh
# Prints the name of this machine's sandbox, or fails and prints why it has none.
#
#   sandbox_probe.sh FUNCTION    the function of `sandbox/find.sh` that looks for it
#
# Reads: sandbox, sandbox_problem.
# shellcheck disable=SC2154 # These variables are shared with the other files.

sandbox=''
"$1"
printf '%s\n' "${sandbox_problem:-$sandbox}"
[ -z "$sandbox_problem" ]
