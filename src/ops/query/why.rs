//! The full reasoning for one task.

use chrono::NaiveDate;
use serde::Serialize;

use super::{finished_work::WorkStanding, inbox};
use crate::{
    flow::latest_flaky_check,
    model::{CodeVote, DecidedBy, Digest, Event, Status, TaskIx, Verdict, Vote, Work},
    ops::{RunView, TaskView, find, rows::row},
    session::{Result, Session},
    store::EventFilter,
};

/// How many of a task's runs and events are shown.
const RECENT: u32 = 20;

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub task: TaskView,
    pub status: Status,
    pub notes: String,
    pub opened: Option<NaiveDate>,
    pub revision: Digest,
    /// Which part of the gate gave the verdict, and on what grounds.
    pub decided_by: DecidedBy,
    pub grounds: String,
    pub work: Work,
    /// The ids of the tasks that a judge has put before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub judged_after: Vec<String>,
    /// The commands that settle what it waits for, in words.
    pub next: Option<String>,
    /// Says so if a check of its last job failed and then passed on the same files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<String>,
    #[serde(flatten)]
    pub standing: WorkStanding,
    pub votes: Vec<VoteView>,
    pub runs: Vec<RunView>,
    pub events: Vec<Event>,
}

#[derive(Debug, Serialize)]
pub struct VoteView {
    pub judge: String,
    pub verdict: Verdict,
    pub reason: String,
}

pub fn why(session: &mut Session, id: &str) -> Result<Explanation> {
    session.observe_and_read(|session| {
        let index = find::task_or_run(session, id)?;
        let entry = &session.snapshot().board[index];
        let row = row(session, index);
        let vote = |vote: &Vote| VoteView {
            judge: vote.judge.clone(),
            verdict: vote.verdict,
            reason: vote.reason.clone(),
        };
        let code_vote = |vote: &CodeVote| VoteView {
            judge: vote.judge.clone(),
            verdict: vote.verdict,
            reason: format!("by the code, {}", vote.reason),
        };
        let gate = session.gate();
        let mut votes: Vec<_> = gate.votes(entry).iter().map(vote).collect();
        votes.extend(gate.code_votes(entry).iter().map(code_vote));
        let board = &session.snapshot().board;
        let earlier = gate.order().by_judge(index).iter().map(|&at| &board[at]);
        let earlier = earlier.filter(|it| session.snapshot().status(it).is_unfinished());
        let events = session.store().events(EventFilter {
            after: 0,
            task: Some(entry.key),
            last: Some(RECENT),
        })?;
        Ok(Explanation {
            status: session.snapshot().status(entry),
            notes: entry.task.notes.clone(),
            opened: entry.opened,
            revision: entry.task.revision,
            decided_by: row.assessment.finding.source,
            grounds: row.assessment.finding.reason.to_string(),
            work: row.assessment.work,
            judged_after: earlier.map(|it| it.task.id.clone()).collect(),
            next: inbox::item(session, &row)?.map(|item| item.next_steps()),
            flaky: latest_flaky_check(&session.store().runs_of_last_job(entry.key)?),
            votes,
            standing: WorkStanding::of(session, entry.key)?,
            runs: session
                .store()
                .recent_runs(Some(entry.key), RECENT)?
                .into_iter()
                .map(|run| RunView::current(session, run))
                .collect(),
            events: events.into_iter().map(|(_, event)| event).collect(),
            task: TaskView::of(&session.snapshot().board, row),
        })
    })
}

/// What is happening to the task at `index` in the snapshot as it stands, open or not.
pub fn explain(session: &Session, index: TaskIx) -> TaskView {
    TaskView::of(&session.snapshot().board, row(session, index))
}

/// What is happening to a task, and whether that is about to change.
pub struct Forecast {
    pub task: TaskView,
    /// Whether a daemon is about to start the task or to have it judged.
    pub is_at_the_gate: bool,
}

pub fn forecast(session: &Session, index: TaskIx) -> Forecast {
    let snapshot = session.snapshot();
    let row = row(session, index);
    let backoff = snapshot.judge_backoffs.of(snapshot.board[index].key);
    let will_be_judged = row.assessment.awaits_judge && backoff.is_none();
    Forecast {
        is_at_the_gate: row.next_on.is_some() || will_be_judged,
        task: TaskView::of(&snapshot.board, row),
    }
}
