//! Moves the times that waits are counted from, when the clock has been set back. History keeps its dates.

use chrono::TimeDelta;

use super::{Result, Transaction, columns::Json, setting};
use crate::model::Time;

impl Transaction<'_> {
    /// Every wait keeps what was left of it, and all that is compared keeps its order.
    pub fn rewind(&self, jump: TimeDelta) -> Result<()> {
        let (micros, back) = (
            jump.num_microseconds().unwrap_or_default(),
            |time: &mut Time| *time -= jump,
        );
        let sql = "UPDATE tasks SET typed = typed - ?1, untouched_since = untouched_since - ?1, was_closed = was_closed - ?1";
        self.execute(sql, [micros])?;
        self.execute("UPDATE records SET typed = typed - ?", [micros])?;
        self.set(setting::GENERATION, &(self.get(setting::GENERATION)? + 1))?;

        for task in self.task_states(Time::MIN_UTC)?.into_keys() {
            self.update_task_state(task, |state| state.rewind(jump))?;
        }
        for mut run in self.live_jobs()?.into_values().flat_map(|job| job.runs) {
            run.end.iter_mut().for_each(|end| back(&mut end.at));
            let sql = "UPDATE runs SET started = started - ?, run_end = ? WHERE id = ?";
            self.execute(sql, (micros, run.end.map(Json), run.id))?;
        }
        for channel in self.rows("SELECT channel FROM routes", [], |row| {
            row.get::<_, String>(0)
        })? {
            self.update_channel_state(&channel, |channel_state| {
                [
                    &mut channel_state.not_before,
                    &mut channel_state.refilled_at,
                ]
                .into_iter()
                .chain(&mut channel_state.digested)
                .for_each(back);
            })?;
        }

        self.update(setting::LAST_REMOVAL, |removal| {
            removal.iter_mut().for_each(back)
        })?;
        self.update(setting::NOTIFYING_SINCE, |since| {
            since.iter_mut().for_each(back)
        })?;
        self.update(setting::DAEMON, |daemon| {
            daemon
                .iter_mut()
                .for_each(|daemon| back(&mut daemon.started))
        })?;
        self.update(setting::NODE_HEALTH, |health| health.rewind(jump))?;
        self.update(setting::JUDGE_BACKOFFS, |judge_backoffs| {
            judge_backoffs
                .all
                .iter_mut()
                .chain(judge_backoffs.tasks.values_mut())
                .for_each(|backoff| back(&mut backoff.until));
        })?;
        self.update(setting::PROBE_ANSWERS, |probe_answers| {
            probe_answers
                .values_mut()
                .for_each(|reading| back(&mut reading.asked))
        })?;
        self.update(setting::CONTACTS, |contacts| {
            contacts
                .values_mut()
                .flat_map(|contact| [&mut contact.at, &mut contact.since])
                .for_each(back);
        })?;
        self.update(setting::SYNC_HISTORY, |sync_history| {
            sync_history.last_sync = None;
            sync_history.fetched.iter_mut().for_each(back);
        })
    }
}
