//! Recognises what a heading or a label says about the boxes below it.

use super::markers::sole_status;
use crate::{
    markdown::syntax::{
        inline::{after_phrase, field, has_word, is_one_of, is_struck_out, plain},
        line::{Line, LineKind},
    },
    model::{Status, text::excerpt},
};

/// What kind of boxes a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Conditions for calling other work finished.
    Criteria,
    Template,
    Legend,
    /// Work that nobody means to do now.
    Deferred,
    Finished,
    /// Questions and checks for a person.
    ForPerson,
    Blocked,
    Started,
}

/// How much of a heading a phrase must cover. "Template" alone is a template, but "Phase 2:
/// Template" is work on one.
#[derive(Clone, Copy)]
enum Extent {
    Whole,
    /// One of the parts that punctuation divides it into.
    Part,
    /// The end of such a part.
    Ending,
    Anywhere,
    /// A part of a label. As a heading, the same words usually name a phase of the work.
    LabelPart,
}

/// The first row that matches is used.
const PHRASES: &[(Role, Extent, &str)] = &[
    (
        Role::Criteria,
        Extent::Anywhere,
        "acceptance criteria|success criteria|definition of done|definition of ready|done when|\
        complete when|완료 조건|완료조건|완료 기준|완료기준|인수 조건|인수 기준|수용 기준|\
        수락 기준|성공 기준|검수 기준|완료 정의|验收标准|完成标准|完了条件|受け入れ条件|\
        受け入れ基準",
    ),
    (
        Role::Criteria,
        Extent::Ending,
        "exit criteria|completion criteria|done criteria|release criteria|test criteria|\
        validation criteria|verification criteria|quality gate|quality gates|success metrics|\
        review checklist|pr checklist|quality checklist|validation checklist|\
        verification checklist|completion checklist|deployment checklist|acceptance checklist|\
        execution status|검증 기준|통과 기준|품질 기준|품질 게이트|성공 지표|리뷰 체크리스트|\
        검증 체크리스트|완료 체크리스트|배포 체크리스트",
    ),
    (
        Role::Criteria,
        Extent::Part,
        "acceptance|criteria|dod|before merging|before committing|before submitting",
    ),
    (
        Role::Criteria,
        Extent::LabelPart,
        "ac|verify|verification|validation|acceptance tests|expected|expected result|\
        expected results|expected outcome|test plan|검증|확인 사항|기대 결과",
    ),
    (
        Role::Legend,
        Extent::Ending,
        "legend|status key|status markers|범례",
    ),
    (
        Role::Template,
        Extent::Whole,
        "template|example|format|task format|example task|example tasks|sample task|\
        how to use|how to use this file|템플릿|양식|예시|작성 예시",
    ),
    (
        Role::Template,
        Extent::Part,
        "task template|new task template|entry template|작업 템플릿|태스크 템플릿",
    ),
    (
        Role::Deferred,
        Extent::Anywhere,
        "icebox|ice box|out of scope|not in scope|non goals|someday|wont do|wont fix|wontfix|\
        not doing|not planned|parking lot|on ice|back burner|backburner|범위 밖|범위 외|언젠가|\
        안 할 것|하지 않을 것",
    ),
    (
        Role::Deferred,
        Extent::Part,
        "deferred|postponed|parked|shelved|later|maybe|ideas|future|future work|future ideas|\
        future enhancements|future improvements|future considerations|cancelled|canceled|dropped|\
        abandoned|rejected|obsolete|superseded|skipped|보류|나중에|아이디어|취소|취소됨|폐기|\
        제외|향후 과제|향후 계획|향후 개선|향후 개선 사항|향후 개선사항|향후 확장|추후 과제",
    ),
    (
        Role::Finished,
        Extent::Part,
        "done|complete|completed|finished|shipped|completed tasks|done tasks|\
        recently completed|완료|완료됨|완료된 작업|已完成|完了",
    ),
    (
        Role::Deferred,
        Extent::Whole,
        "wishlist|wish list|trash|graveyard",
    ),
    (
        Role::Finished,
        Extent::Whole,
        "archive|archived|archived tasks|아카이브|보관",
    ),
    (
        Role::ForPerson,
        Extent::Anywhere,
        "manual verification|manual testing|manual qa|open questions|needs human|\
        수동 검증|수동 확인|수동 테스트|미결 질문|열린 질문",
    ),
    (Role::ForPerson, Extent::Ending, "discussion|sign off|논의"),
    (
        Role::ForPerson,
        Extent::Part,
        "human tasks|tasks for humans|user action required|사용자가 할 일|사람이 할 일",
    ),
    (
        Role::Blocked,
        Extent::Part,
        "blocked|blocked tasks|on hold|waiting|waiting for|waiting on|paused|in review|\
        needs review|막힘|차단됨|승인 대기",
    ),
    (
        Role::Started,
        Extent::Whole,
        "in progress|doing|wip|진행 중|진행중|작업 중|进行中|進行中",
    ),
];

/// How the value of a `Status:` field starts.
const STATUSES: &[(Role, &str)] = &[
    (
        Role::Deferred,
        "deferred|postponed|parked|shelved|cancelled|canceled|abandoned|rejected|superseded|\
        obsolete|deprecated|historical|archived|보류|취소|폐기",
    ),
    (Role::Finished, "done|complete|completed|완료"),
    (Role::Blocked, "blocked|on hold|paused"),
];

/// The phrases for each priority, from 0 to 3.
const PRIORITIES: [&str; 4] = [
    "p0|critical priority|priority critical|urgent|긴급",
    "p1|high priority|priority high|우선순위 높음|높은 우선순위",
    "p2|medium priority|priority medium|우선순위 보통|우선순위 중간",
    "p3|low priority|priority low|우선순위 낮음|낮은 우선순위",
];

