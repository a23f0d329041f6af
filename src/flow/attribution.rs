//! Weighs a run's outcome against its agent's events and its wrapper's facts: was it the task, or the node?

use chrono::{DateTime, FixedOffset};

use super::{Facts, outcome::claims_an_outcome};
use crate::{
    agent::{Account, End, stated_reset},
    model::{
        BranchCommit, Exit, Failure, FailureCode, Outcome, Output, Remains, Run, RunEnd, RunKind, Trouble, TroubleKind,
        secrets::redact,
        text::{excerpt, has_private_tag},
    },
};

/// A refusal may be one node's mood, and a spent allowance the day's last cents. This many are the task's own.
const MOST_SETBACKS: usize = 3;
/// How many of a plain command's last lines may tell of a limit.
const LAST_LINES: usize = 3;

/// All that is known of a run besides its remains.
pub struct Circumstances<'a> {
    pub kind: RunKind,
    /// Present if an agent did the run.
    pub account: Option<Account>,
    pub facts: Facts<'a>,
    /// The user's phrases that mean a usage limit.
    pub limit_patterns: &'a [String],
    /// The earlier runs of its job.
    pub earlier: &'a [Run],
    /// When it ended, on its node's clock.
    pub now: DateTime<FixedOffset>,
}

pub fn weigh(end: &mut RunEnd, remains: &Remains, seen: &Circumstances) {
    weigh_the_run(end, remains, seen);
    weigh_the_worktree(end, seen.facts);
    // A summary of finished work tends to repeat what its commits say, so it gets their tag.
    let report = &mut end.report;
    let mut commits = report.outputs.iter().filter_map(Output::branch).flat_map(|branch| &branch.commits);
    if end.outcome.is_success() && commits.any(BranchCommit::is_private) && !has_private_tag(&report.summary) {
        report.summary.push_str(" #private");
    }
}

/// A worker's word that it is done, or that there is nothing to do, holds only if its worktree bears that out.
fn weigh_the_worktree(end: &mut RunEnd, facts: Facts) {
    let doubts_premise = end.outcome == Outcome::PremiseFalse;
    if !end.outcome.is_success() && !doubts_premise {
        return;
    }
    let lacking_file = facts.lacking_file().filter(|_| doubts_premise).map(|file| {
        let said = &end.report.summary;
        format!("it did not have {file} as you do; commit that where its node sees it, then retry. It said: {said}")
    });
    if let Some(question) = facts.stranded().or(lacking_file) {
        end.report.summary = tidy(&question);
        end.outcome = Outcome::NeedsInput;
    } else if let Some(message) = facts.unfinished() {
        end.outcome = Outcome::Failed(Failure { code: FailureCode::WorkerFailed, message });
    }
}

fn weigh_the_run(end: &mut RunEnd, remains: &Remains, seen: &Circumstances) {
    let report = &mut end.report;
    report.outputs.extend(seen.facts.branch().map(Output::Change));
    report.outputs.extend(seen.facts.notes().map(|text| Output::Note { text }));
    if let Some(account) = &seen.account {
        report.session = account.session.as_deref().map(|id| excerpt(id, 100));
        report.cost_usd = account.cost_usd.or(report.cost_usd);
        report.outputs.extend(denials(account).map(|text| Output::Note { text }));
    }
    if matches!(remains.exit, Exit::Cancelled | Exit::NeverStarted) {
        return;
    }
    let mut ask = |question: &str| {
        end.report.summary = tidy(question);
        Outcome::NeedsInput
    };
    end.outcome = match (trouble(&end.outcome, remains, seen), seen.facts.obstacle(), &seen.account) {
        (Some(trouble), ..) => match tasks_own(&trouble, seen.earlier) {
            Some(question) => ask(&question),
            None => Outcome::Interrupted(Trouble { message: tidy(&trouble.message), ..trouble }),
        },
        (_, Some(obstacle), _) => ask(&obstacle),
        (_, _, Some(Account { end: End::Failed(cause), .. }))
            if end.exit_code.is_some() && end.outcome != Outcome::NeedsInput =>
        {
            Outcome::Failed(Failure { code: FailureCode::WorkerFailed, message: tidy(cause) })
        }
        (_, _, Some(account)) if end.outcome == Outcome::Done && !claims_an_outcome(remains) => {
            ask(&unanswered(account))
        }
        _ if end.outcome.is_success() && seen.facts.was_altered() => Outcome::Failed(Failure {
            code: FailureCode::MeasurementFailed,
            message: "the review changed the work, so it passed what is not on the branch".into(),
        }),
        _ => return,
    };
}

