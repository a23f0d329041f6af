#!/bin/sh
# Finds out what a worktree holds besides its commits. Its functions are called from the top of the
# worktree.
#
# A layer is a change to the worktree that is not the job's work, and so is kept out of commits. It
# is stored as the ids of two git trees, from before and after the change. These files lie beside
# the worktree:
#
#   WORKTREE.setup          the layer that the checkout's hook and the setup command made
#   WORKTREE.given          the layer of the user's uncommitted files that the task names
#   WORKTREE.rebuildable    the ignored paths and the repositories that those or a check made
#   WORKTREE.named          the paths that the task names
#   WORKTREE.reported       the words of its workers' results that may be paths
#
# Calls: nothing from the other files.
# Reads: worktree, and result_tree, corrections and mixed_files, which the caller prepares.
# Sets:  git_folder, git_status, head, index_entries, operation, result_tree, corrections,
#        mixed_files, kept_path.
# shellcheck disable=SC2154 # These variables are shared with the other files.

find_git_folder() {
    read -r _ git_folder <.git || return
    case $git_folder in /*) ;; *) git_folder=$worktree/$git_folder ;; esac
    [ -d "$git_folder" ]
}

# Sets `operation` to what git has begun in the worktree and can't be ended by a commit. It fails if
# there is none.
find_operation() {
    for operation in rebase-merge:rebase rebase-apply:rebase sequencer:cherry-pick BISECT_LOG:bisect; do
        if [ -e "$git_folder/${operation%:*}" ]; then
            operation=${operation#*:}
            return 0
        fi
    done
    return 1
}

# Sets `git_status` to the worktree's status and `head` to its commit. Its arguments are options for
# git itself.
# shellcheck disable=SC2120 # Only `run.sh` gives any.
read_status() {
    git_status=$(literal_git "$@" status --porcelain=v2 --branch --ahead-behind --untracked-files=all --ignored=matching \
        --ignore-submodules=none --no-renames)$newline || return
    head=${git_status%%"$newline"*}
    head=${head##* }
}

is_dirty() {
    case $git_status in *"$newline"[12u?]" "*) ;; *) false ;; esac
}

flagged_files() {
    while IFS=$tab read -r flags name; do
        # A sparse checkout flags the files that it leaves out.
        case $flags in
        h*) printf '%s\n' "$name" ;;
        [sS]*) unquote "$name" && [ -e "$path" ] && printf '%s\n' "$name" ;;
        esac
    done
}

# Sets `index_entries` to the index, and takes off the flags that hide a file's changes from git.
reveal_hidden_changes() {
    index_entries=$newline$(literal_git ls-files -v --stage) || return
    case $index_entries in *"$newline"[hsS]" "*) ;; *) return 0 ;; esac
    hidden=$(printf '%s\n' "$index_entries" | flagged_files)
    [ -n "$hidden" ] || return 0
    for option in --no-assume-unchanged --no-skip-worktree; do
        printf '%s\n' "$hidden" | git -c core.ignoreStat=false update-index "$option" --stdin || return
    done
}

# Runs git on a scratch index, so that the worktree's own is left alone.
scratch_git() {
    GIT_INDEX_FILE=$git_folder/autopilot-index git -c core.quotePath=false "$@"
}

# Prints the id of a git tree with the files as they are now. The real index is left alone.
snapshot_files() {
    rm -f "$git_folder/autopilot-index.lock"
    cp -p "$git_folder/index" "$git_folder/autopilot-index" || return
    scratch_git add --all --ignore-errors 2>/dev/null
    scratch_git write-tree
}

# changes_of TREE PARENT [PARENT]: how a tree differs from its parent. Of a merge, only where it
# differs from both.
changes_of() {
    if [ -z "$3" ]; then
        literal_git diff-tree -r "$2" "$1"
        return
    fi
    { literal_git diff-tree -r "$3" "$1" && echo && literal_git diff-tree -r "$2" "$1"; } | awk -F '\t' '
        $0 == "" { is_second = 1; next }
        !is_second { differs[$2] = 1; next }
        $2 in differs'
}

# Changes the tree in `result_tree` by `corrections`, which are lines of `MODE ID<tab>PATH`.
apply_corrections() {
    [ -n "$corrections" ] || return 0
    scratch_git read-tree "$result_tree" || return
    printf '%s' "$corrections" | scratch_git update-index --index-info || return
    result_tree=$(scratch_git write-tree)
}

add_correction() {
    corrections="$corrections$1 $2$tab$3$newline"
}

# remove_layer_lines FILE AFTER BEFORE: prints the id of a file without a layer's lines. It fails if
# its own lines touch those.
remove_layer_lines() {
    for blob in 1 2 3; do
        git cat-file blob "$1" >"$git_folder/autopilot-blob$blob" || return
        shift
    done
    git merge-file --quiet "$git_folder/autopilot-blob1" "$git_folder/autopilot-blob2" "$git_folder/autopilot-blob3" &&
        git hash-object -w --no-filters "$git_folder/autopilot-blob1"
} 2>/dev/null

# subtract_layer LAYER PARENT [PARENT]: takes a layer out of the tree in `result_tree`.
#
# A file whose own changes can't be told from the layer's is put back as the parent has it. It is
# added to `mixed_files` as a line of `LAYER MODE PATH`, with the mode that it had before the layer.
subtract_layer() {
    layer=$1 corrections=''
    shift
    [ -s "$worktree.$layer" ] || return 0
    read -r tree_before tree_after <"$worktree.$layer"
    overlap=$({ changes_of "$tree_after" "$tree_before" && echo && changes_of "$result_tree" "$@"; } | awk -F '\t' '
        $0 == "" { is_second = 1; next }
        { split(substr($1, 2), entry, " ") }
        !is_second { layer[$2] = entry[1] " " entry[3] " " entry[4]; next }
        $2 in layer { print layer[$2], entry[1], entry[3], entry[2], entry[4], $2 }') || return
    [ -n "$overlap" ] || return 0
    while read -r before_mode before_id after_id old_mode old_id mode id name; do
        if [ "$id" = "$after_id" ]; then
            add_correction "$before_mode" "$before_id" "$name"
        elif [ "$id" = "$before_id" ] || [ "$mode" = 000000 ]; then
            continue
        elif own=$(remove_layer_lines "$id" "$after_id" "$before_id"); then
            add_correction "$mode" "$own" "$name"
        else
            add_correction "$old_mode" "$old_id" "$name"
            is_among "$layer $before_mode $name" "$mixed_files" || mixed_files="$mixed_files$layer $before_mode $name$newline"
        fi
    done <<OVERLAP
$overlap
OVERLAP
    apply_corrections
}

# Prints the submodules with work that git's status does not show: files in one that is not checked
# out, or commits that no other repository has.
submodules_with_unseen_work() {
    [ -f .gitmodules ] || return 0
    while read -r key _ folder; do
        if [ "$key" != path ]; then
            continue
        elif [ -e "$folder/.git" ]; then
            [ -n "$(git -C "./$folder" rev-list -n 1 HEAD --branches --glob='refs/stas[h]' --not --remotes --tags)" ] || continue
            # A pinned commit may have been fetched by its id alone.
            git -C "./$folder" log --walk-reflogs --all --format=%gs | grep -Eq '^(commit|cherry-pick|WIP on|On )' || continue
        else
            has_files "./$folder" || continue
        fi
        printf '%s\n' "$folder"
    done <.gitmodules
}

# Sets `kept_path` to a free path for $1 among the job's kept files, which only a person deletes.
choose_kept_path() {
    kept_folder=${worktree%/worktrees/*}/kept/${worktree##*/}
    kept_path=$kept_folder/${1%/}
    while [ -e "$kept_path" ]; do
        kept_path=$kept_path.new
    done
    mkdir -p "${kept_path%/*}"
}
