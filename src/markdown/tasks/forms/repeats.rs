//! Finds the rows of a table that only repeat another task, as an overview above the details does.

use foldhash::HashMap;

use crate::markdown::{
    syntax::{
        checkbox::{Checkbox, Marker},
        ids,
        inline::{field, plain},
        line::{Line, LineKind},
    },
    tasks::{
        attributes::is_dependency_field,
        stages::{self, StageKind},
    },
};

/// Drops the rows that repeat one of the `others`, or a heading with tasks, by its id or its title.
/// What only the row says of a heading that is one job is handed to that.
pub fn without_repeats<'a>(
    mut rows: Vec<Checkbox<'a>>,
    lines: &[Line],
    others: &mut [Checkbox],
) -> Vec<Checkbox<'a>> {
    if rows.is_empty() || others.is_empty() {
        return rows;
    }
    let known = known_names(lines, others);
    rows.retain(|row| {
        let id = row.fields.iter().find_map(|it| it.strip_prefix("ID: "));
        let mut names = names_of(&row.text, false).into_iter().chain(id.map(plain));
        let repeated = names.find_map(|name| known.get(&name));
        if let Some(&Some(job)) = repeated {
            hand_over(row, &mut others[job]);
        }
        repeated.is_none()
    });
    rows
}

/// Maps the names of the `tasks`, and of the headings right above them, to the job that each names.
fn known_names(lines: &[Line], tasks: &[Checkbox]) -> HashMap<String, Option<usize>> {
    let mut known = HashMap::default();
    let mut heading = None;
    let mut upcoming = tasks.iter().enumerate().peekable();
    for (index, line) in lines.iter().enumerate() {
        let is_heading = matches!(line.kind, LineKind::Heading(_));
        if let Some((position, task)) = upcoming.next_if(|(_, task)| task.line == index) {
            let above = heading.take().filter(|_| !is_heading);
            let of_section = above.into_iter().flat_map(|text| names_of(text, true));
            for name in names_of(&task.text, is_heading)
                .into_iter()
                .chain(of_section)
            {
                known
                    .entry(name)
                    .or_insert(task.is_one_job().then_some(position));
            }
        } else if is_heading {
            heading = Some(line.words());
        }
    }
    known
}

/// Gives a job its row's dependencies, and its row's word that it is over.
fn hand_over(row: &Checkbox, job: &mut Checkbox) {
    let is_dependency =
        |text: &&String| field(text).is_some_and(|(name, _)| is_dependency_field(name));
    job.fields
        .extend(row.fields.iter().filter(is_dependency).cloned());
    let is_over = matches!(row.ranges.kind, Marker::Word(status) if status.is_closed());
    if is_over && job.ranges.kind == Marker::Steps {
        job.ranges.kind = row.ranges.kind;
        job.ranges.marker = row.ranges.marker.clone();
    }
}

/// The words of a title, and its id. Numbers start again in each table, so a number counts only
/// together with the title's first word.
fn names_of(text: &str, is_heading: bool) -> Vec<String> {
    let numbered = |number: &str, title: &str| {
        let first_word = title.split(' ').next().unwrap_or_default();
        format!("{number} {first_word}")
    };
    if let Some((stage, rest)) = stages::split(text).filter(|it| it.0.is_named()) {
        let title = plain(rest);
        let is_job = is_heading && stage.kind != StageKind::Phase;
        let by_number = is_job.then(|| numbered(&stage.digits(), &title));
        let names = [title, stage.name()].into_iter().chain(by_number);
        return names.filter(|it| !it.is_empty()).collect();
    }
    let Some(written) = ids::leading(text) else {
        return vec![plain(text)];
    };
    let (title, id) = (plain(&written.title()), written.id);
    let is_number = id.parse::<u32>().is_ok();
    let by_id = if is_number {
        numbered(id, &title)
    } else {
        plain(id)
    };
    vec![title, by_id]
}
