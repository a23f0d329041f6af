//! What each marker means in one file: by the settings, else its legend, else its dialect, else custom.

use crate::{
    markdown::syntax::inline::{after_phrase, has_word, is_struck_out, plain},
    model::{
        Note, NoteKind,
        Status::{self, Cancelled, Done, InProgress, Moved, Observing, Open, Unclear, Waiting},
    },
};

/// The first marker with a meaning is the one that is written for it.
const CUSTOMARY: &[(char, Status)] = &[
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

/// The words with which legends explain markers.
const MEANINGS: &[(Status, &str)] = &[
    (
        Open,
        "todo|to do|open|pending|not started|not done|planned|incomplete|unchecked|대기|할 일|할일|미완료|미착수|예정|未着手|待办",
    ),
    (
        InProgress,
        "in progress|inprogress|doing|wip|started|ongoing|active|working|underway|partial|partially|partly|\
        half done|진행|진행중|하는 중|하는중|작업 중|작업중|부분 완료|進行中|进行中",
    ),
    (
        Done,
        "done|complete|completed|finished|checked|완료|끝|完了|完成|已完成",
    ),
    (
        Cancelled,
        "cancelled|canceled|dropped|abandoned|wont do|wont fix|wontfix|rejected|obsolete|취소|취소됨|접음|폐기|중단|\
        포기|안 함|中止|取消|已取消",
    ),
    (
        Waiting,
        "blocked|waiting|question|needs|awaiting|on hold|in review|review|paused|승인|확인 필요|보류|막힘|차단",
    ),
    (Observing, "observing|monitoring|watching|관찰|관찰중"),
    (
        Moved,
        "moved|forwarded|migrated|deferred|postponed|rescheduled|skipped|not applicable|n a|이월|이관|연기",
    ),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Markers {
    /// Meanings that overrule custom, strongest first.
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

    /// Withdraws the customary meaning of `[-]`.
    pub fn doubt_dash(&mut self) {
        self.stated.push(('-', Unclear));
    }

    pub fn meaning(&self, marker: char) -> Status {
        self.stated
            .iter()
            .chain(CUSTOMARY)
            .find(|(known, _)| *known == marker)
            .map_or(Unclear, |(_, status)| *status)
    }

    /// What `marker` means on a line with this title and note.
    pub fn read(&self, marker: char, title: &str, note: Option<&Note>) -> Status {
        match self.meaning(marker) {
            _ if marker == '-' && note.is_some_and(|note| note.kind == NoteKind::Closed) => {
                Cancelled
            }
            Unclear if marker == '-' && (is_struck_out(title) || remarks(title, Cancelled)) => {
                Cancelled
            }
            // Where no marker is left to mean waiting, our note says so alone.
            InProgress
                if note.is_some_and(|note| note.kind == NoteKind::NeedsYou)
                    && self.meaning_of(Waiting).next().is_none() =>
            {
                Waiting
            }
            status => status,
        }
    }

    /// The markers that mean `status`, best first. One byte is best, because it can be written in place.
    pub fn meaning_of(&self, status: Status) -> impl Iterator<Item = char> {
        let known = self
            .stated
            .iter()
            .chain(CUSTOMARY)
            .map(|(marker, _)| *marker);
        known.filter(move |&marker| marker.is_ascii() && self.meaning(marker) == status)
    }
}

/// Whether a remark in `text`, such as "(dropped)" or "— in progress", starts by naming `status`.
fn remarks(text: &str, status: Status) -> bool {
    let mut remarks = text
        .split(['(', '[', '—', '–', '→', ':', ','])
        .skip(1)
        .chain(text.split(" - ").skip(1));
    remarks.any(|remark| explained(remark).is_some_and(|(meant, _)| meant == status))
}

/// Whether the title says in so many words that the work is under way.
pub fn says_started(title: &str) -> bool {
    ["progress", "WIP", "진행", "진행중"]
        .iter()
        .any(|word| has_word(title, word))
        && remarks(title, InProgress)
}

/// The status with which `text` starts, and whether it says nothing else.
pub fn explained(text: &str) -> Option<(Status, bool)> {
    let words = plain(&text[..text.floor_char_boundary(80)]);
    let words = ["means ", "marks ", "is ", "for "]
        .iter()
        .find_map(|verb| words.strip_prefix(verb))
        .unwrap_or(&words);
    let phrases = MEANINGS
        .iter()
        .flat_map(|(status, phrases)| phrases.split('|').map(move |phrase| (*status, phrase)));
    phrases
        .filter_map(|(status, phrase)| Some((status, after_phrase(words, phrase)?)))
        .min_by_key(|(_, rest)| rest.len())
        .map(|(status, rest)| (status, rest.is_empty()))
}
