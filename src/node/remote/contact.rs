//! Finds out whether another machine could take work.

use std::{collections::BTreeMap, path::Path, time::Duration};

use chrono::TimeDelta;

use super::{Remote, link::Link, script};
use crate::{
    clock, config,
    model::{Backoff, NodeContact, Reachability},
    node::{Error, Node, Place, Signal},
};

const LONGEST_LOOK: Duration = Duration::from_secs(30);
/// How often a node is contacted. The cap is the usual interval, which also keeps a shared ssh
/// connection warm.
const CONTACT_BACKOFF: Backoff = Backoff::doubling(TimeDelta::seconds(1), TimeDelta::seconds(60));

impl Node {
    /// How the node stands now and, for a fleet, each worker that answers, by name. A node on this machine gives nothing.
    pub async fn contact(&self, settings: &config::Node) -> BTreeMap<String, NodeContact> {
        match &self.place {
            Place::Remote(remote) => remote.contact(settings, &self.local.workspace).await,
            Place::Local | Place::Pull => BTreeMap::new(),
        }
    }

    /// Signals how the node stands, for ever: soon after any trouble, and less often the longer it lasts.
    pub async fn keep_contact(self, settings: config::Node) {
        let Place::Remote(remote) = &self.place else {
            return;
        };
        let mut failures: u32 = 0;
        loop {
            let news = remote.link.news();
            let found = self.contact(&settings).await;
            let is_well = found
                .get(&settings.name)
                .is_some_and(|contact| contact.reach == Reachability::Ready);
            remote.signals.send(Signal::Contact {
                node: settings.name.clone(),
                found,
            });
            failures = if is_well {
                0
            } else {
                failures.saturating_add(1)
            };
            let pause = CONTACT_BACKOFF.duration(failures);
            let usual_pause = CONTACT_BACKOFF.duration(u32::MAX);
            tokio::select! {
                () = news.within(if is_well { usual_pause } else { pause }) => {}
                () = remote.link.doubts().notified(), if is_well => tokio::time::sleep(pause).await,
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
        // A relative path may lead somewhere only from a project's folder.
        let program =
            program.filter(|program| !program.contains('/') || program.starts_with(['/', '~']));
        let directory = &settings.directory(None, workspace);
        let mut found = BTreeMap::new();
        let reach = match &self.link {
            Link::Ssh { .. } => {
                let script = |origin: &str| script::contact(origin, directory, program);
                self.perform(script, directory, program.unwrap_or("sh"), LONGEST_LOOK)
                    .await
                    .map(drop)
            }
            Link::Nats { bus, .. } => bus
                .roll_call(directory, program)
                .await
                .map(|workers| found = workers)
                .map_err(Error::Unreachable),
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
