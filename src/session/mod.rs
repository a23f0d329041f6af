//! One pass of the loop: observe, judge, plan. The daemon and every command look at the workspace through it.
//!
//! It also records what is decided, and writes our edits, but it never starts or stops work.

mod aftermath;
mod alerts;
mod archived_privacy;
mod contacts;
mod contexts;
mod decisions;
mod deliveries;
mod edits;
mod error;
mod exchange;
pub mod execute;
mod followed;
mod handover;
mod history;
mod inquiry;
mod jury;
mod leases;
mod ledger;
mod numbers;
mod observer;
mod older_commits;
mod opening;
mod outfit;
mod overruling;
mod policy;
mod presence;
mod problems;
mod pushed_ticks;
mod records;
mod relocation;
mod seat;
mod sharing;
mod sighting;
mod summary;
mod timekeeping;
mod transaction;
mod trust;
mod work_tree;

pub use aftermath::{Ended, announcement};
pub use decisions::{export_accepted, write_decision};
pub use deliveries::{Checkout, Survey, Surveyed};
pub use edits::Writing;
pub use error::{Error, Result};
pub use exchange::{Exchange, Exchanged};
use foldhash::{HashMap, HashSet};
pub use inquiry::{Asked, Finished, Interest};
pub use jury::Jury;
pub use outfit::{Workplace, worker_command};
pub use policy::Mode;
pub use presence::{DaemonLock, is_daemon_running, wake_daemon};
pub use sharing::SharingView;
pub use summary::{Group, Listed, Summary};

use self::observer::Observer;
use crate::{
    clock,
    config::{Config, Notify, Paths, Source},
    gate::{self, Gate, Keywords},
    model::{Entry, Event, Logged, Snapshot, Task, TaskKey, Time},
    plan::{self, Offer, Plan},
    process::environment,
    store::{Store, setting},
    workspace::{Layout, Writer},
};

/// An open workspace.
pub struct Session {
    pub paths: Paths,
    pub config: Config,
    pub policy: plan::Policy,
    pub store: Store,
    /// As of the last [`Self::look`].
    pub snapshot: Snapshot,
    /// When the current or last transaction began.
    pub now: Time,
    /// How far the clock had then been set back, in all.
    pub set_back: std::time::Duration,
    pub jury: Jury,
    pub writer: Writer,
    mode: Mode,
    observer: Observer,
    config_guard: trust::ConfigGuard,
    contacts: contacts::Contacts,
    keywords: Keywords,
    /// Present during a glance, whose views share one plan.
    glanced: Option<std::cell::OnceCell<std::sync::Arc<Plan>>>,
    /// The tasks whose runs have ended since the last observation.
    just_ended: Vec<TaskKey>,
    /// What has been logged and committed since they were last taken.
    events: Vec<Event>,
}

/// What a planner knows from the passes before this one. A command has seen none.
#[derive(Default)]
pub struct Carried {
    pub offers: HashMap<TaskKey, Offer>,
    pub judging: bool,
    pub unsurveyed: HashSet<TaskKey>,
    pub only: Option<TaskKey>,
    pub claimant: Option<usize>,
}

impl Session {
    pub fn open(paths: Paths, mode: Mode) -> Result<Self> {
        let store = Store::open(&paths.state)?;
        let config = Config::parse(trust::ConfigGuard::default().source(&paths, &store, std::time::Duration::MAX)?)?;
        Self::new(paths, config, store, mode).catch_up()
    }

    /// Takes in what has happened around the workspace: a move, or a daemon whose environment is the one that counts.
    fn catch_up(mut self) -> Result<Self> {
        self.follow_moves()?;
        self.follow_daemons_environment()?;
        Ok(self)
    }

    pub fn new(paths: Paths, config: Config, store: Store, mode: Mode) -> Self {
        let jury = Jury::new(&config, &paths.root);
        withhold_secrets(&config, &jury);
        Self {
            policy: policy::of(&config, &jury, mode),
            observer: Observer::new(layout(&paths, &config)),
            writer: Writer::new(paths.state.join("recovery")),
            snapshot: Snapshot::default(),
            now: clock::now(),
            set_back: Default::default(),
            config_guard: Default::default(),
            contacts: Default::default(),
            keywords: Keywords::default(),
            glanced: None,
            just_ended: Vec::new(),
            events: Vec::new(),
            paths,
            config,
            store,
            jury,
            mode,
        }
    }

    /// Opens a workspace to see it as its daemon does, or as `scan` does where none is running.
    ///
    /// It takes the daemon's config, so that a mistake in the file keeps no one from looking, pausing or cancelling.
    pub fn beside_daemon(paths: Paths) -> Result<Self> {
        presence::require_shared_state(&paths)?;
        let store = is_daemon_running(&paths).then(|| Store::open(&paths.state)).transpose()?;
        let daemon = store.as_ref().map(|store| store.get(setting::DAEMON)).transpose()?.flatten();
        let (Some(store), Some(daemon)) = (store, daemon) else { return Self::open(paths, Mode::AsItIs) };
        let config = Config::parse(Source { name: daemon.config.into(), text: store.get(setting::DAEMON_CONFIG)? })?;
        Self::new(paths, config, store, Mode::Watching).catch_up()
    }

