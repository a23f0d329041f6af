//! Carries the doctor's request for trial runs to the daemon, and their results back.
//!
//! Each exchange has a folder, which the doctor locks while it waits. The daemon takes the empty file
//! `request` away, and locks `reply` until it has written it. So each side sees the other's death.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::checkup::Checkup;
use crate::{config::Paths, session::wake_daemon};

const REQUEST: &str = "request";
const REPLY: &str = "reply";
/// A daemon takes a request at the start of its next pass.
const LONGEST_WAIT_TO_BEGIN: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);

fn exchanges(paths: &Paths) -> PathBuf {
    paths.state.join("trials")
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Gives `None` if the daemon did not take the request, or ended before it had answered.
pub(super) async fn ask_daemon(paths: &Paths) -> io::Result<Option<Vec<Checkup>>> {
    fs::create_dir_all(exchanges(paths))?;
    let folder = tempfile::tempdir_in(exchanges(paths))?;
    let lock = File::open(&folder)?;
    lock.lock()?;
    let [request, reply] = [REQUEST, REPLY].map(|name| folder.path().join(name));
    File::create(&request)?;
    wake_daemon(paths);

    let began = Instant::now();
    while request.exists() || is_locked(&reply) {
        if began.elapsed() > LONGEST_WAIT_TO_BEGIN && fs::remove_file(&request).is_ok() {
            return Ok(None);
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(serde_json::from_slice(&fs::read(reply)?).ok())
}

/// A request that the daemon has taken. Its doctor waits until this is dropped.
pub(super) struct TakenRequest {
    reply: File,
}

impl TakenRequest {
    pub fn answer(self, checkups: &[Checkup]) {
        if let Err(error) = serde_json::to_writer(self.reply, checkups) {
            tracing::warn!("cannot give the doctor the results of its trials: {error}");
        }
    }
}

/// Takes each request whose doctor still waits, and removes what the others have left.
pub(super) fn take(paths: &Paths) -> Vec<TakenRequest> {
    let entries = fs::read_dir(exchanges(paths)).into_iter().flatten();
    let folders = entries.flatten().map(|entry| entry.path());
    folders
        .filter_map(|folder| take_from(&folder).ok()?)
        .collect()
}

fn take_from(folder: &Path) -> io::Result<Option<TakenRequest>> {
    // An empty folder may be one whose doctor is about to lock it.
    if fs::read_dir(folder)?.next().is_none() {
        return Ok(None);
    }
    if !is_locked(folder) {
        fs::remove_dir_all(folder)?;
        return Ok(None);
    }
    let reply = File::create_new(folder.join(REPLY))?;
    reply.lock()?;
    fs::remove_file(folder.join(REQUEST))?;
    Ok(Some(TakenRequest { reply }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(state: &Path) -> Paths {
        Paths {
            root: state.into(),
            config: state.into(),
            state: state.into(),
        }
    }

    #[tokio::test]
    async fn a_request_is_taken_once_and_its_doctor_learns_if_it_is_dropped() {
        let state = tempfile::tempdir().unwrap();
        let paths = paths(state.path());
        let daemon = async {
            let taken = take(&paths);
            assert_eq!((taken.len(), take(&paths).len()), (1, 0));
        };
        let (reply, ()) = tokio::join!(biased; ask_daemon(&paths), daemon);
        assert!(reply.unwrap().is_none());
    }

    #[test]
    fn the_request_of_a_doctor_that_has_died_spends_nothing() {
        let state = tempfile::tempdir().unwrap();
        let paths = paths(state.path());
        let folder = exchanges(&paths).join("left");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(REQUEST), "").unwrap();
        assert!(take(&paths).is_empty() && !folder.exists());
    }
}
