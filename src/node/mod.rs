//! Starts, observes, cancels and reads runs. Nothing else sees a pid, and nothing here knows what a
//! run is for.
//!
//! Wherever a run takes place, what it leaves is in its [`Folder`] on this machine before its
//! artifacts are returned.

mod files;
mod folder;
mod hold;
mod lease;
mod local;
mod origin;
mod output;
mod remote;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, process::Output, sync::Arc, time::Duration};

pub use folder::{Folder, LARGEST_OUTPUTS, LARGEST_RESULT, MOST_OUTPUTS, Outputs};
use futures_util::future::BoxFuture;
pub use hold::{FolderHold, remove_folders};
pub use remote::nats::{WorkerOptions, serve};
use tokio::sync::{mpsc, oneshot};

use self::{
    local::Local,
    remote::{Remote, route::Route},
};
use crate::{
    config::{self, NodeKind, Paths},
    model::{Exit, NodeContact, Run, RunArtifacts, RunId, Transfer},
    process,
};

/// The script that owns each run, on whatever kind of node.
const SUPERVISOR: &str = concat!(include_str!("processes.sh"), include_str!("supervise.sh"));

/// In a word of a command or the value of a variable, this stands for the run's folder on its node.
pub const RUN_DIR: &str = "{run_dir}";

/// Everything that a node needs to start a run.
#[derive(Clone, Debug)]
pub struct RunSpec {
    pub run: RunId,
    /// The name of the node that the run is for.
    pub node: String,
    pub task_id: String,
    /// The program and its arguments, all from the config. A leading `~/` is the home folder on the
    /// node.
    pub command: Vec<String>,
    /// The folder that the run starts in, on the node. It may begin with `~/`. A relative path is
    /// resolved from the workspace, or from a remote node's home folder.
    pub directory: String,
    pub environment: Vec<(String, String)>,
    /// The withheld variables that the run may have. Their values are those of the machine that it
    /// runs on.
    pub secrets: Vec<String>,
    /// Files to write into the run's folder before the start. They are not executable, and a name
    /// may include subfolders.
    pub files: Vec<(String, Vec<u8>)>,
    /// The text for standard input, which is the only way that a task's text reaches a run.
    pub prompt: String,
    pub timeout: Duration,
    /// The commits that go to another machine with the run. A node only keeps this in the run's
    /// folder, for whoever adopts the run.
    pub transfer: Option<Transfer>,
}

impl RunSpec {
    /// A run that has this among its `files` is sent SIGINT just before the SIGTERM that stops it.
    pub const SIGINT_FIRST: &str = "sigint-first";

    /// The run's environment, with the variables that every run gets.
    fn variables(&self) -> impl Iterator<Item = (&str, String)> {
        let own = [
            ("AUTOPILOT_TASK_ID", self.task_id.clone()),
            ("AUTOPILOT_RUN_ID", self.run.to_string()),
        ];
        self.environment
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone()))
            .chain(own)
    }
}

/// Why a short command gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing is known of the command: it may or may not have run.
    #[error("{0}")]
    Unreachable(String),
    #[error("a pull node runs no commands")]
    Unsupported,
    #[error(
        "the folder {0} does not exist on the node; clone the project there, or correct `path`"
    )]
    NoFolder(String),
    /// The node was reached, and the program is missing, too slow or can't be run.
    #[error(transparent)]
    Program(#[from] process::Error),
}

/// What remote nodes tell the daemon while their runs go on.
#[derive(Debug)]
pub enum Signal {
    /// The node has confirmed that the run has started.
    Acknowledged(RunId),
    /// A worker asks to start a queued run. Sending allows that, and dropping the sender refuses
    /// it.
    Asks(RunId, oneshot::Sender<()>),
    /// A call to the node has failed.
    Lost { node: String, cause: String },
    /// What [`Node::contact`] has found.
    Contact {
        node: String,
        found: BTreeMap<String, NodeContact>,
    },
}

/// Where signals go. By default no one listens.
#[derive(Clone, Debug, Default)]
pub struct Signals(Option<mpsc::UnboundedSender<Signal>>);

impl Signals {
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Signal>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(Some(sender)), receiver)
    }

    fn send(&self, signal: Signal) {
        if let Some(sender) = &self.0 {
            let _ = sender.send(signal);
        }
    }
}

/// A place to run work. It is cheap to clone, and holds no connection until it needs one.
#[derive(Clone, Debug)]
pub struct Node {
    local: Local,
    backend: Backend,
}

#[derive(Clone, Debug)]
enum Backend {
    Local,
    /// A pull node, whose work is claimed. The checks of that work run on this machine.
    Pull,
    Remote(Arc<Remote>),
}

impl Node {
    /// A node whose signals no one listens to.
    pub fn new(settings: &config::Node, paths: &Paths) -> Self {
        Self::signalling(settings, paths, Signals::default())
    }

    /// A node that reports to `signals` while its runs go on.
    pub fn signalling(settings: &config::Node, paths: &Paths, signals: Signals) -> Self {
        match Route::of(settings, &paths.root) {
            Some(route) => Self::remote(route, &settings.name, paths, signals),
            None if settings.kind == NodeKind::Pull => Self {
                backend: Backend::Pull,
                ..Self::here(paths)
            },
            None => Self::here(paths),
        }
    }

