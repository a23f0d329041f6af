//! Decides whose fault a run's failure is, the task's or the node's, and whether a success is real.
//!
//! It corrects the outcome that `outcome.rs` derived, by the agent's events and the run's facts.

use chrono::{DateTime, FixedOffset};

use super::{
    facts::{RunFacts, SetupFailure},
    outcome::states_an_outcome,
};
use crate::{
    agent::{SessionEnd, SessionSummary, stated_reset},
    model::{
        BranchCommit, Exit, Failure, FailureCode, NodeTrouble, NodeTroubleKind, Output, Run,
        RunArtifacts, RunEnd, RunKind, RunOutcome,
        error_line::error_line,
        secrets::redact,
        text::{excerpt, has_private_tag},
    },
};

/// One refusal may be peculiar to a node, and one spent allowance may have been the last of the
/// day's budget. After this many of a kind, the task itself is taken to be the cause.
const MOST_INTERRUPTIONS: usize = 3;
/// How many of a plain command's last lines are searched for a usage limit.
const LAST_LINES: usize = 3;
const LONGEST_MESSAGE: usize = 1_000;

/// All that is known of a run besides its artifacts.
pub struct RunContext<'a> {
    pub kind: RunKind,
    /// Present if an agent did the run.
    pub session_summary: Option<SessionSummary>,
    pub facts: RunFacts,
    /// The user's phrases that mean a usage limit.
    pub limit_patterns: &'a [String],
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
    /// When it ended, on its node's clock.
    pub now: DateTime<FixedOffset>,
}

pub fn attribute_failure(end: &mut RunEnd, artifacts: &RunArtifacts, context: &RunContext) {
    complete_report(end, context);
    if !matches!(artifacts.exit, Exit::Cancelled | Exit::NeverStarted) {
        correct_outcome(end, artifacts, context);
    }
    check_against_worktree(end, &context.facts);
    tag_private_summary(end);
}

/// Adds what the facts and the agent's events say to the worker's own report.
fn complete_report(end: &mut RunEnd, context: &RunContext) {
    let report = &mut end.report;
    report.checked_tree = context.facts.checked_tree.clone();
    if let Some(branch) = &context.facts.branch {
        report.outputs.push(Output::Change(branch.clone()));
    }
    for note in &context.facts.notes {
        report.outputs.push(Output::Note { text: note.clone() });
    }
    if let Some(summary) = &context.session_summary {
        report.session = summary.session.as_deref().map(|id| excerpt(id, 100));
        report.cost_usd = summary.cost_usd.or(report.cost_usd);
        if let Some(text) = denials(summary) {
            report.outputs.push(Output::Note { text });
        }
    }
}

/// The first case that applies decides.
fn correct_outcome(end: &mut RunEnd, artifacts: &RunArtifacts, context: &RunContext) {
    let session_summary = context.session_summary.as_ref();
    if let Some(setup) = &context.facts.setup_failure
        && context.facts.obstacle.is_none()
    {
        blame_setup(end, artifacts, setup);
    } else if let Some(trouble) = node_trouble(&end.outcome, artifacts, context) {
        if let Some(question) = question_if_repeated(&trouble, context.earlier) {
            ask_person(end, &question);
        } else {
            let message = sanitize(&trouble.message);
            end.outcome = RunOutcome::Interrupted(NodeTrouble { message, ..trouble });
        }
    } else if let Some(obstacle) = &context.facts.obstacle {
        ask_person(end, obstacle);
    } else if let Some(summary) = session_summary
        && let SessionEnd::Failed(cause) = &summary.end
        && end.exit_code.is_some()
        && end.outcome != RunOutcome::NeedsInput
    {
        fail(end, FailureCode::WorkerFailed, sanitize(cause));
    } else if let Some(summary) = session_summary
        && end.outcome == RunOutcome::Done
        && !states_an_outcome(artifacts)
    {
        ask_person(end, &question_about_missing_result(summary));
    } else if end.outcome.is_success() && context.facts.was_altered {
        let message = "the review changed the work, so it passed what is not on the branch";
        fail(end, FailureCode::MeasurementFailed, message.into());
    }
}

/// A setup command that fails before the job has done anything spends no attempt.
fn blame_setup(end: &mut RunEnd, artifacts: &RunArtifacts, setup: &SetupFailure) {
    let RunOutcome::Failed(failure) = &mut end.outcome else {
        return;
    };
    if failure.code == FailureCode::Lost {
        return;
    }
    let message = match error_line(&redact(&artifacts.output_tail)) {
        Some(line) => format!("{}: {}", setup.message, excerpt(&line, 200)),
        None => setup.message.clone(),
    };
    if setup.is_blameless {
        let message = format!("before any work, {message}");
        end.outcome = RunOutcome::Interrupted(NodeTrouble::new(NodeTroubleKind::Checkout, message));
    } else {
        failure.message = message;
    }
}

/// A worker may say that it is done, or that the task's premise is false. That is accepted only if
/// its worktree agrees.
fn check_against_worktree(end: &mut RunEnd, facts: &RunFacts) {
    let doubts_premise = end.outcome == RunOutcome::PremiseFalse;
    if !end.outcome.is_success() && !doubts_premise {
        return;
    }
    if let Some(question) = &facts.stranded {
        ask_person(end, question);
    } else if doubts_premise && let Some(file) = &facts.lacking_file {
        let question = format!(
            "it did not have {file} as you do; commit that where its node sees it, then retry. \
             It said: {}",
            end.report.summary
        );
        ask_person(end, &question);
    } else if let Some(message) = &facts.unfinished {
        fail(end, FailureCode::WorkerFailed, message.clone());
    }
}