    /// The config file as it reads now, or the last trusted one while a change to it waits for a person or for git.
    pub fn trusted_source(&mut self) -> Result<Source> {
        self.config_guard.source(&self.paths, &self.store, history::PATIENCE)
    }

    pub fn reconfigure(&mut self, config: Config) {
        self.jury = Jury::new(&config, &self.paths.root);
        withhold_secrets(&config, &self.jury);
        self.policy = policy::of(&config, &self.jury, self.mode);
        let old = std::mem::replace(&mut self.observer, Observer::new(layout(&self.paths, &config)));
        self.observer.history = old.history;
        self.config = config;
    }

    pub fn layout(&self) -> &Layout {
        self.observer.layout()
    }

    /// The files besides the layout's whose change should cause a pass.
    pub fn signs_of_change(&self) -> Vec<std::path::PathBuf> {
        let of_git = self.observer.history.workspace().map(|(it, summary)| it.signs_of_change(&summary.branches));
        of_git
            .into_iter()
            .flatten()
            .chain(self.observer.history.signs_of_projects())
            .chain(self.observer.history.activity().and_then(work_tree::Activity::lock_path))
            .chain([self.paths.config.clone()])
            .collect()
    }

    /// Reads the files and the store into the snapshot. It must be called in a transaction.
    pub fn observe(&mut self) -> Result<()> {
        let touches = self.observer.observe(&self.store, &self.config, &self.policy, &mut self.snapshot, self.now)?;
        self.snapshot.set_back = self.set_back;
        self.observe_trust()?;
        self.observe_sharing()?;
        self.observe_contacts()?;
        self.keywords.follow(&self.snapshot.log);
        self.policy.gate.panel = self.jury.panel();
        // What these find can change which tasks are records, and no plan may be made without those.
        if self.honour_ticks(&touches.ticks)? | self.honour_edits(&touches.edited)? | self.retire_edits()? {
            self.observer.forget();
            return self.observe();
        }
        Ok(())
    }

    /// Puts a task that is in no file on the board, for the gate to look at.
    pub fn suppose(&mut self, task: Task) -> TaskKey {
        self.observer.suppose(task)
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate::new(&self.snapshot, &self.policy.gate, &self.keywords)
    }

    pub fn bearing_on(&self, entry: &Entry) -> Vec<&Logged> {
        let mut records = gate::bearing_on(&self.snapshot, &self.policy.gate, &self.keywords, entry);
        records.retain(|logged| !self.snapshot.untrusted.has_branch_only(&logged.record));
        records
    }

    pub fn plan(&self, carried: &Carried) -> Plan {
        let node_trouble = self.node_trouble();
        let Carried { offers, judging, unsurveyed, only, claimant } = carried;
        let now = clock::local(self.now).fixed_offset();
        let context = plan::Context {
            now,
            offers,
            node_trouble: &node_trouble,
            judging: *judging,
            unsurveyed,
            only: *only,
            claimant: *claimant,
        };
        plan::plan(&self.snapshot, &self.gate(), &self.policy, &context)
    }

    /// Forgets what is too old to matter.
    pub fn prune(&mut self) -> Result<()> {
        self.release_older_commits()?;
        let (oldest_kept, jobs) =
            self.transact(|session| Ok((session.store.prune(session.now)?, session.store.live_jobs()?)))?;
        // A job's later steps read what its earlier ones left, however long it has waited.
        let in_use: Vec<_> = jobs.values().flat_map(|job| &job.runs).map(|run| run.id).collect();
        crate::node::remove_folders(&self.paths.runs(), |run| run < oldest_kept && !in_use.contains(&run));
        // This sheds what is known of the tasks that have left since the last time.
        self.observer.forget();
        self.keywords = Keywords::default();
        Ok(())
    }
}

/// Keeps the secrets of judges and channels from every program that is started from now on.
fn withhold_secrets(config: &Config, jury: &Jury) {
    environment::withhold(jury.judges().flat_map(|(judge, _)| judge.key_variables()));
    let of_channels = config.channels().flat_map(Notify::secrets);
    environment::withhold(of_channels.filter_map(|secret| secret.variable().map(String::from)));
}

/// The files that a config names.
pub fn layout(paths: &Paths, config: &Config) -> Layout {
    let files = &config.files;
    let (tasks, archives, decisions) = (files.tasks.clone(), files.archives.clone(), files.decisions.clone());
    Layout { root: paths.root.clone(), tasks, archives, decisions, syntax: files.syntax() }
}
