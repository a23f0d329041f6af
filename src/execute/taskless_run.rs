//! Starts a run that belongs to no task, and waits for its end. The store does not know it.

use std::time::Duration;

use crate::{
    config,
    model::{Exit, RunArtifacts},
    node::{FolderHold, Node, RunSpec, Signal, Signals},
    session::Session,
    worktree::transfer,
};

/// How long after a run's deadline its node may take to report, which includes any wait in a queue.
const ANSWER_GRACE: Duration = Duration::from_mins(3);

/// A run that has ended. Its folder is not pruned while this lives.
pub struct TasklessRun {
    pub artifacts: RunArtifacts,
    _hold: FolderHold,
}

/// The run begins when the future is first polled. The error says why its end is not known.
pub fn run_without_task(
    session: &Session,
    node: &config::Node,
    spec: RunSpec,
) -> impl Future<Output = Result<TasklessRun, String>> + Send + use<> {
    let paths = session.paths().clone();
    let runs = paths.runs();
    let (signals, mut received) = Signals::channel();
    let node = Node::signalling(node, session.paths(), signals);
    async move {
        let hold = FolderHold::new(&runs, spec.run)
            .map_err(|error| format!("cannot write to {}: {error}", runs.display()))?;
        let mut ending = transfer::start(&node, &paths, &spec);
        let mut patience = Box::pin(tokio::time::sleep(spec.timeout + ANSWER_GRACE));
        let mut last_loss = None;
        let artifacts = loop {
            tokio::select! {
                           Some(signal) = received.recv() => match signal {
                               // A NATS worker asks before it starts, and there is no task to gate.
                               Signal::Asks(_, permit) => {
            let _ = permit.send(());
            }
                               Signal::Lost { cause, .. } => last_loss = Some(cause),
                               Signal::Acknowledged(_) | Signal::Contact { .. } => {}
                           },
                           artifacts = &mut ending => break Some(artifacts),
                           () = &mut patience => break None,
                       }
        };
        while let Ok(Signal::Lost { cause, .. }) = received.try_recv() {
            last_loss = Some(cause);
        }
        match artifacts.filter(|artifacts| artifacts.exit != Exit::NeverStarted) {
            Some(artifacts) => Ok(TasklessRun {
                artifacts,
                _hold: hold,
            }),
            None => Err(match last_loss {
                Some(cause) => format!("{} can't be reached: {cause}", spec.node),
                None => format!("{} gave no answer; check that it can be reached", spec.node),
            }),
        }
    }
}
