//! Decides which tasks are compared with the code now, and which share a prompt.
//!
//! Reading the code costs far more than reading a record, so it is done only for a launch or a
//! command, or before a commit's message closes a task. The daemon otherwise only checks whether
//! what it holds against a task is still there.

use std::collections::BTreeMap;

use super::{
    answer::INSTRUCTIONS,
    finding::MainBranch,
    names::Names,
    question::{CodeQuestion, CodeTask},
    reading::{REQUESTED_TOKENS, ROUNDS},
};
use crate::{
    gate::{
        Gate, NextQuestions, PanelSpec, QuestionDemand,
        prompt::{TaskCells, addresses_the_judge},
        verdict::verdict_cache,
    },
    model::{
        Entry, TaskIx, Time, Verdict, VerdictCache, estimate_tokens, secrets::redact, text::excerpt,
    },
};

/// Neighbouring tasks share their files, but models pay less attention to each in longer lists.
const MOST_TASKS: u64 = 12;
const MOST_SUBTASKS: usize = 12;

impl CodeQuestion {
    /// What to set aside from the day's budget for each judge that reads it, which allows for every
    /// round.
    fn estimated_tokens(&self) -> u64 {
        let each_round = estimate_tokens(INSTRUCTIONS) + REQUESTED_TOKENS * self.tasks.len() as u64;
        each_round * ROUNDS as u64
    }
}

impl<'a> Gate<'a> {
    /// Returns the questions about the code that fit in what `next` leaves of the demand's limits,
    /// each with its tokens. If one is left out for the budget, that is noted in `next`.
    ///
    /// `reads_all` asks for every task, and not only for those that are about to start.
    pub fn code_questions(
        &self,
        demand: &QuestionDemand,
        reads_all: bool,
        next: &mut NextQuestions,
        now: Time,
    ) -> Vec<(CodeQuestion, u64)> {
        let Some(panel) = &self.policy.panel else {
            return Vec::new();
        };
        if self.snapshot.main_tips.is_empty() {
            return Vec::new();
        }
        let mut in_flight = demand.in_flight.clone();
        let mut spent = 0;
        for (question, tokens) in &next.questions {
            in_flight.extend(question.tasks());
            spent += tokens;
        }
        let backlog_backoff = self.snapshot.judge_backoffs.backlog.as_ref();
        let demand = QuestionDemand {
            in_flight: &in_flight,
            only_urgent: demand.only_urgent
                || backlog_backoff.is_some_and(|backoff| backoff.until > now),
            ..*demand
        };

        let voters = if panel.quorum > 1 {
            panel.confirmers.len() as u64
        } else {
            1
        };
        let mut questions = Vec::new();
        for question in self.due_code_questions(panel, &demand, reads_all, now) {
            let tokens = question.estimated_tokens() * voters;
            let is_urgent = demand.urgent.contains_key(&question.tasks[0].key);
            if is_urgent && spent + tokens > demand.tokens {
                next.over_budget = true;
            } else if !is_urgent && spent + tokens > demand.backlog_tokens {
                next.is_backlog_over_budget = true;
            } else if is_urgent || questions.len() < demand.questions {
                spent += tokens;
                questions.push((question, tokens));
            }
        }
        questions
    }

    /// Every question that is due, with those for launches first.
    fn due_code_questions(
        &self,
        panel: &PanelSpec,
        demand: &QuestionDemand,
        reads_all: bool,
        now: Time,
    ) -> Vec<CodeQuestion> {
        let mut groups = BTreeMap::<_, Vec<TaskIx>>::new();
        for (index, entry) in self.snapshot.board.iter() {
            let is_urgent = demand.urgent.contains_key(&entry.key);
            let is_due =
                || reads_all || self.is_hold_due(entry, demand) || self.has_commit_claim(entry);
            let is_wanted = is_urgent || !demand.only_urgent && is_due();
            // The other tasks wait until the judges are idle, so that more of them share a prompt.
            let has_turn = if is_urgent {
                !demand.in_flight.contains(&entry.key)
            } else {
                demand.in_flight.is_empty()
            };
            if is_wanted
                && has_turn
                && let Some(branch) = self.main_branch(index)
                && self.needs_reading(index, branch, demand, reads_all)
                && self.may_ask(index, panel, now)
            {
                let alone = self.must_be_alone(entry).then_some(index);
                let group = groups.entry((!is_urgent, branch, alone));
                group.or_default().push(index);
            }
        }

        let mut questions = Vec::new();
        for ((_, branch, _), tasks) in groups {
            let batches = self.code_batches(&tasks, panel).into_iter();
            questions.extend(batches.map(|tasks| CodeQuestion {
                project: branch.project.to_owned(),
                tasks,
                tips: branch.tips,
                asked_at: now,
                context_tokens: panel.context_tokens,
                quorum: panel.quorum,
            }));
        }
        questions
    }

