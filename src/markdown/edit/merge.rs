//! Carries changes from one version of a task file to another.
//!
//! Git would call two ticks on neighbouring lines a conflict. Here markers and our notes are merged task by task,
//! and the rest line by line.

use std::sync::Arc;

use super::line_merge::merge_lines;
use crate::{
    markdown::{Syntax, TaskFile, parse_tasks},
    model::{
        Change, Diagnostic, Status, Task, TaskKey, Time,
        identity::{CurrentTask, SeenTask, identify},
    },
};

impl TaskFile {
    /// For each of this version's tasks, its index in another version.
    pub fn counterparts(&self, other: &Self) -> Vec<Option<usize>> {
        // Markers differ between versions, so they must have no say in which task is which.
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

impl Versions<'_> {
    /// The text with both sides' changes. Where both have marked one task, `prefers_theirs` is given ours and theirs.
    pub fn merge(
        &self,
        file: &Arc<str>,
        syntax: &Syntax,
        prefers_theirs: impl Fn(&Task, &Task) -> bool,
    ) -> Result<String, Diagnostic> {
        if self.ours == self.base || self.ours == self.theirs {
            return Ok(self.theirs.into());
        }
        let texts = [self.base, self.ours, self.theirs];
        let [base, ours, theirs] = texts.map(|text| parse_tasks(file, text, syntax));
        let lists = [base?, ours?, theirs?];
        let state = |task: &Task| Change {
            status: task.status,
            note: task.our_note.clone(),
        };
        let mut changes: [Vec<_>; 3] = Default::default();
        let pairs = lists[0]
            .counterparts(&lists[1])
            .into_iter()
            .zip(lists[0].counterparts(&lists[2]));
        for (index, (in_ours, in_theirs)) in pairs.enumerate() {
            let old = &lists[0].tasks[index];
            let sides = in_ours
                .zip(in_theirs)
                .map(|(ours, theirs)| (&lists[1].tasks[ours], &lists[2].tasks[theirs]));
            let agreed = state(match sides {
                // A marker does not keep a line that the other side has removed.
                None => old,
                Some((ours, theirs)) if state(theirs) == state(old) => ours,
                Some((ours, theirs))
                    if state(ours) == state(old) || prefers_theirs(ours, theirs) =>
                {
                    theirs
                }
                Some((ours, _)) => ours,
            });
            for (side, at) in [Some(index), in_ours, in_theirs].into_iter().enumerate() {
                let differing = at.filter(|&at| state(&lists[side].tasks[at]) != agreed);
                changes[side].extend(differing.map(|at| (at, agreed.clone())));
            }
        }
        let [base, ours, theirs] =
            [0, 1, 2].map(|side| lists[side].with_changes(texts[side], &changes[side]));
        merge_lines(&base?, &ours?, &theirs?).map_err(|line| {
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
