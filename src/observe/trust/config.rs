//! Keeps the last trusted config in use while the file has a sensitive change that no person made here.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    path::Path,
    time::Duration,
};

use chrono::DateTime;

use super::{
    checkout_runs,
    tracer::{Past, Tracer},
};
use crate::{
    config::{Config, ConfigText, Git, Paths, SensitiveSettings, SettingChange},
    git::{Author, Checkpoint, Provenance, Repository, TraceQuery},
    model::{Digest, Run, Time, UntrustedChange, UntrustedKind},
    node::Folder,
    observe::{Result, commits::WorkTree},
    store::{ConfigOrigin, SharedStore, Store, Transaction, TrustedConfig, WaitingConfig, setting},
};

#[derive(Default)]
pub struct ConfigGuard {
    tracer: Tracer,
}

/// The config file as it was read.
struct ConfigRead {
    source: ConfigText,
    /// Its path with links resolved, as the user would type it.
    target: String,
    /// Absent unless it is in a repository.
    work_tree: Option<WorkTree>,
}

impl ConfigGuard {
    /// Reads the config file, and gives the config to use. It saves what it finds in a transaction of its own.
    pub fn source(
        &mut self,
        paths: &Paths,
        store: &SharedStore,
        timeout: Duration,
    ) -> Result<ConfigText> {
        self.tracer.begin(timeout);
        loop {
            let name = paths.shown(&paths.config);
            let stored = store.get(setting::TRUSTED_CONFIGS)?.remove(&name);
            let last = if stored.is_some() {
                stored.clone()
            } else {
                used_by_first_release(store, &name)?
            };
            let reading = read(paths, last.as_ref())?;
            let Some(trusted) = self.review(paths, store, last, &reading)? else {
                return Ok(reading.source);
            };
            // If another process has come to a conclusion meanwhile, this one starts again from there.
            let is_unchanged = stored.as_ref() == Some(&trusted);
            let is_stored = if is_unchanged {
                true
            } else {
                replace(store, &name, stored.as_ref(), &trusted)?
            };
            if is_stored {
                return Ok(ConfigText {
                    text: trusted.text,
                    ..reading.source
                });
            }
        }
    }

    pub fn is_waiting_for_git(&self) -> bool {
        self.tracer.is_waiting()
    }

    /// What is trusted after this reading. Absent if the file is to be taken as it is, and not remembered.
    fn review(
        &mut self,
        paths: &Paths,
        store: &Store,
        last: Option<TrustedConfig>,
        reading: &ConfigRead,
    ) -> Result<Option<TrustedConfig>> {
        let text = &reading.source.text;
        let checkpoint = reading
            .work_tree
            .as_ref()
            .map(|work_tree| work_tree.checkpoint)
            .unwrap_or_default();
        let accepted = TrustedConfig {
            text: text.clone(),
            target: Some(reading.target.clone()),
            checkpoint,
            waiting: None,
            stashable: last
                .as_ref()
                .map(|last| last.still_stashable(&checkpoint))
                .unwrap_or_default(),
            has_foreign_stash: last
                .as_ref()
                .is_some_and(|last| reading.has_foreign_stash(last)),
        };
        if let Some(last) = last.as_ref().filter(|last| last.text == *text) {
            let is_current = last.waiting.is_none()
                && last.target == accepted.target
                && last.checkpoint.has_same_logs(&checkpoint);
            return Ok(Some(if is_current { last.clone() } else { accepted }));
        }
        // Whoever asked for it reports the mistake.
        if Config::parse(reading.source.clone()).is_err() {
            return Ok(None);
        }
        let Some(mut last) = last else {
            return Ok(Some(accepted));
        };
        let waiting = self.origins(paths, store, &mut last, reading)?;
        if waiting.cause().is_none() {
            // Editors empty a file for a moment as they save it, and what follows must not be compared with that.
            return Ok((!text.as_deref().unwrap_or_default().trim().is_empty()).then_some(accepted));
        }
        let is_traced = !waiting
            .origins
            .values()
            .any(|&origin| origin == ConfigOrigin::Untraced);
        let is_news =
            last.waiting.as_ref() != Some(&waiting) || !last.checkpoint.has_same_logs(&checkpoint);
        let checkpoint = if is_traced && is_news {
            checkpoint
        } else {
            last.checkpoint
        };
        let has_foreign_stash = accepted.has_foreign_stash;
        Ok(Some(TrustedConfig {
            checkpoint,
            waiting: Some(waiting),
            has_foreign_stash,
            ..last
        }))
    }

