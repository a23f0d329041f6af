//! The promises of `docs/architecture.md`, checked against what the world knows to be true.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    judge::{Decision, topic},
    world::{WORKER, World, fakes},
};
use crate::{
    model::{Action, DecidedBy, Exit, RunId, RunKind, RunOutcome, Status},
    session::{PlannerState, Session},
};

/// How often each thing has happened, which shows that the checks had something to check.
#[derive(Debug, Default)]
pub struct Tally {
    pub starts: usize,
    pub closes: usize,
    pub crashes: usize,
    pub jumps: usize,
    pub judge_failures: usize,
    pub lost_runs: usize,
    pub comparisons: usize,
}

impl Tally {
    fn counts(&mut self) -> [&mut usize; 7] {
        let Self {
            starts,
            closes,
            crashes,
            jumps,
            judge_failures,
            lost_runs,
            comparisons,
        } = self;
        [
            starts,
            closes,
            crashes,
            jumps,
            judge_failures,
            lost_runs,
            comparisons,
        ]
    }

    pub fn add(&mut self, other: &mut Self) {
        self.counts()
            .into_iter()
            .zip(other.counts())
            .for_each(|(sum, count)| *sum += *count);
    }

    pub fn has_everything(&mut self) -> bool {
        self.counts().iter().all(|count| **count > 0)
    }
}

pub fn marker(line: &str) -> char {
    line.trim_start().chars().nth(3).unwrap_or_default()
}

/// A text without what we may change: the markers and our notes.
pub fn without_ours(text: &str) -> String {
    static NOTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" \(autopilot [^()\n]*\)").unwrap());
    static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^( *)- \[.\]").unwrap());
    MARKER
        .replace_all(&NOTE.replace_all(text, ""), "$1- [ ]")
        .into()
}

impl World {
    /// Called after each pass, however it ended.
    pub fn check(&mut self, session: &mut Session) {
        for event in session
            .store()
            .events(crate::store::EventFilter {
                after: self.events,
                ..Default::default()
            })
            .unwrap()
        {
            self.events = event.0;
            let crate::model::Event {
                kind,
                task_id,
                task,
                run,
                message,
                ..
            } = event.1;
            self.tell(format!(
                "    {kind:?} {} {task:?} {run:?} {message}",
                task_id.unwrap_or_default()
            ));
        }
        for run in fakes(|fakes| std::mem::take(&mut fakes.begun)) {
            self.check_a_start(session, run);
        }
        self.check_the_closes(session);
        self.check_the_text();
    }

    fn is_marked_by_hand(&self, line: &str, with: char) -> bool {
        marker(line) == with
            && !line.contains("(autopilot")
            && topic(line)
                .is_some_and(|it| self.marked.contains(&(it, with)) && !self.kept.contains_key(&it))
    }

    fn killer(&self, topic: u32) -> Option<Decision> {
        Decision::killer(self.decisions.iter().copied(), topic)
    }

    fn check_a_start(&mut self, session: &Session, id: RunId) {
        let run = session
            .store()
            .run(id)
            .unwrap()
            .expect("the intent is committed before the start");
        let task = &session
            .snapshot()
            .board
            .get(run.task)
            .expect("its task is in the list")
            .task;
        let topic = topic(&task.title).unwrap();
        let earlier: Vec<_> = self
            .started
            .iter()
            .filter(|(_, (_, other))| *other == topic)
            .collect();
        let allowed = 1 + self.extra.get(&topic).unwrap_or(&0);
        let finished = fakes(|fakes| {
            assert_eq!(
                fakes.runs[&id].command,
                [WORKER],
                "text has reached a command line"
            );
            assert!(
                !fakes.runs[&id].prompt.contains("#private"),
                "a worker was shown a private task"
            );
            let live = earlier
                .iter()
                .filter(|(run, _)| fakes.runs[run].artifacts.is_none());
            assert!(
                live.clone().all(|(_, (key, _))| *key != run.task),
                "{id} began beside another run of its task"
            );
            assert!(
                live.count() < allowed,
                "{id} began beside another run of the same work"
            );
            earlier
                .iter()
                .filter(|(run, _)| {
                    fakes.runs[run]
                        .artifacts
                        .as_ref()
                        .is_some_and(|it| it.exit == Exit::Code(0))
                })
                .map(|(run, _)| **run)
                .collect::<Vec<_>>()
        });
        let is_final = |id: &&RunId| {
            let run = session.store().run(**id).unwrap();
            run.is_some_and(|run| {
                (run.kind == RunKind::Check || session.config().verify.is_none())
                    && run.outcome() == Some(&RunOutcome::Done)
            })
        };
        assert!(
            finished.iter().filter(is_final).count() < allowed,
            "{id} repeats finished work"
        );
        self.started.insert(id, (run.task, topic));
        self.tally.starts += 1;
        assert!(!self.is_paused, "{id} began during a pause");
        if run.kind == RunKind::Check {
            return;
        }
        let saved = self
            .saved
            .as_deref()
            .expect("nothing starts while the list is missing");
        assert!(
            !self.is_marked_by_hand(saved.lines().nth(task.line as usize - 1).unwrap(), '-'),
            "{id} was cancelled"
        );
        let standing = self
            .killer(topic)
            .filter(|killer| self.kept.get(&topic) < Some(&killer.number));
        assert_eq!(standing, None, "{id} began on a dead task");
        assert!(
            self.judged.iter().any(|text| text.contains(&task.title)),
            "{id} began on words that no judge has read"
        );
        assert!(
            !task.attributes.private && task.attributes.hold.is_none(),
            "{id} began on a task that is not ours"
        );
        assert!(
            task.attributes.premises.is_empty() || self.probed == Some(true),
            "{id} began on an unknown premise"
        );
    }

