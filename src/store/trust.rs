//! What is remembered of the config and of side branches, to tell what a person has trusted.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{git::Checkpoint, model::Digest};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrustedConfig {
    /// Absent where the workspace has no config.
    pub text: Option<String>,
    /// Where its path led, with links resolved. Absent if that is not known.
    #[serde(default)]
    pub target: Option<String>,
    /// Changes to the file are traced from here.
    pub checkpoint: Checkpoint,
    pub waiting: Option<WaitingConfig>,
    /// The changes that have waited while uncommitted, and that git may have put aside to bring
    /// back later.
    #[serde(default)]
    pub stashable: BTreeMap<Digest, ConfigOrigin>,
    /// The stash may hold an entry from another work tree, such as a job's.
    #[serde(default)]
    pub has_foreign_stash: bool,
}

/// What the file says, while that is not trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingConfig {
    pub text: Option<String>,
    /// For each sensitive setting that has changed.
    pub origins: BTreeMap<Digest, ConfigOrigin>,
}

/// Who made a change to the config. Of two origins, the one that is listed later is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigOrigin {
    Hand,
    Untraced,
    Link,
    Job,
    Git,
}

/// What was last found out about the scripts that the config runs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ExaminedScripts {
    /// A digest of the commits and the files that `foreign` was found for.
    pub subject: Digest,
    pub checkpoint: Checkpoint,
    /// By file, the digests of its parts that are not the main branch's and were not written here.
    pub foreign: BTreeMap<String, BTreeSet<Digest>>,
}

/// The tasks and records that branches besides the main one have added.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SideBranch {
    /// A digest of the commits that `untrusted` was found for.
    pub examined: Digest,
    pub untrusted: BTreeSet<Digest>,
    /// Those that a person wrote here or accepted, on any branch.
    pub trusted: BTreeSet<Digest>,
}
