//! Starts a run on another machine with the commits that it needs, and brings its branch back
//! before its end is reported.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::{
    fetch::{Fetched, Known, fetch},
    named_files::add_named_files,
    send::send,
    side::{Error, Result, Side},
};
use crate::{
    clock,
    config::Paths,
    model::{Exit, Run, RunArtifacts, RunId, SentCommits, Transfer},
    node::{Folder, Node, RunSpec},
    worktree::protocol::{
        run_input::use_sent_commits,
        run_output::{Fact, FactsEdit, read_facts},
        transfer::Command,
    },
};

/// After a transfer that took longer than this, the task is gated again before its run starts.
const LONGEST_WITHOUT_GATE: Duration = Duration::from_secs(2);

/// Like [`Node::start`], and with the transfer that the spec asks for, if any.
pub fn start(node: &Node, paths: &Paths, spec: &RunSpec) -> BoxFuture<'static, RunArtifacts> {
    let Some(transfer) = spec.transfer.clone() else {
        return node.start(spec);
    };
    let run = RemoteRun::new(node, paths, spec.run, transfer);
    Box::pin(run.start(spec.clone()))
}

/// Like [`Node::adopt`], for a run that [`start`] may have started.
pub fn adopt(node: &Node, paths: &Paths, run: &Run) -> BoxFuture<'static, RunArtifacts> {
    let end = node.adopt(run);
    // A worker on this machine can write to its run's folder.
    let transfer = Folder::of(&paths.runs(), run.id).transfer();
    let Some(transfer) = transfer.filter(|_| node.is_remote()) else {
        return end;
    };
    let run = RemoteRun::new(node, paths, run.id, transfer);
    Box::pin(async move { run.finish(end.await).await })
}

struct RemoteRun {
    node: Node,
    here: Side,
    folder: Folder,
    transfer: Transfer,
}

impl RemoteRun {
    fn new(node: &Node, paths: &Paths, run: RunId, transfer: Transfer) -> Self {
        Self {
            node: node.clone(),
            here: Side::here(paths, &transfer),
            folder: Folder::of(&paths.runs(), run),
            transfer,
        }
    }

    async fn start(mut self, mut spec: RunSpec) -> RunArtifacts {
        let began = Instant::now();
        let sent = tokio::select! {
            sent = send(&self.here, &self.node, &spec.node, &self.transfer) => sent,
            () = self.node.cancellation(spec.run) => return without_start(Exit::NeverStarted),
        };
        let sent = match sent {
            Ok(sent) => sent,
            Err(error) => return self.refusal(error),
        };
        add_named_files(&self.here, &sent.main_commit, &mut spec).await;
        if began.elapsed() > LONGEST_WITHOUT_GATE && !self.node.may_still_start(spec.run).await {
            return without_start(Exit::NeverStarted);
        }
        use_sent_commits(&mut spec.environment, &sent);
        spec.directory = sent.directory.clone();
        self.transfer.sent = Some(sent);
        spec.transfer = Some(self.transfer.clone());
        let artifacts = self.node.start(&spec).await;
        self.finish(artifacts).await
    }

    /// The end of a run whose commits could not be sent.
    fn refusal(&self, error: Error) -> RunArtifacts {
        match error {
            Error::Unreachable(cause) => {
                self.node.report_failure(cause);
                without_start(Exit::NeverStarted)
            }
            Error::Unfit(cause) => {
                let cause = format!("its commits could not be sent: {cause}");
                without_start(Exit::StartFailed(cause))
            }
            Error::Obstacle(cause) => {
                let mut facts = FactsEdit::new("");
                facts.set(Fact::Obstacle, &cause);
                match self.folder.replace_facts(&facts.to_string()) {
                    Ok(()) => without_start(Exit::Code(1)),
                    Err(_) => without_start(Exit::StartFailed(cause)),
                }
            }
        }
    }

