//! `scan`, `check` and `decide`: the commands that ask the gate.

use std::process::ExitCode;

use super::{
    output::{Out, plain},
    progress, table,
};
use crate::{
    config::Paths,
    model::{Action, Verdict, text::counted},
    ops::{self, Decided, ScanReport, TaskView},
    session::{Result, Session, SessionMode},
};

/// The exit codes of `check`.
const STALE: u8 = 10;
const UNKNOWN: u8 = 11;

pub async fn scan(paths: Paths, no_judge: bool, out: &mut Out) -> Result<()> {
    let mode = if no_judge {
        SessionMode::WithoutJudges
    } else {
        SessionMode::Immediate
    };
    let mut session = Session::open(paths, mode)?;
    let report = ops::scan(&mut session, &mut progress::bar()).await?;
    out.show(&report, |report, out| {
        render(report, out);
        let records = counted(session.snapshot().records.all().len(), "record");
        if session.policy().gate.panel.is_some() {
            writeln!(out, "{records}. Judge: {}.", table::usage(&report.judge));
        } else {
            let advice = "Add a [[judge]] to the config to compare them by meaning.";
            writeln!(out, "{records}, compared by keyword only. {advice}");
        }
    });
    // Freeing a long list piece by piece takes a tenth of the run, and the process is about to end.
    std::mem::forget(report);
    session.leak_snapshot();
    Ok(())
}

pub fn render(report: &ScanReport, out: &mut Out) {
    let tasks = &report.tasks;
    table::tasks(tasks, out);
    table::diagnostics(&report.diagnostics, out);
    let counts = Action::ALL.map(|action| (action, table::count_with(action, tasks)));
    writeln!(out, "{}.", table::action_counts(&counts.into()));
    let is_doubted = |task: &TaskView| task.action == Action::Hold && task.verdict.is_adverse();
    if tasks.iter().any(is_doubted) {
        writeln!(
            out,
            "`autopilot keep ID` overrules a doubt, and `autopilot close ID` accepts it."
        );
    }
}

/// `words` are a task's id, or the text of a task that is in no list.
pub async fn check(session: &mut Session, words: &[String], out: &mut Out) -> Result<ExitCode> {
    let task = ops::check(session, &words.join(" "), &mut progress::bar()).await?;
    out.show(&task, |task, out| {
        writeln!(out, "{}: {}", task.verdict.label(), plain(&task.reason));
        table::evidence(&task.evidence, out);
    });
    Ok(match task.verdict {
        Verdict::Fresh => ExitCode::SUCCESS,
        verdict if verdict.is_stale() => STALE.into(),
        _ => UNKNOWN.into(),
    })
}

pub async fn decide(session: &mut Session, words: &[String], out: &mut Out) -> Result<()> {
    let decided = ops::decide(session, &words.join(" "), &mut progress::bar()).await?;
    let about_next = ops::refresh_next(session).await?;
    out.show(&decided, |decided, out| {
        render_decided(decided, out);
        for sentence in &about_next {
            writeln!(out, "{}.", plain(sentence));
        }
    });
    Ok(())
}

fn render_decided(decided: &Decided, out: &mut Out) {
    let tasks = &decided.tasks;
    writeln!(out, "Recorded in {}.\n", decided.file);
    table::tasks(tasks, out);
    let is_incomplete = decided.unchecked > 0;
    if is_incomplete && tasks.is_empty() {
        writeln!(out, "What it kills is not known.");
    } else {
        let stale = tasks.iter().filter(|task| task.verdict.is_stale()).count();
        let doubted = tasks.len() - stale;
        let at_least = if is_incomplete { "at least " } else { "" };
        let killed = counted(stale, "task");
        writeln!(
            out,
            "It kills {at_least}{killed}, and casts doubt on {doubted}."
        );
    }
    if let Some(cause) = &decided.unchecked_because {
        let unchecked = counted(decided.unchecked, "open task");
        let cause = plain(cause);
        writeln!(out, "No judge has compared it with {unchecked}: {cause}");
    }
}
