//! The tasks and decisions that a run's worker proposes.

use crate::model::{
    Output, Proposal, ProposalKind, ProposalSource, Run, RunEnd,
    text::{composed, excerpt},
};

/// More than this from one run would bury the inbox. The rest are still among its outputs.
const MOST_PROPOSALS: usize = 20;

/// `exports_decisions` says that the run's step has its own way to the decision log.
pub fn proposals(run: &Run, end: &RunEnd, exports_decisions: bool) -> Vec<Proposal> {
    let proposal = |output: &Output| {
        let (kind, text) = match output {
            Output::FollowUp { text } => (ProposalKind::Task, text),
            Output::Decision { text } if !exports_decisions => (ProposalKind::Decision, text),
            _ => return None,
        };
        let text = excerpt(&composed(text), Proposal::LONGEST_TEXT);
        let source = ProposalSource::Worker {
            task: run.task,
            task_id: run.task_id.clone(),
            run: run.id.0,
        };
        (!text.is_empty()).then_some(Proposal {
            kind,
            text,
            source,
            at: end.at,
        })
    };
    let outputs = end.report.outputs.iter();
    outputs.filter_map(proposal).take(MOST_PROPOSALS).collect()
}
