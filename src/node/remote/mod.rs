//! Starts, watches and stops runs on another machine, in the same way over ssh and over NATS.
//!
//! The script that starts a run is sent only once. After any break the node is only asked for the
//! run's state, for as long as that takes. A run that the node has not begun is fenced off, so that
//! it never will, before it is reported as absent.

mod contact;
mod exec;
mod frames;
mod link;
mod mirror;
pub mod nats;
pub mod route;
mod script;
mod ssh;
mod stderr;

use std::{
    fs, io,
    path::PathBuf,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use tokio::sync::{oneshot, watch};

use self::{
    frames::{Frame, Frames},
    link::Link,
    mirror::Mirror,
    route::Route,
};
use super::{Folder, RunSpec, Signal, Signals, origin::origin};
use crate::{
    clock,
    model::{Backoff, Exit, RunArtifacts, RunId},
};

pub(super) const RECONNECT_BACKOFF: Backoff =
    Backoff::doubling(TimeDelta::milliseconds(250), TimeDelta::seconds(15));
/// A link that breaks after this long was sound, so the backoff starts again.
const STABLE_AFTER: Duration = Duration::from_secs(15);

/// A node on another machine.
#[derive(Debug)]
pub struct Remote {
    pub name: String,
    pub route: Route,
    pub link: Link,
    runs: PathBuf,
    pub signals: Signals,
    /// Changes when a run has been told to stop.
    stops: watch::Sender<()>,
}

/// How a call that followed a run ended, if its link did not break.
enum Relayed {
    Ended(RunArtifacts),
    /// The run has been told to stop since the call began. Passing that on takes a new call.
    StopRequested,
}

impl Remote {
    pub fn new(name: String, route: Route, runs: PathBuf, signals: Signals) -> Self {
        Self {
            name,
            link: Link::new(&route),
            route,
            runs,
            signals,
            stops: watch::Sender::new(()),
        }
    }

    /// Starts a run, unless it has been started before, and waits for its end.
    pub async fn start(&self, spec: RunSpec) -> RunArtifacts {
        let run = spec.run;
        let folder = Folder::of(&self.runs, run);
        let never_started = || folder.artifacts(Exit::NeverStarted, clock::now());
        let (origin, script) = match self.prepare(&folder, &spec) {
            Ok(prepared) => prepared,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return self.watch(run).await;
            }
            Err(error) => return folder.not_started(&error),
        };
        if let Err(cause) = self.link.await_turn(&origin, run).await {
            self.report_failure(cause);
            return never_started();
        }
        // The task may have died while the run was queued.
        if self.link.has_queue() {
            let is_permitted = self.ask_permission(run).await;
            if !is_permitted {
                return never_started();
            }
        }
        let mut frames = match self.link.call(script.as_bytes(), &spec.secrets).await {
            Ok(frames) => frames,
            Err(cause) => {
                self.report_failure(cause);
                return never_started();
            }
        };
        match self.relay(&mut frames, run, false).await {
            Ok(Relayed::Ended(artifacts)) => return artifacts,
            Ok(Relayed::StopRequested) => drop(frames),
            Err(cause) => {
                let never_ran = frames.abort();
                if never_ran {
                    self.report_failure(cause);
                    return never_started();
                }
            }
        }
        self.watch(run).await
    }

    /// Makes the run's folder here. Returns this workspace's origin and the script that starts the
    /// run.
    fn prepare(&self, folder: &Folder, spec: &RunSpec) -> io::Result<(String, String)> {
        let origin = origin(&self.runs)?;
        let script = script::launch(&origin, spec)?;
        folder.create(spec)?;
        self.route.record(folder)?;
        if let Some(transfer) = &spec.transfer {
            folder.write("transfer", &serde_json::to_vec(transfer)?)?;
        }
        Ok((origin, script))
    }

    /// Asks the daemon whether a run that was queued may still start.
    pub(super) async fn ask_permission(&self, run: RunId) -> bool {
        let (permit, permitted) = oneshot::channel();
        self.signals.send(Signal::Asks(run, permit));
        permitted.await.is_ok()
    }

    /// Follows a run until it ends, and calls again after each break of the link.
    pub async fn watch(&self, run: RunId) -> RunArtifacts {
        let folder = Folder::of(&self.runs, run);
        let mut failures: u32 = 0;
        loop {
            let is_stopping = folder.stopped().is_some();
            let changes = self.link.changes();
            let called = self.call_to_follow(&folder, run, is_stopping).await;
            let began = Instant::now();
            let cause = match called {
                Err(cause) => cause,
                Ok(mut frames) => match self.relay(&mut frames, run, is_stopping).await {
                    Ok(Relayed::Ended(artifacts)) => return artifacts,
                    Ok(Relayed::StopRequested) => continue,
                    Err(_) if frames.is_greeted() && began.elapsed() > STABLE_AFTER => {
                        // The break of a link that has served for a while is only trouble if the
                        // next call fails.
                        failures = 0;
                        continue;
                    }
                    Err(cause) => cause,
                },
            };
            self.report_failure(cause);
            changes.wait(RECONNECT_BACKOFF.duration(failures)).await;
            failures = failures.saturating_add(1);
        }
    }

    async fn call_to_follow(
        &self,
        folder: &Folder,
        run: RunId,
        is_stopping: bool,
    ) -> Result<Frames, String> {
        let origin = origin(&self.runs).map_err(|error| error.to_string())?;
        let script = script::follow(&origin, run, folder.output_length(), is_stopping);
        self.link.call(script.as_bytes(), &[]).await
    }

    /// Mirrors a run's frames into its folder. `is_stopping` says that the call has already told
    /// the run to stop.
    async fn relay(
        &self,
        frames: &mut Frames,
        run: RunId,
        is_stopping: bool,
    ) -> Result<Relayed, String> {
        let folder = Folder::of(&self.runs, run);
        let mirror = async {
            let mut mirror = Mirror::new(&folder);
            loop {
                let frame = frames.next().await?;
                if matches!(frame, Frame::Started) {
                    self.signals.send(Signal::Acknowledged(run));
                }
                let unwritable =
                    |error| format!("cannot write to {}: {error}", folder.path().display());
                if let Some(artifacts) = mirror.apply(frame).map_err(unwritable)? {
                    return Ok(Relayed::Ended(artifacts));
                }
            }
        };
        tokio::select! {
            ended = mirror => ended,
            () = self.cancellation(run), if !is_stopping => Ok(Relayed::StopRequested),
        }
    }

    /// Returns once the run has been told to stop.
    pub(super) async fn cancellation(&self, run: RunId) {
        let folder = Folder::of(&self.runs, run);
        let mut stops = self.stops.subscribe();
        while folder.stopped().is_none() {
            let _ = stops.changed().await;
        }
    }

    /// Records that the run is to stop. Its watcher passes that on, now or when the node can next
    /// be reached.
    pub fn cancel(&self, run: RunId) {
        let folder = Folder::of(&self.runs, run);
        let recorded =
            fs::create_dir_all(folder.path()).and_then(|()| folder.write("stopped", b"cancelled"));
        if let Err(error) = recorded {
            tracing::warn!(
                "cannot stop the run in {}: {error}",
                folder.path().display()
            );
        }
        self.stops.send_replace(());
    }

    /// Tells the daemon that a call has failed, and has the node contacted again soon.
    pub(super) fn report_failure(&self, cause: String) {
        self.signals.send(Signal::Lost {
            node: self.name.clone(),
            cause,
        });
        self.link.call_failures().notify_one();
    }
}
