//! Awaits each live run exactly once, whichever daemon started it, and takes in the nodes' signals.

use foldhash::{HashMap, HashSet};
use futures_util::future::BoxFuture;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::{AbortHandle, JoinSet},
};

use crate::{
    config::ConfigText,
    driver::{Background, Completion},
    execute,
    model::{Run, RunArtifacts, RunId},
    node::{Folder, Node, RunSpec, Signal, Signals},
    plan::Plan,
    session::{Observed, Result, Session, Tx},
    worktree::transfer,
};

pub(super) struct Runs {
    nodes: HashMap<String, Node>,
    watched: HashMap<RunId, WatchedRun>,
    /// One task for each remote node, which keeps checking that it can take work.
    contact_tasks: JoinSet<()>,
    /// The config for which `contact_tasks` were started.
    contact_config: Option<ConfigText>,
    signal_sender: Signals,
    signal_receiver: UnboundedReceiver<Signal>,
    /// These are kept until a pass has committed them.
    received: Vec<Signal>,
    /// The queued runs that the current pass has let through the gate again.
    permitted: HashSet<RunId>,
}

struct WatchedRun {
    node: Node,
    task: AbortHandle,
    is_cancelled: bool,
}

/// Starting, adopting and cancelling runs.
impl Runs {
    pub fn new() -> Self {
        let (signal_sender, signal_receiver) = Signals::channel();
        Self {
            nodes: HashMap::default(),
            watched: HashMap::default(),
            contact_tasks: JoinSet::new(),
            contact_config: None,
            signal_sender,
            signal_receiver,
            received: Vec::new(),
            permitted: HashSet::default(),
        }
    }

    /// The node of this name, as the config now describes it.
    fn node(&mut self, session: &Session, name: &str) -> Option<Node> {
        let settings = session
            .config()
            .nodes()
            .chain(session.config().declared_nodes())
            .find(|node| node.name == name)?;
        let node = Node::signalling(settings, session.paths(), self.signal_sender.clone());
        let known = self.nodes.entry(name.to_owned()).or_insert(node.clone());
        if !known.same_route(&node) {
            *known = node;
        }
        Some(known.clone())
    }

    pub fn start(&mut self, session: &Session, spec: &RunSpec, background: &mut Background) {
        if let Some(node) = self.node(session, &spec.node) {
            let end = transfer::start(&node, session.paths(), spec);
            self.watch(spec.run, end, node, background);
        }
    }

    /// Watches a run that another daemon started, unless it is a claim, whose worker reports
    /// itself.
    fn adopt(&mut self, session: &Session, run: &Run, background: &mut Background) {
        if Folder::of(&session.paths().runs(), run.id)
            .lease()
            .is_some()
        {
            return;
        }
        let configured = self.node(session, &run.node);
        let node = Node::of_run(run, configured, session.paths(), self.signal_sender.clone());
        let end = transfer::adopt(&node, session.paths(), run);
        self.watch(run.id, end, node, background);
    }

    fn watch(
        &mut self,
        run: RunId,
        end: BoxFuture<'static, RunArtifacts>,
        node: Node,
        background: &mut Background,
    ) {
        let task = background.spawn(end, move |artifacts| Completion::RunEnded(run, artifacts));
        let watched = WatchedRun {
            node,
            task,
            is_cancelled: false,
        };
        self.watched.insert(run, watched);
    }

    /// Adopts the live runs that are not watched, cancels those of jobs that must stop, and keeps
    /// contact with the remote nodes.
    pub fn reconcile(&mut self, session: &Session, background: &mut Background) -> Result<()> {
        let is_config_new = self.contact_config.as_ref() != Some(&session.config().source);
        if is_config_new {
            if self.contact_config.is_some() {
                self.forget_remote_runs(session);
            }
            self.restart_contact_tasks(session);
        }

        let mut live = HashSet::default();
        for job in session.snapshot().jobs.values() {
            for run in job.live_runs() {
                live.insert(run.id);
                if !self.watched.contains_key(&run.id) {
                    self.adopt(session, run, background);
                }
                if job.stop.is_some() {
                    self.cancel_once(run.id);
                }
            }
        }
        self.forget_abandoned_runs(session, &live)
    }

