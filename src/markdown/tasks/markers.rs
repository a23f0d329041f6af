//! Decides what each marker means in one file. The settings come first, then the file's legend,
//! then its dialect, and then the defaults.

use crate::{
    markdown::syntax::{
        checkbox::Marker,
        inline::{after_phrase, has_word, is_struck_out, plain},
    },
    model::{
        Note, NoteKind,
        Status::{self, Cancelled, Done, InProgress, Moved, Observing, Open, Unclear, Waiting},
    },
};

/// Where several markers have one meaning, the first is the one that is written.
const DEFAULTS: &[(char, Status)] = &[
    (' ', Open),
    ('x', Done),
    ('X', Done),
    ('~', InProgress),
    ('/', InProgress),
    ('-', Cancelled),
    ('?', Waiting),
    ('!', Waiting),
    ('o', Observing),
    ('✓', Done),
    ('✔', Done),
    ('✅', Done),
];

/// The words with which legends explain markers, and with which statuses are spelt out.
const LEGEND_PHRASES: &[(Status, &str)] = &[
    (
        Open,
        "todo|to do|open|pending|not started|not done|planned|incomplete|unchecked|remaining|\
        backlog|not implemented|대기|대기 중|대기중|할 일|할일|미완료|미착수|미구현|시작 전|\
        진행 전|진행 예정|예정|\
        未着手|待办",
    ),
    (
        InProgress,
        "in progress|inprogress|doing|wip|started|ongoing|active|working|underway|partial|\
        partially|partly|half done|진행|진행 중|진행중|하는 중|하는중|작업 중|작업중|부분 완료|進行中|\
        进行中",
    ),
    (
        Done,
        "done|complete|completed|finished|checked|implemented|fixed|resolved|완료|끝|完了|完成|已完成",
    ),
    (
        Cancelled,
        "cancelled|canceled|dropped|abandoned|wont do|wont fix|wontfix|rejected|obsolete|취소|\
        취소됨|접음|폐기|중단|포기|안 함|中止|取消|已取消",
    ),
    (
        Waiting,
        "blocked|waiting|question|needs|awaiting|on hold|in review|review|paused|승인|확인 필요|\
        보류|막힘|차단",
    ),
    (Observing, "observing|monitoring|watching|관찰|관찰중"),
    (
        Moved,
        "moved|forwarded|migrated|deferred|postponed|rescheduled|skipped|not applicable|n a|이월|\
        이관|연기",
    ),
];

/// The meanings of the markers in one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markers {
    /// The meanings that override the defaults, in order of precedence.
    stated: Vec<(char, Status)>,
}

impl Markers {
    pub fn new(stated: impl Iterator<Item = (char, Status)>) -> Self {
        Self {
            stated: stated.collect(),
        }
    }

    pub fn is_stated(&self, marker: char) -> bool {
        self.stated.iter().any(|(stated, _)| *stated == marker)
    }

    /// Makes `[-]` unclear, for a file in which it may not mean cancelled.
    pub fn make_dash_unclear(&mut self) {
        self.stated.push(('-', Unclear));
    }

    pub fn meaning(&self, marker: char) -> Status {
        self.stated
            .iter()
            .chain(DEFAULTS)
            .find(|(known, _)| *known == marker)
            .map_or(Unclear, |(_, status)| *status)
    }

    /// Returns what `marker` means on a line with this title and note.
    pub fn read(&self, marker: Marker, title: &str, note: Option<&Note>) -> Status {
        let has_note = |kind| note.is_some_and(|note| note.kind == kind);
        let marker = match marker {
            Marker::Character(character) => character,
            // No word for waiting is ever written, since few tools would know it.
            Marker::Word(InProgress) if has_note(NoteKind::NeedsYou) => return Waiting,
            Marker::Word(status) => return status,
            // Its steps are read after it, and then give it its status.
            Marker::Steps => return Open,
        };
        if marker == '-' && has_note(NoteKind::Closed) {
            return Cancelled;
        }
        match self.meaning(marker) {
            Unclear if marker == '-' && (is_struck_out(title) || has_remark(title, Cancelled)) => {
                Cancelled
            }
            // If the file has no marker for waiting, our note alone says that the task waits.
            InProgress
                if has_note(NoteKind::NeedsYou) && self.markers_for(Waiting).next().is_none() =>
            {
                Waiting
            }
            status => status,
        }
    }

    /// Returns the markers that mean `status`, best first. Only ASCII markers are offered, because
    /// one byte can be replaced in place.
    pub fn markers_for(&self, status: Status) -> impl Iterator<Item = char> {
        let known = self
            .stated
            .iter()
            .chain(DEFAULTS)
            .map(|(marker, _)| *marker);
        known.filter(move |&marker| marker.is_ascii() && self.meaning(marker) == status)
    }
}

/// Whether a remark in `text`, such as "(dropped)" or "— in progress", starts by naming `status`.
fn has_remark(text: &str, status: Status) -> bool {
    let mut remarks = text
        .split(['(', '[', '—', '–', '→', ':', ','])
        .skip(1)
        .chain(text.split(" - ").skip(1));
    remarks.any(|remark| leading_status(remark) == Some(status))
}

/// Whether the title has a remark such as "(in progress)".
pub fn says_started(title: &str) -> bool {
    ["progress", "WIP", "진행", "진행중"]
        .iter()
        .any(|word| has_word(title, word))
        && has_remark(title, InProgress)
}

/// Returns the status that the first words of `text` name.
pub fn leading_status(text: &str) -> Option<Status> {
    match_status(text).map(|found| found.status)
}

/// Returns the status that `text` names, if it says nothing else.
pub fn sole_status(text: &str) -> Option<Status> {
    let found = match_status(text)?;
    found.is_whole_text.then_some(found.status)
}

struct StatusMatch {
    status: Status,
    is_whole_text: bool,
}

/// Finds the longest phrase of [`LEGEND_PHRASES`] with which `text` starts.
fn match_status(text: &str) -> Option<StatusMatch> {
    let words = plain(&text[..text.floor_char_boundary(80)]);
    let words = ["means ", "marks ", "is ", "for "]
        .iter()
        .find_map(|verb| words.strip_prefix(verb))
        .unwrap_or(&words);
    let phrases = LEGEND_PHRASES
        .iter()
        .flat_map(|(status, phrases)| phrases.split('|').map(move |phrase| (*status, phrase)));
    phrases
        .filter_map(|(status, phrase)| Some((status, after_phrase(words, phrase)?)))
        .min_by_key(|(_, rest)| rest.len())
        .map(|(status, rest)| StatusMatch {
            status,
            is_whole_text: rest.is_empty(),
        })
}
