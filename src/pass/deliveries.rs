//! Work on branches: it waits for a merge or a person's word, and is cleared away only once it is merged.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use super::{Result, Session, decisions};
use crate::{
    config::{self, expand_home},
    model::{
        Branch, Delivery, Ending, EndingKind, Entry, EventKind, Job, Status, TaskKey,
        secrets::redact,
        text::{excerpt, word},
    },
    node::Node,
};

const SURVEYOR: &str = concat!(include_str!("worktree/shared.sh"), include_str!("worktree/survey.sh"));
/// Time enough for a fetch.
const SURVEY_TIMEOUT: Duration = Duration::from_secs(60);
/// Their names must fit on a command line. Any more are taken one by one.
const MOST_TIDIED_AT_ONCE: usize = 1_000;

/// A repository to look for merges in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    /// Absent for the user's checkout on this machine, where another node's work may be merged.
    node: Option<String>,
    directory: String,
    remote: String,
    main: String,
}

/// The branches to ask a checkout about, a line for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    lines: BTreeMap<String, Line>,
}

#[derive(Clone, Debug, PartialEq)]
struct Line {
    task: TaskKey,
    head: String,
    wish: Wish,
}

/// What is to be done with a branch that is found to be merged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Wish {
    Tidy,
    Keep,
    /// It is another node's, and one of its name in this checkout means nothing.
    Look,
}

/// What a checkout said.
#[derive(Debug)]
pub struct Surveyed {
    pub checkout: Checkout,
    pub survey: Survey,
    answer: String,
}

impl Surveyed {
    fn said(&self, word: &'static str) -> impl Iterator<Item = &str> {
        self.answer.lines().filter_map(move |line| line.strip_prefix(word)?.strip_prefix(' '))
    }

    /// Names the state of the checkout's branches.
    pub fn seen(&self) -> &str {
        self.said("seen").next().unwrap_or_default()
    }
}

impl Session {
    /// Remembers the branch of a job that is ending. If finished work is on it, says what the task now waits for.
    pub(super) fn deliver(&self, job: &Job, ending: &Ending) -> Result<Option<String>> {
        let Some((node, branch)) = job.branch() else { return Ok(None) };
        let project = self.snapshot.board.get(job.task).and_then(|entry| self.project_of(entry));
        let is_finished = matches!(ending.kind, EndingKind::Done | EndingKind::AlreadyDone);
        let waits = is_finished && job.has_commits();
        let decisions = if waits { decisions::of_job(self, job) } else { Vec::new() };
        let earlier = self.snapshot.standing(job.task).delivery.as_ref().filter(|_| !is_finished);
        let objection = earlier.and_then(|earlier| earlier.objection.clone());
        let (node, project, branch) = (node.into(), project.map(|project| project.name.clone()), branch.clone());
        let work = Delivery { node, project, branch, merged: false, removed: false, objection, decisions };
        let request = waits.then(|| work.request());
        self.store.update_standing(job.task, |standing| standing.delivery = Some(work.into()))?;
        Ok(request)
    }

    /// Ticks a task whose work is on a branch. `how` tells the log why.
    pub fn accept_work(&mut self, index: usize, how: &str) -> Result<()> {
        self.mark(index, Status::Done, None)?;
        self.log_about(index, EventKind::Done, how)
    }

    /// Reopens a task whose work is on a branch. Its next job goes on from there, and is told the reason.
    pub fn send_back(&mut self, index: usize, reason: &str) -> Result<()> {
        let now = self.now;
        self.store.update_standing(self.snapshot.board[index].key, |standing| {
            standing.release(now);
            standing.delivery.iter_mut().for_each(|work| work.objection = Some(redact(reason).into()));
        })?;
        self.mark(index, Status::Open, None)?;
        self.log_about(index, EventKind::Command, format!("sent back: {}", excerpt(reason, 200)))
    }

    /// What work on `node` is told, if a person has sent the task's earlier work back.
    pub(super) fn objection(&self, entry: &Entry, node: &config::Node) -> Option<String> {
        let work = self.snapshot.standing(entry.key).delivery.as_deref()?;
        let (reason, site) = (work.objection.as_ref()?, node.worktree_site());
        let is_here = !work.removed
            && work.project.as_ref() == self.project_of(entry).map(|project| &project.name)
            && site.is_some()
            && self.config.node(&work.node).is_some_and(|holder| holder.worktree_site() == site);
        let place = if is_here { "is on your branch" } else { "was left elsewhere, so it must be done again here" };
        Some(format!("\n## Sent back\n\nThe earlier work on this task {place}. A person sent it back:\n\n{reason}\n"))
    }

