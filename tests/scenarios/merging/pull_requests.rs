//! `merge --pr`. The tests with `real_gh` in their names run the program that `GH` names.

use std::{os::unix::fs::symlink, path::Path, process::Command};

use serde_json::{Value, json};

use super::{NEXT, OWN_FILE, chain, project, project_with};
use crate::support::{
    Workspace, assert_has,
    github::{GitHub, HOST, TOKEN},
    http::Http,
};

const PUSH: &str = "[git]\npush = 'origin'\n";
const HUB: &str = "../home/acme/shop.git";
const SELECTED: &str = "autopilot/selected";
const THREE: &str = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n";

/// A project with finished work, whose remote is a bare repository behind an alias for [`HOST`].
/// A script stands in for ssh.
fn finished(tasks: &str, work: &str, check: &str) -> Workspace {
    let workspace = project_with(tasks, 1, work, check, PUSH);
    let ssh = format!(
        "if [ \"$1\" = -G ]; then echo 'hostname {HOST}'; exit; fi\n\
         for line; do :; done\ncd && exec sh -c \"git ${{line#git-}}\""
    );
    workspace.script("../home/bin/ssh", &ssh);
    let ssh = workspace.home().join("bin/ssh");
    workspace.git(&["config", "core.sshCommand", ssh.to_str().unwrap()]);
    workspace.git(&["init", "--bare", HUB]);
    workspace.git(&["remote", "add", "origin", "git@work.invalid:acme/shop.git"]);
    workspace.git(&["push", "origin", "main"]);
    workspace.once();
    workspace
}

struct WithGh {
    workspace: Workspace,
    github: GitHub,
}

impl WithGh {
    fn new(tasks: &str, work: &str, check: &str) -> Self {
        let workspace = finished(tasks, work, check);
        let gh = std::env::var("GH").expect("GH must name the program gh");
        symlink(gh, workspace.home().join("bin/gh")).unwrap();
        let github = GitHub::start();
        Self { workspace, github }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.workspace.command(arguments);
        self.github.direct(&mut command);
        command.env("GH_TOKEN", TOKEN);
        command
    }

