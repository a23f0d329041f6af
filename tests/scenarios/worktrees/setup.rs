//! `setup` and `copy`, and how a failing or flaky check is reported.

use super::{WRITE, branch, worked};
use crate::support::{
    NO_JUDGE, Workspace,
    agent::finishing,
    assert_has, column,
    fleet::{Fleet, Kind},
};

const ONE: &str = "- [ ] T001 Paint\n";
const NO_BACKOFF: &str = "[retry]\nbackoff = '0s'\n";

/// A repository whose check needs both its setup script and an ignored `.env`.
fn needing_setup(more_config: &str) -> Workspace {
    let config = format!("[verify]\ncommand = ['cat', 'deps/a', '.env']\n{more_config}");
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), &config);
    workspace.write(".gitignore", ".env\ndeps\n");
    workspace.write(".env", "PORT=1\n");
    workspace.script(
        "install",
        "env >\"$HOME/setup.env\"; mkdir -p deps; echo a >deps/a",
    );
    workspace.in_git()
}

fn doctor_says(workspace: &Workspace, subject: &str) -> String {
    let output = workspace.output(&["doctor", "--run"]);
    let text = String::from_utf8(output.stdout).unwrap();
    let line = text.lines().find(|line| line.contains(subject));
    line.unwrap_or_else(|| panic!("{text}")).to_owned()
}

#[test]
fn a_worktree_is_prepared_without_the_agents_keys() {
    let workspace = needing_setup("[worktree]\nsetup = ['./install']\ncopy = '.env'\n");
    let mut run = workspace.command(&["run", "--once"]);
    assert!(
        run.env("ANTHROPIC_API_KEY", "the-key")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
    let environment = workspace.read("../home/setup.env");
    assert!(environment.contains("AUTOPILOT_CHECKOUT=") && !environment.contains("the-key"));
}

#[test]
fn a_project_in_a_subfolder_has_its_own_settings() {
    let config = "[worktree]\nsetup = ['false']\ncopy = '*.local'\n\
        [[project]]\nname = 'paint'\npath = 'web'\nsetup = ['cp', 'a.local', 'made']\n\
        verify = ['test', '-f', 'made']\n";
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), config);
    workspace.write("web/index.html", "");
    let workspace = workspace.in_git();
    workspace.write("web/a.local", "");
    workspace.once();
    assert_has(workspace.line("[?] T001"), "1 commit");
    let changed = workspace.git(&["diff", "--name-only", "main", &branch(&workspace, "T001")]);
    assert_eq!(changed, "web/T001.txt\n");
}

#[test]
fn a_setup_that_fails_on_a_fresh_worktree_spends_no_attempt() {
    let setup = r#"echo 'Error: no registry'; echo 'Node.js v20.20.2'; test -e mended"#;
    let config = format!("[worktree]\nsetup = ['sh', '-c', \"{setup}\"]\n[retry]\nattempts = 1\n");
    let workspace = worked(ONE, WRITE, &config);
    assert!(workspace.started().is_empty());
    let events = workspace.run(&["logs"]);
    assert_has(&events, "before any work, the setup command `sh -c");
    assert_has(&events, "exited 1: Error: no registry");

    workspace.write("mended", "");
    workspace.git(&["add", "mended"]);
    workspace.git(&["commit", "-m", "Mend"]);
    workspace.run(&["resume"]);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "1 commit");
}

#[test]
fn doctor_tries_the_setup_and_the_check_on_an_untouched_worktree() {
    let workspace = needing_setup("");
    workspace.write("deps/a", "only in the checkout");
    assert_has(
        doctor_says(&workspace, "worktree on mini"),
        "it fails on an untouched worktree: cat: .env: No such file",
    );
    workspace.append(
        "config/autopilot.toml",
        "[worktree]\nsetup = ['./install']\ncopy = '.env'\n",
    );
    assert_has(
        doctor_says(&workspace, "worktree on mini"),
        "`./install` and `cat deps/a .env` passed",
    );
    assert!(!workspace.run(&["status"]).contains("_check"));
}

#[test]
fn a_node_without_a_clone_prepares_its_worktrees_too() {
    let mut fleet = Fleet::new(Kind::StandIn, ONE, 1, "", "");
    let far = fleet.agent("far", "claude", &finishing(WRITE));
    fleet.configure(&format!(
        "{NO_JUDGE}{far}kind = 'ssh'\nhost = 'box'\npath = '~/absent'\n\
        [worktree]\nsetup = ['touch', 'made']\ncopy = '.env'\n[verify]\ncommand = ['cat', 'made']\n"
    ));
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    assert_has(
        doctor_says(&fleet, "worktree on far"),
        "passed on an untouched worktree",
    );
    fleet.once();
    assert_has(fleet.line("[?] T001"), "1 commit, 1 file");
}

#[test]
fn init_proposes_what_the_files_suggest() {
    let workspace = Workspace::new("## Shop\n- [ ] A\n## Blog\n- [ ] B\n", "");
    workspace.write("package-lock.json", "{}");
    workspace.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
    workspace.write(".gitignore", ".env\nshop\n");
    workspace.write(".env", "");
    workspace.write(".env.local", "");
    let workspace = workspace.in_git();
    workspace.write("shop/Cargo.lock", "");
    workspace.git(&["init", "shop"]);
    workspace.run(&["init"]);
    let config = workspace.read("config/autopilot.toml");
    assert_has(
        &config,
        "# [worktree]\n# setup = [\"npm\", \"ci\"]\n# copy = [\".env\"]\n",
    );
    assert_has(&config, "# [verify]\n# command = [\"npm\", \"test\"]\n");
    assert_has(
        &config,
        "# path = \"shop\"\n# setup = [\"cargo\", \"fetch\", \"--locked\"]\n# verify = [\"cargo\", \"test\"]\n",
    );
}

#[test]
fn copy_takes_no_path_outside_the_project() {
    for path in ["/etc/hosts", "../.env", "~/.env", ""] {
        let workspace = Workspace::new(ONE, &format!("{NO_JUDGE}[worktree]\ncopy = '{path}'\n"));
        assert_has(
            workspace.error(&["scan"]),
            "paths inside the project's folder",
        );
    }
}

#[test]
fn a_failure_is_summarised_by_an_error_line_far_above_its_end() {
    let check = "test ! -e T001.txt || { echo TypeError: no paint; seq 5000; exit 1; }";
    let config = format!("[verify]\ncommand = ['sh', '-c', '{check}']\n{NO_BACKOFF}attempts = 2\n");
    let workspace = worked(ONE, WRITE, &config);
    assert_has(
        workspace.run(&["inbox"]),
        "the check exited 1: TypeError: no paint",
    );
}

#[test]
fn a_check_is_flaky_only_if_it_fails_and_passes_on_one_tree() {
    let check = r#"test ! -e T001.txt || ! mkdir "$HOME/failed-once""#;
    let config = format!("[verify]\ncommand = ['sh', '-c', '{check}']\n{NO_BACKOFF}");
    let changing = worked(ONE, WRITE, &config);
    assert_has(changing.line("[?] T001"), "2 commits");
    assert!(!changing.run(&["why", "T001"]).contains("flaky"));

    let workspace = worked(ONE, "echo blue >T001.txt", &config);
    let report = "the check is flaky: on the same files it passed in";
    assert_has(workspace.run(&["inbox"]), report);
    let why = workspace.json(&["why", "T001"]);
    assert_has(why["flaky"].as_str().unwrap(), report);
    assert!(column(&why["events"], &["kind"]).contains(&"flaky".to_owned()));
}
