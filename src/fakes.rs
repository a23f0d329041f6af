//! What a simulation puts in the place of the clock, the judges, the probes and the nodes. Only
//! tests have it.

use std::{cell::RefCell, collections::BTreeMap};

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use crate::model::{Exit, Prompt, RunArtifacts, RunId, Time};

thread_local! {
    static FAKES: RefCell<Option<Fakes>> = const { RefCell::new(None) };
}

/// The calls that have been made, which the simulation answers when it chooses to.
#[derive(Default)]
pub struct Fakes {
    pub now: Time,
    /// The prompts that wait for the judge. Sending `None` to one is an outage.
    pub questions: Vec<(Prompt, oneshot::Sender<Option<String>>)>,
    pub probes: Vec<oneshot::Sender<Result<bool, String>>>,
    pub runs: BTreeMap<RunId, Process>,
    /// The runs that have begun since the simulation last looked.
    pub begun: Vec<RunId>,
    /// What goes wrong, and how many steps with a lasting effect come first.
    pub fault: Option<(InjectedFault, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InjectedFault {
    /// The stack unwinds with this as its payload.
    Crash,
    FailedCommit,
}

/// A run, which outlives whoever started it.
#[derive(Default)]
pub struct Process {
    pub command: Vec<String>,
    pub prompt: String,
    pub is_cancelled: bool,
    pub artifacts: Option<RunArtifacts>,
    watchers: Vec<oneshot::Sender<RunArtifacts>>,
}

/// Puts the fakes in place, or takes them away, for this thread alone.
pub fn install(fakes: Option<Fakes>) {
    FAKES.set(fakes);
}

/// Calls `act` on the fakes. Returns `None` on a thread that has none.
pub fn with<T>(act: impl FnOnce(&mut Fakes) -> T) -> Option<T> {
    FAKES.with_borrow_mut(|fakes| fakes.as_mut().map(act))
}

impl Fakes {
    /// Crashes if a crash is due. It is called before and after each step with a lasting effect.
    pub fn may_crash(&mut self) {
        let is_due = self.count_down_to(InjectedFault::Crash);
        if is_due {
            std::panic::resume_unwind(Box::new(InjectedFault::Crash));
        }
    }

    pub fn commit(&mut self) -> rusqlite::Result<()> {
        self.may_crash();
        let is_due = self.count_down_to(InjectedFault::FailedCommit);
        if is_due {
            let disk_full = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_FULL);
            return Err(rusqlite::Error::SqliteFailure(disk_full, None));
        }
        Ok(())
    }

    /// Counts one step towards the pending fault, if it is of this kind. True if it is due now.
    fn count_down_to(&mut self, kind: InjectedFault) -> bool {
        let Some((fault, steps)) = self.fault.filter(|&(fault, _)| fault == kind) else {
            return false;
        };
        self.fault = steps.checked_sub(1).map(|steps| (fault, steps));
        self.fault.is_none()
    }

    pub fn ask_judge(&mut self, prompt: &Prompt) -> BoxFuture<'static, Option<String>> {
        awaited(|sender| self.questions.push((prompt.clone(), sender)))
    }

    pub fn ask_probe(&mut self) -> BoxFuture<'static, Result<bool, String>> {
        awaited(|sender| self.probes.push(sender))
    }

    pub fn start(
        &mut self,
        run: RunId,
        command: &[String],
        prompt: &str,
    ) -> BoxFuture<'static, RunArtifacts> {
        self.may_crash();
        let process = Process {
            command: command.into(),
            prompt: prompt.into(),
            ..Process::default()
        };
        let earlier = self.runs.insert(run, process);
        assert!(earlier.is_none(), "{run} was started twice");
        self.begun.push(run);
        self.may_crash();
        self.watch(run)
    }

    pub fn watch(&mut self, run: RunId) -> BoxFuture<'static, RunArtifacts> {
        let never_started = RunArtifacts {
            at: self.now,
            exit: Exit::NeverStarted,
            result: None,
            output_tail: "".into(),
        };
        awaited(|sender| match self.runs.get_mut(&run) {
            None => drop(sender.send(never_started)),
            Some(Process {
                artifacts: Some(artifacts),
                ..
            }) => drop(sender.send(artifacts.clone())),
            Some(process) => process.watchers.push(sender),
        })
    }

    pub fn cancel(&mut self, run: RunId) {
        if let Some(process) = self.runs.get_mut(&run) {
            process.is_cancelled = true;
        }
    }

    pub fn end(&mut self, run: RunId, exit: Exit, result: Option<&str>) {
        let artifacts = RunArtifacts {
            at: self.now,
            exit,
            result: result.map(|text| Ok(text.into())),
            output_tail: "".into(),
        };
        if let Some(process) = self.runs.get_mut(&run) {
            for watcher in process.watchers.drain(..) {
                // The daemon that was watching may have crashed.
                let _ = watcher.send(artifacts.clone());
            }
            process.artifacts = Some(artifacts);
        }
    }
}

/// A future for a value that the simulation will send. `keep` puts the sender where it will look.
fn awaited<T: Send + 'static>(keep: impl FnOnce(oneshot::Sender<T>)) -> BoxFuture<'static, T> {
    let (sender, receiver) = oneshot::channel();
    keep(sender);
    Box::pin(async { receiver.await.expect("the simulation answers every call") })
}