    /// Brings the branch back, and adds to the run's facts how that went.
    async fn finish(&self, mut artifacts: RunArtifacts) -> RunArtifacts {
        let (Some(branch), Some(sent)) = (&self.transfer.branch, &self.transfer.sent) else {
            return artifacts;
        };
        if matches!(artifacts.exit, Exit::NeverStarted | Exit::StartFailed(_)) {
            return artifacts;
        }
        let mut facts = FactsEdit::new(&self.folder.facts().unwrap_or_default());
        // These are not for the node to say.
        facts.remove(Fact::IsHere);
        if facts.has(Fact::Branch) {
            facts.set(Fact::Branch, branch);
            facts.set(Fact::MainBranch, &sent.main_branch);
        }
        note_set_aside(&mut facts, sent.set_aside.as_deref(), "on the node");
        let has_succeeded = artifacts.exit == Exit::Code(0);
        if let Err(error) = self.bring_back(sent, &mut facts, has_succeeded).await {
            let message = match error {
                Error::Obstacle(message) => message,
                error => format!("its commits could not be brought here: {error}"),
            };
            facts.add(Fact::Note, &message);
            facts.set(Fact::Obstacle, &message);
        }
        if let Err(error) = self.folder.replace_facts(&facts.to_string()) {
            artifacts.exit = Exit::StartFailed(format!("its facts can't be written: {error}"));
        }
        artifacts
    }

    async fn bring_back(
        &self,
        sent: &SentCommits,
        facts: &mut FactsEdit,
        has_succeeded: bool,
    ) -> Result<()> {
        let Some(fetched) = self.fetch_patiently(sent).await? else {
            return Ok(());
        };
        facts.set(Fact::IsHere, "yes");
        note_set_aside(facts, fetched.set_aside.as_deref(), "here");
        let Some(reported) = read_facts(&facts.to_string()).branch else {
            return Ok(());
        };
        // A person or another step has added to the branch.
        if reported.head != fetched.tip_here && !reported.commits.is_empty() {
            let mut arguments = vec![&*fetched.tip_here, &sent.main_commit];
            arguments.extend(sent.commits.iter().map(String::as_str));
            let described = self.here.ask(Command::Describe, &arguments).await?;
            facts.replace_commits(&String::from_utf8_lossy(&described.data));
        }
        let is_finished = has_succeeded && facts.has(Fact::Commit) && !facts.has(Fact::Unfinished);
        if is_finished
            && let Some(remote) = &self.transfer.push_remote
            && let Err(error) = self.here.ask(Command::Push, &[remote]).await
        {
            let note = format!("{} could not be pushed to {remote}: {error}", reported.name);
            facts.add(Fact::Note, &note);
        }
        Ok(())
    }

    /// Tries again after each break of the link, for as long as that takes.
    async fn fetch_patiently(&self, sent: &SentCommits) -> Result<Option<Fetched>> {
        let there = Side::on(&self.node, &sent.directory, &self.transfer);
        let commits = sent.commits.iter().chain(&sent.tip);
        let known = Known {
            main_commit: &sent.main_commit,
            sent_tip: sent.tip.as_deref(),
            commits: commits.chain([&sent.main_commit]).map(|id| &**id).collect(),
        };
        let mut failures: u32 = 0;
        loop {
            let lock = self.here.lock_branch().await;
            let fetched = fetch(&self.here, &there, &known).await;
            drop(lock);
            match fetched {
                Err(Error::Unreachable(cause)) => self.node.report_failure(cause),
                result => return result,
            }
            self.node.wait_to_call_again(failures).await;
            failures = failures.saturating_add(1);
        }
    }
}

fn note_set_aside(facts: &mut FactsEdit, folder: Option<&str>, machine: &str) {
    if let Some(folder) = folder {
        let note = format!(
            "The job's earlier worktree {machine} could not catch up with its branch. It is kept \
             in {folder}."
        );
        facts.add(Fact::Note, &note);
    }
}

fn without_start(exit: Exit) -> RunArtifacts {
    RunArtifacts {
        at: clock::now(),
        exit,
        result: None,
        output_tail: String::new(),
    }
}
