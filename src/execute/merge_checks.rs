//! Asks checkouts which jobs' branches are merged, or no longer so. `worktree/survey.sh` is the other end.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::Serialize;

use crate::{
    config::expand_home,
    git::Repository,
    model::{Branch, Delivery, Digest, Ending, EndingKind, Event, EventKind, TaskKey, Time, text::word},
    node::Node,
    pass::{Result, Session, outfit::SURVEYOR},
    plan::predecessors,
};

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
    /// The commit that its work builds on. Absent if it has no commits.
    base: Option<String>,
    /// The commit of the main branch in which this checkout was seen to have the work.
    landing: Option<String>,
    /// Present once its task has been reopened, since its merge was undone.
    lost_landing: Option<String>,
    wish: Wish,
    worktree: String,
}

/// What is to be done with a branch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Wish {
    /// Remove it with its worktree, if it is merged.
    Tidy,
    /// Say whether it is merged. Bring it back if its merge has been undone, and keep it fit to be merged.
    Keep,
    /// Only say whether its commits are merged. It may be another node's, so a branch of its name means nothing.
    Look,
    /// Bring it back, since its merge has been undone in another checkout.
    Restore,
    /// Say whether a person has committed the work that its job could not, and has merged that.
    AwaitCommit,
    /// Delete the refs and the build output that have been kept since it was moved or removed.
    Forget,
}

/// What a checkout said.
#[derive(Debug)]
pub struct Surveyed {
    pub checkout: Checkout,
    pub survey: Survey,
    answer: String,
}

impl Survey {
    /// The tasks whose commits it asks about.
    pub fn tasks(&self) -> impl Iterator<Item = TaskKey> {
        self.lines.values().filter(|line| line.base.is_some()).map(|line| line.task)
    }
}

impl Surveyed {
    /// Names the state of the checkout's branches.
    pub fn seen(&self) -> &str {
        self.answer.lines().find_map(|line| line.strip_prefix("seen ")).unwrap_or_default()
    }
}

impl Line {
    fn new(task: TaskKey, branch: &Branch, wish: Wish) -> Self {
        Self {
            task,
            head: branch.head.clone(),
            base: branch.base(),
            landing: None,
            lost_landing: None,
            wish,
            worktree: branch.worktree.clone(),
        }
    }

    fn written(&self, name: &str, age: &str) -> String {
        let base = self.base.as_deref().unwrap_or("-");
        let lost_landing = self.lost_landing.as_ref().map(|commit| format!("lost:{commit}"));
        let landing = self.landing.as_deref().or(lost_landing.as_deref()).unwrap_or("-");
        format!("{name} {} {base} {landing} {} {age} {}\n", self.head, word(self.wish), self.worktree)
    }
}

/// What the node that has a branch is asked, if anything. `is_over` says that the task is closed or gone.
fn wish_on_node(work: &Delivery, is_over: bool, is_waiting: bool, now: Time) -> Option<Wish> {
    let has_landed_there = work.landing.as_ref().is_some_and(|landing| landing.is_on_node);
    if work.is_past_grace(now) {
        Some(Wish::Forget)
    } else if work.removed && is_waiting && !work.merged {
        Some(Wish::Restore)
    } else if is_over && !work.removed {
        Some(Wish::Tidy)
    } else if has_landed_there || (is_waiting && work.branch.has_change() && !work.removed) {
        Some(Wish::Keep)
    } else {
        None
    }
}

