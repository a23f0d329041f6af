#!/bin/sh
# Tells the ignored files of a worktree that may be work from those that can be made again. See `contents.sh` for its files.
# shellcheck disable=SC2034,SC2154 # The scripts that are joined with it share its variables.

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

# Whether an ignored path is a folder that builds and tests usually write, and that the task does not ask for.
is_build_output() {
    case /$1 in */dist/ | */build/ | */coverage/ | */htmlcov/) ;; *) return 1 ;; esac
    ! grep -qsxF -e "$1" -e "${1%/}" "$tree.named"
}

is_document() {
    case $1 in *.md | *.txt | *.csv | *.pdf | *.html | *.png | *.svg) ;; *) false ;; esac
}

# Whether a path lies at the top of a cache whose tool puts no documents there.
is_at_top_of_cache() {
    case /${1%/*} in */target | */.cache | */venv | */.venv | */.build | */_build) ;; *) false ;; esac
}

# Adds the file $1 to `products`, if it is or lies in the ignored `path`.
add_product() {
    case /$1/ in */../* | */./*) return ;; "/${path%/}"/*) ;; *) return ;; esac
    [ ! -f "$1" ] || is_among "$1" "$products" || products=$products$1$newline
}

# Sets `products` to the files in the cache at `path` that may be work: those that are named, and the documents at its
# top or in a folder that is named.
find_products_in_cache() {
    products=''
    for file in "$path"*; do
        if is_document "$file" && is_at_top_of_cache "$file"; then add_product "$file"; fi
    done
    for names in "$tree.named" "$tree.reported"; do
        [ -s "$names" ] || continue
        while IFS= read -r wanted; do
            add_product "$wanted"
            case $wanted in
            "${path%/}"/*)
                for file in "$wanted"/*; do
                    if is_document "$file"; then add_product "$file"; fi
                done
                ;;
            # It may be named without its folder.
            *) add_product "$path${wanted##*/}" ;;
            esac
        done <"$names"
    done
}

# Whether a file or folder in the ignored `path` holds a file that neither the hook nor a check made, and that passes
# the test $2.
has_own_file() {
    place=$1 test=$2
    set --
    ! is_among "$path" "$rebuildable" || set -- -newer "$tree.rebuildable"
    find "./$place" -type f "$@" | {
        while IFS= read -r file; do
            "$test" "$file" && exit 0
        done
        exit 1
    }
}

is_only_copy() {
    ! cmp -s "$1" "$top/$1"
}

read_rebuildable() {
    rebuildable=''
    [ ! -s "$tree.rebuildable" ] || rebuildable=$(cat "$tree.rebuildable")$newline
}

# Sets `precious` to the ignored paths in `seen` that nothing would make again. $1 is not empty if the job has commits.
# Build output is then taken to be made from those, and is listed in `build_output`. Otherwise it may be all the work.
find_precious() {
    precious='' build_output=''
    case $seen in *"$newline! "*) ;; *) return 0 ;; esac
    read_rebuildable
    while IFS= read -r line; do
        case $line in '! '*) unquote "${line#??}" ;; *) continue ;; esac
        products=$path$newline
        if is_cache "$path"; then
            find_products_in_cache
        elif [ -n "$1" ] && is_build_output "$path"; then
            find_products_in_cache
            ! has_own_file "$path" is_only_copy || build_output=$build_output$path$newline
        fi
        while [ -n "$products" ]; do
            product=${products%%"$newline"*}
            products=${products#*"$newline"}
            ! has_own_file "$product" is_only_copy || precious=$precious$product$newline
        done
    done <<SEEN
$seen
SEEN
}

# Notes that the ignored paths and repositories in `seen` can be made again, except for those that hold what is `precious`.
note_rebuildable() {
    case $seen in *"$newline! "* | */"$newline"*) ;; *) return 0 ;; esac
    while IFS= read -r line; do
        case $line in '! '* | '? '*/ | '? '*/\") unquote "${line#??}" ;; *) continue ;; esac
        case $newline$precious in *"$newline$path$newline"* | *"$newline${path%/}/"*) ;; *) printf '%s\n' "$path" ;; esac
    done >"$tree.rebuildable" <<SEEN
$seen
SEEN
}
