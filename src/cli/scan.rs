//! `scan`, `check` and `decide`: the commands that ask the gate.

use std::process::ExitCode;

use super::{output::Out, progress, table};
use crate::{
    model::{Action, Verdict, text::counted},
    ops::{self, ScanReport},
    session::{Result, Session},
};

const STALE: u8 = 10;
const UNKNOWN: u8 = 11;

pub async fn scan(mut session: Session, out: &mut Out) -> Result<()> {
    let report = ops::scan(&mut session, &mut progress::bar()).await?;
    out.show(&report, |report, out| {
        render(report, out);
        let records = counted(session.snapshot().records.all().len(), "record");
        match session.policy().gate.panel {
            Some(_) => writeln!(out, "{records}. Judge: {}.", table::usage(&report.judge)),
            None => writeln!(
                out,
                "{records}, compared by keyword only. Add a [[judge]] to the config to compare them by meaning."
            ),
        }
    });
    // Freeing a long list piece by piece takes a tenth of the run, and the process is about to end.
    std::mem::forget(report);
    session.leak_snapshot();
    Ok(())
}

pub fn render(report: &ScanReport, out: &mut Out) {
    table::tasks(&report.tasks, out);
    table::diagnostics(&report.diagnostics, out);
    let count = |action| {
        (
            action,
            report
                .tasks
                .iter()
                .filter(|task| task.action == action)
                .count(),
        )
    };
    writeln!(out, "{}.", table::tally(Action::ALL.map(count).into_iter()));
    if report
        .tasks
        .iter()
        .any(|task| task.action == Action::Hold && task.verdict.is_adverse())
    {
        writeln!(out, "{}", table::SETTLE_A_DOUBT);
    }
}

pub async fn check(session: &mut Session, id_or_text: &str, out: &mut Out) -> Result<ExitCode> {
    let task = ops::check(session, id_or_text, &mut progress::bar()).await?;
    out.show(&task, |task, out| {
        writeln!(
            out,
            "{}: {}",
            task.verdict.label(),
            super::output::plain(&task.reason)
        );
        task.evidence
            .iter()
            .for_each(|evidence| writeln!(out, "  {}", table::quotation(evidence)));
    });
    Ok(match task.verdict {
        Verdict::Fresh => ExitCode::SUCCESS,
        verdict if verdict.is_stale() => STALE.into(),
        _ => UNKNOWN.into(),
    })
}

pub async fn decide(session: &mut Session, text: &str, out: &mut Out) -> Result<()> {
    let decided = ops::decide(session, text, &mut progress::bar()).await?;
    out.show(&decided, |decided, out| {
        writeln!(out, "Recorded in {}.\n", decided.file);
        table::tasks(&decided.tasks, out);
        let stale = decided
            .tasks
            .iter()
            .filter(|task| task.verdict.is_stale())
            .count();
        let doubted = decided.tasks.len() - stale;
        if decided.unchecked > 0 && decided.tasks.is_empty() {
            writeln!(out, "What it kills is not known.");
        } else {
            let at_least = if decided.unchecked > 0 {
                "at least "
            } else {
                ""
            };
            writeln!(
                out,
                "It kills {at_least}{}, and casts doubt on {doubted}.",
                counted(stale, "task")
            );
        }
        if let Some(cause) = &decided.unchecked_because {
            let tasks = counted(decided.unchecked, "open task");
            writeln!(
                out,
                "No judge has compared it with {tasks}: {}",
                super::output::plain(cause)
            );
        }
    });
    Ok(())
}
