//! Tasks and spending by the day, as bars and as a table.

use axum::extract::{Query, State};
use maud::{Markup, html};

use super::{CHARTS, Page, page, parts::dollars};
use crate::{
    ops::{self, Day, Days},
    web::{Shared, reports::DaysQuery},
};

/// The share of a day's width that its bars fill.
const FILLED: f64 = 0.72;
const MOST_DATES: usize = 7;

struct Series {
    name: &'static str,
    class: &'static str,
    value: fn(&Day) -> f64,
    shown: fn(f64) -> String,
}

fn whole(count: f64) -> String {
    count.to_string()
}

const TASKS: [Series; 3] = [
    Series {
        name: "Opened",
        class: "queued",
        value: |day| day.opened.into(),
        shown: whole,
    },
    Series {
        name: "Done",
        class: "completed",
        value: |day| day.done.into(),
        shown: whole,
    },
    Series {
        name: "Stopped as stale",
        class: "superseded",
        value: |day| day.stale.into(),
        shown: whole,
    },
];
const SPENDING: [Series; 2] = [
    Series {
        name: "Workers",
        class: "running",
        value: |day| day.worker_usd,
        shown: dollars,
    },
    Series {
        name: "Judges",
        class: "hold",
        value: |day| day.judge_usd,
        shown: dollars,
    },
];

pub async fn show(State(site): Shared, Query(query): Query<DaysQuery>) -> Page {
    page(&site, CHARTS, move |session, _| {
        Ok(view(&ops::days_in(session, query.count())?))
    })
    .await
}

fn view(
    Days {
        days,
        tasks,
        undated,
    }: &Days,
) -> Markup {
    let all = || TASKS.iter().chain(&SPENDING);
    let caveat = match undated {
        0 => String::new(),
        _ => format!(
            "No opening date is known for {undated} of {}.",
            crate::model::text::counted(*tasks, "task")
        ),
    };
    html! {
        div.sheet {
            h1 { "Charts" }
            nav.shelves aria-label="How many days" {
                @for count in [7, 14, 30, 90] {
                    a href={ "/charts?days=" (count) } aria-current=[(count == days.len()).then_some("true")] {
                        (count) " days"
                    }
                }
            }
            (chart("Tasks", &TASKS, days, &caveat))
            (chart(
                "Spend",
                &SPENDING,
                days,
                "Only what agents report, and what judges with a price in the config have used.",
            ))
            details.card {
                summary { "As a table" }
                table {
                    tr { th { "Day" } @for series in all() { th { (series.name) } } }
                    @for day in days.iter().rev() {
                        tr { th { (day.day) } @for series in all() { td { ((series.shown)((series.value)(day))) } } }
                    }
                }
            }
        }
    }
}

/// The lowest round number that is no less than `highest` and whose half is whole.
fn ceiling(highest: f64) -> f64 {
    let unit = 10_f64.powf(highest.max(2.0).log10().ceil() - 1.0);
    [2.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|step| step * unit)
        .find(|&top| top >= highest)
        .unwrap_or(10.0 * unit)
}

/// Lengths are percentages, so the chart fits any width and its text keeps its size.
fn chart(title: &str, all: &[Series], days: &[Day], note: &str) -> Markup {
    let top = ceiling(
        all.iter()
            .flat_map(|series| days.iter().map(series.value))
            .fold(0.0, f64::max),
    );
    let (slot, percent) = (100.0 / days.len() as f64, |length: f64| {
        format!("{length:.2}%")
    });
    let bar = slot * FILLED / all.len() as f64;
    html! {
        section.card.chart {
            h2 { (title) }
            dl.totals {
                @for series in all {
                    div class=(series.class) {
                        dt.state { (series.name) } dd { ((series.shown)(days.iter().map(series.value).sum())) }
                    }
                }
            }
            svg role="img" aria-label={ (title) " by the day; the table below has the figures" } {
                @for share in [0.0, 0.5, 1.0] {
                    @let y = percent(100.0 - 100.0 * share);
                    line x1="0" x2="100%" y1=(y) y2=(y) {}
                    @if let Some(series) = all.first() {
                        text.scale x="-8" y=(y) dy="4" { ((series.shown)(top * share)) }
                    }
                }
                @for (at, day) in days.iter().enumerate() {
                    @for (place, series) in all.iter().enumerate() {
                        @let value = (series.value)(day);
                        @let x = slot * (at as f64 + (1.0 - FILLED) / 2.0) + bar * place as f64;
                        rect class=(series.class) rx="2" x=(percent(x)) width=(percent(bar * 0.88))
                            y=(percent(100.0 - 100.0 * value / top)) height=(percent(100.0 * value / top)) {
                            title { (day.day) ", " (series.name) ": " ((series.shown)(value)) }
                        }
                    }
                    @if (days.len() - 1 - at).is_multiple_of(days.len().div_ceil(MOST_DATES)) {
                        text x=(percent(slot * (at as f64 + 0.5))) y="100%" dy="18" { (day.day.format("%b %-d")) }
                    }
                }
            }
            p.muted { (note) }
        }
    }
}
