#!/bin/sh
# Finds the repository that a node's worktrees are made of, and says which commits it has.
#
# That is the user's clone if there is one. Otherwise it is a repository of our own, with no files
# checked out.
#
# Calls: refuse (transfer.sh).
# Reads: state_folder, branch, main.
# Sets:  nothing for the other files.
# shellcheck disable=SC2154 # These variables are shared with the other files.

# The HEAD of our own repository names this branch, which never exists.
no_checkout=refs/heads/autopilot-has-no-checkout

is_own_repository() {
    case $PWD/ in "$state_folder"/repositories/*) ;; *) false ;; esac
}

# Enters the folder $1, and fails if it is missing or in no repository.
enter_clone() {
    cd "$1" 2>/dev/null || return
    [ ! -f .git/HEAD ] || return 0
    git_error=$(LC_ALL=C git rev-parse --git-dir 2>&1) && return
    case $git_error in *"not a git repository (or any"*) return 1 ;; esac
    refuse unfit "git can't use $PWD: $git_error"
}

# make_repository FOLDER FORMAT: it is made aside, since another run may be making it too.
make_repository() {
    draft=$1/draft-$$
    (umask 077 && mkdir -p "$1") && git init --quiet --object-format="$2" "$draft" &&
        git -C "$draft" symbolic-ref HEAD "$no_checkout" && mv "$draft/.git" "$1/" 2>/dev/null
    rm -rf "$draft"
    [ -f "$1/.git/HEAD" ] || refuse unfit "no repository can be made in $1"
}

# locate FOLDER NAME PREFIX FORMAT: enters the folder that runs start in. Our own repository is made
# only if its object FORMAT is given.
locate() {
    command -v git >/dev/null || refuse unfit "the program \`git\` was not found; install it"
    own=$state_folder/repositories/$2
    # A job stays with its worktree, even if the user has made a clone since it began.
    if [ -n "$branch" ] && [ -d "$own/.git" ] && (cd "$own" && find_branch_tip .git "$branch"); then
        :
    elif enter_clone "$1"; then
        echo "directory $PWD"
        return
    fi
    if [ ! -f "$own/.git/HEAD" ]; then
        [ -n "$4" ] || exit 0
        make_repository "$own" "$4"
    fi
    { [ -d "$own/$3" ] || mkdir -p "$own/$3"; } && cd "$own/$3" || exit
    echo "directory $PWD"
    echo "own yes"
}

# configure URL [COMMIT...]: gives our own repository the origin that LFS and submodules with a
# relative URL need, and the commits at which a shallow history ends.
configure() {
    [ -z "$1" ] || git config remote.origin.url "$1" || exit
    shift
    [ "$#" != 0 ] || return 0
    shallow_file=$(git rev-parse --git-path shallow)
    for commit; do
        grep -qsxF "$commit" "$shallow_file" || echo "$commit" >>"$shallow_file"
    done
}

# Gives the main branch's commit $1 a ref, so that it need not be sent again. The branches of the
# user's clone are left alone.
keep_main() {
    kept_ref=refs/autopilot/received/$main
    ! is_own_repository || kept_ref=refs/heads/$main
    # Another run may be doing the same.
    unattended_git update-ref "$kept_ref" "$1" 2>/dev/null
    return 0
}

# Prints commits that the other side is likely to have too.
list_recent_commits() {
    {
        git for-each-ref --sort=-committerdate --count=200 --format='%(objectname)'
        git rev-list -n 200 --all
    } | sed 's/^/have /'
}

# Prints commits from the whole history, for when the other side has none of the recent ones.
list_old_commits() {
    git rev-list --all --parents | awk 'NF == 1 || NR == 1 + int(next_one) { print "have " $1 } NR > next_one { next_one = NR * 1.05 }'
}
