//! Derives what the code says of a task from the judges' remembered votes.

use super::{
    answer::prompt_version, commit_claim::hold_if_contradicted, unmerged::resting_on_unmerged_work,
};
use crate::{
    gate::{Assessment, Gate, PanelSpec, is_open_work, verdict},
    model::{CodeCheck, CodeVote, DecidedBy, Digest, Entry, Finding, TaskIx, Verdict, project_of},
};

/// The main branch that a task is compared with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MainBranch<'a> {
    /// An empty name stands for the workspace's own repository.
    pub project: &'a str,
    pub tips: Digest,
}

impl<'a> Gate<'a> {
    /// Adds what the code says to the assessment of a task that nothing else speaks against, or
    /// only commit messages.
    pub(in crate::gate) fn with_source_code(
        &self,
        index: TaskIx,
        mut assessment: Assessment,
    ) -> Assessment {
        let is_commit_claim = self.is_commit_claim(&assessment);
        if assessment.finding.verdict != Verdict::Fresh && !is_commit_claim {
            return assessment;
        }
        let (Some(panel), Some(branch)) = (&self.policy.panel, self.main_branch(index)) else {
            return assessment;
        };
        let entry = &self.snapshot.board[index];
        let check = self.code_check(entry);
        let is_current = check.is_some_and(|check| check.tips == branch.tips);
        if is_commit_claim {
            match check {
                Some(check) => hold_if_contradicted(&mut assessment.finding, check),
                None => self.await_reading(entry, &mut assessment),
            }
            assessment.awaits_code = !is_current;
            return assessment;
        }
        let finding = check.and_then(|check| self.tally_code_votes(entry, panel, check));
        match finding {
            // It stays while its files are compared, or each commit would lift the hold.
            Some(finding) if finding.verdict.is_adverse() => {
                assessment.finding = finding;
                assessment.awaits_code = !is_current;
            }
            Some(finding) if is_current => {
                let is_news = !finding.evidence.is_empty() || finding.source == DecidedBy::Person;
                if is_news {
                    assessment.finding = finding;
                }
            }
            None if is_current => {}
            // A parent is read when its own turn comes, and not for each launch of a subtask.
            _ if self.open_subtasks(index).next().is_some() => {}
            _ => self.await_reading(entry, &mut assessment),
        }
        if assessment.finding.verdict.is_stale() && self.has_live_subtask(index, panel) {
            let finding = &mut assessment.finding;
            finding.verdict = Verdict::Unsure;
            finding.reason = format!("{}, but not all its subtasks are", finding.reason).into();
        }
        assessment
    }

    /// Notes that the code has yet to be read, and gives the cause if the last try has failed.
    fn await_reading(&self, entry: &Entry, assessment: &mut Assessment) {
        assessment.awaits_code = true;
        if let Some(failure) = self.last_failure(entry) {
            assessment.finding = failure;
            assessment.awaits_judge = true;
        }
    }