    fn cancel_once(&mut self, run: RunId) {
        if let Some(watched) = self.watched.get_mut(&run)
            && !watched.is_cancelled
        {
            watched.is_cancelled = true;
            watched.node.cancel(run);
        }
    }

    /// Has the runs on other machines adopted afresh, since it may take the options or credentials
    /// of a new config to reach them.
    fn forget_remote_runs(&mut self, session: &Session) {
        let jobs = session.snapshot().jobs.values();
        for run in jobs.flat_map(|job| job.live_runs()) {
            let watched = self.watched.get(&run.id);
            if !run.queued && watched.is_some_and(|watched| watched.node.is_remote()) {
                self.forget(run.id);
            }
        }
    }

    /// Stops watching the runs that a person has given up because they could not be reached.
    fn forget_abandoned_runs(&mut self, session: &Session, live: &HashSet<RunId>) -> Result<()> {
        let watched = self.watched.keys().copied();
        let not_in_snapshot: Vec<_> = watched.filter(|run| !live.contains(run)).collect();
        for run in not_in_snapshot {
            // A run that this pass has started is not yet in the snapshot, but is live in the
            // store.
            let stored = session.store().run(run)?;
            if stored.is_none_or(|stored| stored.end.is_some()) {
                self.forget(run);
            }
        }
        Ok(())
    }

    fn restart_contact_tasks(&mut self, session: &Session) {
        self.contact_tasks = JoinSet::new();
        let declared = session.config().declared_nodes();
        for settings in declared.filter(|node| node.kind.is_remote()) {
            if let Some(node) = self.node(session, &settings.name) {
                self.contact_tasks
                    .spawn(node.keep_contact(settings.clone()));
            }
        }
        self.contact_config = Some(session.config().source.clone());
    }

    /// Stops watching a run.
    pub fn forget(&mut self, run: RunId) {
        if let Some(watched) = self.watched.remove(&run) {
            watched.task.abort();
        }
    }
}

/// The signals from the nodes.
impl Runs {
    pub async fn wait_for_signal(&mut self) {
        self.received.extend(self.signal_receiver.recv().await);
    }

    /// Stores what the nodes have said. A pass does this first, so that its snapshot shows it.
    pub fn store_signals(&mut self, tx: &Tx) -> Result<()> {
        while let Ok(signal) = self.signal_receiver.try_recv() {
            self.received.push(signal);
        }
        for signal in &self.received {
            match signal {
                Signal::Acknowledged(run) => tx.store().set_queued(*run, false)?,
                Signal::Lost { node, cause } => execute::record_loss(tx, node, cause)?,
                Signal::Contact { node, found } => execute::record_contact(tx, node, found)?,
                Signal::Asks(..) => {}
            }
        }
        Ok(())
    }

    /// Commits which of the queued runs that workers ask for may start.
    pub fn permit_queued_runs(&mut self, tx: &Observed, plan: &Plan) -> Result<()> {
        self.permitted.clear();
        for signal in &self.received {
            if let Signal::Asks(run, _) = signal
                && plan.still_cleared.contains(run)
            {
                self.permitted.insert(*run);
            }
        }
        for &run in &self.permitted {
            tx.store().set_queued(run, false)?;
        }
        Ok(())
    }

    /// Gives the workers their answers, once the pass is committed. No answer is a refusal.
    pub fn answer_workers(&mut self) {
        for signal in self.received.drain(..) {
            let Signal::Asks(run, permit) = signal else {
                continue;
            };
            // Only the first worker that asks for a run gets it.
            let is_permitted = self.permitted.remove(&run);
            if is_permitted {
                let _ = permit.send(());
            }
        }
    }
}
