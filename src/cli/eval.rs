//! `eval`, which scores the judges.

use std::path::Path;

use super::{
    output::{Out, plain},
    progress, table,
};
use crate::{
    model::{Verdict, text::excerpt},
    ops::{self, Miss, Score},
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

fn render(score: &Score, out: &mut Out) {
    let (unchecked, judged): (Vec<_>, Vec<_>) = score
        .misses
        .iter()
        .partition(|miss| miss.task.verdict == Verdict::Unchecked);
    for miss in judged {
        render_miss(miss, out);
    }
    let mut ratio = |measure, count, of| render_ratio(measure, count, of, out);
    ratio(
        "Stale tasks closed or held",
        score.stale_caught,
        score.stale,
    );
    ratio("Stale tasks closed", score.stale_closed, score.stale);
    ratio("Live tasks closed or held", score.live_doubted, score.live);
    ratio("Live tasks closed", score.live_closed, score.live);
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

fn render_miss(miss: &Miss, out: &mut Out) {
    let task = &miss.task;
    let id = plain(&task.id);
    let label = if miss.labelled_stale { "stale" } else { "live" };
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
