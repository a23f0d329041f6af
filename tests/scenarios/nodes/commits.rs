//! A job on another machine gets its commits from here, and its branch comes back.

use std::{fs, path::Path};

use crate::{
    flows::{check, default_flow, steps, subflow},
    support::{
        NO_JUDGE, Workspace,
        agent::finishing,
        assert_has, column, entries,
        fleet::{Fleet, Kind},
        wait_until,
    },
};

const TASK: &str = "- [ ] T001 Build node:far\n";
const COMMIT: &str = "echo $AUTOPILOT_RUN_ID >>built";
const UNTIL_RELEASED: &str = r#"until [ -e "$HOME/released" ]; do sleep 0.1; done"#;

/// Two agents: `near` on this machine, and `far` on a node whose folder `~/clone` does not exist.
fn two_machines(kind: Kind, tasks: &str, near: &str, far: &str, more: &str) -> Fleet {
    let mut fleet = Fleet::new(kind, tasks, 2, "", "");
    let near = fleet.agent("near", "claude", &finishing(near));
    // The fleet's workers serve the node `here`.
    let far = fleet.agent("here", "claude", &finishing(far));
    let keys = fleet.keys();
    let (connection, _path) = keys.split_once("path = ").unwrap();
    fleet.configure(&format!(
        "{NO_JUDGE}{near}{far}{connection}path = '~/clone'\ntags = ['far']\n{more}"
    ));
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    fleet
}

fn one_far(kind: Kind, script: &str, more: &str) -> Fleet {
    two_machines(kind, TASK, "", script, more)
}

/// The only job's branch in the repository here.
fn branch(fleet: &Fleet) -> String {
    let format = "--format=%(refname:short)";
    let names = fleet.git(&["for-each-ref", format, "refs/heads/autopilot/T*"]);
    assert_eq!(names.lines().count(), 1, "{names}");
    names.trim().to_owned()
}

fn on_branch(fleet: &Fleet, file: &str) -> String {
    fleet.git(&["show", &format!("{}:{file}", branch(fleet))])
}

fn on_node(fleet: &Fleet, folder: &str) -> Vec<std::path::PathBuf> {
    entries(&fleet.home().join(".autopilot").join(folder))
}

fn worktree_on_node(fleet: &Fleet) -> String {
    let name = branch(fleet).replace("autopilot/", ".autopilot/worktrees/");
    fleet.file(&name)
}

/// Commits a file to the job's branch here, as a person would.
fn commit_by_hand(fleet: &Fleet, file: &str, text: &str) {
    let folder = fleet.file("by-hand");
    fleet.git(&["worktree", "add", &folder, &branch(fleet)]);
    fs::write(Path::new(&folder).join(file), text).unwrap();
    fleet.git(&["-C", &folder, "add", file]);
    fleet.git(&["-C", &folder, "commit", "-m", "By hand"]);
    fleet.git(&["worktree", "remove", &folder]);
}

fn reconfigure(workspace: &Workspace, old: &str, new: &str) {
    let config = workspace.read("config/autopilot.toml");
    assert_has(&config, old);
    workspace.configure(&config.replace(old, new));
}

fn release(fleet: &Fleet) {
    fs::write(fleet.file("released"), "").unwrap();
}

fn a_node_needs_no_clone(kind: Kind) {
    let work = format!("cat base >>built; {COMMIT}; echo only copy >notes.private");
    let fleet = one_far(kind, &work, "[verify]\ncommand = ['test', '-s', 'built']\n");
    fleet.write("base", "first\n");
    fleet.write(".gitignore", "*.private\n");
    fleet.commit("Add a base");
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "first\nr1\n");
    assert_eq!(fleet.runs(), ["T001 completed"; 2]);
    assert_has(fleet.line("T001"), "[?]");

    fleet.git(&["merge", &branch(&fleet)]);
    fleet.once();
    assert_has(fleet.line("T001"), "[x]");
    assert_eq!(fleet.git(&["branch", "--list", "autopilot/T*"]), "");
    let worktrees = on_node(&fleet, "worktrees");
    assert!(
        !worktrees
            .iter()
            .any(|path| path.to_string_lossy().contains("T001"))
    );
    assert!(on_node(&fleet, "kept")[0].join("notes.private").exists());

    fleet.write("base", "second\n");
    fleet.append("tasks.md", "- [ ] T002 More node:far\n");
    fleet.commit("Change the base");
    fleet.once();
    assert_has(on_branch(&fleet, "built"), "first\nr1\nsecond\n");
    assert!(on_node(&fleet, "transfers").is_empty());
}

