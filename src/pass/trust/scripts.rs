//! Finds the scripts that the config runs, and that someone else's branch has changed.
//!
//! A trusted probe `./scripts/deploys.sh` would otherwise run whatever a pull request puts in that file.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    tracer::{Past, Tracer},
    versions::Observed,
};
use crate::{
    config::Config,
    git::{Author, Branches, Checkpoint},
    model::{Diagnostic, Digest, UntrustedChange, UntrustedKind},
    pass::Result,
    store::{Store, setting},
};

#[derive(Default)]
pub(super) struct ScriptGuard {
    pub tracer: Tracer,
    /// Names the commits and the files that `foreign` was found for.
    examined: Digest,
    /// By file, what names its text, for each script that is neither the main branch's nor was written here.
    foreign: BTreeMap<String, Digest>,
    /// Those of them that no person has trusted.
    untrusted: BTreeMap<String, Digest>,
    /// Git is changing the files, or has yet to say who changed them.
    is_unknown: bool,
}

impl ScriptGuard {
    /// `branches` is absent while git has yet to say what is checked out.
    pub fn review(
        &mut self,
        store: &Store,
        config: &Config,
        observed: &Observed,
        branches: Option<&Branches>,
        patience: Duration,
    ) -> Result<()> {
        self.tracer.begin(patience);
        self.untrusted.clear();
        self.is_unknown = false;
        let main_tip = observed.main.map(|main| &main.tip);
        if branches.is_some_and(|branches| main_tip.is_none() || branches.head.as_ref() == main_tip) {
            return Ok(());
        }
        let scripts = named_files(config, &observed.layout.root, &observed.work_tree.repository.top);
        if scripts.is_empty() {
            return Ok(());
        }
        let Some(branches) = branches else {
            self.is_unknown = true;
            return Ok(());
        };
        let commits = branches.head.as_deref().into_iter().chain(branches.main_tips()).map(str::as_bytes);
        let subject = Digest::of(commits.chain(scripts.iter().map(|path| path.as_os_str().as_encoded_bytes())));
        if self.examined != subject {
            let Some(foreign) = self.find_foreign(store, observed, &scripts)? else {
                self.is_unknown = true;
                return Ok(());
            };
            self.foreign = foreign;
            self.examined = subject;
        }
        let trusted = store.get(setting::SIDE_BRANCH)?.trusted;
        self.untrusted = self.foreign.clone();
        self.untrusted.retain(|_, text| !trusted.contains(text));
        Ok(())
    }

    /// Absent while git has yet to say.
    fn find_foreign(
        &mut self,
        store: &Store,
        observed: &Observed,
        scripts: &BTreeSet<PathBuf>,
    ) -> Result<Option<BTreeMap<String, Digest>>> {
        let mut foreign = BTreeMap::new();
        for path in scripts {
            let name = path.strip_prefix(&observed.layout.root).unwrap_or(path).to_string_lossy().into_owned();
            let digest = |text: Option<&str>| text.map(|text| Digest::of([&name, text]));
            let past = match self.tracer.past(observed.work_tree, path, &Checkpoint::default(), observed.main, digest) {
                Past::Traced(past) => past,
                Past::Untouched => continue,
                Past::Unknown => return Ok(None),
            };
            let Some(text) = *past.committed() else { continue };
            if past.on_main().any(|version| *version == Some(text)) {
                continue;
            }
            if past.author_in_head(|version| *version == Some(text)).is_some_and(|author| author != Author::Git) {
                // It stays a person's own when they switch away and back.
                store.update(setting::SIDE_BRANCH, |branch| _ = branch.trusted.insert(text))?;
            } else {
                foreign.insert(name, text);
            }
        }
        Ok(Some(foreign))
    }

    /// Why no probe, judge or run may start.
    pub fn blocker(&self) -> Option<Diagnostic> {
        let unknown = "git has yet to say whether the scripts that the config runs are yours, so nothing runs yet";
        match self.change() {
            Some(change) => Some(change.diagnostic()),
            None => self.is_unknown.then(|| Diagnostic::about(&"git".into(), unknown)),
        }
    }

    pub fn change(&self) -> Option<UntrustedChange> {
        let first = self.untrusted.keys().next()?;
        Some(UntrustedChange {
            kind: UntrustedKind::Script,
            token: UntrustedChange::token_for(Digest::of(self.untrusted.values().map(|text| text.to_bytes()))),
            file: first.as_str().into(),
            message: "the config runs this, and what is checked out is not the main branch's, so nothing runs".into(),
            details: self.untrusted.keys().map(|file| format!("{file} differs from the main branch")).collect(),
        })
    }

    pub fn accept(&self, store: &Store) -> Result<()> {
        Ok(store.update(setting::SIDE_BRANCH, |branch| branch.trusted.extend(self.untrusted.values()))?)
    }
}

/// The files in the repository that the commands which start in the workspace name, as a program or an argument.
fn named_files(config: &Config, workspace: &Path, repository: &Path) -> BTreeSet<PathBuf> {
    let of_probes = config.probes().map(|probe| probe.command.get_ref().words());
    let of_judges = config.judges().map(|judge| &judge.command[..]);
    let nodes = config.nodes().filter(|node| !node.kind.is_remote());
    let of_nodes = nodes.flat_map(|node| node.command.iter().map(|it| it.get_ref()).chain(&node.preflight));
    let words = of_probes.chain(of_judges).chain(of_nodes.map(|command| command.words())).flatten();
    // A word may be a line for `sh -c`.
    let names = words.flat_map(|word| word.split([' ', ';', '&', '|']).chain([word.as_str()]));
    let paths = names.map(|name| workspace.join(name).components().collect::<PathBuf>());
    paths.filter(|path| path.starts_with(repository) && path.is_file()).collect()
}
