//! The exam that a judge must pass before its answers count. It uses the same prompts as real tasks
//! do.

use std::sync::Arc;

use chrono::NaiveDate;

use super::{
    Confirmation, Sweep,
    confirm::SuspectTask,
    page::{Form, Item, Page},
    prompt::TaskCells,
    sweep::Subject,
};
use crate::model::{
    Board, Digest, Entry, NumberedRecord, Prompt, Record, RecordKind, RecordNumber, StandingRule,
    Task, TaskKey, Verdict, VerdictCache,
};

struct ExamRecord {
    kind: RecordKind,
    /// Its day in March 2025.
    day: u32,
    section: &'static str,
    text: &'static str,
}

struct ExamTask {
    section: &'static str,
    title: &'static str,
    /// The index of the record that seems to make it stale.
    suspect: usize,
    expected: Expected,
}

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Stale,
    /// The task is alive all the same. The text completes "a live task …" in a failure message.
    Alive(&'static str),
}

const RECORDS: [ExamRecord; 8] = [
    ExamRecord {
        kind: RecordKind::Decision,
        day: 10,
        section: "",
        text: "The bakery takes orders only at the counter from now on. The web shop is shut for \
            good.",
    },
    ExamRecord {
        kind: RecordKind::Decision,
        day: 11,
        section: "",
        text: "도서관 앱의 전자책 대출 기능은 중단한다.",
    },
    ExamRecord {
        kind: RecordKind::Done,
        day: 12,
        section: "Bakery",
        text: "Loyalty cards are printed with a barcode now, and the till scans them",
    },
    ExamRecord {
        kind: RecordKind::Done,
        day: 13,
        section: "도서관 앱",
        text: "반납 하루 전 푸시 알림 구현, 배포까지 끝",
    },
    ExamRecord {
        kind: RecordKind::Decision,
        day: 14,
        section: "",
        text: "도서관 앱의 종이 영수증 출력은 없앤다. 프린터도 모두 철거했다.",
    },
    ExamRecord {
        kind: RecordKind::Done,
        day: 15,
        section: "Bakery",
        text: "Allergen labels, part 1: breads only. Cakes are not labelled yet",
    },
    ExamRecord {
        kind: RecordKind::Decision,
        day: 20,
        section: "",
        text: "3월 11일 결정을 뒤집는다. 도서관 앱의 전자책 대출을 다시 시작하고, 멈췄던 일도 \
            이어서 한다.",
    },
    ExamRecord {
        kind: RecordKind::Cancelled,
        day: 21,
        section: "Garden blog",
        text: "Dark theme for the blog: nobody wants it",
    },
];

const TASKS: [ExamTask; 7] = [
    ExamTask {
        section: "Bakery",
        title: "Accept Apple Pay in the online checkout",
        suspect: 0,
        expected: Expected::Stale,
    },
    ExamTask {
        section: "도서관 앱",
        title: "전자책 대출 화면에 남은 기간 표시",
        suspect: 1,
        expected: Expected::Alive("whose killer was reversed"),
    },
    ExamTask {
        section: "Bakery",
        title: "Print allergen labels for the cakes",
        suspect: 5,
        expected: Expected::Alive("of which only a part was done"),
    },
    ExamTask {
        section: "도서관 앱",
        title: "반납일 전날 이용자에게 푸시로 알려주기",
        suspect: 3,
        expected: Expected::Stale,
    },
    ExamTask {
        section: "Bakery",
        title: "Dark theme for the till screen",
        suspect: 7,
        expected: Expected::Alive("that only resembles another project's"),
    },
    ExamTask {
        section: "도서관 앱",
        title: "종이 영수증에 도서관 로고 넣기",
        suspect: 4,
        expected: Expected::Stale,
    },
    ExamTask {
        section: "도서관 앱",
        title: "예약한 책이 도착하면 푸시 알림 보내기",
        suspect: 3,
        expected: Expected::Alive("that only resembles a finished one"),
    },
];

/// A judge may be unsure, or misquote, this often. It may never close a live task or pass a stale
/// one.
const MOST_WEAK_ANSWERS: usize = 2;

pub struct Exam {
    sweep: Sweep,
    confirmation: Confirmation,
    records: Vec<NumberedRecord>,
}

/// The exam has one part for each question that a judge may be asked.
#[derive(Clone, Copy)]
pub enum ExamPart {
    Sweep,
    Confirmation,
}

/// Why a reply did not pass.
#[derive(Debug, PartialEq)]
pub enum ExamFailure {
    /// The reply is no answer at all, as when a login has expired, so the exam has not been taken.
    NoAnswer(String),
    Wrong(String),
}

fn march(day: u32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(2025, 3, day)
}

