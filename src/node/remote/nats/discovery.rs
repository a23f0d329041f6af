//! Discovers a fleet's workers, by asking all of them to announce themselves.

use std::{collections::BTreeMap, sync::PoisonError, time::Duration};

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::bus::{Bus, describe};
use crate::{
    clock,
    config::is_plain_name,
    model::{NodeContact, Reachability, Worker},
};

/// Answers are awaited this long, or longer while a worker that was there last time is missing.
const USUAL_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// What a worker must have to take this fleet's runs.
#[derive(Serialize, Deserialize)]
pub struct Requirements {
    pub directory: String,
    pub program: Option<String>,
}

/// A worker's answer to a discovery.
#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub name: String,
    pub worker: Worker,
    /// Why the worker does not meet the requirements, if it does not.
    #[serde(rename = "lack")]
    pub problem: Option<String>,
}

impl Bus {
    /// The workers that answer, each under its name as a node: `FLEET.NAME`.
    pub async fn discover_workers(
        &self,
        directory: &str,
        program: Option<&str>,
    ) -> Result<BTreeMap<String, NodeContact>, String> {
        self.stream().await?;
        let client = self.client().await?;
        let requirements = Requirements {
            directory: directory.to_owned(),
            program: program.map(String::from),
        };
        let inbox = client.new_inbox();
        let request = serde_json::to_vec(&requirements).map_err(describe)?;
        let mut answers = client.subscribe(inbox.clone()).await.map_err(describe)?;
        client
            .publish_with_reply(self.subject("roll"), inbox, request.into())
            .await
            .map_err(describe)?;

        let present = || self.present.lock().unwrap_or_else(PoisonError::into_inner);
        let began = Instant::now();
        let mut missing = std::mem::take(&mut *present());
        let mut found = BTreeMap::new();
        loop {
            let wait = if missing.is_empty() {
                USUAL_WAIT
            } else {
                LONGEST_WAIT
            };
            let Ok(Some(answer)) = timeout_at(began + wait, answers.next()).await else {
                break;
            };
            let Ok(Announcement {
                name,
                worker,
                problem,
            }) = serde_json::from_slice(&answer.payload)
            else {
                continue;
            };
            if !is_plain_name(&name) || !is_plain_name(&worker.id) || worker.fleet != self.fleet {
                continue;
            }
            missing.retain(|id| *id != worker.id);
            present().push(worker.id.clone());
            let node = format!("{}.{name}", self.fleet);
            let reach = if found.contains_key(&node) {
                Reachability::Unfit("two workers have this name; give one another --name".into())
            } else {
                problem.map_or(Reachability::Ready, Reachability::Unfit)
            };
            found.insert(node, NodeContact::new(clock::now(), reach, Some(worker)));
        }
        Ok(found)
    }
}