/// Bytes that do not compress, so that their pack takes several chunks.
fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

fn large_commits_travel_both_ways(kind: Kind) {
    let megabytes =
        std::env::var("AUTOPILOT_TEST_MEGABYTES").map_or(9, |text| text.parse().unwrap());
    let fleet = one_far(kind, "LC_ALL=C tr a-z b-za <large >shifted", "");
    fleet.write("large", noise(megabytes << 20));
    fleet.commit("Add a large file");
    fleet.once();
    let size = fleet.git(&["cat-file", "-s", &format!("{}:shifted", branch(&fleet))]);
    assert_eq!(size.trim(), (megabytes << 20).to_string());
    fleet.git(&["fsck", "--strict"]);
}

fn a_check_on_another_machine_sees_the_commits(kind: Kind) {
    let flow = default_flow(&["make", "look", "more"])
        + &subflow("make", &["task"], "")
        + &check("look", "grep -x r1 built", "node = 'far'")
        + &subflow("more", &["look"], "node = 'far'\nwaiver = 'Small'");
    let tasks = "- [ ] T001 Build node:near\n";
    let fleet = two_machines(kind, tasks, COMMIT, COMMIT, &flow);
    fleet.once();
    let done = ["make", "look", "more"].map(|step| format!("{step} 1 completed"));
    assert_eq!(steps(&fleet), done);
    assert_eq!(on_branch(&fleet, "built"), "r1\nr3\n");

    fleet.git(&["merge", &branch(&fleet)]);
    fleet.once();
    assert!(!fleet.git(&["worktree", "list"]).contains("T001"));
    let worktrees = on_node(&fleet, "worktrees");
    assert!(
        !worktrees
            .iter()
            .any(|path| path.to_string_lossy().contains("T001"))
    );
}

/// Each task adds its own file, with the files that it saw. T003 and T004 also write one line of one
/// file, and T005 fails the check together with T001 until it has seen that.
const NIGHTS_WORK: &str = r#"seen=$(echo T*.txt); echo "$seen" >$AUTOPILOT_TASK_ID.txt
case $AUTOPILOT_TASK_ID in
    T003 | T004) echo $(ls T00[34].txt) >shared ;;
    T005) [ ! -e T001.txt ] || touch adapter ;;
esac"#;

fn chains_and_misfits_cross_machines(kind: Kind) {
    let tasks = "- [ ] T001 A node:near\n- [ ] T002 B after:T001 node:far\n\
                 - [ ] T003 C node:near\n- [ ] T004 D node:far\n- [ ] T005 E node:far\n\
                 - [ ] T006 F after:T002 node:near\n";
    let check = "[verify]\ncommand = ['sh', '-c', \
                 '[ ! -e T001.txt ] || [ ! -e T005.txt ] || [ -e adapter ]']\n";
    let fleet = two_machines(kind, tasks, NIGHTS_WORK, NIGHTS_WORK, check);
    fleet.once();
    let on_next = |file: &str| fleet.git(&["show", &format!("autopilot/next:{file}")]);
    assert_has(on_next("T002.txt"), "T001.txt");
    assert_has(on_next("T006.txt"), "T002.txt");
    assert_eq!(on_next("shared"), "T003.txt T004.txt\n");
    assert_eq!(on_next("adapter"), "");

    fleet.run(&["merge", "--all"]);
    assert_eq!(fleet.read("tasks.md").matches("- [x]").count(), 6);
}

