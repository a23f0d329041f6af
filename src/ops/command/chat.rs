//! Carries out what the configured user asks for in a chat, and words the reply.
//!
//! A reply goes to a chat service, so it names no private task.

use foldhash::HashMap;

use super::{
    add::add,
    choose::choose,
    decide::decide,
    merge::merge,
    pause::{pause, resume},
};
use crate::{
    alerts::{ChatReply, ChatRequest, MOST_NOTICES_SHOWN, Press, waiting_id},
    execute,
    model::text::counted,
    ops::{
        Decided, InboxItem, MergeTarget, Overview, Refused, describe_counts, query::inbox, status,
    },
    session::{Result, Session},
};

const HELP: &str = "/status says what is happening.
/inbox shows what waits for you, with buttons.
/add TEXT adds a task.
/decide TEXT records a decision, and shows what it kills.
/merge merges all the finished work.
/pause starts nothing until /resume.
To answer a question, reply to its message.";
const MOST_TASKS_NAMED: usize = 15;

pub async fn answer_chat(session: &mut Session, request: ChatRequest) -> Result<ChatReply> {
    let text = match request {
        ChatRequest::Help => HELP.into(),
        ChatRequest::Status => describe_status(&status(session)?),
        ChatRequest::Inbox => return session.observe_and_read(waiting),
        ChatRequest::Add(text) => format!("Added as {}", add(session, &text).await?.message),
        ChatRequest::Decide(text) => {
            let decided = decide(session, &text, &mut |_| {}).await?;
            describe_decided(session, &decided)
        }
        ChatRequest::MergeAll => {
            let merged = merge(session, &MergeTarget::All, &[], &mut |_| {}).await?;
            match merged.skipped.len() {
                0 => merged.done.message,
                left => format!("{}. It left out {left}; see /inbox", merged.done.message),
            }
        }
        ChatRequest::Pause => pause(session)?
            .message
            .replace("`autopilot resume`", "/resume"),
        ChatRequest::Resume => resume(session)?.message,
        ChatRequest::Press(press, words) => return take_choice(session, press, words).await,
    };
    Ok(ChatReply::Text(text))
}

/// Acts on what a notice showed, if exactly that is still waiting.
async fn take_choice(
    session: &mut Session,
    press: Press,
    words: Option<String>,
) -> Result<ChatReply> {
    let item = session.observe_and_read(|session| item_of_notice(session, press))?;
    let item = item.ok_or(Refused::StaleNotice)?;
    // Work that the gate has since doubted has other choices.
    let choice = item.choice(press.command).ok_or(Refused::StaleNotice)?;
    if let Some(question) = choice.question
        && words.is_none()
    {
        let question = format!("{}: {question}? Reply to this message.", item.id);
        return Ok(ChatReply::Question(question, press));
    }
    let done = choose(session, &item, press.command, words.as_deref()).await?;
    Ok(ChatReply::Text(done.message))
}

fn item_of_notice(session: &Session, press: Press) -> Result<Option<InboxItem>> {
    for row in &session.plan_for_views().rows {
        if waiting_id(session.snapshot(), session.policy(), row) == press.item {
            return inbox::item(session, row);
        }
    }
    let mut proposals = inbox::proposal_items(session).into_iter();
    Ok(proposals.find(|item| item.token == press.item))
}

fn waiting(session: &Session) -> Result<ChatReply> {
    let inbox = inbox::inbox_in(session)?;
    let places: HashMap<_, _> = inbox.items.iter().map(|it| &it.id).zip(0_usize..).collect();
    let mut notices = execute::waiting_notices(session, &session.plan_for_views());
    notices.sort_by_key(|notice| notice.task.as_ref().and_then(|id| places.get(id)));
    notices.truncate(MOST_NOTICES_SHOWN);
    let total = inbox.count();
    Ok(ChatReply::Inbox { notices, total })
}

fn describe_status(status: &Overview) -> String {
    let mut lines = vec![describe_counts(&status.actions, status.finished)];
    if status.paused_since.is_some() {
        lines.push("Paused. /resume goes on.".into());
    }
    let problem = status.blocked_by.as_ref().map(ToString::to_string);
    let standstill = status.standstill.as_ref().map(|it| it.cause.clone());
    let cause = problem.or(standstill);
    lines.extend(cause.map(|cause| format!("Nothing can start: {cause}")));
    if !status.running.is_empty() {
        let ids: Vec<_> = status.running.iter().map(|run| &*run.task).collect();
        lines.push(format!("Running: {}", ids.join(", ")));
    }
    lines.extend(status.next.iter().map(ToString::to_string));
    if status.inbox > 0 {
        let items = counted(status.inbox, "item");
        lines.push(format!("{items} for you: /inbox"));
    }
    lines.join("\n")
}

fn describe_decided(session: &Session, decided: &Decided) -> String {
    let mut lines = vec![format!("Recorded in {}.", decided.file)];
    lines.extend(decided.sentences());
    let board = &session.snapshot().board;
    let is_private = |id: &str| {
        let mut same_id = board.named(id).iter();
        same_id.any(|&index| board[index].task.attributes.private)
    };
    let named = decided.tasks.iter().filter(|task| !is_private(&task.id));
    let named = named.take(MOST_TASKS_NAMED);
    lines.extend(named.map(|task| format!("{} {}", task.id, task.title)));
    lines.join("\n")
}
