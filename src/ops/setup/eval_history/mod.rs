//! `eval --history`: puts the task lists back to an earlier commit, gates them against the code of
//! a later one, and takes the owners' own ticks in between as the labels.

mod labels;
mod past;
mod privacy;

use serde::Serialize;

use self::past::Past;
use super::eval::{Score, Scratch, require_privacy_is_known};
use crate::{
    ops::{ScanProgress, TaskView, scan},
    session::{Error, Result, Session, require_trusted_scripts},
};

#[derive(Debug, Serialize)]
pub struct HistoryScore {
    /// The commit whose lists were gated.
    pub from: String,
    /// The commit whose code and ticks they were compared with.
    pub to: String,
    /// A task is `stale` if it is ticked at `to`, and `live` if it is still open there.
    #[serde(flatten)]
    pub score: Score,
    /// The ticked tasks that would have been closed. Those that would have been held are `misses`.
    pub closed: Vec<TaskView>,
    /// Open boxes that are not work, or that were deleted, cancelled or closed by the gate.
    pub unlabelled: usize,
    /// Whether there is any code that the judges may read.
    pub reads_code: bool,
    /// How many tasks a judge compared with the code, and the tokens that this took.
    pub code_tasks: usize,
    pub code_tokens: u64,
}

pub async fn eval_history(
    real: &mut Session,
    from: Option<&str>,
    to: Option<&str>,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<HistoryScore> {
    require_privacy_is_known(real)?;
    require_trusted_scripts(real)?;
    let past = Past::read(real, from, to).await?;
    let state = &real.paths().state;
    let folder = tempfile::tempdir_in(state).map_err(Error::io(state))?;
    let (paths, config) = past.rebuild(real, folder.path()).await?;
    let mut scratch = Scratch::begin(real, paths, config)?;
    // A judge's program is found from the workspace that names it.
    scratch.session.stand_in_for(real);
    scratch.session.set_lists_commit(past.from.clone());

    let mut code_tokens = 0;
    let mut note_progress = |so_far: ScanProgress| {
        code_tokens = so_far.code_tokens;
        progress(so_far);
    };
    let scanned = scan(&mut scratch.session, &mut note_progress).await?;
    let gate = scratch.session.gate();
    let entries = scratch.session.snapshot().board.entries().iter();
    let read = entries.filter(|entry| !gate.code_votes(entry).is_empty());
    let mut result = HistoryScore {
        reads_code: !scratch.session.snapshot().main_tips.is_empty(),
        code_tasks: read.count(),
        code_tokens,
        score: Score {
            judge: scratch.end(real, scanned.judge)?,
            ..Score::default()
        },
        closed: Vec::new(),
        unlabelled: 0,
        from: past.from,
        to: past.to,
    };
    for task in scanned.tasks {
        let path = real.paths().root.join(&*task.file);
        let name = past.repository.name_of_possibly_deleted(&path);
        match name.and_then(|name| past.labels.get(&(name, task.line))) {
            Some(&is_ticked) => {
                if is_ticked && task.verdict.is_stale() {
                    result.closed.push(task.clone());
                }
                result.score.count(is_ticked, task);
            }
            None => result.unlabelled += 1,
        }
    }
    Ok(result)
}
