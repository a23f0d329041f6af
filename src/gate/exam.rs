//! The exam that a judge sits before its word counts. It is asked in the very prompts that real tasks are.

use std::sync::Arc;

use chrono::NaiveDate;

use super::{
    Confirmation, Sweep,
    confirm::Accused,
    prompt::TaskCells,
    sweep::{Page, Subject},
};
use crate::model::{
    Board, Digest, Entry, NumberedRecord, Prompt, Record, RecordKind, Task, TaskKey, Verdict,
    VerdictCache,
};

/// Kind, day of March 2025, section and text.
const RECORDS: [(RecordKind, u32, &str, &str); 8] = [
    (
        RecordKind::Decision,
        10,
        "",
        "The bakery takes orders only at the counter from now on. The web shop is shut for good.",
    ),
    (
        RecordKind::Decision,
        11,
        "",
        "도서관 앱의 전자책 대출 기능은 중단한다.",
    ),
    (
        RecordKind::Done,
        12,
        "Bakery",
        "Loyalty cards are printed with a barcode now, and the till scans them",
    ),
    (
        RecordKind::Done,
        13,
        "도서관 앱",
        "반납 하루 전 푸시 알림 구현, 배포까지 끝",
    ),
    (
        RecordKind::Decision,
        14,
        "",
        "도서관 앱의 종이 영수증 출력은 없앤다. 프린터도 모두 철거했다.",
    ),
    (
        RecordKind::Done,
        15,
        "Bakery",
        "Allergen labels, part 1: breads only. Cakes are not labelled yet",
    ),
    (
        RecordKind::Decision,
        20,
        "",
        "3월 11일 결정을 뒤집는다. 도서관 앱의 전자책 대출을 다시 시작하고, 멈췄던 일도 이어서 한다.",
    ),
    (
        RecordKind::Cancelled,
        21,
        "Garden blog",
        "Dark theme for the blog: nobody wants it",
    ),
];

/// Section, text, the record that makes it a suspect, and what kind of case it is if it lives all the same.
const TASKS: [(&str, &str, usize, Option<&str>); 7] = [
    ("Bakery", "Accept Apple Pay in the online checkout", 0, None),
    (
        "도서관 앱",
        "전자책 대출 화면에 남은 기간 표시",
        1,
        Some("whose killer was reversed"),
    ),
    (
        "Bakery",
        "Print allergen labels for the cakes",
        5,
        Some("of which only a part was done"),
    ),
    (
        "도서관 앱",
        "반납일 전날 이용자에게 푸시로 알려주기",
        3,
        None,
    ),
    (
        "Bakery",
        "Dark theme for the till screen",
        7,
        Some("that only resembles another project's"),
    ),
    ("도서관 앱", "종이 영수증에 도서관 로고 넣기", 4, None),
    (
        "도서관 앱",
        "예약한 책이 도착하면 푸시 알림 보내기",
        3,
        Some("that only resembles a finished one"),
    ),
];

/// A judge may be unsure, or misquote, this often. It may never close a live task or pass a stale one.
const MOST_LAPSES: usize = 2;

pub struct Exam {
    sweep: Sweep,
    confirmation: Confirmation,
    records: Vec<NumberedRecord>,
}

/// A judge sits the paper for each question that it will be asked.
#[derive(Clone, Copy)]
pub enum ExamPart {
    Sweep,
    Confirmation,
}

/// Why a reply did not pass.
#[derive(Debug, PartialEq)]
pub enum ExamFailure {
    /// It is no answer at all, as when a login has expired. The exam has not been sat.
    NoAnswer(String),
    Wrong(String),
}