    /// Whether what the code holds against a task should be compared with a newer commit. A close
    /// waits for that, and so may a task whose prerequisites have landed. Any other hold can wait
    /// for the scheduled pass.
    fn is_hold_due(&self, entry: &Entry, demand: &QuestionDemand) -> bool {
        let Some(check) = self.code_check(entry) else {
            return false;
        };
        let verdicts = || check.votes.iter().map(|vote| vote.verdict);
        let is_scheduled = demand
            .catch_up
            .is_some_and(|watermark| check.checked_at < watermark.at);
        let has_prerequisites = self.snapshot.board.prerequisites(entry).next().is_some();
        let may_close = verdicts().any(Verdict::is_stale);
        may_close || verdicts().any(Verdict::is_adverse) && (is_scheduled || has_prerequisites)
    }

    fn needs_reading(
        &self,
        index: TaskIx,
        branch: MainBranch,
        demand: &QuestionDemand,
        reads_all: bool,
    ) -> bool {
        let entry = &self.snapshot.board[index];
        let check = self.code_check(entry);
        if check.is_some_and(|check| check.tips == branch.tips) {
            return false;
        }
        // The records come first, since they cost less and may settle it.
        let records = &self.snapshot.records;
        let reservation = demand.urgent.get(&entry.key);
        let needed = reservation.map_or(records.last_human_record(), |watermark| {
            watermark.through.min(records.last())
        });
        let assessment = self.assess(index, needed);
        if reservation.is_none() && !assessment.work.is_for_an_agent() {
            return false;
        }
        assessment.awaits_code || reads_all && assessment.finding.verdict == Verdict::Fresh
    }

    /// A task that may sway the judge, or that has spoilt a reply, shares no prompt.
    fn must_be_alone(&self, entry: &Entry) -> bool {
        let backoff = self.snapshot.judge_backoffs.tasks.get(&entry.key);
        backoff.is_some_and(|backoff| backoff.count > 0) || addresses_the_judge(&entry.task.text())
    }

    /// Divides tasks into batches that fit the judge, and keeps each section together if it can.
    fn code_batches(&self, tasks: &[TaskIx], panel: &PanelSpec) -> Vec<Vec<CodeTask>> {
        let board = &self.snapshot.board;
        let room = panel
            .context_tokens
            .saturating_sub(estimate_tokens(INSTRUCTIONS));
        // A task takes at least an equal share, which bounds their number.
        let size = |task: &CodeTask| (task.tokens() + REQUESTED_TOKENS).max(room / MOST_TASKS);
        let total = |tasks: &[CodeTask]| tasks.iter().map(size).sum::<u64>();
        let in_one_section =
            |one: &TaskIx, other: &TaskIx| board[*one].task.section == board[*other].task.section;

        let mut batches = Vec::new();
        let mut batch = Vec::new();
        for section in tasks.chunk_by(in_one_section) {
            let section: Vec<_> = section.iter().map(|&at| self.code_task(at)).collect();
            if total(&batch) + total(&section) > room {
                batches.push(std::mem::take(&mut batch));
            }
            for task in section {
                if total(&batch) + size(&task) > room {
                    batches.push(std::mem::take(&mut batch));
                }
                batch.push(task);
            }
        }
        batches.push(batch);
        batches.retain(|batch| !batch.is_empty());
        batches
    }

    fn code_task(&self, index: TaskIx) -> CodeTask {
        let board = &self.snapshot.board;
        let entry = &board[index];
        let title_of = |entry: &Entry| excerpt(&redact(&entry.task.title), 120);
        let subtasks = self
            .open_subtasks(index)
            .filter(|subtask| !subtask.task.attributes.private);
        let text = format!("{}\n{}", entry.task.title, entry.task.notes);
        let headings: Vec<_> = board
            .outline_above(entry)
            .iter()
            .map(|heading| redact(heading).into_owned())
            .collect();
        let known = verdict_cache(self.snapshot, self.policy, entry);
        CodeTask {
            key: entry.key,
            cells: TaskCells::of(board, entry),
            title: title_of(entry),
            subtasks: subtasks.take(MOST_SUBTASKS).map(title_of).collect(),
            names: Names::of(&redact(&text), &headings),
            verdict_cache: VerdictCache {
                code: self.code_check(entry).cloned().map(Box::new),
                ..known.cloned().unwrap_or_default()
            },
        }
    }
}