fn work_on_another_machine_is_rebuilt_without_dropped_work(kind: Kind) {
    let tasks = "- [ ] T001 A node:far\n- [ ] T002 B after:T001 node:far\n";
    let fleet = two_machines(
        kind,
        tasks,
        "",
        NIGHTS_WORK,
        "[verify]\ncommand = ['true']\n",
    );
    fleet.once();
    fleet.run(&["close", "T001", "--reason", "Not wanted"]);
    let list = fleet.read("tasks.md");
    fleet.write("tasks.md", list.replace(" after:T001", ""));
    fleet.once();
    let files = fleet.git(&["ls-tree", "--name-only", "autopilot/next"]);
    assert_has(&files, "T002.txt");
    assert!(!files.contains("T001.txt"), "{files}");
}

macro_rules! on_each_kind {
    ($($module:ident: $kind:ident $(, $ignore:meta)?;)+) => {$(
        mod $module {
            use super::Kind;

            #[test]
            $(#[$ignore])?
            fn a_node_needs_no_clone() {
                super::a_node_needs_no_clone(Kind::$kind);
            }

            #[test]
            $(#[$ignore])?
            fn large_commits_travel_both_ways() {
                super::large_commits_travel_both_ways(Kind::$kind);
            }

            #[test]
            $(#[$ignore])?
            fn a_check_on_another_machine_sees_the_commits() {
                super::a_check_on_another_machine_sees_the_commits(Kind::$kind);
            }

            #[test]
            $(#[$ignore])?
            fn chains_and_misfits_cross_machines() {
                super::chains_and_misfits_cross_machines(Kind::$kind);
            }

            #[test]
            $(#[$ignore])?
            fn work_on_another_machine_is_rebuilt_without_dropped_work() {
                super::work_on_another_machine_is_rebuilt_without_dropped_work(Kind::$kind);
            }
        }
    )+};
}

on_each_kind! {
    stand_in: StandIn;
    sshd: Ssh, ignore = "needs sshd";
    sshd_like_macos: SshLikeMacos, ignore = "needs sshd and zsh";
    nats: Nats, ignore = "needs nats-server";
}

#[test]
fn a_users_clone_needs_no_pull_and_keeps_its_checkout_and_its_hooks() {
    let fleet = one_far(Kind::StandIn, "cat base from-hook >built", "");
    let clone = fleet.file("clone");
    fleet.git(&["clone", ".", &clone]);
    fleet.script(
        "../home/clone/.git/hooks/post-checkout",
        "echo hooked >from-hook",
    );
    let state = || {
        let refs = fleet.git(&["-C", &clone, "rev-parse", "HEAD", "main", "origin/main"]);
        refs + &fleet.git(&["-C", &clone, "status", "--porcelain"])
    };
    let before = state();
    fleet.write("base", "new\n");
    fleet.commit("Add a base");
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "new\nhooked\n");
    assert_eq!(fleet.run_view(0)["outputs"][0]["files"], 1);
    assert_eq!(state(), before);
    assert!(on_node(&fleet, "repositories").is_empty());
}

#[test]
fn a_workspace_in_a_subfolder_of_a_shallow_clone_works() {
    let fleet = one_far(Kind::StandIn, COMMIT, "");
    fleet.write("app/base", "");
    fleet.commit("Add an app");
    let url = format!("file://{}", fleet.path("").display());
    let shallow = fleet.file("shallow");
    fleet.git(&["clone", "--depth=1", &url, &shallow]);
    let project = "[[project]]\nname = 'build'\npath = '~/shallow/app'\n";
    reconfigure(&fleet, "path = '~/clone'", "paths = { build = '~/none' }");
    fleet.append("config/autopilot.toml", project);
    fleet.once();
    let name = fleet.run_view(0)["outputs"][0]["branch"].take();
    let file = format!("{}:app/built", name.as_str().unwrap());
    assert_eq!(fleet.git(&["-C", &shallow, "show", &file]), "r1\n");
}

#[test]
fn what_a_failed_or_cancelled_run_made_is_here() {
    let fleet = one_far(
        Kind::StandIn,
        &format!("{COMMIT}; exit 1"),
        "[retry]\nattempts = 1\n",
    );
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "r1\n");

    let script = format!("{COMMIT}; touch ~/ready; {UNTIL_RELEASED}");
    let fleet = one_far(Kind::StandIn, &script, "");
    let _daemon = fleet.daemon();
    wait_until("it has written", || fleet.home().join("ready").exists());
    fleet.run(&["cancel", "T001"]);
    wait_until("it has ended", || fleet.runs() == ["T001 cancelled"]);
    assert_eq!(on_branch(&fleet, "built"), "r1\n");
}

#[test]
fn the_next_daemon_fetches_a_run_that_ended_without_one() {
    let fleet = one_far(Kind::StandIn, &format!("{UNTIL_RELEASED}; {COMMIT}"), "");
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    drop(daemon);
    release(&fleet);
    wait_until("it has ended", || fleet.folder("r1").join("exit").exists());
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "r1\n");
}

#[test]
fn a_run_does_not_end_while_its_branch_cannot_be_fetched() {
    // The call that follows the run stays open, and every later one fails.
    let script = format!("{COMMIT}; touch \"$HOME/../work/offline\"");
    let fleet = one_far(Kind::StandIn, &script, "");
    let _daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    wait_until("that is known", || {
        fleet.reason("T001").contains("here is unreachable")
    });
    assert_eq!(fleet.runs(), ["T001 running"]);
    fs::remove_file(fleet.path("offline")).unwrap();
    wait_until("it has ended", || fleet.runs() == ["T001 completed"]);
    assert_eq!(on_branch(&fleet, "built"), "r1\n");
}

/// A job that has been sent back, and whose second run waits to be released.
fn in_second_run() -> (Fleet, crate::support::Background) {
    let script = format!("[ ! -e built ] || {{ {UNTIL_RELEASED}; }}; {COMMIT}");
    let fleet = one_far(Kind::StandIn, &script, "");
    fleet.once();
    fleet.run(&["reject", "T001", "--reason", "More"]);
    let daemon = fleet.daemon();
    fleet.wait_for_starts(2);
    (fleet, daemon)
}

#[test]
fn a_commit_that_a_person_makes_here_meanwhile_stays_on_the_branch() {
    let (fleet, _daemon) = in_second_run();
    commit_by_hand(&fleet, "mine", "mine\n");
    release(&fleet);
    wait_until("it has ended", || fleet.runs() == ["T001 completed"; 2]);
    assert_eq!(on_branch(&fleet, "built"), "r1\nr2\n");
    assert_eq!(on_branch(&fleet, "mine"), "mine\n");
    let change = fleet.run_view(1)["outputs"][0].take();
    let tip = fleet.git(&["rev-parse", &branch(&fleet)]);
    assert_eq!(change["head"], tip.trim());
    assert_eq!(change["files"], 2);
}

#[test]
fn work_that_conflicts_with_a_persons_commit_is_kept_and_waits_for_them() {
    let (fleet, _daemon) = in_second_run();
    commit_by_hand(&fleet, "built", "mine\n");
    release(&fleet);
    fleet.wait_for_line("its commits conflict with new ones on autopilot/T001");
    assert_eq!(on_branch(&fleet, "built"), "mine\n");
    let format = "--format=%(objectname):built";
    let kept = fleet.git(&["for-each-ref", format, "refs/autopilot/moved"]);
    assert_eq!(fleet.git(&["show", kept.trim()]), "r1\nr2\n");
}

#[test]
fn a_branch_that_a_person_has_checked_out_is_not_moved_until_they_leave_it() {
    let (fleet, daemon) = in_second_run();
    let folder = fleet.file("by-hand");
    fleet.git(&["worktree", "add", &folder, &branch(&fleet)]);
    release(&fleet);
    fleet.wait_for_line("is checked out in");
    assert_eq!(on_branch(&fleet, "built"), "r1\n");
    assert!(daemon.terminate());
    fleet.git(&["worktree", "remove", &folder]);
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "r1\nr2\n");
}

#[test]
fn a_finished_branch_follows_a_main_branch_that_is_rewritten_here() {
    let fleet = one_far(Kind::StandIn, COMMIT, "");
    fleet.write("mistake", "");
    fleet.commit("Add a mistake");
    fleet.once();
    fleet.git(&["rm", "mistake"]);
    fleet.git(&["commit", "--amend", "--allow-empty", "-m", "Add nothing"]);
    fleet.once();
    let history = || fleet.git(&["log", "--format=%s", &branch(&fleet)]);
    assert!(!history().contains("mistake"));

    fleet.run(&["reject", "T001", "--reason", "More"]);
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "r1\nr2\n");
    assert!(!history().contains("mistake"));
}