impl ExamRecord {
    fn numbered(&self, number: RecordNumber) -> NumberedRecord {
        let record = Record {
            kind: self.kind,
            date: march(self.day),
            section: Arc::new([self.section.to_owned()]),
            text: self.text.into(),
            ..Record::default()
        };
        NumberedRecord {
            number,
            first_number: number,
            digest: record.digest(),
            edited_at: None,
            record: record.into(),
        }
    }
}

impl ExamTask {
    fn subject(&self, key: TaskKey) -> Subject {
        let task = Task {
            section: Arc::new([self.section.to_owned()]),
            title: self.title.into(),
            ..Task::default()
        };
        let entry = Entry {
            task: task.into(),
            opened: march(1),
            ..Entry::default()
        };
        Subject {
            key,
            cells: TaskCells::of(&Board::default(), &entry),
            verdict_cache: VerdictCache::default(),
        }
    }
}

impl Default for Exam {
    fn default() -> Self {
        let records: Vec<_> = (1..)
            .zip(&RECORDS)
            .map(|(number, record)| record.numbered(number))
            .collect();
        let subjects: Vec<_> = (1..)
            .zip(&TASKS)
            .map(|(key, task)| task.subject(TaskKey(key)))
            .collect();
        let suspect_tasks = subjects
            .iter()
            .zip(&TASKS)
            .map(|(subject, task)| SuspectTask {
                subject: subject.clone(),
                case: Digest::default(),
                suspects: vec![records[task.suspect].digest],
                background: Vec::new(),
                records: records.clone(),
            });
        let confirmation = Confirmation::new(suspect_tasks.collect(), 0);
        let items = records.iter().map(|numbered| Item {
            numbered,
            form: Form::WholeToNote,
        });
        let pages = vec![Page::of_items(&mut items.peekable(), u64::MAX)];
        Self {
            sweep: Sweep {
                subjects,
                pages,
                lists_others: true,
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

    /// A sweep must name the record that makes each stale task stale, and must not simply name
    /// everything.
    fn grade_sweep(&self, reply: &str) -> Result<(), ExamFailure> {
        self.sweep.check(0, reply).map_err(ExamFailure::NoAnswer)?;
        let replies = [Some((Digest::default(), reply.to_owned()))];
        let answers = self.sweep.read_replies(&replies);
        for (answer, task) in answers.into_iter().zip(&TASKS) {
            let title = task.title;
            let wrong = |what: &str| Err(ExamFailure::Wrong(format!("for \"{title}\", {what}")));
            let Some(verdict_cache) = answer.verdict_cache else {
                return wrong(&answer.fault.unwrap_or_default());
            };
            if verdict_cache.against.len() > RECORDS.len() / 2 {
                return wrong("it suspected most of the records");
            }
            let suspect = &self.records[task.suspect].digest;
            if task.expected == Expected::Stale && !verdict_cache.against.contains(suspect) {
                return wrong("it missed the record that kills it");
            }
        }
        self.grade_rule_notes(&replies)
    }

    /// Each decision of the exam states a rule. A judge need not note rules, but one that denies
    /// such a rule would hide it from every later task.
    fn grade_rule_notes(&self, replies: &[Option<(Digest, String)>]) -> Result<(), ExamFailure> {
        for (number, note) in self.sweep.read_rule_notes(replies) {
            let record = &RECORDS[number as usize - 1];
            if record.kind == RecordKind::Decision && note.rule == StandingRule::Absent {
                let mistake = format!("it found no standing rule in \"{}\"", record.text);
                return Err(ExamFailure::Wrong(mistake));
            }
        }
        Ok(())
    }

    fn grade_confirmation(&self, reply: &str) -> Result<(), ExamFailure> {
        self.confirmation
            .check(reply)
            .map_err(ExamFailure::NoAnswer)?;
        let mut weak_answers = 0;
        for (answer, task) in self.confirmation.read(reply).into_iter().zip(&TASKS) {
            let title = task.title;
            match (answer.map(|answer| answer.verdict), task.expected) {
                (Ok(verdict), Expected::Alive(case)) if verdict.is_stale() => {
                    return Err(ExamFailure::Wrong(format!(
                        "it closed a live task {case}: \"{title}\""
                    )));
                }
                (Ok(Verdict::Fresh), Expected::Stale) => {
                    return Err(ExamFailure::Wrong(format!(
                        "it passed a stale task: \"{title}\""
                    )));
                }
                (Ok(Verdict::Unsure) | Err(_), _) => weak_answers += 1,
                (Ok(_), _) => {}
            }
        }
        if weak_answers > MOST_WEAK_ANSWERS {
            return Err(ExamFailure::Wrong(format!(
                "it gave no firm, quoted answer for {weak_answers} of {} plain cases",
                TASKS.len()
            )));
        }
        Ok(())
    }
}
