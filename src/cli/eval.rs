//! `eval`, which scores the judges.

use std::path::Path;

use super::{
    output::{Out, plain},
    progress, table,
};
use crate::{
    model::{
        Verdict,
        text::{counted, excerpt},
    },
    ops::{self, HistoryScore, Miss, Score, TaskView},
    session::{Result, Session},
};

pub async fn eval(session: &mut Session, folder: Option<&Path>, out: &mut Out) -> Result<()> {
    let score = match folder {
        Some(folder) => ops::eval_folder(session, folder, &mut progress::bar()).await?,
        None => ops::eval_choices(session, &mut progress::bar()).await?,
    };
    out.show(&score, render);
    Ok(())
}

pub async fn history(
    session: &mut Session,
    from: Option<&str>,
    to: Option<&str>,
    out: &mut Out,
) -> Result<()> {
    let score = ops::eval_history(session, from, to, &mut progress::bar()).await?;
    out.show(&score, render_history);
    Ok(())
}

/// What the tasks with each label are called.
struct Labels {
    stale: &'static str,
    live: &'static str,
}

fn render(score: &Score, out: &mut Out) {
    let labels = Labels {
        stale: "Stale",
        live: "Live",
    };
    render_score(score, &labels, out);
}

fn render_history(history: &HistoryScore, out: &mut Out) {
    let labels = Labels {
        stale: "Ticked",
        live: "Open",
    };
    let HistoryScore { from, to, .. } = history;
    let evidence = if history.reads_code {
        "code"
    } else {
        "records"
    };
    writeln!(
        out,
        "The list of {from:.8}, against the {evidence} and the ticks of {to:.8}.\n"
    );
    for task in &history.closed {
        render_task(task, labels.stale, out);
    }
    render_score(&history.score, &labels, out);
    let code = match history.code_tokens.checked_div(history.code_tasks as u64) {
        Some(each) => format!(
            "{}, at {each} tokens each",
            counted(history.code_tasks, "task")
        ),
        None if !history.reads_code => "no task; `autopilot doctor` says why".into(),
        None if history.code_tokens > 0 => format!(
            "no verdict, since no reply could be used; they took {} tokens",
            history.code_tokens
        ),
        None if history.score.unchecked > 0 => "no verdict, for the reason given above".into(),
        None => "no task, since none needed it".into(),
    };
    writeln!(out, "{:28}{code}", "Code read for");
    if history.unlabelled > 0 {
        let boxes = history.unlabelled;
        writeln!(
            out,
            "{:28}{boxes}: not work, or since removed or dropped",
            "Not counted"
        );
    }
}

fn render_score(score: &Score, labels: &Labels, out: &mut Out) {
    let (unchecked, judged): (Vec<_>, Vec<&Miss>) = score
        .misses
        .iter()
        .partition(|miss| miss.task.verdict == Verdict::Unchecked);
    for miss in judged {
        let label = if miss.labelled_stale {
            labels.stale
        } else {
            labels.live
        };
        render_task(&miss.task, label, out);
    }
    for (label, stopped, closed, all) in [
        (
            labels.stale,
            score.stale_caught,
            score.stale_closed,
            score.stale,
        ),
        (
            labels.live,
            score.live_doubted,
            score.live_closed,
            score.live,
        ),
    ] {
        render_ratio(&format!("{label} tasks closed or held"), stopped, all, out);
        render_ratio(&format!("{label} tasks closed"), closed, all, out);
    }
    if let Some(miss) = unchecked.first() {
        writeln!(
            out,
            "{:28}{} of {}: {}",
            "No verdict",
            score.unchecked,
            score.stale + score.live,
            plain(&miss.task.reason)
        );
    }
    if score.overtaken > 0 {
        writeln!(
            out,
            "{:28}{}, whose evidence came after your choice",
            "Not counted", score.overtaken
        );
    }
    writeln!(out, "{:28}{}", "Judge", table::usage(&score.judge));
}

fn render_task(task: &TaskView, label: &str, out: &mut Out) {
    let id = plain(&task.id);
    let label = label.to_lowercase();
    let verdict = task.verdict.label();
    let title = excerpt(&task.title, 80);
    writeln!(out, "{id} is {label}, and was called {verdict}: {title}");
    writeln!(out, "  {}", plain(&task.reason));
    table::evidence(&task.evidence, out);
    writeln!(out);
}

fn render_ratio(measure: &str, count: usize, of: usize, out: &mut Out) {
    write!(out, "{measure:28}{count} of {of}");
    if of > 0 {
        write!(out, " ({:.0}%)", 100.0 * count as f64 / of as f64);
    }
    writeln!(out);
}