#[test]
fn the_branch_comes_back_to_a_workspace_that_was_moved_during_the_run() {
    let fleet = one_far(Kind::StandIn, &format!("{UNTIL_RELEASED}; {COMMIT}"), "");
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    let moved = fleet.file("moved");
    fs::rename(fleet.path(""), &moved).unwrap();
    daemon.wait_for("moved");
    release(&fleet);
    let list = || fs::read_to_string(format!("{moved}/tasks.md")).unwrap();
    wait_until("it has ended", || list().contains("1 commit"));
    let log = [
        "-C",
        &moved,
        "log",
        "--branches=autopilot/T*",
        "--format=%s",
    ];
    fs::create_dir(fleet.path("")).unwrap();
    assert_has(fleet.git(&log), "T001: Build");
}

#[test]
fn the_doctor_tries_a_node_without_a_clone_and_leaves_no_branch() {
    let fleet = one_far(
        Kind::StandIn,
        "",
        "[verify]\ncommand = ['test', '-e', 'tasks.md']\n",
    );
    let report = fleet.run(&["doctor", "--run"]);
    assert_eq!(report.matches("it did a small job").count(), 2, "{report}");
    assert_eq!(fleet.git(&["branch", "--list", "autopilot/d*"]), "");
    let repository = on_node(&fleet, "repositories")[0].display().to_string();
    assert_eq!(
        fleet.git(&["-C", &repository, "branch", "--list", "autopilot/*"]),
        ""
    );
}

