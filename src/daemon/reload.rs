//! Takes up a changed config, and keeps the old one if the new one is bad or is not trusted.

use super::{Daemon, wake::Wakers};
use crate::{
    config::{Config, ConfigText},
    execute, inquiry,
    model::{Cooldown, Event, EventKind},
    session::{Error, Result},
};

impl Daemon<'_> {
    pub(super) fn reload_config(&mut self, wakers: &mut Wakers) -> Result<()> {
        let source = match self.session.trusted_source() {
            Ok(source) => Ok(source),
            Err(Error::File(problem)) => Err(problem.to_string()),
            Err(error) => return Err(error),
        };
        if source == self.last_config {
            return Ok(());
        }
        self.last_config = source.clone();

        let config = source.and_then(parse);
        self.heartbeat.info.config_problem = config.as_ref().err().cloned();
        let (kind, message) = match config {
            Ok(config) => {
                self.use_config(config, wakers)?;
                (
                    EventKind::Daemon,
                    format!("reloaded {}", self.heartbeat.info.config),
                )
            }
            Err(problem) => (
                EventKind::Trouble,
                format!("the old config stays in use: {problem}"),
            ),
        };
        self.session.write(|tx| {
            if !self.options.dry_run {
                self.heartbeat.write(tx)?;
            }
            tx.log(Event::new(tx.now(), kind, message))
        })
    }

    /// The new settings may have mended a judge or a node, so each is tried again at once.
    fn use_config(&mut self, config: Config, wakers: &mut Wakers) -> Result<()> {
        self.session.reconfigure(config);
        inquiry::clear_judge_backoffs(self.session)?;
        if !self.options.dry_run {
            self.session
                .write(|tx| execute::end_cooldowns(tx, Cooldown::needs_repair))?;
        }
        self.next_catch_up = Some(self.session.now());
        wakers.watch(self.session)?;
        self.listener.reconfigured(self.session)
    }
}

/// An empty or missing file is refused. Editors leave one for a moment as they save, and the
/// defaults are not what the user meant.
fn parse(source: ConfigText) -> std::result::Result<Config, String> {
    let text = source.text.as_deref().unwrap_or_default();
    if text.trim().is_empty() {
        return Err(format!("{} is missing or empty", source.name));
    }
    Config::parse(source).map_err(|problem| problem.to_string())
}
