//! One run in full, and the files that it left.

use std::io::{Read, Seek, SeekFrom};

use serde::Serialize;

use super::{inbox, verdicts::closed_tasks};
use crate::{
    model::{Evidence, JobOutcome, Output, Run, RunId},
    node::{Folder, Outputs},
    ops::{
        ActivityView, Case, InboxItem, NotFound, Refused, RunView,
        rows::{closed_row, row},
    },
    session::{Error, Result, Session},
    store::TimelineRow,
};

const MOST_CLOSES_SHOWN: usize = 20;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Detail {
    Run(Box<RunDetail>),
    Activity(ActivityView),
}

#[derive(Debug, Serialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: RunView,
    pub job: JobView,
    /// Its task as it stands now, unless that is in no file.
    pub case: Option<Case>,
    /// What its task is waiting for from a person.
    pub waiting: Option<InboxItem>,
    /// The later run that has done its step again, or the latest work of a later job of its task.
    pub replaced_by: Option<RunId>,
    /// The names of the files in its `outputs/` folder.
    pub files: Vec<String>,
    /// The names of those that are past the limits.
    pub files_refused: Vec<String>,
    /// The tasks that were closed on its task's record, or on one of its decisions.
    pub closed: Vec<Case>,
}

#[derive(Debug, Serialize)]
pub struct JobView {
    pub flow: String,
    /// The steps that its flow has now, in order.
    pub steps: Vec<String>,
    /// Oldest first.
    pub runs: Vec<RunView>,
    #[serde(rename = "ending")]
    pub outcome: Option<JobOutcome>,
}

/// The run or activity with this id.
pub fn detail(session: &mut Session, id: &str) -> Result<Detail> {
    // An activity is in the store alone, so no file is read for it.
    if id.parse::<RunId>().is_err() {
        return detail_in(session, id);
    }
    session.observe_and_read(|session| detail_in(session, id))
}

/// As [`detail`], in the snapshot that the session has already.
pub fn detail_in(session: &Session, id: &str) -> Result<Detail> {
    let unknown = || Error::from(NotFound::Run { id: id.into() });
    if let Some(place) = id.strip_prefix('e').and_then(|place| place.parse().ok()) {
        let Some(TimelineRow::Activity(activity)) = session.store().timeline_row(place)? else {
            return Err(unknown());
        };
        return Ok(Detail::Activity(ActivityView::of(place, activity)));
    }
    let id: RunId = id.parse().map_err(|()| unknown())?;
    let run = session.store().run(id)?.ok_or_else(unknown)?;
    let (flow, outcome) = session
        .store()
        .flow_and_outcome(run.job)?
        .ok_or_else(unknown)?;
    let steps = session
        .policy()
        .flows
        .stored_as(&flow)
        .into_iter()
        .flat_map(|flow| &flow.steps);
    let job = JobView {
        steps: steps.map(|step| step.contract.name.clone()).collect(),
        runs: session
            .store()
            .runs_of(run.job)?
            .into_iter()
            .map(|run| RunView::current(session, run))
            .collect(),
        flow,
        outcome,
    };
    let row = session
        .snapshot()
        .board
        .index_of(run.task)
        .map(|index| row(session, index));
    let waiting = row
        .as_ref()
        .map(|row| inbox::item(session, row))
        .transpose()?
        .flatten();
    let case = row.map(|row| Case::of(session, row)).transpose()?;
    let replaced_by = replacement(session, &run)?;
    let Outputs {
        files,
        refused: files_refused,
    } = Folder::of(&session.paths().runs(), id).outputs();
    let run = RunView::current(session, run);
    let closed = closed_by(session, &run)?;
    Ok(Detail::Run(
        RunDetail {
            run,
            job,
            case,
            waiting,
            replaced_by,
            files,
            files_refused,
            closed,
        }
        .into(),
    ))
}

fn replacement(session: &Session, run: &Run) -> Result<Option<RunId>> {
    let latest_job = session.store().runs_of_last_job(run.task)?;
    let mut later = latest_job.iter().filter(|other| other.id > run.id);
    let replacement = later
        .rfind(|other| other.step == run.step || (other.job != run.job && other.kind.is_work()));
    Ok(replacement.map(|other| other.id))
}

fn closed_by(session: &Session, run: &RunView) -> Result<Vec<Case>> {
    let is_its_word = |evidence: &Evidence| {
        let holds_quote = |output: &Output| matches!(output, Output::Decision { text } if text.contains(&evidence.quote));
        evidence.record == run.task || run.outputs.iter().any(holds_quote)
    };
    let closed = closed_tasks(session.snapshot()).into_iter();
    let closed = closed.filter(|(_, close_info)| {
        close_info.at >= run.started && close_info.finding.evidence.iter().any(is_its_word)
    });
    closed
        .take(MOST_CLOSES_SHOWN)
        .map(|(index, _)| Case::of(session, closed_row(session, index)))
        .collect()
}

/// At most so many bytes from one end of a file.
#[derive(Clone, Copy, Debug)]
pub enum FileExcerpt {
    First(u64),
    Last(u64),
}

/// A stretch of a file that a run left, and the file's size.
pub fn output_file(
    session: &Session,
    run: RunId,
    name: &str,
    stretch: FileExcerpt,
) -> Result<(Vec<u8>, u64)> {
    let folder = Folder::of(&session.paths().runs(), run);
    let Outputs { files, refused } = folder.outputs();
    if refused.iter().any(|known| known == name) {
        return Err(Refused::FilePastLimits { name: name.into() }.into());
    }
    if !files.iter().any(|known| known == name) {
        return Err(NotFound::RunFile {
            run,
            name: name.into(),
        }
        .into());
    }
    let read = || {
        let (mut file, mut bytes) = (folder.output_file(name)?, Vec::new());
        let size = file.metadata()?.len();
        let (from, most) = match stretch {
            FileExcerpt::First(most) => (0, most),
            FileExcerpt::Last(most) => (size.saturating_sub(most), most),
        };
        file.seek(SeekFrom::Start(from))?;
        file.take(most)
            .read_to_end(&mut bytes)
            .map(|_| (bytes, size))
    };
    read().map_err(Error::io(folder.path()))
}
