//! Keeps the last trusted config in use while the file has a sensitive change that no person made
//! here.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    config_origins::{changes, find_origins},
    config_read::ConfigRead,
    tracer::Tracer,
};
use crate::{
    config::{Config, ConfigText, Paths, SettingChange},
    git::Checkpoint,
    model::{Digest, UntrustedChange, UntrustedKind},
    observe::Result,
    store::{ConfigOrigin, SharedStore, Store, Transaction, TrustedConfig, WaitingConfig, setting},
};

#[derive(Default)]
pub struct ConfigGuard {
    tracer: Tracer,
}

impl ConfigGuard {
    /// Reads the config file, and gives the config to use. It saves what it finds in a transaction
    /// of its own.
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
            let reading = ConfigRead::new(paths, last.as_ref())?;
            let Some(trusted) = self.review(paths, store, last, &reading)? else {
                return Ok(reading.source);
            };
            // If another process has come to a conclusion meanwhile, this one starts again from
            // there.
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

    /// What is trusted after this reading. Absent if the file is to be taken as it is, and not
    /// remembered.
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
        // A config with a mistake is passed on as it is, and the caller reports the mistake.
        if Config::parse(reading.source.clone()).is_err() {
            return Ok(None);
        }
        let Some(mut last) = last else {
            return Ok(Some(accepted));
        };
        let waiting = find_origins(&mut self.tracer, paths, store, &mut last, reading)?;
        if waiting.cause().is_none() {
            // Editors empty a file for a moment as they save it, and what follows must not be
            // compared with that.
            let is_empty = text.as_deref().unwrap_or_default().trim().is_empty();
            return Ok(if is_empty { None } else { Some(accepted) });
        }
        let is_traced = !waiting
            .origins
            .values()
            .any(|&origin| origin == ConfigOrigin::Untraced);
        let has_changed =
            last.waiting.as_ref() != Some(&waiting) || !last.checkpoint.has_same_logs(&checkpoint);
        let checkpoint = if is_traced && has_changed {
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

/// Stores the `new` config. It does nothing and gives false if the store no longer has `expected`.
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

impl TrustedConfig {
    /// What remains of `stashable` once nothing waits. A change that went while git logged nothing
    /// is in no stash.
    fn still_stashable(&self, now: &Checkpoint) -> BTreeMap<Digest, ConfigOrigin> {
        let mut stashable = self.stashable.clone();
        if let Some(waiting) = &self.waiting
            && self.checkpoint.has_same_logs(now)
        {
            stashable.retain(|change, _| !waiting.origins.contains_key(change));
        }
        stashable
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
        .and_then(|waiting| Some((waiting, waiting.cause()?)))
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
