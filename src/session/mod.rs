//! An open workspace. The daemon and every command observe it, plan for it and begin their
//! transactions here.
//!
//! Reading takes a [`Session`], writing takes a [`Tx`], and acting on a task takes an [`Observed`].

mod clock_jump;
mod daemon_lock;
mod diagnostics;
mod error;
mod manual_edits;
mod observing;
mod own_thread;
mod policy;
mod pruning;
mod refusal;
mod relocation;
mod repositories;
mod run_tx;
mod task_changes;
mod tx;
mod write_back;

use std::{
    cell::{OnceCell, RefCell},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use foldhash::{HashMap, HashSet};

use self::{
    daemon_lock::{follow_daemons_environment, require_shared_state},
    relocation::follow_moves,
};
use crate::{
    clock,
    config::{Config, ConfigText, Notify, Paths, Project},
    gate::{self, Gate, Keywords},
    model::{Entry, Event, JudgeBackoff, NodeIx, NumberedRecord, Snapshot, Task, TaskKey, Time},
    observe::{self, Observer, nodes::Contacts, trust::ConfigGuard},
    panel::Panel,
    plan::{self, Plan, Reservation},
    process::environment,
    store::{SharedStore, Store, setting},
    workspace::{Layout, Writer},
};

pub(crate) use self::refusal::refusals;
pub use self::{
    daemon_lock::{DaemonLock, is_daemon_running, running_daemon, wake_daemon},
    diagnostics::{
        diagnostics, node_trouble, require_every_list, require_programs, require_settled_work_tree,
        require_tasks, require_trusted_scripts,
    },
    error::{Error, Refused, Result},
    policy::SessionMode,
    pruning::prune,
    refusal::{HintPlacement, Refusal, RefusalKind},
    relocation::{first_root, follow_moves_during},
    repositories::{folder_here, repository_here},
    task_changes::{lifecycle, log_about, remember_doubts, store_transition},
    tx::{Observed, Tx},
    write_back::{Writing, flush_edits, recover_files, write_edits},
};

/// An open workspace.
pub struct Session {
    paths: Paths,
    config: Config,
    policy: plan::Policy,
    store: SharedStore,
    snapshot: Snapshot,
    now: Time,
    set_back: Duration,
    panel: Panel,
    /// The commit that the task files were taken from, if that is not the one checked out.
    lists_commit: Option<String>,
    original: Option<Original>,
    writer: Writer,
    mode: SessionMode,
    observer: Observer,
    config_guard: ConfigGuard,
    contacts: Contacts,
    keywords: Keywords,
    /// Present during [`Self::observe_and_read`], whose views share one plan.
    shared_plan: Option<OnceCell<Arc<Plan>>>,
    /// The tasks whose runs have ended since the last observation.
    just_ended: Vec<TaskKey>,
    /// What has been logged and committed since they were last taken.
    events: RefCell<Vec<Event>>,
}

/// The workspace of which a session's own is a scratch copy.
pub struct Original {
    pub paths: Paths,
    /// Its main branch, if the config names it.
    pub branch: Option<String>,
}

/// What a planner knows from the passes before this one. A command has seen none.
#[derive(Default)]
pub struct PlannerState {
    pub reservations: HashMap<TaskKey, Reservation>,
    pub judging: bool,
    pub awaiting_merge_check: HashSet<TaskKey>,
    pub builds_stacks: bool,
    pub only: Option<TaskKey>,
    pub claimant: Option<NodeIx>,
}

impl Session {
    pub fn open(paths: Paths, mode: SessionMode) -> Result<Self> {
        let store = SharedStore::from(Store::open(&paths.state)?);
        let config =
            Config::parse(ConfigGuard::default().source(&paths, &store, Duration::MAX)?)?;
        Self::new(paths, config, store, mode).follow_surroundings()
    }

    /// Takes in what has happened around the workspace: a move, or a daemon whose environment is
    /// the one that counts.
    fn follow_surroundings(mut self) -> Result<Self> {
        follow_moves(&mut self)?;
        follow_daemons_environment(&self)?;
        Ok(self)
    }

    pub fn new(paths: Paths, config: Config, store: SharedStore, mode: SessionMode) -> Self {
        let panel = Panel::new(&config, &paths.root);
        withhold_secrets(&config, &panel);
        Self {
            policy: policy::of(&config, &panel, mode),
            observer: Observer::new(layout(&paths, &config)),
            writer: Writer::new(paths.state.join("recovery")),
            snapshot: Snapshot::default(),
            now: clock::now(),
            set_back: Default::default(),
            config_guard: Default::default(),
            contacts: Default::default(),
            keywords: Keywords::default(),
            shared_plan: None,
            lists_commit: None,
            original: None,
            just_ended: Vec::new(),
            events: RefCell::default(),
            paths,
            config,
            store,
            panel,
            mode,
        }
    }

    /// Opens a workspace to see it as its daemon does, or as `scan` does where none is running.
    ///
    /// It takes the daemon's config, so that a mistake in the file keeps no one from looking,
    /// pausing or cancelling.
    pub fn beside_daemon(paths: Paths) -> Result<Self> {
        require_shared_state(&paths)?;
        if !is_daemon_running(&paths) {
            return Self::open(paths, SessionMode::Immediate);
        }
        let store = Store::open(&paths.state)?;
        let Some(daemon) = store.get(setting::DAEMON)? else {
            return Self::open(paths, SessionMode::Immediate);
        };
        let config = Config::parse(ConfigText {
            name: daemon.config.into(),
            text: store.get(setting::DAEMON_CONFIG)?,
        })?;
        Self::new(paths, config, store.into(), SessionMode::Watching).follow_surroundings()
    }

    /// The config file as it reads now, or the last trusted one while a change to it waits for a
    /// person or for git.
    pub fn trusted_source(&mut self) -> Result<ConfigText> {
        Ok(self
            .config_guard
            .source(&self.paths, &self.store, observe::GIT_TIMEOUT)?)
    }

    pub fn reconfigure(&mut self, config: Config) {
        self.panel = Panel::new(&config, &self.paths.root);
        withhold_secrets(&config, &self.panel);
        self.policy = policy::of(&config, &self.panel, self.mode);
        self.observer.reconfigure(layout(&self.paths, &config));
        self.config = config;
    }

    /// Asks these judges in place of those that the config names.
    pub fn use_panel(&mut self, panel: Panel) {
        self.panel = panel;
    }

    /// Notes that the task files were put back to this commit, so that they are not taken for edits.
    pub fn set_lists_commit(&mut self, commit: String) {
        self.lists_commit = Some(commit);
    }

    /// The commit that the task files are compared with, to tell which lines are uncommitted.
    pub fn lists_commit(&self) -> &str {
        self.lists_commit.as_deref().unwrap_or("HEAD")
    }

    /// Makes this a copy of the `real` workspace. It asks that one's judges, and sends no code that
    /// may not be sent from there.
    pub fn stand_in_for(&mut self, real: &Self) {
        self.panel = real.panel.clone();
        self.original = Some(Original {
            paths: real.paths.clone(),
            branch: real.config.git.branch.clone(),
        });
    }

    pub fn original(&self) -> Option<&Original> {
        self.original.as_ref()
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn policy(&self) -> &plan::Policy {
        &self.policy
    }

    /// The store, for reading. [`Tx::store`] gives it for writing.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The workspace as it was last observed.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// When the current or last transaction began.
    pub fn now(&self) -> Time {
        self.now
    }

    /// How far the clock had been set back in all, when that transaction began.
    pub fn clock_set_back(&self) -> Duration {
        self.set_back
    }

    pub fn panel(&self) -> &Panel {
        &self.panel
    }

    /// The files and repositories behind the snapshot.
    pub fn observer(&self) -> &Observer {
        &self.observer
    }

    /// What was last observed of the remote nodes.
    pub fn contacts(&self) -> &Contacts {
        &self.contacts
    }

    pub fn layout(&self) -> &Layout {
        self.observer.layout()
    }

    /// The files besides the layout's whose change should cause a pass.
    pub fn watched_files(&self) -> Vec<PathBuf> {
        self.observer
            .watched_files()
            .chain([self.paths.config.clone()])
            .collect()
    }

    /// Whether git or a source is still at work, so that another pass should soon look for its
    /// answer.
    pub fn is_reading(&self) -> bool {
        self.observer.is_reading() || self.config_guard.is_waiting_for_git()
    }

    /// Has plans give `cause` as the reason why no judge has answered. It is not stored, so it
    /// lasts only until the next observation.
    pub fn assume_judges_unavailable(&mut self, cause: &str) {
        self.snapshot.judge_backoffs.all = Some(JudgeBackoff {
            cause: cause.into(),
            count: 0,
            until: Time::MAX_UTC,
        });
    }

    /// Empties the snapshot without freeing it, which saves time in a process that is about to end.
    pub fn leak_snapshot(&mut self) {
        std::mem::forget(std::mem::take(&mut self.snapshot));
    }

    /// Puts a task that is in no file on the board, for the gate to look at.
    pub fn add_hypothetical(&mut self, task: Task) -> TaskKey {
        self.observer.add_hypothetical(task)
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate::new(&self.snapshot, &self.policy.gate, &self.keywords)
    }

    pub fn related_records(&self, entry: &Entry) -> Vec<&NumberedRecord> {
        let mut records =
            gate::related_records(&self.snapshot, &self.policy.gate, &self.keywords, entry);
        records.retain(|NumberedRecord { record, .. }| {
            !record.kind.rules().is_provisional && !self.snapshot.untrusted.has_branch_only(record)
        });
        records
    }

    pub fn plan(&self, planner_state: &PlannerState) -> Plan {
        let node_trouble = node_trouble(self);
        let PlannerState {
            reservations,
            judging,
            awaiting_merge_check,
            builds_stacks,
            only,
            claimant,
        } = planner_state;
        let now = clock::local(self.now).fixed_offset();
        let context = plan::PlanContext {
            now,
            reservations,
            node_trouble: &node_trouble,
            judging: *judging,
            awaiting_merge_check,
            builds_stacks: *builds_stacks,
            only: *only,
            claimant: *claimant,
        };
        plan::plan(&self.snapshot, &self.gate(), &self.policy, &context)
    }

    /// The plan that views show, which is made without anything from earlier passes. Within one
    /// [`Self::observe_and_read`] it is made once.
    pub fn plan_for_views(&self) -> Arc<Plan> {
        let make = || Arc::new(self.plan(&PlannerState::default()));
        self.shared_plan
            .as_ref()
            .map_or_else(make, |plan| plan.get_or_init(make).clone())
    }
}

/// The project that a task belongs to, as the config describes it.
pub fn project_of<'a>(session: &'a Session, entry: &Entry) -> Option<&'a Project> {
    let project =
        plan::project_of(&session.policy.projects, &session.snapshot.board, entry).ok()??;
    session.config.project(&project.name)
}

/// Keeps the secrets of judges and channels from every program that is started from now on.
fn withhold_secrets(config: &Config, panel: &Panel) {
    environment::withhold(panel.judges().flat_map(|(judge, _)| judge.key_variables()));
    let of_channels = config.channels().flat_map(Notify::secrets);
    environment::withhold(of_channels.filter_map(|secret| secret.variable().map(String::from)));
}

/// The files that a config names.
pub fn layout(paths: &Paths, config: &Config) -> Layout {
    let files = &config.files;
    Layout {
        root: paths.root.clone(),
        tasks: files.tasks.clone(),
        archives: files.archives.clone(),
        decisions: files.decisions.clone(),
        syntax: files.syntax(),
    }
}
