//! Prints the plan with which `scan` ends.

use super::output::{Out, plain};
use crate::{
    model::text::{counted, excerpt},
    ops::{PlannedTask, Tonight},
};

const MOST_TASKS: usize = 20;
const MOST_IN_THE_WAY: usize = 5;

pub fn render(tonight: &Tonight, out: &mut Out) {
    let count = tonight.tasks.len();
    if count == 0 {
        writeln!(out, "\nTonight: no task can start.");
    } else {
        let at_a_time = match tonight.slots {
            1 if count > 1 => ", one at a time".into(),
            slots if slots > 1 && count > 1 => format!(", up to {slots} at a time"),
            _ => String::new(),
        };
        writeln!(
            out,
            "\nTonight: {} can run{at_a_time}.",
            counted(count, "task")
        );
    }
    for task in tonight.tasks.iter().take(MOST_TASKS) {
        writeln!(out, "  {}", describe(task));
    }
    if count > MOST_TASKS {
        writeln!(
            out,
            "  and {} more, which `--json` lists",
            count - MOST_TASKS
        );
    }
    if !tonight.in_the_way.is_empty() {
        writeln!(
            out,
            "{} can't run before you settle:",
            counted(tonight.stuck, "later task")
        );
    }
    for task in tonight.in_the_way.iter().take(MOST_IN_THE_WAY) {
        let line = format!("{} {}: {}", task.id, excerpt(&task.title, 40), task.reason);
        writeln!(out, "  {}", plain(&excerpt(&line, 160)));
    }
    if tonight.in_the_way.len() > MOST_IN_THE_WAY {
        writeln!(
            out,
            "  and {} more",
            tonight.in_the_way.len() - MOST_IN_THE_WAY
        );
    }
    if count > 0 {
        writeln!(out, "{}", describe_budget(tonight));
        if let Some(cause) = &tonight.not_now {
            writeln!(out, "Nothing starts yet: {}.", plain(cause));
        }
    }
}

fn describe(task: &PlannedTask) -> String {
    let name = plain(&format!("{} {}", task.id, excerpt(&task.title, 60)));
    match (task.after.as_deref().map(plain), task.awaited) {
        (None, _) => format!("first  {name}"),
        (Some(id), 1) => format!("then   {name} (after {id})"),
        (Some(id), count) => format!("then   {name} (after {id} and {} more)", count - 1),
    }
}

fn describe_budget(tonight: &Tonight) -> String {
    let count = tonight.tasks.len();
    let price = tonight
        .usd_per_job
        .map(|usd| format!(" A job has lately cost ${usd:.2}."));
    let price = price.unwrap_or_default();
    match tonight.room.zip(tonight.limited_by) {
        Some((room, setting)) if room < count => format!(
            "Today's `{setting}` has room for {room} of them, and starts afresh at midnight.{price}"
        ),
        _ if tonight.is_cost_unknown => {
            "No job has had a cost yet, so it is not known how many fit in `daily_usd`.".into()
        }
        Some(_) => format!("Today's budgets have room for all.{price}"),
        None => format!("No budget limits the work.{price}"),
    }
}
