//! A check that also fails without a job's work is not that job's fault.
//!
//! Such a check spends no attempt. If the main branch is the cause, its project waits until that
//! passes again, or until finished work mends it, which the other jobs then build on.

use super::verify::Verifier;
use crate::{
    flow::RunHistory,
    model::{
        Entry, FailureCode, Job, Known, MergeQueue, ProjectCheck, QueueId, RedMain, Run, RunKind,
        RunOutcome, Snapshot, Task, TaskKey, text::mentions,
    },
    plan::{Effect, Planner, Policy, RowAction, placement::Candidate, project_of, wait},
};

/// A task is taken to be meant to mend the main branch if its title has one of these words, and
/// either one of [`CHECK_WORDS`] or the name of a file in the check's output.
const MENDING_WORDS: [&str; 13] = [
    "fix", "repair", "mend", "unbreak", "green", "pass", "고치", "고쳐", "수정", "복구", "해결",
    "통과", "살리",
];
const CHECK_WORDS: [&str; 15] = [
    "test",
    "tests",
    "build",
    "check",
    "ci",
    "lint",
    "main",
    "suite",
    "compile",
    "테스트",
    "빌드",
    "검사",
    "린트",
    "컴파일",
    "메인 브랜치",
];

/// A project whose main branch fails its check.
pub struct RedProject<'a> {
    pub check: &'a ProjectCheck,
    pub queue: &'a MergeQueue,
    pub red: &'a RedMain,
    /// The finished work that makes the check pass again, once that is known.
    pub repair: Option<TaskKey>,
}

pub fn red_projects<'a>(snapshot: &'a Snapshot, policy: &'a Policy) -> Vec<RedProject<'a>> {
    let mut projects = Vec::new();
    for queue in &snapshot.queues {
        for check in policy.checks() {
            let mut repositories = snapshot.repositories_of(&queue.id);
            if let Some(red) = queue.red(check.digest)
                && repositories.any(|repository| repository.project == check.project)
            {
                projects.push(RedProject {
                    check,
                    queue,
                    red,
                    repair: repair_in(queue, check),
                });
            }
        }
    }
    projects
}

fn repair_in(queue: &MergeQueue, check: &ProjectCheck) -> Option<TaskKey> {
    let stack = queue.stack.as_ref()?;
    let verifier = Verifier {
        stack,
        trial_merges: &queue.trial_merges,
        results: &queue.results(),
        check,
    };
    let height = verifier.repair().ok()??;
    Some(stack.layers[height - 1].task)
}

impl RedProject<'_> {
    /// A sentence such as "main fails its check: …".
    pub fn describe(&self) -> String {
        let main = &self.queue.id.main;
        let of_project = match &self.check.project {
            Some(project) => format!(" of {project}"),
            None => String::new(),
        };
        let colon = if self.red.error.is_empty() { "" } else { ": " };
        let error = &self.red.error;
        format!("the branch {main}{of_project} fails its check{colon}{error}")
    }
}

/// A job's failed check, with the commit that its work builds on.
struct FailedCheck<'a> {
    run: &'a Run,
    message: &'a str,
    check: &'a ProjectCheck,
    queue: QueueId,
    base: String,
}

