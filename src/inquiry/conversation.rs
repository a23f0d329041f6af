//! Has a judge read one page of a conversation, within the day's budget.

use futures_util::future::{FutureExt, ready};

use super::{
    exams::merge_exam_results,
    judges::{BACKLOG_BUDGET_SPENT, BACKLOG_SHARE, tokens_left},
};
use crate::{
    clock,
    gate::conversation::{Findings, Page},
    model::Usage,
    panel::PanelReply,
    session::{Result, Session, require_trusted_scripts},
};

/// The inner error says why no judge has answered. What the judges used is added to `used`.
pub async fn read_conversation(
    session: &mut Session,
    page: &Page<'_>,
    used: &mut Usage,
) -> Result<std::result::Result<Findings, String>> {
    require_trusted_scripts(session)?;
    if session.panel().is_left_to_daemon() {
        let cause = "only the running daemon has the judge's key; name a file for it with `api_key_file` or `key_files`";
        return Ok(Err(cause.into()));
    }
    if tokens_left(session, BACKLOG_SHARE)? < page.prompt.estimated_tokens() {
        return Ok(Err(BACKLOG_BUDGET_SPENT.into()));
    }
    session.write(|tx| merge_exam_results(tx))?;
    let check = |reply: &str| page.read(reply).map(drop);
    let may_send = || ready(true).boxed();
    let mut total = PanelReply::default();
    let answer = (session.panel())
        .ask_voter(0, &page.prompt, &check, &may_send, &mut total)
        .await;
    *used += total.usage;
    session.write(|tx| {
        merge_exam_results(tx)?;
        Ok(tx.store().add_usage(clock::day(tx.now()), total.usage)?)
    })?;
    Ok(match answer {
        Some(answer) => page.read(&answer.reply),
        None => Err(total.failure.map(|it| it.cause).unwrap_or_default()),
    })
}
