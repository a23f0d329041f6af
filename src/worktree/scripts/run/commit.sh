#!/bin/sh
# Commits what a worker has left in its worktree, and describes the branch.
#
# The file WORKTREE.base has the commit of the main branch that the job builds on, which git forgets
# when that branch is rewritten.
#
# Calls: find_operation, read_status, is_dirty, reveal_hidden_changes, choose_kept_path
#        (contents.sh); read_rebuildable (ignored.sh); write_fact (run.sh); remove_given_files
#        (prepare.sh); is_submodule, find_corrections, filter_commits (filter.sh);
#        unstage_prepared_files, diff_of_work (copies.sh).
# Reads: run_folder, repository, worktree, branch, main, start_ref, pushed_ref, git_folder,
#        job_base, git_status, index_entries, operation, rebuildable, corrections, kept_path.
# Sets:  head, base, commits, unfinished, may_have_commits, has_earlier_commits.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

largest_diff=4194304
most_commits=100

# Whether a process may own the index's lock. A git that waits for an editor has closed the file, so
# any git here counts.
is_index_in_use() {
    if [ ! -d /proc/self/fd ]; then
        command -v lsof >/dev/null || return 0
        [ -n "$(lsof -t "$git_folder/index.lock")$(lsof -t -a -c git -d cwd "$worktree")" ]
        return
    fi
    # shellcheck disable=SC3013 # Every shell has it.
    for process in /proc/[0-9]*; do
        if [ "$process/cwd" -ef "$worktree" ] && read -r program_name <"$process/comm"; then
            case $program_name in git*) return 0 ;; esac
        fi
        for file in "$process"/fd/*; do
            [ "$file" -ef "$git_folder/index.lock" ] && return
        done
    done
    return 1
} 2>/dev/null

# Waits for another git to finish. A lock that stays for ten seconds with no owner was left by one
# that was killed.
wait_for_index() {
    waited=0
    while [ -e "$git_folder/index.lock" ]; do
        if [ "$waited" -ge 10 ] && ! is_index_in_use; then
            rm -f "$git_folder/index.lock"
            return
        fi
        [ "$waited" -lt 20 ] || return
        sleep 1
        waited=$((waited + 1))
    done
}

# Runs a function that needs the index, and once more if another git got in between.
with_index() {
    wait_for_index || return
    "$@" || { sleep 1 && wait_for_index && "$@"; }
}

# Reads the worktree's status with one call to git. With `start_ref` as the branch's upstream, git
# counts its commits too.
read_branch_status() {
    read_status -c "branch.$branch.remote=." -c "branch.$branch.merge=$start_ref"
}

is_on_branch() {
    case $git_status in *"$newline# branch.head $1$newline"*) ;; *) false ;; esac
}

has_no_commits() {
    case $git_status in *"$newline# branch.upstream ${start_ref#refs/*/}$newline# branch.ab +0 "*) ;; *) false ;; esac
}

# Sets `path` to a file that the diff with these arguments adds a conflict marker to. It fails if
# there is none.
find_conflict_marker() {
    diff_problems=$(LC_ALL=C literal_git -c core.whitespace=-trailing-space,-space-before-tab diff --no-color --check "$@" --) && return 1
    while IFS= read -r line; do
        case $line in *': leftover conflict marker') line=${line%:*} ;; *) continue ;; esac
        unquote "${line%:*}"
        # A row of equals signs alone underlines a heading.
        case $(sed -n "${line##*:}p" "./$path" 2>/dev/null) in '<'* | '>'*) return 0 ;; esac
    done <<PROBLEMS
$diff_problems
PROBLEMS
    return 1
}

# Sets `path` to a file that a merge left in conflict and no one has touched. An agent may not be
# allowed to `git add`.
find_untouched_conflict() {
    case $git_status in *"${newline}u "*) ;; *) return 1 ;; esac
    while read -r kind sides _ _ _ _ _ _ ours _ name; do
        [ "$kind" = u ] || continue
        unquote "$name"
        case $sides in UU | AA) ;; *) [ ! -e "$path" ] && continue || return 0 ;; esac
        grep -Eq '^(<<<<<<<|>>>>>>>) ' "./$path" && return
        # Of a binary file git leaves our side, with no markers.
        ! grep -Iq '' "./$path" && [ "$(git hash-object -- "$path")" = "$ours" ] && return
    done <<STATUS
