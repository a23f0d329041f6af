//! Withdraws the questions in flight when something becomes private.
//!
//! A question's prompts are made when it is asked, and may be sent minutes later: after a wait for
//! the judge, as a retry, or to a fallback. The next pass asks again, without what is now private.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use foldhash::HashSet;

use crate::model::{RecordNumber, Snapshot, TaskKey};

/// Tells a question that no more of its prompts may be sent.
#[derive(Clone, Default)]
pub(super) struct Withdrawal(Arc<AtomicBool>);

impl Withdrawal {
    pub fn has_happened(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Private {
    Task(TaskKey),
    Record(RecordNumber),
}

/// Remembers what was private when the questions in flight were asked.
#[derive(Clone, Default)]
pub(super) struct PrivacyWatch {
    private: HashSet<Private>,
    withdrawal: Withdrawal,
}

impl PrivacyWatch {
    /// Withdraws the questions asked so far, if the snapshot has anything newly private.
    pub fn observe(&mut self, snapshot: &Snapshot) {
        let entries = snapshot.board.entries().iter();
        let tasks = entries
            .filter(|entry| entry.task.attributes.private)
            .map(|entry| Private::Task(entry.key));
        let records = snapshot.records.private_numbers().iter().copied();
        let private: HashSet<_> = tasks.chain(records.map(Private::Record)).collect();
        if !private.is_subset(&self.private) {
            let earlier = std::mem::take(&mut self.withdrawal);
            earlier.0.store(true, Ordering::Relaxed);
        }
        self.private = private;
    }

    /// The withdrawal for a question that is made from the snapshot last observed.
    pub fn withdrawal(&self) -> Withdrawal {
        self.withdrawal.clone()
    }
}