    /// The node that stands for this machine.
    pub fn here(paths: &Paths) -> Self {
        Self {
            local: Local::new(paths),
            backend: Backend::Local,
        }
    }

    fn remote(route: Route, name: &str, paths: &Paths, signals: Signals) -> Self {
        let remote = Remote::new(name.to_owned(), route, paths.runs(), signals);
        Self {
            backend: Backend::Remote(remote.into()),
            ..Self::here(paths)
        }
    }

    /// The node that has a run. That is the `configured` node of the run's node name, unless it has
    /// left the config or now leads to another machine.
    pub fn of_run(run: &Run, configured: Option<Self>, paths: &Paths, signals: Signals) -> Self {
        let folder = Folder::of(&paths.runs(), run.id);
        match (Route::recorded(&folder), configured) {
            (Some(route), Some(node))
                if node
                    .route()
                    .is_some_and(|current| current.leads_to_same_machine(&route)) =>
            {
                node
            }
            (Some(route), _) => Self::remote(route, &run.node, paths, signals),
            (None, Some(node)) if !folder.file("pid").exists() => node,
            (None, _) => Self::here(paths),
        }
    }

    fn route(&self) -> Option<&Route> {
        if let Backend::Remote(remote) = &self.backend {
            Some(&remote.route)
        } else {
            None
        }
    }

    pub fn is_remote(&self) -> bool {
        self.route().is_some()
    }

    /// Whether the other node reaches the same machine with the same settings.
    pub fn same_route(&self, other: &Self) -> bool {
        self.route() == other.route()
    }

    /// Starts a run, unless it has been started before. The future gives its artifacts.
    pub fn start(&self, spec: &RunSpec) -> BoxFuture<'static, RunArtifacts> {
        #[cfg(test)]
        if let Some(end) =
            crate::fakes::with(|fakes| fakes.start(spec.run, &spec.command, &spec.prompt))
        {
            return end;
        }
        match self.backend.clone() {
            Backend::Local | Backend::Pull => Box::pin(self.local.start(spec)),
            Backend::Remote(remote) => {
                let spec = spec.clone();
                Box::pin(async move { remote.start(spec).await })
            }
        }
    }

    /// Waits for the end of a run, however long its node is unreachable.
    pub async fn watch(&self, run: RunId) -> RunArtifacts {
        #[cfg(test)]
        if let Some(end) = crate::fakes::with(|fakes| fakes.watch(run)) {
            return end.await;
        }
        match &self.backend {
            Backend::Local | Backend::Pull => self.local.watch(run).await,
            Backend::Remote(remote) => remote.watch(run).await,
        }
    }

    /// Watches a run that an earlier daemon started, or meant to.
    pub fn adopt(&self, run: &Run) -> BoxFuture<'static, RunArtifacts> {
        let node = self.clone();
        let id = run.id;
        // A worker is sent no script until the store says that the run has left the queue.
        let was_never_sent = run.queued && matches!(self.route(), Some(Route::Nats { .. }));
        Box::pin(async move {
            if was_never_sent {
                node.local.folder(id).give_up(Exit::NeverStarted)
            } else {
                node.watch(id).await
            }
        })
    }

    /// Tells a run's whole process tree to stop, and kills it if it does not. For a remote run,
    /// this takes effect only while the run is being watched.
    pub fn cancel(&self, run: RunId) {
        #[cfg(test)]
        crate::fakes::with(|fakes| fakes.cancel(run));
        match &self.backend {
            Backend::Local | Backend::Pull => self.local.cancel(run),
            Backend::Remote(remote) => remote.cancel(run),
        }
    }

    /// Runs a short command on the node, outside any run. `command` and `directory` are read as in
    /// a [`RunSpec`].
    pub async fn exec(
        &self,
        command: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        match &self.backend {
            Backend::Local => self.local.exec(command, directory, input, timeout).await,
            Backend::Pull => Err(Error::Unsupported),
            Backend::Remote(remote) => remote.exec(command, directory, input, timeout).await,
        }
    }
}

/// For those who make calls of their own before or after a run on another machine.
impl Node {
    /// Returns once the run has been told to stop.
    pub async fn cancellation(&self, run: RunId) {
        match &self.backend {
            Backend::Remote(remote) => remote.cancellation(run).await,
            Backend::Local | Backend::Pull => std::future::pending().await,
        }
    }

    /// Asks the daemon whether a run that was delayed may start, unless its start will ask anyway.
    pub async fn may_still_start(&self, run: RunId) -> bool {
        match &self.backend {
            Backend::Remote(remote) if !remote.link.has_queue() => remote.ask_permission(run).await,
            _ => true,
        }
    }

    /// Tells the daemon that a call has failed.
    pub fn report_failure(&self, cause: String) {
        if let Backend::Remote(remote) = &self.backend {
            remote.report_failure(cause);
        }
    }

    /// Waits until a call is worth another try, after this many earlier failures.
    pub async fn wait_to_call_again(&self, failures: u32) {
        if let Backend::Remote(remote) = &self.backend {
            let pause = remote::RECONNECT_BACKOFF.duration(failures);
            remote.link.changes().wait(pause).await;
        }
    }
}
