//! Takes up a changed config, and keeps the old one if the new one is bad or is not trusted.

use super::{Daemon, Wakers};
use crate::{
    config::Config,
    execute, inquiry,
    model::{Event, EventKind},
    session::{Error, Result},
};

impl Daemon<'_> {
    pub(super) fn reload(&mut self, wakers: &mut Wakers) -> Result<()> {
        let seen = match self.session.trusted_source() {
            Err(Error::File(problem)) => Err(problem.to_string()),
            source => Ok(source?),
        };
        if seen == self.config_seen {
            return Ok(());
        }
        self.config_seen = seen.clone();
        // Editors empty or remove a file for a moment as they save it, and the defaults are not what the user meant.
        let config =
            seen.and_then(
                |source| match source.text.as_deref().unwrap_or_default().trim() {
                    "" => Err(format!("{} is missing or empty", source.name)),
                    _ => Config::parse(source).map_err(|problem| problem.to_string()),
                },
            );
        self.info.config_problem = config.as_ref().err().cloned();
        let (kind, message) = match config {
            Err(problem) => (
                EventKind::Trouble,
                format!("the old config stays in use: {problem}"),
            ),
            Ok(config) => {
                self.session.reconfigure(config);
                inquiry::clear_judge_backoffs(self.session)?;
                if !self.options.dry_run {
                    self.session.write(|tx| {
                        execute::end_cooldowns(tx, crate::model::Cooldown::needs_repair)
                    })?;
                }
                self.next_scheduled = Some(self.session.now());
                wakers.watch(self.session)?;
                self.listener.reconfigured(self.session)?;
                (EventKind::Daemon, format!("reloaded {}", self.info.config))
            }
        };
        self.session.write(|tx| {
            if !self.options.dry_run {
                super::write_heartbeat(tx, &mut self.info)?;
            }
            tx.log(Event::new(tx.now(), kind, message))
        })
    }
}