$git_status
STATUS
    return 1
}

# Prints the folders with a repository of their own, which git would commit as empty.
nested_repositories() {
    printf '%s\n' "$git_status" | sed -n 's|^? \(.*\)/$|\1|p; s|^? \(".*\)/"$|\1"|p'
    printf '%s\n' "$index_entries" | sed -n "s|^. 160000 [^$tab]*$tab||p"
}

# Turns each nested repository into a plain folder. Its history goes to the kept files.
flatten_nested_repositories() {
    case $git_status$index_entries in *"$newline? "*/"$newline"* | *"$newline? "*/\""$newline"* | *' 160000 '*) ;; *) return 0 ;; esac
    read_rebuildable
    has_flattened=''
    while IFS= read -r name; do
        unquote "$name"
        # Where `.git` is a file, the folder is a checkout of a repository that lies elsewhere.
        if [ -z "$name" ] || [ ! -d "$path/.git" ] || is_among "$path/" "$rebuildable" || is_submodule "$path"; then
            continue
        elif [ "$(literal_git ls-tree "$start_ref" -- "$path" | cut -c 1-6)" = 160000 ]; then
            continue
        fi
        choose_kept_path "$path.git" && mv "./$path/.git" "$kept_path" || return
        git update-index --force-remove -- "$path" || return
        write_fact note "$path had a repository of its own. Its files are on the branch, and its history is in $kept_path."
        has_flattened=yes
    done <<NESTED
$(nested_repositories)
NESTED
    [ -n "$has_flattened" ] || return 0
    # One may hold another.
    reveal_hidden_changes && read_branch_status && flatten_nested_repositories
}

# Sets `unfinished` if the worker has left what must not be committed. It then stays in the worktree
# for the next attempt.
commit_files() {
    reveal_hidden_changes && read_branch_status || return
    if find_operation; then
        unfinished="it left a $operation unfinished; finish or abort that"
        return 0
    elif find_untouched_conflict; then
        unfinished="it left a conflict in $path; resolve that"
        return 0
    fi
    if ! is_on_branch "$branch"; then
        is_ancestor "refs/heads/$branch" HEAD || return
        unattended_git branch --quiet --force --no-track "$branch" HEAD && git symbolic-ref HEAD "refs/heads/$branch" && read_branch_status || return
    fi
    flatten_nested_repositories || return
    has_no_commits || may_have_commits=yes has_earlier_commits=yes
    is_dirty || [ -e "$git_folder/MERGE_HEAD" ] || return 0
    may_have_commits=yes
    git add --all 2>"$run_folder/added" || { cat "$run_folder/added" >&2 && return 1; }
    unstage_prepared_files || return
    if find_conflict_marker --cached; then
        unfinished=$(conflict_markers_message)
        return 0
    fi
    git_with_identity commit --quiet --file "$run_folder/commit-message" >/dev/null || git diff --cached --quiet || return
    find_branch_tip "$git_folder/../.." "$branch" || return
    head=$branch_tip
}

conflict_markers_message() {
    echo "it left conflict markers in $path; resolve them, or if they are meant, set the file's conflict-marker-size in .gitattributes"
}

# Notes the commit that a new branch starts from.
note_first_base() {
    find_branch_tip "$git_folder/../.." "$branch"
    original_base=$branch_tip
    echo "$original_base" >"$worktree.base"
}

# Sets `original_base` to the job's base, and fails unless the main branch has lost that commit
# while the job's branch has it.
was_main_rewritten() {
    original_base=''
    [ -s "$worktree.base" ] && read -r original_base <"$worktree.base" || return
    [ "$original_base" != "$base" ] || return
    branch_tip=$AUTOPILOT_MAIN_COMMIT
    [ -n "$branch_tip" ] || find_branch_tip "$git_folder/../.." "$main"
    [ "$original_base" != "$branch_tip" ] && ! is_ancestor "$original_base" "$main_ref" || return
    is_ancestor "$original_base" HEAD && ! is_ancestor "$original_base" "$pushed_ref"
}

# Updates WORKTREE.base, unless the main branch was rewritten and the old base is still needed.
note_base() {
    was_main_rewritten || [ "$original_base" = "$base" ] || git merge-base HEAD "$start_ref" >"$worktree.base"
}

