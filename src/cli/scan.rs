//! `scan` and `check`: the commands that ask the gate.

use std::process::ExitCode;

use super::{
    output::{Out, plain},
    progress, table, tonight,
};
use crate::{
    config::Paths,
    model::{Action, Verdict, text::counted},
    ops::{self, ScanReport, TaskView},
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
        if let Some(plan) = &report.tonight {
            tonight::render(plan, out);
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
    let finished = tasks.iter().filter(|task| task.is_finished).count();
    writeln!(out, "{}.", ops::describe_counts(&counts.into(), finished));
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
