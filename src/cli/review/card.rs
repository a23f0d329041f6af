//! Shows one item of a review, with as much of its diff or its log as fits on the screen.

use std::{
    io::Write as _,
    process::{Command, Stdio},
};

use console::{Term, measure_text_width, style, truncate_str};

use crate::{
    cli::{diff::colour, inbox::details, output::Out},
    model::{
        diff::{self, LineKind},
        text::{excerpt, harmless, visible},
    },
    ops::{self, DiffOptions, InboxItem, InboxKind},
    session::{Error, Result, Session},
};

const MOST_FILES: usize = 8;
const MOST_LINES_OF_NOTES: usize = 6;
const FEWEST_PREVIEW_LINES: usize = 6;
/// The lines of the screen that are kept for the last item's result and for the keys.
const RESERVED_LINES: usize = 7;
const LOG_LINES: u32 = 2_000;

pub struct Card {
    lines: Vec<String>,
    /// The diff of finished work, or the output of a run that failed or asked.
    body: Vec<String>,
    is_diff: bool,
}

impl Card {
    pub async fn of(session: &Session, item: &InboxItem, position: &str) -> Self {
        let whole = |line: &str| excerpt(line, line.len());
        let heading = style(item.kind.heading()).yellow().bold();
        let title = style(whole(&format!("{} {}", item.id, item.title))).bold();
        let mut lines = vec![format!("{position} {heading}"), title.to_string()];
        let notes = item.notes.lines().take(MOST_LINES_OF_NOTES);
        lines.extend(notes.map(|line| format!("  {}", style(whole(line)).dim())));
        let mut facts = details(item, &item.situation());
        facts.extend(item.advice.clone());
        facts.extend(item.merge_by_hand().map(|it| format!("with git: {it}")));
        lines.extend(facts.iter().map(|line| format!("  {}", whole(line))));

        let mut card = Self {
            lines,
            body: Vec::new(),
            is_diff: item.kind == InboxKind::Work,
        };
        // An item can be settled even if its branch or its log is gone.
        if let Err(error) = card.read_body(session, item).await {
            card.lines.push(format!("  {}", whole(&error.to_string())));
        }
        card
    }

    async fn read_body(&mut self, session: &Session, item: &InboxItem) -> Result<()> {
        match (item.kind, item.key, item.run) {
            (InboxKind::Work, Some(task), _) => {
                let change = ops::own_change(session, task, DiffOptions::default()).await?;
                self.add_diff(&change.map(|change| change.diff).unwrap_or_default());
            }
            (InboxKind::Failure | InboxKind::Question | InboxKind::Stopped, _, Some(run)) => {
                let (log, _) = ops::output_of_run(session, run, LOG_LINES)?.read(session)?;
                let log = harmless(&log).replace('\r', "\n");
                self.body = log.lines().map(String::from).collect();
            }
            _ => {}
        }
        Ok(())
    }

    fn add_diff(&mut self, diff: &str) {
        let diff: String = diff.replace("\r\n", "\n").chars().map(visible).collect();
        let files = diff::files(&diff);
        for file in files.iter().take(MOST_FILES) {
            self.lines.push(format!("  {}  {}", file.path, file.size()));
        }
        if files.len() > MOST_FILES {
            let more = files.len() - MOST_FILES;
            self.lines.push(format!("  and {more} more files"));
        }
        for file in files {
            self.body.push(style(file.path).bold().to_string());
            let is_routine = |&(kind, line): &(LineKind, &str)| {
                let starts = ["diff ", "index ", "--- ", "+++ "];
                kind == LineKind::Header && starts.iter().any(|it| line.starts_with(it))
            };
            let lines = file.lines.into_iter().filter(|line| !is_routine(line));
            let coloured = lines.map(|(kind, line)| colour(kind).apply_to(line).to_string());
            self.body.extend(coloured);
        }
    }

    /// What the key `v` shows, if there is anything.
    pub fn body_name(&self) -> Option<&'static str> {
        let name = if self.is_diff { "diff" } else { "log" };
        (!self.body.is_empty()).then_some(name)
    }

    pub fn show(&self, out: &mut Out) {
        let (height, width) = Term::stdout().size();
        let width = usize::from(width).max(1);
        let rows = |line: &String| measure_text_width(line).div_ceil(width).max(1);
        let used = self.lines.iter().map(rows).sum::<usize>() + RESERVED_LINES;
        let room = usize::from(height).saturating_sub(used);
        writeln!(out);
        for line in &self.lines {
            writeln!(out, "{line}");
        }
        // A diff is read from its start. A log ends with what went wrong, and needs little room.
        let (start, count) = if self.is_diff {
            (0, room.max(FEWEST_PREVIEW_LINES))
        } else {
            let count = FEWEST_PREVIEW_LINES;
            (self.body.len().saturating_sub(count), count)
        };
        for line in self.body.iter().skip(start).take(count) {
            let line = line.replace('\t', "    ");
            let line = truncate_str(&line, width.saturating_sub(4), "…");
            writeln!(out, "  {} {line}", style("│").dim());
        }
        if self.body.len() > count {
            let rest = format!("{count} of {} lines; v shows all", self.body.len());
            writeln!(out, "  {}", style(rest).dim());
        }
    }

    /// Shows the whole body in the person's pager.
    pub fn page(&self) -> Result<()> {
        let mut pager = Command::new("sh")
            .args([
                "-c",
                r#"LESS=${LESS-R}; export LESS; eval "${PAGER:-less}""#,
            ])
            .stdin(Stdio::piped())
            .spawn()
            .map_err(Error::io("the pager"))?;
        if let Some(mut input) = pager.stdin.take() {
            // A pager that is closed early has not read it all.
            let _ = writeln!(input, "{}", self.body.join("\n"));
        }
        pager.wait().map(drop).map_err(Error::io("the pager"))
    }
}
