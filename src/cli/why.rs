//! `why`, which shows the full reasoning for one task.

use super::{
    logs,
    output::{Out, plain, word},
    runs, table,
};
use crate::{
    model::{DecidedBy, Output, text::counted},
    ops::{Explanation, RunView},
};

pub fn render(why: &Explanation, out: &mut Out) {
    render_task(why, out);
    render_verdict(why, out);
    render_latest_branch(&why.runs, out);
    for line in why.standing.lines() {
        writeln!(out, "Work      {}", plain(&line));
    }
    if let Some(flaky) = &why.flaky {
        writeln!(out, "Check     {}", plain(flaky));
    }
    if !why.runs.is_empty() {
        writeln!(out);
        runs::render(&why.runs, out);
    }
    if !why.events.is_empty() {
        writeln!(out);
        for event in &why.events {
            logs::render_event(event, out);
        }
    }
}

fn render_task(why: &Explanation, out: &mut Out) {
    let task = &why.task;
    let heading = plain(&format!("{} {}", task.id, task.title));
    writeln!(out, "{}", console::style(heading).bold());
    for line in why.notes.lines() {
        writeln!(out, "  {}", plain(line));
    }
    let place = format!("{}:{}", task.file, task.line);
    let status = word(why.status).replace('_', " ");
    let opened = match why.opened {
        Some(day) => day.to_string(),
        None => "on an unknown day".into(),
    };
    writeln!(out, "\nPlace     {place}, {status}, opened {opened}");
    let action = table::colour(task.action).apply_to(task.action.label());
    writeln!(out, "Action    {action}: {}", plain(&task.reason));
    if !why.judged_after.is_empty() {
        let earlier = plain(&why.judged_after.join(", "));
        let advice = "write `after:none` on it to overrule that";
        writeln!(out, "Order     the judge puts it after {earlier}; {advice}");
    }
    if let Some(next) = &why.next {
        writeln!(out, "Next      {}", plain(next));
    }
}

fn render_verdict(why: &Explanation, out: &mut Out) {
    let task = &why.task;
    write!(out, "Verdict   {}", task.verdict.label());
    if why.decided_by != DecidedBy::Nothing {
        write!(out, ", by {}", word(why.decided_by));
    }
    if !task.reason.contains(&why.grounds) {
        write!(out, ": {}", plain(&why.grounds));
    }
    writeln!(out);
    for evidence in &task.evidence {
        writeln!(out, "Evidence  {}", table::quotation(evidence));
    }
    for vote in &why.votes {
        let verdict = vote.verdict.label();
        let reason = plain(&vote.reason);
        writeln!(out, "Judge     {verdict} ({}): {reason}", vote.judge);
    }
    let seen = task.coverage.seen;
    let records = counted(task.coverage.of, "record");
    let left_out = task.coverage.left_out();
    writeln!(
        out,
        "Coverage  a judge has read {seen} of {records} against it{left_out}"
    );
}

fn render_latest_branch(runs: &[RunView], out: &mut Out) {
    let latest = runs.iter().rev().find_map(|run| {
        let branch = run.outputs.iter().rev().find_map(Output::branch)?;
        Some((&run.node, branch))
    });
    if let Some((node, branch)) = latest
        && !branch.commits.is_empty()
    {
        let size = branch.size();
        let line = format!("{} in {} on {node}: {size}", branch.name, branch.repository);
        writeln!(out, "Branch    {}", plain(&line));
    }
}