    /// The branch to compare a task with. There is none if its code may not be read, or if the
    /// task's own work or the lack of its prerequisites' work could mislead the judge.
    pub(super) fn main_branch(&self, index: TaskIx) -> Option<MainBranch<'a>> {
        let snapshot = self.snapshot;
        let entry = &snapshot.board[index];
        if snapshot.main_tips.is_empty() || !is_open_work(snapshot, entry) {
            return None;
        }
        let has_had_a_job = |index: TaskIx| {
            let state = snapshot.task_state(snapshot.board[index].key);
            state.last_job().is_some() || state.work_branch().is_some_and(|work| work.merged)
        };
        // A parent's work is done in its subtasks.
        let may_hold_own_work =
            has_had_a_job(index) || snapshot.board.descendants(index).any(has_had_a_job);
        let on_unmerged_work = self
            .on_unmerged_work
            .get_or_init(|| resting_on_unmerged_work(snapshot, self.order()));
        if may_hold_own_work || on_unmerged_work.contains(&index) {
            return None;
        }
        let project = project_of(&self.policy.projects, &snapshot.board, entry).ok()?;
        let project = project.map_or("", |project| &project.name);
        let tips = *snapshot.main_tips.get(project)?;
        Some(MainBranch { project, tips })
    }

    /// The last reading of the code for a task, unless the task, the prompt or a judge has changed.
    pub(super) fn code_check(&self, entry: &Entry) -> Option<&'a CodeCheck> {
        let panel = self.policy.panel.as_ref()?;
        let verdict_cache = verdict::verdict_cache(self.snapshot, self.policy, entry)?;
        let check = verdict_cache.code.as_deref()?;
        let is_on_panel = |vote: &CodeVote| panel.confirmers.contains(&vote.identity);
        let has_quorum = check.votes.is_empty() || check.votes.len() >= panel.quorum;
        // Whoever unticks a task says that the code which was there does not finish it.
        let is_reopened =
            entry.was_closed > Some(check.read_at) && self.snapshot.keep(entry).is_none();
        let is_valid = check.prompt == prompt_version()
            && has_quorum
            && check.votes.iter().all(is_on_panel)
            && !is_reopened;
        is_valid.then_some(check)
    }

    /// The votes of the judges that have read the code for a task.
    pub fn code_votes(&self, entry: &Entry) -> &'a [CodeVote] {
        self.code_check(entry).map_or(&[], |check| &check.votes)
    }

    pub(super) fn open_subtasks(&self, index: TaskIx) -> impl Iterator<Item = &'a Entry> {
        let snapshot = self.snapshot;
        let subtasks = snapshot.board.descendants(index);
        subtasks
            .map(|at| &snapshot.board[at])
            .filter(|entry| entry.task.not_work.is_none() && !snapshot.status(entry).is_closed())
    }

    /// Ticking a task ends its subtasks too, so the code must close each of them by itself.
    fn has_live_subtask(&self, index: TaskIx, panel: &PanelSpec) -> bool {
        self.open_subtasks(index).any(|subtask| {
            let finding = self
                .code_check(subtask)
                .and_then(|check| self.tally_code_votes(subtask, panel, check));
            !finding.is_some_and(|finding| finding.verdict.is_stale())
        })
    }

    fn tally_code_votes(
        &self,
        entry: &Entry,
        panel: &PanelSpec,
        check: &CodeCheck,
    ) -> Option<Finding> {
        let votes = check.votes.iter();
        let findings = votes.map(|vote| self.finding_of_code_vote(entry, vote, &check.commit));
        verdict::combine_votes(findings.collect(), panel.quorum)
    }

    /// A vote to close becomes `unsure` unless it quotes a line that is newer than the task.
    fn finding_of_code_vote(&self, entry: &Entry, vote: &CodeVote, commit: &str) -> Finding {
        let mut quotes: Vec<_> = vote.quotes.iter().collect();
        quotes.sort_by_key(|quote| !quote.is_newer_than_task);
        let keep = self.snapshot.keep(entry);
        // A judge may quote other lines of the same work each time, so a keep covers whole files.
        let is_overruled = keep.is_some_and(|keep| {
            let was_cited = |path: &str| keep.grounds.iter().any(|cited| *cited.file == *path);
            quotes.is_empty() || quotes.iter().any(|quote| was_cited(&quote.path))
        });
        if is_overruled && vote.verdict.is_adverse() {
            return Finding::new(Verdict::Fresh, DecidedBy::Person, "you kept it");
        }

        let weakness = if !quotes.iter().any(|quote| quote.is_newer_than_task) {
            Some("git does not show that code to be newer than the task")
        } else if keep.is_some() {
            Some("you have kept it before")
        } else {
            None
        };
        let (verdict, reason) = match weakness.filter(|_| vote.verdict.is_stale()) {
            Some(weakness) => (Verdict::Unsure, format!("{}, but {weakness}", vote.reason)),
            None => (vote.verdict, vote.reason.clone()),
        };
        Finding {
            verdict,
            source: DecidedBy::Judge,
            reason: reason.into(),
            evidence: quotes.iter().map(|quote| quote.evidence(commit)).collect(),
        }
    }
}
