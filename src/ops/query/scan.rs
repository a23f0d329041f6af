//! The loop without its last step: gates the tasks, and changes no file.

use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::{
    gate::Watermark,
    inquiry::{self, InFlight, JudgeDemand},
    markdown::parse_tasks,
    model::{RecordNumber, Status, TaskKey, Time, Usage},
    ops::{
        Invalid, NotFound, ScanReport, TaskView,
        find::{self, Lookup},
    },
    plan::{Effect, Plan, Transition},
    session::{
        PlannerState, Result, Session, diagnostics, remember_doubts, require_tasks,
        store_transition, wake_daemon,
    },
};

/// Questions are asked in rounds, so that the prompts do not depend on which reply came first.
const QUESTIONS_IN_A_ROUND: usize = 64;

/// How far the judges have got.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanProgress {
    pub asked: usize,
    pub answered: usize,
    /// A rough count of the input tokens for all the sweeps, made before the first.
    pub estimated_tokens: u64,
    pub used: Usage,
}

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
        ..report_on(session, plan)
    })
}

/// A person may answer some of the held closes that a scan shows before any daemon has seen them. The rest stay held.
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
    }
}

/// Gates one task: the one with this id, or else these words as a task of unknown age.
pub async fn check(
    session: &mut Session,
    id_or_text: &str,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<TaskView> {
    let key =
        match session.observe_and_write(|tx| Ok(find::on_board(tx.snapshot(), id_or_text)))?? {
            Lookup::Found(index) => session.snapshot().board[index].key,
            Lookup::Unknown(text) if text.is_empty() => {
                return Err(Invalid::NothingToCheck.into());
            }
            Lookup::Unknown(text) => {
                let line = format!("- [ ] {}", text.replace('\n', "\n  "));
                let parsed = parse_tasks(&"".into(), &line, &session.layout().syntax)?.tasks;
                let task = parsed
                    .first()
                    .map(|task| (**task).clone())
                    .ok_or(NotFound::Task { id: text.clone() })?;
                // One word that reads as an id is a mistyped id, not a task.
                if task.title.is_empty() {
                    return Err(NotFound::Task { id: text }.into());
                }
                session.add_hypothetical(crate::model::Task {
                    line: 0,
                    status: Status::Open,
                    ..task
                })
            }
        };
    gate(session, &[key], progress).await?;
    session.write_unsynced(|tx| remember_doubts(tx, &tx.planned()))?;
    let index = session
        .snapshot()
        .board
        .index_of(key)
        .ok_or_else(|| NotFound::Task {
            id: id_or_text.into(),
        })?;
    Ok(crate::ops::explain(session, index))
}

/// Runs the probes, then asks the judges until nothing more is due, for `only` these tasks or else for all.
pub(crate) async fn gate(
    session: &mut Session,
    only: &[TaskKey],
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Usage> {
    let (mut in_flight, mut so_far) = (InFlight::default(), ScanProgress::default());
    let probes: FuturesUnordered<_> = inquiry::ask_probes(session, &mut in_flight)?
        .into_iter()
        .collect();
    for answer in probes.collect::<Vec<_>>().await {
        session.write(|tx| inquiry::remember(tx, &answer))?;
    }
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
    let everything = Watermark {
        at: Time::MAX_UTC,
        through: RecordNumber::MAX,
    };
    let urgent = only.iter().map(|&task| (task, everything)).collect();
    let demand = JudgeDemand {
        urgent,
        only_urgent: !only.is_empty(),
        catch_up: Some(everything),
        questions: QUESTIONS_IN_A_ROUND,
    };
    loop {
        let questions = session.observe_and_write(|tx| {
            require_tasks(tx).and_then(|()| inquiry::ask_judges(tx, &demand, &mut in_flight))
        })?;
        if questions.is_empty() {
            break;
        }
        so_far.asked += questions.len();
        so_far.estimated_tokens = so_far.estimated_tokens.max(in_flight.tokens_due);
        progress(so_far);
        let mut answers: FuturesUnordered<_> = questions.into_iter().collect();
        while let Some(answer) = answers.next().await {
            session.write(|tx| inquiry::remember(tx, &answer))?;
            in_flight.release(&answer);
            so_far.answered += 1;
            so_far.used = in_flight.used;
            progress(so_far);
        }
    }
    wake_daemon(session.paths());
    Ok(so_far.used)
}
