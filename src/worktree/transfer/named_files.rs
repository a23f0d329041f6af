//! Adds the uncommitted files that a task names to the input files of a run on another machine.

use std::time::Duration;

use super::side::Side;
use crate::{
    node::RunSpec,
    worktree::{
        PathKind,
        protocol::{run_input::InputFile, wire_name::WireName},
        scripts::NAMED_FILES,
    },
};

/// They are spelled out in the script that starts the run, so all together may take only this much.
const LARGEST_TOTAL: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_mins(1);

/// A file that can't be sent is left out, and the wrapper then reports that the run lacked it.
pub(super) async fn add_named_files(here: &Side, main_commit: &str, spec: &mut RunSpec) {
    let mut inputs = spec.files.iter();
    let Some((_, paths)) = inputs.find(|(name, _)| name == InputFile::Paths.name()) else {
        return;
    };
    let mut lines = paths.split(|&byte| byte == b'\n');
    if !lines.any(|line| line.starts_with(PathKind::Named.name().as_bytes())) {
        return;
    }
    let command = ["/bin/sh", "-c", &NAMED_FILES, "sh", main_commit].map(String::from);
    let output = match here
        .node
        .exec(&command, &here.directory, paths, TIMEOUT)
        .await
    {
        Ok(output) => output.stdout,
        Err(error) => {
            tracing::warn!(
                "the files that {} names are not sent: {error}",
                spec.task_id
            );
            return;
        }
    };

    let folder = InputFile::Sent.name();
    let mut list = String::new();
    let mut room = LARGEST_TOTAL;
    let mut rest = &output[..];
    while let Some(file) = take_file(&mut rest) {
        if file.contents.len() <= room {
            room -= file.contents.len();
            list.extend([file.path, "\n"]);
            let name = format!("{folder}/{}/{}", file.kind, file.path);
            spec.files.push((name, file.contents.to_vec()));
        }
    }
    if !list.is_empty() {
        spec.files.push((format!("{folder}/list"), list.into()));
    }
}

struct NamedFile<'a> {
    kind: &'a str,
    path: &'a str,
    contents: &'a [u8],
}

/// Reads a line of `KIND SIZE PATH`, and the bytes that follow it.
fn take_file<'a>(output: &mut &'a [u8]) -> Option<NamedFile<'a>> {
    let end = memchr::memchr(b'\n', output)?;
    let heading = str::from_utf8(&output[..end]).ok()?;
    let (kind, heading) = heading.split_once(' ')?;
    let (size, path) = heading.split_once(' ')?;
    let (contents, rest) = output[end + 1..].split_at_checked(size.parse().ok()?)?;
    *output = rest;
    Some(NamedFile {
        kind,
        path,
        contents,
    })
}
