#!/bin/sh
# Searches tools' caches for the files that a worker may have put there as its product.
#
# Some caches, such as `target`, are "shared": their tool keeps to a few folders, and people write
# their own files beside those. All of any other cache, such as `node_modules`, is its tool's.
#
# Calls: nothing from the other files.
# Reads: worktree.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# Prints the lines of $1, an empty line, and then each file that is or lies in one of those paths.
list_paths_and_their_files() {
    printf '%s\n' "$1"
    paths=$1
    set --
    while IFS= read -r path; do
        [ -z "$path" ] || set -- "$@" "./${path%/}"
    done <<PATHS
$paths
PATHS
    find "$@" -type f
}

# list_work_in_caches CACHES HAS_COMMITS: prints `KIND<tab>CACHE<tab>PATH` for each file or folder
# in the caches that may be work. KIND is `output` for unnamed documents beside commits, which a
# build has probably made from those, and otherwise `work`.
list_work_in_caches() {
    list_paths_and_their_files "$1" | LC_ALL=C WORKTREE=$worktree awk -v has_commits="${2:+1}" '
        function read_names(file,    name) {
            while ((getline name <file) > 0) {
                sub(/\/$/, "", name)
                named[name] = named[name "/"] = 1
                sub(/.*\//, "", name)
                base_names[name] = 1
            }
        }
        function is_document(file) {
            return tolower(file) ~ /\.(md|txt|rtf|csv|tsv|pdf|html|png|jpe?g|svg|docx?|xlsx?|pptx?|od[tsp])$/
        }
        # The shared cache that a path lies in, or nothing.
        function shared_cache(path) {
            if (!match("/" path, /\/(target|\.cache|\.?venv|[._]build)\//)) return ""
            return substr(path, 1, RSTART + RLENGTH - 2)
        }
        function belongs_to_tool(path) {
            if (shared_cache(path) == "") return 1
            path = "/" path
            if (path ~ /\/(node_modules|site-packages|__pycache__)\//) return 1
            if (path ~ /\/(target|\.build)\/([^\/]+\/)?(debug|release|doc)\//) return 1
            if (path ~ /\/target\/(package|cargo-timings|classes|test-classes|surefire-reports)\//) return 1
            return path ~ /\/(\.?venv\/(bin|etc|include|lib|lib64|share)|\.build\/checkouts|_build\/(default|dev|test|prod))\//
        }
        # Installed packages are full of common names, such as `index.js` and `README.md`.
        function is_installed(path,    manifest, line, status) {
            if (("/" path) ~ /\/(site-packages|\.build\/checkouts)\//) return 1
            while (sub(/\/[^\/]*$/, "", path) && ("/" path) ~ /\/node_modules\//) {
                manifest = "./" path "/package.json"
                status = (getline line <manifest)
                close(manifest)
                if (status >= 0) return 1
            }
            return 0
        }
        # Beside commits, a cache or a folder of its tool is mentioned as a by-product.
        function is_named_folder(folder) {
            if (!(folder in named)) return 0
            return !has_commits || (folder != cache && !belongs_to_tool(folder))
        }
        function is_named_file(file, folder, name) {
            if (file in named) return 1
            if (folder != cache && (folder in named) && is_document(file)) return 1
            if (!(name in base_names)) return 0
            if (folder == cache) return 1
            return name ~ /\./ && !is_installed(file) && !(has_commits && belongs_to_tool(file))
        }
        function note(kind, path) {
            if (length(path) < length(cache)) path = cache
            if ((kind, path) in cache_of) return
            cache_of[kind, path] = cache
            kinds[++count] = kind
            paths[count] = path
        }
        # A document below the top stands for its whole folder, which may hold its images.
        function note_document(file,    top, at) {
            top = shared_cache(file)
            at = index(substr(file, length(top) + 1), "/")
            if (at) note(has_commits ? "output" : "work", substr(file, 1, length(top) + at))
            else note("work", file)
        }
        function lies_in_noted_folder(path) {
            while (sub(/[^\/]+\/?$/, "", path)) if (("work", path) in cache_of) return 1
            return 0
        }
        BEGIN { read_names(ENVIRON["WORKTREE"] ".named"); read_names(ENVIRON["WORKTREE"] ".reported") }
        !is_file_list { if ($0 == "") is_file_list = 1; else caches[$0] = 1; next }
        {
            file = substr($0, 3)
            depth = split(file, parts, "/")
            folder = ""
            cache = file
            for (i = 1; i < depth; i++) {
                folder = folder parts[i] "/"
                if (folder in caches) cache = folder
                if (cache != file && is_named_folder(folder)) { note("work", folder); next }
            }
            if (is_named_file(file, folder, parts[depth])) note("work", file)
            else if (is_document(file) && !belongs_to_tool(file)) note_document(file)
        }
        END {
            for (i = 1; i <= count; i++) {
                if (!lies_in_noted_folder(paths[i])) print kinds[i] "\t" cache_of[kinds[i], paths[i]] "\t" paths[i]
            }
        }'
}