impl Session {
    /// What is to be asked of each checkout that holds a branch, or may have merged one.
    pub fn surveys(&self) -> BTreeMap<Checkout, Survey> {
        let snapshot = &self.snapshot;
        let mut surveys = BTreeMap::<Checkout, Survey>::new();
        for (task, work) in snapshot.deliveries() {
            let is_settled = work.removed && work.landing.is_none() && (work.merged || work.branch.commits.is_empty());
            if is_settled || snapshot.jobs.contains_key(&task) {
                continue;
            }
            let entry = snapshot.board.get(task);
            let is_over = entry.is_none_or(|entry| snapshot.status(entry).is_closed());
            let is_waiting = entry.is_some_and(|entry| snapshot.unmerged(entry).is_some());
            let project = work.project.as_deref().and_then(|name| self.config.project(name));
            let mut ask = |node: Option<&String>, directory: &str, wish: Wish| {
                let remote = project.and_then(|project| project.push.clone()).unwrap_or_default();
                let main = work.branch.main.clone();
                let checkout = Checkout { node: node.cloned(), directory: directory.into(), remote, main };
                let landing = work.landing.as_ref().filter(|landing| landing.is_on_node == node.is_some());
                let landing = landing.map(|landing| landing.commit.clone());
                let lost_landing = work.lost_landing.clone().filter(|_| !work.is_undone);
                let line = Line { landing, lost_landing, ..Line::new(task, &work.branch, wish) };
                surveys.entry(checkout).or_default().lines.insert(work.branch.name.clone(), line);
            };

            let node = self.config.node(&work.node);
            let is_reachable = node.is_some_and(|node| self.contact(node).is_none_or(|contact| contact.is_reachable()));
            let awaits_commit = work.branch.is_uncommitted && entry.is_some_and(|entry| snapshot.awaits_reply(entry));
            let wish =
                if awaits_commit { Some(Wish::AwaitCommit) } else { wish_on_node(work, is_over, is_waiting, self.now) };
            if let Some(wish) = wish.filter(|_| is_reachable) {
                ask(Some(&work.node), &work.branch.repository, wish);
            }
            let may_change_here = match &work.landing {
                Some(landing) => !landing.is_on_node && !work.is_past_grace(self.now),
                None => (is_over || is_waiting) && !work.merged && !work.removed && work.branch.has_change(),
            };
            if may_change_here && node.is_none_or(|node| node.kind.is_remote()) {
                let here = self.paths.root.join(project.map(|project| expand_home(&project.path)).unwrap_or_default());
                if here.is_dir() {
                    ask(None, &here.to_string_lossy(), Wish::Look);
                }
            }
        }
        surveys
    }

    /// Changes when a branch moves in a checkout on this machine. It starts no git.
    pub fn stamp_of(&self, checkout: &Checkout) -> Option<Digest> {
        let node = checkout.node.as_ref().and_then(|name| self.config.node(name));
        if node.is_some_and(|node| node.kind.is_remote()) {
            return None;
        }
        let repository = Repository::around(checkout.directory.as_ref(), self.config.git.timeout)?;
        Some(repository.stamp(Some(&checkout.main)))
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
            ["/bin/sh", "-c", &SURVEYOR, "sh", &checkout.remote, &checkout.main, seen].map(String::from).to_vec();
        let empty = new.iter().filter(|(_, line)| line.wish == Wish::Tidy && line.base.is_none());
        command.extend(empty.take(MOST_TIDIED_AT_ONCE).map(|(name, _)| format!("refs/heads/{name}")));
        let lines = old.iter().map(|line| (line, "old")).chain(new.iter().map(|line| (line, "new")));
        let input: String = lines.map(|((name, line), age)| line.written(name, age)).collect();
        async move {
            let output = node.exec(&command, &checkout.directory, input.as_bytes(), SURVEY_TIMEOUT).await;
            let output = output.inspect_err(|error| tracing::debug!("no survey of {}: {error}", checkout.directory));
            let answer = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
            Surveyed { checkout, survey, answer }
        }
    }

    /// Removes a branch that no task has, with its worktree, unless it holds unmerged work.
    pub async fn clear_away(&self, node: &str, branch: &Branch) {
        let directory = branch.repository.clone();
        let checkout =
            Checkout { node: Some(node.into()), directory, remote: String::new(), main: branch.main.clone() };
        let lines = [(branch.name.clone(), Line::new(TaskKey::default(), branch, Wish::Tidy))].into();
        self.survey(checkout, Survey { lines }, &Survey::default(), "").await;
    }