#[test]
fn a_tip_that_a_node_replaces_keeps_a_ref_and_no_other_ref_moves() {
    let rewrite = "git reset -q --hard HEAD~; git tag sneaked; git branch autopilot/other";
    let script = format!("[ ! -e built ] || {{ {rewrite}; }}; {COMMIT}");
    let fleet = one_far(Kind::StandIn, &script, "");
    fleet.once();
    let first_tip = fleet.git(&["rev-parse", &branch(&fleet)]);
    fleet.run(&["reject", "T001", "--reason", "Again"]);
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "r2\n");
    let format = "--format=%(objectname)";
    let kept = fleet.git(&["for-each-ref", format, "refs/autopilot/moved"]);
    assert_eq!(kept, first_tip);
    assert_eq!(fleet.git(&["tag"]), "");
}

#[test]
fn a_malformed_object_from_a_node_is_refused() {
    let forge = r#"echo x >file; git add file
        id=$(printf 'tree %s\nparent %s\nauthor no address\ncommitter no address\n\nForged\n' \
            "$(git write-tree)" "$(git rev-parse HEAD)" | git hash-object -t commit -w --literally --stdin)
        git update-ref HEAD "$id""#;
    let fleet = one_far(Kind::StandIn, forge, "");
    fleet.once();
    assert_has(
        fleet.line("[?] T001"),
        "its commits could not be brought here",
    );
    assert_eq!(fleet.git(&["branch", "--list", "autopilot/T*"]), "");
    fleet.git(&["fsck", "--strict"]);
}

#[test]
fn work_that_is_sent_back_goes_on_from_its_branch_on_any_machine() {
    let fleet = two_machines(Kind::StandIn, TASK, COMMIT, COMMIT, "");
    let send_back = |from: &str, to: &str| {
        fleet.replace(from, to);
        fleet.run(&["reject", "T001", "--reason", "More"]);
        fleet.once();
    };
    fleet.once();
    send_back("node:far", "node:near");
    assert_has(fleet.prompt("r2"), "is on your branch");

    // The first worktree is now behind, and has an edit in the way.
    fs::write(worktree_on_node(&fleet) + "/built", "draft\n").unwrap();
    send_back("node:near", "node:far");
    let kept = entries(&on_node(&fleet, "kept")[0]);
    assert_eq!(
        fs::read_to_string(kept[0].join("built")).unwrap(),
        "draft\n"
    );
    send_back("node:far", "node:near");
    assert_eq!(on_branch(&fleet, "built"), "r1\nr2\nr3\nr4\n");
}

