//! Which project a task belongs to.

use crate::model::{
    Board, Entry, Task,
    text::{composed, mentions},
};

/// A project's name, and the words by which its tasks are recognised.
#[derive(Clone, Debug)]
pub struct ProjectMatcher {
    pub name: String,
    /// In lower case, with its name among them.
    words: Vec<String>,
}

impl ProjectMatcher {
    pub fn new(name: &str, words: &[String]) -> Self {
        let words = words
            .iter()
            .map(String::as_str)
            .chain([name])
            .map(|word| composed(word.trim()).to_lowercase());
        Self {
            name: name.into(),
            words: words.filter(|word| !word.is_empty()).collect(),
        }
    }

    fn is_named_in(&self, text: &str) -> bool {
        self.words.iter().any(|word| mentions(text, word))
    }

    /// The project of a task, which is given with its parents, or why it is held. There is none
    /// only where no project is configured.
    ///
    /// Its `project:` word decides; else the nearest heading that names a project; else its title,
    /// or its parents'.
    pub fn of<'a, 't>(
        projects: &'a [Self],
        lineage: impl Iterator<Item = &'t Task> + Clone,
    ) -> Result<Option<&'a Self>, String> {
        if projects.is_empty() {
            return Ok(None);
        }
        if let Some(name) = lineage
            .clone()
            .find_map(|task| task.attributes.project.as_ref())
        {
            let found = projects
                .iter()
                .find(|project| project.words.contains(&name.to_lowercase()));
            return found
                .map(Some)
                .ok_or_else(|| format!("no project is named `{name}`"));
        }
        let headings = lineage
            .clone()
            .take(1)
            .flat_map(|task| task.section.iter().rev());
        let mut doubt = None;
        for text in headings.chain(lineage.map(|task| &task.title)) {
            let mut named = projects.iter().filter(|project| project.is_named_in(text));
            match (named.next(), named.next()) {
                (Some(project), None) => return Ok(Some(project)),
                (Some(one), Some(other)) => {
                    doubt = doubt.or(Some(format!("both {} and {}", one.name, other.name)))
                }
                (None, _) => {}
            }
        }
        Err(format!(
            "it matches {}; add project:NAME to it",
            doubt.as_deref().unwrap_or("no project")
        ))
    }
}

/// See [`ProjectMatcher::of`].
pub fn project_of<'a>(
    projects: &'a [ProjectMatcher],
    board: &Board,
    entry: &Entry,
) -> Result<Option<&'a ProjectMatcher>, String> {
    ProjectMatcher::of(projects, board.lineage(entry).map(|entry| &*entry.task))
}