    /// Asks whether the merges that open tasks build on still stand. It changes no checkout, so a daemon may be at work too.
    pub async fn confirm_merges(&mut self) -> Result<()> {
        let surveys = self.look(|session| Ok(session.surveys_of_groundwork()))?;
        for (checkout, survey) in surveys {
            let surveyed = self.survey(checkout, survey, &Survey::default(), "").await;
            self.transact(|session| session.record_survey(&surveyed))?;
        }
        Ok(())
    }

    fn surveys_of_groundwork(&self) -> BTreeMap<Checkout, Survey> {
        let snapshot = &self.snapshot;
        let board = &snapshot.board;
        let open = (0..board.entries().len()).filter(|&index| snapshot.status(&board[index]).is_open());
        let awaited: BTreeSet<_> = open.flat_map(|index| predecessors(board, index)).map(|at| board[at].key).collect();
        let mut surveys = self.surveys();
        for survey in surveys.values_mut() {
            survey
                .lines
                .retain(|_, line| line.landing.is_some() && line.wish != Wish::Forget && awaited.contains(&line.task));
            survey.lines.values_mut().for_each(|line| line.wish = Wish::Look);
        }
        surveys.retain(|_, survey| !survey.lines.is_empty());
        surveys
    }

    /// Stores what a checkout said. The planner then ticks what has been merged, and reopens what no longer is.
    pub fn record_survey(&mut self, surveyed: &Surveyed) -> Result<()> {
        let is_on_node = surveyed.checkout.node.is_some();
        let now = self.now;
        for answer in surveyed.answer.lines() {
            let mut words = answer.splitn(3, ' ');
            let news = words.next().unwrap_or_default();
            let branch = words.next().unwrap_or_default();
            let detail = words.next().unwrap_or_default();
            let Some(line) = surveyed.survey.lines.get(branch) else { continue };
            if matches!(news, "kept" | "built") {
                let node = surveyed.checkout.node.as_deref().unwrap_or_default();
                let message = if news == "kept" {
                    format!("what {branch} had besides its commits is kept in {detail} on {node}")
                } else {
                    let days = Delivery::GRACE_PERIOD.num_days();
                    format!("the build output of {branch} is in {detail} on {node}, and is deleted in {days} days")
                };
                self.log(Event::new(now, EventKind::Daemon, message))?;
                continue;
            }
            let is_waiting =
                self.snapshot.board.get(line.task).is_some_and(|entry| self.snapshot.unmerged(entry).is_some());
            self.store.update_standing(line.task, |standing| {
                // A later job may have added to the branch since the question was put.
                let Some(work) = standing.delivery.as_mut().filter(|work| work.branch.head == line.head) else {
                    return;
                };
                let request = work.request();
                match news {
                    "merged" => {
                        work.awaits_tick |= is_waiting && !work.merged;
                        work.note_merge(detail, is_on_node, now);
                    }
                    "committed" => {
                        work.note_commit_by_hand(detail, now);
                        if let Some(job) = standing.last_job.as_mut().filter(|_| work.merged) {
                            job.ending = Ending::new(EndingKind::Done, "you committed its work and merged it");
                        }
                    }
                    "undone" => work.note_undoing(),
                    "reapplied" => work.note_reapplying(detail),
                    "removed" => work.note_removal(now),
                    "restored" => work.removed = false,
                    "stays" => work.stays_because = Some(detail.into()),
                    "forgotten" => work.landing = None,
                    "moved" => work.note_move(detail),
                    "mergeable" => work.obstacle = None,
                    "deleted" => work.note_deletion(),
                    "declined" => work.note_empty_merge(),
                    "outdated" => work.note_failed_move(detail),
                    _ => {}
                }
                work.is_note_outdated |= work.request() != request;
            })?;
        }
        Ok(())
    }
}