#[test]
fn a_commit_that_a_person_makes_on_the_node_is_neither_lost_nor_tidied_away() {
    let commit_on_node = |fleet: &Fleet| {
        let worktree = worktree_on_node(fleet);
        fs::write(format!("{worktree}/theirs"), "theirs\n").unwrap();
        fleet.git(&["-C", &worktree, "add", "theirs"]);
        fleet.git(&["-C", &worktree, "commit", "-m", "On the node"]);
    };
    let fleet = one_far(Kind::StandIn, COMMIT, "");
    fleet.once();
    commit_on_node(&fleet);
    commit_by_hand(&fleet, "mine", "mine\n");
    fleet.run(&["reject", "T001", "--reason", "More"]);
    fleet.once();
    let files = ["built", "mine", "theirs"].map(|file| on_branch(&fleet, file));
    assert_eq!(files, ["r1\nr2\n", "mine\n", "theirs\n"]);

    let fleet = one_far(Kind::StandIn, COMMIT, "");
    fleet.once();
    commit_on_node(&fleet);
    let worktree = worktree_on_node(&fleet);
    fleet.git(&["merge", &branch(&fleet)]);
    fleet.once();
    assert!(Path::new(&worktree).join("theirs").exists());
    assert_has(fleet.run(&["status"]), "has commits that are not here");
}

#[test]
fn work_steps_on_two_machines_are_joined_for_the_step_that_follows() {
    let flow = default_flow(&["make", "draw", "join"])
        + &subflow("make", &["task"], "waiver = 'Small'\nnode = 'near'")
        + &subflow("draw", &["task"], "waiver = 'Small'\nnode = 'far'")
        + &subflow("join", &["make", "draw"], "node = 'far'");
    let far = "if [ -e drawn ]; then cat made drawn >joined; else sleep 2; echo b >drawn; fi";
    let fleet = two_machines(Kind::StandIn, TASK, "echo a >made", far, &flow);
    fleet.once();
    assert_eq!(on_branch(&fleet, "joined"), "a\nb\n");
}

#[test]
fn the_uncommitted_files_that_a_task_names_are_sent_and_stay_off_the_branch() {
    let tasks = "- [ ] T001 Build by specs/plan.md, old.md and api.key node:far\n";
    let script = "cat specs/plan.md old.md api.key >built";
    let fleet = two_machines(Kind::StandIn, tasks, "", script, "");
    fleet.write("old.md", "committed\n");
    fleet.commit("Add a note");
    fleet.write("old.md", "edited\n");
    fleet.write("specs/plan.md", "new\n");
    fleet.write("api.key", "secret\n");
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "new\nedited\n");
    let changed = fleet.git(&["diff", "--name-only", "main", &branch(&fleet)]);
    assert_eq!(changed, "built\n");
}

#[test]
fn a_submodule_comes_from_its_url_or_is_said_to_be_empty() {
    let mut fleet = one_far(Kind::StandIn, "cat lib/code >built", "");
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).published();
    fleet.git(&["config", "--global", "protocol.file.allow", "always"]);
    for name in ["lib", "gone"] {
        let folder = format!("../{name}");
        fleet.git(&["init", &folder]);
        fleet.write(&format!("{folder}/code"), "shared\n");
        fleet.git(&["-C", &folder, "add", "."]);
        fleet.git(&["-C", &folder, "commit", "-m", "Begin"]);
        fleet.git(&["submodule", "add", &folder]);
    }
    fleet.commit("Add submodules");
    fs::remove_dir_all(fleet.path("../gone")).unwrap();
    fleet.once();
    assert_eq!(on_branch(&fleet, "built"), "shared\n");
    let outputs = fleet.run_view(0)["outputs"].to_string();
    assert_has(outputs, "The submodule gone is empty");
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_come_from_their_server_and_new_ones_come_back() {
    let mut fleet = one_far(Kind::StandIn, "cat old.bin old.bin >new.bin", "");
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).published();
    fleet.git(&["lfs", "install"]);
    fleet.git(&["lfs", "track", "*.bin"]);
    fleet.write("old.bin", "large\n");
    fleet.push("Add a large file");
    fleet.once();
    assert_has(on_branch(&fleet, "new.bin"), "oid sha256:");
    fleet.git(&["merge", &branch(&fleet)]);
    assert_eq!(fleet.read("new.bin"), "large\nlarge\n");
}

