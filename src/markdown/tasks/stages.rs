//! Reads the number with which a heading or a title takes its place in a sequence, as in
//! "Phase 2", "Task 3.1", "2단계" or "4.".

/// What a numbered part of a plan is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StageKind {
    /// It holds several jobs.
    Phase,
    /// It is one job.
    Task,
    /// It is one job, unless it is part of a task.
    Step,
    /// Its word is not known, or it has only a number.
    Other,
}

const WORDS: [(StageKind, &str); 3] = [
    (
        StageKind::Phase,
        "phase|stage|milestone|sprint|wave|week|day|iteration|단계|페이즈|마일스톤|스프린트|차|\
        주차|일차|阶段|フェーズ|fase|etapa",
    ),
    (StageKind::Task, "task|story|작업|태스크|任务|タスク"),
    (StageKind::Step, "step|스텝|步|步骤|ステップ"),
];
/// These number things that stand side by side.
const UNORDERED: &str = "p|priority|tier|option|track|stream|workstream|team|agent|우선순위";
const ROMAN: [&str; 10] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X"];
const MAX_LABEL_BYTES: usize = 24;

/// A place in a sequence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub kind: StageKind,
    /// The word that goes with the number, in lower case. It may be empty.
    pub label: String,
    /// `2.1` and `2a` are both `[2, 1]`.
    pub number: Vec<u32>,
}

impl Stage {
    pub fn is_named(&self) -> bool {
        self.kind != StageKind::Other
    }

    /// Spells it in one way, so that a mention can be looked up.
    pub fn name(&self) -> String {
        format!("{} {}", self.label, self.digits())
    }

    pub fn digits(&self) -> String {
        let parts: Vec<_> = self.number.iter().map(u32::to_string).collect();
        parts.join(".")
    }
}

/// Returns the stage that `text` starts with, if a known word names it.
pub fn named(text: &str) -> Option<Stage> {
    leading(text).filter(Stage::is_named)
}

/// Returns the stage that `text` starts with.
pub fn leading(text: &str) -> Option<Stage> {
    split(text).map(|(stage, _)| stage)
}

/// Splits `text` into the stage that it starts with and the rest.
pub fn split(text: &str) -> Option<(Stage, &str)> {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (word, after_word) = split_word(text);
    if word.len() > MAX_LABEL_BYTES {
        return None;
    }
    // A hyphen would make an id of it, as in `BUG-2`.
    let numbered = after_word.trim_start_matches([' ', '#']);
    let (number, mut rest) = split_digits(numbered).or_else(|| split_letters(numbered))?;
    let is_lettered = !numbered.starts_with(|c: char| c.is_ascii_digit());

    // Korean and Chinese put the word after the number.
    let mut label = word;
    if matches!(word, "" | "제" | "第") {
        (label, rest) = split_word(rest);
    }
    let is_suffix = label != word;
    let label = label.to_lowercase();
    let kind = kind_of(&label);
    let is_stage = if kind == StageKind::Other {
        let is_dotted = label.is_empty() && number.len() > 1 && rest.starts_with(' ');
        !is_lettered
            && !is_suffix
            && (is_dotted || is_set_off(rest))
            && !UNORDERED.split('|').any(|known| known == label)
    } else {
        !rest.starts_with(|c: char| c.is_ascii_alphanumeric())
    };
    let stage = Stage {
        kind,
        label,
        number,
    };
    is_stage.then_some((stage, rest))
}

/// Says what a word in lower case calls a part of a plan.
pub fn kind_of(label: &str) -> StageKind {
    let row = WORDS
        .iter()
        .find(|(_, words)| words.split('|').any(|word| word == label));
    row.map_or(StageKind::Other, |(kind, _)| *kind)
}

/// Whether punctuation parts a number from the text after it. `10:30` is a time.
pub fn is_set_off(rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '*']);
    rest.strip_prefix([':', '：', '.', ')', '—', '–', '-', '·'])
        .is_some_and(|title| !title.starts_with(|c: char| c.is_ascii_digit()))
}

fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_alphabetic());
    text.split_at(end.unwrap_or(text.len()))
}

/// Reads `2`, `2.1`, `2-1` or `2a`. A longer number is a year or an id.
fn split_digits(text: &str) -> Option<(Vec<u32>, &str)> {
    let mut number = Vec::new();
    let mut rest = text;
    loop {
        let length = rest.bytes().take_while(u8::is_ascii_digit).count();
        if !(1..=2).contains(&length) {
            return None;
        }
        number.push(rest[..length].parse().ok()?);
        rest = &rest[length..];
        match rest.strip_prefix(['.', '-']) {
            Some(more) if more.starts_with(|c: char| c.is_ascii_digit()) => rest = more,
            _ => break,
        }
    }
    if let (letter, after) = split_word(rest)
        && let Some(place) = place_in_alphabet(&letter.to_ascii_uppercase())
    {
        number.push(place);
        rest = after;
    }
    Some((number, rest))
}

/// Reads `B` or `IV`.
fn split_letters(text: &str) -> Option<(Vec<u32>, &str)> {
    let (letters, rest) = split_word(text);
    let roman = (1..).zip(ROMAN).find(|(_, numeral)| *numeral == letters);
    let place = roman.map(|(place, _)| place).or(place_in_alphabet(letters));
    Some((vec![place?], rest))
}

fn place_in_alphabet(letter: &str) -> Option<u32> {
    match letter.as_bytes() {
        &[letter @ b'A'..=b'H'] => Some(u32::from(letter - b'A') + 1),
        _ => None,
    }
}
