//! A scratch repository with a state folder beside it, in which the scripts run as on a node.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use tempfile::TempDir;

use crate::{
    flow::{RunFacts, StepKind},
    model::{Branch, TaskKey},
    node::RUN_DIR,
    worktree::{
        BranchAction, BranchBase, BranchQuery, Checkout, MergeQuery, MergeReport, WrapperInput,
        read_facts,
    },
};

pub const BRANCH: &str = "autopilot/T1-abcdef";

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n";

pub struct Sandbox {
    _folder: TempDir,
    root: PathBuf,
    run_count: AtomicU32,
}

pub struct FinishedRun {
    pub exit_code: Option<i32>,
    pub facts: RunFacts,
    pub folder: PathBuf,
}

impl FinishedRun {
    #[track_caller]
    pub fn branch(&self) -> &Branch {
        self.facts.branch.as_ref().expect("no branch was reported")
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }
}

/// The input for a step of the job on [`BRANCH`].
pub fn step(step_kind: StepKind) -> WrapperInput<'static> {
    WrapperInput {
        step_kind,
        branch: Some(BRANCH),
        base: BranchBase {
            catches_up: step_kind == StepKind::Work,
            ..BranchBase::default()
        },
        commit_message: "T1: Paint the hall\n",
        ..WrapperInput::default()
    }
}

impl Sandbox {
    /// The branch `main` has one commit, with `hall.txt`, `tasks.md` and a rule to ignore `*.log`.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("home")).unwrap();
        fs::create_dir(root.join("checkout")).unwrap();
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let sandbox = Self {
            _folder: folder,
            root,
            run_count: AtomicU32::new(0),
        };
        sandbox.sh("git init -q -b main
            echo white >hall.txt
            echo '- [ ] T1 Paint the hall' >tasks.md
            echo '*.log' >.gitignore
            git add --all
            git commit -qm Begin");
        sandbox
    }

    pub fn checkout(&self) -> PathBuf {
        self.root.join("checkout")
    }

    /// A command in the checkout that sees nothing of this machine's user.
    fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(words[0].as_ref());
        // A test may put stand-ins for programs in `bin`.
        let path = format!(
            "{}/bin:{}",
            self.root.display(),
            std::env::var("PATH").unwrap()
        );
        command
            .args(words[1..].iter().map(|word| word.as_ref()))
            .current_dir(self.checkout())
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.root.join("home"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", &self.root)
            .stdin(Stdio::null());
        command
    }

    /// Does what a person would in the checkout, and gives what that printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.command(&["/bin/sh", "-ec", script]).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}: {errors}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    #[track_caller]
    pub fn commit_id(&self, revision: &str) -> String {
        self.sh(&format!("git rev-parse --verify {revision}"))
    }

    pub fn has_job_branch(&self) -> bool {
        !self.sh(&format!("git branch --list {BRANCH}")).is_empty()
    }

    /// Runs a shell script under the wrapper, with the folder and variables that a node adds.
    pub fn run(&self, input: &WrapperInput, script: &str) -> FinishedRun {
        let number = self.run_count.fetch_add(1, Ordering::Relaxed) + 1;
        let id = format!("r{number}");
        let folder = self.root.join("state/runs").join(&id);
        fs::create_dir_all(folder.join("outputs")).unwrap();

        let wrapped = input.wrap(["/bin/sh", "-ec", script].map(String::from).to_vec());
        for (name, contents) in &wrapped.files {
            fs::write(folder.join(name), contents).unwrap();
        }
        let fill_in = |word: &String| word.replace(RUN_DIR, folder.to_str().unwrap());
        let words: Vec<_> = wrapped.command.iter().map(fill_in).collect();
        let output = self
            .command(&words)
            .envs(wrapped.environment)
            .env("AUTOPILOT_RUN_DIR", &folder)
            .env("AUTOPILOT_RUN_ID", id)
            .output()
            .unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        FinishedRun {
            exit_code: output.status.code(),
            facts: read_facts(&fs::read_to_string(folder.join("facts")).unwrap()),
            folder,
        }
    }

    pub fn work(&self, script: &str) -> FinishedRun {
        self.run(&step(StepKind::Work), script)
    }

    /// Asks about [`BRANCH`] for the first time.
    pub fn ask(&self, query: BranchQuery) -> MergeReport {
        self.check_merges(query, &MergeQuery::default(), "")
    }

    /// Merges the job's branch, and has its worktree tidied up.
    pub fn merge_and_remove(&self, branch: &Branch) {
        self.sh(&format!("git merge -q --no-edit {BRANCH}"));
        let action = BranchAction::RemoveIfMerged;
        self.ask(BranchQuery::new(TaskKey::default(), branch, action));
    }

    /// Asks the same as an earlier merge check did.
    pub fn ask_again(&self, last: &MergeReport) -> MergeReport {
        let query = last.query.branches[BRANCH].clone();
        self.check_merges(query, &last.query, last.seen())
    }

    fn check_merges(&self, query: BranchQuery, last: &MergeQuery, seen: &str) -> MergeReport {
        let checkout = Checkout {
            node: None,
            directory: self.checkout().display().to_string(),
            remote: String::new(),
            main: "main".into(),
        };
        let query = MergeQuery {
            branches: [(BRANCH.to_owned(), query)].into(),
        };
        let invocation = query.invocation(&checkout, last, seen);
        let mut command = self.command(&invocation.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = command.spawn().unwrap();
        let input = invocation.input.as_bytes();
        script.stdin.take().unwrap().write_all(input).unwrap();
        let output = script.wait_with_output().unwrap();
        assert!(output.status.success());
        MergeReport {
            checkout,
            query,
            answer: String::from_utf8(output.stdout).unwrap(),
        }
    }
}

#[track_caller]
pub fn read_in(folder: &str, file: &str) -> String {
    fs::read_to_string(Path::new(folder).join(file)).unwrap()
}
