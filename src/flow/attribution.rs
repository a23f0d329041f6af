//! Decides whose fault a run's failure is, the task's or the node's, and whether a success is real.
//!
//! It corrects the outcome that `outcome.rs` derived, by the agent's events and the run's facts.

use super::{
    facts::{RunContext, RunFacts, SetupFailure},
    outcome::states_an_outcome,
    trouble::{node_trouble, question_if_repeated},
};
use crate::{
    agent::{SessionEnd, SessionSummary},
    model::{
        BranchCommit, Exit, Failure, FailureCode, NodeTrouble, NodeTroubleKind, Output,
        RunArtifacts, RunEnd, RunOutcome, RunReport,
        error_line::error_line,
        secrets::redact,
        text::{excerpt, excerpt_of_lines, has_private_tag},
    },
};

const LONGEST_MESSAGE: usize = 1_000;

/// An agent that had finished in time has not passed its deadline, though that is what ended it.
pub fn excuse_deadline(artifacts: &mut RunArtifacts, context: &RunContext) {
    let session_end = context.session_summary.as_ref().map(|summary| &summary.end);
    if artifacts.exit == Exit::TimedOut
        && context.facts.has_lingered
        && session_end == Some(&SessionEnd::Finished)
    {
        artifacts.exit = Exit::Code(0);
    }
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
        blame_node(end, trouble, context);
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

/// A node's trouble spends no attempt, but a task that keeps meeting it goes to a person.
fn blame_node(end: &mut RunEnd, trouble: NodeTrouble, context: &RunContext) {
    match question_if_repeated(&trouble, context.earlier) {
        // A question would show that the node works, and end its backoff. If the node is the cause
        // after all, it would then send one task after another to a person within minutes.
        Some(question) if trouble.kind == NodeTroubleKind::Unexplained => {
            fail(end, FailureCode::ManualReview, sanitize(&question));
        }
        Some(question) => ask_person(end, &question),
        None => {
            let message = sanitize(&trouble.message);
            end.outcome = RunOutcome::Interrupted(NodeTrouble { message, ..trouble });
        }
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
    end.report.summary = excerpt_of_lines(&redact(question), LONGEST_MESSAGE);
    end.outcome = RunOutcome::NeedsInput;
}

fn fail(end: &mut RunEnd, code: FailureCode, message: String) {
    end.outcome = RunOutcome::Failed(Failure { code, message });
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
    Some(sanitize(&format!("{} {denied}.", RunReport::DENIALS)))
}

/// What to ask a person about an agent that stopped without writing a result.
fn question_about_missing_result(summary: &SessionSummary) -> String {
    let own_questions = summary.questions.join("\n");
    let answer = summary.answer.trim();
    let question = if !own_questions.trim().is_empty() {
        own_questions
    } else if answer.is_empty() {
        "Is it done? The agent stopped without a result.".into()
    } else {
        let answer = excerpt_of_lines(answer, 600);
        format!("{answer}\n(The agent stopped there, without saying whether it is done.)")
    };
    format!("{question} {}", denials(summary).unwrap_or_default())
}