/// What to ask a person, once a trouble has followed a task too often to be the node's.
fn tasks_own(trouble: &Trouble, earlier: &[Run]) -> Option<String> {
    let (what, advice) = match trouble.kind {
        TroubleKind::Refused => ("was refused", "reword it or do it yourself"),
        TroubleKind::Allowance => ("ran out of money", "split it or raise the budget"),
        _ => return None,
    };
    let is_alike = |run: &&Run| matches!(run.outcome(), Some(Outcome::Interrupted(it)) if it.kind == trouble.kind);
    let since_last_reply = earlier.iter().rev().take_while(|run| run.reply.is_none());
    (since_last_reply.filter(is_alike).count() + 1 >= MOST_SETBACKS)
        .then(|| format!("it {what} {MOST_SETBACKS} times, so {advice}: {}", trouble.message))
}

fn tidy(text: &str) -> String {
    excerpt(&redact(text), 1_000)
}

fn denials(account: &Account) -> Option<String> {
    (!account.denied.is_empty()).then(|| tidy(&format!("It was not allowed: {}.", account.denied.join("; "))))
}

/// What to tell a person of an agent that stopped without a result.
fn unanswered(account: &Account) -> String {
    let lead = match (account.questions.join(" "), account.answer.trim()) {
        (questions, _) if !questions.trim().is_empty() => questions,
        (_, "") => "Is it done? The agent stopped without a result.".into(),
        (_, answer) => format!("Is it done? The agent stopped without a result, saying: {}", excerpt(answer, 600)),
    };
    format!("{lead} {}", denials(account).unwrap_or_default())
}

fn trouble(outcome: &Outcome, remains: &Remains, seen: &Circumstances) -> Option<Trouble> {
    let lines: Vec<_> = remains.output_tail.lines().filter(|line| !line.trim().is_empty()).collect();
    let last_words = lines[lines.len().saturating_sub(LAST_LINES)..].join(" ");
    let limit = |said: &str| {
        let is_limit = seen.limit_patterns.iter().any(|phrase| said.to_lowercase().contains(&phrase.to_lowercase()));
        is_limit.then(|| Trouble { until: stated_reset(said, seen.now), ..Trouble::new(TroubleKind::Limit, said) })
    };
    let has_failed = matches!(outcome, Outcome::Failed(_));
    match (&remains.exit, seen.account.as_ref().map(|account| &account.end)) {
        (Exit::StartFailed(cause), _) => Some(Trouble::new(TroubleKind::Checkout, cause)),
        _ if seen.facts.obstacle().is_some() => None,
        _ if has_failed && seen.facts.trouble().is_some() => seen.facts.trouble(),
        (_, Some(End::Trouble(trouble))) => Some(trouble.clone()),
        (_, Some(End::Failed(said))) => limit(said),
        // The shell's word that it could not start the program is then all that was printed.
        (Exit::Code(126 | 127), None | Some(End::Silent | End::Unknown))
            if lines.len() <= 2 && last_words.contains("exec: ") =>
        {
            let kind = if seen.kind == RunKind::Check { TroubleKind::Checkout } else { TroubleKind::Unfit };
            let cause = last_words.rsplit("exec: ").next().unwrap_or_default();
            Some(Trouble::new(kind, format!("its program can't be run ({cause}); install it, or give its full path")))
        }
        (Exit::Code(code @ 1..=127), Some(End::Silent)) if remains.result.is_none() => {
            limit(&last_words).or_else(|| {
                Some(Trouble::new(TroubleKind::Unfit, format!("the agent exited {code} before it began: {last_words}")))
            })
        }
        (Exit::Code(_), None | Some(End::Unknown)) if has_failed && seen.kind != RunKind::Check => limit(&last_words),
        _ => None,
    }
}
