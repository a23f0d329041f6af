//! What was last seen of a node on another machine.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use crate::model::Time;

/// The result of the last attempt to reach a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeContact {
    pub at: Time,
    pub reach: Reachability,
    /// When it last became reachable, or unreachable.
    pub since: Time,
    /// The details of a worker that is not in the config, but has announced itself.
    pub worker: Option<Worker>,
}

impl NodeContact {
    pub fn new(at: Time, reach: Reachability, worker: Option<Worker>) -> Self {
        Self {
            at,
            reach,
            since: at,
            worker,
        }
    }

    pub fn is_reachable(&self) -> bool {
        !matches!(self.reach, Reachability::Unreachable(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reachability {
    Ready,
    /// It answers, but lacks something that runs need.
    Unfit(String),
    Unreachable(String),
}

/// What a worker announces about itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    /// The name of the node in the config that it serves.
    pub fleet: String,
    pub id: String,
    pub slots: NonZeroUsize,
    pub tags: Vec<String>,
}
