//! The left pane of the runs view: the list of runs and other activity, and its filters.

use foldhash::HashSet;
use maud::{Markup, html};

use super::parts::{address, empty, mark, progress, prose, search, took, when};
use crate::{
    model::{
        ActivityKind,
        text::{counted, word},
    },
    ops::{ActivityView, RunView, Timeline, TimelineItem, TimelineKind, TimelineQuery},
    web::metrics::STATUSES,
};

const KINDS: [(TimelineKind, &str); 8] = [
    (TimelineKind::Run, "Runs only"),
    (TimelineKind::Work, "Work"),
    (TimelineKind::Check, "Checks"),
    (TimelineKind::Review, "Reviews"),
    (TimelineKind::Rework, "Rework"),
    (TimelineKind::Gate, "Gate passes"),
    (TimelineKind::Probe, "Probes"),
    (TimelineKind::Sync, "Syncs"),
];

/// The list's filters, and the entry that is shown beside it.
pub struct List<'a> {
    pub query: &'a TimelineQuery,
    /// The id of the entry that the centre pane shows.
    pub shown: Option<String>,
}

impl List<'_> {
    /// An address that keeps the filters, and goes to the page of the list that `before` names.
    pub fn link(&self, path: &str, before: Option<i64>) -> String {
        let TimelineQuery {
            q, status, kind, ..
        } = self.query;
        let before = before.map(|place| place.to_string()).unwrap_or_default();
        address(
            path,
            &[
                ("q", q),
                ("status", &word(status)),
                ("type", &word(kind)),
                ("before", &before),
            ],
        )
    }

    /// The address that shows an entry beside this same page of the list.
    pub fn link_to_entry(&self, id: &str) -> String {
        self.link(&format!("/runs/{id}"), self.query.before)
    }

    pub fn filters(&self, path: &str) -> Markup {
        html! {
            form.filters action=(path) role="search" {
                (search("Search runs", &self.query.q))
                select name="status" aria-label="Status" {
                    option value="" { "Any status" }
                    @for status in STATUSES {
                        option selected[self.query.status == Some(status)] { (word(status)) }
                    }
                }
                select name="type" aria-label="Type" {
                    option value="" { "Any type" }
                    @for (kind, label) in KINDS {
                        option value=(word(kind)) selected[self.query.kind == Some(kind)] {
                            (label)
                        }
                    }
                }
            }
        }
    }

    /// The entries of one page of the timeline, under a heading that counts them.
    pub fn history(&self, timeline: &Timeline, is_unfiltered: bool) -> Markup {
        let mut entries: Vec<_> = timeline.runs.iter().collect();
        if is_unfiltered {
            // The live runs are shown above this list.
            entries.retain(|entry| !is_live(entry));
        }
        let entries = by_job(&entries);
        // Routine entries that follow one another share a row, unless they were searched for.
        let is_search = self.query.kind.is_some() || !self.query.q.is_empty();
        let rows: Vec<_> = entries
            .chunk_by(|one, next| !is_search && is_routine(one) && is_routine(next))
            .collect();
        html! {
            @if timeline.total > 0 {
                h2 { "Timeline" span { (timeline.runs.len()) " of " (timeline.total) } }
            } @else if is_unfiltered {
                (empty(
                    "Nothing has run yet",
                    "Runs appear here as they start. `autopilot add` gives it a task.",
                ))
            } @else {
                (empty(
                    "Nothing matches",
                    "Search finds the beginnings of words in ids, titles, nodes and errors.",
                ))
            }
            @for (index, row) in rows.iter().enumerate() {
                @let above = index.checked_sub(1).map(|above| rows[above][0]);
                (self.row(row, above))
            }
            div.pages {
                @if self.query.before.is_some() {
                    a.more href=(self.link("/", timeline.previous)) { "Newer" }
                }
                @if timeline.next.is_some() {
                    a.more href=(self.link("/", timeline.next)) { "Older" }
                }
            }
        }
    }

    /// One row, which stands for one entry or for several routine ones.
    fn row(&self, entries: &[&TimelineItem], above: Option<&TimelineItem>) -> Markup {
        match entries[0] {
            TimelineItem::Run(run) => match above {
                Some(TimelineItem::Run(above)) if above.job == run.job => self.step(run),
                _ => self.run(run),
            },
            TimelineItem::Activity(activity) if entries.len() > 1 => html! {
                a.entry.chore href="/?type=gate" {
                    (mark(&word(activity.status)))
                    b { (entries.len()) " gate passes" }
                    (when(activity.started))
                }
            },
            TimelineItem::Activity(activity) => self.activity(activity),
        }
    }

    fn activity(&self, activity: &ActivityView) -> Markup {
        let content = html! {
            (mark(&word(activity.status)))
            b { (word(activity.kind)) ": " (prose(&activity.title)) }
            (when(activity.started))
        };
        self.entry(&activity.id, "entry chore", &content)
    }

    pub fn run(&self, run: &RunView) -> Markup {
        let content = html! {
            (mark(&run.state())) b { (prose(&run.title)) } (when(run.started))
            small {
                (run.task) " · " (run.step) " · " (run.node) " · " (took(run.started, run.ended))
                @if !run.outputs.is_empty() { " · " (counted(run.outputs.len(), "output")) }
            }
            @if let Some(reported) = &run.progress { (progress(reported)) }
        };
        self.entry(&run.id.to_string(), "entry", &content)
    }

    /// A run of the same task as the one above it, without the title again.
    fn step(&self, run: &RunView) -> Markup {
        let content = html! {
            (mark(&run.state()))
            b { (run.step) " · " (run.node) " · " (took(run.started, run.ended)) }
            (when(run.started))
        };
        self.entry(&run.id.to_string(), "entry step", &content)
    }

    fn entry(&self, id: &str, class: &str, content: &Markup) -> Markup {
        let link = self.link_to_entry(id);
        html! {
            a id=(id) class=(class) data-item href=(link)
                aria-current=[(self.shown.as_deref() == Some(id)).then_some("true")] {
                (content)
            }
        }
    }
}

/// Puts each job's runs together where its newest stands. The one that says most about the job comes
/// first, since that row has the title: a check that failed, and not a later one that passed.
fn by_job<'a>(entries: &[&'a TimelineItem]) -> Vec<&'a TimelineItem> {
    let mut ordered = Vec::new();
    let mut jobs = HashSet::default();
    for &entry in entries {
        let Some(job) = entry.run().map(|run| run.job) else {
            ordered.push(entry);
            continue;
        };
        if jobs.insert(job) {
            let mut runs = entries.to_vec();
            runs.retain(|other| other.run().is_some_and(|run| run.job == job));
            let lead = RunView::most_telling(runs.iter().filter_map(|it| it.run()));
            let lead = lead.map(|run| run.id);
            runs.sort_by_key(|other| other.run().map(|run| run.id) != lead);
            ordered.extend(runs);
        }
    }
    ordered
}

fn is_live(entry: &TimelineItem) -> bool {
    matches!(entry, TimelineItem::Run(run) if run.ended.is_none())
}

/// Whether an entry is a gate pass that went well. These are many, and say little.
fn is_routine(entry: &TimelineItem) -> bool {
    let TimelineItem::Activity(activity) = entry else {
        return false;
    };
    activity.kind == ActivityKind::Gate && activity.error.is_none()
}
