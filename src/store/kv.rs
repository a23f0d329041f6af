//! Stores single values, each under its name. The names are part of the stored format.

use std::{collections::BTreeMap, marker::PhantomData};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Result, Store, Transaction,
    columns::{Json, json},
};
use crate::{
    git,
    model::{Digest, Edit, LastSync, Publication, TaskKey, Time},
};

/// The name of a value of type `T`. One that has never been set reads as its default.
pub struct Setting<T>(&'static str, PhantomData<T>);

pub mod setting {
    use std::{
        collections::{BTreeMap, BTreeSet},
        marker::PhantomData,
        net::SocketAddr,
    };

    use super::{ClockSeen, DaemonInfo, Setting, Summarised, SyncHistory};
    use crate::git::Checkpoint;
    use crate::model::{
        Diagnostic, Digest, Edit, Fetches, HoldingRecord, JudgeBackoffs, KnownObstacles,
        NodeContact, PrivateTitle, ProbeAnswer, RestrainedTask, TaskKey, Time,
    };
    use crate::store::{ExaminedScripts, SideBranch, TrustedConfig};

    pub const CLOCK: Setting<ClockSeen> = Setting("clock", PhantomData);
    /// Since when dispatch has been paused.
    pub const PAUSED: Setting<Option<Time>> = Setting("paused", PhantomData);
    pub const DAEMON: Setting<Option<DaemonInfo>> = Setting("daemon", PhantomData);
    /// The text of the config that the daemon is using, if it has one.
    pub const DAEMON_CONFIG: Setting<Option<String>> = Setting("daemon_config", PhantomData);
    /// Where the daemon looks for programs.
    pub const DAEMON_PATH: Setting<Option<String>> = Setting("daemon_path", PhantomData);
    /// The names of the environment variables that the daemon has.
    pub const DAEMON_VARIABLES: Setting<Option<BTreeSet<String>>> =
        Setting("daemon_variables", PhantomData);
    /// The last process that tried to serve the console, with its address or why it could not.
    pub const CONSOLE: Setting<Option<(u32, Result<SocketAddr, String>)>> =
        Setting("console", PhantomData);
    /// Each probe's latest answer.
    pub const PROBE_ANSWERS: Setting<BTreeMap<String, ProbeAnswer>> =
        Setting("readings", PhantomData);
    pub const NODE_HEALTH: Setting<crate::model::NodeHealth> = Setting("health", PhantomData);
    /// What was last seen of each remote node.
    pub const CONTACTS: Setting<BTreeMap<String, NodeContact>> = Setting("contacts", PhantomData);
    pub const JUDGE_BACKOFFS: Setting<JudgeBackoffs> = Setting("setbacks", PhantomData);
    /// Why the last edit to a task file failed.
    pub const UNWRITABLE: Setting<Option<Diagnostic>> = Setting("unwritable", PhantomData);
    /// For each judge that has taken the exam: a pass, or why it failed.
    pub const EXAMS: Setting<BTreeMap<Digest, Result<(), String>>> = Setting("exams", PhantomData);
    /// Rises with each change to the `tasks` and `records` tables.
    pub const GENERATION: Setting<u64> = Setting("generation", PhantomData);
    /// The highest task key and record number ever given. Neither is used twice.
    pub const LAST_TASK_KEY: Setting<i64> = Setting("last_task_key", PhantomData);
    pub const LAST_RECORD_NUMBER: Setting<i64> = Setting("last_record_number", PhantomData);
    /// The state comes from format 1, and the records have not been read since.
    pub const HAS_UNREAD_NOTES: Setting<bool> = Setting("has_unread_notes", PhantomData);
    /// The revisions of the tasks that were private when they were last seen in a list.
    pub const PRIVATE_TASKS: Setting<BTreeMap<TaskKey, Digest>> =
        Setting("private_tasks", PhantomData);
    /// By folder: what its repository said when it was last read.
    pub const REPOSITORIES: Setting<BTreeMap<String, Summarised>> =
        Setting("repositories", PhantomData);
    /// By folder, newest first: the commits that have left its summary by their age, and that a
    /// task may still need.
    pub const OLDER_COMMITS: Setting<BTreeMap<String, Vec<crate::git::Landed>>> =
        Setting("older_commits", PhantomData);
    /// The name on this workspace's claims and commits.
    pub const DISPATCHER: Setting<String> = Setting("dispatcher", PhantomData);
    pub const SYNC_HISTORY: Setting<SyncHistory> = Setting("exchanges", PhantomData);
    /// By folder, for the repositories that are fetched only for their commits.
    pub const COMMIT_FETCHES: Setting<BTreeMap<String, Fetches>> =
        Setting("commit_fetches", PhantomData);
    /// By the config's path, as the user would type it.
    pub const TRUSTED_CONFIGS: Setting<BTreeMap<String, TrustedConfig>> =
        Setting("trusted_configs", PhantomData);
    /// The point from which changes to restraints, obstacles, private titles and doubts are traced.
    pub const FILES_CHECKPOINT: Setting<Checkpoint> = Setting("files_checkpoint", PhantomData);
    pub const RESTRAINTS: Setting<BTreeMap<TaskKey, RestrainedTask>> =
        Setting("restraints", PhantomData);
    pub const OBSTACLES: Setting<KnownObstacles> = Setting("obstacles", PhantomData);
    pub const PRIVATE_TITLES: Setting<Vec<PrivateTitle>> = Setting("private_titles", PhantomData);
    pub const DOUBTS: Setting<BTreeMap<TaskKey, Vec<HoldingRecord>>> =
        Setting("doubts", PhantomData);
    pub const SCRIPTS: Setting<ExaminedScripts> = Setting("scripts", PhantomData);
    pub const SIDE_BRANCH: Setting<SideBranch> = Setting("side_branch", PhantomData);
    /// Our edits that are in the files, and not yet upstream.
    pub const UNPUSHED: Setting<BTreeMap<TaskKey, Edit>> = Setting("unpushed", PhantomData);
    /// What `add` and `decide` have written, until it is upstream and in the branch here.
    pub const ADDITIONS: Setting<Vec<crate::model::Addition>> = Setting("additions", PhantomData);
    /// The decisions of flows that have passed, until they are in the decision log.
    pub const WAITING_EXPORTS: Setting<Vec<crate::model::WaitingExport>> =
        Setting("waiting_exports", PhantomData);
    pub const MERGE_QUEUES: Setting<Vec<crate::model::MergeQueue>> =
        Setting("merge_queues", PhantomData);
    pub const PULL_REQUESTS: Setting<Vec<super::StoredPullRequest>> =
        Setting("pull_requests", PhantomData);
    /// When a `[[notify]]` was first in use.
    pub const NOTIFYING_SINCE: Setting<Option<Time>> = Setting("notifying_since", PhantomData);
    /// The id that `add` last gave.
    pub const LAST_ADDED: Setting<String> = Setting("last_added", PhantomData);
    /// When a record that a person wrote last disappeared.
    pub const LAST_REMOVAL: Setting<Option<Time>> = Setting("last_removal", PhantomData);
}

/// What the store has seen of the clock.
#[derive(Default, Serialize, Deserialize)]
pub struct ClockSeen {
    /// When it was last written.
    pub latest: Time,
    /// How far the clock has been set back, in all.
    pub set_back: std::time::Duration,
}

/// What the daemon that ran last says of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DaemonInfo {
    pub pid: u32,
    pub version: String,
    pub started: Time,
    pub config: String,
    /// Why the config on disk is not the one in use.
    pub config_problem: Option<String>,
    /// Brought up to date about once a minute.
    pub last_pass: Time,
}

