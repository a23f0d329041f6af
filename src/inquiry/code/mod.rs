//! Has the judges compare tasks with the code, and makes the look-ups that they ask for.

mod ages;
mod permission;
mod source;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use futures_util::FutureExt;

use self::{
    ages::TaskAges,
    permission::{Interruption, Permission},
    source::Source,
};
use super::withdrawal::Withdrawal;
use crate::{
    gate::{
        ConfirmReply, TaskAnswer,
        code::{Changes, CodeQuestion, Findings, Library, Reading},
    },
    git,
    model::{Prompt, TaskKey, Time},
    panel::{JudgeFailure, Panel, PanelReply},
    session::Session,
    workspace::Members,
};

const FORBIDDEN: &str = "its code was not read, since the config no longer allows that";

/// A question about the code, with all that is needed to answer it away from the session.
pub(super) struct CodeInquiry {
    question: CodeQuestion,
    source: Source,
    permission: Permission,
    withdrawal: Withdrawal,
    ages: TaskAges,
    panel: Panel,
}

impl CodeInquiry {
    pub fn new(session: &Session, question: CodeQuestion, withdrawal: Withdrawal) -> Option<Self> {
        let history = session.observer().history();
        let paths = session.paths();
        let source = Source {
            code: history.source_code(session.config(), &paths.root, &question.project)?,
            lists: Members::of(session.layout()),
            config_file: paths.config.clone(),
        };
        let board = &session.snapshot().board;
        let entries = question.tasks.iter().filter_map(|task| board.get(task.key));
        Some(Self {
            ages: TaskAges::of(session, entries),
            permission: Permission::new(session, &question.project, &source.code)?,
            withdrawal,
            question,
            source,
            panel: session.panel().clone(),
        })
    }

    pub fn tasks(&self) -> Vec<TaskKey> {
        self.question.tasks.iter().map(|task| task.key).collect()
    }

    /// Every task gets an entry in the reply. If the reading is interrupted, those that are left get
    /// no result.
    pub async fn answer(mut self) -> PanelReply {
        let mut reply = PanelReply::default();
        if let Err(interruption) = self.try_to_answer(&mut reply).await {
            reply.failure = match interruption {
                Interruption::Git(error) => Some(failure_of(&error)),
                Interruption::Forbidden => Some(JudgeFailure {
                    cause: FORBIDDEN.into(),
                    outage_until: None,
                }),
                // The next pass asks again, without what is now hidden.
                Interruption::Hidden => None,
            };
            let unanswered = self.tasks().into_iter().map(|task| TaskAnswer {
                task,
                verdict_cache: None,
                fault: None,
            });
            reply.answered.extend(unanswered);
        }
        reply
    }

    async fn try_to_answer(&mut self, reply: &mut PanelReply) -> Result<(), Interruption> {
        self.permission.check_setting().await?;
        let (commit, mut files) = self.source.list_files().await?;
        let hidden = self.permission.hidden_files(&commit).await?;
        files.retain(|path, _| !hidden.contains(path));
        let has_no_code = files.is_empty();
        let mut library = off_the_loop(|| Library::new(commit, files)).await;
        let searches = library.missing_searches(self.question.earlier_lookups());
        self.source.search(&mut library, searches).await?;
        reply.answered = self.question.take_unchanged(&library);
        if has_no_code {
            let answers = self.question.answers_without_code(&library);
            reply.answered.extend(answers);
            return Ok(());
        }

        let tasks = self.tasks();
        let written = self.ages.written_times(&tasks).await;
        let changed = self.changed_files(&library.commit, &written).await?;
        let mut findings = vec![Findings::default(); tasks.len()];
        for voter in 0..self.panel.voters() {
            let reading = Reading::new(self.question.clone(), changed.clone(), findings, &library);
            (findings, library) = self.read(voter, reading, library, reply).await?;
        }
        let repository = &self.source.code.repository;
        for (findings, &written) in findings.iter_mut().zip(&written) {
            let dated = ages::date_quotes(findings, written, repository, &library.commit).await;
            // The task gets no result and is tried again, while the others keep theirs.
            if let Err(error) = dated {
                *findings = Findings::default();
                reply.failure.get_or_insert(failure_of(&error));
            }
        }
        let mut answers = self.question.answers(findings, &library);
        let results = answers.iter_mut();
        for check in results.filter_map(|answer| answer.verdict_cache.as_mut()?.code.as_mut()) {
            self.source.cite_a_tip(check).await?;
        }
        reply.answered.extend(answers);
        Ok(())
    }

    /// For each time, the files that have changed since.
    async fn changed_files(&self, commit: &str, times: &[Time]) -> git::Result<Vec<Changes>> {
        let mut by_time = BTreeMap::new();
        for &time in BTreeSet::from_iter(times) {
            let changed = self.source.code.repository.changed_since(commit, time);
            by_time.insert(time, Changes(changed.await?));
        }
        Ok(times.iter().map(|time| by_time[time].clone()).collect())
    }

    /// Takes one voter through its rounds. If a call fails, the tasks that it had settled keep their
    /// votes.
    async fn read(
        &self,
        voter: usize,
        mut reading: Reading,
        mut library: Library,
        total: &mut PanelReply,
    ) -> Result<(Vec<Findings>, Library), Interruption> {
        while !reading.is_over() {
            let searches = library.missing_searches(reading.lookups());
            self.source.search(&mut library, searches).await?;
            let ids = reading.missing_texts(&library);
            self.source.read(&mut library, ids).await?;
            let prompt;
            (prompt, reading, library) =
                off_the_loop(move || (reading.next_prompt(&library), reading, library)).await;

            let Some(reply) = self.ask(voter, &prompt, &reading, &library, total).await? else {
                break;
            };
            (reading, library) = off_the_loop(move || {
                reading.read_reply(&reply, &library);
                (reading, library)
            })
            .await;
        }
        Ok((reading.into_findings(), library))
    }

    /// Puts a prompt to a voter, unless it may no longer be sent when its turn comes.
    async fn ask(
        &self,
        voter: usize,
        prompt: &Prompt,
        reading: &Reading,
        library: &Library,
        total: &mut PanelReply,
    ) -> Result<Option<ConfirmReply>, Interruption> {
        let interruption = OnceLock::new();
        let may_send = || {
            async {
                if let Err(reason) = self.permission.check(library).await {
                    interruption.get_or_init(|| reason);
                }
                if self.withdrawal.has_happened() {
                    interruption.get_or_init(|| Interruption::Hidden);
                }
                interruption.get().is_none()
            }
            .boxed()
        };
        let check = |reply: &str| reading.check(reply);
        let reply = self
            .panel
            .ask_voter(voter, prompt, &check, &may_send, total)
            .await;
        match interruption.into_inner() {
            Some(reason) => Err(reason),
            None => Ok(reply),
        }
    }
}

fn failure_of(error: &git::Error) -> JudgeFailure {
    JudgeFailure {
        cause: format!("its code could not be read: {error}"),
        outage_until: None,
    }
}

/// Runs work that grows with the repository on a thread of its own.
async fn off_the_loop<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this future.
        Err(_) => std::future::pending().await,
    }
}
