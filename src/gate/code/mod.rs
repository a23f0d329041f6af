//! Checks a task against the code on its project's main branch.
//!
//! A task that no record speaks against is read with the files that it names. The judge may ask for
//! more, which autopilot looks up and shows in another prompt. Nothing here runs git: the caller
//! fills a [`Library`] with what a [`Reading`] wants.
//!
//! | File | Job |
//! |---|---|
//! | `due` | Which tasks are read now, and in which batches |
//! | `names`, `supplied` | What a task names, and the look-ups that are made for it unasked |
//! | `library`, `listing`, `lines`, `excerpts` | The files, and what a look-up shows of them |
//! | `reading`, `answer` | The prompts to one judge, and the checks on its replies |
//! | `question` | A batch of tasks, and what is remembered of their votes |
//! | `age`, `changes` | When a task was written, and what has changed since |
//! | `unmerged` | The tasks of which the main branch can tell nothing |
//! | `commit_claim` | A close that rests on commit messages, which the code may contradict |
//! | `finding` | The verdict that follows from what is remembered |

mod age;
mod answer;
mod changes;
mod commit_claim;
mod due;
mod excerpts;
mod finding;
mod library;
mod lines;
mod listing;
mod names;
mod question;
mod reading;
mod supplied;
#[cfg(test)]
mod tests;
mod unmerged;

pub use self::{
    age::{ListChange, ListHistory},
    changes::Changes,
    library::{Library, Search},
    question::{CodeQuestion, CodeTask, Findings},
    reading::Reading,
};
