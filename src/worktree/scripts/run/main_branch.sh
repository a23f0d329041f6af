#!/bin/sh
# Finds the main branch, and the commit of it that a job starts from.
#
# Calls: nothing from the other files.
# Reads: main (empty unless the config names it).
# Sets:  main, main_ref (where the main branch is), start_ref (what a new branch starts from),
#        pushed_ref (the remote's main branch).
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Sets `main` to the first usual name that is a branch here. The remote's default is listed first,
# marked with a colon.
find_usual_main() {
    names=$(git for-each-ref --sort=refname --sort=-symref --format='%(if)%(symref)%(then):%(symref:lstrip=3)%(else)%(refname:lstrip=2)%(end)' \
        refs/remotes/origin/HEAD refs/heads/main refs/heads/master)$newline
    for name in $names; do
        main=${name#:}
        case $newline$names in *"$newline$main$newline"*) return 0 ;; esac
        commit_exists "refs/heads/$main" && return
    done
    return 1
}

# Unless it is named, the main branch is the remote's default, else `main`, `master` or the current
# one.
find_main() {
    # On another machine, the main branch is the commit that the daemon has sent.
    if [ -n "$AUTOPILOT_MAIN_COMMIT" ]; then
        main_ref=$AUTOPILOT_MAIN_COMMIT start_ref=$AUTOPILOT_MAIN_COMMIT pushed_ref=$AUTOPILOT_MAIN_COMMIT
        return
    fi
    [ -n "$main" ] || find_usual_main || main=$(git symbolic-ref --quiet --short HEAD) || main=main
    main_ref=refs/heads/$main start_ref=refs/heads/$main
    pushed_ref=refs/remotes/$AUTOPILOT_PUSH/$main
    if [ -n "$AUTOPILOT_PUSH" ] && git merge-base --is-ancestor "$start_ref" "$pushed_ref" 2>/dev/null; then
        start_ref=$pushed_ref
    fi
}