# Moves the job's commits onto a main branch that has been rewritten, so that their merge brings no
# old commit back.
move_onto_main() {
    remove_given_files
    rebase_onto "$start_ref" "$original_base" --autostash && head=$(git rev-parse HEAD) && return
    unfinished="$main was rewritten meanwhile, and the work conflicts with it; run \`git rebase --onto $main $original_base\` in $worktree"
    # An agent is seldom allowed to rebase, so this goes to a person.
    write_fact stranded "$unfinished"
    return 1
}

# Sets `commits` to the facts about the job's newest commits, and `changes` to what all of them
# changed. The arguments name the commits that are not its own.
list_commits() {
    commits='' changes='' count=0
    log=$(literal_git log --invert-grep --basic-regexp --grep="$start_merge_pattern" --no-show-signature --no-notes --no-color --raw --no-abbrev \
        --no-renames --diff-merges=first-parent --format='commit=%H %<(120,trunc)%s%n%w(0,1,1)%B' HEAD --not "$@" --) || return
    while IFS= read -r line; do
        case $line in
        commit=*)
            id=${line%% *}
            count=$((count + 1))
            [ "$count" -gt "$most_commits" ] || commits=$line$newline$commits
            ;;
        :*) changes=$changes$line$newline ;;
        # The subject is cut, so the whole message is searched here.
        *'#'[Pp][Rr][Ii][Vv][Aa][Tt][Ee]*)
            is_among "private=${id#*=}" "$commits" || commits="private=${id#*=}$newline$commits"
            ;;
        esac
    done <<LOG
$log
LOG
}

# Leaves only the job's own work on its branch, and sets `base` to the commit that it builds on.
finalize_branch() {
    set -- "$start_ref"
    for prerequisite in $AUTOPILOT_AFTER; do
        commit_exists "$prerequisite" && set -- "$@" "$prerequisite"
    done
    base=$(git merge-base --all HEAD "$@")
    lost_base=''
    # A branch that holds other tasks' work is left to the merge check, which moves theirs too.
    [ -n "$AUTOPILOT_AFTER" ] || ! was_main_rewritten || lost_base=$original_base
    list_commits "$@" ${lost_base:+"$lost_base"} || return
    if [ -z "$unfinished" ]; then
        find_corrections "$changes"
        if [ -n "$commits" ] && { [ -n "$corrections" ] || [ -s "$worktree.setup" ] || [ -s "$worktree.given" ]; }; then
            filter_commits "$@" ${lost_base:+"$lost_base"} && list_commits "$@" ${lost_base:+"$lost_base"} || return
        fi
        if [ -n "$lost_base" ] && move_onto_main; then
            lost_base=''
            base=$(git merge-base --all HEAD "$@") && list_commits "$@" || return
        fi
    fi
    note_base
    base=${lost_base:-$base}
    # Where it started from several branches, its own work begins at their merge.
    case $base in *"$newline"*)
        joined=$(git rev-list -n 1 --basic-regexp --grep="$start_merge_pattern" HEAD --not "$@" --)
        [ -z "$job_base" ] || ! is_ancestor "$job_base" HEAD || joined=$(git rev-parse "$job_base")
        base=${joined:-${base%%"$newline"*}}
        ;;
    esac
    [ -n "$base" ] || return
    if [ -z "$unfinished" ] && [ -n "$has_earlier_commits" ] && find_conflict_marker "$base" HEAD; then
        unfinished=$(conflict_markers_message)
    fi
}

# Writes the facts about the branch. The commits come last, since only the start of a long file of
# facts is read.
describe_branch() {
    write_fact branch "$branch"
    write_fact repository "$repository"
    write_fact worktree "$worktree"
    write_fact main "$main"
    write_fact head "$head"
    [ -n "$commits" ] || return 0
    [ ! -s "$worktree.given" ] || write_fact given yes
    write_fact base "$base"
    # Git prints the size, an empty line and then the patch.
    diff_of_work --no-color --no-ext-diff --shortstat --patch "$base" HEAD | {
        IFS= read -r size
        read -r _
        write_fact size "$size"
        head -c "$largest_diff" >"$run_folder/outputs/change.diff"
    }
    printf '%s' "$commits" >>"$run_folder/facts"
}
