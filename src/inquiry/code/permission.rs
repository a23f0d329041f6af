//! Tells whether code may still be sent. The config and the files can change while a reading is
//! under way, or while its prompt waits for the judge.

use std::{collections::BTreeSet, time::Duration};

use super::off_the_loop;
use crate::{
    config::{Config, ConfigText, Paths},
    gate::code::Library,
    git::{self, Repository},
    model::Digest,
    observe::{SourceCode, trust::ConfigGuard},
    panel::Panel,
    session::Session,
    store::{SharedStore, Store},
};

/// Why a reading ends before it has a result.
pub(super) enum Interruption {
    Git(git::Error),
    /// The config no longer lets these judges read the code.
    Forbidden,
    /// One of its files or tasks may no longer be shown.
    Hidden,
}

impl From<git::Error> for Interruption {
    fn from(error: git::Error) -> Self {
        Self::Git(error)
    }
}

/// What a reading was allowed by, and where to see whether that still holds.
pub(super) struct Permission {
    setting: Setting,
    /// Where the person marks files as private. For a scratch copy, that is the original.
    repository: Repository,
    branch: Option<String>,
    /// The project's folder in the repository, unless it is the top.
    folder: Option<String>,
}

#[derive(Clone)]
struct Setting {
    paths: Paths,
    /// The config that is in use.
    source: ConfigText,
    project: String,
    readers: Vec<Digest>,
}

impl Permission {
    pub fn new(session: &Session, project: &str, code: &SourceCode) -> Option<Self> {
        let mut permission = Self {
            setting: Setting {
                paths: session.paths().clone(),
                source: session.config().source.clone(),
                project: project.to_owned(),
                readers: session.panel().spec()?.confirmers,
            },
            repository: code.repository.clone(),
            branch: code.branch.clone(),
            folder: Some(code.folder.clone()).filter(|folder| !folder.is_empty()),
        };
        if let Some(original) = session.original() {
            permission.setting.paths = original.paths.clone();
            let timeout = session.config().git.timeout;
            let copy = Repository::around(&session.paths().root, timeout)?;
            if copy.top == code.repository.top {
                permission.repository = Repository::around(&original.paths.root, timeout)?;
                permission.branch = original.branch.clone();
            }
        }
        Some(permission)
    }

    /// The files of a commit that have become private or ignored since.
    pub async fn hidden_files(&self, commit: &str) -> git::Result<BTreeSet<String>> {
        let branch = self.branch.as_deref();
        let paths = self.folder.as_slice();
        self.repository.hidden_since(commit, branch, paths).await
    }

    pub async fn check_setting(&self) -> Result<(), Interruption> {
        let setting = self.setting.clone();
        if off_the_loop(move || setting.has_ended()).await {
            return Err(Interruption::Forbidden);
        }
        Ok(())
    }

    /// Succeeds if a prompt that was made from this library may be sent now.
    pub async fn check(&self, library: &Library) -> Result<(), Interruption> {
        let hidden = self.hidden_files(&library.commit).await?;
        self.check_setting().await?;
        if hidden.iter().any(|path| library.id_of(path).is_some()) {
            return Err(Interruption::Hidden);
        }
        Ok(())
    }
}

impl Setting {
    /// It reads the file itself, since a command never reloads its config, and the daemon does so
    /// only between passes.
    fn has_ended(&self) -> bool {
        let in_file = ConfigText::read(&self.paths);
        if !in_file.is_ok_and(|source| self.is_ended_by(source)) {
            return false;
        }
        // A change that git made counts only once a person trusts it. In doubt, nothing is sent.
        self.trusted_source()
            .is_none_or(|source| self.is_ended_by(source))
    }

    fn trusted_source(&self) -> Option<ConfigText> {
        let store = SharedStore::from(Store::open(&self.paths.state).ok()?);
        let source = ConfigGuard::default().source(&self.paths, &store, Duration::MAX);
        source.ok()
    }

    /// A config that is empty or has a mistake leaves the old one in use, as it does in the daemon.
    fn is_ended_by(&self, source: ConfigText) -> bool {
        let text = source.text.as_deref().unwrap_or_default();
        if source.text == self.source.text || text.trim().is_empty() {
            return false;
        }
        let Ok(config) = Config::parse(source) else {
            return false;
        };
        let panel = Panel::new(&config, &self.paths.root).spec();
        let readers = panel.map(|panel| panel.confirmers).unwrap_or_default();
        let is_allowed = config.git.enabled
            && config.code_projects().contains(&self.project.as_str())
            && config.reads_code(&self.project)
            && self.readers.iter().all(|reader| readers.contains(reader));
        !is_allowed
    }
}
