#!/bin/sh
# Tells the ignored files of a worktree that may be work from those that can be made again.
# `contents.sh` describes the files beside the worktree that this reads.
#
# Calls: list_work_in_caches (caches.sh).
# Reads: worktree, checkout_top, git_status.
# Sets:  irreplaceable, build_output, caches, rebuildable, path.
# shellcheck disable=SC2034,SC2154 # These variables are shared with the other files.

# Whether an ignored path is, or lies in, a tool's cache.
is_cache() {
    case /${1%/}/ in
    */node_modules/* | */target/* | */__pycache__/* | */.venv/* | */venv/* | */.tox/* | */.nox/* | */.*_cache/*) ;;
    */.cache/* | */.gradle/* | */.next/* | */.nuxt/* | */.turbo/* | */.parcel-cache/* | */.svelte-kit/*) ;;
    */.dart_tool/* | */.build/* | */_build/* | */DerivedData/* | *.egg-info/* | */.hypothesis/* | */.nyc_output/*) ;;
    */.DS_Store/ | */.eslintcache/ | */.coverage/ | *.pyc/ | *.o/ | *.class/ | *.tsbuildinfo/) ;;
    *) [ -f "$1/CACHEDIR.TAG" ] ;;
    esac
}

# Whether an ignored path is a folder that builds and tests usually write, and that the task does
# not ask for.
is_build_output() {
    case /$1 in */dist/ | */build/ | */coverage/ | */htmlcov/) ;; *) return 1 ;; esac
    ! grep -qsxF -e "$1" -e "${1%/}" "$worktree.named"
}

# Whether a file or folder in the ignored `path` holds a file that neither the hook nor a check
# made, and that passes the test $2.
has_own_file() {
    place=$1 test=$2
    set --
    ! is_among "$path" "$rebuildable" || set -- -newer "$worktree.rebuildable"
    find "./$place" -type f "$@" | {
        while IFS= read -r file; do
            "$test" "$file" && exit 0
        done
        exit 1
    }
}

is_only_copy() {
    ! cmp -s "$1" "$checkout_top/$1"
}

read_rebuildable() {
    rebuildable=''
    [ ! -s "$worktree.rebuildable" ] || rebuildable=$(cat "$worktree.rebuildable")$newline
}

# Sets `irreplaceable` to the ignored paths in `git_status` that nothing would make again, and
# `caches` to the caches among those in `git_status`. $1 is not empty if the job has commits. Build
# output is then taken to be made from those, and is listed in `build_output`. Otherwise it may be
# all the work.
find_irreplaceable() {
    irreplaceable='' build_output='' caches=''
    case $git_status in *"$newline! "*) ;; *) return 0 ;; esac
    read_rebuildable
    while IFS= read -r line; do
        case $line in '! '*) unquote "${line#??}" ;; *) continue ;; esac
        if is_cache "$path"; then
            caches=$caches$path$newline
        elif ! has_own_file "$path" is_only_copy; then
            continue
        elif [ -n "$1" ] && is_build_output "$path"; then
            build_output=$build_output$path$newline
        else
            irreplaceable=$irreplaceable$path$newline
        fi
    done <<STATUS
$git_status
STATUS
    [ -n "$caches$build_output" ] || return 0
    while IFS=$tab read -r kind path candidate; do
        [ -n "$candidate" ] || continue
        has_own_file "$candidate" is_only_copy || continue
        case $kind in
        work) irreplaceable=$irreplaceable$candidate$newline ;;
        output) build_output=$build_output$candidate$newline ;;
        esac
    done <<CANDIDATES
$(list_work_in_caches "$caches$build_output" "$1")
CANDIDATES
}

# Notes that the ignored paths and repositories in `git_status` can be made again, except for those
# that hold what is `irreplaceable`.
note_rebuildable() {
    case $git_status in *"$newline! "* | */"$newline"*) ;; *) return 0 ;; esac
    while IFS= read -r line; do
        case $line in '! '* | '? '*/ | '? '*/\") unquote "${line#??}" ;; *) continue ;; esac
        case $newline$irreplaceable in *"$newline$path$newline"* | *"$newline${path%/}/"*) ;; *) printf '%s\n' "$path" ;; esac
    done >"$worktree.rebuildable" <<STATUS
$git_status
STATUS
}