/// A summary of finished work tends to repeat what its commits say, so it is private if one is.
fn tag_private_summary(end: &mut RunEnd) {
    let report = &mut end.report;
    let branches = report.outputs.iter().filter_map(Output::branch);
    let has_private_commit = branches
        .flat_map(|branch| &branch.commits)
        .any(BranchCommit::is_private);
    if end.outcome.is_success() && has_private_commit && !has_private_tag(&report.summary) {
        report.summary.push_str(" #private");
    }
}

fn ask_person(end: &mut RunEnd, question: &str) {
    end.report.summary = sanitize(question);
    end.outcome = RunOutcome::NeedsInput;
}

fn fail(end: &mut RunEnd, code: FailureCode, message: String) {
    end.outcome = RunOutcome::Failed(Failure { code, message });
}

/// What to ask a person, once the same trouble has hit a task too often to be the node's.
fn question_if_repeated(trouble: &NodeTrouble, earlier: &[Run]) -> Option<String> {
    let (what, advice) = match trouble.kind {
        NodeTroubleKind::Refused => ("was refused", "reword it or do it yourself"),
        NodeTroubleKind::Allowance => ("ran out of money", "split it or raise the budget"),
        _ => return None,
    };
    let had_same_trouble = |run: &&Run| match run.outcome() {
        Some(RunOutcome::Interrupted(other)) => other.kind == trouble.kind,
        _ => false,
    };
    let since_last_reply = earlier.iter().rev().take_while(|run| run.reply.is_none());
    let times = since_last_reply.filter(had_same_trouble).count() + 1;
    let message = &trouble.message;
    (times >= MOST_INTERRUPTIONS)
        .then(|| format!("it {what} {MOST_INTERRUPTIONS} times, so {advice}: {message}"))
}

/// Makes a message safe to store and show: without secrets, and not too long.
fn sanitize(text: &str) -> String {
    excerpt(&redact(text), LONGEST_MESSAGE)
}

fn denials(summary: &SessionSummary) -> Option<String> {
    if summary.denied.is_empty() {
        return None;
    }
    let denied = summary.denied.join("; ");
    Some(sanitize(&format!("It was not allowed: {denied}.")))
}

/// What to ask a person about an agent that stopped without writing a result.
fn question_about_missing_result(summary: &SessionSummary) -> String {
    let own_questions = summary.questions.join(" ");
    let answer = summary.answer.trim();
    let question = if !own_questions.trim().is_empty() {
        own_questions
    } else if answer.is_empty() {
        "Is it done? The agent stopped without a result.".into()
    } else {
        let answer = excerpt(answer, 600);
        format!("Is it done? The agent stopped without a result, saying: {answer}")
    };
    format!("{question} {}", denials(summary).unwrap_or_default())
}

/// The fault of the node that ended the run, if there was one.
fn node_trouble(
    outcome: &RunOutcome,
    artifacts: &RunArtifacts,
    context: &RunContext,
) -> Option<NodeTrouble> {
    if let Exit::StartFailed(cause) = &artifacts.exit {
        return Some(NodeTrouble::new(NodeTroubleKind::Checkout, cause));
    }
    if context.facts.obstacle.is_some() {
        return None;
    }
    let has_failed = matches!(outcome, RunOutcome::Failed(_));
    if has_failed && let Some(trouble) = &context.facts.trouble {
        return Some(trouble.clone());
    }

    let lines = artifacts.output_tail.lines();
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
    let last_lines = lines[lines.len().saturating_sub(LAST_LINES)..].join(" ");
    let session_end = context.session_summary.as_ref().map(|summary| &summary.end);
    match (&artifacts.exit, session_end) {
        (_, Some(SessionEnd::Trouble(trouble))) => Some(trouble.clone()),
        (_, Some(SessionEnd::Failed(message))) => usage_limit(message, context),
        // If the shell could not start the program, its error is all that was printed.
        (Exit::Code(126 | 127), None | Some(SessionEnd::Silent | SessionEnd::Unknown))
            if lines.len() <= 2 && last_lines.contains("exec: ") =>
        {
            Some(missing_program(&last_lines, context.kind))
        }
        (Exit::Code(code @ 1..=127), Some(SessionEnd::Silent)) if artifacts.result.is_none() => {
            usage_limit(&last_lines, context).or_else(|| {
                let message = format!("the agent exited {code} before it began: {last_lines}");
                Some(NodeTrouble::new(NodeTroubleKind::Unfit, message))
            })
        }
        (Exit::Code(_), None | Some(SessionEnd::Unknown))
            if has_failed && context.kind != RunKind::Check =>
        {
            usage_limit(&last_lines, context)
        }
        _ => None,
    }
}

/// The usage limit that a message tells of, if it has one of the user's phrases for that.
fn usage_limit(message: &str, context: &RunContext) -> Option<NodeTrouble> {
    let lowercase = message.to_lowercase();
    let mut phrases = context.limit_patterns.iter();
    let is_limit = phrases.any(|phrase| lowercase.contains(&phrase.to_lowercase()));
    is_limit.then(|| NodeTrouble {
        until: stated_reset(message, context.now),
        ..NodeTrouble::new(NodeTroubleKind::Limit, message)
    })
}

fn missing_program(shell_error: &str, run_kind: RunKind) -> NodeTrouble {
    // A check's program belongs to one project, while the worker's is needed for all of them.
    let kind = if run_kind == RunKind::Check {
        NodeTroubleKind::Checkout
    } else {
        NodeTroubleKind::Unfit
    };
    let cause = shell_error.rsplit("exec: ").next().unwrap_or_default();
    let message = format!("its program can't be run ({cause}); install it, or give its full path");
    NodeTrouble::new(kind, message)
}
