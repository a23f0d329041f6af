#!/bin/sh
# Writes the objects that the other side lacks to a file, and reads such a file.
#
# The file is a thin pack, as in a git bundle, and then any LFS objects of the job's commits. It
# names no ref. It travels in chunks, so that no side holds more than one in memory.
#
# Calls: refuse (transfer.sh).
# Reads: state_folder, chunk_bytes.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# A smaller pack is stored as loose objects, as `git fetch` does.
fewest_in_a_kept_pack=100

# Whether the repository has these commits with all their history and files.
has_commits() {
    for commit; do
        shift
        set -- "$@" "$commit^{commit}"
    done
    GIT_NO_LAZY_FETCH=1 git rev-list --quiet --objects --missing=allow-promisor "$@" --not --all -- 2>/dev/null
}

# Sets `file` for the transfer with the id $1.
name_file() {
    file=$state_folder/transfers/$1
    [ -d "${file%/*}" ] || (umask 077 && mkdir -p "${file%/*}") || exit
}

# A transfer that was cut short has left its file.
delete_old_files() {
    find "${file%/*}" -type f -mmin +120 -exec rm -f {} +
}

size_of() {
    echo "$(($(wc -c <"$1")))"
}

# Prints the LFS objects in this repository that the commits on standard input point to.
list_lfs_objects() {
    lfs_folder=$(git rev-parse --git-common-dir)/lfs/objects
    [ -d "$lfs_folder" ] || return 0
    git rev-list --objects --no-object-names --filter=blob:limit=300 --filter=object:type=blob --stdin | git cat-file --batch |
        LC_ALL=C tr -d '\000' | LC_ALL=C sed -n 's|^oid sha256:\(\([0-9a-f]\{2\}\)\([0-9a-f]\{2\}\)[0-9a-f]\{60\}\)$|\2/\3/\1|p' | sort -u |
        while read -r name; do
            [ ! -f "$lfs_folder/$name" ] || printf '%s\n' "$lfs_folder/$name"
        done
}

# pack ID MAIN_COMMIT NEEDS_COMMON COMMIT...: packs the commits, without those that the other side
# lists on standard input. It prints the sizes of the file's parts, and its first chunk.
pack() {
    name_file "$1"
    main_commit=$2 needs_common=$3
    shift 3
    common=$(GIT_NO_LAZY_FETCH=1 git cat-file --batch-check='%(objecttype) %(objectname)' | sed -n 's/^commit /^/p')
    if [ -z "$common" ] && [ -n "$needs_common" ]; then
        echo "unrelated yes"
        return
    fi
    # shellcheck disable=SC2086 # They are ids.
    revisions=$(printf '%s\n' "$@" $common)
    printf '%s\n' "$revisions" | git pack-objects --quiet --revs --thin --delta-base-offset --stdout >"$file" || { rm -f "$file" && exit 1; }
    total=$(size_of "$file")
    sizes=$total
    # The main branch's LFS objects come from their server.
    while IFS= read -r object; do
        [ -n "$object" ] || continue
        size=$(size_of "$object")
        sizes="$sizes $size" total=$((total + size))
        cat "$object" >>"$file" || { rm -f "$file" && exit 1; }
    done <<OBJECTS
$(printf '%s\n' "$revisions" ${main_commit:+"^$main_commit"} | list_lfs_objects)
OBJECTS
    echo "sizes $sizes"
    [ "$total" -le "$chunk_bytes" ] || delete_old_files
    send_chunk "${file##*/}" 0 "$total"
}

# send_chunk ID INDEX TOTAL: prints one chunk, and deletes the file if none follows.
send_chunk() {
    name_file "$1"
    echo data
    dd if="$file" bs="$chunk_bytes" skip="$2" count=1 2>/dev/null || exit
    [ "$((($2 + 1) * chunk_bytes))" -lt "$3" ] || rm -f "$file"
}

# store_chunk ID: adds standard input to the file.
store_chunk() {
    name_file "$1"
    [ -e "$file" ] || delete_old_files
    cat >>"$file" || { rm -f "$file" && exit 1; }
}

# print_part OFFSET SIZE
print_part() {
    tail -c "+$(($1 + 1))" "$file" | head -c "$2"
}

# store_pack SIZE [OPTION]: the ninth to twelfth bytes of a pack count its objects.
store_pack() {
    # shellcheck disable=SC2046 # They are numbers.
    set -- "$1" "$2" $(od -An -tu1 -j8 -N4 "$file")
    if [ "$3$4$5" = 000 ] && [ "$6" -lt "$fewest_in_a_kept_pack" ]; then
        print_part 0 "$1" | git unpack-objects -q ${2:+"$2"}
    else
        print_part 0 "$1" | git index-pack --stdin --fix-thin ${2:+"$2"} >/dev/null
    fi
}

# unpack ID SIZES OPTION: takes the last chunk from standard input, and stores the file's objects.
# With `--strict` git checks each of them as `git fsck` does.
unpack() {
    store_chunk "$1"
    trap 'rm -f "$file"' EXIT
    offset=0
    for size in $2; do
        if [ "$offset" = 0 ]; then
            store_pack "$size" "$3" || exit
        else
            # LFS stores what it cleans under its hash, so no object can take another's name.
            print_part "$offset" "$size" | git lfs clean >/dev/null || refuse unfit "the job's LFS files can't be stored in $PWD; install git-lfs there"
        fi
        offset=$((offset + size))
    done
}
