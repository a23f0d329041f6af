//! Tells whether a person has set a task aside, or reworded it, since work was done for it.

use chrono::NaiveDate;

use super::exclusion::Exclusion;
use crate::model::{Entry, Snapshot, Status, WorkBranch, secrets::redact, text::excerpt};

const LONGEST_TITLE: usize = 80;

/// What a person has written that would keep the task from running if it were open.
pub(super) fn set_aside(
    snapshot: &Snapshot,
    entry: &Entry,
    work: &WorkBranch,
    today: NaiveDate,
) -> Option<Exclusion> {
    let attributes = &entry.task.attributes;
    let cause = if attributes.hold.is_some() {
        "its task is on hold".to_owned()
    } else if let Some(what) = not_work(snapshot, entry) {
        format!("its task is skipped: {what}")
    } else if entry.archived && snapshot.status(entry) != Status::Done {
        "its task has been archived".to_owned()
    } else if let Some(date) = attributes.not_before.filter(|&date| date > today) {
        format!("its task is put off until {date}")
    } else if let Some(cause) = &attributes.unreadable {
        cause.clone()
    } else if let Some(owner) = new_owner(entry, work) {
        format!("its task has been given to @{owner}")
    } else {
        let parent = parent_set_aside(snapshot, entry)?;
        format!("its parent {} is marked as waiting", parent.task.id)
    };
    Some(Exclusion::SetAside(cause))
}

pub(super) fn reworded(entry: &Entry, work: &WorkBranch) -> Option<Exclusion> {
    let title = work.outdated_title(&entry.task)?;
    let is_shown = !entry.task.attributes.private;
    let title = is_shown.then(|| excerpt(&redact(title), LONGEST_TITLE));
    Some(Exclusion::Reworded(title))
}

/// The boxes under a tick are not work either, but the ticked task may be built on their work.
fn not_work<'a>(snapshot: &Snapshot, entry: &'a Entry) -> Option<&'a String> {
    let what = entry.task.not_work.as_ref()?;
    let mut ancestors = snapshot.board.ancestors(entry);
    let is_under_a_tick = ancestors.any(|at| snapshot.board[at].task.status == Status::Done);
    (!is_under_a_tick).then_some(what)
}

fn new_owner<'a>(entry: &'a Entry, work: &WorkBranch) -> Option<&'a String> {
    let owner = entry.task.attributes.owner.as_ref()?;
    let is_new = work.made_for.as_ref()?.owner.as_ref() != Some(owner);
    (is_new && !owner.eq_ignore_ascii_case("autopilot")).then_some(owner)
}

/// A subtask inherits its parents' words, but not their markers.
fn parent_set_aside<'a>(snapshot: &'a Snapshot, entry: &'a Entry) -> Option<&'a Entry> {
    let board = &snapshot.board;
    let mut ancestors = board.ancestors(entry).map(|at| &board[at]);
    ancestors.find(|parent| match snapshot.status(parent) {
        Status::Observing | Status::Unclear => parent.task.not_work.is_none(),
        Status::Waiting => parent.task.not_work.is_none() && !snapshot.awaits_reply(parent),
        _ => false,
    })
}