/// Headings that any list might have.
const GENERAL: &str = "tasks|todo|to do|backlog|inbox|open|active|now|next|later|today|this week|\
    할 일|할일|작업|오늘|이번 주";
/// Longer lines are sentences, whatever they mention.
const MAX_BYTES: usize = 160;

/// The kind of line that introduces some boxes.
#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Heading,
    Label,
}

/// Returns the role that a heading gives its section.
pub fn of_heading(text: &str) -> Option<Role> {
    if is_struck_out(text) {
        Some(Role::Deferred)
    } else {
        matching(text, Opener::Heading)
    }
}

/// Whether a heading, or a remark in it, says that its work is still to be done.
pub fn says_unfinished(text: &str) -> bool {
    let mut parts = text.split(['(', ')', '[', ']', ':', '—', '–']);
    parts.any(|part| sole_status(part).is_some_and(Status::is_open))
}

/// Whether a heading names a list of things to do, and nothing more.
pub fn names_a_list(text: &str) -> bool {
    is_one_of(
        &plain(text),
        &["tasks", "todo", "to do", "backlog", "할 일", "할일"],
    )
}

/// Whether the headings are the columns of a board. Without a column of waiting work beside it, "In
/// progress" only names the list of what is to be done.
pub fn is_board(lines: &[Line]) -> bool {
    let columns = [
        "to do", "todo", "backlog", "ready", "up next", "할 일", "할일",
    ];
    let headings = || {
        lines
            .iter()
            .filter(|line| matches!(line.kind, LineKind::Heading(_)))
    };
    let Some(started) = headings().find(|line| of_heading(line.words()) == Some(Role::Started))
    else {
        return false;
    };
    headings().any(|line| line.kind == started.kind && is_one_of(&plain(line.words()), &columns))
}

/// The unindented lines among the first `most`, up to the first heading or box. A section's own
/// fields stand there.
pub fn opening_lines<'l, 'a>(
    lines: &'l [Line<'a>],
    most: usize,
) -> impl Iterator<Item = &'l Line<'a>> {
    let is_opening =
        |line: &&Line| !matches!(line.kind, LineKind::Heading(_)) && !line.content.starts_with('[');
    lines
        .iter()
        .take(most)
        .take_while(is_opening)
        .filter(|line| line.indent == 0)
}

/// The role that a `Status:` field gives to the file or section that `lines` start, with the
/// field's words.
pub fn of_status(lines: &[Line]) -> Option<(Role, String)> {
    let fields = opening_lines(lines, 24).filter(|line| !line.is_code());
    let (_, value) = fields
        .filter_map(|line| field(line.content))
        .find(|(name, _)| is_one_of(name, &["status", "상태"]))?;
    let words = plain(&value[..value.floor_char_boundary(MAX_BYTES)]);
    let starts = |phrase| after_phrase(&words, phrase).is_some();
    let (role, _) = STATUSES
        .iter()
        .find(|(_, phrases)| phrases.split('|').any(starts))?;
    Some((*role, format!("Status: {}", excerpt(value, 40))))
}

/// Returns the role that a label or a plain bullet gives the list after it.
pub fn of_label(text: &str) -> Option<Role> {
    matching(text, Opener::Label)
}

fn matching(text: &str, opener: Opener) -> Option<Role> {
    if text.len() > MAX_BYTES {
        return None;
    }
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let whole = plain(text);
    let parts = text
        .split(['(', ')', '[', ']', ':', '—', '–', '/', ',', '|', '✅'])
        .flat_map(|part| part.split(" - "));
    let parts: Vec<String> = parts.map(plain).collect();
    let ends = |part: &String, phrase| {
        part.strip_suffix(phrase)
            .is_some_and(|before| before.is_empty() || before.ends_with(' '))
    };
    let row = PHRASES.iter().find(|(_, extent, phrases)| {
        phrases.split('|').any(|phrase| match extent {
            Extent::Whole => whole == phrase,
            Extent::LabelPart if opener == Opener::Heading => false,
            Extent::Part | Extent::LabelPart => parts.iter().any(|part| part == phrase),
            Extent::Ending => parts.iter().any(|part| ends(part, phrase)),
            Extent::Anywhere => has_word(&whole, phrase),
        })
    });
    row.map(|(role, ..)| *role)
}

/// The priority that a heading such as "P1" or "Low priority", or a field such as "Priority: high",
/// names.
pub fn priority(text: &str) -> Option<u8> {
    let words = plain(&text[..text.floor_char_boundary(MAX_BYTES)]);
    (0..)
        .zip(PRIORITIES)
        .find(|(_, phrases)| phrases.split('|').any(|phrase| has_word(&words, phrase)))
        .map(|(priority, _)| priority)
}

/// Whether these [`plain`] words are nothing but a status, a priority or a time, as "In progress"
/// and "P1" are.
pub fn is_only_a_status(words: &str) -> bool {
    let roles = PHRASES.iter().map(|(.., phrases)| *phrases);
    roles
        .chain(PRIORITIES)
        .chain([GENERAL])
        .flat_map(|phrases| phrases.split('|'))
        .any(|phrase| phrase == words)
}

/// Whether a heading names the topic of its tasks, rather than their status or when they are due.
pub fn names_a_topic(heading: &str) -> bool {
    let first = heading.chars().find(|c| c.is_alphanumeric());
    first.is_some_and(|c| !c.is_ascii_digit())
        && of_heading(heading).is_none()
        && priority(heading).is_none()
        && !GENERAL.split('|').any(|phrase| phrase == plain(heading))
}
