//! One run in full, with its job and its task.

use serde::Serialize;

use super::inbox;
use crate::{
    model::{Evidence, JobId, JobOutcome, Output, Run, RunId},
    node::Folder,
    ops::{
        ActivityView, Case, InboxItem, NotFound, RunView,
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
    let job = job_view(session, run.job, flow, outcome)?;
    let mut waiting = None;
    let mut case = None;
    if let Some(index) = session.snapshot().board.index_of(run.task) {
        let row = row(session, index);
        waiting = inbox::item(session, &row)?;
        case = Some(Case::of(session, row)?);
    }
    let replaced_by = replacement(session, &run)?;
    let outputs = Folder::of(&session.paths().runs(), id).outputs();
    let run = RunView::current(session, run);
    Ok(Detail::Run(Box::new(RunDetail {
        closed: closed_by(session, &run)?,
        run,
        job,
        case,
        waiting,
        replaced_by,
        files: outputs.files,
        files_refused: outputs.refused,
    })))
}

fn job_view(
    session: &Session,
    job: JobId,
    flow: String,
    outcome: Option<JobOutcome>,
) -> Result<JobView> {
    let current_flow = session.policy().flows.stored_as(&flow);
    let steps = current_flow.into_iter().flat_map(|flow| &flow.steps);
    let runs = session.store().runs_of(job)?.into_iter();
    Ok(JobView {
        steps: steps.map(|step| step.contract.name.clone()).collect(),
        runs: runs.map(|run| RunView::current(session, run)).collect(),
        flow,
        outcome,
    })
}

fn replacement(session: &Session, run: &Run) -> Result<Option<RunId>> {
    let latest_job = session.store().runs_of_last_job(run.task)?;
    let mut later = latest_job.iter().filter(|other| other.id > run.id);
    let replacement = later
        .rfind(|other| other.step == run.step || (other.job != run.job && other.kind.is_work()));
    Ok(replacement.map(|other| other.id))
}

/// The tasks that were closed, since this run began, on its task's record or on a decision of its.
fn closed_by(session: &Session, run: &RunView) -> Result<Vec<Case>> {
    let is_from_run = |evidence: &Evidence| {
        let holds_quote = |output: &Output| match output {
            Output::Decision { text } => text.contains(&evidence.quote),
            _ => false,
        };
        evidence.record == run.task || run.outputs.iter().any(holds_quote)
    };
    let closed = session.snapshot().undoable_closes().into_iter();
    let closed = closed.filter(|(_, close_info)| {
        close_info.at >= run.started && close_info.finding.evidence.iter().any(is_from_run)
    });
    closed
        .take(MOST_CLOSES_SHOWN)
        .map(|(index, _)| Case::of(session, closed_row(session, index)))
        .collect()
}
