//! What the run wrapper, `scripts/run.sh`, reports: the `name=value` lines of a run's `facts` file.

use super::wire_name::{WireName, wire_names};
use crate::{
    agent::Agent,
    flow::{RunFacts, SetupFailure},
    model::{Branch, BranchCommit, NodeTrouble, NodeTroubleKind, secrets::redact, text::excerpt},
};

const MOST_LEFT_OUT: usize = 20;
const LONGEST_MESSAGE: usize = 400;

wire_names! {
    /// The name of a line. Of a fact that is not said to repeat, the first line counts.
    pub enum Fact {
        /// The agent that does the run, or nothing. It is written before the command begins.
        Agent = "agent",
        /// A remote node's offset from UTC, as in `+0900`.
        UtcOffset = "clock",
        /// Why the preflight check failed. The command did not run.
        PreflightFailed = "unfit",
        /// Why no worktree could be made. The command did not run.
        CheckoutFailed = "checkout",
        /// What a person must put right before the task can go on.
        Obstacle = "obstacle",
        /// Where the worker has left work that its branch lacks.
        Stranded = "stranded",
        /// What the worker has left half done, such as a merge.
        Unfinished = "unfinished",
        /// A file that the task names and the user has, but the run did not.
        LackingFile = "lacks",
        /// Present if a review changed the files that it was to judge.
        Altered = "altered",
        /// Present if a check of one commit is waiting for its turn, or has had to.
        Waited = "waited",
        /// Present if the agent was ended after it had finished, and all that follows was done.
        Lingered = "lingered",
        /// How the setup command failed, or nothing. The last line counts.
        SetupFailed = "setup",
        /// Present if the setup command ran on a worktree with nothing of the job's own.
        Blameless = "blameless",
        /// The id of the git tree that a job's check ran on.
        CheckedTree = "tree",
        /// A remark for the user. It repeats.
        Note = "note",
        Branch = "branch",
        /// Present once the branch has been copied from another machine. The daemon adds it.
        IsHere = "is_here",
        /// The repository on the node.
        Repository = "repository",
        Worktree = "worktree",
        MainBranch = "main",
        Head = "head",
        /// The commit that the job's commits build on, if it has any.
        Base = "base",
        /// Git's summary, as in ` 3 files changed, 40 insertions(+), 2 deletions(-)`.
        Size = "size",
        /// `ID SUBJECT` of one of the job's commits. It repeats, oldest first.
        Commit = "commit",
        /// The id of a commit whose message holds `#private`. It repeats.
        PrivateCommit = "private",
        /// Something that the job made and no commit holds. It repeats.
        LeftOut = "left",
        /// Present if the worker finished, but its work could not be committed.
        Uncommitted = "uncommitted",
        /// Present if the worktree has files that the user has not committed.
        GivenFiles = "given",
    }
}

/// The agent that does a run, by its `facts` file. The run need not have ended.
pub fn read_agent(text: &str) -> Option<Agent> {
    let program = FactsFile(text).first(Fact::Agent)?;
    let mut agents = Agent::ALL.iter().copied();
    agents.find(|agent| agent.program() == program)
}

/// Reads the `facts` file of a run that has ended. Unknown lines are ignored.
pub fn read_facts(text: &str) -> RunFacts {
    let file = FactsFile(text);
    let utc_offset = file.first(Fact::UtcOffset);
    RunFacts {
        utc_offset: utc_offset.and_then(|offset| offset.parse().ok()),
        trouble: file.trouble(),
        obstacle: file.message(Fact::Obstacle),
        stranded: file.message(Fact::Stranded),
        unfinished: file.message(Fact::Unfinished),
        lacking_file: file.message(Fact::LackingFile),
        was_altered: file.first(Fact::Altered).is_some(),
        has_waited: file.first(Fact::Waited).is_some(),
        has_lingered: file.first(Fact::Lingered).is_some(),
        setup_failure: file.setup_failure(),
        checked_tree: file.message(Fact::CheckedTree).filter(|id| !id.is_empty()),
        notes: file.all(Fact::Note).map(sanitize).collect(),
        branch: file.branch(),
    }
}

/// The facts of a run on another machine, while the daemon adds what it has found out itself.
pub struct FactsEdit(Vec<String>);

impl FactsEdit {
    pub fn new(text: &str) -> Self {
        Self(text.lines().map(String::from).collect())
    }

    pub fn has(&self, fact: Fact) -> bool {
        let mut lines = self.0.iter();
        lines.any(|line| FactsFile(line).first(fact).is_some())
    }

    pub fn remove(&mut self, fact: Fact) {
        self.0.retain(|line| FactsFile(line).first(fact).is_none());
    }

