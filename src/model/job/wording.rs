//! How a task read when work was done for it, so that a later change can be noticed.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Task, identity::differs_by_a_typo_at_most};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wording {
    pub title: String,
    /// The person who had the task. Such a task runs only if someone dispatches it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// For a task with steps, the revision of its whole text, since a merge ticks every step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Digest>,
}

impl Wording {
    pub fn of(task: &Task) -> Self {
        Self {
            title: task.title.clone(),
            owner: task.attributes.owner.clone(),
            steps: (!task.steps.is_empty()).then_some(task.revision),
        }
    }

    /// Whether a task still has this title, and these steps. Words that are only added count as a
    /// change, since "Do not" is two such words.
    pub fn still_describes(&self, task: &Task) -> bool {
        let has_title = self.title == task.title
            || differs_by_a_typo_at_most(&without_tags(&self.title), &without_tags(&task.title));
        has_title && self.steps.is_none_or(|revision| revision == task.revision)
    }
}

/// Leaves out each `#tag` and `@name`. A number such as `#12` stays, since it names the work.
fn without_tags(title: &str) -> String {
    let is_tag = |word: &str| {
        let name = word.strip_prefix(['#', '@']);
        name.is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    let words = title.split_whitespace().filter(|word| !is_tag(word));
    words.collect::<Vec<_>>().join(" ")
}
