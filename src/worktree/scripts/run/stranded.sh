#!/bin/sh
# Finds the work that a worker has left anywhere but in its branch's commits. Such a run would
# otherwise seem to have changed nothing.
#
# A `stranded` fact is plainly work, and goes to a person. A `left` fact may be a by-product. It is
# only mentioned if the job has commits, and needs a person's approval if it has none.
#
# Calls: submodules_with_unseen_work (contents.sh); find_irreplaceable (ignored.sh); is_untouched
#        (prepared.sh); write_fact (run.sh);
#        is_read_by_the_gate (prepare.sh); report_changed_copies (copies.sh).
# Reads: run_folder, repository, prefix, checkout_top, worktree, branch, main, head, commits, named,
#        is_new, has_used_git, git_folder, git_status, irreplaceable.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

most_named=10

# Whether the worker has committed or switched branches. Git's own file is read if there is one, to
# start no program.
has_moved_head() {
    [ -f "$git_folder/logs/HEAD" ] || return 0
    while IFS= read -r line; do
        case ${line#*"$tab"} in checkout:* | commit* | cherry-pick*) return 0 ;; esac
    done <"$git_folder/logs/HEAD"
    return 1
}

count_reflog_entries() {
    git rev-list --walk-reflogs --count HEAD -- 2>/dev/null || echo 0
}

# Reads the worktree's log of HEAD. It sets `made_here` to the commits that were made here,
# `made_this_run` to those of this run, `abandoned` to where this run left a detached HEAD, and
# `visited` to the branches that were checked out.
read_reflog() {
    recent=$(($(count_reflog_entries) - earlier_moves)) was_detached=''
    while read -r id action _ _ from _; do
        [ -z "$was_detached" ] || abandoned=$abandoned$id$newline
        was_detached=''
        case $action in
        commit* | cherry-pick*)
            made_here=$made_here$id$newline
            [ "$recent" -le 0 ] || made_this_run=$made_this_run$id$newline
            ;;
        checkout:)
            case $from in
            *[!0-9a-f]*) visited=$visited$from$newline ;;
            *) [ "$recent" -le 0 ] || was_detached=yes ;;
            esac
            ;;
        esac
        recent=$((recent - 1))
    done <<REFLOG
$(git log --walk-reflogs --no-show-signature --format='%H %gs' HEAD --)
REFLOG
}

find_other_branches() {
    # Nothing else holds these, so each gets a branch.
    for id in $abandoned; do
        if is_among "$id" "$made_this_run" && ! is_merged "$id" "$head"; then
            unattended_git branch --quiet --force "$branch-detached-$(git rev-parse --short "$id")" "$id"
        fi
    done
    while read -r id name; do
        if [ "$name" = "$main" ]; then
            is_among "$id" "$made_this_run" && write_fact stranded "it committed straight to $main, unchecked; look at $id, then tick the task or undo that"
        elif [ "$name" != "$branch" ] && is_among "$id" "$made_here" && ! is_merged "$id" "$head"; then
            write_fact stranded "it left commits on the branch $name; answer to have them merged into $branch, or delete that branch"
        fi
    done <<BRANCHES
$(git for-each-ref --format='%(objectname) %(refname:lstrip=2)' refs/heads)
BRANCHES
}

# All worktrees share one stash, whose entries name the branch that they were made on.
find_stashes() {
    [ -f "$git_folder/../../logs/refs/stash" ] || [ -d "$git_folder/../../reftable" ] || return 0
    while IFS='|' read -r entry id subject; do
        subject=${subject#WIP on }
        subject=${subject#On }
        name=${subject%%:*}
        [ -n "$entry" ] || continue
        if [ "$name" != "$branch" ]; then
            # The user may have stashed on a branch that the worker only looked at.
            is_among "$name" "$visited" || [ "$name" = '(no branch)' ] || continue
            is_among "$id" "$earlier_stashes" && continue
            [ -n "$made_here$visited" ] || continue
            [ "$name" != "$main" ] || continue
        fi
        write_fact stranded "it left work in the stash, as $entry; answer to have that applied, or drop it"
    done <<STASHES
$(git stash list --format='%gd|%H|%gs')
STASHES
}

# Notes what git remembers from before the run, where that takes no program in a new worktree with
# no stash.
note_earlier_history() {
    earlier_moves=0 earlier_stashes=''
    [ -n "$is_new" ] || earlier_moves=$(count_reflog_entries)
    [ ! -f "$git_folder/../../logs/refs/stash" ] || while read -r _ id _; do
        earlier_stashes=$earlier_stashes$id$newline
    done <"$git_folder/../../logs/refs/stash"
}

# It must be called before the job's commits are made again, which would hide that they hold the
# worker's.
find_work_in_git() {
    made_here='' made_this_run='' abandoned='' visited='' discarded=''
    if [ -n "$has_used_git" ]; then
        read_reflog
        [ -z "$made_here" ] || find_other_branches
        id=${made_here%%"$newline"*}
        [ -z "$id" ] || is_merged "$id" "$head" || discarded=$id
    fi
    find_stashes
}

left_in_submodule() {
    write_fact stranded "it changed the submodule $1, which can't be committed to $branch; move that work out of $worktree"
}

find_work_in_submodules() {
    while read -r kind line; do
        case $kind:$line in
        1:??" S"?M?" "*) is_untouched "${line#* * * * * * * }" || left_in_submodule "${line#* * * * * * * }" ;;
        # New files beside real work may be build products.
        1:??" S"??U" "*) is_untouched "${line#* * * * * * * }" || write_fact left "new files in the submodule ${line#* * * * * * * }" ;;
        esac
    done <<STATUS
$git_status
STATUS
    folders=$(submodules_with_unseen_work)
    [ -z "$folders" ] || left_in_submodule "${folders%%"$newline"*}"
}

