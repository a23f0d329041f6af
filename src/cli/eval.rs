//! `eval`

use std::path::Path;

use super::{
    output::{Out, plain},
    progress, table,
};
use crate::{
    model::{Verdict, text::excerpt},
    ops::{self, Score},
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
        let (task, label) = (
            &miss.task,
            if miss.labelled_stale { "stale" } else { "live" },
        );
        writeln!(
            out,
            "{} is {label}, and was called {}: {}",
            plain(&task.id),
            task.verdict.label(),
            excerpt(&task.title, 80)
        );
        writeln!(out, "  {}", plain(&task.reason));
        task.evidence
            .iter()
            .for_each(|evidence| writeln!(out, "  {}", table::quotation(evidence)));
        writeln!(out);
    }
    for (measure, count, of) in [
        (
            "Stale tasks closed or held",
            score.stale_caught,
            score.stale,
        ),
        ("Stale tasks closed", score.stale_closed, score.stale),
        ("Live tasks closed or held", score.live_doubted, score.live),
        ("Live tasks closed", score.live_closed, score.live),
    ] {
        let share = if of == 0 {
            String::new()
        } else {
            format!(" ({:.0}%)", 100.0 * count as f64 / of as f64)
        };
        writeln!(out, "{measure:28}{count} of {of}{share}");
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
