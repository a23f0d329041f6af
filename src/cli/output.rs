//! Standard output, as text or as JSON.

use std::{
    io::{self, BufWriter, Stdout, Write},
    process::ExitCode,
};

use serde::Serialize;

pub use crate::model::text::{span, word};
use crate::{
    clock,
    model::{Time, text::excerpt},
    ops::Done,
};

pub struct Out {
    pub json: bool,
    /// The terminal's width. Output to a pipe or a file gets a generous one.
    pub width: usize,
    stream: BufWriter<Stdout>,
    is_closed: bool,
}

impl Out {
    pub fn new(json: bool) -> Self {
        let width = console::Term::stdout()
            .size_checked()
            .map_or(160, |(_, columns)| usize::from(columns).max(60));
        Self {
            json,
            width,
            stream: BufWriter::with_capacity(1 << 16, io::stdout()),
            is_closed: false,
        }
    }

    /// Lets `writeln!` write to an `Out`. A reader that has gone away is no error, and must not
    /// stop a daemon.
    pub fn write_fmt(&mut self, text: std::fmt::Arguments) {
        let written = self.stream.write_fmt(text);
        self.is_closed |= written.is_err();
    }

    /// Flushes the output, and returns whether anyone is still reading it.
    pub fn flush(&mut self) -> bool {
        let flushed = self.stream.flush();
        self.is_closed |= flushed.is_err();
        !self.is_closed
    }

    /// Prints a value as one line of JSON, or as `render` does.
    pub fn show<T: Serialize>(&mut self, value: &T, render: impl FnOnce(&T, &mut Self)) {
        if self.json {
            let written = serde_json::to_writer(&mut self.stream, value);
            self.is_closed |= written.is_err();
            writeln!(self);
        } else {
            render(value, self);
        }
    }

    pub fn done(&mut self, done: &Done) {
        self.show(done, |done, out| {
            writeln!(out, "{}", plain(&done.message));
            if !done.written {
                writeln!(
                    out,
                    "This is saved, but the task file is busy or read-only. autopilot will update it once it can."
                );
            }
        });
    }
}

/// People's text on one line, with nothing in it that a terminal would act on.
pub fn plain(text: &str) -> String {
    excerpt(text, 1_000)
}

pub fn timestamp(time: Time) -> impl std::fmt::Display {
    clock::local(time).format("%Y-%m-%d %H:%M:%S")
}

pub fn exit_code(is_success: bool) -> ExitCode {
    if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// The width of the widest of these texts on a terminal.
pub fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    texts
        .map(|text| console::measure_text_width(text))
        .max()
        .unwrap_or(0)
}
