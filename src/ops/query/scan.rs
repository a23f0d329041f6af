//! `scan` and `check`: they gate the tasks and report, and change no file.

use super::tonight::Tonight;
use crate::{
    driver::{Driver, Goal, NoHooks},
    inquiry,
    markdown::parse_tasks,
    model::{Status, Task, TaskKey, Usage},
    ops::{
        Invalid, NotFound, ScanReport, TaskView, explain,
        find::{self, Lookup},
    },
    plan::{Effect, Plan, Transition},
    session::{
        PlannerState, Result, Session, diagnostics, remember_doubts, require_tasks,
        store_transition, wake_daemon,
    },
};

/// How far the judges have got.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanProgress {
    pub asked: usize,
    pub answered: usize,
    /// A rough count of the input tokens for all the sweeps, made before the first.
    pub estimated_tokens: u64,
    pub used: Usage,
    /// How many of those tokens went on reading the code.
    pub code_tokens: u64,
}

/// Gates every open task, and reports what a daemon would do with each.
pub async fn scan(
    session: &mut Session,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<ScanReport> {
    let used = gate(session, &[], progress).await?;
    let plan = session.plan(&PlannerState::default());
    hold_closes(session, &plan)?;
    session.write_unsynced(|tx| remember_doubts(tx, &plan))?;
    Ok(ScanReport {
        judge: used,
        tonight: Some(Tonight::of(session, &plan)?),
        ..report_on(session, plan)
    })
}

/// Stores the closes that the plan holds for a person. That person may answer some of them before
/// any daemon has seen them, and the rest must then stay held.
fn hold_closes(session: &mut Session, plan: &Plan) -> Result<()> {
    for effect in &plan.effects {
        if let Effect::HoldClose { task } = effect {
            session.write_unsynced(|tx| store_transition(tx, Transition::hold_close(*task)))?;
        }
    }
    Ok(())
}

/// The report on the snapshot as it stands.
pub fn report(session: &Session) -> ScanReport {
    report_on(session, session.plan(&PlannerState::default()))
}

fn report_on(session: &Session, plan: Plan) -> ScanReport {
    let tasks = plan
        .rows
        .into_iter()
        .map(|row| TaskView::of(&session.snapshot().board, row))
        .collect();
    ScanReport {
        tasks,
        judge: Usage::default(),
        diagnostics: diagnostics(session),
        tonight: None,
    }
}

/// Gates one task: the one with this id, or else these words as a task of unknown age.
pub async fn check(
    session: &mut Session,
    id_or_text: &str,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<TaskView> {
    let lookup = session.observe_and_write(|tx| Ok(find::on_board(tx.snapshot(), id_or_text)))?;
    let key = match lookup? {
        Lookup::Found(index) => session.snapshot().board[index].key,
        Lookup::Unknown(text) => {
            let task = task_from_words(session, text)?;
            session.add_hypothetical(task)
        }
    };
    gate(session, &[key], progress).await?;
    session.write_unsynced(|tx| remember_doubts(tx, &tx.plan_for_views()))?;
    let index = session
        .snapshot()
        .board
        .index_of(key)
        .ok_or_else(|| NotFound::Task {
            id: id_or_text.into(),
        })?;
    Ok(explain(session, index))
}

/// Reads words as an open task that is in no file.
fn task_from_words(session: &Session, text: String) -> Result<Task> {
    if text.is_empty() {
        return Err(Invalid::NothingToCheck.into());
    }
    let line = format!("- [ ] {}", text.replace('\n', "\n  "));
    let parsed = parse_tasks(&"".into(), &line, &session.layout().syntax)?;
    match parsed.tasks.first() {
        Some(task) if !task.title.is_empty() => Ok(Task {
            line: 0,
            status: Status::Open,
            ..Task::clone(task)
        }),
        // One word that reads as an id is a mistyped id, not a task.
        _ => Err(NotFound::Task { id: text }.into()),
    }
}

/// Runs the probes, then asks the judges until nothing more is due, about these `tasks`, or about
/// all if none is named. Returns what the judges used.
pub(crate) async fn gate(
    session: &mut Session,
    tasks: &[TaskKey],
    on_progress: &mut dyn FnMut(ScanProgress),
) -> Result<Usage> {
    let goal = Goal::Gate {
        tasks: tasks.to_vec(),
    };
    let mut driver = Driver::new(session, goal);
    driver.background.run_all_probes(session).await?;
    if session.policy().gate.judges_muted || session.policy().gate.panel.is_none() {
        session.observe_and_write(|tx| require_tasks(tx))?;
        session.assume_judges_unavailable("the judge was not asked (--no-judge)");
        return Ok(Usage::default());
    }
    if session.panel().is_left_to_daemon() {
        session.observe_and_write(|tx| require_tasks(tx))?;
        if session.snapshot().judge_backoffs.all.is_none() {
            session.assume_judges_unavailable(
                "the judge was not asked, since only the running daemon has its key",
            );
        }
        return Ok(Usage::default());
    }

    inquiry::clear_judge_backoffs(session)?;
    let mut progress = ScanProgress::default();
    loop {
        let pass = driver.pass(session, &mut NoHooks)?;
        if pass.questions_asked == 0 {
            break;
        }
        progress.asked += pass.questions_asked;
        progress.estimated_tokens = progress
            .estimated_tokens
            .max(driver.background.tokens_due());
        on_progress(progress);

        // The whole round is answered before the next is asked, so that the prompts do not depend
        // on which reply came first.
        while !driver.background.is_idle() {
            driver.background.store_next(session).await?;
            progress.answered += 1;
            progress.used = driver.background.judge_usage();
            progress.code_tokens = driver.background.code_tokens();
            on_progress(progress);
        }
    }
    wake_daemon(session.paths());
    Ok(progress.used)
}
