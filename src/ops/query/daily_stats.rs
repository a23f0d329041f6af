//! Counts, for each day, the tasks that were opened and ended, and the money that was spent.

use chrono::{NaiveDate, TimeDelta};
use foldhash::HashSet;
use serde::Serialize;

use crate::{
    clock,
    model::{DecidedBy, JobOutcomeKind, Status, TaskState},
    ops::Invalid,
    session::{Result, Session},
};

const MOST_DAYS: u32 = 90;

#[derive(Debug, Serialize)]
pub struct Days {
    /// Oldest first, ending today.
    pub days: Vec<Day>,
    /// How many tasks the files hold, and how many of them have no known opening date.
    pub tasks: usize,
    pub undated: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Day {
    pub day: NaiveDate,
    pub opened: u32,
    pub done: u32,
    /// Closed as stale, and not since reopened.
    pub stale: u32,
    pub judge_usd: f64,
    pub worker_usd: f64,
}

pub fn days(session: &mut Session, count: u32) -> Result<Days> {
    session.observe_and_read(|session| days_in(session, count))
}

/// As [`days`], in the snapshot that the session has already.
pub fn days_in(session: &Session, count: u32) -> Result<Days> {
    if !(1..=MOST_DAYS).contains(&count) {
        return Err(Invalid::DayCount { most: MOST_DAYS }.into());
    }
    let snapshot = session.snapshot();
    let mut days = spending(session, count)?;
    let entries = snapshot.board.entries().iter();
    let tasks: Vec<_> = entries
        .filter(|entry| entry.task.not_work.is_none())
        .collect();
    for entry in &tasks {
        if let Some(day) = find_day(&mut days, entry.opened) {
            day.opened += 1;
        }
        let state = snapshot.task_state(entry.key);
        let is_ticked_by_person = entry.task.status == Status::Done
            && state.close_info().is_none()
            && state.last_job().is_none();
        if is_ticked_by_person && let Some(day) = find_day(&mut days, entry.task.closed) {
            day.done += 1;
        }
    }

    // Our own closes and jobs are counted from the store, which keeps them after a line has gone.
    let unmerged: HashSet<_> = tasks
        .iter()
        .filter_map(|entry| snapshot.unmerged(entry))
        .map(|work| &work.branch.name)
        .collect();
    let since = session.now() - TimeDelta::days(i64::from(count) + 1);
    for state in session.store().task_states(since)?.values() {
        if let Some(day) = find_day(&mut days, day_closed_as_stale(state)) {
            day.stale += 1;
        }
        let awaits_merge = state
            .work_branch()
            .is_some_and(|work| unmerged.contains(&work.branch.name));
        if !awaits_merge && let Some(day) = find_day(&mut days, day_done_by_job(state)) {
            day.done += 1;
        }
    }
    Ok(Days {
        days,
        tasks: tasks.len(),
        undated: tasks.iter().filter(|entry| entry.opened.is_none()).count(),
    })
}

fn find_day(days: &mut [Day], date: Option<NaiveDate>) -> Option<&mut Day> {
    let at = days.binary_search_by_key(&date?, |day| day.day).ok()?;
    Some(&mut days[at])
}

/// A task that a person closed counts as stale only if the gate had evidence against it.
fn day_closed_as_stale(state: &TaskState) -> Option<NaiveDate> {
    let close_info = state.close_info()?;
    let finding = &close_info.finding;
    let is_stale = finding.source != DecidedBy::Person || !finding.evidence.is_empty();
    is_stale.then(|| clock::day(close_info.at))
}

fn day_done_by_job(state: &TaskState) -> Option<NaiveDate> {
    let job = state.last_job()?;
    let is_done = state.close_info().is_none() && job.outcome.kind == JobOutcomeKind::Done;
    is_done.then_some(job.day)
}

/// The last `count` days, oldest first, with only their costs filled in.
fn spending(session: &Session, count: u32) -> Result<Vec<Day>> {
    let mut days = Vec::new();
    let mut end = clock::next_midnight(session.now());
    for _ in 0..count {
        // Going back to noon lands inside the right day, also when the clocks change.
        let day = clock::day(end - TimeDelta::hours(12));
        let start = clock::next_midnight(end - TimeDelta::hours(36));
        days.push(Day {
            day,
            judge_usd: session.store().usage_on(day)?.cost_usd,
            worker_usd: session.store().cost_of_runs(start, end)?,
            ..Day::default()
        });
        end = start;
    }
    days.reverse();
    Ok(days)
}
