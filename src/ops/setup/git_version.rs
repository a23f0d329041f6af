//! Checks that git is new enough for the merge queue.

use super::checkup::Checkups;
use crate::{process, session::Session};

/// The first with `git merge-tree --write-tree`, as major and minor number.
const OLDEST: (u32, u32) = (2, 38);

/// A workspace whose jobs make no branches has no merge queue, and can do with an older git.
pub(super) async fn check(session: &Session, all: &mut Checkups) {
    if session.snapshot().repositories.is_empty() {
        return;
    }
    let mut command = process::command("git", &session.paths().root);
    command.arg("version");
    let output = match process::run(command, &[], session.config().git.timeout).await {
        Ok(output) => output,
        Err(error) => return all.problem("git", error),
    };
    if let Some((major, minor)) = parse(&String::from_utf8_lossy(&output.stdout))
        && (major, minor) < OLDEST
    {
        let message = format!(
            "version {major}.{minor} is too old for autopilot/next and `autopilot merge`; \
             upgrade to {}.{} or later",
            OLDEST.0, OLDEST.1
        );
        all.problem("git", message);
    }
}

/// Reads a line such as `git version 2.39.5 (Apple Git-154)`.
fn parse(line: &str) -> Option<(u32, u32)> {
    let mut numbers = line.split_whitespace().nth(2)?.split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}
