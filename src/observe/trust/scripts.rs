//! Finds the scripts that the config runs, and that someone else's branch has changed.
//!
//! A trusted probe `./scripts/deploys.sh` would otherwise run whatever a pull request puts in that
//! file.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    checkout_runs,
    tracer::{Past, Tracer},
    versions::RepoObservation,
};
use crate::{
    config::{Config, expand_home},
    git::{Branches, Checkpoint, Provenance, TraceQuery},
    model::{Diagnostic, Digest, UntrustedChange, UntrustedKind},
    observe::Result,
    store::{ExaminedScripts, Transaction, setting},
};

/// Shorter lines, such as `set -e` and `done`, are in everybody's scripts.
const SHORTEST_DISTINCTIVE_LINE: usize = 8;

/// By file, the digests of the parts of each script that are someone else's.
type ForeignParts = BTreeMap<String, BTreeSet<Digest>>;

#[derive(Default)]
pub(super) struct ScriptGuard {
    pub tracer: Tracer,
    /// What no person has trusted.
    untrusted: ForeignParts,
    /// Git is changing the files, or has yet to say who changed them.
    is_unknown: bool,
}

impl ScriptGuard {
    /// `branches` is absent while git has yet to say what is checked out.
    pub fn review(
        &mut self,
        store: &Transaction,
        config: &Config,
        observed: &RepoObservation,
        branches: Option<&Branches>,
        timeout: Duration,
    ) -> Result<()> {
        self.tracer.begin(timeout);
        self.untrusted.clear();
        self.is_unknown = false;
        let scripts = named_files(
            config,
            &observed.layout.root,
            &observed.work_tree.repository.top,
        );
        if scripts.is_empty() {
            return Ok(());
        }
        let Some(branches) = branches else {
            self.is_unknown = true;
            return Ok(());
        };
        let is_on_side_branch = observed
            .main
            .is_some_and(|main| branches.head.as_ref() != Some(&main.tip));
        let mut examined = store.get(setting::SCRIPTS)?;
        // On the main branch, scripts that were sound stay so until they are written again,
        // whatever is committed.
        let is_suspect = is_on_side_branch || !examined.foreign.is_empty();
        let mut parts = Vec::new();
        if is_suspect {
            parts.extend(branches.head.as_deref().map(String::from));
            parts.extend(branches.main_tips().into_iter().map(String::from));
        }
        parts.extend(scripts.iter().map(|path| stamp(path)));
        let subject = Digest::of(parts);
        if examined.subject != subject {
            let since = if is_suspect {
                Checkpoint::default()
            } else {
                examined.checkpoint
            };
            let Some(foreign) =
                self.find_foreign(store, observed, &scripts, since, is_on_side_branch)?
            else {
                self.is_unknown = true;
                return Ok(());
            };
            examined = ExaminedScripts {
                subject,
                checkpoint: observed.work_tree.checkpoint,
                foreign,
            };
            store.set(setting::SCRIPTS, &examined)?;
        }
        if !examined.foreign.is_empty() {
            let trusted = store.get(setting::SIDE_BRANCH)?.trusted;
            self.untrusted = examined.foreign;
            self.untrusted.retain(|_, parts| !parts.is_subset(&trusted));
        }
        Ok(())
    }

    /// Absent while git has yet to say.
    fn find_foreign(
        &mut self,
        store: &Transaction,
        observed: &RepoObservation,
        scripts: &BTreeSet<PathBuf>,
        since: Checkpoint,
        is_on_side_branch: bool,
    ) -> Result<Option<ForeignParts>> {
        let mut foreign = ForeignParts::new();
        for path in scripts {
            let name = path
                .strip_prefix(&observed.layout.root)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned();
            let read = |text: Option<&str>| text.map(String::from);
            let job_periods =
                checkout_runs::periods(store, observed.config, &observed.layout.root, path)?;
            let query = TraceQuery {
                since,
                main: observed.main.cloned(),
                is_wary_of_edits: true,
                job_periods,
            };
            let past = match self.tracer.past(observed.work_tree, path, query, read) {
                Past::Traced(past) => past,
                Past::Untouched => continue,
                Past::Unknown => return Ok(None),
            };
            let digest = |text: &str| Digest::of([&name, text]);
            let mut parts: BTreeSet<_> = copied_from_other_branches(&past)
                .into_iter()
                .map(digest)
                .collect();
            let committed = past.committed();
            let differs_from_main =
                is_on_side_branch && past.on_main().all(|version| version != committed);
            if differs_from_main && let Some(text) = committed.as_deref() {
                if past.is_committed_on_purpose(|version| version == committed) {
                    // It stays a person's own after the reflog has forgotten that.
                    store.update(setting::SIDE_BRANCH, |branch| {
                        _ = branch.trusted.insert(digest(text))
                    })?;
                } else {
                    parts.insert(digest(text));
                }
            }
            if !parts.is_empty() {
                foreign.insert(name, parts);
            }
        }
        Ok(Some(foreign))
    }

