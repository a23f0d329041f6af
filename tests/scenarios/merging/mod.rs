//! The merge queue, with real git: chains, `autopilot/next`, rework, dropped work and `merge`.

mod api;
mod auto;
mod chains;
mod command;
mod dropped;
mod gated;
mod killed;
mod misfits;
mod pull_requests;
mod red_main;
mod second_thoughts;
mod views;

use crate::support::{NO_JUDGE, Workspace, node};

const NEXT: &str = "autopilot/next";

/// The second repository of [`two_repositories`].
const API: &str = "../api";

/// Work that adds a file named after its task.
const OWN_FILE: &str = "echo $AUTOPILOT_TASK_ID >$AUTOPILOT_TASK_ID.txt";

/// A check that counts its runs, and then does what `check.sh` says.
const CHECK: &str = "[verify]\ncommand = ['sh', '-c', 'echo >>\"$HOME/checks\"; sh check.sh']\n";

/// A repository whose one node runs `work` in worktrees, and whose check is the script `check`.
fn project(tasks: &str, slots: usize, work: &str, check: &str) -> Workspace {
    project_with(tasks, slots, work, check, "")
}

fn project_with(tasks: &str, slots: usize, work: &str, check: &str, more: &str) -> Workspace {
    let node = node(slots, work);
    let config = format!("{NO_JUDGE}{node}worktree = true\n{CHECK}[retry]\nbackoff = '0s'\n{more}");
    let workspace = Workspace::new(tasks, &config);
    workspace.write("check.sh", check);
    workspace.write("shared.txt", "first\n");
    workspace.in_git()
}

/// The project `app` in the workspace's repository, and `api` in another, whose path sorts first.
/// T002 is in `api` and comes after T001.
fn two_repositories(more_tasks: &str, more: &str) -> Workspace {
    let tasks =
        format!("- [ ] T001 A project:app\n- [ ] T002 B project:api after:T001\n{more_tasks}");
    let project =
        |name, path| format!("[[project]]\nname = '{name}'\npath = '{path}'\nverify = ['true']\n");
    let config = format!("{more}{}{}", project("app", "."), project("api", API));
    let workspace = project_with(&tasks, 1, OWN_FILE, "true", &config);
    workspace.git(&["clone", ".", API]);
    workspace.git(&["-C", API, "remote", "remove", "origin"]);
    workspace
}

/// A list of this many tasks, each of which comes after the one before.
fn chain(length: usize) -> String {
    let line = |number: usize| match number {
        1 => "- [ ] T001 Step 1\n".to_owned(),
        _ => format!(
            "- [ ] T{number:03} Step {number} after:T{:03}\n",
            number - 1
        ),
    };
    (1..=length).map(line).collect()
}

impl Workspace {
    /// The ids of the tasks whose [`OWN_FILE`] a branch has.
    fn tasks_on(&self, branch: &str) -> Vec<String> {
        let files = self.git(&["ls-tree", "--name-only", branch]);
        let names = files.lines().filter(|name| name.starts_with('T'));
        names.map(|name| name.replace(".txt", "")).collect()
    }

    fn commit_id(&self, revision: &str) -> String {
        self.git(&["rev-parse", revision]).trim().to_owned()
    }

    fn file_on(&self, branch: &str, name: &str) -> String {
        self.git(&["show", &format!("{branch}:{name}")])
    }

    /// How often [`CHECK`] has run.
    fn checks(&self) -> usize {
        self.read("../home/checks").lines().count()
    }

    /// The marker of each task, as in `x?-`.
    fn markers(&self) -> String {
        let list = self.read("tasks.md");
        let boxes = list
            .lines()
            .filter_map(|line| line.trim().strip_prefix("- ["));
        boxes.filter_map(|rest| rest.chars().next()).collect()
    }

    /// Commits one file, and leaves our notes in the list uncommitted.
    fn commit_file(&self, name: &str, contents: &str) {
        self.write(name, contents);
        self.git(&["add", name]);
        self.git(&["commit", "-m", "A change of my own", name]);
    }

    /// The prompt of the last run that a worker did.
    fn last_prompt(&self) -> String {
        let runs = self.json(&["runs"])["runs"].take();
        let mut runs = runs.as_array().unwrap().iter();
        let run = runs.rfind(|run| run["step"] == "work").unwrap();
        self.prompt(run["id"].as_str().unwrap())
    }
}