# Notes the words and quoted spans of the worker's result that may be paths, each from the top of
# the worktree too.
note_reported_paths() {
    case $git_status in *"$newline! "*) ;; *) return 0 ;; esac
    [ -s "$run_folder/result.json" ] || return 0
    LC_ALL=C FOLDER=/${worktree##*/}/ PREFIX=$prefix awk '
        function note(name,    at, is_folder) {
            is_folder = name ~ /[^.:!?\/]\/[.:!?]*$/
            sub(/[.:!?\/]+$/, "", name)
            if (match(name, /\.[A-Za-z0-9]+[^ -~]+$/)) sub(/[^ -~]+$/, "", name)
            sub(/^\.\//, "", name)
            at = index(name, ENVIRON["FOLDER"])
            if (at) name = substr(name, at + length(ENVIRON["FOLDER"]))
            if ((!is_folder && name !~ /[.\/]/) || length(name) > 300 || noted[name]++ || ++count > 500) return
            print name
            if (ENVIRON["PREFIX"] != "") print ENVIRON["PREFIX"] name
        }
        {
            gsub(/\\\//, "/")
            gsub(/\\[nrt"]/, "\"")
            for (i = split($0, spans, /["`]/); i > 0; i--) note(spans[i])
            for (i = split($0, words, /[][ "`\047()<>,;*|]/); i > 0; i--) note(words[i])
        }' "$run_folder/result.json" >>"$worktree.reported"
}

find_ignored_work() {
    find_irreplaceable "$commits"
    count=0
    while IFS= read -r path; do
        [ -n "$path" ] || continue
        count=$((count + 1))
        case $prefix in
        "$path"*) write_fact stranded "git ignores $repository, so set \`worktree = false\` on the node; its work is in $worktree/$prefix" ;;
        *) [ "$count" -gt "$most_named" ] || write_fact left "$path" ;;
        esac
    done <<IRREPLACEABLE
$irreplaceable
IRREPLACEABLE
}

# Whether the worker may have written the file $1 of the user's checkout. A person at work there is
# the usual cause of a change, so it counts only if the worker's own output or result has the file's
# full path.
may_have_written() {
    [ -s "$run_folder/output" ] || [ -s "$run_folder/result.json" ] || return
    ! grep -qs '"outcome" *: *"already_done"' "$run_folder/result.json" && grep -qsF -- "$1" "$run_folder/output" "$run_folder/result.json"
}

# A worker that changed nothing here may have written to the user's checkout, or have missed a file
# that is only there.
find_work_in_checkout() {
    # The status of a large checkout is slow, and can only matter in these two cases.
    [ -n "$named" ] || may_have_written "$checkout_top/" || return 0
    count=0
    while IFS= read -r line; do
        unquote "${line#???}"
        if [ -z "$line" ] || [ ! -f "$checkout_top/$path" ] || is_read_by_the_gate "$path"; then
            continue
        fi
        case $checkout_top/$path in "${run_folder%/runs/*}"/*) continue ;; esac
        # The task may name it without its folder.
        ending=${path##*/}$newline
        case $newline$named in *"/$ending"* | *"$newline$ending"*) [ -e "$path" ] || write_fact lacks "$path" ;; esac
        # shellcheck disable=SC3013 # Every shell has it, though some compare whole seconds.
        [ "$checkout_top/$path" -ot "$run_folder/began" ] && continue
        if [ "$count" -lt "$most_named" ] && [ -n "$(find "$checkout_top/$path" -newer "$run_folder/began")" ] && may_have_written "$checkout_top/$path"; then
            write_fact left "$checkout_top/$path, which changed in your checkout meanwhile"
            count=$((count + 1))
        fi
    done <<STATUS
$(literal_git -C "$checkout_top" --no-optional-locks status --porcelain --untracked-files=all --no-renames --ignore-submodules)
STATUS
}

find_work_in_files() {
    [ ! -f .gitmodules ] || find_work_in_submodules
    find_ignored_work
    report_changed_copies
    [ -z "$commits" ] || return 0
    [ -z "$discarded" ] || write_fact left "the commit $discarded, which it took off the branch"
    find_work_in_checkout
}
