//! Asks judges and probes without blocking the loop, and stores what they say.

mod code;
mod conversation;
mod exams;
mod in_flight;
mod judges;
mod probes;
mod withdrawal;

pub use self::{
    conversation::read_conversation,
    exams::{examine_judges, merge_exam_results},
    in_flight::{Answer, InFlight},
    judges::{JudgeDemand, ask_judges},
    probes::ask_probe,
};
use crate::{
    model::JudgeBackoffs,
    session::{Result, Session, Tx},
    store::setting,
};

pub fn store_answer(tx: &mut Tx, answer: &Answer) -> Result<()> {
    match answer {
        Answer::Question(result) => judges::store_result(tx, result),
        Answer::Probe(result) => probes::store_result(tx, result),
    }
}

/// Forgets why the judges last failed, so that they are tried again at once.
pub fn clear_judge_backoffs(session: &mut Session) -> Result<()> {
    session.write(|tx| {
        tx.store()
            .set(setting::JUDGE_BACKOFFS, &JudgeBackoffs::default())?;
        Ok(())
    })
}
