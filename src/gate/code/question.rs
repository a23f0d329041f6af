//! A batch of tasks to be compared with one project's code, and what is remembered of the result.

use std::collections::BTreeSet;

use super::{
    answer::prompt_version, changes::Changes, excerpts::Focus, library::Library, names::Names,
    supplied::similar_paths,
};
use crate::{
    gate::{prompt::TaskCells, reply::TaskAnswer},
    model::{CodeCheck, CodeVote, Digest, Lookup, LookupKind, TaskKey, Time, VerdictCache},
};

#[derive(Clone, Debug)]
pub struct CodeQuestion {
    /// The project's name, or an empty string for the workspace's own repository.
    pub project: String,
    pub tasks: Vec<CodeTask>,
    /// The state of the main branch when the question was written.
    pub(super) tips: Digest,
    pub(super) asked_at: Time,
    pub(super) context_tokens: u64,
    pub(super) quorum: usize,
}

#[derive(Clone, Debug)]
pub struct CodeTask {
    pub key: TaskKey,
    pub(super) cells: TaskCells,
    pub(super) title: String,
    /// The titles of its open subtasks, which are parts of its goal.
    pub(super) subtasks: Vec<String>,
    pub(super) names: Names,
    /// Its `code` is an earlier result that may still hold.
    pub(super) verdict_cache: VerdictCache,
}

/// What the judges have said of one task, and what they were shown.
#[derive(Clone, Default)]
pub struct Findings {
    pub votes: Vec<CodeVote>,
    pub(super) lookups: BTreeSet<Lookup>,
    pub(super) files: BTreeSet<String>,
    /// What was wrong with an answer that could not be used.
    pub(super) fault: Option<String>,
}

impl CodeQuestion {
    /// The look-ups that must be repeated to tell whether the earlier results still hold.
    pub fn earlier_lookups(&self) -> impl Iterator<Item = &Lookup> {
        let tasks = self.tasks.iter();
        let earlier = tasks.filter_map(|task| task.verdict_cache.code.as_ref());
        earlier.flat_map(|check| &check.lookups)
    }

    /// Takes out the tasks whose files have not changed, and returns their results as they were.
    pub fn take_unchanged(&mut self, library: &Library) -> Vec<TaskAnswer> {
        let mut answers = Vec::new();
        for task in std::mem::take(&mut self.tasks) {
            let earlier = task.verdict_cache.code.as_deref();
            match earlier.filter(|check| check.fingerprint == task.fingerprint(check, library)) {
                Some(check) => answers.push(task.answer(CodeCheck {
                    tips: self.tips,
                    checked_at: self.asked_at,
                    ..check.clone()
                })),
                None => self.tasks.push(task),
            }
        }
        answers
    }

    /// Turns the findings for each task into its result. It gets one only with a quorum of votes.
    pub fn answers(&self, findings: Vec<Findings>, library: &Library) -> Vec<TaskAnswer> {
        let answer = |(task, mut findings): (&CodeTask, Findings)| {
            if findings.votes.len() < self.quorum {
                return TaskAnswer {
                    task: task.key,
                    verdict_cache: None,
                    fault: findings.fault,
                };
            }
            let quotes = findings.votes.iter().flat_map(|vote| &vote.quotes);
            findings
                .files
                .extend(quotes.map(|quote| quote.path.clone()));
            self.remember(task, findings, library)
        };
        self.tasks.iter().zip(findings).map(answer).collect()
    }

    /// The results for a project that has no file to show, which need no judge.
    pub fn answers_without_code(&self, library: &Library) -> Vec<TaskAnswer> {
        let tasks = self.tasks.iter();
        tasks
            .map(|task| self.remember(task, Findings::default(), library))
            .collect()
    }

    fn remember(&self, task: &CodeTask, findings: Findings, library: &Library) -> TaskAnswer {
        let mut check = CodeCheck {
            prompt: prompt_version(),
            tips: self.tips,
            commit: library.commit.clone(),
            read_at: self.asked_at,
            checked_at: self.asked_at,
            lookups: findings.lookups.into_iter().collect(),
            files: findings.files.into_iter().collect(),
            fingerprint: Digest::default(),
            votes: findings.votes,
        };
        check.fingerprint = task.fingerprint(&check, library);
        task.answer(check)
    }
}

impl CodeTask {
    fn answer(&self, check: CodeCheck) -> TaskAnswer {
        TaskAnswer {
            task: self.key,
            verdict_cache: Some(VerdictCache {
                code: Some(Box::new(check)),
                ..self.verdict_cache.clone()
            }),
            fault: None,
        }
    }

    /// The digest of the files that were read, and of the paths that the same look-ups find. A new
    /// file changes it if it would have been found.
    fn fingerprint(&self, check: &CodeCheck, library: &Library) -> Digest {
        let mut parts: Vec<String> = Vec::new();
        for path in &check.files {
            parts.push(library.id_of(path).unwrap_or_default().to_owned());
        }
        // A judge that read no file went by the overview of all of them.
        if check.files.is_empty() {
            let ids = library.paths_in("").filter_map(|path| library.id_of(path));
            parts.extend(ids.map(String::from));
        }
        for name in &self.names.paths {
            parts.extend(library.resolve(name));
        }
        for lookup in &check.lookups {
            let places = library.resolve(&lookup.path);
            if lookup.op == LookupKind::Search {
                let found = library.matches(lookup).iter();
                parts.extend(found.map(|(path, count)| format!("{path} {count}")));
            } else if let Some(folder) = places.first() {
                parts.extend(library.paths_in(folder).map(String::from));
            }
            parts.push(places.join(" "));
        }
        let focus = Focus {
            library,
            names: &self.names,
            changed: &Changes::default(),
        };
        let similar: BTreeSet<_> = similar_paths(focus).into_iter().collect();
        parts.extend(similar.into_iter().map(String::from));
        Digest::of(parts)
    }
}
