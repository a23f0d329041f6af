#!/bin/sh
# Recognises merged work that a person has since amended, or committed anew with changes of their
# own.
#
# Calls: find_target_with_commit (merge_check.sh); find_changed_files, log_of_changed_files
#        (undone.sh).
# Reads: main, head, base, merge_point, job_heads, most_later_commits.
# Sets:  target.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# Two changes count as the same work if they have this percentage of their text in common. Two
# unrelated rewrites of one line share about half, since they remove the same words.
least_similarity=60

# A merge that no merge check saw is looked for in this many entries of the main branch's log.
most_reflog_entries=100
replaced_commits=unread

# Sets `target` to one with a copy of the commit $1 that still changes the job's files. An amend or
# a rebase changes a commit's id and perhaps its lines, but keeps its subject and the time of its
# writing.
was_amended_or_rebased() {
    signature=$(git log -1 --no-show-signature --format='%at %s' "$1" --) || return
    for commit in $(log_of_changed_files "$base" --fixed-strings --grep="${signature#* }"); do
        [ "$(git log -1 --no-show-signature --format='%at %s' "$commit" --)" = "$signature" ] || continue
        find_target_with_commit "$commit" && return
    done
    return 1
}

# Whether the work came in with the commit at `merge_point`, as it does with a squash.
did_merge_point_bring_work() {
    ! is_merged "$head" "$(git rev-parse "$merge_point^")"
} 2>/dev/null

changed_words() {
    git diff-tree -r --patch --unified=0 --word-diff=porcelain "$1" "$2"
}

# resembles_work FROM TO: whether this change to the job's files is much like the job's own. They
# are compared by their runs of three characters, so that a word with a mended typo still counts.
resembles_work() {
    { changed_words "$base" "$head" && echo 'second' && changed_words "$1" "$2"; } | LC_ALL=C awk -v least="$least_similarity" '
        function count(sign, text,    at, run) {
            if (is_second && !(file in job_files)) return
            text = " " text " "
            for (at = 1; at + 2 <= length(text); at++) {
                run = file sign substr(text, at, 3)
                total++
                if (!is_second) unmatched[run]++
                else if (unmatched[run]-- > 0) shared += 2
            }
        }
        $0 == "second" { is_second = 1; next }
        /^diff --git / { file = $0; is_header = 1; if (!is_second) job_files[file] = 1; next }
        /^@@ / { is_header = 0; next }
        is_header && /^(new|deleted) file / { count("=", $1 " " $2) }
        !is_header && /^[-+]/ { count(substr($0, 1, 1), substr($0, 2)) }
        END { exit !(shared > 0 && shared * 100 >= total * least) }'
}

# Sets `target` to one with a commit that redoes the work, among those made since the main branch
# was at $1.
was_committed_anew() {
    find_changed_files || return
    for commit in $(log_of_changed_files "$1" --no-merges --reverse | head -n "$most_later_commits"); do
        # Another job's commit is the work of its own task.
        is_among "$commit" "$job_heads" && continue
        resembles_work "$commit^" "$commit" && find_target_with_commit "$commit" && return
    done
    return 1
} 2>/dev/null

# Sets `target` to one that has, with a person's edits, the work that was seen at `merge_point`.
was_edited() {
    find_changed_files || return
    was_amended_or_rebased "$(git rev-list -n 1 --no-merges "$head" --)" && return
    did_merge_point_bring_work && was_amended_or_rebased "$merge_point" && return
    was_committed_anew "$merge_point"
}

# Sets `replaced_commits` to lines of `TIME ID`, for the commits that the main branch was at just
# before an amend, a reset or a rebase.
read_replaced_commits() {
    replaced_commits='' was_replaced=''
    while read -r time id subject; do
        [ -z "$was_replaced" ] || replaced_commits="$replaced_commits$time $id$newline"
        case ${subject%%:*} in *'(amend)' | reset | *'(finish)' | *finished) was_replaced=yes ;; *) was_replaced='' ;; esac
    done <<REFLOG
$(git log --walk-reflogs --no-show-signature -n "$most_reflog_entries" --format='%ct %H %gs' "refs/heads/$main" -- 2>/dev/null)
REFLOG
}

# Sets `target` to one that has the work with a person's edits, if they merged and edited it between
# two merge checks. Only the main branch's log still has the commit with the work as it was.
was_merged_and_edited() {
    [ "$base" != - ] || return
    [ "$replaced_commits" != unread ] || read_replaced_commits
    [ -n "$replaced_commits" ] || return
    work_time=$(git log -1 --no-show-signature --format=%ct "$head" -- 2>/dev/null) || return
    found=''
    while read -r time merge_point; do
        if [ -n "$time" ] && [ "$time" -ge "$work_time" ] && is_merged "$head" "$merge_point" && was_edited; then
            found=yes
            break
        fi </dev/null
    done <<REPLACED
$replaced_commits
REPLACED
    merge_point=-
    [ -n "$found" ]
}
