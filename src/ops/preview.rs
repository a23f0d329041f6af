//! Shows what a decision would kill, without recording it.

use super::{Decided, decide};
use crate::{
    clock,
    config::{Config, Paths},
    session::{Error, Mode, Result, Session},
    store::Store,
};

/// Makes the decision for real, but in a scratch log and a scratch copy of the store. Only its cost is kept.
pub async fn preview(session: &mut Session, text: &str) -> Result<Decided> {
    let state = &session.paths().state;
    let scratch = tempfile::Builder::new().prefix("preview-").tempdir_in(state).map_err(Error::io(state))?;
    session.store().copy_into(scratch.path())?;
    let log = scratch.path().join("preview");
    std::fs::create_dir(&log).map_err(Error::io(&log))?;
    let mut config = Config::parse(session.config().source.clone())?;
    config.files.decisions.insert(0, log.to_string_lossy().into_owned());
    let paths = Paths { state: scratch.path().into(), ..session.paths().clone() };
    let mut trial = Session::new(paths, config, Store::open(scratch.path())?.into(), Mode::AsItIs);

    let mut decided = decide(&mut trial, text, &mut |_| {}).await?;
    if decided.judge.calls > 0 {
        session.write(|tx| Ok(tx.store().add_usage(clock::day(tx.now()), decided.judge)?))?;
    }
    let scratch_name = std::mem::take(&mut decided.file);
    for task in &mut decided.tasks {
        for evidence in task.evidence.iter_mut().filter(|evidence| *evidence.file == *scratch_name) {
            task.reason = task.reason.replace(&evidence.record, "this decision").into();
            (evidence.record, evidence.file) = ("this decision".into(), "".into());
        }
    }
    Ok(decided)
}