#[test]
fn a_chain_of_tasks_goes_on_from_one_machine_to_the_other() {
    let tasks = "- [ ] T001 A node:near\n- [ ] T002 B after:T001 node:far\n\
                 - [ ] T003 C after:T002 node:near\n- [ ] T004 D after:T003 node:far\n";
    let work = "echo $AUTOPILOT_TASK_ID >>built";
    let check = "[verify]\ncommand = ['test', '-s', 'built']\n";
    let fleet = two_machines(Kind::StandIn, tasks, work, work, check);
    fleet.once();
    let built = fleet.git(&["show", "autopilot/next:built"]);
    assert_eq!(built, "T001\nT002\nT003\nT004\n");
}

#[test]
fn a_branch_is_pushed_from_here() {
    let project = "[[project]]\nname = 'build'\npath = '.'\npush = 'origin'\n";
    let keys = format!("paths = {{ build = '~/none' }}\n{project}");
    let mut fleet = one_far(Kind::StandIn, COMMIT, &keys);
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).published();
    fleet.script(".git/hooks/pre-push", "touch ~/pushed-from-here");
    fleet.once();
    let file = format!("{}:built", branch(&fleet));
    assert_eq!(fleet.git(&["-C", "../hub", "show", &file]), "r1\n");
    assert!(fleet.home().join("pushed-from-here").exists());
}

#[test]
fn an_unrelated_repository_is_refused_and_works_by_itself_without_commits_from_here() {
    let fleet = one_far(Kind::StandIn, COMMIT, "");
    let clone = fleet.file("clone");
    fleet.git(&["init", &clone]);
    fleet.git(&["-C", &clone, "commit", "--allow-empty", "-m", "Other"]);
    fleet.once();
    assert_has(
        fleet.reason("T001"),
        "has no commit in common with the one here",
    );
    assert!(fleet.started().is_empty());

    reconfigure(
        &fleet,
        "tags = ['far']",
        "tags = ['far']\nsend_commits = false",
    );
    fleet.run(&["resume"]);
    fleet.once();
    assert_has(fleet.line("[?] T001"), " on here");
    let names = fleet.git(&[
        "-C",
        &clone,
        "branch",
        "--format=%(refname)",
        "--list",
        "autopilot/*",
    ]);
    fleet.git(&["-C", &clone, "merge", names.trim()]);
    fleet.once();
    assert_has(fleet.line("T001"), "[x]");
}

#[test]
fn work_that_waits_on_a_node_is_fetched() {
    let fleet = one_far(Kind::StandIn, COMMIT, "send_commits = false\n");
    let clone = fleet.file("clone");
    fleet.git(&["clone", ".", &clone]);
    fleet.once();
    assert_eq!(fleet.git(&["branch", "--list", "autopilot/T*"]), "");

    reconfigure(&fleet, "send_commits = false\n", "");
    fleet.once();
    fleet.git(&["merge", &branch(&fleet)]);
    fleet.once();
    assert_has(fleet.line("T001"), "[x]");
    assert_eq!(fleet.git(&["-C", &clone, "branch"]), "* main\n");
}

#[test]
fn two_clones_on_this_machine_are_told_apart() {
    let flow = default_flow(&["make", "look"])
        + &subflow("make", &["task"], "node = 'near'")
        + &check("look", "", "node = 'far'");
    let fleet = two_machines(Kind::Local, TASK, COMMIT, "", &flow);
    fleet.git(&["clone", ".", &fleet.file("clone")]);
    fleet.once();
    assert_has(
        fleet.reason("T001"),
        "use different repositories on this machine",
    );
    assert_eq!(column(&fleet.json(&["runs"])["runs"], &["node"]), ["near"]);
}
