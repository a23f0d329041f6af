//! Reads a file that is one task, with its status in the front matter, as Backlog.md writes it.

use super::{
    status_field,
    status_words::{self, Configured},
};
use crate::{
    markdown::{
        syntax::{
            checkbox::{BoxRanges, Checkbox, Form, Marker},
            ids,
            line::{Line, LineKind},
            note,
        },
        tasks::attributes::is_dependency_field,
    },
    model::{Status, text::composed},
};

/// How each property that bears on the task is given to the reader of attributes. The others are
/// left out, because a tool's `updated_date` must not make the task read as reworded.
const FIELDS: [(&str, &str); 8] = [
    ("assignee", "Assignee"),
    ("owner", "Owner"),
    ("priority", "Priority"),
    ("created_date", "Created"),
    ("created", "Created"),
    ("description", "Description"),
    ("project", "Project"),
    ("parent_task_id", "Parent task"),
];

/// A key of the front matter with its value, or with the entries of its list.
struct Property<'a> {
    name: String,
    values: Vec<&'a str>,
}

/// Returns the task that the file is. A file that has tasks of its own is a list with a status.
pub fn task<'a>(
    lines: &[Line<'a>],
    boxes: &[Checkbox],
    statuses: &Configured,
) -> Option<Checkbox<'a>> {
    let is_front_matter = |line: &&Line| line.kind == LineKind::FrontMatter;
    let front_matter = &lines[..lines.iter().take_while(is_front_matter).count()];
    let (index, value) = front_matter
        .iter()
        .enumerate()
        .filter(|(_, line)| line.indent == 0)
        .find_map(|(index, line)| Some((index, status_field(line)?)))?;
    let properties = properties(&front_matter[1..front_matter.len() - 1]);
    let value_of = |name: &str| {
        let property = properties.iter().find(|property| property.name == name)?;
        Some(property.values.join(" ")).filter(|value| !value.is_empty())
    };
    let id = value_of("id");
    let title = value_of("title");

    let is_task_id = |id: &String| ids::unmistakable(&id.to_uppercase()).is_some();
    let has_id = |checkbox: &Checkbox| ids::unmistakable(&checkbox.text).is_some();
    let is_known = status_words::leading(value, statuses).is_some();
    let is_one_task = if id.as_ref().is_some_and(is_task_id) {
        !boxes.iter().any(has_id)
    } else {
        is_known && title.is_some() && boxes.is_empty() && !has_table_or_status(lines)
    };
    if !is_one_task {
        return None;
    }
    let first_heading = lines.iter().find(|line| line.kind == LineKind::Heading(1));
    let title = title.or(first_heading.map(|line| line.words().to_owned()))?;

    let ranges = ranges(&lines[index], value, statuses);
    let mut task = Checkbox::new(index, "", ranges);
    task.note = note::find(value).pop().map(|(_, note)| note);
    task.text = composed(&title.replace("''", "'")).into_owned().into();
    task.fields = id.iter().map(|id| format!("ID: {id}")).collect();
    let own_id = id.as_deref().unwrap_or_default();
    task.fields
        .extend(properties.iter().filter_map(|it| as_field(it, own_id)));
    let labels = properties.iter().filter(|it| it.name == "labels");
    let blocked = labels
        .flat_map(|it| &it.values)
        .find(|label| status_words::says_blocked(label));
    task.fields
        .extend(blocked.map(|label| format!("Blocked: {label}")));
    Some(task)
}

/// Whether the text below the front matter may hold tasks in another form.
fn has_table_or_status(lines: &[Line]) -> bool {
    let mut text = lines.iter().filter(|line| line.kind == LineKind::Text);
    text.any(|line| line.is_table_rule() || status_field(line).is_some())
}

/// `value` is the end of the `line`, from the status on. Our note follows it as a YAML comment.
fn ranges(line: &Line, value: &str, statuses: &Configured) -> BoxRanges {
    let written = value.split(" #").next().unwrap_or(value).trim_end();
    let word = written.trim_end_matches(['"', '\'']);
    let status = status_words::sole(word, statuses).unwrap_or(Status::Unclear);
    let start = line.offset_of(value);
    BoxRanges {
        form: Form::File,
        kind: Marker::Word(status),
        marker: start..start + word.len(),
        rest: start + written.len()..line.offset_of(""),
    }
}

/// Reads keys with plain, folded or listed values. Real files have front matter that is not valid
/// YAML, such as `assignee: @pat`, so a strict parser would lose their tasks.
fn properties<'a>(lines: &[Line<'a>]) -> Vec<Property<'a>> {
    let unquoted = |value: &'a str| value.trim().trim_matches(['"', '\'']);
    let mut properties = Vec::<Property>::new();
    for line in lines {
        let is_key = line.indent == 0 && line.bullet.is_none();
        if let Some((name, value)) = line.content.split_once(':').filter(|_| is_key) {
            let value = value.trim();
            // A comment may follow a list.
            let end = value.rfind(']').filter(|_| value.starts_with('['));
            let is_comment = |end: &usize| value[end + 1..].trim_start().starts_with('#');
            let value = end.filter(is_comment).map_or(value, |end| &value[..=end]);
            let values = match value.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
                Some(list) => list.split(',').map(unquoted).collect(),
                None if value.starts_with(['>', '|']) => Vec::new(),
                None => vec![unquoted(value)],
            };
            let name = name.trim().to_lowercase();
            properties.push(Property { name, values });
        } else if let Some(property) = properties.last_mut() {
            property.values.push(unquoted(line.content));
        }
    }
    for property in &mut properties {
        property.values.retain(|value| !value.is_empty());
    }
    properties
}

/// Spells a dependency as the task's `own` id is spelt. Backlog.md takes `7` and `task-07` for
/// `task-7`.
fn id_like(own: &str, dependency: &str) -> String {
    let respelt = own.rsplit_once('-').and_then(|(prefix, own_number)| {
        let (written_prefix, number) = dependency.rsplit_once('-').unwrap_or((prefix, dependency));
        let is_padded = own_number.starts_with('0');
        let width = own_number.find('.').unwrap_or(own_number.len()) * usize::from(is_padded);
        let number: u32 = number.parse().ok()?;
        Some(format!("{written_prefix}-{number:0width$}"))
    });
    respelt.unwrap_or_else(|| dependency.to_owned())
}

fn as_field(Property { name, values }: &Property, own_id: &str) -> Option<String> {
    if values.is_empty() {
        return None;
    }
    let field = if is_dependency_field(&name.replace('_', " ")) {
        // Both spellings are given, since one that names no task counts as finished.
        let respelt = values.iter().map(|it| id_like(own_id, it));
        let respelt: Vec<_> = respelt
            .filter(|it| !values.contains(&it.as_str()))
            .collect();
        let ids: Vec<_> = values
            .iter()
            .copied()
            .chain(respelt.iter().map(String::as_str))
            .collect();
        format!("Blocked by: {}", ids.join(", "))
    } else if name == "labels" || name == "tags" {
        let tags = values.iter().map(|tag| tag.trim_start_matches('#'));
        format!("Tags: #{}", tags.collect::<Vec<_>>().join(" #"))
    } else {
        let (_, label) = FIELDS.iter().find(|(known, _)| known == name)?;
        format!("{label}: {}", values.join(" "))
    };
    Some(composed(&field).into_owned())
}
