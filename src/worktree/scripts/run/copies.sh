#!/bin/sh
# Brings the files that `copy` names from the user's checkout, and keeps them out of commits and
# diffs. `prepared.sh` describes the files beside the worktree.
#
# Calls: is_changed_copy, remove_if_untracked (prepared.sh); write_fact, abort_run (run.sh).
# Reads: repository, checkout_top, worktree.
# Sets:  copies, has_copied, never_committed.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

copies='' never_committed=''

# Prints `CHECKSUM SIZE PATH` for each of the files that are named on standard input.
checksum_files() {
    while IFS= read -r name; do
        [ ! -f "$name" ] || printf '%s\0' "$name"
    done | xargs -0 cksum -- /dev/null | sed '/^[0-9]* 0 \/dev\/null$/d'
}

# Prints the checksums of the checkout's untracked files that a pattern matches, or that lie in a
# folder which one matches.
list_files_to_copy() (
    set --
    while IFS= read -r pattern; do
        [ -z "$pattern" ] || set -- "$@" ":(glob)${pattern%/}" ":(glob)${pattern%/}/**"
    done <<PATTERNS
$AUTOPILOT_COPY
PATTERNS
    [ "$#" != 0 ] && cd "$checkout_top" || return 0
    git -C "$repository" ls-files -z --others --full-name -- "$@" | tr '\0' '\n' | checksum_files
)

# Replaces a link too, so that nothing is written through it.
copy_file() {
    case $1 in */*) [ -d "${1%/*}" ] || mkdir -p "./${1%/*}" || return ;; esac
    rm -f "./$1" && cp -p "$checkout_top/$1" "./$1"
}

# Brings the copies in the current folder up to date. One that the checkout has not changed is left
# as it is, since the setup command may have added to it.
copy_files() {
    earlier_copies='' copies='' copied_names='' has_copied=''
    [ ! -s "$worktree.copied" ] || earlier_copies=$(cat "$worktree.copied")$newline
    [ -n "$AUTOPILOT_COPY$earlier_copies" ] || return 0
    while read -r checksum size name; do
        [ -n "$name" ] || continue
        if ! is_among "$checksum $size $name" "$earlier_copies" || [ ! -e "$name" ]; then
            # The commit has its own version of this file.
            ! git cat-file -e "HEAD:$name" 2>/dev/null || continue
            # It is listed first, so that a run which is killed here leaves no unknown copy.
            printf '0 0 %s\n' "$name" >>"$worktree.copied"
            copy_error=$(copy_file "$name" 2>&1) || abort_run checkout "$name, which \`copy\` names, can't be copied: $copy_error"
            has_copied=yes
        fi
        copies="$copies$checksum $size $name$newline"
        copied_names=$copied_names$name$newline
    done <<FILES
$(list_files_to_copy)
FILES
    while read -r _ _ name; do
        [ -z "$name" ] || is_among "$name" "$copied_names" || remove_if_untracked "$name"
    done <<FILES
$earlier_copies
FILES
    printf '%s' "$copies" >"$worktree.copied"
    never_committed=$copied_names
}

# Whether the path $1 is a copy, or lies in an installed cache.
is_never_committed() {
    [ -n "$never_committed" ] || return
    is_among "$1" "$never_committed" && return
    folder=$1
    while [ "${folder%/*}" != "$folder" ]; do
        folder=${folder%/*}
        is_among "$folder/" "$never_committed" && return
    done
    return 1
}

unstage_prepared_files() {
    [ -z "$never_committed" ] || printf '%s' "$never_committed" | tr '\n' '\0' | literal_git reset --quiet --pathspec-from-file=- --pathspec-file-nul
}

# Runs `git diff` with these arguments on all but the files that are never committed.
diff_of_work() (
    set -- "$@" --
    while IFS= read -r name; do
        [ -z "$name" ] || set -- "$@" ":(top,exclude,literal)$name"
    done <<NAMES
$never_committed
NAMES
    LANGUAGE=C git -c core.quotePath=false diff "$@"
)

# An edit to a copy reaches no commit, so a person is told. The search for ignored work finds the
# copies that git ignores.
report_changed_copies() {
    while read -r checksum size name; do
        if [ -n "$name" ] && is_changed_copy "$checksum" "$size" "$name" && ! git check-ignore --quiet -- "$name"; then
            write_fact left "$name"
        fi
    done <<FILES
$copies
FILES
}
