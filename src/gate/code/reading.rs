//! One judge's reading of the code for a batch of tasks, in up to three rounds.
//!
//! Each round is a prompt of its own, with only the look-ups that are new. The judge carries what it
//! has learnt forward in its reason and its quotes, so a late round costs no more than an early one.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{
    answer::{Answer, CheckedAnswer, INSTRUCTIONS, SCHEMA},
    changes::Changes,
    excerpts::{Excerpts, Focus},
    library::{Library, is_generated},
    listing::listing,
    question::{CodeQuestion, CodeTask, Findings},
    supplied,
};
use crate::{
    gate::{ConfirmReply, reply},
    model::{CodeVote, Lookup, LookupKind, Prompt, Verdict, estimate_tokens, text::word},
};

pub(super) const ROUNDS: usize = 3;
/// The tokens of code for one task: unasked in the first round, and on request in a later one.
pub(super) const SUPPLIED_TOKENS: u64 = 1400;
pub(super) const REQUESTED_TOKENS: u64 = 2000;
/// Room for the answer about one task, and again for showing that answer in the next round.
pub(super) const REPLY_TOKENS: u64 = 500;
/// The overview of the folders has this many tokens, and this many more for each task.
const OVERVIEW_TOKENS: (u64, u64) = (400, 120);

pub struct Reading {
    question: CodeQuestion,
    /// For each task, the files that have changed since it was written.
    changed: Vec<Changes>,
    /// For each task, the judge's last answer, or what was wrong with it.
    answers: Vec<Result<CheckedAnswer, String>>,
    /// For each task, what this judge and those before it were shown, and their votes.
    findings: Vec<Findings>,
    rounds_done: usize,
    /// What the last prompt showed.
    excerpts: Excerpts,
}

