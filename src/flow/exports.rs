//! The decisions that a flow sends to the decision log.

use std::fmt;

use super::{Flow, RunHistory};
use crate::model::{Export, Record, RecordKind, Run};

/// The sentence that follows an exported decision in the log, and tells it from a person's own.
///
/// It is part of the record's text, so that it survives a clone and the loss of the state folder.
/// Users' logs already hold it, so its wording must never change.
struct ExportMark<'a> {
    run: &'a Run,
    topic: &'a str,
}

impl ExportMark<'_> {
    const PHRASE: &'static str = "Exported by autopilot run";

    fn is_in(text: &str) -> bool {
        text.contains(Self::PHRASE)
    }
}

impl fmt::Display for ExportMark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, topic } = self;
        write!(f, "{} {} ", Self::PHRASE, run.id)?;
        write!(
            f,
            "(task {}, step {}, topic {topic}).",
            run.task_id, run.step
        )
    }
}

/// The decisions of each step's latest run.
pub fn exports(flow: &Flow, history: RunHistory) -> Vec<Export> {
    let mut exports = Vec::new();
    for step in &flow.steps {
        let Some(run) = history.latest(&step.contract.name) else {
            continue;
        };
        let Some(end) = &run.end else {
            continue;
        };
        for (topic, decision) in &end.report.measured.decisions {
            exports.push(Export {
                decision: decision.clone(),
                mark: ExportMark { run, topic }.to_string(),
            });
        }
    }
    exports
}

/// Whether a flow wrote this record, and not a person.
pub fn is_exported(record: &Record) -> bool {
    record.kind == RecordKind::Decision && ExportMark::is_in(&record.text)
}
