#!/bin/sh
# Finds the program with which this machine can confine a command.
#
# Calls: nothing from the other files.
# Reads: nothing from the other files.
# Sets:  sandbox, sandbox_problem, bubblewrap_start, seatbelt_start.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# A user namespace keeps the command out of other processes' memory, environment and folders in
# /proc. There is no namespace of process ids, since checks that run side by side would then have
# the same ids, and test suites name their files in /tmp after those.
bubblewrap_start='--unshare-user --cap-drop ALL --dev-bind / /'
# That sysctl gives another process's environment.
seatbelt_start='(version 1)
(allow default)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))'

# Sets `sandbox` to `bubblewrap` or `seatbelt`. If neither works here, it fails, and
# `sandbox_problem` says why and what to do.
find_sandbox() {
    sandbox='' sandbox_problem=''
    if command -v sandbox-exec >/dev/null; then
        sandbox_error=$(sandbox-exec -p "$seatbelt_start" /bin/sh -c : 2>&1) && sandbox=seatbelt && return
        sandbox_problem="sandbox-exec fails (${sandbox_error%%"$newline"*}); start autopilot outside any other sandbox"
    elif command -v bwrap >/dev/null; then
        # shellcheck disable=SC2086 # It is a list of options.
        sandbox_error=$(bwrap $bubblewrap_start /bin/sh -c : 2>&1) && sandbox=bubblewrap && return
        sandbox_problem="bubblewrap fails (${sandbox_error%%"$newline"*}); allow it to make user namespaces"
    else
        sandbox_problem="bubblewrap is missing; install the packages bubblewrap and socat"
    fi
    return 1
}

# As `find_sandbox`, for the sandbox that Claude Code makes. On Linux that has a network of its own,
# which socat joins to a proxy.
find_agent_sandbox() {
    [ -n "$sandbox" ] || find_sandbox || return
    [ "$sandbox" = bubblewrap ] || return 0
    if ! command -v socat >/dev/null; then
        sandbox_problem="socat is missing; install the package of that name"
    elif ! sandbox_error=$(bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc /bin/sh -c : 2>&1); then
        sandbox_problem="bubblewrap fails (${sandbox_error%%"$newline"*}); allow it to make namespaces and to mount /proc"
    fi
    [ -z "$sandbox_problem" ]
}
