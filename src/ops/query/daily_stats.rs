//! What each day brought and cost.

use chrono::{NaiveDate, TimeDelta};
use foldhash::HashSet;
use serde::Serialize;

use crate::{
    clock,
    model::{DecidedBy, JobOutcomeKind, Status},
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
    let (snapshot, mut days) = (session.snapshot(), spending(session, count)?);
    let mut tally = |day: Option<NaiveDate>, field: fn(&mut Day) -> &mut u32| {
        if let Some(Ok(at)) = day.map(|day| days.binary_search_by_key(&day, |known| known.day)) {
            *field(&mut days[at]) += 1;
        }
    };
    let tasks: Vec<_> = snapshot
        .board
        .entries()
        .iter()
        .filter(|entry| entry.task.not_work.is_none())
        .collect();
    let unmerged: HashSet<_> = tasks
        .iter()
        .filter_map(|it| snapshot.unmerged(it))
        .map(|it| &it.branch.name)
        .collect();
    for entry in &tasks {
        tally(entry.opened, |day| &mut day.opened);
        let state = snapshot.task_state(entry.key);
        if entry.task.status == Status::Done
            && state.close_info().is_none()
            && state.last_job().is_none()
        {
            tally(entry.task.closed, |day| &mut day.done);
        }
    }
    // What we did to a task is remembered after its line has gone.
    for state in session
        .store()
        .task_states(session.now() - TimeDelta::days(i64::from(count) + 1))?
        .values()
    {
        match (state.close_info(), state.last_job()) {
            (Some(close_info), _)
                if close_info.finding.source != DecidedBy::Person
                    || !close_info.finding.evidence.is_empty() =>
            {
                tally(Some(clock::day(close_info.at)), |day| &mut day.stale);
            }
            _ if state
                .work_branch()
                .is_some_and(|work| unmerged.contains(&work.branch.name)) => {}
            (None, Some(job)) if job.outcome.kind == JobOutcomeKind::Done => {
                tally(Some(job.day), |day| &mut day.done)
            }
            _ => {}
        }
    }
    Ok(Days {
        days,
        tasks: tasks.len(),
        undated: tasks.iter().filter(|entry| entry.opened.is_none()).count(),
    })
}

fn spending(session: &Session, count: u32) -> Result<Vec<Day>> {
    let (mut days, mut end) = (Vec::new(), clock::next_midnight(session.now()));
    for _ in 0..count {
        // Steps of half a day land inside the right day, however the offset changes.
        let (day, start) = (
            clock::day(end - TimeDelta::hours(12)),
            clock::next_midnight(end - TimeDelta::hours(36)),
        );
        let (judge_usd, worker_usd) = (
            session.store().usage_on(day)?.cost_usd,
            session.store().cost_of_runs(start, end)?,
        );
        days.push(Day {
            day,
            judge_usd,
            worker_usd,
            ..Day::default()
        });
        end = start;
    }
    days.reverse();
    Ok(days)
}
