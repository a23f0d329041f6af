//! Tasks and spending by the day, as bars and as a table.

use axum::extract::{Query, State};
use maud::{Markup, html};

use super::{CHARTS, Page, page, parts::dollars};
use crate::{
    model::text::counted,
    ops::{self, Day, Days},
    web::{Shared, reports::DaysQuery},
};

/// The share of a day's width that its bars fill.
const FILLED: f64 = 0.72;
/// The most dates that are written under a chart.
const MOST_DATES: usize = 7;

/// One quantity that is drawn for each day.
struct Series {
    name: &'static str,
    /// The CSS class that gives the series its colour.
    class: &'static str,
    value: fn(&Day) -> f64,
    format: fn(f64) -> String,
}

impl Series {
    /// The value for one day, as text.
    fn label(&self, day: &Day) -> String {
        (self.format)((self.value)(day))
    }
}

fn whole(count: f64) -> String {
    count.to_string()
}

const TASKS: [Series; 3] = [
    Series {
        name: "Opened",
        class: "queued",
        value: |day| day.opened.into(),
        format: whole,
    },
    Series {
        name: "Done",
        class: "completed",
        value: |day| day.done.into(),
        format: whole,
    },
    Series {
        name: "Stopped as stale",
        class: "superseded",
        value: |day| day.stale.into(),
        format: whole,
    },
];
const SPENDING: [Series; 2] = [
    Series {
        name: "Workers",
        class: "running",
        value: |day| day.worker_usd,
        format: dollars,
    },
    Series {
        name: "Judges",
        class: "hold",
        value: |day| day.judge_usd,
        format: dollars,
    },
];

pub async fn show(State(site): Shared, Query(query): Query<DaysQuery>) -> Page {
    page(&site, CHARTS, move |session, _| {
        Ok(view(&ops::days_in(session, query.count())?))
    })
    .await
}

fn view(stats: &Days) -> Markup {
    let Days {
        days,
        tasks,
        undated,
    } = stats;
    let all = || TASKS.iter().chain(&SPENDING);
    let caveat = match undated {
        0 => String::new(),
        _ => format!(
            "No opening date is known for {undated} of {}.",
            counted(*tasks, "task")
        ),
    };
    html! {
        div.sheet {
            h1 { "Charts" }
            nav.shelves aria-label="How many days" {
                @for count in [7, 14, 30, 90] {
                    @let current = (count == days.len()).then_some("true");
                    a href={ "/charts?days=" (count) } aria-current=[current] {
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
                div.scrolls { table {
                    tr { th { "Day" } @for series in all() { th { (series.name) } } }
                    @for day in days.iter().rev() {
                        tr { th { (day.day) } @for series in all() { td { (series.label(day)) } } }
                    }
                } }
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

/// A card with the total of each series, and a bar for each series on each day.
fn chart(title: &str, all: &[Series], days: &[Day], note: &str) -> Markup {
    let values = all.iter().flat_map(|series| days.iter().map(series.value));
    let top = ceiling(values.fold(0.0, f64::max));
    html! {
        section.card.chart {
            h2 { (title) }
            dl.totals {
                @for series in all {
                    @let total: f64 = days.iter().map(series.value).sum();
                    div class=(series.class) {
                        dt.state { (series.name) }
                        dd { ((series.format)(total)) }
                    }
                }
            }
            svg role="img" aria-label={ (title) " by the day; the table below has the figures" } {
                (grid_lines(all, top))
                (bars(all, days, top))
            }
            p.muted { (note) }
        }
    }
}

/// A line at zero, at half of `top` and at `top`, each with its value.
fn grid_lines(all: &[Series], top: f64) -> Markup {
    html! {
        @for share in [0.0, 0.5, 1.0] {
            @let y = percent(100.0 - 100.0 * share);
            line x1="0" x2="100%" y1=(y) y2=(y) {}
            @if let Some(series) = all.first() {
                text.scale x="-8" y=(y) dy="4" { ((series.format)(top * share)) }
            }
        }
    }
}

/// The bars of each day, with a date under the last day and every few days before it.
fn bars(all: &[Series], days: &[Day], top: f64) -> Markup {
    let day_width = 100.0 / days.len() as f64;
    let bar_width = day_width * FILLED / all.len() as f64;
    let days_between_dates = days.len().div_ceil(MOST_DATES);
    html! {
        @for (day_index, day) in days.iter().enumerate() {
            @let left = day_width * (day_index as f64 + (1.0 - FILLED) / 2.0);
            @for (series_index, series) in all.iter().enumerate() {
                @let x = left + bar_width * series_index as f64;
                @let height = 100.0 * (series.value)(day) / top;
                rect class=(series.class) rx="2" x=(percent(x)) width=(percent(bar_width * 0.88))
                    y=(percent(100.0 - height)) height=(percent(height)) {
                    title { (day.day) ", " (series.name) ": " (series.label(day)) }
                }
            }
            @let days_ago = days.len() - 1 - day_index;
            @if days_ago.is_multiple_of(days_between_dates) {
                @let centre = day_width * (day_index as f64 + 0.5);
                @let is_crowded = !days_ago.is_multiple_of(2 * days_between_dates);
                text.crowded[is_crowded] x=(percent(centre)) y="100%" dy="18" {
                    (day.day.format("%b %-d"))
                }
            }
        }
    }
}

/// Lengths are percentages, so that a chart fits any width while its text keeps its size.
fn percent(length: f64) -> String {
    format!("{length:.2}%")
}
