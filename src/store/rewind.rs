//! Moves the times that waits are counted from, when the clock has been set back. History keeps its
//! dates.

use chrono::TimeDelta;

use super::{Result, Transaction, columns::Json, setting};
use crate::model::Time;

impl Transaction<'_> {
    /// Every wait keeps what was left of it, and all that is compared keeps its order.
    pub fn rewind(&self, jump: TimeDelta) -> Result<()> {
        let micros = jump.num_microseconds().unwrap_or_default();
        let sql = "UPDATE tasks SET typed = typed - ?1, untouched_since = untouched_since - ?1,
            was_closed = was_closed - ?1";
        self.execute(sql, [micros])?;
        self.execute("UPDATE records SET typed = typed - ?", [micros])?;
        self.set(setting::GENERATION, &(self.get(setting::GENERATION)? + 1))?;

        for task in self.task_states(Time::MIN_UTC)?.into_keys() {
            self.update_task_state(task, |state| state.rewind(jump))?;
        }
        for mut run in self.live_jobs()?.into_values().flat_map(|job| job.runs) {
            move_back(run.end.as_mut().map(|end| &mut end.at), jump);
            let sql = "UPDATE runs SET started = started - ?, run_end = ? WHERE id = ?";
            self.execute(sql, (micros, run.end.map(Json), run.id))?;
        }
        let channels: Vec<String> =
            self.rows("SELECT channel FROM routes", [], |row| row.get(0))?;
        for channel in channels {
            self.update_channel_state(&channel, |state| {
                state.not_before -= jump;
                state.refilled_at -= jump;
                move_back(&mut state.digested, jump);
            })?;
        }
        self.rewind_settings(jump)
    }

    fn rewind_settings(&self, jump: TimeDelta) -> Result<()> {
        self.update(setting::LAST_REMOVAL, |removal| move_back(removal, jump))?;
        self.update(setting::NOTIFYING_SINCE, |since| move_back(since, jump))?;
        self.update(setting::DAEMON, |daemon| {
            move_back(daemon.as_mut().map(|daemon| &mut daemon.started), jump);
        })?;
        self.update(setting::NODE_HEALTH, |health| health.rewind(jump))?;
        self.update(setting::JUDGE_BACKOFFS, |backoffs| {
            let shared = backoffs.all.iter_mut().chain(&mut backoffs.backlog);
            for backoff in shared.chain(backoffs.tasks.values_mut()) {
                backoff.until -= jump;
            }
        })?;
        self.update(setting::PROBE_ANSWERS, |answers| {
            move_back(answers.values_mut().map(|answer| &mut answer.asked), jump);
        })?;
        self.update(setting::CONTACTS, |contacts| {
            for contact in contacts.values_mut() {
                contact.at -= jump;
                contact.since -= jump;
            }
        })?;
        self.update(setting::SYNC_HISTORY, |history| {
            history.last_sync = None;
            move_back(&mut history.fetched, jump);
        })
    }
}

fn move_back<'a>(times: impl IntoIterator<Item = &'a mut Time>, jump: TimeDelta) {
    for time in times {
        *time -= jump;
    }
}
