//! Opens the repository of a merge queue.

use std::path::Path;

use crate::{git, model::QueueId, session::Session};

/// It fails if the repository has gone since it was observed.
pub fn repository_of(session: &Session, queue: &QueueId) -> git::Result<git::Repository> {
    let top = Path::new(&queue.repository);
    git::Repository::around(top, session.config().git.timeout)
        .ok_or_else(|| git::Error::NoRepository(top.into()))
}
