//! Weighs a run's outcome against its agent's events and its wrapper's facts: was it the task, or the node?

use chrono::{DateTime, FixedOffset};

use super::{Facts, outcome::states_an_outcome};
use crate::{
    agent::{SessionEnd, SessionSummary, stated_reset},
    model::{
        BranchCommit, Exit, Failure, FailureCode, NodeTrouble, NodeTroubleKind, Output, Run,
        RunArtifacts, RunEnd, RunKind, RunOutcome,
        secrets::redact,
        text::{excerpt, has_private_tag},
    },
};

/// A refusal may be one node's mood, and a spent allowance the day's last cents. This many are the task's own.
const MOST_BACKOFFS: usize = 3;
/// How many of a plain command's last lines may tell of a limit.
const LAST_LINES: usize = 3;

/// All that is known of a run besides its artifacts.
pub struct RunContext<'a> {
    pub kind: RunKind,
    /// Present if an agent did the run.
    pub session_summary: Option<SessionSummary>,
    pub facts: Facts<'a>,
    /// The user's phrases that mean a usage limit.
    pub limit_patterns: &'a [String],
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
    /// When it ended, on its node's clock.
    pub now: DateTime<FixedOffset>,
}

pub fn attribute_failure(end: &mut RunEnd, artifacts: &RunArtifacts, seen: &RunContext) {
    weigh_the_run(end, artifacts, seen);
    weigh_the_worktree(end, seen.facts);
    // A summary of finished work tends to repeat what its commits say, so it gets their tag.
    let report = &mut end.report;
    let mut commits = report
        .outputs
        .iter()
        .filter_map(Output::branch)
        .flat_map(|branch| &branch.commits);
    if end.outcome.is_success()
        && commits.any(BranchCommit::is_private)
        && !has_private_tag(&report.summary)
    {
        report.summary.push_str(" #private");
    }
}

/// A worker's word that it is done, or that there is nothing to do, holds only if its worktree bears that out.
fn weigh_the_worktree(end: &mut RunEnd, facts: Facts) {
    let doubts_premise = end.outcome == RunOutcome::PremiseFalse;
    if !end.outcome.is_success() && !doubts_premise {
        return;
    }
    let lacking_file = facts.lacking_file().filter(|_| doubts_premise).map(|file| {
        let said = &end.report.summary;
        format!("it did not have {file} as you do; commit that where its node sees it, then retry. It said: {said}")
    });
    if let Some(question) = facts.stranded().or(lacking_file) {
        end.report.summary = tidy(&question);
        end.outcome = RunOutcome::NeedsInput;
    } else if let Some(message) = facts.unfinished() {
        end.outcome = RunOutcome::Failed(Failure {
            code: FailureCode::WorkerFailed,
            message,
        });
    }
}

fn weigh_the_run(end: &mut RunEnd, artifacts: &RunArtifacts, seen: &RunContext) {
    let report = &mut end.report;
    report
        .outputs
        .extend(seen.facts.branch().map(Output::Change));
    report
        .outputs
        .extend(seen.facts.notes().map(|text| Output::Note { text }));
    if let Some(session_summary) = &seen.session_summary {
        report.session = session_summary
            .session
            .as_deref()
            .map(|id| excerpt(id, 100));
        report.cost_usd = session_summary.cost_usd.or(report.cost_usd);
        report
            .outputs
            .extend(denials(session_summary).map(|text| Output::Note { text }));
    }
    if matches!(artifacts.exit, Exit::Cancelled | Exit::NeverStarted) {
        return;
    }
    let mut ask = |question: &str| {
        end.report.summary = tidy(question);
        RunOutcome::NeedsInput
    };
    end.outcome = match (
        trouble(&end.outcome, artifacts, seen),
        seen.facts.obstacle(),
        &seen.session_summary,
    ) {
        (Some(trouble), ..) => match tasks_own(&trouble, seen.earlier) {
            Some(question) => ask(&question),
            None => RunOutcome::Interrupted(NodeTrouble {
                message: tidy(&trouble.message),
                ..trouble
            }),
        },
        (_, Some(obstacle), _) => ask(&obstacle),
        (
            _,
            _,
            Some(SessionSummary {
                end: SessionEnd::Failed(cause),
                ..
            }),
        ) if end.exit_code.is_some() && end.outcome != RunOutcome::NeedsInput => {
            RunOutcome::Failed(Failure {
                code: FailureCode::WorkerFailed,
                message: tidy(cause),
            })
        }
        (_, _, Some(session_summary))
            if end.outcome == RunOutcome::Done && !states_an_outcome(artifacts) =>
        {
            ask(&unanswered(session_summary))
        }
        _ if end.outcome.is_success() && seen.facts.was_altered() => RunOutcome::Failed(Failure {
            code: FailureCode::MeasurementFailed,
            message: "the review changed the work, so it passed what is not on the branch".into(),
        }),
        _ => return,
    };
}

