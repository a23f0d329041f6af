//! What a run that has ended is charged against the day's budgets.

use super::facts::RunContext;
use crate::{
    agent::{Prices, SessionEnd},
    model::{Exit, RunEnd},
};

/// A shell gives a status above this for a program that a signal has killed.
const KILLED_ABOVE: i32 = 128;

/// Fills in the run's cost. If it may have spent money and could not say how much, it is taken to
/// have spent its `allowance`.
pub fn charge(
    end: &mut RunEnd,
    exit: &Exit,
    context: &RunContext,
    prices: Option<Prices>,
    allowance: Option<f64>,
) {
    let report = &mut end.report;
    if let Some(summary) = &context.session_summary {
        let priced = summary.tokens.zip(prices);
        let priced = priced.map(|(tokens, prices)| tokens.cost_usd(prices));
        // The model writes an agent's result file, and does not know what it has cost.
        if summary.end != SessionEnd::Unknown {
            report.cost_usd = priced.or(summary.cost_usd);
        }
    }
    if report.cost_usd.is_none() && may_have_spent(exit, context) {
        report.assumed_usd = allowance;
    }
}

fn may_have_spent(exit: &Exit, context: &RunContext) -> bool {
    if context.facts.trouble.is_some() || context.facts.setup_failure.is_some() {
        return false;
    }
    let summary = context.session_summary.as_ref();
    let events = summary.filter(|summary| summary.end != SessionEnd::Unknown);
    match (exit, events) {
        (Exit::NeverStarted | Exit::StartFailed(_), _) => false,
        // Its output may have been lost with it.
        (Exit::Lost, _) => true,
        (_, Some(summary)) => summary.has_acted,
        // A worker that ends by itself has had its chance to state a cost.
        (Exit::Code(code), None) => *code > KILLED_ABOVE,
        (Exit::Cancelled | Exit::TimedOut | Exit::Interrupted, None) => true,
    }
}
