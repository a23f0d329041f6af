//! Carries changes from one version of a task file to another.
//!
//! Git would call two ticks on neighbouring lines a conflict. Here markers and our notes are merged
//! task by task, and the rest line by line.

use std::sync::Arc;

use super::line_merge::merge_lines;
use crate::{
    markdown::{Syntax, parse::parse_tasks, tasks::TaskFile},
    model::{
        Change, Diagnostic, Status, Task, TaskKey, Time,
        identity::{CurrentTask, SeenTask, identify},
    },
};

impl TaskFile {
    /// Returns, for each of this version's tasks, the index of the same task in the `other`
    /// version.
    pub fn counterparts(&self, other: &Self) -> Vec<Option<usize>> {
        // Markers differ between versions, so they must not affect which tasks are paired.
        let unmarked = |seen: CurrentTask| SeenTask {
            status: Status::Moved,
            ..seen.first(TaskKey(0), 0, Time::default())
        };
        let known: Vec<_> = CurrentTask::all(&other.tasks).map(unmarked).collect();
        identify(&known, &CurrentTask::all(&self.tasks).collect::<Vec<_>>())
    }
}

/// Two versions of a task file, and the one that both come from.
pub struct Versions<'a> {
    pub base: &'a str,
    pub ours: &'a str,
    pub theirs: &'a str,
}

/// One version of the file, with the changes that give its tasks their merged markers and notes.
struct Side<'a> {
    text: &'a str,
    list: TaskFile,
    changes: Vec<(usize, Change)>,
}

impl<'a> Side<'a> {
    fn parse(file: &Arc<str>, text: &'a str, syntax: &Syntax) -> Result<Self, Diagnostic> {
        Ok(Self {
            text,
            list: parse_tasks(file, text, syntax)?,
            changes: Vec::new(),
        })
    }

    /// Gives the task at `index`, if this version has it, the `merged` marker and note.
    fn set_state(&mut self, index: Option<usize>, merged: &Change) {
        if let Some(index) = index
            && state_of(&self.list.tasks[index]) != *merged
        {
            self.changes.push((index, merged.clone()));
        }
    }

    fn changed_text(&self) -> Result<String, Diagnostic> {
        // Each step has been merged as a task of its own.
        let mark = |index, change: &Change| {
            Vec::from_iter(self.list.mark_alone(self.text, index, change.status))
        };
        self.list.with_marks(self.text, &self.changes, mark)
    }
}

fn state_of(task: &Task) -> Change {
    Change::new(task.status, task.our_note.clone())
}

impl Versions<'_> {
    /// Returns the text with both sides' changes. Where both sides have marked the same task,
    /// `prefers_theirs` is called with our task and theirs, and decides.
    pub fn merge(
        &self,
        file: &Arc<str>,
        syntax: &Syntax,
        prefers_theirs: impl Fn(&Task, &Task) -> bool,
    ) -> Result<String, Diagnostic> {
        if self.ours == self.base || self.ours == self.theirs {
            return Ok(self.theirs.into());
        }
        let mut base = Side::parse(file, self.base, syntax)?;
        let mut ours = Side::parse(file, self.ours, syntax)?;
        let mut theirs = Side::parse(file, self.theirs, syntax)?;
        let our_indexes = base.list.counterparts(&ours.list);
        let their_indexes = base.list.counterparts(&theirs.list);

        // Each task gets the same marker and note in all three versions, so that the merge of lines
        // sees no difference in them.
        for (index, (in_ours, in_theirs)) in our_indexes.into_iter().zip(their_indexes).enumerate()
        {
            let old = state_of(&base.list.tasks[index]);
            let merged = match in_ours.zip(in_theirs) {
                // A changed marker does not keep a line that the other side has removed.
                None => old,
                Some((our_index, their_index)) => {
                    let our_task = &ours.list.tasks[our_index];
                    let their_task = &theirs.list.tasks[their_index];
                    let takes_theirs = state_of(their_task) != old
                        && (state_of(our_task) == old || prefers_theirs(our_task, their_task));
                    state_of(if takes_theirs { their_task } else { our_task })
                }
            };
            base.set_state(Some(index), &merged);
            ours.set_state(in_ours, &merged);
            theirs.set_state(in_theirs, &merged);
        }

        merge_lines(
            &base.changed_text()?,
            &ours.changed_text()?,
            &theirs.changed_text()?,
        )
        .map_err(|line| {
            Diagnostic::about(
                file,
                format!("line {line} was changed both here and upstream"),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> Result<String, String> {
        let versions = Versions { base, ours, theirs };
        let merged = versions.merge(&"tasks.md".into(), &Syntax::default(), |_, theirs| {
            theirs.status.is_closed()
        });
        merged.map_err(|problem| problem.message)
    }

    #[test]
    fn a_tick_follows_a_task_that_the_other_side_moved_and_reworded() {
        let merged = merged(
            "- [ ] T001 One\r\n- [ ] T002 Two\r\n",
            "- [ ] T002 Two\r\n- [ ] T001 하나\r\n",
            "- [x] T001 One\r\n- [~] T002 Two (autopilot 2027-01-02 claimed: mini)\r\n",
        );
        assert_eq!(
            merged.unwrap(),
            "- [~] T002 Two (autopilot 2027-01-02 claimed: mini)\r\n- [x] T001 하나\r\n"
        );
    }

    #[test]
    fn what_both_sides_append_is_kept_once_each() {
        assert_eq!(
            merged("a", "a\nours", "a\ntheirs").unwrap(),
            "a\ntheirs\nours"
        );
        assert_eq!(
            merged("a\n", "a\nboth\nours\n", "a\nboth\n").unwrap(),
            "a\nboth\nours\n"
        );
    }

    #[test]
    fn two_rewordings_of_one_line_are_refused() {
        assert_eq!(
            merged("a\nb\n", "a\nc\n", "a\nd\n").unwrap_err(),
            "line 2 was changed both here and upstream"
        );
    }
}
