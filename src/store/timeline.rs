//! Stores runs and activities in the order in which they came, with one index for searching and
//! filtering them.

use super::{
    Result, Store, Transaction,
    columns::{Json, Micros, optional_json},
};
use crate::model::{
    Activity, JobId, JobOutcome, Run, RunId, RunStatus, Time,
    text::{composed, excerpt, word},
};

/// An activity is forgotten once this many entries have come after it. Runs go with their jobs.
const ACTIVITIES_KEPT_FOR: i64 = 200_000;
const LONGEST_SEARCH: usize = 200;
/// No word begins later than this many characters into another.
const LONGEST_COMPOUND: usize = 24;

#[derive(Clone, Copy, Debug)]
pub struct TimelineFilter<'a> {
    /// Each of these must begin a word of the entry's ids, title, node, step, summary or error.
    pub words: &'a str,
    pub status: Option<RunStatus>,
    /// The kind of a run or activity, `run` for every run, or `all`.
    pub kind: &'a str,
}

impl TimelineFilter<'_> {
    /// Everything that a user typed is quoted, so none of it is read as the index's syntax.
    fn query(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        let words = excerpt(&composed(self.words), LONGEST_SEARCH);
        let words = words
            .split(' ')
            .filter(|word| word.chars().any(char::is_alphanumeric));
        let terms = words.map(|word| format!("words:{}*", quoted(word)));
        let status = self.status.map(|status| format!("status:{}", word(status)));
        terms
            .chain(status)
            .chain([format!("kind:{}", quoted(self.kind))])
            .collect::<Vec<_>>()
            .join(" AND ")
    }
}

/// Adds what may be a word inside another, since the index finds only beginnings. Korean joins nouns
/// to each other and to English words, as in `API연동` and `결제연동`.
fn with_inner_words(text: &str) -> String {
    let is_hangul = |c: char| ('가'..='힣').contains(&c);
    let mut all = text.to_owned();
    for word in text.split(|c: char| !c.is_alphanumeric()) {
        let starts = word.chars().zip(word.char_indices().skip(1));
        for (previous, (at, character)) in starts.take(LONGEST_COMPOUND) {
            if is_hangul(previous) || is_hangul(character) {
                all.extend([" ", &word[at..]]);
            }
        }
    }
    all
}

#[derive(Debug)]
pub enum TimelineRow {
    Run(Box<Run>),
    Activity(Activity),
}

impl Store {
    /// The newest matches whose places are below `before`, newest first, each with its place.
    pub fn timeline(
        &self,
        filter: TimelineFilter,
        before: i64,
        most: u32,
    ) -> Result<Vec<(i64, TimelineRow)>> {
        let sql = "SELECT rowid FROM timeline_index(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?";
        let places = self.rows(sql, (filter.query(), before, most), |row| row.get(0))?;
        let mut rows = Vec::new();
        for place in places {
            if let Some(row) = self.timeline_row(place)? {
                rows.push((place, row));
            }
        }
        Ok(rows)
    }

    /// The place of the match that is `count` newer than the one at `from`, if there is one.
    pub fn place_in_timeline(
        &self,
        filter: TimelineFilter,
        from: i64,
        count: u32,
    ) -> Result<Option<i64>> {
        let sql = "SELECT rowid FROM timeline_index(?) WHERE rowid >= ? ORDER BY rowid
            LIMIT 1 OFFSET ?";
        self.row(sql, (filter.query(), from, count), |row| row.get(0))
    }

    pub fn count_in_timeline(&self, filter: TimelineFilter) -> Result<u32> {
        self.value("SELECT count(*) FROM timeline_index(?)", [filter.query()])
    }

    pub fn timeline_row(&self, place: i64) -> Result<Option<TimelineRow>> {
        let sql = "SELECT run, chore FROM timeline WHERE place = ?";
        let row = self.row(sql, [place], |row| {
            Ok((row.get(0)?, optional_json(row, 1)?))
        })?;
        Ok(match row {
            Some((Some(run), _)) => self.run(run)?.map(|run| TimelineRow::Run(run.into())),
            Some((None, activity)) => activity.map(TimelineRow::Activity),
            None => None,
        })
    }

    /// A job's flow, and how it ended if it has.
    pub fn flow_and_outcome(&self, job: JobId) -> Result<Option<(String, Option<JobOutcome>)>> {
        let sql = "SELECT flow, ending FROM jobs WHERE id = ?";
        Ok(self
            .rows(sql, [job], |row| Ok((row.get(0)?, optional_json(row, 1)?)))?
            .pop())
    }

    /// What the runs that began in this span cost, in US dollars.
    pub fn cost_of_runs(&self, from: Time, until: Time) -> Result<f64> {
        let sql = "SELECT total(cost_usd) FROM timeline WHERE cost_usd IS NOT NULL AND at >= ?
            AND at < ?";
        self.value(sql, (Micros(from), Micros(until)))
    }

    /// A value that differs whenever anyone has written to the database since it was last taken.
    pub fn change_mark(&self) -> Result<(i64, u64)> {
        Ok((
            self.value("PRAGMA data_version", [])?,
            self.connection.total_changes(),
        ))
    }
}

impl Transaction<'_> {
    /// Enters a run, or brings its entry up to date. Whatever changes a run's status calls this.
    pub(super) fn index_run(&self, id: RunId) -> Result<()> {
        let Some(run) = self.run(id)? else {
            return Ok(());
        };
        let report = run.end.as_ref().map(|end| &end.report);
        let sql = "INSERT INTO timeline (run, at, cost_usd) VALUES (?1, ?2, ?3)
            ON CONFLICT (run) DO UPDATE SET cost_usd = ?3 RETURNING place";
        let place = self.value(
            sql,
            (
                id,
                Micros(run.started),
                report.and_then(|report| report.cost_usd),
            ),
        )?;
        let failure = match run.outcome() {
            Some(crate::model::RunOutcome::Failed(failure)) => &failure.message,
            Some(crate::model::RunOutcome::Interrupted(trouble)) => &trouble.message,
            _ => "",
        };
        let summary = report.map_or("", |report| &report.summary);
        let words = [
            &id.to_string(),
            &run.task_id,
            &run.title,
            &run.node,
            &run.step,
            summary,
            failure,
        ]
        .join(" ");
        self.index(
            place,
            &words,
            run.status(),
            &format!("run {}", word(run.kind)),
        )
    }

    pub fn insert_activity(&self, activity: &Activity) -> Result<()> {
        self.execute(
            "INSERT INTO timeline (chore, at) VALUES (?, ?)",
            (Json(activity), Micros(activity.started)),
        )?;
        let place = self.connection.last_insert_rowid();
        self.execute(
            "DELETE FROM timeline WHERE run IS NULL AND place <= ?",
            [place - ACTIVITIES_KEPT_FOR],
        )?;
        let status = if activity.failure.is_some() {
            RunStatus::Failed
        } else {
            RunStatus::Completed
        };
        let words = format!(
            "{} {}",
            activity.title,
            activity.failure.as_deref().unwrap_or_default()
        );
        self.index(place, &words, status, &word(activity.kind))
    }

    fn index(&self, place: i64, words: &str, status: RunStatus, kinds: &str) -> Result<()> {
        let sql = "REPLACE INTO timeline_index (rowid, words, status, kind)
            VALUES (?, ?, ?, 'all ' || ?)";
        self.execute(
            sql,
            (
                place,
                with_inner_words(&composed(words)),
                word(status),
                kinds,
            ),
        )
        .map(drop)
    }
}
