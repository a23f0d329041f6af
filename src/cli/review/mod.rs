//! `review`, which goes through the inbox with one key for each item.
//!
//! The inbox is read again after each key, since a choice can change what else waits and the daemon
//! goes on meanwhile. Work that is to be merged is collected, so that one check covers all of it.

mod card;
mod keyboard;
mod prompt;

use std::{collections::BTreeMap, process::ExitCode};

use console::style;
use foldhash::HashSet;

use self::{
    card::Card,
    prompt::{Batch, Decision, QUIT, SKIP},
};
use super::{
    error::Refused,
    inbox,
    merge::show_progress,
    output::{Out, exit_code, plain},
    tasks,
};
use crate::{
    model::{Digest, InboxCommand, text::counted},
    ops::{self, Done, Inbox, InboxItem, InboxKind},
    session::{Result, Session, is_daemon_running},
};

struct Review<'a> {
    session: &'a mut Session,
    out: &'a mut Out,
    /// The tokens of what has been shown. An item that changes gets another, and is shown again.
    shown: HashSet<Digest>,
    /// The work that the person wants merged: each task's id by its item's token.
    to_merge: BTreeMap<Digest, String>,
    /// How many items the person has been asked about.
    asked: usize,
    has_failed: bool,
}

/// How going through the items has ended.
#[derive(PartialEq)]
enum End {
    Finished,
    Aborted,
}

/// Exits 1 if a choice could not be carried out.
pub async fn review(session: &mut Session, out: &mut Out) -> Result<ExitCode> {
    if !keyboard::is_there() || out.json {
        return Err(Refused::NoTerminal.into());
    }
    let mut review = Review {
        session,
        out,
        shown: HashSet::default(),
        to_merge: BTreeMap::new(),
        asked: 0,
        has_failed: false,
    };
    let end = match review.ask_about_workspace()? {
        Some(end) => end,
        None => review.ask_about_items().await?,
    };
    if end == End::Finished {
        review.merge().await?;
    } else if !review.to_merge.is_empty() {
        let tasks = counted(review.to_merge.len(), "task");
        writeln!(review.out, "The {tasks} that you chose were not merged.");
    }
    review.conclude().await
}

