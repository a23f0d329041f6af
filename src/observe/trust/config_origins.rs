//! Finds who made each sensitive change to the config: a person, git or a job.

use std::{os::unix::fs::MetadataExt, path::Path};

use chrono::DateTime;

use super::{
    checkout_runs,
    config_read::ConfigRead,
    tracer::{Past, Tracer},
};
use crate::{
    config::{Git, Paths, SensitiveSettings, SettingChange},
    git::{Author, Provenance, Repository, TraceQuery},
    model::{Run, Time},
    node::Folder,
    observe::Result,
    store::{ConfigOrigin, Store, TrustedConfig, WaitingConfig},
};

/// Finds where each sensitive change came from. What was found for an earlier reading stands.
pub(super) fn find_origins(
    tracer: &mut Tracer,
    paths: &Paths,
    store: &Store,
    last: &mut TrustedConfig,
    reading: &ConfigRead,
) -> Result<WaitingConfig> {
    let mut waiting = WaitingConfig {
        text: reading.source.text.clone(),
        origins: Default::default(),
    };
    let mut untraced = Vec::new();
    for change in changes(last, &waiting) {
        let earlier = last.waiting.as_ref();
        match earlier.and_then(|earlier| earlier.origins.get(&change.digest())) {
            None | Some(ConfigOrigin::Untraced) => untraced.push(change),
            Some(&origin) => {
                waiting.origins.insert(change.digest(), origin);
            }
        }
    }
    if untraced.is_empty() {
        return Ok(waiting);
    }
    let past = match &reading.work_tree {
        Some(work_tree) => {
            let job_periods =
                checkout_runs::periods(store, &last.parse(), &paths.root, &paths.config)?;
            let query = TraceQuery {
                since: last.checkpoint,
                main: None,
                is_wary_of_edits: true,
                job_periods,
            };
            tracer.past(work_tree, &paths.config, query, SensitiveSettings::of)
        }
        None => Past::Untouched,
    };
    let editor = origin_of_edits(paths, store, last, reading)?;
    for change in untraced {
        let mut origin = match &past {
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
        if let Some(&earlier) = last.stashable.get(&change.digest()) {
            origin = origin.max(earlier);
        }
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

/// Who is taken to have made the changes that git did not write.
fn origin_of_edits(
    paths: &Paths,
    store: &Store,
    last: &TrustedConfig,
    reading: &ConfigRead,
) -> Result<ConfigOrigin> {
    if may_be_written_by_job(paths, store, last)? {
        return Ok(ConfigOrigin::Job);
    }
    // Git can point a link at a file that it has not touched, and that file's past says nothing of
    // this.
    let has_new_target = last
        .target
        .as_ref()
        .is_some_and(|target| *target != reading.target);
    let is_in_repository = || {
        let repository = Repository::around(&paths.root, Git::default().timeout);
        repository.is_some_and(|repository| paths.config.starts_with(repository.top))
    };
    if has_new_target && is_in_repository() {
        Ok(ConfigOrigin::Link)
    } else {
        Ok(ConfigOrigin::Hand)
    }
}

/// The sensitive settings that differ between the two.
pub(super) fn changes(trusted: &TrustedConfig, waiting: &WaitingConfig) -> Vec<SettingChange> {
    let [old, new] = [&trusted.text, &waiting.text]
        .map(|text| SensitiveSettings::of(text.as_deref()).unwrap_or_default());
    new.changes_since(&old)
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
    // An edit on top of a version that git has restored leaves no trace of that, except that a
    // branch has the change too.
    let has = |version: &Option<SensitiveSettings>| {
        version
            .as_ref()
            .is_some_and(|settings| settings.has(change))
    };
    if past.is_made_elsewhere(has) {
        return false;
    }
    match past.author(|version| may_have(version, change)) {
        Author::Person => true,
        Author::Stashed => !last.has_foreign_stash,
        Author::Adopted | Author::Copied | Author::Git => false,
    }
}

/// Whether the file was last changed while a run worked in the folder that holds it. Nothing tells
/// that run's writing from a person's.
fn may_be_written_by_job(paths: &Paths, store: &Store, trusted: &TrustedConfig) -> Result<bool> {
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
