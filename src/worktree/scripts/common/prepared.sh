#!/bin/sh
# Recognises what `copy` and `setup` have put in a worktree. Its functions are called from the top
# of the worktree. These files lie beside it:
#
#   WORKTREE.copied       a line of `CHECKSUM SIZE PATH` for each file that was copied
#   WORKTREE.installed    the tools' caches that the setup command made, and that git does not ignore
#   WORKTREE.made         the untracked paths that were there when it was last prepared
#   WORKTREE.prepared     a checksum of all that the last successful setup depended on
#   WORKTREE.preparing    while the setup command runs, the tree from before it
#   WORKTREE.untouched    a mark that is dated between its first preparation and any work
#
# Calls: nothing from the other files.
# Reads: worktree.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# is_changed_copy CHECKSUM SIZE PATH: whether a copied file was edited after the preparation.
is_changed_copy() {
    # shellcheck disable=SC3013 # Every shell has it.
    [ -f "$3" ] && [ ! "$3" -ot "$worktree.made" ] && [ "$(cksum <"$3")" != "$1 $2" ]
}

# Whether nothing at or below the path $1 has been written since the worktree's first preparation.
is_untouched() {
    [ -s "$worktree.untouched" ] && [ -e "./$1" ] && [ -z "$(find "./$1" -newer "$worktree.untouched" | head -n 1)" ]
}

remove_if_untracked() {
    [ -n "$(literal_git ls-files -- "$1")" ] || rm -rf "./$1"
}

# Removes the copies that no one has changed, and the installed caches.
remove_prepared_files() {
    [ ! -s "$worktree.copied" ] || while read -r checksum size name; do
        is_changed_copy "$checksum" "$size" "$name" || remove_if_untracked "$name"
    done <"$worktree.copied"
    [ ! -s "$worktree.installed" ] || while IFS= read -r name; do
        remove_if_untracked "$name"
    done <"$worktree.installed"
    return 0
}
