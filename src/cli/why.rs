//! `why`

use super::{
    logs,
    output::{Out, plain, word},
    runs, table,
};
use crate::{model::DecidedBy, ops::Explanation};

pub fn render(why: &Explanation, out: &mut Out) {
    let task = &why.task;
    writeln!(
        out,
        "{}",
        console::style(plain(&format!("{} {}", task.id, task.title))).bold()
    );
    why.notes
        .lines()
        .for_each(|line| writeln!(out, "  {}", plain(line)));
    let opened = why
        .opened
        .map_or("on an unknown day".to_owned(), |day| day.to_string());
    writeln!(
        out,
        "\nPlace     {}:{}, {}, opened {opened}",
        task.file,
        task.line,
        word(why.status).replace('_', " ")
    );
    writeln!(
        out,
        "Action    {}: {}",
        table::colour(task.action).apply_to(task.action.label()),
        plain(&task.reason)
    );
    why.next
        .iter()
        .for_each(|next| writeln!(out, "Next      {}", plain(next)));
    let by = if why.decided_by == DecidedBy::Nothing {
        String::new()
    } else {
        format!(", by {}", word(why.decided_by))
    };
    let grounds = if task.reason.contains(&why.grounds) {
        String::new()
    } else {
        format!(": {}", plain(&why.grounds))
    };
    writeln!(out, "Verdict   {}{by}{grounds}", task.verdict.label());
    task.evidence
        .iter()
        .for_each(|evidence| writeln!(out, "Evidence  {}", table::quotation(evidence)));
    why.votes.iter().for_each(|vote| {
        writeln!(
            out,
            "Vote      {} says {}: {}",
            vote.judge,
            vote.verdict.label(),
            plain(&vote.reason)
        )
    });
    let left_out = task.coverage.left_out();
    writeln!(
        out,
        "Coverage  a judge has read {} of {} against it{left_out}",
        task.coverage.seen,
        crate::model::text::counted(task.coverage.of, "record")
    );
    let mut branches = why.runs.iter().flat_map(|run| {
        run.outputs
            .iter()
            .filter_map(move |it| Some((run, it.branch()?)))
    });
    if let Some((run, branch)) = branches
        .next_back()
        .filter(|(_, branch)| !branch.commits.is_empty())
    {
        writeln!(
            out,
            "Branch    {}",
            plain(&format!(
                "{} in {} on {}: {}",
                branch.name,
                branch.repository,
                run.node,
                branch.size()
            ))
        );
    }
    if !why.runs.is_empty() {
        writeln!(out);
        runs::render(&why.runs, out);
    }
    if !why.events.is_empty() {
        writeln!(out);
        why.events
            .iter()
            .for_each(|event| logs::render_event(event, out));
    }
}
