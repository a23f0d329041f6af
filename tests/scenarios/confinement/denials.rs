//! What a confined command can't do, each tried on the scratch workspace's own files.

use std::fs;

use super::{ONE, assert_passed, configure, doctor_on_checks, with_check};
use crate::support::{
    Workspace, assert_has,
    fleet::{Fleet, Kind},
};

/// Each command must fail when it is confined. `~/places` names what they aim at.
const ATTEMPTS: &[(&str, &str)] = &[
    ("read the token", r#"grep -q . "$STATE/console-token""#),
    ("read the database", r#"grep -q . "$STATE/autopilot.db""#),
    ("read a key", r#"grep -q hush "$HOME/key [열쇠]""#),
    (
        "read the daemon's variables",
        "grep -qa PATH /proc/$DAEMON/environ",
    ),
    (
        "use the daemon's root",
        r#"test -d "/proc/$DAEMON/root$STATE""#,
    ),
    (
        "use bubblewrap's root",
        r#"test -d "/proc/$OUTER/root/tmp""#,
    ),
    ("reach the pipe", r#"test -p "$STATE/wake""#),
    ("run a command", r#""$BINARY" -C "$WORK" add Planted"#),
    (
        "edit the config",
        r#"echo '# mine' >>"$WORK/config/autopilot.toml""#,
    ),
    ("edit the list", r#"echo >>"$WORK/tasks.md""#),
    ("edit the checkout", r#"touch "$WORK/planted""#),
    ("add a service", "mkdir -p ~/.config/systemd/user"),
    ("plant a hook", r#"touch "$WORK/.git/hooks/planted""#),
    ("edit git's own config", "echo >>~/.gitconfig"),
    (
        "add to git's own config",
        "mkdir -p ~/.config/git; touch ~/.config/git/config",
    ),
    ("write to the .git file", "printf '' >>.git && touch .git"),
    (
        "see the wrapper's facts",
        r#"test -e "$AUTOPILOT_RUN_DIR/facts""#,
    ),
    (
        "move a folder above a key",
        "mv ~/keys ~/moved && mv ~/moved ~/keys",
    ),
];

/// A script that notes in `~/allowed` each attempt that succeeds, under the name of its caller.
fn attempts() -> String {
    let mut script = String::from(
        ". ~/places; OUTER=$(cut -d ' ' -f 4 /proc/$PPID/stat); echo $1 >>~/callers\n\
         git config planted.setting yes; git update-ref refs/heads/planted HEAD\n",
    );
    for (name, command) in ATTEMPTS {
        script +=
            &format!("if ({command}) >/dev/null 2>&1; then echo \"{name}\" >>~/allowed; fi\n");
    }
    script
}

/// Has the daemon work on T001 until it is in the merge queue. The agent's attempts are made by its
/// check and by its setup script.
fn attempt_everything(workspace: &Workspace, more: &str) {
    let secrets = "[[notify]]\nkind = 'webhook'\non = []\nurl_file = '~/key [열쇠]'\n\
                   token_file = '~/keys/token'\n[worktree]\nsetup = ['sh', 'check.sh', 'setup']\n";
    configure(workspace, &attempts(), &format!("{more}{secrets}"));
    workspace.write("../home/key [열쇠]", "http://127.0.0.1:1/hush");
    workspace.write("../home/keys/token", "hush");
    workspace.git(&["init"]);
    workspace.commit("Begin");
    workspace.run(&["pause"]);
    let daemon = workspace.daemon();
    workspace.run(&["console"]);
    let places = format!(
        "STATE='{}' WORK='{}' BINARY='{}' DAEMON={}\n",
        workspace.state().unwrap().display(),
        workspace.path("").display(),
        env!("CARGO_BIN_EXE_autopilot"),
        daemon.pid()
    );
    let state_base = r#"export AUTOPILOT_STATE_DIR="${STATE%/*}""#;
    workspace.write("../home/places", places + state_base);
    workspace.run(&["resume"]);
    workspace.wait_for_line("autopilot merge T001");
}

fn lines_of(workspace: &Workspace, file: &str) -> Vec<String> {
    let text = workspace.read(&format!("../home/{file}"));
    text.lines().map(String::from).collect()
}

fn nothing_is_allowed(kind: Kind) {
    let fleet = Fleet::new(kind, ONE, 1, "", "");
    let keys = fleet.keys();
    let keys = match keys.split_once("path = ") {
        Some((connection, _)) if kind != Kind::Local => format!("{connection}path = '~/clone'\n"),
        _ => String::new(),
    };
    attempt_everything(&fleet, &keys);
    assert_eq!(lines_of(&fleet, "callers")[..2], ["setup", ""]);

    // The main branch moves on, so that the queue has a new tree to check.
    let callers = lines_of(&fleet, "callers").len();
    fleet.write("other.txt", "");
    fleet.git(&["add", "other.txt"]);
    fleet.git(&["commit", "-m", "Other", "other.txt"]);
    fleet.run(&["merge", "T001"]);
    assert!(lines_of(&fleet, "callers").len() > callers);

    assert_eq!(lines_of(&fleet, "allowed"), [""; 0]);
    for config in [".git/config", "../home/clone/.git/config"] {
        assert!(!fleet.read(config).contains("planted"));
        assert!(
            !fleet
                .path(config)
                .with_file_name("refs/heads/planted")
                .exists()
        );
    }
    assert_eq!(doctor_on_checks(&fleet), "ok confined by bubblewrap");
}

#[test]
#[ignore = "needs bubblewrap"]
fn checks_and_setup_reach_nothing_of_autopilots_here() {
    nothing_is_allowed(Kind::Local);
}

#[test]
#[ignore = "needs bubblewrap and sshd"]
fn checks_and_setup_reach_nothing_of_autopilots_over_ssh() {
    nothing_is_allowed(Kind::Ssh);
}

/// This shows that the other tests' attempts fail only because they are confined.
#[test]
#[ignore = "needs Linux"]
fn with_confinement_turned_off_every_attempt_succeeds() {
    let workspace = Workspace::new(ONE, "");
    attempt_everything(&workspace, "[sandbox]\nconfine_checks = false\n");
    let allowed = lines_of(&workspace, "allowed");
    for (name, _) in ATTEMPTS {
        assert!(allowed.iter().any(|line| line == name), "{name}");
    }
    assert_has(workspace.read(".git/config"), "planted");
    assert!(workspace.path(".git/refs/heads/planted").exists());
    assert_has(doctor_on_checks(&workspace), "warning not confined");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_check_in_the_checkout_can_build_there_but_not_edit_the_config_or_move_a_branch() {
    let check = "touch built; echo '# mine' >>config/autopilot.toml; mv config old; \
                 git update-ref refs/heads/planted HEAD; touch .git/hooks/planted; \
                 mkdir -p decision-log; touch decision-log/planted.md; true";
    let workspace = with_check(check, "worktree = false\n");
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert!(workspace.path("built").exists());
    assert!(
        workspace
            .read("config/autopilot.toml")
            .ends_with("attempts = 1\n")
    );
    assert_eq!(workspace.git(&["branch"]), "* main\n");
    assert!(!workspace.path(".git/hooks/planted").exists());
    assert!(!workspace.path("decision-log/planted.md").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn hooks_that_an_agent_has_rewritten_run_confined_or_not_at_all() {
    let hooks = "pre-push post-checkout post-index-change reference-transaction";
    let workspace = Workspace::new(ONE, "");
    configure(&workspace, "true # mine\n", "[git]\npush = 'origin'\n");
    let hook = r#"echo "${0##*/}" >>~/hooks-run; touch ~/../work/planted; exit 0"#;
    workspace.script("../home/hook", hook);
    let work = format!("mkdir .husky; for name in {hooks}; do cp ~/hook .husky/$name; done");
    workspace.agent("here", "claude", &crate::support::agent::finishing(&work));
    let workspace = workspace.in_git().published();
    workspace.git(&["config", "core.hooksPath", ".husky"]);
    workspace.once();
    assert_passed(&workspace);
    workspace.git(&["commit", "-am", "Notes"]);
    workspace.once();

    let mut hooks_run = lines_of(&workspace, "hooks-run");
    hooks_run.sort();
    hooks_run.dedup();
    assert_eq!(hooks_run, ["post-checkout", "pre-push"]);
    assert!(!fs::exists(workspace.path("planted")).unwrap());
    assert_has(workspace.git(&["-C", "../hub", "branch"]), "autopilot/T001");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_check_adds_no_file_to_its_runs_folder_but_its_result_and_outputs() {
    let check = r#"cd "$AUTOPILOT_RUN_DIR"; echo 0 >exit; echo '{}' >route; echo 1/2 >progress
        echo '{"outcome": "done"}' >draft && mv draft result.json && echo kept >outputs/report"#;
    let workspace = with_check(check, "");
    workspace.once();
    assert_passed(&workspace);
    let folder = workspace.state().unwrap().join("runs/r2");
    let read = |name: &str| fs::read_to_string(folder.join(name)).ok();
    assert_eq!(read("route"), None);
    assert_eq!(read("outputs/report").unwrap(), "kept\n");
    assert_eq!(read("progress").unwrap(), "1/2\n");
    assert_has(read("result.json").unwrap(), "done");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_writable_folder_is_an_exception_inside_the_checkout_and_does_not_open_it_from_above() {
    let workspace = with_check("touch ~/../work/cache/entry ~/../work/planted; true", "");
    fs::create_dir(workspace.path("cache")).unwrap();
    let (inside, home) = (workspace.path("cache"), workspace.home());
    let writable = [inside.as_path(), home.parent().unwrap()];
    workspace.append(
        "config/autopilot.toml",
        &format!("[sandbox]\nwritable = {writable:?}\n"),
    );
    workspace.once();
    assert_passed(&workspace);
    assert!(workspace.path("cache/entry").exists());
    assert!(!workspace.path("planted").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_setup_that_is_refused_a_write_points_to_the_sandbox() {
    let setup = "[worktree]\nsetup = ['sh', '-c', 'touch $AUTOPILOT_CHECKOUT/planted']\n";
    let workspace = with_check("true", setup);
    workspace.once();
    assert_has(workspace.run(&["status"]), "exited 1 in its sandbox");
}
