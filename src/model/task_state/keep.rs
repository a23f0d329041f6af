//! A keep, by which a person overrules the gate on one task.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{
    Board, CloseInfo, Digest, Entry, Evidence, Finding, NumberedRecord, RecordNumber, Records,
    identity::{is_respelling, is_same_work},
};

/// A person overruled the gate on a task, as it read and where it stood, until new evidence comes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Keep {
    pub title: String,
    pub revision: Digest,
    /// See [`Entry::new_context`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Digest>,
    /// The context in words, so that a typo that is mended in a heading can be told from a move.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub outline: String,
    /// The newest record at the time.
    pub through: RecordNumber,
    /// The evidence that was overruled.
    pub grounds: Vec<Evidence>,
    /// The records that a judge had named against the task, whether or not it quoted them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub suspects: BTreeSet<Digest>,
}

impl Keep {
    /// A keep of a task as it reads now, which overrules nothing yet.
    pub fn of(entry: &Entry) -> Self {
        let title = entry.task.title.clone();
        Self {
            title,
            revision: entry.task.revision,
            context: entry.new_context,
            ..Self::default()
        }
    }

    /// A keep of a task as it read when it was closed, which covers the records that there were
    /// then.
    pub fn of_closed(close_info: &CloseInfo) -> Self {
        Self {
            title: close_info.title.clone(),
            revision: close_info.revision,
            context: close_info.context,
            through: close_info.as_of,
            ..Self::default()
        }
    }

    /// Whether the task is still the work that was kept.
    pub fn is_for(&self, board: &Board, entry: &Entry) -> bool {
        let is_in_place = self.context == entry.new_context || self.is_only_respelled(board, entry);
        let has_same_words = self.revision == entry.task.revision && self.title == entry.task.title;
        is_in_place && (has_same_words || is_same_work(&self.title, &entry.task.title))
    }

    fn is_only_respelled(&self, board: &Board, entry: &Entry) -> bool {
        let outline = outline_of(board, entry);
        let Some((old_file, old_headings)) = self.outline.split_once('\n') else {
            return false;
        };
        let Some((file, headings)) = outline.split_once('\n') else {
            return false;
        };
        old_file == file && is_respelling(old_headings, headings)
    }

    /// Notes where the task stands, which must be the context that was kept.
    pub fn note_outline(&mut self, board: &Board, entry: &Entry) {
        self.outline = outline_of(board, entry);
    }

    /// Sets aside the evidence of a finding, the `suspects` behind it, and what the task's
    /// `earlier` keep did.
    pub fn overrule(
        &mut self,
        finding: &Finding,
        earlier: Option<&Self>,
        suspects: impl Iterator<Item = Digest>,
    ) {
        if let Some(earlier) = earlier {
            self.grounds.extend(
                earlier
                    .grounds
                    .iter()
                    .filter(|evidence| !finding.evidence.contains(evidence))
                    .cloned(),
            );
            self.suspects.extend(&earlier.suspects);
        }
        self.grounds.extend_from_slice(&finding.evidence);
        self.suspects.extend(suspects);
    }

    /// Whether a record is no news to the person who kept the task.
    ///
    /// Once the task is edited, that holds only for what was held against it, since its new words
    /// may be about something that another record forbids.
    pub fn overrules_record(
        &self,
        entry: &Entry,
        numbered: &NumberedRecord,
        records: &Records,
    ) -> bool {
        let was_there =
            self.revision == entry.task.revision && numbered.first_number <= self.through;
        let record = &numbered.record;
        let is_edit_of = |evidence: &Evidence| {
            record.kind.is_human_written()
                && evidence.record == record.id
                && record.text.contains(&evidence.quote)
                && records.get(evidence.revision).is_none()
        };
        was_there
            || self.suspects.contains(&numbered.digest)
            || self
                .grounds
                .iter()
                .any(|evidence| evidence.revision == numbered.digest || is_edit_of(evidence))
    }
}

/// A line with the task's file and `project:` word, then one with its headings and parents.
fn outline_of(board: &Board, entry: &Entry) -> String {
    let project = entry.task.attributes.project.as_deref().unwrap_or_default();
    format!(
        "{} {project}\n{}",
        entry.task.file,
        board.outline_above(entry).join(" ")
    )
}