    /// Finds where each sensitive change came from. What was found for an earlier reading stands.
    fn origins(
        &mut self,
        paths: &Paths,
        store: &Store,
        last: &mut TrustedConfig,
        reading: &ConfigRead,
    ) -> Result<WaitingConfig> {
        let mut waiting = WaitingConfig {
            text: reading.source.text.clone(),
            origins: Default::default(),
        };
        let mut new = Vec::new();
        for change in changes(last, &waiting) {
            match last
                .waiting
                .as_ref()
                .and_then(|earlier| earlier.origins.get(&change.digest()))
            {
                Some(&origin) if origin != ConfigOrigin::Untraced => {
                    _ = waiting.origins.insert(change.digest(), origin)
                }
                _ => new.push(change),
            }
        }
        if new.is_empty() {
            return Ok(waiting);
        }
        let past = match &reading.work_tree {
            Some(work_tree) => {
                let job_periods =
                    checkout_runs::periods(store, &last.parse(), &paths.root, &paths.config)?;
                let inquiry = TraceQuery {
                    since: last.checkpoint,
                    main: None,
                    is_wary_of_edits: true,
                    job_periods,
                };
                self.tracer
                    .past(work_tree, &paths.config, inquiry, SensitiveSettings::of)
            }
            None => Past::Untouched,
        };
        // Git can point a link at a file that it has not touched, and that file's past says nothing of this.
        let is_relinked = last
            .target
            .as_ref()
            .is_some_and(|target| *target != reading.target)
            && Repository::around(&paths.root, Git::default().timeout)
                .is_some_and(|it| paths.config.starts_with(it.top));
        let editor = if may_be_a_jobs(paths, store, last)? {
            ConfigOrigin::Job
        } else if is_relinked {
            ConfigOrigin::Link
        } else {
            ConfigOrigin::Hand
        };
        for change in new {
            let origin = match &past {
                Past::Untouched => editor,
                Past::Traced(past) if may_have(past.current(), &change) => {
                    if is_written_here(past, &change, last) {
                        editor
                    } else {
                        ConfigOrigin::Git
                    }
                }
                Past::Traced(_) | Past::Unknown => ConfigOrigin::Untraced,
            };
            let origin = last
                .stashable
                .get(&change.digest())
                .map_or(origin, |&earlier| origin.max(earlier));
            let is_committed =
                matches!(&past, Past::Traced(past) if may_have(past.committed(), &change));
            if origin > ConfigOrigin::Untraced && !is_committed {
                last.stashable.insert(change.digest(), origin);
            }
            let known = waiting.origins.entry(change.digest()).or_insert(origin);
            *known = origin.max(*known);
        }
        Ok(waiting)
    }
}

/// A version that is not TOML may hold anything, so mending its syntax adopts none of it.
fn may_have(version: &Option<SensitiveSettings>, change: &SettingChange) -> bool {
    version.as_ref().is_none_or(|settings| settings.has(change))
}

fn is_written_here(
    past: &Provenance<Option<SensitiveSettings>>,
    change: &SettingChange,
    last: &TrustedConfig,
) -> bool {
    // An edit on top of a version that git has restored leaves no trace of that, except that a branch has the change too.
    let has = |version: &Option<SensitiveSettings>| {
        version
            .as_ref()
            .is_some_and(|settings| settings.has(change))
    };
    if past
        .elsewhere()
        .any(|(before, after)| !has(before) && has(after))
    {
        return false;
    }
    match past.author(|version| may_have(version, change)) {
        Author::Person => true,
        Author::Stashed => !last.has_foreign_stash,
        Author::Adopted | Author::Git => past.is_from_own_commit(|version| !has(version), has),
    }
}

impl ConfigRead {
    fn has_foreign_stash(&self, last: &TrustedConfig) -> bool {
        let Some(work_tree) = self
            .work_tree
            .as_ref()
            .filter(|it| it.checkpoint.has_stash())
        else {
            return false;
        };
        last.has_foreign_stash
            || work_tree
                .repository
                .may_have_stashed_elsewhere(&last.checkpoint)
    }
}

fn read(paths: &Paths, last: Option<&TrustedConfig>) -> Result<ConfigRead> {
    let target = paths
        .config
        .canonicalize()
        .unwrap_or_else(|_| paths.config.clone());
    let folder = target
        .ancestors()
        .skip(1)
        .find(|folder| folder.is_dir())
        .unwrap_or(&paths.root);
    let mut work_tree = WorkTree::before_reading(folder, &Git::default());
    let target = paths.shown(&target);
    let mut source = ConfigText::read(paths)?;
    let Some(last) = last.filter(|last| last.text != source.text) else {
        return Ok(ConfigRead {
            source,
            target,
            work_tree,
        });
    };
    if !last.parse().git.enabled {
        return Ok(ConfigRead {
            source,
            target,
            work_tree: None,
        });
    }
    while let Some(work_tree) = &mut work_tree {
        if !work_tree.must_read_again(true) {
            break;
        }
        source = ConfigText::read(paths)?;
    }
    Ok(ConfigRead {
        source,
        target,
        work_tree,
    })
}

