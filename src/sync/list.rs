//! Syncs the list's repository: it fetches, then either pulls what others wrote or pushes our
//! edits.

use super::{ListSync, LocalState, SyncFailure, push::PreparedPush, result::SyncResult};
use crate::{
    git::{self, Branches, Ours, Upstream},
    observe::upstream::some_of,
    workspace::Members,
};

/// The branches on either side of a fetch.
pub(super) struct Fetched {
    before: Branches,
    after: Branches,
}

impl Fetched {
    /// A message for each upstream that has moved.
    fn messages(&self) -> impl Iterator<Item = String> {
        let moved = self
            .after
            .upstreams()
            .filter(|&upstream| self.before.upstreams().all(|old| old != upstream));
        moved.filter_map(|upstream| {
            let tip = upstream.tip.as_ref()?;
            let name = upstream.name();
            Some(format!("fetched new commits from {name}, up to {tip:.8}"))
        })
    }
}

impl ListSync {
    pub(super) async fn fetch(&self) -> git::Result<Fetched> {
        let before = self.repository.branches(self.branch.as_deref()).await?;
        let main = before.main.as_ref().and_then(|main| main.upstream.as_ref());
        for upstream in before.upstreams() {
            match self.repository.fetch(upstream).await {
                // A side branch is deleted upstream once it has been merged.
                Err(error) if error.is_branch_gone() && Some(upstream) != main => {}
                result => result?,
            }
        }
        let after = self.repository.branches(self.branch.as_deref()).await?;
        Ok(Fetched { before, after })
    }

    /// It adds to `result` as it goes, so that what was done is known even if a later step fails.
    pub(super) async fn sync(&self, result: &mut SyncResult) -> Result<(), SyncFailure> {
        let fetched = self.fetch().await?;
        result.has_fetched = true;
        result.messages.extend(fetched.messages());

        // What keeps us from syncing here is a blocker, which the next pass will name.
        let branches = fetched.after;
        if branches.main != branches.current || self.repository.under_way().is_some() {
            return Ok(());
        }
        let Some((local, main)) = self.local.as_ref().zip(branches.main.as_ref()) else {
            return Ok(());
        };
        let Some(upstream) = &main.upstream else {
            return Ok(());
        };
        let Some(tip) = upstream.tip.as_deref() else {
            return Ok(());
        };
        let members = Members::of(&local.layout);
        let ours = Ours {
            dispatcher: &local.owner_note.text,
            is_list: &|path| members.contains(path),
        };
        let gap = self.repository.gap(&main.tip, upstream, &ours).await?;
        if !gap.behind_on.is_empty() {
            if gap.ahead == 0 {
                self.pull(local, main, tip, &gap.behind_on).await?;
                let files = some_of(&gap.behind_on);
                result
                    .messages
                    .push(format!("took in the changes to {files}"));
            }
            return Ok(());
        }

        let Some(newest) = self.push(local, upstream, tip, result).await? else {
            return Ok(());
        };
        if gap.ahead == 0 && newest != main.tip {
            // The list lacks nothing, so it does no harm if uncommitted work keeps the branch from
            // moving.
            match self.pull(local, main, &newest, &[]).await {
                Ok(has_moved) => result.is_level = has_moved,
                Err(failure) => tracing::debug!("{} stays behind: {failure}", main.name),
            }
        }
        Ok(())
    }

    /// Returns the upstream's newest commit afterwards, or `None` if someone else pushed first. That
    /// is no failure, and the next round takes it in.
    async fn push(
        &self,
        local: &LocalState,
        upstream: &Upstream,
        tip: &str,
        result: &mut SyncResult,
    ) -> Result<Option<String>, SyncFailure> {
        let mut dispatchers = self.repository.dispatchers(tip).await?;
        let prepared = PreparedPush::on(&self.repository, tip, local, &dispatchers).await?;
        dispatchers.retain(|name| *name != local.owner_note.text);
        result.others = Some(dispatchers);
        let mut newest = tip.to_owned();
        if prepared.can_wait() {
            result.postponed = local.edits.clone();
        } else {
            if let Some(draft) = prepared.draft() {
                newest = self.repository.commit(tip, &draft).await?;
                if let Err(error) = self.repository.push(&newest, upstream).await {
                    let now = self.fetch().await?.after;
                    let has_moved = now.upstreams().next() != Some(upstream);
                    return if has_moved {
                        Ok(None)
                    } else {
                        Err(error.into())
                    };
                }
                let subject = draft.message.lines().next().unwrap_or_default();
                let message = format!("pushed {newest:.8}: {subject}");
                result.messages.push(message);
                result.has_pushed = true;
            }
            result.pushed_edits = local.edits.clone();
        }
        result.pushed_additions = local.additions.clone();
        result.last_sync.ownership = prepared.ownership;
        Ok(Some(newest))
    }
}