    fn check_the_closes(&mut self, session: &Session) {
        let closed = std::mem::take(&mut self.closed);
        for (key, state) in session
            .store()
            .task_states(crate::model::Time::MIN_UTC)
            .unwrap()
        {
            let Some(close_info) = state
                .close_info()
                .filter(|it| it.finding.source == DecidedBy::Judge)
            else {
                continue;
            };
            self.closed.push(key);
            if let Some(entry) = session
                .snapshot()
                .board
                .get(key)
                .filter(|_| !closed.contains(&key))
            {
                let killer = self.killer(topic(&entry.task.title).unwrap());
                assert!(
                    killer.is_some(),
                    "{} was closed, and it is alive",
                    entry.task.id
                );
                let quote = &close_info.finding.evidence[0].quote;
                assert!(
                    self.decisions.iter().any(|it| it.text() == *quote),
                    "no decision says {quote:?}"
                );
                self.tally.closes += 1;
            }
        }
    }

    pub fn check_the_text(&self) {
        let (list, saved) = (self.list(), self.saved.as_deref().unwrap_or_default());
        assert_eq!(without_ours(&list), without_ours(saved));
        for (now, saved) in list.lines().zip(saved.lines()) {
            // A tick on a task that has a job may be its worker's, which settles nothing.
            let has_run = self
                .started
                .values()
                .any(|&(_, ran)| Some(ran) == topic(saved));
            let is_final = self.is_marked_by_hand(saved, '-')
                || (self.is_marked_by_hand(saved, 'x') && !has_run);
            assert!(
                !is_final || marker(now) == marker(saved),
                "the user's marker was lost: {saved}"
            );
        }
    }

    pub fn check_the_end(&mut self, session: &mut Session) {
        self.check_the_views(session);
        for &id in self.started.keys() {
            // The clock may have jumped past the time for which it is kept.
            let Some(run) = session.store().run(id).unwrap() else {
                continue;
            };
            let exit = fakes(|fakes| fakes.runs[&id].artifacts.clone())
                .unwrap()
                .exit;
            let is_true = match (&exit, run.outcome()) {
                (
                    Exit::Code(0),
                    Some(RunOutcome::Done | RunOutcome::AlreadyDone | RunOutcome::NeedsInput),
                ) => true,
                (Exit::Cancelled, outcome) => outcome == Some(&RunOutcome::Cancelled),
                (exit, outcome) => {
                    *exit != Exit::Code(0) && matches!(outcome, Some(RunOutcome::Failed(_)))
                }
            };
            assert!(
                is_true,
                "{id} ended with {exit:?}, and is recorded as {:?}",
                run.outcome()
            );
        }
    }
}

/// Something that has neither ended nor been left to a person.
pub fn unsettled(session: &Session, planner_state: &PlannerState) -> Option<String> {
    let (snapshot, rows) = (session.snapshot(), session.plan(planner_state).rows);
    let row = rows.iter().find(|row| {
        let (finding, entry) = (&row.assessment.finding, &snapshot.board[row.task]);
        let is_up_to_a_person = finding.verdict.is_adverse()
            || snapshot.status(entry) == Status::Waiting
            || [
                "HOLD",
                "is open again",
                "two tasks have the id",
                "ends its job",
                "wait for each other",
            ]
            .iter()
            .any(|words| row.reason.contains(words));
        // Whatever it waits for has a row of its own.
        let is_up_to_another = ["its parent", "subtask", "GS-", "the same target"]
            .iter()
            .any(|words| row.reason.contains(words));
        match row.action {
            Action::Skip => false,
            Action::Hold => !is_up_to_a_person && !is_up_to_another,
            Action::Wait => !is_up_to_another,
            Action::Dispatch | Action::Close => true,
        }
    });
    let row = row.map(|row| format!("{}: {}", snapshot.board[row.task].task.id, row.reason));
    let job = snapshot
        .jobs
        .values()
        .find(|job| snapshot.board.get(job.task).is_none());
    let edit = snapshot
        .edits
        .iter()
        .find(|(key, _)| snapshot.board.get(**key).is_some());
    row.or(job.map(|job| format!("{job:?}")))
        .or(edit.map(|edit| format!("{edit:?}")))
}
