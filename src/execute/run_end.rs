//! Reads what a run left in its folder, and keeps the record of how its node is faring.

use super::{Result, Session};
use crate::{
    agent::Agent,
    clock,
    flow::{self, Circumstances, Facts},
    model::{
        Branch, Event, EventKind, Job, Outcome, Output, Remains, Rest, Run, RunEnd, RunId, RunKind, Scope, Site,
        secrets::redact,
    },
    node::Folder,
    store::setting,
};

/// An agent names its session first and gives its result last, so a long stream is read only at its ends.
const HEAD_BYTES: u64 = 16 << 10;
const TAIL_BYTES: u64 = 512 << 10;
const TRANSCRIPT_LINES: usize = 30;

/// What is needed to read a run's remains.
pub struct Ended<'a> {
    pub run: RunId,
    pub node: &'a str,
    pub kind: RunKind,
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
}

impl Session {
    /// The agent that does a run, if one does.
    pub fn agent_of(&self, run: RunId, node: &str, kind: RunKind) -> Option<Agent> {
        match Folder::of(&self.paths.runs(), run).facts() {
            Some(facts) => Facts(&facts).agent(),
            None => self.config.node(node)?.agent.filter(|_| kind != RunKind::Check),
        }
    }

    /// What a run came to, by its remains, its agent's events and its wrapper's facts.
    pub fn conclude(&self, ended: &Ended, remains: &Remains) -> RunEnd {
        let folder = Folder::of(&self.paths.runs(), ended.run);
        let facts = folder.facts().unwrap_or_default();
        let offset = Facts(&facts).offset().unwrap_or_else(|| *clock::local(remains.at).fixed_offset().offset());
        let (now, mut remains) = (remains.at.with_timezone(&offset), remains.clone());
        let account = self.agent_of(ended.run, ended.node, ended.kind).map(|agent| {
            let stream = ends_of_output(&folder);
            remains.output_tail = last_lines(&redact(&agent.transcript(&stream)));
            agent.read(&stream, now)
        });
        let seen = Circumstances {
            kind: ended.kind,
            account,
            facts: Facts(&facts),
            limit_patterns: self.config.node(ended.node).map_or(&[], |node| &node.limit_patterns),
            earlier: ended.earlier,
            now,
        };
        let mut end = flow::interpret(ended.kind, remains.clone());
        flow::weigh(&mut end, &remains, &seen);
        self.follow_moves_during(ended.run, ended.node, &mut end);
        for path in folder.outputs().files {
            if path != Branch::DIFF && !end.report.outputs.iter().any(|output| output.path() == Some(&path)) {
                end.report.outputs.push(Output::File { path });
            }
        }
        end
    }

    /// Rests a node that is in trouble or keeps failing, and clears the record of one that works.
    pub(super) fn note_health(&mut self, run: &Run, job: Option<&Job>, end: &RunEnd) -> Result<()> {
        let mut health = self.store.get(setting::HEALTH)?;
        let project = self.snapshot.board.get(run.task).and_then(|entry| self.project_of(entry));
        let flow = job.and_then(|job| self.policy.flows.for_job(job).ok());
        let site = Site {
            step: flow.and_then(|flow| flow.commanded_step(flow.position(&run.step)?)),
            node: &run.node,
            account: self.config.node(&run.node).and_then(|node| node.account.as_deref()),
            project: project.map(|project| project.name.as_str()),
            started: run.started,
        };
        let rest = match &end.outcome {
            Outcome::Interrupted(trouble) => health.note_trouble(&site, trouble, self.now),
            Outcome::Cancelled | Outcome::NeverStarted => return Ok(()),
            _ if !run.kind.is_work() => return Ok(()),
            Outcome::Failed(failure) => {
                health.note_failure(&site, run.task, &failure.message, self.config.dispatch.breaker.get(), self.now)
            }
            _ => {
                health.note_success(&site);
                None
            }
        };
        let news = rest.map(announcement);
        self.store.set(setting::HEALTH, &health)?;
        let Some(news) = news else { return Ok(()) };
        self.log(Event::new(self.now, EventKind::Trouble, news).about(run.task, &run.task_id).in_run(run.id))
    }

    /// Ends rests early, because a person may have put things right. It must be called in a transaction.
    pub fn end_rests(&self, which: fn(&Rest) -> bool) -> Result<()> {
        let mut health = self.store.get(setting::HEALTH)?;
        health.rests.retain(|rest| !which(rest));
        Ok(self.store.set(setting::HEALTH, &health)?)
    }
}

/// Who rests, until when, and why.
pub fn announcement(rest: &Rest) -> String {
    let who = match &rest.scope {
        Scope::Everywhere => "every node rests".to_owned(),
        Scope::Account(account) => format!("the nodes of the account {account} rest"),
        Scope::Node(node) => format!("{node} rests"),
        Scope::Checkout { node, project } => format!("{node} rests from {project}"),
        Scope::Step { node, step, .. } => format!("{node} rests from the step `{step}`"),
    };
    let until = clock::local(rest.until).format("%Y-%m-%d %H:%M");
    format!("{who} until {until}, or until `autopilot resume`: {}", rest.cause)
}

/// Whole lines from the start and the end of a run's output.
fn ends_of_output(folder: &Folder) -> String {
    let read =
        |offset, most| String::from_utf8_lossy(&folder.read_output(offset, most).unwrap_or_default()).into_owned();
    let (start, length) = (folder.output_start(), folder.output_length());
    if length.saturating_sub(start) <= HEAD_BYTES + TAIL_BYTES {
        return read(start, HEAD_BYTES + TAIL_BYTES);
    }
    let (head, tail) = (read(start, HEAD_BYTES), read(length - TAIL_BYTES, TAIL_BYTES));
    let (head, tail) = (head.rsplit_once('\n').unwrap_or_default().0, tail.split_once('\n').unwrap_or_default().1);
    format!("{head}\n{tail}")
}

fn last_lines(transcript: &str) -> String {
    let lines = transcript.lines().skip(transcript.lines().count().saturating_sub(TRANSCRIPT_LINES));
    lines.map(|line| format!("{line:.300}\n")).collect()
}
