//! Keeps a synced list level with its upstream around a command, where no daemon is there to do it.

use crate::{
    driver,
    ops::Refused,
    session::{Result, Session, is_daemon_running},
    store::setting,
    sync,
};

fn is_left_to_us(session: &Session) -> bool {
    session.config().git.sync && !is_daemon_running(session.paths())
}

/// Takes in what others have pushed. Returns `false` if that failed, so that the command need not
/// wait for the same failure twice.
pub(super) async fn catch_up(session: &mut Session) -> Result<bool> {
    share(session).await?;
    let history = session.store().get(setting::SYNC_HISTORY)?;
    Ok(history.trouble.is_none())
}

/// Pushes what commands have written.
pub async fn share(session: &mut Session) -> Result<()> {
    if is_left_to_us(session) {
        driver::sync_until_current(session).await?;
    }
    Ok(())
}

/// Says so if a command's change is only in this clone, and nothing will push it by itself.
pub fn why_not_shared(session: &Session) -> Result<Option<String>> {
    if !is_left_to_us(session) || sync::unpushed_count(session)? == 0 {
        return Ok(None);
    }
    let blocker = session.snapshot().blockers.first().map(ToString::to_string);
    let trouble = session.store().get(setting::SYNC_HISTORY)?.trouble;
    let cause = trouble.or(blocker).map(|cause| format!(" ({cause})"));
    Ok(Some(format!(
        "this is saved here but not pushed{}; the next `add` or `decide` tries again, or commit \
         and push it yourself",
        cause.unwrap_or_default()
    )))
}

/// Refuses in a clone that has never run a synced list, while another dispatcher has. What such a
/// clone would say of runs, the inbox or a pause is wrong.
pub async fn require_dispatcher_here(session: &mut Session) -> Result<()> {
    let has_dispatched = || -> Result<bool> {
        let store = session.store();
        Ok(store.get(setting::DAEMON)?.is_some() || !store.recent_runs(None, 1)?.is_empty())
    };
    if !is_left_to_us(session) || has_dispatched()? {
        return Ok(());
    }
    session.observe_and_read(|_| Ok(()))?;
    let Some(name) = sync::other_dispatcher(session).await else {
        return Ok(());
    };
    // A dispatcher's name is its machine's, with a number of its own.
    let host = name
        .rsplit_once('-')
        .map_or(&*name, |(host, _)| host)
        .to_owned();
    Err(Refused::DispatcherElsewhere { name, host }.into())
}
