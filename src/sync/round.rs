//! One exchange with the upstream, made off the loop: fetch, and with `sync` take in what is new and push our edits.
//!
//! An exchange that brings news, or whose push is beaten, ends there. The loop gates the tasks again before it asks
//! for another, so nothing is ever claimed against a list that has not been read.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    ListExchange, Syncing, Trouble,
    commits::{self, remember_fetches},
    ownership::{claim_note, unpushed},
    push,
};
use crate::{
    clock,
    git::{self, Branches, Ours, Upstream},
    model::{Chore, ChoreKind, Contact, Edit, Event, EventKind, TaskKey},
    observe::{
        CommitUpstream,
        upstream::{UPSTREAM, commit_upstreams, fetches_list, some_of},
    },
    session::{Result, Session, Tx},
    store::setting,
    workspace::{List, Members},
};

/// An exchange that is ready to be made.
pub struct Exchange {
    /// Absent unless the list has an upstream that we fetch.
    list: Option<ListExchange>,
    commits: Vec<CommitUpstream>,
}

/// What came of an exchange.
#[derive(Default)]
pub struct Exchanged {
    contact: Contact,
    has_fetched: bool,
    /// The edits that are upstream now, or have no place there.
    delivered: BTreeMap<TaskKey, Edit>,
    news: Vec<String>,
    trouble: Option<String>,
    fetches: Vec<commits::Fetch>,
}

/// Absent unless there is an upstream that we fetch. A dry run passes no `claims`, and only fetches.
pub fn exchange(session: &Session, claims: Option<&[TaskKey]>) -> Result<Option<Exchange>> {
    let exchange = Exchange {
        list: list_exchange(session, claims)?,
        commits: commit_upstreams(&session.observer().history, session.config()),
    };
    Ok(session.snapshot().sharing.is_some().then_some(exchange))
}

fn list_exchange(session: &Session, claims: Option<&[TaskKey]>) -> Result<Option<ListExchange>> {
    let history = &session.observer().history;
    let Some((repository, _)) = history.workspace().filter(|_| fetches_list(history, session.config())) else {
        return Ok(None);
    };
    let mut keys = session.snapshot().board.entries().iter().map(|entry| entry.key);
    let with_keys = |list: &Arc<List>| (list.clone(), keys.by_ref().take(list.parsed.tasks.len()).collect());
    let are_files_sound = session.snapshot().blockers.iter().all(|blocker| *blocker.file == *UPSTREAM);
    let sync = match claim_note(session).zip(claims).filter(|_| are_files_sound) {
        Some((claim, claims)) => Some(Syncing {
            claim,
            layout: session.layout().clone(),
            state: session.paths().state.clone(),
            lists: session.observer().lists().iter().map(with_keys).collect(),
            edits: unpushed(session)?,
            claims: claims.to_vec(),
        }),
        None => None,
    };
    Ok(Some(ListExchange { repository: repository.clone(), branch: session.config().git.branch.clone(), sync }))
}

/// Whether there are edits to push or changes to take in, with nothing in the way.
pub fn is_out_of_step(session: &Session) -> Result<bool> {
    let is_behind = session.snapshot().sharing.as_ref().is_some_and(|sharing| sharing.contact.is_none());
    let may_sync = session.snapshot().claimant().is_some() && session.snapshot().blockers.is_empty();
    Ok(may_sync && (is_behind || !unpushed(session)?.is_empty()))
}

pub fn remember_exchange(tx: &Tx, exchanged: &Exchanged) -> Result<()> {
    remember_fetches(tx, &exchanged.fetches)?;
    let (mut exchanges, mut contact) = (tx.store().get(setting::EXCHANGES)?, exchanged.contact.clone());
    if !contact.claims.is_empty() {
        // Refusals stand while others are asked for, so that two refused tasks do not take turns for ever.
        let refusals = exchanges
            .contact
            .iter()
            .flat_map(|last| last.claims.clone())
            .filter(|(task, answer)| answer.is_err() && !exchanged.delivered.contains_key(task));
        contact.claims = refusals.chain(contact.claims).collect();
    }
    let change = match (&exchanges.trouble, &exchanged.trouble) {
        (None, Some(trouble)) => Some(format!("the exchange with the upstream failed: {trouble}")),
        (Some(_), None) => Some("the exchange with the upstream works again".into()),
        _ => None,
    };
    for message in exchanged.news.iter().chain(&change) {
        tx.log(Event::new(tx.now(), EventKind::Sync, message))?;
    }
    if change.is_some() || !exchanged.news.is_empty() {
        let title = if exchanged.news.is_empty() { "exchange with the upstream" } else { &exchanged.news.join("; ") };
        let (span, failure) = ((contact.began, tx.now()), exchanged.trouble.as_deref());
        tx.store().insert_chore(&Chore::new(ChoreKind::Sync, title, span, failure))?;
    }
    exchanges.fetched = exchanged.has_fetched.then_some(contact.began).or(exchanges.fetched);
    (exchanges.contact, exchanges.trouble) = (Some(contact), exchanged.trouble.clone());
    tx.store().set(setting::EXCHANGES, &exchanges)?;

    let mut unpushed = tx.store().get(setting::UNPUSHED)?;
    for (task, delivered) in &exchanged.delivered {
        if let Some(later) = unpushed.remove(task).filter(|edit| edit != delivered) {
            unpushed.insert(*task, Edit { from: delivered.change.status, ..later });
        }
    }
    Ok(tx.store().set(setting::UNPUSHED, &unpushed)?)
}

