//! Counts, for each day, the tasks that were opened and ended, and the money that was spent.

use chrono::{NaiveDate, TimeDelta};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::{
    clock,
    model::{DecidedBy, Entry, JobOutcomeKind, Status, TaskState},
    ops::Invalid,
    session::{Result, Session},
    store::TaskDays,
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
    let since = session.now() - TimeDelta::days(i64::from(count) + 1);
    let states = session.store().task_states(since)?;
    let seen = session.store().task_days(since)?;
    let seen: HashMap<_, _> = seen.iter().map(|it| (it.task, it)).collect();
    let in_files = tasks.iter().map(|entry| {
        let seen = seen.get(&entry.key).copied();
        (entry.key, dates_in_file(entry, seen))
    });
    let gone = seen.values().filter(|seen| seen.is_gone);
    let mut undated = 0;
    for (task, dates) in in_files.chain(gone.map(|seen| (seen.task, dates_as_seen(seen)))) {
        undated += usize::from(dates.opened.is_none() && snapshot.board.get(task).is_some());
        if let Some(day) = find_day(&mut days, dates.opened) {
            day.opened += 1;
        }
        let is_by_person = states
            .get(&task)
            .is_none_or(|state| state.close_info().is_none() && day_done_by_job(state).is_none());
        if is_by_person && let Some(day) = find_day(&mut days, dates.ticked) {
            day.done += 1;
        }
    }

    // Our own closes and jobs are counted from the store, which keeps them after a line has gone.
    let unmerged: HashSet<_> = tasks
        .iter()
        .filter_map(|entry| snapshot.unmerged(entry))
        .map(|work| &work.branch.name)
        .collect();
    for state in states.values() {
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
        undated,
    })
}

#[derive(Default)]
struct Dates {
    opened: Option<NaiveDate>,
    ticked: Option<NaiveDate>,
}

/// A date in the file comes first. Most lines have none, and count from when they were seen.
fn dates_in_file(entry: &Entry, seen: Option<&TaskDays>) -> Dates {
    let seen = seen.map(dates_as_seen).unwrap_or_default();
    let is_ticked = entry.task.status == Status::Done;
    Dates {
        opened: entry.opened.or(seen.opened),
        ticked: entry.task.closed.or(seen.ticked).filter(|_| is_ticked),
    }
}

fn dates_as_seen(seen: &TaskDays) -> Dates {
    Dates {
        opened: seen.opened.or(seen.appeared.map(clock::day)),
        ticked: seen.ticked.map(clock::day),
    }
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
