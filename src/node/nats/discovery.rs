//! The roll call, by which the daemon learns which workers there are.

use std::{collections::BTreeMap, sync::PoisonError, time::Duration};

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::bus::{Bus, text};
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
pub struct Needs {
    pub directory: String,
    pub program: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub name: String,
    pub worker: Worker,
    /// Which of the needs it lacks.
    pub lack: Option<String>,
}

impl Bus {
    /// The workers that answer, each under its name as a node: `FLEET.NAME`.
    pub async fn roll_call(
        &self,
        directory: &str,
        program: Option<&str>,
    ) -> Result<BTreeMap<String, NodeContact>, String> {
        self.stream().await?;
        let client = self.client().await?;
        let needs = Needs {
            directory: directory.to_owned(),
            program: program.map(String::from),
        };
        let (inbox, needs) = (
            client.new_inbox(),
            serde_json::to_vec(&needs).map_err(text)?,
        );
        let mut answers = client.subscribe(inbox.clone()).await.map_err(text)?;
        client
            .publish_with_reply(self.subject("roll"), inbox, needs.into())
            .await
            .map_err(text)?;

        let present = || self.present.lock().unwrap_or_else(PoisonError::into_inner);
        let (began, mut missing, mut found) = (
            Instant::now(),
            std::mem::take(&mut *present()),
            BTreeMap::new(),
        );
        let wait = |missing: &[String]| {
            began
                + if missing.is_empty() {
                    USUAL_WAIT
                } else {
                    LONGEST_WAIT
                }
        };
        while let Ok(Some(answer)) = timeout_at(wait(&missing), answers.next()).await {
            let Ok(Announcement { name, worker, lack }) = serde_json::from_slice(&answer.payload)
            else {
                continue;
            };
            if !is_plain_name(&name) || !is_plain_name(&worker.id) || worker.fleet != self.fleet {
                continue;
            }
            missing.retain(|id| *id != worker.id);
            present().push(worker.id.clone());
            let node = format!("{}.{name}", self.fleet);
            let twin = found
                .contains_key(&node)
                .then(|| "two workers have this name; give one another --name".into());
            let reach = twin
                .or(lack)
                .map_or(Reachability::Ready, Reachability::Unfit);
            found.insert(node, NodeContact::new(clock::now(), reach, Some(worker)));
        }
        Ok(found)
    }
}
