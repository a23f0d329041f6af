//! Finds the trouble of a node that ended a run, and the task that meets such trouble too often.

use super::facts::RunContext;
use crate::{
    agent::{
        SessionEnd, stated_reset,
        wording::{TOO_LONG, says},
    },
    model::{
        Exit, NodeTrouble, NodeTroubleKind, Run, RunArtifacts, RunKind, RunOutcome,
        error_line::error_line,
    },
};

/// One refusal or unexplained failure may be peculiar to a node, and one spent allowance may have
/// been the last of the day's budget. After this many of a kind, the task itself may be the cause.
const MOST_INTERRUPTIONS: usize = 3;
/// How many of a plain command's last lines are searched for a usage limit.
const LAST_LINES: usize = 3;

/// The fault of the node that ended the run, if there was one.
pub(super) fn node_trouble(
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
    recognised_trouble(has_failed, artifacts, context)
        .or_else(|| failure_before_acting(artifacts, context))
}

/// The trouble that the agent's events or the end of the output tell of.
fn recognised_trouble(
    has_failed: bool,
    artifacts: &RunArtifacts,
    context: &RunContext,
) -> Option<NodeTrouble> {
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
        (Exit::Code(1..=127), Some(SessionEnd::Silent)) if artifacts.result.is_none() => {
            usage_limit(&last_lines, context)
        }
        (Exit::Code(_), None | Some(SessionEnd::Unknown))
            if has_failed && context.kind != RunKind::Check =>
        {
            usage_limit(&last_lines, context)
        }
        _ => None,
    }
}

/// Providers and agents change their wordings, so not every trouble is recognised. But a task has
/// had little chance to cause a failure that comes before its agent has done anything.
fn failure_before_acting(artifacts: &RunArtifacts, context: &RunContext) -> Option<NodeTrouble> {
    use NodeTroubleKind::{Unexplained, Unfit};

    let summary = context.session_summary.as_ref()?;
    if summary.has_acted || artifacts.result.is_some() {
        return None;
    }
    let exited = |code| match error_line(&artifacts.output_tail) {
        Some(line) => format!("the agent exited {code} before it began: {line}"),
        None => format!("the agent exited {code} before it began"),
    };
    let (kind, message) = match (&summary.end, &artifacts.exit) {
        (SessionEnd::Failed(cause), _) => (Unexplained, cause.clone()),
        // It did not even open a session, as when it does not know a flag.
        (SessionEnd::Silent, Exit::Code(code @ 1..=127)) => (Unfit, exited(code)),
        (SessionEnd::Silent | SessionEnd::CutShort, Exit::Code(code @ 1..)) => {
            (Unexplained, exited(code))
        }
        (SessionEnd::Silent | SessionEnd::CutShort, Exit::TimedOut) => (
            Unexplained,
            "the agent had done nothing by its deadline".into(),
        ),
        _ => return None,
    };
    // A prompt that is too long is the one such failure that is known to be the task's.
    (!says(&message, TOO_LONG)).then(|| NodeTrouble::new(kind, message))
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

/// What to ask a person, once the same trouble has hit a task too often to be the node's.
pub(super) fn question_if_repeated(trouble: &NodeTrouble, earlier: &[Run]) -> Option<String> {
    let (what, advice) = match trouble.kind {
        NodeTroubleKind::Refused => ("was refused", "reword it or do it yourself"),
        NodeTroubleKind::Allowance => ("ran out of money", "split it or raise the budget"),
        NodeTroubleKind::Unexplained => (
            "could not begin",
            "see whether the task or its node is the cause",
        ),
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