    fn propose(&self, what: &[&str]) -> String {
        let output = self.command(&["merge", "--pr"]).args(what).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn body(&self, number: usize) -> String {
        let pulls = self.github.pulls();
        pulls[number - 1]["body"].as_str().unwrap().into()
    }

    fn pushed(&self, branch: &str) -> Vec<String> {
        self.workspace.tasks_on(&format!("origin/{branch}"))
    }

    /// Does what GitHub's "Squash and merge" does.
    fn squash(&self, branch: &str) {
        let git = |arguments: &[&str]| self.workspace.git(&[&["-C", HUB], arguments].concat());
        let tree = format!("{branch}^{{tree}}");
        let commit = git(&["commit-tree", &tree, "-p", "main", "-m", "A night (#1)"]);
        git(&["update-ref", "refs/heads/main", commit.trim()]);
    }
}

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_pull_request_needs_a_remote_on_github() {
    let workspace = project(&chain(1), 1, OWN_FILE, "true");
    workspace.once();
    let error = workspace.error(&["merge", "--all", "--pr"]);
    assert_has(error, "set `push = \"origin\"`");

    let workspace = project_with(&chain(1), 1, OWN_FILE, "true", PUSH).published();
    workspace.once();
    let error = workspace.error(&["merge", "--all", "--pr"]);
    assert_has(error, "`origin` is not a repository on a GitHub server");
}

#[test]
fn a_missing_gh_is_named() {
    let workspace = finished(&chain(1), OWN_FILE, "true");
    let bin = workspace.home().join("bin");
    for folder in ["/usr/bin", "/bin"] {
        for program in crate::support::entries(Path::new(folder)) {
            let link = bin.join(program.file_name().unwrap());
            if !program.ends_with("gh") && !link.is_symlink() && !link.exists() {
                symlink(program, link).unwrap();
            }
        }
    }
    let mut command = workspace.command(&["merge", "--all", "--pr"]);
    assert_has(
        refusal(command.env("PATH", bin)),
        "needs GitHub's program `gh`",
    );
}

#[test]
#[ignore = "needs gh"]
fn real_gh_keeps_one_pull_request_up_to_date_and_its_squash_ticks_the_tasks() {
    let tasks = format!(
        "{}- [ ] T003 결제 $(touch ran) \"고치기\" after:T002\n",
        chain(2)
    );
    let work = format!(
        "{OWN_FILE}; echo '{{\"outcome\": \"done\", \"summary\": \"Ask `@all`, fixes #7\"}}' \
         >\"$AUTOPILOT_RESULT\""
    );
    let with_gh = WithGh::new(&tasks, &work, "true");
    let WithGh { workspace, github } = &with_gh;
    let main = workspace.commit_id("main");
    assert_eq!(
        with_gh.propose(&["--all"]),
        "opened http://github.localhost/acme/shop/pull/1 with T001, T002, T003\n"
    );
    assert_eq!(github.pulls()[0]["head"]["ref"], NEXT);
    assert_has(
        with_gh.body(1),
        "- T003: 결제 $(touch ran) \"고치기\" after:T002\n  > `Ask '@all', fixes #7`\n",
    );

    workspace.append("tasks.md", "- [ ] T004 D\n");
    workspace.once();
    assert_has(with_gh.propose(&["--all"]), "updated http://");
    assert_eq!(github.pulls().len(), 1);
    assert_eq!(github.pulls()[0]["title"], "Merge the work of 4 tasks");
    assert_eq!(workspace.markers(), "????");

    with_gh.squash(NEXT);
    workspace.once();
    assert_eq!(workspace.markers(), "xxxx");
    assert_eq!(workspace.commit_id("main"), main);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_gets_a_branch_of_their_own_for_named_tasks() {
    let tasks = format!("{}- [ ] T003 Apart\n- [ ] T004 Alone\n", chain(2));
    let with_gh = WithGh::new(&tasks, OWN_FILE, "true");
    let WithGh { workspace, github } = &with_gh;
    with_gh.propose(&["T002"]);
    workspace.once();
    assert_eq!(with_gh.pushed(SELECTED), ["T001", "T002"]);
    assert_eq!(with_gh.pushed(NEXT).len(), 4);
    assert_has(workspace.run(&["inbox"]), "put in the pull request http://");

    assert_has(
        workspace.run(&["close", "T002"]),
        "pull/1 still has its work",
    );
    assert_has(
        with_gh.propose(&["T003"]),
        "pull/1 with T003, and no longer T001, T002",
    );
    assert_eq!(with_gh.pushed(SELECTED), ["T003"]);
    assert_eq!(github.pulls()[0]["title"], "T003: Apart");

    with_gh.squash(SELECTED);
    github.close(1);
    workspace.once();
    assert_eq!(workspace.markers(), "?-x?");
    assert_has(
        with_gh.propose(&["T004"]),
        "opened http://github.localhost/acme/shop/pull/2",
    );
    assert_eq!(with_gh.pushed(SELECTED), ["T003", "T004"]);
}

#[test]
#[ignore = "needs gh"]
fn real_gh_is_given_no_private_words_and_no_dropped_work() {
    let work = format!(
        "{OWN_FILE}; [ $AUTOPILOT_TASK_ID = T002 ] && tag= || tag=' #private'; \
         echo \"{{\\\"outcome\\\": \\\"done\\\", \\\"summary\\\": \\\"Hush$tag\\\"}}\" \
         >\"$AUTOPILOT_RESULT\""
    );
    let with_gh = WithGh::new(THREE, &work, "true");
    let workspace = &with_gh.workspace;
    workspace.replace("T002 B", "T002 B #private");
    with_gh.propose(&["--all"]);
    assert_has(with_gh.body(1), "- T001: A\n- T002\n- T003: C\n");

    workspace.run(&["close", "T003"]);
    assert!(!with_gh.pushed(NEXT).contains(&"T003".into()));
    assert_has(with_gh.propose(&["--all"]), "and no longer T003");
    assert_eq!(with_gh.pushed(NEXT), ["T001", "T002"]);
    assert!(!with_gh.body(1).contains("T003"));
}

#[test]
#[ignore = "needs gh"]
fn real_gh_refusals_say_what_to_do_and_work_that_fails_is_not_pushed() {
    let check = "if [ -e T001.txt ] && [ -e T003.txt ] && [ ! -e T002.txt ]; then exit 1; fi";
    let with_gh = WithGh::new(THREE, OWN_FILE, check);
    let merge = || with_gh.command(&["merge", "--pr", "T001"]);
    let log_in = "run `gh auth login --hostname github.localhost`";
    assert_has(refusal(merge().env_remove("GH_TOKEN")), log_in);
    assert_has(refusal(merge().env("GH_TOKEN", "expired")), log_in);
    assert_has(refusal(merge().arg("T003")), "fails the check");
    assert_eq!(
        with_gh.workspace.git(&["ls-remote", "origin", SELECTED]),
        ""
    );

    with_gh.github.object("No commits between main and it");
    assert_has(refusal(&mut merge()), "No commits between main and it");
    assert_eq!(with_gh.github.pulls(), Vec::<Value>::new());
}

#[test]
#[ignore = "needs gh"]
fn real_gh_is_reached_through_the_api() {
    let with_gh = WithGh::new(THREE, OWN_FILE, "true");
    let workspace = &with_gh.workspace;
    let daemon = workspace.spawn("daemon.log", with_gh.command(&["run"]));
    daemon.wait_for("started, version");
    let answer = Http::console(workspace).post("/api/merge", json!({"all": true, "pr": true}));
    let pull_request = &answer.json()["pull_requests"][0];
    assert_eq!(pull_request["url"], with_gh.github.pulls()[0]["html_url"]);
    assert_eq!(pull_request["tasks"], json!(with_gh.pushed(NEXT)));
    assert_eq!(workspace.markers(), "???");
}
