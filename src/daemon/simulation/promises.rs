//! The promises of `docs/architecture.md`, checked against what the world knows to be true.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    judge::{Decision, topic},
    world::{WORKER, World, fakes},
};
use crate::{
    model::{Action, DecidedBy, Exit, Run, RunId, RunKind, RunOutcome, Status, Task},
    session::{PlannerState, Session},
    store::EventFilter,
};

/// How often each thing has happened, which shows that the checks had something to check.
#[derive(Debug, Default)]
pub struct Counts {
    pub starts: usize,
    pub closes: usize,
    pub crashes: usize,
    pub jumps: usize,
    pub judge_failures: usize,
    pub lost_runs: usize,
    pub comparisons: usize,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.starts += other.starts;
        self.closes += other.closes;
        self.crashes += other.crashes;
        self.jumps += other.jumps;
        self.judge_failures += other.judge_failures;
        self.lost_runs += other.lost_runs;
        self.comparisons += other.comparisons;
    }

    pub fn has_everything(&self) -> bool {
        let counts = [
            self.starts,
            self.closes,
            self.crashes,
            self.jumps,
            self.judge_failures,
            self.lost_runs,
            self.comparisons,
        ];
        !counts.contains(&0)
    }
}

/// The character between the brackets of a task's checkbox.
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
        let filter = EventFilter {
            after: self.events,
            ..Default::default()
        };
        for (id, event) in session.store().events(filter).unwrap() {
            self.events = id;
            self.log(format!(
                "    {:?} {} {:?} {:?} {}",
                event.kind,
                event.task_id.unwrap_or_default(),
                event.task,
                event.run,
                event.message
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
            && topic(line).is_some_and(|topic| {
                self.marked.contains(&(topic, with)) && !self.kept.contains_key(&topic)
            })
    }

    fn dropping_decision(&self, topic: u32) -> Option<Decision> {
        Decision::dropping_decision(self.decisions.iter().copied(), topic)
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
        self.check_no_work_is_repeated(session, &run, topic);
        self.started.insert(id, (run.task, topic));
        self.counts.starts += 1;
        assert!(!self.is_paused, "{id} began during a pause");
        if run.kind != RunKind::Check {
            self.check_the_task_may_start(id, task, topic);
        }
    }

    fn check_no_work_is_repeated(&self, session: &Session, run: &Run, topic: u32) {
        let id = run.id;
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
                        .is_some_and(|artifacts| artifacts.exit == Exit::Code(0))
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
    }

    fn check_the_task_may_start(&self, id: RunId, task: &Task, topic: u32) {
        let saved = self
            .saved
            .as_deref()
            .expect("nothing starts while the list is missing");
        assert!(
            !self.is_marked_by_hand(saved.lines().nth(task.line as usize - 1).unwrap(), '-'),
            "{id} was cancelled"
        );
        let in_force = self
            .dropping_decision(topic)
            .filter(|dropping_decision| self.kept.get(&topic) < Some(&dropping_decision.number));
        assert_eq!(in_force, None, "{id} began on a dead task");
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
                .filter(|info| info.finding.source == DecidedBy::Judge)
            else {
                continue;
            };
            self.closed.push(key);
            if !closed.contains(&key)
                && let Some(entry) = session.snapshot().board.get(key)
            {
                let dropping_decision = self.dropping_decision(topic(&entry.task.title).unwrap());
                assert!(
                    dropping_decision.is_some(),
                    "{} was closed, and it is alive",
                    entry.task.id
                );
                let quote = &close_info.finding.evidence[0].quote;
                assert!(
                    self.decisions
                        .iter()
                        .any(|decision| decision.text() == *quote),
                    "no decision says {quote:?}"
                );
                self.counts.closes += 1;
            }
        }
    }

    pub fn check_the_text(&self) {
        let list = self.list();
        let saved = self.saved.as_deref().unwrap_or_default();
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
    let snapshot = session.snapshot();
    let rows = session.plan(planner_state).rows;
    let row = rows.iter().find(|row| {
        let finding = &row.assessment.finding;
        let entry = &snapshot.board[row.task];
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