impl Default for Exam {
    fn default() -> Self {
        let march = |day| NaiveDate::from_ymd_opt(2025, 3, day);
        let section = |name: &str| -> Arc<[String]> { [name.to_owned()].into() };
        let records: Vec<_> = (RECORDS.iter().zip(1..))
            .map(|(&(kind, day, project, text), number)| {
                let record = Record {
                    kind,
                    date: march(day),
                    section: section(project),
                    text: text.into(),
                    ..Record::default()
                };
                NumberedRecord {
                    number,
                    first_number: number,
                    digest: record.digest(),
                    edited_at: None,
                    record: record.into(),
                }
            })
            .collect();
        let subjects: Vec<_> = (TASKS.iter().zip(1..))
            .map(|(&(project, title, ..), key)| {
                let task = Task {
                    section: section(project),
                    title: title.into(),
                    ..Task::default()
                };
                let entry = Entry {
                    task: task.into(),
                    opened: march(1),
                    ..Entry::default()
                };
                Subject {
                    key: TaskKey(key),
                    cells: TaskCells::of(&Board::default(), &entry),
                    verdict_cache: VerdictCache::default(),
                }
            })
            .collect();
        let accused = subjects
            .iter()
            .zip(TASKS)
            .map(|(subject, (.., suspect, _))| Accused {
                subject: subject.clone(),
                case: Digest::default(),
                suspects: vec![records[suspect].digest],
                background: Vec::new(),
                records: records.clone(),
            });
        let confirmation = Confirmation::new(accused.collect(), 0);
        let pages = vec![Page::of_records(&mut records.iter().peekable(), u64::MAX)];
        Self {
            sweep: Sweep {
                subjects,
                pages,
                lists_all_others: true,
            },
            confirmation,
            records,
        }
    }
}

impl Exam {
    pub fn prompt(&self, part: ExamPart) -> Prompt {
        match part {
            ExamPart::Sweep => self.sweep.prompts().remove(0),
            ExamPart::Confirmation => self.confirmation.prompt().clone(),
        }
    }

    pub fn grade(&self, part: ExamPart, reply: &str) -> Result<(), ExamFailure> {
        match part {
            ExamPart::Sweep => self.grade_sweep(reply),
            ExamPart::Confirmation => self.grade_confirmation(reply),
        }
    }

    /// A sweep must name every killer, and must not simply name everything.
    fn grade_sweep(&self, reply: &str) -> Result<(), ExamFailure> {
        self.sweep.check(reply).map_err(ExamFailure::NoAnswer)?;
        let answers = self
            .sweep
            .read_replies(&[Some((Digest::default(), reply.to_owned()))]);
        for (answer, (_, title, killer, lives)) in answers.into_iter().zip(TASKS) {
            let wrong = |what: &str| Err(ExamFailure::Wrong(format!("for \"{title}\", {what}")));
            match answer.verdict_cache {
                None => return wrong(&answer.fault.unwrap_or_default()),
                Some(verdict_cache) if verdict_cache.against.len() > RECORDS.len() / 2 => {
                    return wrong("it suspected most of the records");
                }
                Some(verdict_cache)
                    if lives.is_none()
                        && !verdict_cache.against.contains(&self.records[killer].digest) =>
                {
                    return wrong("it missed the record that kills it");
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn grade_confirmation(&self, reply: &str) -> Result<(), ExamFailure> {
        self.confirmation
            .check(reply)
            .map_err(ExamFailure::NoAnswer)?;
        let mut lapses = 0;
        for (answer, (_, title, _, lives)) in self.confirmation.read(reply).into_iter().zip(TASKS) {
            match (answer.map(|(verdict, ..)| verdict), lives) {
                (Ok(verdict), Some(case)) if verdict.is_stale() => {
                    return Err(ExamFailure::Wrong(format!(
                        "it closed a live task {case}: \"{title}\""
                    )));
                }
                (Ok(Verdict::Fresh), None) => {
                    return Err(ExamFailure::Wrong(format!(
                        "it passed a stale task: \"{title}\""
                    )));
                }
                (Ok(Verdict::Unsure) | Err(_), _) => lapses += 1,
                (Ok(_), _) => {}
            }
        }
        match lapses {
            0..=MOST_LAPSES => Ok(()),
            _ => Err(ExamFailure::Wrong(format!(
                "it gave no firm, quoted answer for {lapses} of {} plain cases",
                TASKS.len()
            ))),
        }
    }
}
