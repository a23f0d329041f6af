//! Tasks with the evidence against them, searched and in pages.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{json::count_actions, paging::page_size};
use crate::{
    model::{
        Action, DecidedBy, Digest, Evidence, RecordKind, Snapshot, Status, Task, TaskIx, Time,
        text::composed,
    },
    ops::{TaskView, rows::closed_row, token},
    plan::Row,
    session::{Result, Session},
};

/// How many characters of a record are shown on each side of its quote.
const CONTEXT: usize = 240;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaseQuery {
    /// Words that a task's id or title must hold.
    pub q: String,
    pub action: Option<Action>,
    /// In place of the open tasks, those that we closed, the latest first.
    pub closed: bool,
    pub offset: usize,
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Cases {
    pub tasks: Vec<Case>,
    /// How many match, on all pages.
    pub total: usize,
    /// The offset of the next page.
    pub next: Option<usize>,
    pub previous: Option<usize>,
    /// Of all the open tasks, how many have each action.
    pub actions: BTreeMap<Action, usize>,
    /// How many closes can be undone.
    pub closed: usize,
}

/// A task as `scan` reports it, with what a person needs in order to keep or close it.
#[derive(Debug, Serialize)]
pub struct Case {
    #[serde(flatten)]
    pub task: TaskView,
    pub revision: Digest,
    /// A command that is given it is refused if the task has changed since.
    pub token: Digest,
    pub status: Status,
    pub section: Arc<[String]>,
    pub notes: String,
    pub opened: Option<NaiveDate>,
    /// When we closed it.
    pub closed: Option<Time>,
    pub decided_by: DecidedBy,
    pub grounds: String,
    /// For each piece of `evidence`, its record, unless that has since been changed or removed.
    pub records: Vec<Option<Cited>>,
}

/// The words around a quote.
#[derive(Debug, Serialize)]
pub struct Cited {
    pub kind: RecordKind,
    pub date: Option<NaiveDate>,
    pub before: String,
    pub after: String,
}

impl Case {
    pub(crate) fn of(session: &Session, row: Row) -> Result<Self> {
        let snapshot = session.snapshot();
        let entry = &snapshot.board[row.task];
        Ok(Self {
            token: token::of(session, &row)?,
            revision: entry.task.revision,
            status: snapshot.status(entry),
            section: entry.task.section.clone(),
            notes: entry.task.notes.clone(),
            opened: entry.opened,
            closed: snapshot
                .undoable_close(row.task)
                .map(|close_info| close_info.at),
            decided_by: row.assessment.finding.source,
            grounds: row.assessment.finding.reason.to_string(),
            records: row
                .assessment
                .finding
                .evidence
                .iter()
                .map(|evidence| cite(snapshot, evidence))
                .collect(),
            task: TaskView::of(&snapshot.board, row),
        })
    }
}

fn cite(snapshot: &Snapshot, evidence: &Evidence) -> Option<Cited> {
    let record = &snapshot.records.get(evidence.revision)?.record;
    let (before, after) = record
        .text
        .trim_start_matches(['#', ' '])
        .split_once(&evidence.quote)
        .unwrap_or_default();
    // Only the quote's own paragraph is shown, since that is what gives it its sense.
    let before = before.rsplit("\n\n").next()?;
    let after = after.split("\n\n").next()?;
    let before = match before.char_indices().nth_back(CONTEXT) {
        Some((at, _)) => format!("…{}", &before[at..]),
        None => before.into(),
    };
    let after = after
        .char_indices()
        .nth(CONTEXT)
        .map_or_else(|| after.into(), |(at, _)| format!("{}…", &after[..at]));
    Some(Cited {
        kind: record.kind,
        date: record.date,
        before,
        after,
    })
}

/// Open tasks come in the order of their actions, with the doubted ones and the next to start
/// first.
pub fn cases(session: &mut Session, query: &CaseQuery) -> Result<Cases> {
    session.observe_and_read(|session| cases_in(session, query))
}

/// As [`cases`], in the snapshot that the session has already.
pub fn cases_in(session: &Session, query: &CaseQuery) -> Result<Cases> {
    let size = page_size(query.limit)? as usize;
    let words = composed(&query.q).to_lowercase();
    let snapshot = session.snapshot();
    let plan = session.plan_for_views();
    let is_match = |index: TaskIx| has_words(&snapshot.board[index].task, &words);
    let mut closed = snapshot.undoable_closes();
    let closed_count = closed.len();

    let total;
    let page: Vec<Row>;
    if query.closed {
        closed.retain(|&(index, _)| is_match(index));
        total = closed.len();
        let shown = closed.iter().skip(query.offset).take(size);
        page = shown
            .map(|&(index, _)| closed_row(session, index))
            .collect();
    } else {
        let mut rows: Vec<_> = plan.rows.iter().collect();
        rows.retain(|row| {
            query.action.is_none_or(|action| row.action == action) && is_match(row.task)
        });
        rows.sort_by_key(|row| {
            let is_doubted = row.assessment.finding.verdict.is_adverse();
            let is_next = row.next_on.is_some();
            (row.action, Reverse(is_doubted), Reverse(is_next))
        });
        total = rows.len();
        page = rows
            .into_iter()
            .skip(query.offset)
            .take(size)
            .cloned()
            .collect();
    }
    let tasks = page.into_iter().map(|row| Case::of(session, row));
    Ok(Cases {
        tasks: tasks.collect::<Result<_>>()?,
        next: query.offset.checked_add(size).filter(|&next| next < total),
        previous: (query.offset > 0).then(|| query.offset.saturating_sub(size)),
        actions: count_actions(&plan.rows),
        closed: closed_count,
        total,
    })
}

/// Whether each of the lowercase `words` is in the task's id or title.
fn has_words(task: &Task, words: &str) -> bool {
    words.split_whitespace().all(|word| {
        task.id.to_lowercase().contains(word) || task.title.to_lowercase().contains(word)
    })
}