impl Review<'_> {
    /// Shows what holds up more than one task. Returns `None` unless the person leaves.
    fn ask_about_workspace(&mut self) -> Result<Option<End>> {
        let inbox = ops::inbox(self.session)?;
        for change in &inbox.changes {
            writeln!(self.out);
            inbox::render_change(change, usize::MAX, self.out);
            self.asked += 1;
            match prompt::one_of(&[('t', "trust it"), SKIP, QUIT], self.out)? {
                Some('t') => {
                    let trusted = ops::trust(self.session, &change.token);
                    self.report(trusted);
                }
                Some(key) if key == SKIP.0 => {}
                _ => return Ok(Some(End::Finished)),
            }
        }
        for red in &inbox.red_main {
            writeln!(self.out);
            inbox::render_red_main(red, self.out);
            self.asked += 1;
            if prompt::one_of(&[SKIP, QUIT], self.out)? != Some(SKIP.0) {
                return Ok(Some(End::Finished));
            }
        }
        Ok(None)
    }

    async fn ask_about_items(&mut self) -> Result<End> {
        loop {
            let inbox = ops::inbox(self.session)?;
            let all = inbox.items.iter().chain(&inbox.closed);
            let left: Vec<_> = all.filter(|it| !self.shown.contains(&it.token)).collect();
            // Merging can change what else waits, so it is done before the review goes on.
            let has_more_work = left.iter().any(|item| item.kind == InboxKind::Work);
            if !has_more_work && !self.to_merge.is_empty() {
                self.merge().await?;
                continue;
            }
            let Some(&item) = left.first() else {
                return Ok(End::Finished);
            };
            self.asked += 1;
            let position = format!("[{}/{}]", self.asked, self.asked + left.len() - 1);
            let card = Card::of(self.session, item, &position).await;
            let alike = alike(item, &left);
            let batch = Batch {
                size: alike.len(),
                brings_in: self.brought_in_by(&alike, &inbox),
            };
            let brought_in = self.brought_in_by(&[item], &inbox);
            match prompt::ask(item, &card, &batch, &brought_in, self.out)? {
                Decision::Take(choice, words) => self.take(item, choice.command, words).await,
                Decision::TakeForAll => {
                    for other in alike {
                        self.take(other, other.choices[0].command, None).await;
                    }
                }
                Decision::Skip => drop(self.shown.insert(item.token)),
                Decision::Quit => return Ok(End::Finished),
                Decision::Abort => return Ok(End::Aborted),
            }
        }
    }

    /// The other work that these items build on, directly or not, which the person has not chosen to
    /// merge.
    fn brought_in_by<'a>(&self, items: &[&InboxItem], inbox: &'a Inbox) -> Vec<&'a str> {
        let own: HashSet<_> = items.iter().map(|item| item.token).collect();
        let mut needed: HashSet<_> = items.iter().flat_map(|it| &it.standing.builds_on).collect();
        let mut ids = Vec::new();
        for other in inbox.items.iter().rev() {
            let is_chosen = own.contains(&other.token) || self.to_merge.contains_key(&other.token);
            if needed.contains(&other.id) && !is_chosen {
                needed.extend(&other.standing.builds_on);
                ids.insert(0, other.id.as_str());
            }
        }
        ids
    }

    async fn take(&mut self, item: &InboxItem, command: InboxCommand, words: Option<String>) {
        self.shown.insert(item.token);
        if command == InboxCommand::Merge {
            self.to_merge.insert(item.token, item.id.clone());
            let message = format!(
                "{} will be merged when you have seen the rest, unless it changes",
                item.id
            );
            writeln!(self.out, "{}", style(plain(&message)).green());
            return;
        }
        let done = ops::choose(self.session, item, command, words.as_deref()).await;
        if let (Err(_), Some(words)) = (&done, &words) {
            writeln!(self.out, "Your words were not sent: {words}");
        }
        self.report(done);
    }

    /// Merges what was chosen and is still as it was shown. If that fails because some of it has
    /// changed meanwhile, the rest is tried again.
    async fn merge(&mut self) -> Result<()> {
        let mut failure = None;
        while !self.to_merge.is_empty() {
            let inbox = ops::inbox(self.session)?;
            let is_chosen = |item: &&InboxItem| self.to_merge.contains_key(&item.token);
            let items: Vec<_> = inbox.mergeable().filter(is_chosen).collect();
            let current: HashSet<_> = items.iter().map(|item| item.token).collect();
            let changed = self
                .to_merge
                .iter()
                .filter(|(token, _)| !current.contains(token));
            let changed: Vec<_> = changed.map(|(_, id)| id.as_str()).collect();
            if !changed.is_empty() {
                let ids = plain(&changed.join(", "));
                let cause = "changed or settled since you saw it; `autopilot why ID` says how";
                writeln!(self.out, "Not merged: {ids}. Each was {cause}.");
                self.to_merge.retain(|token, _| current.contains(token));
                self.has_failed = true;
                failure = None;
            }
            if failure.is_some() || items.is_empty() {
                break;
            }
            writeln!(self.out, "\nMerging {}…", counted(items.len(), "task"));
            self.out.flush();
            match ops::merge_items(self.session, &items, &mut show_progress()).await {
                Ok(done) => {
                    self.report(Ok(done));
                    break;
                }
                Err(error) => failure = Some(error),
            }
        }
        self.to_merge.clear();
        if let Some(error) = failure {
            self.report(Err(error));
        }
        Ok(())
    }

    fn report(&mut self, result: Result<Done>) {
        match result {
            Ok(done) => self.out.done(&done),
            Err(error) => {
                self.has_failed = true;
                let label = style("error:").red().bold();
                writeln!(self.out, "{label} {}", plain(&error.to_string()));
            }
        }
    }

    async fn conclude(self) -> Result<ExitCode> {
        let inbox = ops::inbox(self.session)?;
        match inbox.count() {
            0 => writeln!(self.out, "\nNothing is waiting for you."),
            left => writeln!(self.out, "\n{} left in the inbox.", counted(left, "item")),
        }
        inbox::render_other_dispatchers(&inbox, self.out);
        if self.asked > 0 && !is_daemon_running(self.session.paths()) {
            let advice = "No daemon is running, so nothing starts until `autopilot run`.";
            writeln!(self.out, "{advice}");
        }
        self.out.flush();
        tasks::share(self.session).await?;
        Ok(exit_code(!self.has_failed))
    }
}

/// The items that one key may settle along with this one. Only merges and closes come in batches.
fn alike<'a>(item: &InboxItem, left: &[&'a InboxItem]) -> Vec<&'a InboxItem> {
    let comes_in_batches =
        item.is_mergeable() || matches!(item.kind, InboxKind::Close | InboxKind::Closed);
    let is_alike = |other: &&InboxItem| {
        comes_in_batches && other.kind == item.kind && other.choices == item.choices
    };
    left.iter().copied().filter(is_alike).collect()
}
