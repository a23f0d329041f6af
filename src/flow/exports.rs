//! The decisions that a flow sends to the decision log.

use super::{Flow, RunHistory};
use crate::model::{Export, Record, RecordKind, Run};

/// It is in the record's own text, so that it still holds in a clone or after the state is lost.
const MARK: &str = "Exported by autopilot run";

/// The decisions of the runs that stand.
pub fn exports(flow: &Flow, history: RunHistory) -> Vec<Export> {
    let mut exports = Vec::new();
    for Run {
        id,
        step,
        task_id,
        end,
        ..
    } in flow
        .steps
        .iter()
        .filter_map(|step| history.latest(&step.contract.name))
    {
        exports.extend(
            end.iter()
                .flat_map(|end| &end.report.measured.decisions)
                .map(|(topic, text)| Export {
                    decision: text.clone(),
                    mark: format!("{MARK} {id} (task {task_id}, step {step}, topic {topic})."),
                }),
        );
    }
    exports
}

pub fn is_exported(record: &Record) -> bool {
    record.kind == RecordKind::Decision && record.text.contains(MARK)
}