/// A repository's summary, which holds for as long as the same is asked and no ref or named file
/// changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summarised {
    pub query: Digest,
    pub stamp: Digest,
    pub summary: Option<git::RepoSummary>,
}

/// A pull request as `merge --pr` last left it. It may have been merged or closed since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredPullRequest {
    pub repository: String,
    pub url: String,
    pub head: Publication,
}

/// How the sync rounds with the list's upstream have gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SyncHistory {
    #[serde(rename = "contact")]
    pub last_sync: Option<LastSync>,
    /// When the last good fetch began.
    pub fetched: Option<Time>,
    /// Why the last sync round failed.
    pub trouble: Option<String>,
    /// The other dispatchers that have lately taken tasks from the list.
    #[serde(default)]
    pub others: Vec<String>,
    /// When a round last pushed.
    #[serde(default)]
    pub pushed: Option<Time>,
    /// The results that the last round left for a later commit.
    #[serde(default)]
    pub postponed: BTreeMap<TaskKey, Edit>,
}

impl DaemonInfo {
    /// Whether it has missed two heartbeats in a row. An idle loop writes one every 90 s at the
    /// latest.
    pub fn is_stuck(&self, now: Time) -> bool {
        now - self.last_pass > chrono::TimeDelta::minutes(3)
    }
}

impl Store {
    pub fn get<T: DeserializeOwned + Default>(&self, setting: Setting<T>) -> Result<T> {
        let sql = "SELECT value FROM settings WHERE name = ?";
        let value = self.row(sql, [setting.0], |row| json(row, 0))?;
        Ok(value.unwrap_or_default())
    }
}

impl Transaction<'_> {
    pub fn set<T: Serialize>(&self, setting: Setting<T>, value: &T) -> Result<()> {
        let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2
            WHERE value != ?2";
        self.execute(sql, (setting.0, Json(value))).map(drop)
    }

    pub fn update<T>(&self, setting: Setting<T>, change: impl FnOnce(&mut T)) -> Result<()>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let mut value = self.get(Setting(setting.0, PhantomData))?;
        change(&mut value);
        self.set(setting, &value)
    }
}
