//! Writes what another machine's shell reads on its standard input: `link.sh`, then calls to it.
//!
//! Files are spelled out for `printf` with every character that a shell knows in octal, and words are quoted. The whole
//! is one compound command, so a script that is cut short on its way does nothing at all.

use std::{fmt::Write, io, time::Duration};

use super::{
    Order, RUN_DIR, SUPERVISOR,
    folder::{LARGEST_NOTE, LARGEST_OUTPUTS, LARGEST_RESULT, MOST_OUTPUTS, inside},
    output::KEPT_OUTPUT,
};
use crate::model::RunId;

const LINK: &str = include_str!("link.sh");
/// Where `printf` is not built into the shell, its argument must stay within the system's limit.
const BYTES_IN_A_PRINTF: usize = 16 << 10;

/// Starts a run, unless it has been started or fenced off, and follows it.
pub fn launch(origin: &str, order: &Order) -> io::Result<String> {
    let mut files = vec![("prompt", order.prompt.as_bytes()), ("supervise.sh", SUPERVISOR.as_bytes())];
    for (name, contents) in &order.files {
        files.push((inside(name)?, contents));
    }
    let subfolders = files.iter().filter_map(|(name, _)| Some(name.rsplit_once('/')?.0)).chain(["outputs"]);
    let subfolders = words(subfolders.map(in_folder));
    let writes: String = files.iter().map(|(name, contents)| write(name, contents) + " &&\n").collect();
    let variables = words(order.variables().map(|(name, value)| placed(&format!("{name}={value}"))));
    let (directory, command) = (word(&order.directory), words(order.command.iter().map(|text| word(text))));
    let no_folder = quoted(&super::Error::NoFolder(order.directory.clone()).to_string());
    let calls = format!(
        "if is_new; then
            private {subfolders}
            if ! cd {directory} 2>/dev/null; then refuse {no_folder}
            elif {writes} :; then (export {variables}; launch {} {command})
            else refuse 'its files could not be written on the node; is the disk full?'
            fi
        fi
        follow 0",
        seconds(order.timeout)
    );
    Ok(whole(origin, &order.run.to_string(), &calls))
}

/// Reports on a run from `offset` in its output. One that has not begun is fenced off, so that it never will.
pub fn follow(origin: &str, run: RunId, offset: u64, cancel: bool) -> String {
    whole(origin, &run.to_string(), &format!("follow {offset} {}", if cancel { "cancelled" } else { "" }))
}

pub fn exec(origin: &str, command: &[String], directory: &str, input: &[u8], timeout: Duration) -> String {
    let program = command.first().map(|program| word(program)).unwrap_or_default();
    let calls = format!(
        "enter {} {program}; private \"$folder\"; {} && perform {} {}",
        word(directory),
        write("input", input),
        seconds(timeout) + 1,
        words(command.iter().map(|text| word(text)))
    );
    whole(origin, "command-$$", &calls)
}

/// Sees that runs could start there, and clears away old ones.
pub fn contact(origin: &str, directory: &str, program: Option<&str>) -> String {
    let program = program.map(word).unwrap_or_default();
    whole(origin, "", &format!("private \"$root\"; tidy; enter {} {program}; echo exit 0", word(directory)))
}

pub fn tidy() -> String {
    whole("", "", "tidy")
}

fn whole(origin: &str, run: &str, calls: &str) -> String {
    // Some shells read a pipe one byte at a time, so every byte left out is time saved.
    let link: Vec<_> = LINK.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    format!(
        "{{\norigin={} run={run} kept_output={KEPT_OUTPUT} largest_note={LARGEST_NOTE} largest_result={LARGEST_RESULT}
        largest_outputs={LARGEST_OUTPUTS} most_outputs={MOST_OUTPUTS}\n{}\n{calls}\nexit\n}} </dev/null\n",
        quoted(origin),
        link.join("\n")
    )
}

fn seconds(timeout: Duration) -> u64 {
    timeout.as_secs_f64().ceil() as u64
}

fn write(name: &str, contents: &[u8]) -> String {
    let mut text = String::from("{ :");
    for chunk in contents.chunks(BYTES_IN_A_PRINTF) {
        text.push_str(" && printf '");
        for &byte in chunk {
            if byte.is_ascii_alphanumeric() || b" .,:/_=".contains(&byte) {
                text.push(byte.into());
            } else {
                let _ = write!(text, "\\{byte:03o}");
            }
        }
        text.push('\'');
    }
    format!("{text}; }} >{}", in_folder(name))
}

fn words(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

fn in_folder(name: &str) -> String {
    format!("\"$folder\"/{}", quoted(name))
}

fn word(text: &str) -> String {
    text.strip_prefix("~/").map_or_else(|| placed(text), |rest| format!("\"$HOME\"/{}", placed(rest)))
}

fn placed(text: &str) -> String {
    text.split(RUN_DIR).map(quoted).collect::<Vec<_>>().join("\"$folder\"")
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