/// What to ask a person, once a trouble has followed a task too often to be the node's.
fn tasks_own(trouble: &NodeTrouble, earlier: &[Run]) -> Option<String> {
    let (what, advice) = match trouble.kind {
        NodeTroubleKind::Refused => ("was refused", "reword it or do it yourself"),
        NodeTroubleKind::Allowance => ("ran out of money", "split it or raise the budget"),
        _ => return None,
    };
    let is_alike = |run: &&Run| matches!(run.outcome(), Some(RunOutcome::Interrupted(it)) if it.kind == trouble.kind);
    let since_last_reply = earlier.iter().rev().take_while(|run| run.reply.is_none());
    (since_last_reply.filter(is_alike).count() + 1 >= MOST_BACKOFFS).then(|| {
        format!(
            "it {what} {MOST_BACKOFFS} times, so {advice}: {}",
            trouble.message
        )
    })
}

fn tidy(text: &str) -> String {
    excerpt(&redact(text), 1_000)
}

fn denials(session_summary: &SessionSummary) -> Option<String> {
    (!session_summary.denied.is_empty()).then(|| {
        tidy(&format!(
            "It was not allowed: {}.",
            session_summary.denied.join("; ")
        ))
    })
}

/// What to tell a person of an agent that stopped without a result.
fn unanswered(session_summary: &SessionSummary) -> String {
    let lead = match (
        session_summary.questions.join(" "),
        session_summary.answer.trim(),
    ) {
        (questions, _) if !questions.trim().is_empty() => questions,
        (_, "") => "Is it done? The agent stopped without a result.".into(),
        (_, answer) => format!(
            "Is it done? The agent stopped without a result, saying: {}",
            excerpt(answer, 600)
        ),
    };
    format!("{lead} {}", denials(session_summary).unwrap_or_default())
}

fn trouble(
    outcome: &RunOutcome,
    artifacts: &RunArtifacts,
    seen: &RunContext,
) -> Option<NodeTrouble> {
    let lines: Vec<_> = artifacts
        .output_tail
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last_words = lines[lines.len().saturating_sub(LAST_LINES)..].join(" ");
    let limit = |said: &str| {
        let is_limit = seen
            .limit_patterns
            .iter()
            .any(|phrase| said.to_lowercase().contains(&phrase.to_lowercase()));
        is_limit.then(|| NodeTrouble {
            until: stated_reset(said, seen.now),
            ..NodeTrouble::new(NodeTroubleKind::Limit, said)
        })
    };
    let has_failed = matches!(outcome, RunOutcome::Failed(_));
    match (
        &artifacts.exit,
        seen.session_summary
            .as_ref()
            .map(|session_summary| &session_summary.end),
    ) {
        (Exit::StartFailed(cause), _) => Some(NodeTrouble::new(NodeTroubleKind::Checkout, cause)),
        _ if seen.facts.obstacle().is_some() => None,
        _ if has_failed && seen.facts.trouble().is_some() => seen.facts.trouble(),
        (_, Some(SessionEnd::Trouble(trouble))) => Some(trouble.clone()),
        (_, Some(SessionEnd::Failed(said))) => limit(said),
        // The shell's word that it could not start the program is then all that was printed.
        (Exit::Code(126 | 127), None | Some(SessionEnd::Silent | SessionEnd::Unknown))
            if lines.len() <= 2 && last_words.contains("exec: ") =>
        {
            let kind = if seen.kind == RunKind::Check {
                NodeTroubleKind::Checkout
            } else {
                NodeTroubleKind::Unfit
            };
            let cause = last_words.rsplit("exec: ").next().unwrap_or_default();
            Some(NodeTrouble::new(
                kind,
                format!("its program can't be run ({cause}); install it, or give its full path"),
            ))
        }
        (Exit::Code(code @ 1..=127), Some(SessionEnd::Silent)) if artifacts.result.is_none() => {
            limit(&last_words).or_else(|| {
                Some(NodeTrouble::new(
                    NodeTroubleKind::Unfit,
                    format!("the agent exited {code} before it began: {last_words}"),
                ))
            })
        }
        (Exit::Code(_), None | Some(SessionEnd::Unknown))
            if has_failed && seen.kind != RunKind::Check =>
        {
            limit(&last_words)
        }
        _ => None,
    }
}
