//! The list of the sources of records. Each has a file here that implements [`RecordSource`].
//!
//! The daemon and the commands reach the sources only through [`Sources`], so they need no change
//! to serve a new one. What its records may do is set by their kind, in `model/record/kind.rs`.

mod archives;
mod closed_tasks;
mod commits;
mod decisions;
mod notes;
mod probes;
mod proposals;
mod source;

pub use self::proposals::proposal_record;
pub(super) use self::source::{Changes, RecordSource, SourceInput};
use super::{Result, found_record::FoundRecord};

pub(super) struct Sources {
    /// This one is kept by its type, since trust, syncing and task dates use its repositories too.
    pub commits: commits::CommitSource,
    others: Vec<Box<dyn RecordSource>>,
}

impl Sources {
    /// Records of one date are numbered in the order of this list, and the commits follow.
    pub fn new() -> Self {
        Self {
            others: vec![
                Box::new(decisions::DecisionSource::default()),
                Box::new(notes::NoteSource::default()),
                Box::new(closed_tasks::ClosedTaskSource::default()),
                Box::new(archives::ArchiveSource::default()),
                Box::new(proposals::ProposalSource::default()),
                Box::new(probes::ProbeSource::default()),
            ],
            commits: commits::CommitSource::default(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(dyn RecordSource + 'static)> {
        let commits: &(dyn RecordSource + 'static) = &self.commits;
        self.others.iter().map(Box::as_ref).chain([commits])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut (dyn RecordSource + 'static)> {
        let commits: &mut (dyn RecordSource + 'static) = &mut self.commits;
        self.others.iter_mut().map(Box::as_mut).chain([commits])
    }

    /// Brings every source up to date, and says whether the records of any have changed.
    pub fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        let mut has_changed = false;
        for source in self.iter_mut() {
            has_changed |= source.refresh(input)?;
        }
        Ok(has_changed)
    }

    pub fn records(&self) -> Vec<FoundRecord> {
        let by_source: Vec<_> = self.iter().map(RecordSource::records).collect();
        by_source.concat()
    }
}
