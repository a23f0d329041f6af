//! Sees to it that each live run is awaited by exactly one task, whichever daemon started it, and hears the nodes.

use foldhash::{HashMap, HashSet};
use futures_util::future::BoxFuture;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::{AbortHandle, JoinSet},
};

use super::Completion;
use crate::{
    config::ConfigText,
    execute,
    model::{RunArtifacts, RunId},
    node::{Folder, Node, RunSpec, Signal, Signals},
    plan::Plan,
    session::{Observed, Result, Session, Tx},
};

pub(super) struct Runs {
    nodes: HashMap<String, Node>,
    watches: HashMap<RunId, WatchedRun>,
    /// One task for each remote node in `contacts_for`, which keeps asking how it stands.
    contacts: JoinSet<()>,
    contacts_for: Option<ConfigText>,
    signals: Signals,
    inbox: UnboundedReceiver<Signal>,
    /// Kept until a pass has committed them.
    received: Vec<Signal>,
    /// The queued runs that the current pass has let through the gate again.
    permitted: HashSet<RunId>,
}

struct WatchedRun {
    node: Node,
    task: AbortHandle,
    is_cancelled: bool,
}

impl Runs {
    pub fn new() -> Self {
        let (signals, inbox) = Signals::channel();
        let (nodes, watches, contacts, contacts_for, received, permitted) = Default::default();
        Self {
            nodes,
            watches,
            contacts,
            contacts_for,
            signals,
            inbox,
            received,
            permitted,
        }
    }

    /// The node of this name, as the config now describes it.
    fn node(&mut self, session: &Session, name: &str) -> Option<Node> {
        let settings = session
            .config()
            .nodes()
            .chain(session.config().declared_nodes())
            .find(|node| node.name == name)?;
        let node = Node::signalling(settings, session.paths(), self.signals.clone());
        let known = self.nodes.entry(name.to_owned()).or_insert(node.clone());
        if !known.same_route(&node) {
            *known = node;
        }
        Some(known.clone())
    }

    pub fn start(
        &mut self,
        session: &Session,
        spec: &RunSpec,
        completions: &mut JoinSet<Completion>,
    ) {
        if let Some(node) = self.node(session, &spec.node) {
            self.await_end(spec.run, node.start(spec), node, completions);
        }
    }

    fn await_end(
        &mut self,
        run: RunId,
        end: BoxFuture<'static, RunArtifacts>,
        node: Node,
        completions: &mut JoinSet<Completion>,
    ) {
        let task = completions.spawn(async move { Completion::RunEnded(run, end.await) });
        self.watches.insert(
            run,
            WatchedRun {
                node,
                task,
                is_cancelled: false,
            },
        );
    }

    /// Adopts the runs that no one awaits, cancels those of jobs that must stop, and keeps contact with the nodes.
    pub fn reconcile(
        &mut self,
        session: &Session,
        completions: &mut JoinSet<Completion>,
    ) -> Result<()> {
        let is_reconfigured = self.keep_contact(session);
        let mut live = HashSet::default();
        for (job, run) in session
            .snapshot()
            .jobs
            .values()
            .flat_map(|job| job.live_runs().map(move |run| (job, run)))
        {
            live.insert(run.id);
            // New options or credentials may be what it takes to reach the run.
            if is_reconfigured
                && !run.queued
                && self
                    .watches
                    .get(&run.id)
                    .is_some_and(|watch| watch.node.is_remote())
            {
                self.forget(run.id);
            }
            if !self.watches.contains_key(&run.id)
                && Folder::of(&session.paths().runs(), run.id)
                    .lease()
                    .is_none()
            {
                let node = Node::of_run(
                    run,
                    self.node(session, &run.node),
                    session.paths(),
                    self.signals.clone(),
                );
                self.await_end(run.id, node.adopt(run), node, completions);
            }
            if let Some(watch) = self
                .watches
                .get_mut(&run.id)
                .filter(|watch| job.stop.is_some() && !watch.is_cancelled)
            {
                watch.is_cancelled = true;
                watch.node.cancel(run.id);
            }
        }
        // A person may give up a run that can't be reached.
        for run in self
            .watches
            .keys()
            .copied()
            .filter(|run| !live.contains(run))
            .collect::<Vec<_>>()
        {
            if session
                .store()
                .run(run)?
                .is_none_or(|run| run.end.is_some())
            {
                self.forget(run);
            }
        }
        Ok(())
    }

    /// True if the config has changed since the last call.
    fn keep_contact(&mut self, session: &Session) -> bool {
        if self.contacts_for.as_ref() == Some(&session.config().source) {
            return false;
        }
        self.contacts = JoinSet::new();
        for settings in session
            .config()
            .declared_nodes()
            .filter(|node| node.kind.is_remote())
        {
            if let Some(node) = self.node(session, &settings.name) {
                self.contacts.spawn(node.keep_contact(settings.clone()));
            }
        }
        self.contacts_for
            .replace(session.config().source.clone())
            .is_some()
    }

    /// Called once a run's end is in the store.
    pub fn forget(&mut self, run: RunId) {
        self.watches
            .remove(&run)
            .inspect(|watch| watch.task.abort());
    }

    /// Waits until a node has something to say.
    pub async fn signalled(&mut self) {
        self.received.extend(self.inbox.recv().await);
    }

    /// Stores what the nodes have said. A pass does this before it observes, so that its snapshot shows it.
    pub fn record(&mut self, tx: &Tx) -> Result<()> {
        self.received
            .extend(std::iter::from_fn(|| self.inbox.try_recv().ok()));
        self.received.iter().try_for_each(|signal| match signal {
            Signal::Acknowledged(run) => Ok(tx.store().set_queued(*run, false)?),
            Signal::Lost { node, cause } => execute::record_loss(tx, node, cause),
            Signal::Contact { node, found } => execute::record_contact(tx, node, found),
            Signal::Asks(..) => Ok(()),
        })
    }

    /// Commits which of the runs that workers ask for may start.
    pub fn permit(&mut self, tx: &Observed, plan: &Plan) -> Result<()> {
        let asked = self.received.iter().filter_map(|signal| {
            if let Signal::Asks(run, _) = signal {
                Some(*run)
            } else {
                None
            }
        });
        self.permitted = asked
            .filter(|run| plan.still_cleared.contains(run))
            .collect();
        Ok(self
            .permitted
            .iter()
            .try_for_each(|&run| tx.store().set_queued(run, false))?)
    }

    /// Gives the workers their answers, once the pass is committed. No answer is a refusal.
    pub fn answer(&mut self) {
        for signal in self.received.drain(..) {
            if let Signal::Asks(run, permit) = signal
                && self.permitted.remove(&run)
            {
                let _ = permit.send(());
            }
        }
    }
}
