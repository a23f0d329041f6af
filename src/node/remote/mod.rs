//! The life of a run on another machine, which is the same over ssh and over NATS.
//!
//! The script that starts a run is sent once. After any break the node is only asked how the run stands, for as long as
//! it takes, and a run that it has not begun is fenced off before it is called absent.

mod contact;
pub mod frames;
mod link;
mod mirror;
pub mod route;
pub mod script;
mod ssh;

use std::{
    fs, io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Output},
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use tokio::sync::{oneshot, watch};

use self::{
    frames::{Frame, Frames, garbled},
    link::Link,
    mirror::Mirror,
    route::Route,
};
use super::{Error, Folder, RunSpec, Signal, Signals, origin::origin};
use crate::{
    clock,
    model::{Backoff, Exit, RunArtifacts, RunId},
    process,
};

const RECONNECT_BACKOFF: Backoff =
    Backoff::doubling(TimeDelta::milliseconds(250), TimeDelta::seconds(15));
/// A link that breaks after this long was sound, so the backoff starts again.
const STABLE_AFTER: Duration = Duration::from_secs(15);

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

    pub async fn start(&self, spec: RunSpec) -> RunArtifacts {
        let (run, folder) = (spec.run, Folder::of(&self.runs, spec.run));
        let never_started = || folder.artifacts(Exit::NeverStarted, clock::now());
        let (origin, script) = match self.prepare(&folder, &spec) {
            Ok(prepared) => prepared,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return self.watch(run).await;
            }
            Err(error) => return folder.not_started(&error),
        };
        let called = match self.link.await_turn(&origin, run).await {
            Ok(true) if !self.passes_the_gate(run).await => return never_started(),
            Ok(_) => self.link.call(script, &spec.secrets).await,
            Err(cause) => Err(cause),
        };
        let undelivered = match called {
            Err(cause) => Some(cause),
            Ok(mut frames) => match self.relay(&mut frames, run, false).await {
                Ok(Some(artifacts)) => return artifacts,
                Ok(None) => None,
                Err(cause) => frames.recall().then_some(cause),
            },
        };
        let Some(cause) = undelivered else {
            return self.watch(run).await;
        };
        self.lose(cause);
        never_started()
    }

    fn prepare(&self, folder: &Folder, spec: &RunSpec) -> io::Result<(String, String)> {
        let origin = origin(&self.runs)?;
        let script = script::launch(&origin, spec)?;
        folder.create(spec)?;
        self.route.record(folder)?;
        Ok((origin, script))
    }

    async fn passes_the_gate(&self, run: RunId) -> bool {
        let (permit, permitted) = oneshot::channel();
        self.signals.send(Signal::Asks(run, permit));
        permitted.await.is_ok()
    }

    pub async fn watch(&self, run: RunId) -> RunArtifacts {
        let folder = Folder::of(&self.runs, run);
        let mut failures: u32 = 0;
        loop {
            let (is_stopping, news) = (folder.stopped().is_some(), self.link.news());
            let called = match origin(&self.runs) {
                Ok(origin) => {
                    self.link
                        .call(
                            script::follow(&origin, run, folder.output_length(), is_stopping),
                            &[],
                        )
                        .await
                }
                Err(error) => Err(error.to_string()),
            };
            let began = Instant::now();
            let cause = match called {
                Err(cause) => cause,
                Ok(mut frames) => match self.relay(&mut frames, run, is_stopping).await {
                    Ok(Some(artifacts)) => return artifacts,
                    Ok(None) => continue,
                    Err(_) if frames.is_greeted() && began.elapsed() > STABLE_AFTER => {
                        // The break of a link that has served for a while is only trouble if the next call fails.
                        failures = 0;
                        continue;
                    }
                    Err(cause) => cause,
                },
            };
            self.lose(cause);
            news.within(RECONNECT_BACKOFF.duration(failures)).await;
            failures = failures.saturating_add(1);
        }
    }

    /// Mirrors a run until its end. Gives nothing if the run has since been told to stop, which takes a new call.
    async fn relay(
        &self,
        frames: &mut Frames,
        run: RunId,
        is_stopping: bool,
    ) -> Result<Option<RunArtifacts>, String> {
        let (folder, mut stops) = (Folder::of(&self.runs, run), self.stops.subscribe());
        let told_to_stop = async {
            while folder.stopped().is_none() {
                let _ = stops.changed().await;
            }
        };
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
                    return Ok(Some(artifacts));
                }
            }
        };
        tokio::select! {
            ended = mirror => ended,
            () = told_to_stop, if !is_stopping => Ok(None),
        }
    }

    /// The watcher passes this on, now or when the node can next be reached.
    pub fn cancel(&self, run: RunId) {
        let folder = Folder::of(&self.runs, run);
        if let Err(error) =
            fs::create_dir_all(folder.path()).and_then(|()| folder.write("stopped", b"cancelled"))
        {
            tracing::warn!(
                "cannot stop the run in {}: {error}",
                folder.path().display()
            );
        }
        self.stops.send_replace(());
    }

    fn lose(&self, cause: String) {
        self.signals.send(Signal::Lost {
            node: self.name.clone(),
            cause,
        });
        self.link.doubt();
    }

    pub async fn exec(
        &self,
        words: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        let program = words.first().map_or("", String::as_str);
        let script = |origin: &str| script::exec(origin, words, directory, input, timeout);
        self.perform(script, directory, program, timeout).await
    }

    /// Sends a script that ends in an exit status. The timeout begins once the node has been reached.
    pub async fn perform(
        &self,
        script: impl FnOnce(&str) -> String,
        directory: &str,
        program: &str,
        timeout: Duration,
    ) -> Result<Output, Error> {
        let origin = origin(&self.runs).map_err(|error| Error::Unreachable(error.to_string()))?;
        let mut frames = self
            .link
            .call(script(&origin), &[])
            .await
            .map_err(Error::Unreachable)?;
        frames.greeting().await.map_err(Error::Unreachable)?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let answer = async {
            loop {
                match frames.next().await? {
                    Frame::File { name, bytes } if name == "stdout" => stdout = bytes,
                    Frame::File { bytes, .. } => stderr = bytes,
                    Frame::Exit(status) => return Ok(status),
                    Frame::Started | Frame::Output { .. } => return Err(garbled()),
                }
            }
        };
        let timed_out = |_| process::Error::TimedOut {
            program: program.to_owned(),
            timeout,
        };
        match tokio::time::timeout(timeout, answer)
            .await
            .map_err(timed_out)?
            .map_err(Error::Unreachable)?
            .as_str()
        {
            "no-folder" => Err(Error::NoFolder(directory.to_owned())),
            "no-program" => Err(process::Error::NotFound(program.to_owned()).into()),
            code => {
                let code: u8 = code.parse().map_err(|_| Error::Unreachable(garbled()))?;
                Ok(Output {
                    status: ExitStatus::from_raw(i32::from(code) << 8),
                    stdout,
                    stderr,
                })
            }
        }
    }
}
