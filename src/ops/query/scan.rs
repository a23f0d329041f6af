//! The loop without its last step: gates the tasks, and changes no file.

use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::{
    execute,
    gate::Mark,
    inquiry::{self, Asked, Interest},
    markdown::parse_tasks,
    model::{RecordNumber, Status, TaskKey, Time, Usage},
    ops::{Report, TaskView, find},
    plan::{Effect, Plan},
    session::{Carried, Error, Result, Session, diagnostics, remember_doubts, require_tasks, wake_daemon},
};

/// Questions are asked in rounds, so that the prompts do not depend on which reply came first.
const QUESTIONS_IN_A_ROUND: usize = 64;

/// How far the judges have got.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub asked: usize,
    pub answered: usize,
    /// A rough count of the input tokens for all the sweeps, made before the first.
    pub estimated_tokens: u64,
    pub used: Usage,
}

pub async fn scan(session: &mut Session, progress: &mut dyn FnMut(Progress)) -> Result<Report> {
    let used = gate(session, &[], progress).await?;
    let plan = session.plan(&Carried::default());
    hold_closes(session, &plan)?;
    session.write_unsynced(|tx| remember_doubts(tx, &plan))?;
    Ok(Report { judge: used, ..report_on(session, plan) })
}

/// A person may answer some of the held closes that a scan shows before any daemon has seen them. The rest stay held.
fn hold_closes(session: &mut Session, plan: &Plan) -> Result<()> {
    for effect in &plan.effects {
        if let Effect::HoldClose { task } = effect {
            session.write_unsynced(|tx| execute::hold_close(tx, *task))?;
        }
    }
    Ok(())
}

/// The report on the snapshot as it stands.
pub fn report(session: &Session) -> Report {
    report_on(session, session.plan(&Carried::default()))
}

fn report_on(session: &Session, plan: Plan) -> Report {
    let tasks = plan.rows.into_iter().map(|row| TaskView::of(&session.snapshot().board, row)).collect();
    Report { tasks, judge: Usage::default(), diagnostics: diagnostics(session) }
}

/// Gates one task: the one with this id, or else these words as a task of unknown age.
pub async fn check(session: &mut Session, id_or_text: &str, progress: &mut dyn FnMut(Progress)) -> Result<TaskView> {
    let key = match session.observe_and_write(|tx| Ok(find::on_board(tx.snapshot(), id_or_text)))? {
        Ok(index) => session.snapshot().board[index].key,
        Err(Error::UnknownId(text)) if text.is_empty() => {
            return Err(Error::Invalid("give an id, or the words of a task".into()));
        }
        Err(Error::UnknownId(text)) => {
            let line = format!("- [ ] {}", text.replace('\n', "\n  "));
            let parsed = parse_tasks(&"".into(), &line, &session.layout().syntax)?.tasks;
            let task = parsed.first().map(|task| (**task).clone()).ok_or(Error::UnknownId(text.clone()))?;
            // One word that reads as an id is a mistyped id, not a task.
            if task.title.is_empty() {
                return Err(Error::UnknownId(text));
            }
            session.suppose(crate::model::Task { line: 0, status: Status::Open, ..task })
        }
        Err(error) => return Err(error),
    };
    gate(session, &[key], progress).await?;
    session.write_unsynced(|tx| remember_doubts(tx, &tx.planned()))?;
    let index = session.snapshot().board.index_of(key).ok_or_else(|| Error::UnknownId(id_or_text.into()))?;
    Ok(crate::ops::explain(session, index))
}

/// Runs the probes, then asks the judges until nothing more is due, for `only` these tasks or else for all.
pub(crate) async fn gate(session: &mut Session, only: &[TaskKey], progress: &mut dyn FnMut(Progress)) -> Result<Usage> {
    let (mut asked, mut so_far) = (Asked::default(), Progress::default());
    let probes: FuturesUnordered<_> = inquiry::ask_probes(session, &mut asked)?.into_iter().collect();
    for answer in probes.collect::<Vec<_>>().await {
        session.write(|tx| inquiry::remember(tx, &answer))?;
    }
    if session.policy().gate.judges_muted || session.policy().gate.panel.is_none() {
        session.observe_and_write(|tx| require_tasks(tx))?;
        session.assume_judges_unavailable("the judge was not asked (--no-judge)");
        return Ok(Usage::default());
    }
    if session.jury().is_left_to_daemon() {
        session.observe_and_write(|tx| require_tasks(tx))?;
        if session.snapshot().setbacks.all.is_none() {
            session.assume_judges_unavailable("the judge was not asked, since only the running daemon has its key");
        }
        return Ok(Usage::default());
    }

    inquiry::clear_setbacks(session)?;
    let everything = Mark { at: Time::MAX_UTC, through: RecordNumber::MAX };
    let urgent = only.iter().map(|&task| (task, everything)).collect();
    let interest =
        Interest { urgent, only_urgent: !only.is_empty(), catch_up: Some(everything), questions: QUESTIONS_IN_A_ROUND };
    loop {
        let questions = session
            .observe_and_write(|tx| require_tasks(tx).and_then(|()| inquiry::ask_judges(tx, &interest, &mut asked)))?;
        if questions.is_empty() {
            break;
        }
        so_far.asked += questions.len();
        so_far.estimated_tokens = so_far.estimated_tokens.max(asked.tokens_due);
        progress(so_far);
        let mut answers: FuturesUnordered<_> = questions.into_iter().collect();
        while let Some(answer) = answers.next().await {
            session.write(|tx| inquiry::remember(tx, &answer))?;
            asked.release(&answer);
            so_far.answered += 1;
            so_far.used = asked.used;
            progress(so_far);
        }
    }
    wake_daemon(session.paths());
    Ok(so_far.used)
}