    /// Why no probe, judge or run may start.
    pub fn blocker(&self) -> Option<Diagnostic> {
        let unknown = "git has yet to say whether the scripts that the config runs \
            are yours, so nothing runs yet";
        match self.change() {
            Some(change) => Some(change.diagnostic()),
            None => self
                .is_unknown
                .then(|| Diagnostic::about(&"git".into(), unknown)),
        }
    }

    pub fn change(&self) -> Option<UntrustedChange> {
        let first = self.untrusted.keys().next()?;
        let message = "the config runs this, and what is checked out is not the main branch's, \
            so nothing runs";
        Some(UntrustedChange {
            kind: UntrustedKind::Script,
            token: UntrustedChange::token_for(Digest::of(
                self.untrusted
                    .values()
                    .flatten()
                    .map(|part| part.to_bytes()),
            )),
            file: first.as_str().into(),
            message: message.into(),
            details: self
                .untrusted
                .keys()
                .map(|file| format!("{file} differs from the main branch"))
                .collect(),
        })
    }

    pub fn accept(&self, store: &Transaction) -> Result<()> {
        Ok(store.update(setting::SIDE_BRANCH, |branch| {
            branch.trusted.extend(self.untrusted.values().flatten())
        })?)
    }
}

/// The uncommitted lines of a script that another branch adds too, or else its text if that is all
/// another branch's.
fn copied_from_other_branches(past: &Provenance<Option<String>>) -> BTreeSet<&str> {
    let current = past.current();
    let own_versions = || past.on_main().chain([past.committed()]);
    if own_versions().any(|version| version == current) {
        return BTreeSet::new();
    }
    let own_lines: BTreeSet<_> = own_versions().flat_map(distinctive_lines).collect();
    let new_lines = &distinctive_lines(current) - &own_lines;
    let added_elsewhere = past
        .elsewhere()
        .flat_map(|(before, after)| &distinctive_lines(after) - &distinctive_lines(before));
    let mut copied: BTreeSet<_> = added_elsewhere
        .filter(|line| new_lines.contains(line))
        .collect();
    if copied.is_empty() && past.elsewhere().any(|(_, after)| after == current) {
        copied.extend(current.as_deref());
    }
    copied
}

fn distinctive_lines(version: &Option<String>) -> BTreeSet<&str> {
    let lines = version.iter().flat_map(|text| text.lines()).map(str::trim);
    lines
        .filter(|line| line.len() >= SHORTEST_DISTINCTIVE_LINE)
        .collect()
}

/// Names a file, and changes whenever it is written.
fn stamp(path: &Path) -> String {
    let written = path
        .metadata()
        .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
    format!("{} {:?}", path.display(), written.ok())
}

/// The files in the repository that the setup commands and the commands which start in the
/// workspace name, as a program or an argument.
fn named_files(config: &Config, workspace: &Path, repository: &Path) -> BTreeSet<PathBuf> {
    let of_probes = config.probes().map(|probe| probe.command.get_ref().words());
    let of_judges = config.judges().map(|judge| &judge.command[..]);
    let nodes = config.nodes().filter(|node| !node.kind.is_remote());
    let of_nodes = nodes.flat_map(|node| {
        node.command
            .iter()
            .map(|command| command.get_ref())
            .chain(&node.preflight)
    });
    let commands = of_probes
        .chain(of_judges)
        .chain(of_nodes.map(|command| command.words()));
    let mut paths: Vec<_> = commands
        .flat_map(|words| named_paths(words, workspace))
        .collect();
    for node in config.nodes().filter(|node| !node.kind.is_remote()) {
        for project in config.projects().map(Some).chain([None]) {
            let folder = workspace.join(expand_home(&node.directory(project, workspace)));
            let setup = config.setup_of(project).unwrap_or_default();
            paths.extend(named_paths(setup, &folder));
        }
    }
    paths
        .into_iter()
        .filter(|path| path.starts_with(repository) && path.is_file())
        .collect()
}

/// The paths that the words of a command would name, if it started in this folder.
fn named_paths(words: &[String], folder: &Path) -> Vec<PathBuf> {
    // A word may be a line for `sh -c`.
    let names = words
        .iter()
        .flat_map(|word| word.split([' ', ';', '&', '|']).chain([word.as_str()]));
    names
        .map(|name| folder.join(name).components().collect())
        .collect()
}
