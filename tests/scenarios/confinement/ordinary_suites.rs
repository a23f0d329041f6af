//! What test suites do still works when they are confined, and their runs end as any other.

use std::fs::File;

use super::{assert_passed, with_check};
use crate::support::{assert_has, wait_until};

#[test]
#[ignore = "needs bubblewrap, python3 and script"]
fn a_suite_has_git_caches_terminals_signals_and_the_network() {
    let check = r#"set -ex
        git status --short; git describe --tags --dirty; git log -1; git diff --exit-code
        scratch=$(mktemp -d); git clone -q . "$scratch/clone"; test -f "$scratch/clone/check.sh"
        git worktree add -q -b trial "$scratch/trial"; git tag trial-1; rm -rf "$scratch"
        echo >>tasks.md; git -c user.name=Test -c user.email=test@example.com stash -q; git stash pop
        echo new >generated; git add --all; git diff --cached --name-only | grep -x generated
        git -c user.name=Test -c user.email=test@example.com commit -qm Generated
        git config core.hooksPath .husky
        git -c protocol.file.allow=always submodule update --init; test -f library/check.sh
        mkdir -p ~/.cache/tool ~/.config/tool; touch ~/.cache/tool/entry
        ln ~/.cache/tool/entry ~/.config/tool/entry
        rm "$(mktemp /dev/shm/suite.XXXXXX)"
        script -qec 'test -t 0' /dev/null
        sleep 60 & kill "$!"; wait "$!" || test "$?" = 143
        python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())'
        test "$(readlink /proc/self/ns/net)" = "$(cat ~/network)"
        echo said >/dev/stderr"#;
    let workspace = with_check(check, "");
    let network = std::fs::read_link("/proc/self/ns/net").unwrap();
    workspace.write("../home/network", network.to_str().unwrap());
    workspace.git(&["clone", ".", "../library"]);
    let library = workspace.path("../library");
    let add = ["submodule", "add", library.to_str().unwrap(), "library"];
    workspace.git(&[&["-c", "protocol.file.allow=always"], &add[..]].concat());
    workspace.commit("Add a library");
    workspace.git(&["tag", "v1"]);
    workspace.once();
    assert_passed(&workspace);
    assert!(!workspace.read(".git/config").contains("husky"));
    assert_eq!(
        workspace.git(&["for-each-ref", "refs/*/trial*", "refs/stash"]),
        ""
    );
    workspace.git(&["fsck", "--no-dangling"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_status_of_the_check_is_the_tasks_and_a_missing_program_is_the_nodes() {
    let workspace = with_check("echo 'Error: too dark'; exit 3", "");
    workspace.once();
    assert_has(workspace.line("T001"), "exited 3: Error: too dark");

    // The file is there, so only its start shows that it can't be run.
    let workspace = with_check("true # mine", "");
    workspace.script("no-such-program", "");
    std::fs::write(workspace.path("no-such-program"), "#!/no/such/shell\n").unwrap();
    let config = workspace.read("config/autopilot.toml");
    workspace.configure(&config.replace("['sh', 'check.sh']", "['./no-such-program']"));
    workspace.once();
    assert_has(workspace.run(&["status"]), "no-such-program");
    assert_has(workspace.line("T001"), "[~]");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_cancelled_check_has_time_to_clean_up_and_leaves_no_process() {
    let check = "trap 'sleep 1; touch ~/cleaned; exit 1' TERM
        setsid flock ~/held sh -c 'trap \"\" TERM; touch ~/began; sleep 600' &
        while :; do sleep 0.1; done";
    let workspace = with_check(check, "");
    let _daemon = workspace.daemon();
    wait_until("the check runs", || workspace.home().join("began").exists());
    workspace.run(&["cancel", "T001"]);
    let held = File::open(workspace.home().join("held")).unwrap();
    wait_until("its processes are gone", || held.try_lock().is_ok());
    assert!(workspace.home().join("cleaned").exists());
}
