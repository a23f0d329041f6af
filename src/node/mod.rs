//! Starts, observes, cancels and reads runs. Nothing else sees a pid, and nothing here knows what a run is for.
//!
//! Wherever a run takes place, what it leaves is in its [`Folder`] on this machine before its artifacts are delivered.

mod files;
mod folder;
mod lease;
mod local;
mod nats;
mod origin;
mod output;
mod remote;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, process::Output, sync::Arc, time::Duration};

pub use folder::{Folder, LARGEST_OUTPUTS, LARGEST_RESULT, MOST_OUTPUTS, Outputs, remove_folders};
use futures_util::future::BoxFuture;
pub use nats::{WorkerOptions, serve};
use tokio::sync::{mpsc, oneshot};

use self::{
    local::Local,
    remote::{Remote, route::Route},
};
use crate::{
    config::{self, NodeKind, Paths},
    model::{Exit, NodeContact, Run, RunArtifacts, RunId},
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
    /// The name of the node that it is for.
    pub node: String,
    pub task_id: String,
    /// The program and its arguments, all from the config. A leading `~/` is the home folder on the node.
    pub command: Vec<String>,
    /// On the node. It may begin with `~/`. If relative, it is in the workspace, or in a remote node's home folder.
    pub directory: String,
    pub environment: Vec<(String, String)>,
    /// The withheld variables that it may have. Their values are those of the machine that it runs on.
    pub secrets: Vec<String>,
    /// Written into the run's folder before the start, not executable. A name may hold subfolders.
    pub files: Vec<(String, Vec<u8>)>,
    /// Goes to standard input, the only way that a task's text travels.
    pub prompt: String,
    pub timeout: Duration,
}

impl RunSpec {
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
    Acknowledged(RunId),
    /// A worker asks to start a queued run. Dropping the sender refuses.
    Asks(RunId, oneshot::Sender<()>),
    /// A call has failed.
    Lost {
        node: String,
        cause: String,
    },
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
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Local,
    /// Its work is claimed, and the checks of that work run on this machine.
    Pull,
    Remote(Arc<Remote>),
}

impl Node {
    pub fn new(settings: &config::Node, paths: &Paths) -> Self {
        Self::signalling(settings, paths, Signals::default())
    }

    pub fn signalling(settings: &config::Node, paths: &Paths, signals: Signals) -> Self {
        match Route::of(settings, &paths.root) {
            Some(route) => Self::along(route, &settings.name, paths, signals),
            None if settings.kind == NodeKind::Pull => Self {
                place: Place::Pull,
                ..Self::here(paths)
            },
            None => Self::here(paths),
        }
    }

    /// This machine.
    pub fn here(paths: &Paths) -> Self {
        Self {
            local: Local::new(paths),
            place: Place::Local,
        }
    }

    fn along(route: Route, name: &str, paths: &Paths, signals: Signals) -> Self {
        let remote = Remote::new(name.to_owned(), route, paths.runs(), signals);
        Self {
            place: Place::Remote(remote.into()),
            ..Self::here(paths)
        }
    }

    /// The node that has a run: the one of its name, unless that has left the config or now leads elsewhere.
    pub fn of_run(run: &Run, namesake: Option<Self>, paths: &Paths, signals: Signals) -> Self {
        let folder = Folder::of(&paths.runs(), run.id);
        match (Route::recorded(&folder), namesake) {
            (Some(route), Some(node)) if node.route().is_some_and(|now| now.meets(&route)) => node,
            (Some(route), _) => Self::along(route, &run.node, paths, signals),
            (None, Some(node)) if !folder.file("pid").exists() => node,
            (None, _) => Self::here(paths),
        }
    }

    fn route(&self) -> Option<&Route> {
        if let Place::Remote(remote) = &self.place {
            Some(&remote.route)
        } else {
            None
        }
    }

    pub fn is_remote(&self) -> bool {
        self.route().is_some()
    }

    /// Whether the other starts its runs in the same place by the same way.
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
        match self.place.clone() {
            Place::Local | Place::Pull => Box::pin(self.local.start(spec)),
            Place::Remote(remote) => {
                let spec = spec.clone();
                Box::pin(async move { remote.start(spec).await })
            }
        }
    }

    /// Waits for the end of a run, however long its node can't be reached.
    pub async fn watch(&self, run: RunId) -> RunArtifacts {
        #[cfg(test)]
        if let Some(end) = crate::fakes::with(|fakes| fakes.watch(run)) {
            return end.await;
        }
        match &self.place {
            Place::Local | Place::Pull => self.local.watch(run).await,
            Place::Remote(remote) => remote.watch(run).await,
        }
    }

    /// Watches a run that an earlier daemon started, or meant to.
    pub fn adopt(&self, run: &Run) -> BoxFuture<'static, RunArtifacts> {
        let (node, id) = (self.clone(), run.id);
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

    /// Tells a run's whole process tree to stop, and kills it if it does not. A remote run must be being watched.
    pub fn cancel(&self, run: RunId) {
        #[cfg(test)]
        crate::fakes::with(|fakes| fakes.cancel(run));
        match &self.place {
            Place::Local | Place::Pull => self.local.cancel(run),
            Place::Remote(remote) => remote.cancel(run),
        }
    }

    /// Runs a short command on the node, outside any run. `command` and `directory` are read as in a [`RunSpec`].
    pub async fn exec(
        &self,
        command: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        match &self.place {
            Place::Local => self.local.exec(command, directory, input, timeout).await,
            Place::Pull => Err(Error::Unsupported),
            Place::Remote(remote) => remote.exec(command, directory, input, timeout).await,
        }
    }
}
