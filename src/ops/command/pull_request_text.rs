//! Writes the title and the body of a pull request.

use crate::{
    github::Description,
    model::{
        NEXT_BRANCH, Publication, TaskKey,
        secrets::redact,
        text::{counted, excerpt, has_private_tag},
    },
    session::{Result, Session},
};

const LONGEST_TITLE: usize = 200;
const LONGEST_SUMMARY: usize = 600;
/// GitHub refuses a body of more than 65,536 characters. This leaves room for the last lines.
const LONGEST_LIST: usize = 60_000;

/// What may be published about one task.
struct Listed {
    /// Its id, with its title unless it is private.
    heading: String,
    summary: Option<String>,
}

pub(super) fn describe(session: &Session, head: &Publication) -> Result<Description> {
    let mut tasks = Vec::new();
    for &(task, _) in &head.work {
        tasks.extend(listed(session, task)?);
    }
    let title = match &tasks[..] {
        [only] => only.heading.clone(),
        _ => format!("Merge the work of {}", counted(tasks.len(), "task")),
    };
    let mut body = list(&tasks);
    if head.branch.starts_with(NEXT_BRANCH) {
        body += "\nThis branch follows autopilot's merge queue: work joins it when it is finished, \
            and leaves it when it is dropped. `autopilot merge --all --pr` updates this list.\n";
    }
    Ok(Description { title, body })
}

fn listed(session: &Session, key: TaskKey) -> Result<Option<Listed>> {
    let Some(entry) = session.snapshot().board.get(key) else {
        return Ok(None);
    };
    let task = &entry.task;
    if task.attributes.private {
        return Ok(Some(Listed {
            heading: task.id.clone(),
            summary: None,
        }));
    }
    let runs = session.store().runs_of_last_job(key)?;
    let work = runs.iter().filter(|run| run.kind.is_work());
    let mut summaries = work.filter_map(|run| Some(&run.end.as_ref()?.report.summary));
    // A worker's summary can be private though its task is not.
    let summary = summaries
        .rfind(|summary| !summary.is_empty())
        .filter(|summary| !has_private_tag(summary));
    let heading = format!("{}: {}", task.id, redact(&task.title));
    Ok(Some(Listed {
        heading: excerpt(&heading, LONGEST_TITLE),
        summary: summary.map(|summary| excerpt(&redact(summary), LONGEST_SUMMARY)),
    }))
}

/// The headings get the room first, so that a long list loses summaries before it loses tasks.
fn list(tasks: &[Listed]) -> String {
    let bullet = |task: &Listed| format!("- {}\n", task.heading);
    let for_headings: usize = tasks.iter().map(|task| bullet(task).len()).sum();
    let mut room = LONGEST_LIST.saturating_sub(for_headings);
    let mut list = String::new();
    for (place, task) in tasks.iter().enumerate() {
        if list.len() > LONGEST_LIST {
            return format!("{list}- and {} more\n", tasks.len() - place);
        }
        list += &bullet(task);
        let Some(summary) = &task.summary else {
            continue;
        };
        // As code, a worker's words can mention no one, close no issue and load no image.
        let quoted = format!("  > `{}`\n", summary.replace('`', "'"));
        if quoted.len() <= room {
            room -= quoted.len();
            list += &quoted;
        }
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_of(count: usize) -> String {
        let task = |number| Listed {
            heading: format!("T{number}: {}", "title ".repeat(10)),
            summary: Some("words ".repeat(100)),
        };
        list(&(1..=count).map(task).collect::<Vec<_>>())
    }

    #[test]
    fn a_long_list_loses_summaries_and_then_tasks_to_fit() {
        let long = list_of(300);
        assert!(long.len() <= LONGEST_LIST && long.contains("- T300: ") && long.contains("> `"));
        let longer = list_of(3000);
        assert!(longer.len() < 65_000 && longer.ends_with(" more\n") && !longer.contains("> `"));
    }
}
