//! What can go wrong in a pass or a command, and what a session itself refuses.

use std::{io, path::PathBuf};

use super::refusal::{Refusal, RefusalKind, refusals};
use crate::{model::Diagnostic, observe, store, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something is wrong in one of the user's files.
    #[error(transparent)]
    File(#[from] Diagnostic),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error("cannot use {}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    /// This layer or one above it has declined to do something, and says what to do instead.
    #[error("{0}")]
    Refused(Box<dyn Refusal>),
}

refusals! {
    /// Why a session or its daemon cannot go on.
    pub enum Refused: Conflict {
        DaemonRunning => {
            code: "daemon_running",
            message: "another autopilot daemon is running on this workspace",
            hint: Appended("`autopilot status` shows it"),
        }
        WorkspaceMoved { place: String } => {
            code: "workspace_moved",
            message: "the workspace has been moved to {place}",
            hint: Appended("start this again there"),
        }
        WorkspaceLost { root: String } => {
            code: "workspace_lost",
            message: "{root} was deleted, or moved to another file system",
            hint: Appended("start the daemon again where the workspace is now"),
        }
        StateLost { state: String } => {
            code: "state_lost",
            message: "the state in {state} was deleted or replaced, so no command could reach \
                this daemon",
            hint: Appended("start it again"),
        }
        DaemonHasOtherState { state: String } => {
            code: "daemon_has_other_state",
            message: "a daemon is running on this workspace with other state than that in \
                {state}, so nothing was done",
            hint: Appended("run this with the daemon's HOME and AUTOPILOT_STATE_DIR, or stop the \
                daemon"),
        }
    }
}

impl<R: Refusal + 'static> From<R> for Error {
    fn from(refusal: R) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<observe::Error> for Error {
    fn from(error: observe::Error) -> Self {
        match error {
            observe::Error::File(problem) => Self::File(problem),
            observe::Error::Store(error) => Self::Store(error),
        }
    }
}

impl Error {
    pub fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io {
            path: path.into(),
            source,
        }
    }

    pub fn refusal(&self) -> Option<&(dyn Refusal + 'static)> {
        match self {
            Self::Refused(refusal) => Some(refusal.as_ref()),
            _ => None,
        }
    }

    pub fn refusal_kind(&self) -> Option<RefusalKind> {
        self.refusal().map(Refusal::kind)
    }

    /// Whether this is a refusal with the same code as `other`.
    pub fn is(&self, other: &dyn Refusal) -> bool {
        self.refusal().map(Refusal::code) == Some(other.code())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[cfg(test)]
mod tests {
    use std::{collections::BTreeMap, fs};

    use regex::Regex;

    use super::{Error, RefusalKind, refusals};

    refusals! {
        enum Example: Conflict {
            Locked { door: u32, key: &'static str } => {
                code: "example_locked",
                message: "door {door} is locked",
                hint: Appended("use the {key} key"),
            }
            Stuck => {
                code: "example_stuck",
                message: "it is stuck",
                hint: NextSentence("push; or pull"),
            }
            Open => {
                code: "example_open",
                message: "it is open already",
                hint: JsonOnly("walk in"),
            }
        }
    }

    #[test]
    fn a_hint_is_shown_where_its_refusal_places_it() {
        let shown = |refusal: Example| Error::from(refusal).to_string();
        let locked = Example::Locked {
            door: 3,
            key: "red",
        };
        assert_eq!(shown(locked), "door 3 is locked; use the red key");
        assert_eq!(shown(Example::Stuck), "it is stuck. Next: push; or pull");
        assert_eq!(shown(Example::Open), "it is open already");
    }

    #[test]
    fn an_error_gives_the_kind_code_and_hint_of_its_refusal() {
        let error = Error::from(Example::Open);
        let refusal = error.refusal().unwrap();
        assert_eq!(refusal.kind(), RefusalKind::Conflict);
        assert_eq!(refusal.code(), "example_open");
        assert_eq!(refusal.hint(), "walk in");
        assert!(error.is(&Example::Open));
        assert!(!error.is(&Example::Stuck));
    }

    /// This reads the source, so that it also covers an enum that is added later.
    #[test]
    fn no_two_refusals_have_the_same_code() {
        let declaration = Regex::new(r#"=> \{\s*code: "([^"]*)""#).unwrap();
        let snake_case = Regex::new("^[a-z]+(_[a-z]+)*$").unwrap();
        let mut files_by_code = BTreeMap::new();
        for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")) {
            let path = entry.unwrap().into_path();
            if path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            for found in declaration.captures_iter(&fs::read_to_string(&path).unwrap()) {
                let code = &found[1];
                assert!(snake_case.is_match(code), "`{code}` in {path:?}");
                let earlier = files_by_code.insert(code.to_owned(), path.clone());
                assert_eq!(earlier, None, "`{code}` is used again in {path:?}");
            }
        }
        for code in ["daemon_running", "no_decision_log", "unknown_id"] {
            assert!(files_by_code.contains_key(code), "`{code}` was not found");
        }
    }
}