/// State of format 1 knows only the config that its daemon last used.
fn used_by_first_release(store: &Store, name: &str) -> Result<Option<TrustedConfig>> {
    if store
        .get(setting::DAEMON)?
        .is_none_or(|daemon| daemon.config != name)
    {
        return Ok(None);
    }
    Ok(Some(TrustedConfig {
        text: store.get(setting::DAEMON_CONFIG)?,
        ..TrustedConfig::default()
    }))
}

/// False if the store no longer has `expected`.
fn replace(
    store: &SharedStore,
    name: &str,
    expected: Option<&TrustedConfig>,
    new: &TrustedConfig,
) -> Result<bool> {
    store.write(|tx| {
        let mut all = tx.get(setting::TRUSTED_CONFIGS)?;
        let is_expected = all.insert(name.into(), new.clone()).as_ref() == expected;
        if is_expected {
            tx.set(setting::TRUSTED_CONFIGS, &all)?;
        }
        Ok(is_expected)
    })
}

fn changes(trusted: &TrustedConfig, waiting: &WaitingConfig) -> Vec<SettingChange> {
    let [old, new] = [&trusted.text, &waiting.text]
        .map(|text| SensitiveSettings::of(text.as_deref()).unwrap_or_default());
    new.changes_since(&old)
}

/// Whether the file was last changed while a run worked in the folder that holds it. Nothing tells that run's writing
/// from a person's.
fn may_be_a_jobs(paths: &Paths, store: &Store, trusted: &TrustedConfig) -> Result<bool> {
    let Some(changed) = paths.config.ancestors().find_map(change_time) else {
        return Ok(false);
    };
    let was_running = |run: &Run| {
        let ended = run
            .end
            .as_ref()
            .map(|end| end.at)
            .or_else(|| Folder::of(&paths.runs(), run.id).ended_at());
        run.started <= changed && ended.is_none_or(|ended| changed <= ended)
    };
    Ok(
        checkout_runs::beside(store, &trusted.parse(), &paths.root, &paths.config)?
            .iter()
            .any(was_running),
    )
}

/// Unlike the time of modification, no program can set this one.
fn change_time(path: &Path) -> Option<Time> {
    let metadata = path.metadata().ok()?;
    DateTime::from_timestamp(metadata.ctime(), metadata.ctime_nsec().try_into().ok()?)
}

impl TrustedConfig {
    /// What remains of `stashable` once nothing waits. A change that went while git logged nothing is in no stash.
    fn still_stashable(&self, now: &Checkpoint) -> BTreeMap<Digest, ConfigOrigin> {
        let mut stashable = self.stashable.clone();
        if let Some(waiting) = self
            .waiting
            .as_ref()
            .filter(|_| self.checkpoint.has_same_logs(now))
        {
            stashable.retain(|change, _| !waiting.origins.contains_key(change));
        }
        stashable
    }

    /// A config that a later release refuses reads as the defaults.
    fn parse(&self) -> Config {
        Config::parse(ConfigText {
            name: "".into(),
            text: self.text.clone(),
        })
        .unwrap_or_default()
    }
}

impl WaitingConfig {
    /// Absent if a person made every change.
    fn cause(&self) -> Option<&'static str> {
        match self.origins.values().max()? {
            ConfigOrigin::Hand => None,
            ConfigOrigin::Untraced => Some("changed, and git has yet to say by whom"),
            ConfigOrigin::Link => Some("changed because a link now leads to another file"),
            ConfigOrigin::Job => Some("changed while a job worked in this folder"),
            ConfigOrigin::Git => Some("changed by git"),
        }
    }
}

/// The change to the config of this name that waits for a person, if one does.
pub(super) fn waiting_change(store: &Store, name: &str) -> Result<Option<UntrustedChange>> {
    let Some(trusted) = store.get(setting::TRUSTED_CONFIGS)?.remove(name) else {
        return Ok(None);
    };
    let Some((waiting, cause)) = trusted
        .waiting
        .as_ref()
        .and_then(|it| Some((it, it.cause()?)))
    else {
        return Ok(None);
    };
    let changes = changes(&trusted, waiting);
    let tables: BTreeSet<_> = changes.iter().map(SettingChange::table).collect();
    let tables = Vec::from_iter(tables).join(", ");
    Ok(Some(UntrustedChange {
        kind: UntrustedKind::Config,
        token: UntrustedChange::token_for(Digest::of([
            name,
            waiting.text.as_deref().unwrap_or_default(),
        ])),
        file: name.into(),
        message: format!("{tables} {cause}, so the last trusted config stays in use"),
        details: changes.iter().map(ToString::to_string).collect(),
    }))
}

pub(super) fn accept(store: &Transaction, name: &str) -> Result<()> {
    Ok(store.update(setting::TRUSTED_CONFIGS, |all| {
        let Some(trusted) = all.get_mut(name) else {
            return;
        };
        if let Some(waiting) = trusted.waiting.take() {
            trusted
                .stashable
                .retain(|change, _| !waiting.origins.contains_key(change));
            trusted.text = waiting.text;
        }
    })?)
}
