//! Shows what a decision would kill, without recording it.

use super::decide::{Decided, decide};
use crate::{
    clock,
    config::{Config, Paths},
    ops::TaskView,
    session::{Error, Result, Session, SessionMode},
    store::Store,
};

/// Makes the decision in a scratch log and a scratch copy of the store. Only its cost is kept.
pub async fn preview(session: &mut Session, text: &str) -> Result<Decided> {
    let state = &session.paths().state;
    let scratch = tempfile::Builder::new()
        .prefix("preview-")
        .tempdir_in(state)
        .map_err(Error::io(state))?;
    session.store().copy_into(scratch.path())?;
    let log = scratch.path().join("preview");
    std::fs::create_dir(&log).map_err(Error::io(&log))?;
    let mut config = Config::parse(session.config().source.clone())?;
    config
        .files
        .decisions
        .insert(0, log.to_string_lossy().into_owned());
    config.git.sync = false;
    let paths = Paths {
        state: scratch.path().into(),
        ..session.paths().clone()
    };
    let mut scratch_session = Session::new(
        paths,
        config,
        Store::open(scratch.path())?.into(),
        SessionMode::Immediate,
    );

    let mut decided = decide(&mut scratch_session, text, &mut |_| {}).await?;
    if decided.judge.calls > 0 {
        session.write(|tx| Ok(tx.store().add_usage(clock::day(tx.now()), decided.judge)?))?;
    }
    decided.batch_token = None;
    let scratch_file = std::mem::take(&mut decided.file);
    for task in &mut decided.tasks {
        hide_scratch_file(task, &scratch_file);
    }
    Ok(decided)
}

/// Cites the decision as "this decision", since the file that held it is about to be deleted.
fn hide_scratch_file(task: &mut TaskView, scratch_file: &str) {
    const NAME: &str = "this decision";
    for evidence in &mut task.evidence {
        if *evidence.file == *scratch_file {
            task.reason = task.reason.replace(&evidence.record, NAME).into();
            evidence.record = NAME.into();
            evidence.file = "".into();
        }
    }
}