impl Reading {
    /// `findings` are those of the judges that have voted already, and this one adds to them.
    pub fn new(
        question: CodeQuestion,
        changed: Vec<Changes>,
        findings: Vec<Findings>,
        library: &Library,
    ) -> Self {
        let first_lookups = |(task, changed): (&CodeTask, _)| {
            let names = &task.names;
            Ok(CheckedAnswer {
                lookups: supplied::lookups(Focus {
                    library,
                    names,
                    changed,
                }),
                ..CheckedAnswer::default()
            })
        };
        let tasks = question.tasks.iter().zip(&changed);
        Self {
            answers: tasks.map(first_lookups).collect(),
            question,
            changed,
            findings,
            rounds_done: 0,
            excerpts: Excerpts::default(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.open().next().is_none()
    }

    pub fn into_findings(self) -> Vec<Findings> {
        self.findings
    }

    /// The tasks that have no verdict yet, each with its place in the question.
    fn open(&self) -> impl Iterator<Item = (usize, &CheckedAnswer)> {
        let answers = self.answers.iter().enumerate();
        answers.filter_map(|(at, answer)| {
            let answer = answer.as_ref().ok()?;
            answer.verdict.is_none().then_some((at, answer))
        })
    }

    fn focus<'a>(&'a self, at: usize, library: &'a Library) -> Focus<'a> {
        Focus {
            library,
            names: &self.question.tasks[at].names,
            changed: &self.changed[at],
        }
    }

    /// The look-ups of the next round. The library needs their searches first, and then
    /// [`Self::missing_texts`].
    pub fn lookups(&self) -> impl Iterator<Item = &Lookup> {
        self.open().flat_map(|(_, answer)| &answer.lookups)
    }

    /// The ids of the contents that the next prompt needs, and that the library lacks.
    pub fn missing_texts(&self, library: &Library) -> BTreeSet<String> {
        let mut ids = BTreeSet::new();
        for (at, answer) in self.open() {
            for path in self.files_for(at, answer, library) {
                let versions = [library.id_of(&path), self.changed[at].earlier_id(&path)];
                ids.extend(versions.into_iter().flatten().map(String::from));
            }
        }
        ids.retain(|id| library.lines_by_id(id).is_none());
        ids
    }

    fn files_for(&self, at: usize, answer: &CheckedAnswer, library: &Library) -> BTreeSet<String> {
        let focus = self.focus(at, library);
        let lookups = answer.lookups.iter();
        lookups.flat_map(|lookup| focus.files_for(lookup)).collect()
    }

    /// Writes the next round's prompt.
    pub fn next_prompt(&mut self, library: &Library) -> Prompt {
        let open: Vec<_> = self.open().map(|(at, last)| (at, last.clone())).collect();
        let count = open.len() as u64;
        let settled = self.settled_rows();
        let task_tokens: u64 = open
            .iter()
            .map(|(at, _)| self.question.tasks[*at].tokens())
            .sum();
        let taken = estimate_tokens(INSTRUCTIONS) + estimate_tokens(&settled) + task_tokens + 200;
        let free = self.question.context_tokens.saturating_sub(taken);

        let (folders, most) = if self.rounds_done == 0 {
            let room = OVERVIEW_TOKENS.0 + OVERVIEW_TOKENS.1 * count;
            (self.overview(library, room.min(free / 4)), SUPPLIED_TOKENS)
        } else {
            (String::new(), REQUESTED_TOKENS)
        };
        let room = most.min(free.saturating_sub(estimate_tokens(&folders)) / count);

        let mut excerpts = Excerpts::default();
        let mut tasks = String::from("TASKS\n");
        for (number, (at, last)) in (1..).zip(&open) {
            let facts = self.facts(*at, last, library, &mut excerpts, room);
            let cells = &self.question.tasks[*at].cells;
            tasks += &cells.row_with(format!("T{number}"), Some(facts));
            let files = self.files_for(*at, last, library);
            self.findings[*at].files.extend(files);
            self.findings[*at].lookups.extend(last.lookups.clone());
        }
        if self.rounds_done + 1 == ROUNDS {
            tasks += "\nThis is the last round, so \"look\" is no longer offered.\n";
        }
        let files = excerpts.rows(library);
        self.excerpts = excerpts;
        Prompt {
            instructions: INSTRUCTIONS,
            records: format!("{folders}FILES\n{files}{settled}").into(),
            tasks: tasks.into(),
            schema: &SCHEMA,
            reply_tokens: (100 + REPLY_TOKENS * count) as u32,
        }
    }

    fn overview(&self, library: &Library, room: u64) -> String {
        let changed = self.changed.iter().flat_map(Changes::paths);
        let changed: BTreeSet<_> = changed
            .filter(|path| library.id_of(path).is_some() && !is_generated(path))
            .collect();
        let mut rows = String::from("FOLDERS\n");
        if !changed.is_empty() {
            let name = "changed after the oldest of these tasks was written";
            rows += &format!("{}\n", json!([name, listing(changed, room * 3 / 5)]));
        }
        let room = room.saturating_sub(estimate_tokens(&rows));
        rows + &format!("{}\n", json!(["all", listing(library.paths_in(""), room)]))
    }

    fn settled_rows(&self) -> String {
        let mut rows = String::new();
        for (task, answer) in self.question.tasks.iter().zip(&self.answers) {
            if let Some(verdict) = answer.as_ref().ok().and_then(|answer| answer.verdict) {
                let row = json!([task.cells.section(), task.title, verdict.label()]);
                rows += &format!("{row}\n");
            }
        }
        if rows.is_empty() {
            rows
        } else {
            format!("SETTLED\n{rows}")
        }
    }

    /// Makes a task's look-ups within `room`, and returns the last cell of its row.
    fn facts(
        &self,
        at: usize,
        last: &CheckedAnswer,
        library: &Library,
        excerpts: &mut Excerpts,
        mut room: u64,
    ) -> Value {
        let focus = self.focus(at, library);
        // Reads come last, so that they get the room that the others leave.
        let mut lookups: Vec<_> = last.lookups.iter().collect();
        lookups.sort_by_key(|lookup| lookup.op);
        let weight = |lookup: &Lookup| if lookup.op == LookupKind::Read { 3 } else { 2 };
        let mut looked = Vec::new();
        for (place, lookup) in lookups.iter().enumerate() {
            let weight_left: u64 = lookups[place..].iter().map(|lookup| weight(lookup)).sum();
            let mut share = room * weight(lookup) / weight_left;
            room -= share;
            let result = excerpts.look_up(lookup, focus, &mut share);
            room += share;
            let op = word(lookup.op);
            let request = [&op, &lookup.path, &lookup.text].map(String::as_str);
            let request: Vec<_> = request
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect();
            looked.push(json!([request.join(" "), result]));
        }

        let files = self.files_for(at, last, library).into_iter();
        let new_lines: Vec<_> = files
            .filter(|path| focus.changed.contains(path))
            .map(|path| format!("{path}: {}", excerpts.new_lines(&path, focus)))
            .collect();
        let quotes = last.quotes.iter();
        let quoted: Vec<_> = quotes.map(|quote| [&quote.path, &quote.words]).collect();
        let mut similar = Vec::new();
        if self.rounds_done == 0 {
            similar = supplied::similar_paths(focus);
            similar.retain(|path| lookups.iter().all(|lookup| lookup.path != *path));
        }
        let facts = [
            ("subtasks", json!(self.question.tasks[at].subtasks)),
            ("notes", json!(last.reason)),
            ("quoted", json!(quoted)),
            ("looked", json!(looked)),
            ("new lines", json!(new_lines)),
            ("similar paths", json!(similar)),
        ];
        let given = facts
            .into_iter()
            .filter(|(_, value)| *value != json!([]) && *value != "");
        let given: Map<_, _> = given.map(|(name, value)| (name.into(), value)).collect();
        given.into()
    }

    /// Says what is wrong with a reply to the last prompt, if it has the right form for no task.
    pub fn check(&self, reply: &str) -> Result<(), String> {
        reply::any_answer(reply::answers::<Answer>(reply, self.open().count()))
    }

    /// Takes in the reply to the last prompt.
    pub fn read_reply(&mut self, reply: &ConfirmReply, library: &Library) {
        self.rounds_done += 1;
        let open: Vec<_> = self.open().map(|(at, _)| at).collect();
        let answers = reply::answers::<Answer>(&reply.reply, open.len());
        for (at, answer) in open.into_iter().zip(answers) {
            let mut answer = answer.and_then(|answer| answer.check(library, &self.excerpts));
            match &mut answer {
                Err(fault) => self.findings[at].fault = Some(fault.clone()),
                Ok(answer) => {
                    // Not knowing is not a pass, and asking again would go the same way.
                    if answer.verdict.is_none() && self.rounds_done == ROUNDS {
                        answer.verdict = Some(Verdict::Unsure);
                        answer.reason +=
                            ", and the judge could not tell from the code it was shown";
                    }
                    let vote = answer.verdict.map(|verdict| CodeVote {
                        judge: reply.judge.clone(),
                        identity: reply.identity,
                        verdict,
                        reason: answer.reason.clone(),
                        quotes: answer.quotes.clone(),
                    });
                    self.findings[at].votes.extend(vote);
                }
            }
            self.answers[at] = answer;
        }
    }
}

impl CodeTask {
    /// The room that the task takes in a prompt and its reply, without any code.
    pub(super) fn tokens(&self) -> u64 {
        self.cells.tokens() + estimate_tokens(&self.subtasks.concat()) + 2 * REPLY_TOKENS
    }
}