impl<'a> Planner<'a> {
    fn red_project(&self, project: Option<&str>) -> Option<&RedProject<'a>> {
        let mut all = self.red_projects.iter();
        all.find(|red| red.check.project.as_deref() == project)
    }

    /// The finished work that mends a project's red main branch.
    pub(super) fn repair_of(&self, project: Option<&str>) -> Option<TaskKey> {
        let repair = self.red_project(project)?.repair;
        repair.filter(|&task| self.is_ready(task))
    }

    /// Has a run wait while its project's main branch is red. Work that has been paid for is still
    /// checked once, since it may be the repair.
    pub(in crate::plan) fn by_red_main(
        &self,
        entry: &Entry,
        candidate: &Candidate,
    ) -> Option<RowAction> {
        let red = self.red_project(candidate.project)?;
        let job = self.snapshot.jobs.get(&entry.key);
        let is_recheck = job.is_some_and(Job::awaits_recheck);
        let may_run = (!candidate.next.kind.is_work() && !is_recheck)
            || self.repair_of(candidate.project).is_some()
            || self.mends_main(entry, candidate.project);
        (!may_run).then(|| wait(red.describe()))
    }

    /// Whether a task may be what makes its project's red main branch pass again.
    pub(in crate::plan) fn mends_main(&self, entry: &Entry, project: Option<&str>) -> bool {
        let Some(red) = self.red_project(project) else {
            return false;
        };
        let job = self.snapshot.jobs.get(&entry.key);
        let runs = job.map_or(&[][..], |job| &job.runs);
        // A failure that was not excused differs from the main branch's, so the work bears on it.
        let has_own_failure = job.is_some_and(|job| self.failed_check(entry, job).is_some());
        let is_reworked_repair = red.repair == Some(entry.key);
        self.repair_of(project).is_none()
            && (self.is_requested(entry)
                || has_own_failure
                || is_reworked_repair
                || runs.iter().any(|run| run.params.mends_main)
                || is_about_mending(&entry.task, &red.red.output))
    }

    /// Has a job whose check has failed wait for the same check on its base, and excuses the
    /// failure if that fails in the same way.
    pub(in crate::plan) fn by_failing_base(
        &mut self,
        entry: &Entry,
        job: &'a Job,
    ) -> Option<RowAction> {
        let failed = self.failed_check(entry, job)?;
        // The error line may have come too early to be in the end of the output.
        let output = &format!(
            "{}\n{}",
            failed.message,
            failed.run.end.as_ref()?.output_tail
        );
        let was_excused = |run: &Run| run.failing_base() == Some(&failed.base);
        let is_own = job
            .runs
            .iter()
            .any(|run| run.params.mends_main || was_excused(run))
            || self.has_passed_as_work(&failed);
        if is_own {
            return None;
        }
        let base = failed.base.clone();
        self.bases_to_check
            .push((failed.queue.clone(), failed.check, base));

        let waiting = wait("its check failed, and is being tried without its work");
        let Some(queue) = self.snapshot.queue(&failed.queue) else {
            return Some(waiting);
        };
        if queue.build_problem.is_some() {
            return None;
        }
        let stack = queue.stack.as_ref();
        let Some((stack, tree)) =
            stack.and_then(|stack| Some((stack, stack.base_trees.get(&failed.base)?)))
        else {
            return Some(waiting);
        };
        let results = queue.results();
        let base_error = match results.get(failed.check.digest, tree) {
            Known::Nothing if !tree.is_empty() => return Some(waiting),
            Known::Failed { error, .. } => error,
            _ => return None,
        };
        if matches!(
            results.get(failed.check.digest, &stack.main.tree),
            Known::Nothing
        ) {
            return Some(waiting);
        }
        if !has_same_error(output, base_error) || is_about_mending(&entry.task, output) {
            return None;
        }
        if self.may_act_on(entry.key) {
            let run = failed.run.id;
            let base = failed.base;
            self.plan.effects.push(Effect::ExcuseCheck { run, base });
        }
        Some(wait("its check fails without its work too"))
    }

    /// Whether the base is finished work that passed this check in its own job.
    fn has_passed_as_work(&self, failed: &FailedCheck) -> bool {
        self.snapshot.work_branches().any(|(_, work)| {
            work.branch.head == failed.base && work.passed_check == Some(failed.check.digest)
        })
    }

    /// The run of the project's check that has found fault with the job's present work, if any has.
    fn failed_check(&self, entry: &Entry, job: &'a Job) -> Option<FailedCheck<'a>> {
        let snapshot = self.snapshot;
        let mut since_work = RunHistory(&job.runs)
            .runs()
            .rev()
            .take_while(|run| !run.kind.is_work());
        let (node, branch) = job.branch().filter(|_| !job.is_running())?;
        let project = project_of(&self.policy.projects, &snapshot.board, entry).ok()?;
        let project = project.map(|project| project.name.as_str());
        let check = self.policy.check_of(project)?;
        let flow = self.policy.flows.for_job(job).ok()?;
        let run = since_work.find(|run| {
            run.kind == RunKind::Check && flow.runs_command(&run.step, &check.command)
        })?;
        let message = match run.outcome()? {
            RunOutcome::Failed(failure) if failure.code == FailureCode::VerificationFailed => {
                &failure.message
            }
            _ => return None,
        };
        Some(FailedCheck {
            message,
            run,
            check,
            queue: snapshot.queue_id(node, project, branch)?,
            base: branch.base().unwrap_or_else(|| branch.head.clone()),
        })
    }
}

fn is_about_mending(task: &Task, output: &str) -> bool {
    let title = &task.title;
    let names_file_in_output = || {
        let words = title.split(|c: char| !c.is_ascii_alphanumeric() && !"./_-".contains(c));
        let mut names = words.map(|word| word.trim_matches('.'));
        names.any(|name| name.contains('.') && output.contains(name))
    };
    MENDING_WORDS.iter().any(|word| mentions(title, word))
        && (CHECK_WORDS.iter().any(|word| mentions(title, word)) || names_file_in_output())
}

/// Whether a check's output has this error line. Paths, times and line numbers differ between two
/// worktrees, so they are left out of the comparison.
fn has_same_error(output: &str, error: &str) -> bool {
    let plain_words = |text: &str| {
        let words = text.split_whitespace();
        let is_plain =
            |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "/…".contains(c));
        words.filter(is_plain).collect::<Vec<_>>().join(" ")
    };
    plain_words(output).contains(&plain_words(error))
}
