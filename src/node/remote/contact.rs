//! Finds out whether another machine could take work.

use std::{collections::BTreeMap, path::Path, time::Duration};

use chrono::TimeDelta;

use super::{Remote, link::Link, script};
use crate::{
    clock, config,
    git::Repository,
    model::{Backoff, NodeContact, Reachability},
    node::{Backend, Error, Node, Signal},
};

const CONTACT_TIMEOUT: Duration = Duration::from_secs(30);
/// How often a node is contacted. The cap is the usual interval, which also keeps a shared ssh
/// connection warm.
const CONTACT_BACKOFF: Backoff = Backoff::doubling(TimeDelta::seconds(1), TimeDelta::seconds(60));

impl Node {
    /// Contacts the node, and returns its state and, for a fleet, that of each worker that answers,
    /// by name. For a node on this machine the map is empty.
    pub async fn contact(&self, settings: &config::Node) -> BTreeMap<String, NodeContact> {
        match &self.backend {
            Backend::Remote(remote) => remote.contact(settings, &self.local.workspace).await,
            Backend::Local | Backend::Pull => BTreeMap::new(),
        }
    }

    /// Contacts the node for ever, and signals its state each time. It does so soon after any
    /// trouble, and less often the longer the trouble lasts.
    pub async fn keep_contact(self, settings: config::Node) {
        let Backend::Remote(remote) = &self.backend else {
            return;
        };
        let mut failures: u32 = 0;
        loop {
            let changes = remote.link.changes();
            let found = self.contact(&settings).await;
            let is_ready = found
                .get(&settings.name)
                .is_some_and(|contact| contact.reach == Reachability::Ready);
            remote.signals.send(Signal::Contact {
                node: settings.name.clone(),
                found,
            });
            failures = if is_ready {
                0
            } else {
                failures.saturating_add(1)
            };
            let pause = CONTACT_BACKOFF.duration(failures);
            let usual_pause = CONTACT_BACKOFF.duration(u32::MAX);
            tokio::select! {
                () = changes.wait(if is_ready { usual_pause } else { pause }) => {}
                () = remote.link.call_failures().notified(), if is_ready => {
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }
}

impl Remote {
    async fn contact(
        &self,
        settings: &config::Node,
        workspace: &Path,
    ) -> BTreeMap<String, NodeContact> {
        let program = settings
            .command
            .as_ref()
            .map(|command| command.get_ref().words()[0].as_str());
        // A relative path may be valid only in a project's folder, so it is not checked.
        let program =
            program.filter(|program| !program.contains('/') || program.starts_with(['/', '~']));
        // A node that is sent its commits needs no folder of its own.
        let is_sent_commits =
            settings.is_sent_commits() && Repository::around(workspace, CONTACT_TIMEOUT).is_some();
        let directory = &if is_sent_commits {
            "~/".into()
        } else {
            settings.directory(None, workspace)
        };
        let mut found = BTreeMap::new();
        let reach = match &self.link {
            Link::Ssh { .. } => {
                let script = |origin: &str| script::contact(origin, directory, program).into();
                self.run_script(script, directory, program.unwrap_or("sh"), CONTACT_TIMEOUT)
                    .await
                    .map(drop)
            }
            Link::Nats { bus, .. } => match bus.discover_workers(directory, program).await {
                Ok(workers) => {
                    found = workers;
                    Ok(())
                }
                Err(cause) => Err(Error::Unreachable(cause)),
            },
        };
        let reach = match reach {
            Ok(()) => Reachability::Ready,
            Err(Error::Unreachable(cause)) => Reachability::Unreachable(cause),
            Err(error) => Reachability::Unfit(error.to_string()),
        };
        found.insert(
            settings.name.clone(),
            NodeContact::new(clock::now(), reach, None),
        );
        found
    }
}
