#!/bin/sh
# Keeps what is not work out of a job's commits, whoever made them. It must be taken out of every
# commit and not just the last, since a rebase applies each one.
#
# Calls: changes_of, apply_corrections, add_correction, subtract_layer, choose_kept_path
#        (contents.sh); write_fact (run.sh); matches_any (prepare.sh); is_never_committed
#        (copies.sh).
# Reads: run_folder, worktree, checkout_top, lists, archives, logs, kept_path.
# Sets:  head, result_tree, corrections, mixed_files.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Whether the link at $1 with the target $2 leads out of the repository.
leads_outside() {
    case $2 in /*) return 0 ;; esac
    case $1 in */*) rest=${1%/*}/$2/ ;; *) rest=$2/ ;; esac
    depth=0
    while [ -n "$rest" ]; do
        case ${rest%%/*} in
        ..) depth=$((depth - 1)) ;;
        . | '') ;;
        *) depth=$((depth + 1)) ;;
        esac
        [ "$depth" -ge 0 ] || return 0
        rest=${rest#*/}
    done
    return 1
}

# Git merges over an ignored file without a word: one at this path, below it, or where a folder
# above it would be.
would_overwrite_ignored() {
    place=$1
    until [ -e "$checkout_top/$place" ] || [ -h "$checkout_top/$place" ]; do
        case $place in */*) place=${place%/*} ;; *) return 1 ;; esac
    done
    if [ "$place" != "$1" ] && [ -d "$checkout_top/$place" ] && [ ! -h "$checkout_top/$place" ]; then
        return 1
    fi
    [ -n "$(literal_git -C "$checkout_top" ls-files --others --ignored --exclude-standard -- "$place" | head -n 1)" ]
}

is_unsafe_link() {
    leads_outside "$1" "$(git cat-file blob "$2")" || git -C "$checkout_top" check-ignore --quiet -- "./$1/" 2>/dev/null
}

is_uncommitted_in_checkout() {
    [ -n "$(literal_git -C "$checkout_top" --no-optional-locks status --porcelain --untracked-files=all -- "$1")" ]
}

is_submodule() {
    git config --file .gitmodules --get-regexp '\.path$' 2>/dev/null | sed 's/^.*\.path //' | grep -qxF -- "$1"
}

count_checkboxes() {
    git cat-file blob "$1" 2>/dev/null | grep -c '\[.\] '
}

# is_not_work PATH OLD_MODE MODE OLD_ID ID: sets `cause` to `list` for an edit that would make git
# refuse the merge, and to `unsafe` for a file whose merge could destroy one of the user's, or a
# folder that would arrive empty. It is `prepared` for what `copy` or `setup` put there.
is_not_work() {
    cause=prepared
    is_never_committed "$1" && return
    cause=list
    is_among "$1" "$lists" && return
    if matches_any "$1" "$archives$logs"; then
        is_uncommitted_in_checkout "$1" && return
        # A task that is moved to an archive would be there twice, since it stays in the list.
        matches_any "$1" "$archives" && [ "$(count_checkboxes "$5")" -gt "$(count_checkboxes "$4")" ] && return
    fi
    cause=unsafe
    [ "$3" = 120000 ] && is_unsafe_link "$1" "$5" && return
    [ "$2$3" = 000000160000 ] && ! is_submodule "$1" && return
    [ "$2" = 000000 ] && would_overwrite_ignored "$1"
} </dev/null

# Sets `corrections` for the changes in $1 that are not work, and adds them to `withheld` as lines
# of `CAUSE PATH`.
find_corrections() {
    corrections=''
    while IFS=": $tab" read -r _ old_mode mode old_id id _ name; do
        [ -n "$name" ] || continue
        unquote "$name"
        is_not_work "$path" "$old_mode" "$mode" "$old_id" "$id" || continue
        add_correction "$old_mode" "$old_id" "$name"
        is_among "$cause $path" "$withheld" || withheld="$withheld$cause $path$newline"
    done <<CHANGES
$1
CHANGES
}

# filter_tree COMMIT PARENT [PARENT]: sets `result_tree` to the commit's tree, with only its work in
# it.
filter_tree() {
    result_tree=$(git rev-parse "$1^{tree}") || return
    shift
    subtract_layer given "$@" && subtract_layer setup "$@" || return
    find_corrections "$(changes_of "$result_tree" "$@")"
    apply_corrections
}

# copy_commit COMMIT TREE PARENT...: prints the id of a commit with the same message and author.
copy_commit() (
    original=$1 contents=$2
    shift 2
    for parent; do
        shift
        set -- "$@" -p "$parent"
    done
    GIT_AUTHOR_NAME=$(git log -1 --no-show-signature --format=%an "$original")
    GIT_AUTHOR_EMAIL=$(git log -1 --no-show-signature --format=%ae "$original")
    GIT_AUTHOR_DATE=$(git log -1 --no-show-signature --format=%aI "$original")
    export GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE
    git cat-file commit "$original" | sed '1,/^$/d' | git_with_identity commit-tree "$@" "$contents"
)

# filter_commit COMMIT PARENT...: adds a line of `OLD NEW` to `rewritten`, if the commit had to be
# made again.
filter_commit() {
    original=$1
    shift
    old_parents=$*
    for parent; do
        shift
        case $rewritten in *"$newline$parent "*)
            parent=${rewritten#*"$newline$parent "}
            parent=${parent%%"$newline"*}
            ;;
        esac
        set -- "$@" "$parent"
    done
    [ "$#" != 0 ] || return 0
    filter_tree "$original" "$@" || return
    if [ "$*" = "$old_parents" ] && [ "$result_tree" = "$(git rev-parse "$original^{tree}")" ]; then
        return 0
    elif [ "$#" = 1 ] && [ "$result_tree" = "$(git rev-parse "$1^{tree}")" ]; then
        copied=$1
    else
        copied=$(copy_commit "$original" "$result_tree" "$@") || return
    fi
    rewritten="$rewritten$original $copied$newline"
}

# keep_change FROM TO PATH: saves a change that the branch does not get, with the run and among the
# kept files.
keep_change() {
    literal_git diff-tree -r --binary "$1" "$2" -- "$3" >"$run_folder/left-out.part" || return
    [ -s "$run_folder/left-out.part" ] || return
    cat "$run_folder/left-out.part" >>"$run_folder/outputs/left-out.diff"
    choose_kept_path "$3.diff" || return
    cmp -s "$run_folder/left-out.part" "${kept_path%.new}" || mv "$run_folder/left-out.part" "$kept_path"
}

# Keeps what was changed in the given files, up to the tree $1. The diff applies to the user's own
# copy.
save_mixed_changes() {
    [ -s "$worktree.given" ] || return 0
    read -r _ tree_after <"$worktree.given"
    while read -r layer _ name; do
        [ "$layer" != given ] || { unquote "$name" && keep_change "$tree_after" "$1" "$path"; }
    done <<MIXED
$mixed_files
MIXED
    return 0
}

report_mixed_changes() {
    while read -r layer before_mode name; do
        unquote "$name"
        case $layer:$before_mode:$path in
        ::) ;;
        setup:000000:* | *.md | *.txt) write_fact left "$path" ;;
        *) write_fact stranded "its change to $path builds on what is not committed there; commit that and retry, or take the file from $worktree" ;;
        esac
    done <<MIXED
$mixed_files
MIXED
}

without_ticks() {
    git cat-file blob "$1" 2>/dev/null | sed 's/\[.\]/[ ]/'
}

# Reports what the commit $1 had that HEAD lacks. An edit to a list is undone, and any other file
# stays in the worktree.
report_withheld() {
    while read -r cause path; do
        case $cause in '' | prepared) continue ;; esac
        literal_git diff-tree -r --quiet HEAD "$1" -- "$path" && continue
        if [ "$cause" = unsafe ]; then
            write_fact left "$path"
            continue
        fi
        if [ "$(without_ticks "$1:$path")" != "$(without_ticks "HEAD:$path")" ]; then
            keep_change HEAD "$1" "$path" || return
            write_fact left "its edit to $path"
        fi
        rm -f "./$path"
        git checkout-index --index -- "$path" 2>/dev/null
    done <<WITHHELD
$withheld
WITHHELD
    return 0
}

# Makes again those of the job's commits that hold what is not work. The arguments name the commits
# that are not its own.
filter_commits() {
    unfiltered=$head rewritten=$newline mixed_files='' withheld=''
    own_commits=$(git rev-list --reverse --topo-order --parents --invert-grep --basic-regexp --grep="$start_merge_pattern" HEAD --not "$@" --) ||
        return
    while read -r ids; do
        # shellcheck disable=SC2086 # They are a commit and its parents.
        filter_commit $ids </dev/null || return
    done <<COMMITS
$own_commits
COMMITS
    case $rewritten in *"$newline$unfiltered "*) ;; *) return 0 ;; esac
    head=${rewritten##* }
    head=${head%"$newline"}
    unattended_git update-ref -m 'autopilot: leave out what is not work' HEAD "$head" && unattended_git reset --quiet || return
    save_mixed_changes "$unfiltered"
    report_mixed_changes
    report_withheld "$unfiltered"
}