    /// The line goes first, since only the start of a long file is read.
    pub fn add(&mut self, fact: Fact, value: &str) {
        let value = value.replace('\n', " ");
        self.0.insert(0, format!("{}={value}", fact.name()));
    }

    pub fn set(&mut self, fact: Fact, value: &str) {
        self.remove(fact);
        self.add(fact, value);
    }

    /// Puts other facts about the branch's commits in the place of the wrapper's.
    pub fn replace_commits(&mut self, facts: &str) {
        for fact in [Fact::Head, Fact::Base, Fact::Size, Fact::Commit] {
            self.remove(fact);
        }
        self.0.extend(facts.lines().map(String::from));
    }
}

impl std::fmt::Display for FactsEdit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

#[derive(Clone, Copy)]
struct FactsFile<'a>(&'a str);

impl<'a> FactsFile<'a> {
    fn all(self, fact: Fact) -> impl Iterator<Item = &'a str> {
        self.0
            .lines()
            .filter_map(move |line| line.strip_prefix(fact.name())?.strip_prefix('='))
    }

    fn first(self, fact: Fact) -> Option<&'a str> {
        self.all(fact).next()
    }

    fn message(self, fact: Fact) -> Option<String> {
        self.first(fact).map(sanitize)
    }

    fn trouble(self) -> Option<NodeTrouble> {
        if let Some(message) = self.message(Fact::PreflightFailed) {
            return Some(NodeTrouble::new(NodeTroubleKind::Unfit, message));
        }
        let message = self.message(Fact::CheckoutFailed)?;
        Some(NodeTrouble::new(NodeTroubleKind::Checkout, message))
    }

    fn setup_failure(self) -> Option<SetupFailure> {
        let message = self.all(Fact::SetupFailed).last()?;
        (!message.is_empty()).then(|| SetupFailure {
            message: sanitize(message),
            is_blameless: self.first(Fact::Blameless).is_some(),
        })
    }

    fn branch(self) -> Option<Branch> {
        let name = self.first(Fact::Branch)?;
        if !name.starts_with(Branch::PREFIX) {
            return None;
        }
        // These may come from another machine, and become arguments of git on this one.
        let ids = self.all(Fact::Head).chain(self.all(Fact::Base));
        let commit_ids = self
            .all(Fact::Commit)
            .filter_map(|line| line.split(' ').next());
        let mut characters = ids.chain(commit_ids).flat_map(str::chars);
        if !characters.all(|character| character.is_ascii_hexdigit()) {
            return None;
        }
        let size = self.first(Fact::Size).unwrap_or_default();
        let commits = self.all(Fact::Commit).filter_map(|line| self.commit(line));
        let left_out = self.all(Fact::LeftOut).take(MOST_LEFT_OUT);
        Some(Branch {
            name: name.into(),
            repository: self.first(Fact::Repository)?.into(),
            is_here: self.first(Fact::IsHere).is_some(),
            main: self.first(Fact::MainBranch)?.into(),
            head: self.first(Fact::Head)?.into(),
            base: self.first(Fact::Base).unwrap_or_default().into(),
            worktree: self.first(Fact::Worktree).unwrap_or_default().into(),
            commits: commits.collect(),
            left_out: left_out.map(sanitize).collect(),
            is_uncommitted: self.first(Fact::Uncommitted).is_some(),
            had_given_files: self.first(Fact::GivenFiles).is_some(),
            files: number_before("file", size).unwrap_or(0),
            insertions: number_before("insertion", size).unwrap_or(0),
            deletions: number_before("deletion", size).unwrap_or(0),
        })
    }

    fn commit(self, line: &str) -> Option<BranchCommit> {
        let (id, subject) = line.split_once(' ')?;
        Some(BranchCommit {
            id: id.into(),
            subject: redact(&without_cut_word(subject.trim())).into(),
            is_private: self.all(Fact::PrivateCommit).any(|private| private == id),
        })
    }
}

/// Git cuts a long subject and ends it in two dots. Half of a secret would not be recognised and
/// redacted, so the word that was cut is dropped.
fn without_cut_word(subject: &str) -> String {
    match subject.strip_suffix("..") {
        Some(start) if !start.ends_with('.') => {
            let (whole_words, _) = start.rsplit_once(' ').unwrap_or_default();
            format!("{whole_words} …")
        }
        _ => subject.to_owned(),
    }
}

/// Reads one number of a [`Fact::Size`]. Git leaves out those that are zero.
fn number_before(noun: &str, size: &str) -> Option<usize> {
    let part = size.split(',').find(|part| part.contains(noun))?;
    part.split_whitespace().next()?.parse().ok()
}

/// Makes a message safe to store and show: without secrets, and not too long.
fn sanitize(message: &str) -> String {
    excerpt(&redact(message), LONGEST_MESSAGE)
}
