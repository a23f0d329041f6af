//! Reads a key or a line from the person at the terminal.

use std::io::{self, IsTerminal};

use console::{Key, Term};
use rustix::termios::{QueueSelector, tcflush};
use rustyline::{DefaultEditor, error::ReadlineError};

use crate::session::{Error, Result};

pub fn is_there() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Throws away what has been typed so far. A key that was pressed twice, or while a merge ran, was
/// not meant for what is shown next.
pub fn forget_typed() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// Waits for a character. Returns `None` for Ctrl-C and Ctrl-D.
pub fn key() -> Result<Option<char>> {
    loop {
        match Term::stdout().read_key_raw() {
            Ok(Key::CtrlC | Key::Char('\u{4}')) => return Ok(None),
            Ok(Key::Char(character)) => return Ok(Some(character)),
            Ok(_) => {}
            Err(error) => return Err(Error::io("the terminal")(error)),
        }
    }
}

/// Asks for words, which may be pasted with several lines. Returns `None` if the person gives none.
pub fn line(question: &str) -> Result<Option<String>> {
    let prompt = format!("{question} (empty to go back): ");
    match DefaultEditor::new().and_then(|mut editor| editor.readline(&prompt)) {
        Ok(line) => Ok(Some(line).filter(|line| !line.trim().is_empty())),
        Err(ReadlineError::Interrupted | ReadlineError::Eof) => Ok(None),
        Err(error) => Err(Error::io("the terminal")(io::Error::other(error))),
    }
}