    /// What is to be asked of each checkout that holds a branch, or may have merged one.
    pub fn surveys(&self) -> BTreeMap<Checkout, Survey> {
        let (snapshot, mut surveys) = (&self.snapshot, BTreeMap::<Checkout, Survey>::new());
        for (&task, work) in snapshot.standings.iter().filter_map(|(task, it)| Some((task, it.delivery.as_deref()?))) {
            let entry = snapshot.board.get(task);
            let is_over = entry.is_none_or(|entry| snapshot.status(entry).is_closed());
            let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
            if work.removed || snapshot.jobs.contains_key(&task) || !(is_over || is_waiting) {
                continue;
            }
            let project = work.project.as_deref().and_then(|name| self.config.project(name));
            let mut ask = |node: Option<&String>, directory: &str, wish: Wish| {
                let remote = project.and_then(|project| project.push.clone()).unwrap_or_default();
                let main = work.branch.main.clone();
                let checkout = Checkout { node: node.cloned(), directory: directory.into(), remote, main };
                let line = Line { task, head: work.branch.head.clone(), wish };
                surveys.entry(checkout).or_default().lines.insert(work.branch.name.clone(), line);
            };
            let node = self.config.node(&work.node);
            if node.is_some_and(|node| self.contact(node).is_none_or(|contact| contact.is_reachable())) {
                ask(Some(&work.node), &work.branch.repository, if is_over { Wish::Tidy } else { Wish::Keep });
            }
            let here = self.paths.root.join(project.map(|project| expand_home(&project.path)).unwrap_or_default());
            if node.is_none_or(|node| node.kind.is_remote()) && !work.merged && work.holds_work() && here.is_dir() {
                ask(None, &here.to_string_lossy(), Wish::Look);
            }
        }
        surveys
    }

    /// Asks a checkout. It skips what the `last` survey asked, if it is still as `seen` then. No answer changes nothing.
    pub fn survey(
        &self,
        checkout: Checkout,
        survey: Survey,
        last: &Survey,
        seen: &str,
    ) -> impl Future<Output = Surveyed> + use<> {
        let settings = checkout.node.as_ref().and_then(|name| self.config.node(name));
        let node = settings.map_or_else(|| Node::here(&self.paths), |settings| Node::new(settings, &self.paths));
        let (old, new): (Vec<_>, Vec<_>) =
            survey.lines.iter().partition(|&(name, line)| last.lines.get(name) == Some(line));
        let mut command =
            ["/bin/sh", "-c", SURVEYOR, "sh", &checkout.remote, &checkout.main, seen].map(String::from).to_vec();
        let to_tidy = new.iter().filter(|(_, line)| line.wish == Wish::Tidy).take(MOST_TIDIED_AT_ONCE);
        command.extend(to_tidy.map(|(name, _)| format!("refs/heads/{name}")));
        let lines = old.iter().map(|line| (line, "old")).chain(new.iter().map(|line| (line, "new")));
        let input: String =
            lines.map(|((name, line), age)| format!("{name} {} {} {age}\n", line.head, word(line.wish))).collect();
        async move {
            let output = node.exec(&command, &checkout.directory, input.as_bytes(), SURVEY_TIMEOUT).await;
            let output = output.inspect_err(|error| tracing::debug!("no survey of {}: {error}", checkout.directory));
            let answer = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
            Surveyed { checkout, survey, answer }
        }
    }

    /// Removes a branch that no task has, with its worktree, unless it holds unmerged work.
    pub async fn clear_away(&self, node: &str, branch: &Branch) {
        let Branch { name, repository: directory, main, head, .. } = branch.clone();
        let checkout = Checkout { node: Some(node.into()), directory, remote: String::new(), main };
        let lines = [(name, Line { task: TaskKey::default(), head, wish: Wish::Tidy })].into();
        self.survey(checkout, Survey { lines }, &Survey::default(), "").await;
    }

    /// Stores what was merged or removed. The planner then ticks what waited for that.
    pub fn record_survey(&self, surveyed: &Surveyed) -> Result<()> {
        for word in ["merged", "removed"] {
            for Line { task, head, .. } in surveyed.said(word).filter_map(|branch| surveyed.survey.lines.get(branch)) {
                self.store.update_standing(*task, |standing| {
                    // A later job may have added to the branch since the question was put.
                    if let Some(work) = standing.delivery.as_mut().filter(|work| work.branch.head == *head) {
                        *(if word == "merged" { &mut work.merged } else { &mut work.removed }) = true;
                    }
                })?;
            }
        }
        Ok(())
    }
}