impl Exchange {
    pub async fn make(self) -> Exchanged {
        let mut exchanged = Exchanged::default();
        let began = clock::now();
        // The list comes last, so that what is known of it is fresh however long these take.
        exchanged.fetches = commits::fetch_all(&self.commits).await;
        if let Some(list) = &self.list {
            exchanged.trouble = list.attempt(&mut exchanged).await.err().map(|trouble| trouble.to_string());
        }
        (exchanged.contact.began, exchanged.contact.ended) = (began, clock::now());
        exchanged
    }

    /// Only fetches, to see that it can be done.
    pub async fn try_out(&self) -> git::Result<()> {
        for CommitUpstream { repository, upstream, .. } in &self.commits {
            repository.fetch(upstream).await?;
        }
        if let Some(list) = &self.list {
            list.fetch().await?;
        }
        Ok(())
    }
}

impl ListExchange {
    /// Gives the branches as they were before and are after.
    async fn fetch(&self) -> git::Result<[Branches; 2]> {
        let before = self.repository.branches(self.branch.as_deref()).await?;
        let main = before.main.as_ref().and_then(|main| main.upstream.as_ref());
        for upstream in before.upstreams() {
            match self.repository.fetch(upstream).await {
                // A side branch is deleted upstream once it has been merged.
                Err(error) if error.is_branch_gone() && Some(upstream) != main => {}
                result => result?,
            }
        }
        Ok([before, self.repository.branches(self.branch.as_deref()).await?])
    }

    async fn attempt(&self, exchanged: &mut Exchanged) -> std::result::Result<(), Trouble> {
        let [before, branches] = self.fetch().await?;
        exchanged.has_fetched = true;
        let moved = branches.upstreams().filter(|&upstream| before.upstreams().all(|old| old != upstream));
        let told =
            |it: &Upstream| Some(format!("fetched new commits from {}, up to {:.8}", it.name(), it.tip.as_ref()?));
        exchanged.news.extend(moved.filter_map(told));

        // What keeps us from syncing here is a blocker, which the next pass will name.
        let is_on_main = branches.main == branches.current && self.repository.under_way().is_none();
        let Some((sync, main)) = self.sync.as_ref().zip(branches.main.as_ref()).filter(|_| is_on_main) else {
            return Ok(());
        };
        let Some((upstream, tip)) = main.upstream.as_ref().and_then(|it| Some((it, it.tip.as_deref()?))) else {
            return Ok(());
        };
        let members = Members::of(&sync.layout);
        let ours = Ours { dispatcher: &sync.claim.text, is_list: &|path| members.contains(path) };
        let gap = self.repository.gap(&main.tip, upstream, &ours).await?;
        if !gap.behind_on.is_empty() {
            if gap.ahead == 0 {
                self.pull(sync, main, tip, &gap.behind_on).await?;
                exchanged.news.push(format!("took in the changes to {}", some_of(&gap.behind_on)));
            }
            return Ok(());
        }

        let offer = push::Offer::on(&self.repository, tip, sync).await?;
        let mut newest = tip.to_owned();
        if let Some(draft) = &offer.draft {
            newest = self.repository.commit(tip, draft).await?;
            if let Err(error) = self.repository.push(&newest, upstream).await {
                let [_, now] = self.fetch().await?;
                let was_beaten = now.upstreams().next() != Some(upstream);
                return if was_beaten { Ok(()) } else { Err(error.into()) };
            }
            exchanged.news.push(format!("pushed {newest:.8}: {}", draft.message.lines().next().unwrap_or_default()));
        }
        (exchanged.contact.claims, exchanged.delivered) = (offer.claims, sync.edits.clone());
        if gap.ahead == 0 && newest != main.tip {
            // The list lacks nothing, so work in progress that is in the way can stay there.
            if let Err(trouble) = self.pull(sync, main, &newest, &[]).await {
                tracing::debug!("{} stays behind: {trouble}", main.name);
            }
        }
        Ok(())
    }
}
