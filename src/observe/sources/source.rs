//! What a source of records must do, and what it is given to do it with.

use std::{path::PathBuf, sync::Arc};

use crate::{
    config::Config,
    model::{Blocker, Diagnostic, Record, Snapshot, Time},
    observe::{Result, found_record::FoundRecord},
    store::Store,
    workspace::{Contents, Reader},
};

/// A place that records come from. Only the first two methods are required.
///
/// A source that needs slow I/O does it on a thread of its own, as the commits do. Its first
/// reading waits for the answer, because a command may observe only once. Later ones go on with
/// what is known, and meanwhile the source [`is_reading`](Self::is_reading) and gives a blocker.
pub(in crate::observe) trait RecordSource: Send {
    /// Brings the records up to date, and says whether they have changed. This is called in every
    /// observation, usually with the write lock held, so it must be quick when nothing is new.
    fn refresh(&mut self, input: &SourceInput) -> Result<bool>;

    /// The records as of the last refresh, oldest first.
    fn records(&self) -> &[FoundRecord];

    /// Lets a command wait for slow I/O before it takes the write lock.
    fn read_ahead(&mut self, _store: &Store, _config: &Config, _files: &mut Reader) -> Result<()> {
        Ok(())
    }

    /// The files whose change should wake the daemon. Those under `[files]` are always watched.
    fn watched_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether an answer is on its way. The daemon then looks again soon, and `--once` stays.
    fn is_reading(&self) -> bool {
        false
    }

    /// When the daemon should look again, even if nothing else wakes it.
    fn next_refresh(&self) -> Option<Time> {
        None
    }

    /// Why records may be missing. While there is a blocker, no task starts and none is closed.
    fn blockers(&self) -> Vec<Blocker> {
        Vec::new()
    }

    /// What is wrong and should be shown to the user, but holds nothing up.
    fn warnings(&self) -> &[Diagnostic] {
        &[]
    }
}

/// What the current observation has read so far.
pub(in crate::observe) struct SourceInput<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub contents: &'a Contents,
    /// All but its records, blockers and what git has to say is up to date.
    pub snapshot: &'a Snapshot,
    pub changes: Changes,
}

/// What may differ from the last observation.
#[derive(Clone, Copy, Default)]
pub(in crate::observe) struct Changes {
    /// Anything in the store may, so nothing that was read from it can be reused.
    pub store: bool,
    /// The text of the files or the tasks on the board. This is set whenever `store` is.
    pub files: bool,
    pub task_states: bool,
}

impl Changes {
    /// Whether what is derived from the tasks and their states must be worked out again.
    pub fn affect_tasks(self) -> bool {
        self.files || self.task_states
    }
}

/// Replaces a source's records, and says whether that changed them.
pub(super) fn replace_records(records: &mut Vec<FoundRecord>, new: Vec<FoundRecord>) -> bool {
    let has_changed = *records != new;
    *records = new;
    has_changed
}

/// As [`replace_records`], for records that the file reader shares from one reading to the next.
/// One that is still in its position is not hashed again.
pub(super) fn replace_shared_records<'a>(
    records: &mut Vec<FoundRecord>,
    new: impl Iterator<Item = &'a Arc<Record>>,
) -> bool {
    let found = new
        .enumerate()
        .map(|(index, record)| match records.get(index) {
            Some(known) if Arc::ptr_eq(&known.record, record) => known.clone(),
            _ => FoundRecord::new(record.clone()),
        });
    let found = found.collect();
    replace_records(records, found)
}
