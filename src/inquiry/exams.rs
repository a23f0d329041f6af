//! Keeps the results of the judges' exams in the store, so that each exam is paid for once.

use super::clear_judge_backoffs;
use crate::{
    clock,
    session::{Result, Session, Tx},
    store::setting,
};

/// Gives the panel the exam results that are stored, and stores any new ones that it has.
pub fn merge_exam_results(tx: &Tx) -> Result<()> {
    let mut exams = tx.store().get(setting::EXAMS)?;
    tx.panel().merge_exam_results(&mut exams);
    Ok(tx.store().set(setting::EXAMS, &exams)?)
}

/// Has every judge take its exam again. Returns, for each judge, why it did not pass.
pub async fn examine_judges(session: &mut Session) -> Result<Vec<Option<String>>> {
    let round = session.panel().examine_afresh().await;
    session.write(|tx| {
        let mut exams = tx.store().get(setting::EXAMS)?;
        exams.extend(round.results);
        tx.store().set(setting::EXAMS, &exams)?;
        Ok(tx.store().add_usage(clock::day(tx.now()), round.usage)?)
    })?;
    clear_judge_backoffs(session)?;
    Ok(round.failures)
}
